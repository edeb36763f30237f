"""A person's changes to readings that are on record."""

from collections.abc import Mapping

from labtrio.agents.observing import settings_as_done
from labtrio.agents.state import State
from labtrio.experiments.sheets.columns import MISHAP
from labtrio.experiments.sheets.rows import Row
from labtrio.experiments.sheets.settings import departures, refuse_wrong_total, stated_settings
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.runs import Reading


def recorded(state: State, run: int, reading: int | None) -> list[Reading]:
    """One reading of a run, or with None all of them."""
    readings = [each for each in state.by_run.get(run, ()) if reading in (None, each.reading)]
    if not readings:
        raise LabtrioError(f"run {run}{f', reading {reading}' if reading else ''} has no result on record")
    return readings


def confirmed(state: State, run: int, reading: int | None) -> list[Reading]:
    """The readings as they stand, and cleared of any mishap."""
    readings = [each for each in recorded(state, run, reading) if each.status != "withdrawn"]
    if not readings:
        raise LabtrioError(f"run {run} was withdrawn; to bring it back, correct it with status=ok")
    return [each.but(mishap="") for each in readings]


def corrected(state: State, run: int, reading: int | None, changes: Mapping[str, Level]) -> list[Reading]:
    """The readings with some cells changed. A setting changes for the whole run."""
    chosen, spec = recorded(state, run, reading), state.spec
    extras = [name for each in chosen for name in (*each.nuisance, *each.observed)]
    columns = dict.fromkeys([*spec.measured, *spec.factors, *spec.fixed, *extras, "status", "note", MISHAP])
    for name in changes:
        if name not in columns:
            raise LabtrioError(unknown("response, factor or column", name, columns))
    row = Row(f"run {run}", dict(changes), spec)
    given = row.reading(run)
    if given.has_result and len(chosen) > 1:
        raise LabtrioError(f"run {run} has {len(chosen)} readings; say which one to correct")

    planned = spec.fixed | state.runs[run].settings
    settings = stated_settings(row, state.runs[run])
    readings = []
    for old in state.by_run[run]:
        new = _with_cells(old, given, row) if old in chosen else old
        new = new.but(actual=departures(old.actual | settings, planned))
        readings += [new] if new != old or old in chosen else []
    if settings and any(each.status == "ok" and not each.mishap for each in readings):
        refuse_wrong_total(row, settings_as_done(state.runs[run], readings))
    return readings


def _with_cells(old: Reading, given: Reading, row: Row) -> Reading:
    """A new number leaves a withdrawal or a mishap standing, which only `status=ok` lifts."""
    results = {*given.values, *given.censored}
    turned_up = given.has_result and not old.has_result and old.status != "withdrawn"
    clears_mishap = row.status() == "ok" or MISHAP in row.cells
    extras = row.extras()
    return old.but(
        values={name: value for name, value in old.values.items() if name not in results} | given.values,
        censored={name: side for name, side in old.censored.items() if name not in results} | given.censored,
        nuisance={name: extras.get(name, cell) for name, cell in old.nuisance.items()},
        observed={name: extras.get(name, cell) for name, cell in old.observed.items()},
        status=row.status() or ("ok" if turned_up else old.status),
        note=given.note if "note" in row.cells else old.note,
        mishap=given.mishap or ("" if clears_mishap else old.mishap),
    )
