"""Runs from before the campaign."""

import pandas as pd

from labtrio.domain.ledger import Key
from labtrio.experiments.sheets.cells import label
from labtrio.experiments.sheets.rows import Sheet
from labtrio.experiments.sheets.settings import departures, refuse_two_settings, refuse_wrong_total
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import MAX_RUNS, Spec

History = tuple[tuple[Run, ...], tuple[Reading, ...]]


def read_history(table: pd.DataFrame, spec: Spec) -> History:
    """A `block` column, if there is one, says which runs were done together."""
    try:
        if len(table) > MAX_RUNS:
            raise LabtrioError(f"it has {len(table):,} rows, and the limit is {MAX_RUNS:,}")
        return _history(Sheet.of(table, spec, [*spec.factors, spec.primary]), spec)
    except LabtrioError as error:
        raise LabtrioError(f"history {spec.history}: {error}") from None


def _history(sheet: Sheet, spec: Spec) -> History:
    runs: dict[Level, Run] = {}
    readings: dict[Key, Reading] = {}
    blocks: dict[Level, int] = {}
    for row in sheet.rows:
        name = label(row.cells["run"]) if {"run", "reading"} <= row.cells.keys() else row.where
        block = blocks.setdefault(label(row.cells.get("block", "")), -len(blocks) - 1)
        settings = {factor: row.setting(factor, row.column_of(factor)) for factor in spec.factors}
        run = runs.setdefault(name, Run(run=-len(runs) - 1, block=block, settings=settings))
        refuse_two_settings(row, settings, run.settings)
        refuse_wrong_total(row, settings)
        actual = departures(settings | row.fixed_settings(), spec.fixed | run.settings)
        reading = row.reading(run.run).but(actual=actual)
        if (run.run, reading.reading) in readings:
            row.refuse("reading", f"run {name} has reading {reading.reading} twice")
        lost = not reading.has_result and reading.status == "ok"
        readings[run.run, reading.reading] = reading.but(status="lost") if lost else reading
    return tuple(runs.values()), tuple(readings.values())
