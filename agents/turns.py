"""Who speaks next, and about what. This is the whole of the team's protocol."""

from typing import Literal, NamedTuple

from labtrio.agents.state import State
from labtrio.schema import messages as m
from labtrio.schema.messages import OWN_PLAN

Task = Literal[
    "state_hypotheses",
    "revise_hypotheses",
    "plan",
    "conclude",
    "revise_conclusion",
    "review_hypotheses",
    "review_plan",
    "review_runs",
    "review_conclusion",
    "order",
    "analyse",
]


class Duty(NamedTuple):
    """Whose task it is, and the kind of message that completes it."""

    role: m.Role
    reply: type[m.Reply]


DUTIES: dict[Task, Duty] = {
    "state_hypotheses": Duty("researcher", m.Hypotheses),
    "revise_hypotheses": Duty("researcher", m.Hypotheses),
    "plan": Duty("researcher", m.Plan),
    "conclude": Duty("researcher", m.Conclusion),
    "revise_conclusion": Duty("researcher", m.Conclusion),
    "review_hypotheses": Duty("critic", m.Review),
    "review_plan": Duty("critic", m.Review),
    "review_runs": Duty("critic", m.Review),
    "review_conclusion": Duty("critic", m.Review),
    "order": Duty("executor", m.Order),
    "analyse": Duty("executor", m.Analysis),
}


def next_task(state: State) -> Task | None:
    """None when the team is waiting for the lab or for a person."""
    if isinstance(state.last, m.Failure):
        return None
    if state.draft:
        return _on_the_draft(state)
    if not state.analysed:
        return "analyse"
    if state.pending:
        return None
    if not state.reviewed:
        return "review_runs"
    if state.conclusion:
        return None
    if not state.interpreted and (state.batches or state.request):
        return "state_hypotheses"
    if not state.left:
        return "conclude"
    return _on_the_request(state, state.request) if state.request else None


def _on_the_draft(state: State) -> Task | None:
    """The researcher's draft goes to the critic, and back, until it passes."""
    sent_back = isinstance(state.last, m.Review) and not state.last.approved
    if isinstance(state.draft, m.Hypotheses):
        return "revise_hypotheses" if sent_back else "review_hypotheses"
    if isinstance(state.draft, m.Conclusion):
        return "revise_conclusion" if sent_back else "review_conclusion"
    if not sent_back:
        return "review_plan"
    is_own_plan = state.request and state.request.own_plan
    return None if is_own_plan else "plan"  # a person's own plan is theirs to change


def _on_the_request(state: State, request: m.Request) -> Task:
    is_approved = state.plans and state.plans[-1].strategy == OWN_PLAN and isinstance(state.last, m.Review)
    offers_a_plan = request.own_plan and not is_approved
    return "order" if state.queue and not offers_a_plan else "plan"
