"""Each column's type: numbers, dates, true and false, or text."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labtrio.formats.reading import dates
from labtrio.formats.reading.censoring import censored
from labtrio.formats.reading.grid import ERROR, Cells, Lines, is_gap, is_word
from labtrio.formats.reading.numbers import Number, is_code, number
from labtrio.formats.reading.region import Region
from labtrio.formats.writing import FORMULA
from labtrio.schema.errors import LabtrioError

_TRUTH = {"true": True, "false": False}
_NOT_PLAIN = str.maketrans("", "", "0123456789.-+eE\n ,")
_NO_DIGIT = re.compile(r"\n[^\d\n]+(?=\n)")  # a whole cell
_SURE_POINT = re.compile(r"\.(?:(?:\d\d?|\d{4,})(?!\d)|(?<=\d{4}\.)|(?<=0\.)(?<!\d0\.))")


@dataclass
class _Column:
    """`distinct[codes]` are its cells. `plain` holds them all, where they are simply numbers."""

    name: str
    plain: Any = None
    codes: Any = None
    distinct: list[Any] = field(default_factory=list)
    numbers: dict[int, Number] = field(default_factory=dict)
    marks: set[str] = field(default_factory=set)
    has_points: bool = False
    dates: list[Any] = field(default_factory=list)


def typed_table(region: Region, decimal: str | None, order: str | None) -> pd.DataFrame:
    """A column that leaves its decimal mark or its dates' order open follows the file's other columns."""
    columns = [
        _survey(_unescaped(name, region), region.cells[:, i], region) for i, name in enumerate(region.names)
    ]
    marks = {decimal} if decimal else {mark for column in columns for mark in column.marks}
    orders = {each for column in columns for each in dates.proven_orders(column.dates)}
    points_in_doubt = "," in marks or (not marks and region.separator == ";")
    unsettled = []
    data: dict[str, Any] = {}
    for index, column in enumerate(columns):
        if column.has_points and points_in_doubt and (decimal or not column.marks):
            column = _survey(column.name, region.cells[:, index], region, quick=False)
        known = {order} if order else dates.proven_orders(column.dates) or orders
        if column.plain is not None and (days := dates.from_serials(column.name, column.plain)) is not None:
            data[column.name] = days
        elif column.plain is not None:
            data[column.name] = _narrowed(column.plain)
        elif column.numbers:
            data[column.name] = _numeric(column, marks if decimal else column.marks or marks, region)
        elif len(known) != 1 and (doubtful := dates.in_doubt(column.dates)):
            place = _place(column, column.distinct.index(doubtful), region)
            unsettled.append(f"{place} could have the day or the month first; say which (--dates dmy or mdy)")
            data[column.name] = _text(column, region)
        elif column.dates and (moments := dates.parsed(column.dates, min(known, default=None))) is not None:
            places = np.array([not is_gap(cell) for cell in column.distinct])
            places = np.where(places, places.cumsum() - 1, -1)
            data[column.name] = moments.array.take(places[column.codes], allow_fill=True)
        else:
            data[column.name] = _text(column, region)
    table = pd.DataFrame(data)
    notes = (*region.notes, *(f"Kept as text: {each}." for each in unsettled))
    table.attrs = {"notes": notes, "ambiguous": tuple(unsettled)}
    table.attrs["censored"] = {each.name: words for each in columns if (words := _censored_words(each))}
    if region.lines is not None:
        table.attrs["lines"] = Lines(region.lines.tolist())
    return table


def _censored_words(column: _Column) -> dict[int, str]:
    """By row, the words that read as missing although they report a result."""
    if column.codes is None:
        return {}
    words = [index for index, cell in enumerate(column.distinct) if is_gap(cell) and censored(cell)]
    rows = np.flatnonzero(np.isin(column.codes, words))
    return {int(row): column.distinct[column.codes[row]] for row in rows}


def _survey(name: str, cells: Cells, region: Region, quick: bool = True) -> _Column:
    if quick and (column := _plain(name, cells)):
        return column
    if not region.separator:  # True equals 1, and would be taken for it
        cells = np.array(
            [str(cell) if isinstance(cell, bool) else cell for cell in cells.tolist()], dtype=object
        )
    codes, found = pd.factorize(cells)
    distinct = [_tidied(cell) if isinstance(cell, str) else cell for cell in found]
    column, counts = _Column(name, codes=codes, distinct=distinct), np.bincount(codes)
    present = [index for index, cell in enumerate(distinct) if not is_gap(cell)]
    if present and all(dates.is_date(distinct[index]) for index in present):
        column.dates = [distinct[index] for index in present]
        return column
    numbers = {index: each for index in present if (each := _number(distinct[index]))}
    if any(isinstance(distinct[index], str) and is_code(distinct[index]) for index in numbers):
        return column
    # "None" beside a few repeated doses is one more group, not a lost value.
    nones = [index for index, cell in enumerate(distinct) if cell in ("None", "none", "NONE")]
    if nones and len(numbers) <= 8 and counts[[*numbers, *nones]].min() > 1:
        return column
    if 2 * counts[list(numbers)].sum() > counts[present].sum():
        column.numbers, column.marks = numbers, {each.mark for each in numbers.values() if each.mark}
    elif not present and not nones:
        column.plain = np.full(len(cells), np.nan)
    return column


def _tidied(text: str) -> str:
    """Text that looks the same is the same, whatever spaces and accents it was typed with."""
    return (
        text.strip() if text.isascii() else unicodedata.normalize("NFC", text.replace("\u00a0", " ").strip())
    )


def _plain(name: str, cells: Cells) -> _Column | None:
    """The quick way, for the usual column: numbers with one decimal mark, and perhaps missing values."""
    if not len(cells):
        return None
    try:
        given = "\n".join(cells.tolist())
    except TypeError:  # a workbook's or JSON's own numbers
        if not set(map(type, cells[cells != ""])) <= {int, float}:
            return None
        return _Column(name, np.where(cells == "", np.nan, cells).astype(float))
    has_line_breaks = given.count("\n") >= len(cells)
    if has_line_breaks or any(map(is_word, cells[:20])) or (text := _as_plain_numbers(given)) is None:
        return None
    if text[1:-1] != given or "\n\n" in text:
        cells = np.array([cell or "nan" for cell in text[1:-1].split("\n")], dtype=object)
    try:
        values = cells.astype(float)
    except ValueError:
        return None
    if (np.abs(values) >= 1e15).any():  # a float would lose digits of a barcode
        return None
    mark = "," if "," in given else "."
    sure = "." in text and _SURE_POINT.search(text)
    return _Column(name, values, marks={mark} if sure else set(), has_points=mark == "." and "." in text)


def _as_plain_numbers(given: str) -> str | None:
    """The column between two line breaks, with blank gaps and decimal points, unless a cell needs care."""
    text = f"\n{given}\n"
    if text.translate(_NOT_PLAIN) or "\n-\n" in text:
        words = set(_NO_DIGIT.findall(text))
        if not all(is_gap(word) and word.strip().lower() != "none" and not censored(word) for word in words):
            return None
        text = _NO_DIGIT.sub("\n", text)
    if "," in given:
        has_both_marks = "." in text
        text = text.replace(",", ".")
        if has_both_marks or not _SURE_POINT.search(text):
            return None
    has_leading_zero = re.search(r"\n0\d", text)
    return None if text.translate(_NOT_PLAIN) or has_leading_zero else text


def _number(cell: Any) -> Number | None:
    if isinstance(cell, str):
        infinite = re.fullmatch(r"[-+]?inf(inity)?", cell, re.IGNORECASE)
        return Number(dict.fromkeys(".,", float(cell))) if infinite else number(cell)
    return Number(dict.fromkeys(".,", float(cell))) if isinstance(cell, int | float) else None


def _numeric(column: _Column, marks: set[str], region: Region) -> Any:
    mark = min(marks) if len(marks) == 1 else None
    values: list[Any] = [
        np.nan if is_gap(cell) else _unescaped(str(cell), region) for cell in column.distinct
    ]
    for index, each in column.numbers.items():
        chosen = mark
        if each.ambiguous and not mark:
            # Semicolons go with decimal commas, and every other kind of file with points.
            chosen = "," if region.separator == ";" else "."
            if marks or chosen not in column.distinct[index]:
                low, high = sorted(each.readings.values(), key=abs)
                raise LabtrioError(
                    f"{_place(column, index, region)} could be {low:.12g} or {high:.12g}; "
                    "give the decimal mark (--decimal . or --decimal ,)"
                )
        values[index] = each.value(chosen)
    if any(isinstance(value, str) for value in values):
        mixed = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
        return np.array(mixed, dtype=object)[column.codes]
    return _narrowed(np.array(values)[column.codes])


def _narrowed(values: Any) -> Any:
    whole = (np.abs(values) < 1e15).all() and (values == values.round()).all()
    return values.astype(np.int64) if whole else values


def _text(column: _Column, region: Region) -> Any:
    truths = [_TRUTH.get(str(cell).lower()) for cell in column.distinct[:7]]
    if len(truths) == len(column.distinct) > 0 and None not in truths:
        return np.array(truths)[column.codes]
    words = [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in column.distinct]
    cells = [None if not word or ERROR.match(word) else _unescaped(word, region) for word in words]
    return pd.array(np.array(cells, dtype=object)[column.codes], dtype="str")


def _unescaped(text: str, region: Region) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return text[1:] if region.separator and text[:1] == "'" and re.match(FORMULA, text[1:]) else text


def _place(column: _Column, index: int, region: Region) -> str:
    row = int((column.codes == index).argmax())
    where = f"record {row + 1}" if region.lines is None else f"line {region.lines[row]}"
    return f"{where}: {column.name} = {column.distinct[index]!r}"
