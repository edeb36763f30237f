"""Results that have been typed and not yet recorded.

They wait in the campaign's folder as an ordinary sheet, which `labtrio record` takes like any other.
"""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from labtrio.agents.state import State
from labtrio.experiments.campaign import Campaign
from labtrio.experiments.receipt import Receipt
from labtrio.formats.reading import Options, table_in
from labtrio.formats.saving import write_file
from labtrio.formats.writing import FORMULA, csv_bytes
from labtrio.schema.bench import CONTROL, LOAD_COLUMNS
from labtrio.schema.errors import LabtrioError

FILE = "typed.csv"


class Row(NamedTuple):
    """A reading of a run, or a control, whose `run` is 0. `load` is given where a batch has several."""

    run: int
    reading: int = 1
    load: str = ""
    position: str = ""
    control: str = ""

    def __str__(self) -> str:
        name = self.control or f"run {self.run}"
        return (
            f"{name} in {self.position}"
            if self.position
            else name + f", reading {self.reading}" * (self.reading > 1)
        )


Cells = Mapping[tuple[Row, str], str]
"""Text as it was typed, by row and column."""


def awaited_rows(state: State, readings: int = 1) -> list[Row]:
    """Those of the batch at the bench that lack a result. Runs without wells get so many `readings`."""
    block = state.due[0].block if state.due else state.batches
    runs = [run for run in state.runs.values() if run.block == block > 0 and run.run not in state.recalled]
    loads, rows = state.loads_of(runs), []
    for load in loads:
        number = str(load.number) * (len(loads) > 1)
        for place in load.places:
            if place.control:
                rows += [Row(0, 1, number, place.position, place.label)] * bool(state.due)
            elif place.run and place.run not in state.recalled:
                rows.append(Row(place.run, place.reading, number, place.position))
    if not loads:
        due = {Row(run.run, number) for run in state.due for number in range(1, readings + 1)}
        rows = sorted(
            due | {Row(each.run, each.reading) for run in runs for each in state.by_run.get(run.run, ())}
        )
    return [row for row in rows if _lacks_a_result(row, state)]


def _lacks_a_result(row: Row, state: State) -> bool:
    if not (known := state.readings.get((row.run, row.reading))):
        return all(each.status == "ok" for each in state.by_run.get(row.run, ()))
    return known.status == "ok" and not state.spec.measured.keys() <= {*known.values, *known.censored}


class TypedSheet:
    def __init__(self, folder: Path, state: State) -> None:
        self.path, self._numbered = folder / FILE, state.spec.bench.replicates > 1
        self._responses = list(state.spec.measured)
        self.naming = {"run": "run", "reading": "reading"}  # the sheet's column for each field of a row
        if state.loads:
            load = LOAD_COLUMNS[state.loads[-1].size is None]
            self.naming |= {"load": load, "position": "position", "control": CONTROL}

    def cells(self) -> Cells:
        if not self.path.is_file():
            return {}
        try:
            lines = csv.DictReader(self.path.read_text("utf-8-sig").splitlines())
            records = [
                {_as_typed(name): _as_typed(text) for name, text in line.items() if text} for line in lines
            ]
            rows = [self._row(record) for record in records]
        except (AttributeError, ValueError, csv.Error):
            raise LabtrioError(f"{self.path} is not as labtrio left it; record it, or move it away") from None
        return {
            (row, name): text
            for row, record in zip(rows, records, strict=True)
            for name, text in record.items()
        }

    def type_in(self, changes: Cells) -> None:
        """Other cells stay as they are. Empty text clears a cell."""
        if cells := {key: text for key, text in {**self.cells(), **changes}.items() if text.strip()}:
            write_file(self.path, csv_bytes(self.table(cells)))
        else:
            self.path.unlink(missing_ok=True)

    def clear(self, recorded: Cells, state: State) -> None:
        """What was typed since stays. So do notes without a result, and a waiting plate's controls."""
        now, awaited = self.cells(), awaited_rows(state)

        def is_done(row: Row) -> bool:
            return row not in awaited if row.control else (row.run, row.reading) in state.readings

        self.type_in({key: "" for key, text in recorded.items() if now.get(key) == text and is_done(key[0])})

    def table(self, cells: Cells) -> pd.DataFrame:
        """A line for each row, in their sorted order.

        The responses come before any other column, which would there be taken for another campaign's factor.
        """
        lines: dict[Row, dict[str, str]] = {}
        for (row, name), text in sorted(cells.items()):
            naming = {column: str(getattr(row, field) or "") for field, column in self.naming.items()}
            lines.setdefault(row, naming | dict.fromkeys(self._responses, ""))[name] = " ".join(
                text.splitlines()
            )
        table = pd.DataFrame(list(lines.values()))
        unused = [name for name in self.naming.values() if name != "run" and (table[name] == "").all()]
        if set(table["reading"]) == {"1"} and not self._numbered:
            unused.append("reading")
        return table.drop(columns=unused)

    def _row(self, record: dict[str, str]) -> Row:
        """Takes the row's own columns out of the record."""
        given = {field: record.pop(column, "") for field, column in self.naming.items()}
        if record and not (given["run"] or given.get("control")):
            raise ValueError  # as after a spreadsheet has saved it with semicolons
        return Row(int(given.pop("run") or 0), int(given.pop("reading") or 1), **given)


def record_typed(campaign: Campaign, cells: Cells) -> Receipt:
    """Read as a saved sheet would be, so that `9,4` and `<0.5` mean what they do there."""
    if not cells:
        raise LabtrioError("there is nothing to record; type or paste a result first")
    sheet = TypedSheet(campaign.directory, campaign.record.state).table(cells)
    try:
        return campaign.tell(table_in(csv_bytes(sheet), Options(header=1, encoding="utf-8-sig"), ".csv"))
    except LabtrioError as error:  # it names a line, which the person never saw
        rows = dict(enumerate(sorted({row for row, _ in cells}), start=2))
        raise LabtrioError(
            re.sub(r"\bline (\d+)", lambda line: str(rows.get(int(line[1]), line[0])), str(error))
        ) from None


def _as_typed(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if text.startswith("'") and re.match(FORMULA, text) else text
