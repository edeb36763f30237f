"""A batch that a person planned."""

from collections.abc import Mapping

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.planner.per_batch import too_many_values
from labtrio.domain.space import Space
from labtrio.experiments.sheets.cells import label
from labtrio.experiments.sheets.rows import Row, Sheet
from labtrio.experiments.sheets.settings import departures
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError

_WORDS_FOR_PLACE = ("position", "well", "well position", "well id", "well_id")


def read_plan(table: pd.DataFrame, state: State) -> tuple[dict[str, Level], ...]:
    """In run order. Each row has its settings, and then whatever columns of its own it came with."""
    spec, space = state.spec, Space(state.factors, state.constraints)
    first_run = max([0, *state.runs]) + 1
    planned = []
    for number, row in enumerate(Sheet.of(table, spec, list(spec.factors)).rows, first_run):
        settings = {name: label(row.setting(name)) for name in spec.factors}
        if not space.allows(settings):
            raise LabtrioError(
                f"{row.where} is outside the campaign's levels, ranges, constraints or safety limits"
            )
        for name in departures(row.fixed_settings(), spec.fixed):
            row.refuse(name, f"the campaign holds it at {spec.fixed[name]}")
        for name in row.cells.keys() & spec.measured.keys():
            row.refuse(name, "a plan has no results; leave them out, and record them once it is approved")
        planned.append(settings | _own_columns(row, number))
    if why := too_many_values(spec.factors, planned):
        raise LabtrioError(f"in this plan, {why}")
    room = min(spec.batch, state.left)
    if not 0 < len(planned) <= room:
        raise LabtrioError(f"the plan has {len(planned)} runs, and the next batch has room for 1 to {room}")
    return tuple(planned)


def own_place(columns: Mapping[str, Level]) -> str | None:
    """The well or position among a run's own columns."""
    return next((str(columns[name]) for name in _WORDS_FOR_PLACE if name in columns), None)


def _own_columns(row: Row, number: int) -> dict[str, Level]:
    """The campaign numbers its runs and blocks itself, so the plan's own numbers go beside those."""
    columns = row.extras()
    if label(row.cells.get("run", number)) != number:
        columns["run in plan"] = label(row.cells["run"])
    if "block" in row.cells:
        columns["block in plan"] = label(row.cells["block"])
    return columns | ({"note": row.text("note")} if "note" in row.cells else {})
