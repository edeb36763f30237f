"""An export's cells, with what each could be: a number, a well, a row's letter or a failed reading."""

import csv
import datetime
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labtrio.formats.plates import names
from labtrio.formats.reading import WORKBOOK_MARKS, sheet_named, sheets_in
from labtrio.formats.reading.grid import ERROR, MAX_ROWS, MISSING, Cells, Grid, Mask, Rows
from labtrio.formats.reading.numbers import number
from labtrio.formats.text import decoded
from labtrio.formats.wells import MOST_COLUMNS, named_well, row_number
from labtrio.schema.errors import LabtrioError

MAX_CELLS = 5_000_000  # three reads of 384 wells every minute for three days

# What instruments write in place of a reading: overflow, saturation, a masked well, a result past a limit.
_FAILED = re.compile(
    r"ovrflw|over(flow)?|under|invalid|#?sat\w*|#low|masked|missed|(range|path|fit|limit)\?|error|-?inf\w*"
    r"|nocalc|inj\.|\?{2,}|#{2,}|\*.*\*|[<>]=? ?-?[\d.,]+|[<>] ?m(in|ax)",
    re.IGNORECASE,
)
_NUMBERS_A_WORD = 5
_BROKEN_NAME = re.compile(r'"([^"\n,;\t]+)\n([^"\n,;\t]+)"')  # a quoted name on two lines
_EXCEL_DAY_ZERO = datetime.datetime(1899, 12, 31)
_LONGEST_RUN = datetime.timedelta(days=59)  # Excel shows a longer time as a day of March 1900 or later


@dataclass(frozen=True)
class Sheet:
    """Arrays of one shape. Readers mark the cells that they have used in `taken`."""

    name: str
    text: Cells
    stored: NDArray[np.float64]  # a workbook's own numbers, which have no decimal mark to settle
    numeric: Mask
    failed: Mask  # stands where a number would
    whole: Rows  # the value of a whole number of up to four digits, or else 0
    letter: Rows  # the row that a letter names, from 1, or else 0
    well: Cells  # such as "B7", or else ""
    names_row: Mask  # says "Well Row" or the like
    taken: Mask
    lines: Rows
    lengths: Rows
    separator: str

    @classmethod
    def of(cls, name: str, grid: Grid) -> Self:
        flat, distinct = pd.factorize(grid.cells.ravel(), use_na_sentinel=False)
        codes = flat.reshape(grid.cells.shape)
        facts = np.array([_facts(cell) for cell in distinct], dtype=_FACTS)
        _name_rows_past_z(facts)
        arrays = {each: facts[each][codes] for each in _FACTS.names or ()}
        lines = np.broadcast_to(np.arange(1, len(codes) + 1)[:, None], codes.shape)
        taken = np.zeros(codes.shape, dtype=bool)
        return cls(name, **arrays, taken=taken, lines=lines, lengths=grid.lengths, separator=grid.separator)

    def __getitem__(self, where: Any) -> Self:
        return replace(self, **{each: getattr(self, each)[where] for each in _ARRAYS})

    def turned(self) -> Self:
        """Rows for columns."""
        return replace(self, **{each: getattr(self, each).T for each in _ARRAYS})

    @cached_property
    def filled(self) -> Mask:
        return np.asarray(self.text != "")

    @cached_property
    def readings(self) -> Mask:
        return self.numeric | self.failed

    @cached_property
    def words(self) -> Mask:
        return self.filled & ~self.readings

    @cached_property
    def used_rows(self) -> Rows:
        return np.flatnonzero(self.filled.any(axis=1))

    def rows_below(self, row: int) -> Rows:
        """Those that are not empty."""
        return self.used_rows[np.searchsorted(self.used_rows, row, side="right") :]

    def rows_above(self, row: int) -> Rows:
        """Those that are not empty, nearest first."""
        return self.used_rows[: np.searchsorted(self.used_rows, row)][::-1]

    def cells_of(self, row: int) -> list[str]:
        return list(self.text[row][self.filled[row]])


@dataclass
class Block:
    """Cells that hold one kind of reading, or one kind of label, with the well of each.

    Every other field is one text for all the cells or an array with a text for each, and "" if unknown.
    """

    cells: Sheet
    well: Cells
    measure: str | Cells = ""
    plate: str | Cells = ""
    time: str | Cells = ""
    cycle: str | Cells = ""
    labels: dict[str, Cells] = field(default_factory=dict)
    kind: Literal["readings", "cq", "labels"] = "readings"
    is_table: bool = False  # it has one line of names, and each of its lines says which wells it is of

    def __post_init__(self) -> None:
        """Readings are mostly numbers, or many different numbers beside a word such as "empty"."""
        cells = self.cells
        if self.kind == "readings" and cells.words.sum() >= max(cells.numeric.sum(), 1):
            distinct_words, distinct_numbers = (
                len(set(cells.text[cells.words])),
                len(set(cells.text[cells.numeric])),
            )
            if distinct_numbers <= _NUMBERS_A_WORD * distinct_words:
                self.kind = "labels"


_FACTS = np.dtype(
    [
        ("text", object),
        ("stored", float),
        ("numeric", bool),
        ("failed", bool),
        ("whole", np.int16),
        ("letter", np.int16),
        ("well", object),
        ("names_row", bool),
    ]
)
_ARRAYS = (*(_FACTS.names or ()), "taken", "lines")
_SMALL_WHOLE = re.compile(r"(\d{1,4})([.,]00?)?")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,14}([.,][0-9]+)?")


def _facts(cell: Any) -> tuple[str, float, bool, bool, int, int, str, bool]:
    text = _text(cell)
    stored = float(cell) if type(cell) in (int, float) else np.nan
    if _PLAIN_NUMBER.fullmatch(text) or number(text):
        whole = _SMALL_WHOLE.fullmatch(text)
        return text, stored, True, False, int(whole[1]) if whole else 0, 0, "", False
    failed = bool(text and (text.casefold() in MISSING or ERROR.match(text) or _FAILED.fullmatch(text)))
    return text, np.nan, False, failed, 0, row_number(text), named_well(text), bool(names.ROW.fullmatch(text))


def _name_rows_past_z(facts: NDArray[np.void]) -> None:
    """On a plate of 1536 wells, MARS goes on from row Z with a to f."""
    places = np.flatnonzero((facts["letter"] > 0) | (facts["well"] != ""))
    has_capitals = any(text[0] == "A" for text in facts["text"][places])
    if has_capitals and (
        MOST_COLUMNS in facts["whole"] or any(well.endswith("48") for well in facts["well"][places])
    ):
        for index in places:
            if (text := facts["text"][index])[0] in "abcdef":
                facts["letter"][index] = row_number(f"A{text}")
                facts["well"][index] = named_well(f"A{text.upper()}")


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        text = " ".join(cell.split())
        # EnVision writes ="1050209", to stop Excel reading a barcode as a number.
        return text[2:-1] if text.startswith('="') and text.endswith('"') else text
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(_EXCEL_DAY_ZERO, cell)
    elif type(cell) is datetime.date:
        cell = datetime.datetime.combine(cell, datetime.time())
    if isinstance(cell, datetime.datetime) and abs(cell - _EXCEL_DAY_ZERO) < _LONGEST_RUN:
        cell = cell - _EXCEL_DAY_ZERO
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(cell)


def ways_to_split(data: bytes, encoding: str | None, only: str | int | None) -> Iterator[list[Sheet]]:
    """A workbook's sheets, or a text as each of its possible separators divides it.

    An export's sections differ in width, which misleads a dialect detector. But only the right separator
    gives anything that looks like a plate, so the caller takes the first that does.
    """
    if data.startswith(WORKBOOK_MARKS):
        yield _workbook(data, only)
        return
    text = unicodedata.normalize("NFC", decoded(data, encoding))
    if not text.strip():
        raise LabtrioError("it is empty")
    if re.match(r"\s*<(!doctype html|html|table|meta)\b|\s*\|", text[:200], re.IGNORECASE):
        yield _workbook(data, only)
        return
    lines = _BROKEN_NAME.sub(r'"\1 \2"', text).split("\n")
    for separator in "\t;,| ":
        if separator in text and (separator != " " or "\t" not in text):
            if text.count(separator) > MAX_CELLS or len(lines) > MAX_ROWS:
                raise LabtrioError(f"it passes the limit of {MAX_CELLS:,} cells or of {MAX_ROWS:,} lines")
            yield [Sheet.of("", Grid.of([_split(line, separator) for line in lines], None, separator))]


def _split(line: str, separator: str) -> list[str]:
    """Line by line, so that a stray quote in a note cannot swallow the readings under it."""
    if separator == " ":
        return [""] * line.startswith(" ") + line.split()
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _workbook(data: bytes, only: str | int | None) -> list[Sheet]:
    sheets = sheets_in(data, "", None)
    chosen = list(sheets) if only is None else [sheet_named(only, list(sheets))]
    loaded, cells = [], 0
    for name in chosen:
        grid = sheets[name]()
        if (cells := cells + int(grid.filled.sum())) > MAX_CELLS:
            raise LabtrioError(f"it has more cells than the limit of {MAX_CELLS:,}")
        if grid.cells.size:
            loaded.append(Sheet.of(name, grid))
    return loaded
