"""Filled sheets, earlier runs and people's own plans, turned into messages. A bad one is refused whole."""

import math
from collections.abc import Collection, Mapping

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.space import Space
from labtrio.experiments.rows import Row, label, rows
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import MAX_RUNS, Spec

MAX_READINGS, MAX_NUISANCE = 50_000, 50


def new_readings(
    table: pd.DataFrame, state: State, blank_is_lost: bool, observed: Collection[str] = ()
) -> list[Reading]:
    """What the sheet adds to the record. Rows already recorded are passed over."""
    if len(table) > MAX_READINGS:
        raise LabtrioError(f"the sheet has {len(table):,} rows, and the limit is {MAX_READINGS:,}")
    fresh: dict[tuple[int, int], Reading] = {}
    for row in rows(table, state.spec, ["run"]):
        number = row.whole("run")
        if number < 1 or number not in state.runs:
            row.refuse(
                "run",
                f"run {number} was never asked for; this campaign has reached run {max([0, *state.runs])}",
            )
        reading = _reading(row, number, {*observed, *state.spec.observed})
        reading = reading.but(actual=actual_settings(row, state.runs[number]))
        key = (number, reading.reading)
        known = fresh.get(key) or state.readings.get(key)
        if not reading.values and reading.status == "ok":
            if blank_is_lost and not known:
                fresh[key] = reading.but(status="lost")
        elif not known:
            fresh[key] = reading
        elif not any(_adds_nothing(reading, old) for old in (known, *state.replaced)):
            fresh[key] = _merged(row, reading, known, within_sheet=key in fresh)
    return [fresh[key] for key in sorted(fresh)]


def _reading(row: Row, run: int, observed: Collection[str]) -> Reading:
    (values, status), extras = row.results(), row.extras()
    observed = {name.strip().casefold() for name in observed}
    if len(nuisance := sorted(extras.keys() - observed)) > MAX_NUISANCE:
        raise LabtrioError(
            f"{row.where} has {len(nuisance):,} extra columns, and the limit is {MAX_NUISANCE}; "
            "leave some out, or list them under `observed`"
        )
    return Reading(
        run=run,
        reading=row.whole("reading") if "reading" in row.cells else 1,
        numbered="reading" in row.cells,
        values=values,
        status=status or "ok",
        nuisance={name: extras[name] for name in nuisance},
        observed={name: extras[name] for name in sorted(extras) if name in observed},
        note=str(label(row.cells.get("note", ""))),
    )


def actual_settings(row: Row, run: Run) -> dict[str, Level]:
    """The settings in this row that differ from the plan by more than a spreadsheet's rounding."""
    actual = {}
    for name, factor in row.spec.factors.items():
        column, planned = row.column_of(name), run.settings[name]
        if column not in row.cells or label(row.cells[column]) == planned:
            continue
        value = row.setting(name, column, planned)
        if not factor.categorical:
            (low, high), value, planned = factor.bounds, float(value), float(planned)
            if abs(value - planned) > 2 * (high - low) and abs(value - planned) > 0.5 * abs(planned):
                row.refuse(
                    column,
                    f"{value:g} is far from the planned {planned:g} and "
                    f"the range {low:g} to {high:g}; is it a typo?",
                )
            if math.isclose(value, planned, rel_tol=1e-7, abs_tol=1e-12 * (high - low)):
                continue
        if value != planned:
            actual[name] = value
    return actual


def _clashes(new: Mapping[str, Level], old: Mapping[str, Level]) -> list[str]:
    def same(a: Level, b: Level) -> bool:
        return a == b if isinstance(a, str) or isinstance(b, str) else math.isclose(a, b, rel_tol=1e-9)

    return [name for name in new if name in old and not same(new[name], old[name])]


def _adds_nothing(new: Reading, old: Reading) -> bool:
    parts = [
        (getattr(new, part), getattr(old, part)) for part in ("values", "actual", "nuisance", "observed")
    ]
    return (
        (new.run, new.reading) == (old.run, old.reading)
        and new.status in ("ok", old.status)
        and new.note in old.note
        and all(now.keys() <= before.keys() and not _clashes(now, before) for now, before in parts)
    )


def _merged(row: Row, new: Reading, known: Reading, within_sheet: bool) -> Reading:
    """A later sheet may add to a row, or bring the result of a run thought lost. It may not change one."""
    for part in ("values", "actual"):
        for name in _clashes(getattr(new, part), getattr(known, part)):
            remedy = (
                "number a run's readings in a column named 'reading'"
                if within_sheet
                else "use `labtrio correct` to change it"
            )
            row.refuse(
                name,
                f"{new.label} already has {getattr(known, part)[name]}, "
                f"not {getattr(new, part)[name]}; {remedy}",
            )
    if known.values and new.status not in ("ok", known.status):
        row.refuse("status", f"{new.label} already has a result; use `labtrio withdraw` to take it out")
    return new.but(
        numbered=known.numbered,
        status=known.status if known.values else new.status,
        note=known.note
        if new.note in known.note
        else new.note
        if known.note in new.note
        else f"{known.note}; {new.note}",
        **{
            part: getattr(known, part) | getattr(new, part)
            for part in ("values", "actual", "nuisance", "observed")
        },
    )


def corrected(state: State, run: int, reading: int | None, changes: Mapping[str, Level]) -> list[Reading]:
    """A run's readings with some responses or settings changed."""
    readings = [each for each in state.by_run.get(run, ()) if reading in (None, each.reading)]
    if not readings:
        raise LabtrioError(f"run {run}{f', reading {reading}' if reading else ''} has no result on record")
    for name in changes:
        if name not in state.spec.responses and name not in state.spec.factors:
            raise LabtrioError(
                unknown("response or factor", name, [*state.spec.responses, *state.spec.factors])
            )
    row = Row(f"run {run}", dict(changes), state.spec)
    values, status = row.results()
    if values and len(readings) > 1:
        raise LabtrioError(f"run {run} has {len(readings)} readings; say which one to correct")
    actual = actual_settings(row, state.runs[run])
    return [
        each.but(
            values=each.values | values,
            status=status or ("ok" if values else each.status),
            actual={name: value for name, value in each.actual.items() if name not in changes} | actual,
        )
        for each in readings
    ]


def read_history(table: pd.DataFrame, spec: Spec) -> tuple[tuple[Run, ...], tuple[Reading, ...]]:
    """Earlier runs. Their `block` column, if any, says which were done together."""
    runs: dict[object, Run] = {}
    readings: dict[tuple[int, int], Reading] = {}
    blocks: dict[Level, int] = {}
    try:
        if len(table) > MAX_RUNS:
            raise LabtrioError(f"it has {len(table):,} rows, and the limit is {MAX_RUNS:,}")
        for row in rows(table, spec, [*spec.factors, spec.primary]):
            key = label(row.cells["run"]) if {"run", "reading"} <= row.cells.keys() else row.where
            block = blocks.setdefault(label(row.cells.get("block", "")), -len(blocks) - 1)
            settings = {name: row.setting(name, row.column_of(name)) for name in spec.factors}
            run = runs.setdefault(key, Run(run=-len(runs) - 1, block=block, settings=settings))
            reading = _reading(row, run.run, spec.observed)
            if (run.run, reading.reading) in readings:
                row.refuse("reading", f"run {key} has reading {reading.reading} twice")
            lost = not reading.values and reading.status == "ok"
            readings[run.run, reading.reading] = reading.but(status="lost") if lost else reading
    except LabtrioError as error:
        raise LabtrioError(f"history {spec.history}: {error}") from None
    return tuple(runs.values()), tuple(readings.values())


def read_plan(table: pd.DataFrame, state: State) -> tuple[dict[str, Level], ...]:
    """A person's own batch, in run order."""
    space, planned = Space(state.factors, state.spec.constraints), []
    for row in rows(table, state.spec, list(state.spec.factors)):
        planned.append({name: label(row.setting(name)) for name in state.spec.factors})
        if not space.allows(planned[-1]):
            raise LabtrioError(
                f"{row.where} is outside the campaign's levels, ranges, constraints or safety limits"
            )
    if not 0 < len(planned) <= (room := min(state.spec.batch, state.left)):
        raise LabtrioError(f"the plan has {len(planned)} runs, and the next batch has room for 1 to {room}")
    return tuple(planned)
