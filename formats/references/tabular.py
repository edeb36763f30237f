"""Search exports that are tables. Every row is a record, and every cell stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from labtrio.formats.reading import sheets_in
from labtrio.formats.references.columns import KEYS, field_key
from labtrio.formats.references.paper import Fields
from labtrio.formats.references.structured import record_fields
from labtrio.schema.errors import LabtrioError

NO_TITLES = "no record has a title or a DOI; export RIS, BibTeX, PubMed format or JSON"

WEB_OF_SCIENCE = re.compile(r"PT\tAU\t")
EMBASE_BY_FIELD = re.compile(
    r'^"TITLE",".*\n"(AUTHOR NAMES|SOURCE|ORIGINAL|ABSTRACT|DOI|PUBLICATION)', re.MULTILINE
)

_TELLING = {*KEYS["title"], *KEYS["malformed_doi"]}
_LONGEST_PREAMBLE = 30  # lines above the column names


def table_records(data: bytes, suffix: str, encoding: str | None) -> Iterator[tuple[str, Fields]]:
    """From the first sheet that has a column of titles or DOIs."""
    for load in sheets_in(data, suffix, encoding).values():
        rows = load().cells.tolist()
        for start, row in enumerate(rows[:_LONGEST_PREAMBLE]):
            if _TELLING & {field_key(str(cell)) for cell in row}:
                return _under_names(row, rows[start + 1 :])
    raise LabtrioError(NO_TITLES)


def web_of_science_records(text: str) -> Iterator[tuple[str, Fields]]:
    """Its tab-delimited export quotes nothing, so a quotation mark is part of a title."""
    names, *rows = (line.split("\t") for line in text.strip().split("\n"))
    return _under_names(names, rows)


def embase_records(text: str) -> Iterator[tuple[str, Fields]]:
    """Its CSV export can give each field a line: the name, and then the values."""
    records: list[dict[str, list[str]]] = []
    for name, *values in filter(None, csv.reader(text.splitlines(keepends=True))):
        if name == "TITLE":
            records.append({})
        if records:
            records[-1][name] = values
    return ((f"record {number}", record_fields(each)) for number, each in enumerate(records, start=1))


def _under_names(names: Sequence[Any], rows: Iterable[Sequence[Any]]) -> Iterator[tuple[str, Fields]]:
    width = max(index for index, name in enumerate(names, start=1) if name != "")
    # Exports that were joined end to end repeat the names.
    filled = (row for row in rows if any(row) and list(row[1:]) != list(names[1:] or [None]))
    for number, row in enumerate(filled, start=1):
        if any(row[width:]):
            raise LabtrioError(f"row {number} has more cells than there are column names")
        named = zip(names, row, strict=False)
        cells = {name: cell for name, cell in named if cell != "NA"}  # as R saves a gap
        yield f"row {number}", record_fields(cells)
