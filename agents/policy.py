"""How a role decides: by the built-in rules, with a language model, or by a user's own policy."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

from labtrio.agents import conclusions, critic, executor, planning, researcher
from labtrio.agents.desk import Desk
from labtrio.agents.state import State
from labtrio.agents.turns import DUTIES, Task, next_task
from labtrio.schema.messages import Reply

_RULES: dict[Task, Callable[[Desk], Reply]] = {
    "state_hypotheses": researcher.state_hypotheses,
    "revise_hypotheses": researcher.revise_hypotheses,
    "plan": planning.plan,
    "conclude": conclusions.conclude,
    "revise_conclusion": conclusions.revise,
    "review_hypotheses": critic.review_hypotheses,
    "review_plan": critic.review_plan,
    "review_runs": critic.review_runs,
    "review_conclusion": critic.review_conclusion,
    "order": executor.order,
    "analyse": executor.analyse,
}


class Turn:
    """The task that is due on a desk, with all that a policy may use to complete it."""

    def __init__(self, desk: Desk) -> None:
        task = next_task(desk.state)
        assert task
        self.task: Task = task
        self.role, self.reply_type = DUTIES[task]
        self.desk = desk
        desk.role = self.role

    @property
    def state(self) -> State:
        """All that the team knows. `state.draft` is what is under review, and `state.last` the last word."""
        return self.desk.state

    @cached_property
    def by_rules(self) -> Reply:
        """What the built-in rules would say. The skill calls that this takes go on record."""
        return _RULES[self.task](self.desk)

    def use(self, skill: str, **inputs: Any) -> Any:
        """Run one of the role's skills on those inputs that it declares, and put the call on record."""
        return self.desk.use(skill, **inputs)


class Policy(Protocol):
    """Decides for one role. It keeps nothing between turns, so that a campaign can resume anywhere."""

    def decide(self, turn: Turn) -> Reply:
        """A message of `turn.reply_type`."""
        ...


class Rules:
    def decide(self, turn: Turn) -> Reply:
        return turn.by_rules


def built_in_policy(desk: Desk) -> Policy:
    """The rules, joined by a language model where the user's settings give the desk's role one."""
    if not (desk.counsel and desk.counsel.serves(desk.role)):
        return Rules()
    from labtrio.agents.models.policies import WithModel

    return WithModel()
