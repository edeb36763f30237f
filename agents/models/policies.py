"""The policy of a role that has a language model."""

from collections.abc import Callable

from labtrio.agents.desk import Desk
from labtrio.agents.models import critic, executor, researcher
from labtrio.agents.policy import Turn
from labtrio.agents.turns import Task
from labtrio.schema.messages import Reply

_WITH_MODEL: dict[Task, Callable[[Desk], Reply]] = {
    "state_hypotheses": researcher.state_hypotheses,
    "plan": researcher.plan,
    "review_plan": critic.review_plan,
    "review_runs": critic.review_runs,
    "analyse": executor.analyse,
}


class WithModel:
    """The model takes part in some tasks, and leaves the others to the rules."""

    def decide(self, turn: Turn) -> Reply:
        return _WITH_MODEL[turn.task](turn.desk) if turn.task in _WITH_MODEL else turn.by_rules
