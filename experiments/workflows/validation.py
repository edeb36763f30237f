"""What can be known to be wrong with a workflow before any of it runs."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Annotated, Any

from pydantic import create_model

from labtrio.experiments.library.paths import takes_table
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.workflows.file import INPUTS, Step, Workflow, reference, references
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.skills import Skill, load_skill


def ordered(workflow: Workflow) -> list[Step]:
    """The steps in the file's order, except that each follows those it needs. Refuses a faulty workflow."""
    skills = {step.name: load_skill(step.skill) for step in workflow.steps}
    needs = {step.name: _needs(workflow, step, skills) for step in workflow.steps}
    for check in workflow.checks:
        for term in chain(*check.sides):
            if isinstance(term, str):
                _source(workflow, term, skills)
    return _in_order(workflow.steps, needs)


def _needs(workflow: Workflow, step: Step, skills: dict[str, Skill]) -> set[str]:
    """The steps that have to come before this one, once its inputs are found to be sound."""
    try:
        _check_inputs(workflow, step, skills)
        sources = {name for name, _ in references(step.inputs) if name != INPUTS}
        return sources.union(_prerequisites(skills[step.name], skills))
    except LabtrioError as error:
        raise LabtrioError(f"step {step.name}: {error}") from None


def _in_order(steps: list[Step], needs: dict[str, set[str]]) -> list[Step]:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise LabtrioError(f"these steps wait for one another: {' -> '.join(error.args[1])}") from None
    done: dict[str, Step] = {}
    while len(done) < len(steps):
        ready = next(step for step in steps if step.name not in done and needs[step.name] <= done.keys())
        done[ready.name] = ready
    return list(done.values())


def _prerequisites(skill: Skill, skills: dict[str, Skill]) -> Iterator[str]:
    for needed in skill.prerequisites:
        if not (step := next((name for name, each in skills.items() if each.name == needed.name), None)):
            raise LabtrioError(f"{skill.name} can only be used after {needed.name}, and no step runs that")
        yield step


def _check_inputs(workflow: Workflow, step: Step, skills: dict[str, Skill]) -> None:
    skill = skills[step.name]
    shape = Shape.of(skill.input_schema)
    for key, value in step.inputs.items():
        if key not in shape.fields:
            raise LabtrioError(f"{skill.name} has {unknown('input', key, shape.fields)}")
        if any(references(value)):
            _check_fit(workflow, key, value, shape.fields[key], skills)
        elif not takes_table(shape.fields[key]) and (field := skill.input.model_fields.get(key)):
            # A table's file may be one that an earlier step has yet to write.
            alone: dict[str, Any] = {key: Annotated[field.annotation, field]}
            validated(create_model("Alone", __config__=skill.input.model_config, **alone), {key: value})
    if missing := [key for key in shape.required if key not in step.inputs]:
        raise LabtrioError(f"{missing[0]} is missing and is required")


def _check_fit(workflow: Workflow, where: str, value: Any, wanted: Shape, skills: dict[str, Skill]) -> None:
    """Refuses a reference, at any depth of the value, whose shape cannot be the wanted one."""
    if reference(value):
        if not (given := _source(workflow, value, skills)).fits(wanted):
            raise LabtrioError(f"{value} ({given.spelt()}) does not fit {where} ({wanted.spelt()})")
    elif isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            if not (part := wanted.part(key)):
                raise LabtrioError(f"{where} ({wanted.spelt()}) has no place for {key!r}")
            _check_fit(workflow, f"{where}.{key}", each, part, skills)


def _source(workflow: Workflow, text: str, skills: dict[str, Skill]) -> Shape:
    """The shape of what a reference stands for."""
    if not (found := reference(text)):
        raise LabtrioError(f"{text!r} should be a reference, such as $step.field")
    name, path = found
    if name == INPUTS:
        if path not in workflow.inputs:
            raise LabtrioError(f"{text}: {unknown('input', path, workflow.inputs)}")
        return Shape.of({"type": "array"} if workflow.inputs[path].many else {})
    if name not in skills:
        raise LabtrioError(f"{text}: {unknown('step', name, skills)}")
    shape = Shape.of(skills[name].output_schema)
    for key in path.split(".") if path else ():
        if not (part := shape.part(key)):
            fields = [field for option in shape.options() for field in option.fields]
            raise LabtrioError(f"{text}: {skills[name].name} gives {unknown('field', key, fields)}")
        shape = part
    return shape
