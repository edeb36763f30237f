"""Who speaks next, and about what. This is the whole of the team's protocol."""

from collections.abc import Callable
from typing import NamedTuple

from labtrio.agents import conclusions, critic, executor, planning, researcher
from labtrio.agents.desk import Desk
from labtrio.agents.state import State
from labtrio.schema import messages as m


class Step(NamedTuple):
    role: m.Role
    take: Callable[[Desk], m.Message]


def next_step(state: State) -> Step | None:
    """None when the team is waiting for the lab or for a person."""
    sent_back = isinstance(state.last, m.Review) and not state.last.approved
    match state.draft:
        case _ if isinstance(state.last, m.Failure):
            return None
        case m.Hypotheses() if sent_back:
            return Step("researcher", researcher.revise_hypotheses)
        case m.Hypotheses():
            return Step("critic", critic.review_hypotheses)
        case m.Plan() if isinstance(state.last, m.Plan):
            return Step("critic", critic.review_plan)
        case m.Plan() if sent_back and not (state.request and state.request.own_plan):
            return Step("researcher", planning.plan)
        case m.Plan() if sent_back:
            return None  # a person's own plan is theirs to change
        case m.Conclusion() if sent_back:
            return Step("researcher", conclusions.revise)
        case m.Conclusion():
            return Step("critic", critic.review_conclusion)
    if not state.analysed:
        return Step("executor", executor.analyse)
    if state.pending:
        return None
    if not state.reviewed:
        return Step("critic", critic.review_runs)
    if not state.left:
        return None if state.conclusion else Step("researcher", conclusions.conclude)
    if not state.request:
        return None
    if researcher.has_hypotheses_to_state(state):
        return Step("researcher", researcher.state_hypotheses)
    if state.queue and not (state.request.own_plan and state.last is state.request):
        return Step("executor", executor.order)
    return Step("researcher", planning.plan)


def take_turn(desk: Desk) -> m.Message:
    """The reply of whoever speaks next: by the rules, or with a language model where the role has one."""
    step = next_step(desk.state)
    assert step
    desk.role = step.role
    if desk.counsel and desk.counsel.serves(step.role):
        from labtrio.agents.models.policies import WITH_MODEL

        return WITH_MODEL.get(step.take, step.take)(desk)
    return step.take(desk)
