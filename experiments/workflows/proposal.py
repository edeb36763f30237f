"""A workflow that a model proposes. It is only written to a file; running it is the user's decision."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import Field, JsonValue

from labtrio.agents.models import SETTINGS, configured
from labtrio.experiments.library.finding import find_skills
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.workflows.file import Workflow
from labtrio.experiments.workflows.validation import ordered
from labtrio.formats.page import Page
from labtrio.formats.saving import write_file
from labtrio.schema.base import Frozen, validated
from labtrio.schema.consultation import Question, Usage
from labtrio.schema.errors import LabtrioError, Rejected
from labtrio.skills import Skill, library

_LISTED_FIRST = 8  # of the skills that fit the request best, in case the list is cut short
_TASK = (
    "Chain the fewest skills that do what `request` asks. In a step's inputs, the text $ID.FIELD stands for "
    "an output of the step with that id, $inputs.KEY for one of the user's `inputs`, "
    "and $out/NAME for a new file."
)


class _Step(Frozen):
    id: str = Field(max_length=30)
    skill: str = Field(max_length=64)
    inputs: dict[str, JsonValue]


class _Chain(Frozen):
    why: str = Field(max_length=400)
    steps: list[_Step] = Field(min_length=1, max_length=12)


class Proposal(Frozen):
    file: str
    workflow: Workflow
    usage: Usage

    def page(self) -> Page:
        return self.workflow.page(f"A model proposes this workflow, saved as {self.file} ({self.usage})")


def propose(request: str, file: Path, inputs: Mapping[str, Any]) -> Proposal:
    """The model sees the request, the `inputs` as typed and the skills' fields, and no file's content."""
    if file.suffix != ".toml" or file.exists():
        raise LabtrioError(f"{file} should be a new file whose name ends in .toml")
    if not (models := configured()) or not models.serves("executor"):
        raise LabtrioError(f"proposing a workflow needs a model for the executor; see --models or {SETTINGS}")

    likely = {skill.name: skill for skill in find_skills(request, _LISTED_FIRST)}
    facts = {
        "request": request,
        "inputs": inputs,
        "skills": [_summary(s) for s in (likely | library()).values()],
    }
    question = Question("workflow", _TASK, facts, _Chain, check=lambda chain: _fault(chain, inputs))
    result = models.consult("executor", question, Usage())
    if result.reply is None:
        raise Rejected(f"{result.model} proposed no valid workflow: {result.failure}")
    workflow = _as_workflow(validated(_Chain, result.reply), inputs)
    write_file(file, _toml(workflow))
    return Proposal(file=str(file), workflow=workflow, usage=result.usage)


def _as_workflow(chain: _Chain, inputs: Mapping[str, Any]) -> Workflow:
    steps = []
    for step in chain.steps:
        given = {key: value for key, value in step.inputs.items() if value is not None}
        steps.append({"id": step.id, "skill": step.skill, "with": given})
    parameters = {key: {"default": value, "many": isinstance(value, list)} for key, value in inputs.items()}
    return validated(
        Workflow, {"description": chain.why, "confined": True, "inputs": parameters, "steps": steps}
    )


def _fault(chain: _Chain, inputs: Mapping[str, Any]) -> str | None:
    try:
        workflow = _as_workflow(chain, inputs)
        ordered(workflow)
        _toml(workflow)
    except (LabtrioError, TypeError) as error:  # TOML has no null
        return str(error)
    return None


def _toml(workflow: Workflow) -> str:
    return tomlkit.dumps(workflow.model_dump(exclude_defaults=True))


def _summary(skill: Skill) -> dict[str, str]:
    takes, gives = Shape.of(skill.input_schema), Shape.of(skill.output_schema)
    return {
        "skill": skill.name,
        "does": skill.card.description.partition(". ")[0],
        "requires": ", ".join(f"{name} ({takes.fields[name].spelt()})" for name in takes.required),
        "also takes": ", ".join(name for name in takes.fields if name not in takes.required),
        "gives": ", ".join(gives.fields),
    }
