"""What a technician would report besides the results: notes, mishaps, failure modes, controls and traces."""

import re
from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from labtrio.domain.inquiry.traces import extra_peaks
from labtrio.schema.anomalies import Sighting
from labtrio.schema.base import Frozen, Level, Typed
from labtrio.schema.runs import Reading

_NUMBER = re.compile(r"\b\d[\d.]*\b")


class Input(Typed):
    readings: tuple[Reading, ...]
    set_aside: tuple[str, ...] = Field((), description="Rows that were set aside, whose notes are mishaps.")
    outcomes: tuple[str, ...] = Field((), description="Extra columns that say how a run turned out.")
    traces: dict[str, dict[str, list[Level | None]]] = Field(
        {}, description="Instruments' tables, as columns: `run`, then one for each point of the trace."
    )
    known: tuple[Sighting, ...] = Field((), description="What earlier traces showed, to add to.")


class Output(Frozen):
    sightings: list[Sighting]


def run(request: Input) -> Output:
    return Output(sightings=[*_in_words(request), *_in_labels(request), *_in_traces(request)])


def _in_words(request: Input) -> Iterator[Sighting]:
    """Remarks that differ only in case or in a number, such as a control's cycle, are one thing."""
    rows: dict[str, list[tuple[str, Reading]]] = {}
    for reading in request.readings:
        status = "" if reading.status in ("ok", "withdrawn") else reading.status
        for part in f"{reading.note};{reading.mishap};{status}".split(";"):
            if remark := " ".join(part.strip(" .").split()):
                rows.setdefault(_NUMBER.sub("", remark.casefold()), []).append((remark, reading))
    for alike in rows.values():
        remarks = [remark for remark, _ in alike]
        same_numbers = len({remark.casefold() for remark in remarks}) == 1
        spoilt = all(each.label in request.set_aside or not each.has_result for _, each in alike)
        yield Sighting(
            column="note",
            what=remarks[0] if same_numbers else _NUMBER.sub("…", remarks[0]),
            runs=tuple(dict.fromkeys(each.run for _, each in alike)),
            source="mishap" if spoilt else "note",
        )


def _in_labels(request: Input) -> Iterator[Sighting]:
    """Every label of an outcome but its usual one, in the rows that count."""
    cells: dict[str, list[tuple[str, int]]] = {}
    for reading in (each for each in request.readings if each.label not in request.set_aside):
        declared = {name: cell for name, cell in reading.nuisance.items() if name in request.outcomes}
        for name, cell in (reading.observed | declared).items():
            if isinstance(cell, str) and cell:
                cells.setdefault(name, []).append((cell, reading.run))
    for name, labelled in cells.items():
        for label, _ in Counter(label for label, _ in labelled).most_common()[1:]:
            runs = dict.fromkeys(run for each, run in labelled if each == label)
            yield Sighting(column=name, what=label, runs=tuple(runs), source="label")


def _in_traces(request: Input) -> Iterator[Sighting]:
    seen = {(each.column, each.what): list(each.runs) for each in request.known if each.source == "trace"}
    for name, trace in request.traces.items():
        for what, runs in extra_peaks(trace).items():
            seen.setdefault((name, what), []).extend(runs)
    for (name, what), runs in seen.items():
        if runs:
            yield Sighting(column=name, what=what, runs=tuple(dict.fromkeys(runs)), source="trace")
