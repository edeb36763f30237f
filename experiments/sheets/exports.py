"""An instrument's export as a sheet's rows, matched to the runs by well."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.bench.assay import Assay, blanks_by_well
from labtrio.domain.bench.signals import is_cq, measures_named, of_one_measure, well_signals
from labtrio.experiments.sheets.columns import MISHAP
from labtrio.experiments.sheets.matching import loads_read, refuse_other_layout, refuse_second_read
from labtrio.experiments.sheets.plates import ByWell, judged, new_assay, verdict_on
from labtrio.experiments.sheets.rows import Row, Sheet
from labtrio.formats.reading.censoring import is_cycle_number
from labtrio.schema.bench import LOAD_COLUMNS, Readout
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Load, Place
from labtrio.schema.spec import Spec
from labtrio.schema.words import listed

_OMITTED = "it was omitted in the instrument's software"


def from_export(readings: pd.DataFrame, state: State, numbers: Sequence[int]) -> ByWell:
    """`readings` are as `read_plate` gives them. `numbers` are the plates that a person says they are of."""
    if not any(load.size for load in state.loads):
        raise LabtrioError(
            "this campaign has laid out no plate, so no well is known to be a run; set positions = 96 "
            "under [bench] and ask for the work order, or type the results into the run sheet"
        )
    by_response = _by_response(readings, state.spec)
    sources = {
        str(plate): {
            name: part for name, rows in by_response.items() if len(part := rows[rows["plate"] == plate])
        }
        for plate in pd.concat(by_response.values())["plate"].unique()
    }
    if sum(map(len, sources.values())) == len(by_response):  # some formats give each dye a plate of its own
        sources = {next(iter(sources)): by_response}
    digests = {
        plate: {name: _digest(rows) for name, rows in parts.items()} for plate, parts in sources.items()
    }
    found = ByWell(Sheet({}, []))
    for plate, load in loads_read(digests, state, numbers).items():
        known = {each.source for each in state.plates if each.source}
        is_unchecked = not numbers and known.isdisjoint(digests[plate].values())
        if is_unchecked:
            refuse_other_layout(sources[plate], load, state)
        filled = _as_filled(load, state, found.not_taken)
        assays = [_assay(filled, name, rows, state, found) for name, rows in sources[plate].items()]
        results = [judged(each).but(source=digests[plate][each.response]) for each in assays]
        if is_unchecked:
            refuse_second_read(results[0], load, state)
        found.plates += results
        found.sheet.rows.extend(_rows(filled, assays, _omitted(sources[plate]), state))
    return found


def _as_filled(load: Load, state: State, not_taken: list[str]) -> Load:
    """An instrument reads a well whatever is in it, so those of recalled or lost runs are left out."""

    def is_given_up(place: Place) -> bool:
        rows = state.by_run.get(place.run or 0, ())
        own = (
            row for row in rows if not row.numbered or (row.reading == place.reading and not place.control)
        )
        is_lost = any(row.status in ("lost", "infeasible") and not row.mishap for row in own)
        return is_lost or (place.run in state.recalled and not rows)

    if empty := [place.position for place in load.places if is_given_up(place)]:
        not_taken.append(
            f"{listed(empty, 12)}: on record as recalled or lost; type in any result that they have."
        )
    return load.but(places=tuple(place for place in load.places if place.position not in empty))


def _by_response(readings: pd.DataFrame, spec: Spec) -> dict[str, pd.DataFrame]:
    """A response takes the measure that it is given, or that has its name, or else the only one there is."""
    measures = list(readings["measure"].unique())
    measured = list(spec.measured)
    found = {}
    for name in measured:
        readout = spec.bench.readings.get(name)
        wanted = readout.measure if readout else None
        if wanted and len(measured) > 1 and not measures_named(wanted, measures):
            continue  # it may come from another instrument
        if not wanted and measures_named(name, measures):
            wanted = name
        if wanted or readout or (len(measured) == 1 and is_cycle_number(name) == is_cq(readings)):
            found[name] = of_one_measure(readings, wanted, f"bench.readings.{name}.measure")
    if not found:
        raise LabtrioError(
            f"the export has the measures {listed(map(repr, measures), 12)}, and none is known to be "
            f"{' or '.join(measured)}; say which is, as bench.readings.{measured[0]}.measure"
        )
    return found


def _digest(rows: pd.DataFrame) -> str:
    """Of the numbers alone, to four digits, so that the same read is known in another format."""
    read = rows.dropna(subset="value")
    cells = sorted(f"{well} {value:.4g}" for well, value in zip(read["well"], read["value"], strict=True))
    return hashlib.sha256(" ".join(cells).encode()).hexdigest()[:16] if cells else ""


def _omitted(parts: Mapping[str, pd.DataFrame]) -> set[str]:
    marked = (
        rows[rows["omit"].astype(str).str.casefold() == "true"] for rows in parts.values() if "omit" in rows
    )
    return {well for rows in marked for well in rows["well"]}


def _assay(load: Load, response: str, rows: pd.DataFrame, state: State, found: ByWell) -> Assay:
    readout, planned = state.spec.bench.readings.get(response, Readout()), {p.position for p in load.places}
    if readout.scale == "quantity" and not is_cq(rows):
        raise LabtrioError(f"bench.readings.{response}: scale = 'quantity' needs an export of Cq values")
    left_out = _omitted({response: rows}) & {place.position for place in load.places if place.control}
    own = rows[rows["well"].isin(planned - left_out)]
    if own.empty:
        raise LabtrioError(f"the export has none of the wells of {load.name}, or their runs were given up")
    try:
        signals = well_signals(own, readout, blanks_by_well(load.places))
    except LabtrioError as error:
        raise LabtrioError(f"bench.readings.{response}: {error}") from None
    if not signals:
        raise LabtrioError(f"the export has no number for {response} in any well of {load.name}")
    if unread := sorted(planned - signals.keys() - left_out):
        found.not_taken.append(
            f"{load.name.capitalize()} has no reading of {response} in {listed(unread, 12)}."
        )
    if is_cq(rows) and len(strays := rows.loc[~rows["well"].isin(planned) & (rows["value"] > 0), "well"]):
        found.not_taken.append(
            f"{load.name.capitalize()} has a Cq in {listed(strays, 12)}, which should be empty."
        )
    return new_assay(load, response, signals, is_cq(rows), readout.scale, state)


def _rows(load: Load, assays: list[Assay], omitted: set[str], state: State) -> Iterator[Row]:
    """One for each of the runs' wells that was read."""
    is_replicated = any(place.reading > 1 and not place.control for place in load.places)
    for place in load.places:
        well = place.position
        if place.control or not any(well in each.results for each in assays):
            continue
        cells: dict[str, object] = {"run": place.run, **_whereabouts(load, place, state)}
        cells |= {"reading": place.reading} if is_replicated else {}
        cells |= {MISHAP: _OMITTED} if well in omitted else {}
        for assay in assays:
            cells |= verdict_on(assay, well)
        yield Row(f"well {well}", cells, state.spec)


def _whereabouts(load: Load, place: Place, state: State) -> dict[str, object]:
    """As the run sheet has them. A plate that differs by a factor's setting is no nuisance of its own."""
    batch = [run for run in state.runs.values() if run.block == load.block]
    own = {name: cell for name, cell in state.own_columns.get(place.run or 0, {}).items() if name != "note"}
    several = len(state.loads_of(batch)) > 1 and not state.spec.bench.shared
    where = {} if place.position in own.values() else {"position": place.position}
    return {**own, **where, **({LOAD_COLUMNS[0]: load.number} if several else {})}
