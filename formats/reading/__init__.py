"""Tables from files as labs really save them: CSV and its kin, xlsx, JSON, Markdown and HTML."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from labtrio.formats.reading import exports
from labtrio.formats.reading.columns import typed_table
from labtrio.formats.reading.delimited import delimited_grid
from labtrio.formats.reading.grid import MAX_BYTES, Grid
from labtrio.formats.reading.json_table import json_grid
from labtrio.formats.reading.markup import html_grids, markdown_grids
from labtrio.formats.reading.region import find_table
from labtrio.formats.reading.stacking import stacked
from labtrio.formats.reading.workbook import sheet_grids
from labtrio.formats.text import decoded
from labtrio.formats.writing import FORMULA, csv_text
from labtrio.schema.base import Typed, validated
from labtrio.schema.errors import LabtrioError, unknown

Sheets = Mapping[str, Callable[[], Grid]]

WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # the first bytes of xlsx and of xls
_OPENING = 2000  # characters that show what kind of text a file holds
_RDML = re.compile(rb"<(\w+:)?rdml [^>]*version=")
_JSON_RECORD = re.compile(r'(\[\s*)?\{\s*"')
_HTML_TAG = re.compile(r"<(!doctype html|html|table|meta)\b", re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r"^[ |:]*--[-: ]*\|[-|: ]*$", re.MULTILINE)  # the line under a table's names
_MOST_SHEETS_NAMED = 13  # in a note; a sheet for each month and a summary all fit


class Options(Typed):
    """What settles a file that could be read in more than one way."""

    sheet: str | int | None = Field(
        None, description="A sheet's name, or a sheet's or table's number from 1."
    )
    encoding: str | None = Field(None, description="Such as cp1252 or gbk; by default it is detected.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    dates: Literal["dmy", "mdy"] | None = Field(None, description="The order of day and month in 01/02/2024.")
    header: int | None = Field(None, ge=0, description="The line of the column names; 0 if there is none.")
    long: str | list[str] | None = Field(
        None, description="Columns to stack as condition and value: names, or a range such as day1..day7."
    )


def read_table(
    path: str | os.PathLike[str], sheet: str | int | None = None, **options: object
) -> pd.DataFrame:
    """The table in a file. Further keywords are `encoding`, `decimal`, `dates`, `header` and `long`.

    `attrs["lines"]` holds each row's line in the file, and `attrs["notes"]` says what was skipped or assumed.
    In a column of mostly numbers, a cell that is no number keeps its text.
    """
    chosen, file = validated(Options, {"sheet": sheet, **options}), Path(path)
    return from_file(file, MAX_BYTES, lambda data: table_in(data, chosen, file.suffix.lower()))


def from_file(file: Path, limit: int, read: Callable[[bytes], pd.DataFrame]) -> pd.DataFrame:
    """What `read` makes of a file of up to `limit` bytes. Every error names the file."""
    try:
        if not file.exists():
            raise LabtrioError("there is no such file")
        if not file.is_file():
            raise LabtrioError("it is a folder or a device, not a file")
        if (size := file.stat().st_size) > limit:
            raise LabtrioError(f"it has {size / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB")
        return read(file.read_bytes())
    except (LabtrioError, OSError) as error:
        raise LabtrioError(f"{file}: {getattr(error, 'strerror', None) or error}") from None


def table_in(data: bytes, options: Options, suffix: str = "") -> pd.DataFrame:
    """As `read_table`, from a file's contents."""
    if _RDML.search(data[:_OPENING]) or suffix in (".rdml", ".rdm"):
        raise LabtrioError(exports.USE_READ_PLATE)
    sheets = sheets_in(data, suffix, options.encoding)
    name, grid = "1", None
    try:
        name, grid = _chosen(sheets, options.sheet)
        table = _table(grid, options)
    except LabtrioError:
        _refuse_export(data, name, grid, options, None)
        raise
    _refuse_export(data, name, grid, options, table)
    if len(sheets) > 1 and options.sheet is None:
        others = ", ".join(repr(other) for other in list(sheets)[:_MOST_SHEETS_NAMED] if other != name)
        table.attrs["notes"] += (f"Read {name!r}; --sheet can choose {others}.",)
    return table


def _refuse_export(
    data: bytes, sheet: str, grid: Grid | None, options: Options, table: pd.DataFrame | None
) -> None:
    """Whoever gives the header's line has said which part of the file is wanted."""
    if options.header is None:
        opening = (
            exports.opening_of(grid)
            if grid
            else data[: exports.OPENING].replace(b"\0", b"").decode("latin-1")
        )
        if exports.may_be_export(opening):
            exports.refuse_export(data, opening, sheet, options.encoding, table)


def as_written(path: str | os.PathLike[str], table: pd.DataFrame, options: Options) -> dict[str, pd.Series]:
    """The file's own text of the `table` read from it, so that a copy as CSV keeps 1.10, 2.9% and NA.

    It is given for each column that, written so, reads back as the same values.
    """
    file = Path(path)
    _, grid = _chosen(sheets_in(file.read_bytes(), file.suffix.lower(), options.encoding), options.sheet)
    if not grid.separator or options.long:
        return {}
    written = pd.DataFrame(find_table(grid, options.header).cells, columns=table.columns)
    try:
        again = table_in(csv_text(written).encode(), Options(encoding="utf-8", header=1))
    except LabtrioError:
        return {}
    same = [name for name in table.columns if name in again and again[name].equals(table[name])]
    return {name: written[name] for name in same if not any(map(re.compile(FORMULA).match, written[name]))}


def html_tables(text: str) -> list[pd.DataFrame]:
    """Every table on a page that can be read as one."""
    tables = []
    for grid in html_grids(text):
        try:
            tables.append(_table(grid(), Options()))
        except LabtrioError:  # pages use tables for layout too
            continue
    return tables


def sheets_in(data: bytes, suffix: str, encoding: str | None) -> Sheets:
    """By the content first, because instruments give text files the suffix .xls and the like."""
    if data.startswith(WORKBOOK_MARKS):
        return sheet_grids(data)
    text = unicodedata.normalize("NFC", decoded(data, encoding))
    if text[:200].lstrip().startswith("```"):  # pasted from a chat or a README
        text = re.sub(r"^```\w*$", "", text, flags=re.MULTILINE)
    if not text or text.isspace():
        raise LabtrioError("it is empty")
    return {str(number): grid for number, grid in enumerate(_grids_in(text, suffix), start=1)}


def _grids_in(text: str, suffix: str) -> list[Callable[[], Grid]]:
    opening = text[:_OPENING].lstrip()
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_RECORD.match(opening):
        return [lambda: json_grid(text)]
    if suffix in (".html", ".htm") or _HTML_TAG.match(opening):
        return html_grids(text)
    if suffix in (".md", ".markdown") or _MARKDOWN_RULE.search(opening):
        return markdown_grids(text)
    return [lambda: delimited_grid(text)]


def _table(grid: Grid, options: Options) -> pd.DataFrame:
    region = find_table(grid, options.header)
    if options.long:
        region = stacked(region, [options.long] if isinstance(options.long, str) else options.long)
    return typed_table(region, options.decimal, options.dates)


def _chosen(sheets: Sheets, wanted: str | int | None) -> tuple[str, Grid]:
    if not sheets:
        raise LabtrioError("it holds no table")
    if wanted is None:
        return _first_with_data(sheets)
    name = sheet_named(wanted, list(sheets))
    return name, sheets[name]()


def sheet_named(wanted: str | int, names: list[str]) -> str:
    """By its name, or else by its number from 1."""
    numbered = {str(number): name for number, name in enumerate(names, start=1)}
    name = str(wanted) if str(wanted) in names else numbered.get(str(wanted))
    if name is None:
        raise LabtrioError(unknown("sheet", str(wanted), names))
    return name


def _first_with_data(sheets: Sheets) -> tuple[str, Grid]:
    """Past any empty sheet or cover page."""
    seen = []
    for name, load in sheets.items():
        grid = load()
        seen.append((name, grid))
        if len(sheets) == 1 or grid.holds_data():
            return name, grid
    return max(seen, key=lambda each: int(each[1].filled.sum()))
