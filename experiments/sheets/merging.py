"""A row for a reading that is already on record. It may add to that reading, and may not change it."""

from collections.abc import Sequence
from typing import NamedTuple

from labtrio.experiments.sheets.cells import same
from labtrio.experiments.sheets.rows import Row
from labtrio.schema.base import Level
from labtrio.schema.runs import Reading, Status


class Entry(NamedTuple):
    """A row as read. `settings` are all that it gives, and `planned` those that were asked for."""

    row: Row
    reading: Reading
    settings: dict[str, Level]
    planned: dict[str, Level]


class Merged(NamedTuple):
    """`outdated` says which of the row's cells were corrected since, and so stay as they are on record."""

    reading: Reading
    outdated: list[str]


def merged(entry: Entry, versions: Sequence[Reading], remedy: str) -> Merged:
    """`versions` are the reading's so far, oldest first. `remedy` is the advice for a cell that clashes."""
    known, new = versions[-1], entry.reading
    added, outdated = _sorted_cells(entry, versions, remedy)
    parts = {}
    for part in ("values", "censored", "actual", "nuisance", "observed"):
        taken = {name: cell for name, cell in getattr(new, part).items() if name in added}
        parts[part] = getattr(known, part) | taken
    note = _joined(new.note, [each.note for each in versions])
    mishap = _joined(new.mishap, [each.mishap for each in versions])
    return Merged(known.but(status=_status(entry, versions), note=note, mishap=mishap, **parts), outdated)


def _sorted_cells(entry: Entry, versions: Sequence[Reading], remedy: str) -> tuple[set[str], list[str]]:
    """The names of the row's cells that are new, and a line on each that has been corrected since."""
    known = versions[-1]
    history = [entry.planned | _cells(each) for each in versions]
    ever_given = {name for each in versions for name in _cells(each)}
    added, outdated = set(), []
    for name, cell in (entry.settings | _cells(entry.reading)).items():
        held = history[-1].get(name)
        if held is not None and same(cell, held):
            continue
        if any(name in cells and same(cell, cells[name]) for cells in history):
            outdated.append(f"{known.label} keeps {name} {_shown(held)}, not {_shown(cell)}")
        elif name in ever_given:
            clash = f"{known.label} already has {_shown(held)}, not {_shown(cell)}; {remedy}"
            entry.row.refuse(entry.row.column_of(name), clash)
        else:
            added.add(name)
    return added, outdated


def _cells(reading: Reading) -> dict[str, Level]:
    limits = {
        name: f"{side} {_shown(reading.values.get(name, 'the limit'))}"
        for name, side in reading.censored.items()
    }
    return {**reading.actual, **reading.nuisance, **reading.observed, **reading.values, **limits}


def _status(entry: Entry, versions: Sequence[Reading]) -> Status:
    """A lost run's result is taken if it turns up. Only a correction changes the status of a result."""
    known, new = versions[-1], entry.reading
    if known.status == "withdrawn":
        return known.status
    if not known.has_result:
        is_news = new.has_result or new.status not in ("ok", *(each.status for each in versions))
        return new.status if is_news else known.status
    stated = entry.row.status()
    if stated and stated not in (each.status for each in versions):
        command = "`labtrio correct`" if stated == "ok" else "`labtrio withdraw` to take it out"
        entry.row.refuse(
            "status", f"{known.label} already has a result, marked {known.status}; use {command}"
        )
    return known.status


def _joined(new: str, earlier: list[str]) -> str:
    if any(new in each for each in earlier):
        return earlier[-1]
    return new if earlier[-1] in new else f"{earlier[-1]}; {new}"


def _shown(cell: Level | None) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
