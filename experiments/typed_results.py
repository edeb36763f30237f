"""Results that have been typed and not yet recorded.

They wait in the campaign's folder as an ordinary sheet, which `labtrio record` takes like any other.
"""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from labtrio.experiments.campaign import Campaign
from labtrio.experiments.receipt import Receipt
from labtrio.formats.reading import Options, table_in
from labtrio.formats.saving import write_file
from labtrio.formats.text import decoded
from labtrio.formats.writing import FORMULA, csv_bytes
from labtrio.schema.errors import LabtrioError

FILE = "typed.csv"
Cells = Mapping[tuple[int, int, str], str]
"""Text as it was typed, by run, reading and column."""


def typed_cells(folder: Path) -> Cells:
    if not (path := folder / FILE).is_file():
        return {}
    try:
        rows = list(csv.DictReader(decoded(path.read_bytes()).splitlines()))
        return {
            (int(row["run"]), int(row.get("reading", 1)), _as_typed(column)): _as_typed(text)
            for row in rows
            for column, text in row.items()
            if text and column not in ("run", "reading")
        }
    except (KeyError, TypeError, ValueError, csv.Error):
        raise LabtrioError(f"{path} is not as labtrio left it; record it, or move it away") from None


def type_in(folder: Path, changes: Cells) -> None:
    """Other cells stay as they are. Empty text clears a cell."""
    cells = {key: text for key, text in {**typed_cells(folder), **changes}.items() if text.strip()}
    if cells:
        write_file(folder / FILE, csv_bytes(_sheet(cells)))
    else:
        (folder / FILE).unlink(missing_ok=True)


def record_typed(campaign: Campaign, cells: Cells) -> Receipt:
    """Read as a saved sheet would be, so that `9,4` and `<0.5` mean what they do there."""
    if not cells:
        raise LabtrioError("there is nothing to record; type or paste a result first")
    sheet = _sheet(cells)
    sheet = sheet.reindex(columns=list(dict.fromkeys([*sheet.columns, *campaign.spec.measured])))
    runs = dict(enumerate(sheet["run"].tolist(), start=2))  # by line, which the person never saw
    try:
        return campaign.tell(table_in(csv_bytes(sheet), Options(header=1, encoding="utf-8-sig"), ".csv"))
    except LabtrioError as error:
        by_run = re.sub(r"\bline (\d+)", lambda line: f"run {runs.get(int(line[1]))}", str(error))
        raise LabtrioError(by_run) from None


def clear_recorded(campaign: Campaign, sent: Cells) -> None:
    """What has been typed since stays, and so does a note on a run that has no result yet."""
    now, readings = typed_cells(campaign.directory), campaign.record.state.readings
    taken = [key for key, text in sent.items() if now.get(key) == text and key[:2] in readings]
    type_in(campaign.directory, dict.fromkeys(taken, ""))


def _sheet(cells: Cells) -> pd.DataFrame:
    rows: dict[tuple[int, int], dict[str, object]] = {}
    for (run, reading, column), text in sorted(cells.items()):
        rows.setdefault((run, reading), {"run": run, "reading": reading})[column] = " ".join(
            text.splitlines()
        )
    sheet = pd.DataFrame(list(rows.values()))
    return sheet if sheet["reading"].max() > 1 else sheet.drop(columns="reading")


def _as_typed(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if text.startswith("'") and re.match(FORMULA, text) else text
