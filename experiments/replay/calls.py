"""Reruns one skill call from its recorded inputs."""

from collections.abc import Sequence
from typing import Any

from labtrio.experiments.json_values import first_difference
from labtrio.experiments.library.paths import map_paths
from labtrio.experiments.library.schemas import Shape
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import SkillCall
from labtrio.schema.packed import PackedTable
from labtrio.skills import load_skill


def why_not_callable(call: SkillCall) -> str | None:
    if call.version is None:
        return "recorded with no version"
    try:
        installed = load_skill(call.skill).version
    except LabtrioError:
        return "which is not installed"
    return (
        None
        if installed == call.version
        else f"made by version {call.version} where {installed} is installed"
    )


def call_difference(call: SkillCall, tables: Sequence[PackedTable], tolerance: float) -> str | None:
    """`tables` are the campaign's, which a recorded call names by their digests."""
    skill = load_skill(call.skill)
    # No campaign's own call names a file or an address, and someone else's journal must not get to.
    names_files = map_paths(call.inputs, Shape.of(skill.input_schema), lambda path: "") != call.inputs
    if names_files or skill.card.metadata.domain == "literature":
        return "it reaches outside the record, and was not made"
    try:
        output = skill.execute(_with_cells(call.inputs, tables)).model_dump(mode="json")
    except LabtrioError as error:
        return None if call.output is None else f"it now fails: {error}"
    return (
        "it failed, and now succeeds"
        if call.output is None
        else first_difference(call.output, output, tolerance)
    )


def _with_cells(value: Any, tables: Sequence[PackedTable]) -> Any:
    if isinstance(value, list):
        return [_with_cells(each, tables) for each in value]
    if not isinstance(value, dict):
        return value
    named = (each for each in tables if value == {"name": each.name, "digest": each.digest})
    return next(named, None) or {key: _with_cells(each, tables) for key, each in value.items()}
