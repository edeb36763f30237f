"""A plain table of runs, in place of the `observations` that `recommend` and its kin take."""

from typing import Any, Literal

import pandas as pd
from pydantic import Field

from labtrio.agents.state import State
from labtrio.experiments.sheets.history import read_history
from labtrio.formats.json_schema import portable
from labtrio.formats.table import Table, require_columns
from labtrio.schema.base import Typed, validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import Brief
from labtrio.schema.spec import RESERVED, Spec
from labtrio.skills import Skill

EXAMPLE = {
    "table": {"temp": [60, 70, 80, 90, 100], "yield": [41, 55, 62, 58, 44]},
    "factors": ["temp"],
    "response": "yield",
    "goal": "maximize",
}


class Flat(Typed):
    table: Table = Field(description="A row for each run, in place of `observations`.")
    response: str | None = Field(None, description="The table's result column, in place of `responses`.")
    goal: Literal["maximize", "minimize"] = Field("maximize", description="What is wanted of `response`.")
    nuisance: list[str] = Field([], description="The table's columns to adjust for, such as a day or a lot.")


def suits(skill: Skill) -> bool:
    fields = skill.input.model_fields.keys()
    return skill.built_in and fields >= {"factors", "responses", "observations"} and "table" not in fields


def widened(schema: dict[str, Any]) -> dict[str, Any]:
    """A skill's input schema, with the table and what goes with it."""
    own, flat = schema["properties"], portable(Flat.model_json_schema())["properties"]
    columns = {"type": "array", "items": {"type": "string"}}
    factors = {"anyOf": [own["factors"], columns], "description": "Their ranges, or the table's columns."}
    return schema | {
        "properties": flat | own | {"factors": factors},
        "required": [name for name in schema.get("required", ()) if name != "responses"],
    }


def as_observations(inputs: dict[str, Any]) -> dict[str, Any]:
    """The inputs as the skill takes them. Factors that are only named range over the table's values."""
    if "table" not in inputs:
        return inputs
    if "observations" in inputs:
        raise LabtrioError("give table or observations, and not both")
    flat = validated(Flat, {key: inputs[key] for key in Flat.model_fields if key in inputs})
    rest = {key: value for key, value in inputs.items() if key not in Flat.model_fields}
    if "responses" in rest and flat.response:  # then it picks one of them, for a skill that asks which
        rest["response"] = flat.response
    elif "responses" not in rest:
        if not flat.response:
            raise LabtrioError("give response, the name of the table's result column")
        rest["responses"] = {flat.response: {"goal": flat.goal}}
    if isinstance(names := rest.get("factors"), list):
        require_columns(flat.table, map(str, names))
        rest["factors"] = {name: _range_of(flat.table[name]) for name in map(str, names)}
    keys = {key: rest[key] for key in ("factors", "responses", "constraints") if key in rest}
    spec = validated(Spec, keys | {"budget": 1, "history": "table"})
    return rest | {"observations": _observations(flat, spec)}


def _range_of(column: pd.Series) -> dict[str, Any]:
    values = column.dropna()
    if values.nunique() < 2:
        raise LabtrioError(f"{column.name} never changes in the table, so it cannot be a factor")
    if values.dtype.kind in "iuf":
        return {"low": float(values.min()), "high": float(values.max())}
    return {"levels": values.unique().tolist()}


def _observations(flat: Flat, spec: Spec) -> list[dict[str, Any]]:
    """Other columns are left out: one may be a second result, and adjusting for that would hide effects."""
    require_columns(flat.table, [*spec.factors, spec.primary, *flat.nuisance])
    wanted = {name.casefold() for name in (*spec.factors, *spec.responses, *flat.nuisance, *RESERVED)}
    table = flat.table[[name for name in flat.table.columns if name.strip().casefold() in wanted]]
    try:
        runs, readings = read_history(table, spec)
    except LabtrioError as error:
        raise LabtrioError(str(error).removeprefix("history ")) from None
    state = State.begin(Brief(spec=spec, seed=0, runs=runs, readings=readings))
    return [each.model_dump() for each in state.observations]
