"""A protocol's tables. The printed work order and the workbook are both made from these."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from labtrio.domain.bench.pipetting import MASTER_MIX, Transfer
from labtrio.schema.base import Level
from labtrio.schema.bench import CONTROL, LOAD_COLUMNS
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Load
from labtrio.schema.spec import Spec
from labtrio.skills.protocol import Line, Output

Row = dict[str, Level | None]


def run_sheet(
    spec: Spec, protocol: Output, own: Mapping[int, Mapping[str, Level]] = {}, place: str | None = "position"
) -> pd.DataFrame:
    """A row for each well, with what it holds and empty cells for its results.

    `own` has further columns by run, and `place` names the column of positions, if one is wanted. A control's
    row has no run and no settings, so that no analysis takes it for one.
    """
    is_replicated = any(line.reading > 1 and not line.control for line in protocol.lines)
    rows = []
    for line in protocol.lines:
        is_run = not line.control
        cells: list[tuple[str, Level | None]] = [("run", line.run if is_run else None)]
        cells += [("reading", line.reading)] if is_replicated else []
        cells += [(name, line.settings[name] if is_run else None) for name in spec.factors]
        cells += own.get(line.run, {}).items() if is_run and line.run is not None else ()
        cells += _whereabouts(spec, protocol, line, place)
        cells += [(head, line.amounts[name]) for name, head in spec.bench.amount_columns.items()]
        cells += [(name, None) for name in spec.measured]
        if twice := [name for name, count in Counter(name for name, _ in cells).items() if count > 1]:
            raise LabtrioError(f"the run sheet needs the column {twice[0]!r} for the bench; rename yours")
        rows.append(dict(cells))
    return _frame(rows)


def _whereabouts(
    spec: Spec, protocol: Output, line: Line, place: str | None
) -> list[tuple[str, Level | None]]:
    cells: list[tuple[str, Level | None]] = []
    if len(protocol.loads) > 1 and (spec.bench.positions or spec.bench.shared):
        cells.append((LOAD_COLUMNS[protocol.loads[0].size is None], line.load))
    if place:
        cells.append((place, line.position))
    if line.control or spec.bench.controls:
        cells.append((CONTROL, line.control or None))
    return cells


def _frame(rows: Sequence[Mapping[str, Level | None]]) -> pd.DataFrame:
    """Whole numbers stay whole beside empty cells."""
    table = pd.DataFrame(list(rows), dtype=object)
    return table.where(table.notna(), None)


def mixing_tables(spec: Spec, protocol: Output, loads: Sequence[Load]) -> dict[str, pd.DataFrame]:
    """By title, in the order of work. Empty where each well is simply filled as the run sheet says."""
    numbers, unit = {load.number for load in loads}, spec.bench.unit
    transfers = [each for each in protocol.transfers if each.load in numbers]
    if all(each.stage == "well" for each in transfers):
        return {}

    def rows(stage: str) -> list[Row]:
        return _by_destination(
            [each for each in transfers if each.stage == stage and not _is_poured(each)], spec, loads
        )

    tables = {
        "Dilutions": rows("dilution"),
        MASTER_MIX.capitalize(): rows("master mix"),
        "Mixes": rows("mix"),
        "Mixed in place": rows("well"),
        "Into the wells": _dispensed(transfers, unit, loads),
    }
    return {title: _frame(each) for title, each in tables.items() if each}


def _is_poured(transfer: Transfer) -> bool:
    """Whether it comes from a recipe's own mix."""
    return transfer.stage == "well" and transfer.source.endswith(" mix") and transfer.source != MASTER_MIX


def _which(load: int, loads: Sequence[Load]) -> Row:
    return {LOAD_COLUMNS[loads[0].size is None]: load} if len(loads) > 1 else {}


def _by_destination(transfers: list[Transfer], spec: Spec, loads: Sequence[Load]) -> list[Row]:
    """A row for each tube or well, and a column for each source."""
    is_placed, unit = spec.bench.needs_layout or loads[0].size, spec.bench.unit
    rows: dict[tuple[int, str, str], Row] = {}
    for each in transfers:
        name = each.holds or each.destination
        where: Row = {"position": each.position} if each.position and is_placed else {}
        row = rows.setdefault(
            (each.load, name, each.position), _which(each.load, loads) | {"mix": name} | where
        )
        row[f"{each.source} {unit}".strip()] = each.amount
    return list(rows.values())


def _dispensed(transfers: list[Transfer], unit: str, loads: Sequence[Load]) -> list[Row]:
    """A row for each mix and for whatever goes in last, with all the wells that get that amount of it."""
    wells: dict[tuple[int, str, str, float], list[str]] = {}
    for each in transfers:
        if _is_poured(each) or each.stage == "last":
            wells.setdefault((each.load, each.stage, each.source, each.amount), []).append(each.position)
    return [
        _which(load, loads)
        | {
            "from": source,
            f"each gets {unit}".strip(): amount,
            "wells": " ".join(sorted(into, key=_in_order)),
        }
        for (load, _, source, amount), into in wells.items()
    ]


def _in_order(position: str) -> tuple[str, int, str]:
    return position[:1], len(position), position


def transfer_list(spec: Spec, protocol: Output) -> pd.DataFrame:
    """One transfer a row, in the order of work, for a liquid handler, whose software may know only ASCII."""
    unit = spec.bench.unit.replace("µ", "u").replace("μ", "u")
    rows = [(each.source, each.destination, each.position, each.amount, unit) for each in protocol.transfers]
    return pd.DataFrame(rows, columns=["source", "destination", "well", "volume", "unit"])
