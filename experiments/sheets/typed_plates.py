"""A run sheet that was filled in well by well. Its results stand as typed, with no blank or curve applied."""

from dataclasses import replace

from labtrio.agents.state import State
from labtrio.domain.bench.assay import Assay
from labtrio.domain.bench.signals import Signal
from labtrio.domain.ledger import Key
from labtrio.experiments.sheets.cells import folded
from labtrio.experiments.sheets.columns import STAMP, own_names
from labtrio.experiments.sheets.plates import ByWell, judged, new_assay, verdict_on
from labtrio.experiments.sheets.rows import Row, Sheet
from labtrio.formats.reading.censoring import is_cycle_number
from labtrio.schema.bench import LOAD_COLUMNS, Readout
from labtrio.schema.plates import Load


def from_typed(sheet: Sheet, state: State) -> ByWell:
    """The sheet, with whatever its plates' controls say of its rows."""
    found = ByWell(replace(sheet, rows=list(sheet.rows)))
    if not state.loads:
        return found
    indices, used = {_key(row): index for index, row in enumerate(sheet.rows)}, set()
    for load in state.loads_of(state.runs[run] for run, _ in indices):
        wells = _named_wells(load, indices, state, found)
        controls = _control_rows(load, sheet, {sheet.rows[index].text(STAMP) for index in wells.values()})
        used |= {row.where for row in controls.values()}
        for name in state.spec.measured:
            _judge(load, name, wells, controls, state, found)
    for row in sheet.controls:
        if row.where not in used and any(row.results()):
            found.not_taken.append(
                f"{row.where} is not where a control is on a plate with runs in this sheet."
            )
    return found


def _key(row: Row) -> Key:
    return row.whole("run"), row.whole("reading") if "reading" in row.cells else 1


def _named_wells(load: Load, indices: dict[Key, int], state: State, found: ByWell) -> dict[str, int]:
    """A row that does not name its well may be a mean, or from a plate that was filled another way."""
    wells = {}
    for place in load.places:
        if place.control or (index := indices.get((place.run or 0, place.reading))) is None:
            continue
        row = found.sheet.rows[index]
        written = row.text("position")
        if folded(place.position) in map(folded, [written] if written else row.extras().values()):
            wells[place.position] = index
        elif written and "position" in own_names(state.spec):  # or else it is kept as a nuisance variable
            found.not_taken.append(
                f"{row.where} has the position {written}, and {load.name} has {place.position}."
            )
    return wells


def _control_rows(load: Load, sheet: Sheet, stamps: set[str]) -> dict[str, Row]:
    """By position. One table may hold several plates, or the sheets of several batches."""
    positions = {folded(place.position): place.position for place in load.places if place.control}
    return {
        positions[folded(row.text("position"))]: row
        for row in sheet.controls
        if folded(row.text("position")) in positions and row.text(STAMP) in {"", *stamps}
        if all(row.text(column) in ("", str(load.number)) for column in LOAD_COLUMNS)
    }


def _judge(
    load: Load, name: str, wells: dict[str, int], controls: dict[str, Row], state: State, found: ByWell
) -> None:
    """Together with the wells that earlier sheets gave, so that a part cannot clear the whole."""
    earlier = next(
        (each for each in state.plates if (each.plate, each.response) == (load.number, name)), None
    )
    rows = {well: found.sheet.rows[index] for well, index in wells.items()} | controls
    typed = {well: signal for well, row in rows.items() if (signal := _signal(row, name))}
    has_controls = any(place.control for place in load.places)
    if not typed or (earlier and earlier.source) or not (load.size or has_controls):
        return
    known = earlier.signals.items() if earlier else ()
    signals = {well: Signal(value, "above" if value is None else None) for well, value in known} | typed
    is_cq = is_cycle_number(name) and state.spec.bench.readings.get(name, Readout()).scale == "signal"
    assay = new_assay(load, name, signals, is_cq, "signal", state)
    found.plates.append(judged(assay))
    for well in wells.keys() & typed.keys() & (assay.notes.keys() | assay.spoilt.keys()):
        found.sheet.rows[wells[well]] = _with_verdict(rows[well], assay, well, state)


def _with_verdict(row: Row, assay: Assay, well: str, state: State) -> Row:
    verdict, known = verdict_on(assay, well), state.readings.get(_key(row))
    if known and assay.response in known.values and assay.response not in known.censored:
        del verdict[assay.response]  # what is on record is changed only by a correction
    if "note" in verdict and row.text("note"):
        verdict["note"] = f"{row.text('note')}; {verdict['note']}"
    return replace(row, cells=row.cells | verdict)


def _signal(row: Row, name: str) -> Signal | None:
    if row.mishap() or row.status() not in (None, "ok"):
        return None
    values, sides = row.results()
    return Signal(values.get(name), sides.get(name)) if name in values or name in sides else None
