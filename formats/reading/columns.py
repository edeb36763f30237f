"""Each column's type: numbers, dates, true and false, or text."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labtrio.formats.reading import dates
from labtrio.formats.reading.censoring import may_be_a_result
from labtrio.formats.reading.grid import ERROR, Cells, Lines, is_gap
from labtrio.formats.reading.numbers import LARGEST_EXACT, Number, is_code, number
from labtrio.formats.reading.plain import plain_numbers
from labtrio.formats.reading.region import Region
from labtrio.formats.writing import FORMULA
from labtrio.schema.errors import LabtrioError

_TRUTH = {"true": True, "false": False}
_MOST_TRUTHS = 7  # spellings of true and false in one column; this saves searching a column of labels
_MOST_DOSES = 8  # more numbers than this are measurements, and no levels of a factor


@dataclass
class _Column:
    """What a column's own cells show.

    Either `plain` holds them all as numbers, or they are `distinct[codes]`. In the second case `numbers` or
    `dates` holds those of `distinct` that are such, if the column is one of numbers or of dates.
    """

    name: str
    plain: Any = None
    codes: Any = None
    distinct: list[Any] = field(default_factory=list)
    numbers: dict[int, Number] = field(default_factory=dict)
    dates: list[Any] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)  # the decimal marks that its cells prove
    has_points: bool = False  # which `plain` took for decimal marks


def typed_table(region: Region, decimal: str | None, order: str | None) -> pd.DataFrame:
    """A column that leaves its decimal mark or its dates' order open follows the file's other columns."""
    columns = [
        _surveyed(name, cells, region) for name, cells in zip(region.names, region.cells.T, strict=True)
    ]
    file = _Conventions(region, columns, decimal, order)
    table = pd.DataFrame({each.name: file.values(each, region.cells[:, i]) for i, each in enumerate(columns)})
    table.attrs = {
        "notes": (*region.notes, *(f"Kept as text: {each}." for each in file.unsettled)),
        "ambiguous": tuple(file.unsettled),
        "censored": {each.name: words for each in columns if (words := _censored_words(each))},
    }
    if region.lines is not None:
        table.attrs["lines"] = Lines(region.lines.tolist())
    return table


class _Conventions:
    """How a file writes numbers and dates: as the user says, or else as any of its columns proves."""

    def __init__(
        self, region: Region, columns: list[_Column], decimal: str | None, order: str | None
    ) -> None:
        self.region, self.decimal, self.order = region, decimal, order
        self.marks = {mark for column in columns for mark in column.marks}
        self.orders = {each for column in columns for each in dates.proven_orders(column.dates)}
        self.unsettled: list[str] = []

    def values(self, column: _Column, cells: Cells) -> Any:
        marks = {self.decimal} if self.decimal else column.marks or self.marks
        points_may_be_thousands = "," in marks or (not marks and self.region.separator == ";")
        if column.has_points and points_may_be_thousands:
            column = _cell_by_cell(column.name, cells, self.region)
        if column.plain is not None:
            days = dates.from_serials(column.name, column.plain)
            return _narrowed(column.plain) if days is None else days
        if column.numbers:
            return _numeric(column, marks, self.region)
        return self._dates(column) if column.dates else _text(column, self.region)

    def _dates(self, column: _Column) -> Any:
        """They stay text if the order of day and month is unknown, or if one of them is no real date."""
        orders = {self.order} if self.order else dates.proven_orders(column.dates) or self.orders
        if len(orders) != 1 and (doubtful := dates.in_doubt(column.dates)):
            place = _place(column, column.distinct.index(doubtful), self.region)
            self.unsettled.append(
                f"{place} could have the day or the month first; say which (--dates dmy or mdy)"
            )
            return _text(column, self.region)
        moments = dates.parsed(column.dates, min(orders, default=None))
        if moments is None:
            return _text(column, self.region)
        present = np.array([not is_gap(cell) for cell in column.distinct])
        places = np.where(present, present.cumsum() - 1, -1)  # -1 asks pandas for a missing value
        return moments.array.take(places[column.codes], allow_fill=True)


def _censored_words(column: _Column) -> dict[int, str]:
    """By row, the words that read as missing although they report a result."""
    if column.codes is None:
        return {}
    words = [index for index, cell in enumerate(column.distinct) if is_gap(cell) and may_be_a_result(cell)]
    rows = np.flatnonzero(np.isin(column.codes, words))
    return {int(row): column.distinct[column.codes[row]] for row in rows}


def _surveyed(name: str, cells: Cells, region: Region) -> _Column:
    name = _unescaped(name, region)
    if plain := plain_numbers(cells):
        marks = {plain.mark} if plain.mark else set()
        return _Column(name, plain.values, marks=marks, has_points=plain.has_points)
    return _cell_by_cell(name, cells, region)


def _cell_by_cell(name: str, cells: Cells, region: Region) -> _Column:
    codes, distinct = _factorized(cells, region)
    column = _Column(name, codes=codes, distinct=distinct)
    present = {index: cell for index, cell in enumerate(distinct) if not is_gap(cell)}
    if not present:
        if not _nones(column):
            column.plain = np.full(len(cells), np.nan)
    elif all(map(dates.is_date, present.values())):
        column.dates = list(present.values())
    else:
        column.numbers = _quantities(column, present)
        column.marks = {each.mark for each in column.numbers.values() if each.mark}
    return column


def _factorized(cells: Cells, region: Region) -> tuple[Any, list[Any]]:
    """The distinct cells and each row's place among them, so that no text is judged twice."""
    if not region.separator:  # True equals 1, and would be taken for it
        spelt = [str(cell) if isinstance(cell, bool) else cell for cell in cells.tolist()]
        cells = np.array(spelt, dtype=object)
    codes, found = pd.factorize(cells)
    return codes, [_tidied(cell) if isinstance(cell, str) else cell for cell in found]


def _nones(column: _Column) -> list[int]:
    return [index for index, cell in enumerate(column.distinct) if cell in ("None", "none", "NONE")]


def _quantities(column: _Column, present: dict[int, Any]) -> dict[int, Number]:
    """The cells that are numbers, if most are, and if they are not codes or the labels of groups."""
    numbers = {index: each for index, cell in present.items() if (each := _number(cell))}
    if any(isinstance(present[index], str) and is_code(present[index]) for index in numbers):
        return {}
    counts = np.bincount(column.codes)
    # "None" beside a few repeated doses is one more group, not a lost value.
    nones = _nones(column)
    if nones and len(numbers) <= _MOST_DOSES and counts[[*numbers, *nones]].min() > 1:
        return {}
    return numbers if counts[list(numbers)].sum() > counts[list(present)].sum() / 2 else {}


def _tidied(text: str) -> str:
    """Text that looks the same is the same, whatever spaces and accents it was typed with."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.replace("\u00a0", " ").strip())


def _number(cell: Any) -> Number | None:
    if isinstance(cell, str) and not re.fullmatch(r"[-+]?inf(inity)?", cell, re.IGNORECASE):
        return number(cell)
    return Number(dict.fromkeys(".,", float(cell))) if isinstance(cell, str | int | float) else None


def _numeric(column: _Column, marks: set[str], region: Region) -> Any:
    """A cell that is no number keeps its text."""
    values: list[Any] = [
        np.nan if is_gap(cell) else _unescaped(str(cell), region) for cell in column.distinct
    ]
    for index in column.numbers:
        values[index] = _value(column, index, marks, region)
    if not any(isinstance(value, str) for value in values):
        return _narrowed(np.array(values)[column.codes])
    mixed = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    return np.array(mixed, dtype=object)[column.codes]


def _value(column: _Column, index: int, marks: set[str], region: Region) -> float:
    """One cell's number. A cell such as 1,500 is refused if nothing settles its decimal mark."""
    found = column.numbers[index]
    if len(marks) == 1:
        return found.value(*marks)
    if not found.ambiguous:
        return found.value(None)
    # Semicolons go with decimal commas, and every other kind of file with points.
    usual = "," if region.separator == ";" else "."
    if not marks and usual in column.distinct[index]:
        return found.value(usual)
    low, high = sorted(found.readings.values(), key=abs)
    raise LabtrioError(
        f"{_place(column, index, region)} could be {low:.12g} or {high:.12g}; "
        "give the decimal mark (--decimal . or --decimal ,)"
    )


def _narrowed(values: Any) -> Any:
    """As integers, if they are all whole."""
    whole = (np.abs(values) < LARGEST_EXACT).all() and (values == values.round()).all()
    return values.astype(np.int64) if whole else values


def _text(column: _Column, region: Region) -> Any:
    """As true and false, if it holds nothing else; otherwise as text."""
    truths = [_TRUTH.get(str(cell).lower()) for cell in column.distinct[:_MOST_TRUTHS]]
    if len(truths) == len(column.distinct) > 0 and None not in truths:
        return np.array(truths)[column.codes]
    words = [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in column.distinct]
    cells = [None if not word or ERROR.match(word) else _unescaped(word, region) for word in words]
    return pd.array(np.array(cells, dtype=object)[column.codes], dtype="str")


def _unescaped(text: str, region: Region) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return text[1:] if region.separator and text[:1] == "'" and re.match(FORMULA, text[1:]) else text


def _place(column: _Column, index: int, region: Region) -> str:
    """Where a cell first stands, for a message."""
    row = int((column.codes == index).argmax())
    where = f"record {row + 1}" if region.lines is None else f"line {region.lines[row]}"
    return f"{where}: {column.name} = {column.distinct[index]!r}"
