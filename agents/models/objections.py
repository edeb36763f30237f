"""A model's objection to a batch. It picks a remedy that the researcher can carry out, and code words it."""

from typing import Any

from pydantic import create_model

from labtrio.agents.audit import UNDERPOWERED
from labtrio.agents.desk import Desk
from labtrio.agents.guided import DOUBTFUL_RUN, UNEXPLORED
from labtrio.agents.models.briefing import Why, aim, finding_in, one_of, progress
from labtrio.agents.state import State
from labtrio.schema.base import Frozen
from labtrio.schema.consultation import Question
from labtrio.schema.findings import Finding
from labtrio.schema.messages import Plan

_TASK = (
    "You are a lab's critic, and the statistics of this batch have been checked. Pick a remedy only if the "
    "batch is clearly worse without it. In `why`, give your reason, and state no result."
)
_REMEDIES = {
    "none": "pass the batch",
    "spread": "spread half of it over the whole space",
    "test": "give more of it to the open hypothesis whose id is in `hypothesis`",
    "repeat": "repeat the finished run whose number is in `run`",
}
RECENT_RUNS = 24  # that the model is shown


def objections(desk: Desk, plan: Plan) -> list[Finding]:
    state = desk.state
    form = create_model(
        "Objection",
        __base__=Frozen,
        remedy=one_of(*_REMEDIES),
        why=Why,
        hypothesis=(str | None, None),
        run=(int | None, None),
    )
    facts = aim(state) | progress(state) | {"remedies": _REMEDIES}
    facts["batch"] = [run.model_dump(include={"settings", "serves"}) for run in plan.runs]
    facts["finished"] = [
        each.model_dump(include={"run", "settings", "values"}) for each in state.measured[-RECENT_RUNS:]
    ]
    reply: Any = desk.consult(
        Question("objection", _TASK, facts, form, check=lambda reply: _fault(reply, state))
    )
    return [_finding(reply)] if reply and reply.remedy != "none" else []


def _fault(reply: Any, state: State) -> str | None:
    pursued = [each.id for each in state.open_questions if each.id not in state.left_open]
    if reply.remedy == "test" and reply.hypothesis not in pursued:
        return (
            f"hypothesis should be one that is open and affordable: {', '.join(pursued) or 'there is none'}"
        )
    if reply.remedy == "repeat" and reply.run not in [each.run for each in state.measured]:
        return "run should be the number of a finished run"
    return finding_in(reply.why, state)


def _finding(reply: Any) -> Finding:
    code, asked, evidence = {
        "spread": (UNEXPLORED, "Spread half of the runs over the whole space.", {}),
        "test": (UNDERPOWERED, f"Give more runs to {reply.hypothesis}.", {"hypothesis": reply.hypothesis}),
        "repeat": (DOUBTFUL_RUN, f"Repeat run {reply.run}.", {"run": reply.run}),
    }[reply.remedy]
    return Finding(
        code=code, severity="warning", columns=[], message="A model objects.", evidence=evidence, fix=asked
    )
