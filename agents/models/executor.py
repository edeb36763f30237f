"""A model as executor: after the routine analysis it picks further skills, and code gives the inputs."""

from typing import Any

from pydantic import create_model

from labtrio.agents import executor
from labtrio.agents.desk import Desk
from labtrio.agents.frames import analysis_input
from labtrio.agents.models.briefing import Why, aim, finding_in, one_of, progress
from labtrio.agents.models.facts import evidence_in
from labtrio.agents.state import State
from labtrio.schema.base import Frozen
from labtrio.schema.consultation import Question
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import Analysis
from labtrio.skills import Skill, library

MOST_PICKS, DONE = 2, "done"
_TASK = (
    "You are a lab's executor, and a batch of results has come in. Pick a skill that would show something "
    f"more about them, or {DONE!r}. In `why`, give your reason, and state no result."
)


def analyse(desk: Desk) -> Analysis:
    analysis = executor.analyse(desk)
    state = desk.state.after(analysis)
    if state.pending or not analysis.best:
        return analysis
    usable = {skill.name: inputs for skill in library().values() if (inputs := _inputs(skill, state))}
    results: dict[str, Any] = {}

    def check(reply: Any) -> str | None:
        if reply.skill in results:
            return f"{reply.skill} has already been tried on these runs"
        barred = None if reply.skill == DONE else desk.barred(library()[reply.skill])
        return barred or finding_in(reply.why, state, list(evidence_in(results)))

    for picked in range(MOST_PICKS + 1):
        names = list(usable) if picked < MOST_PICKS else []
        form = create_model("Pick", __base__=Frozen, skill=one_of(DONE, *names), why=Why)
        skills = {name: library()[name].card.description.partition(". ")[0] for name in names}
        facts = aim(state) | progress(state) | {"skills": skills, "results": results}
        reply: Any = desk.consult(Question("choice of skill", _TASK, facts, form, check=check))
        if not reply or reply.skill == DONE:
            break
        try:
            output = desk.use(reply.skill, **usable[reply.skill])
            results[reply.skill] = output.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
        except LabtrioError as error:
            results[reply.skill] = {"failed": str(error)}
    return analysis


def _inputs(skill: Skill, state: State) -> dict[str, Any] | None:
    """None for a skill that is not the executor's, acts on the world, or needs more than the runs."""
    about = skill.card.metadata
    if "executor" not in about.roles.split() or about.layer == "act" or about.domain == "literature":
        return None
    try:
        fields = skill.input.model_fields
    except LabtrioError:  # a user's skill that does not load
        return None
    request = analysis_input(state) if "table" in fields else None
    offered = (
        {name: getattr(request, name) for name in request.model_fields_set}
        if request
        else state.study().as_fields()
    )
    required = {name for name, field in fields.items() if field.is_required()}
    return offered if required and required <= offered.keys() and not any(skill.services.values()) else None
