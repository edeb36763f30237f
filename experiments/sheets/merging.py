"""A row for a reading that is already on record. It may add to that reading, and may not change it."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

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
    history = [entry.planned | _cells(each) for each in versions]
    ever_given = {name for each in versions for name in _cells(each)}
    added, outdated = set(), []
    for name, cell in (entry.settings | _cells(new)).items():
        if name in history[-1] and same(cell, history[-1][name]):
            continue
        if any(name in cells and same(cell, cells[name]) for cells in history):
            outdated.append(f"{known.label} keeps {name} {_shown(history[-1].get(name))}, not {_shown(cell)}")
        elif name in ever_given:
            _refuse(entry.row, name, known, history[-1].get(name), cell, remedy)
        else:
            added.add(name)
    parts = {
        part: getattr(known, part)
        | {name: cell for name, cell in getattr(new, part).items() if name in added}
        for part in ("values", "censored", "actual", "nuisance", "observed")
    }
    texts = {
        part: _joined(getattr(new, part), [getattr(each, part) for each in versions])
        for part in ("note", "mishap")
    }
    return Merged(known.but(status=_status(entry, versions), **parts, **texts), outdated)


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


def _refuse(row: Row, name: str, known: Reading, held: Level | None, cell: Level, remedy: str) -> NoReturn:
    row.refuse(row.column_of(name), f"{known.label} already has {_shown(held)}, not {_shown(cell)}; {remedy}")
