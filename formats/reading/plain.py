"""The quick way to read the usual column: numbers with one decimal mark, and perhaps missing values.

The cells are joined and searched as one text, which is many times faster than judging each of them.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labtrio.formats.reading.censoring import may_be_a_result
from labtrio.formats.reading.grid import Cells, is_gap, is_word
from labtrio.formats.reading.numbers import LARGEST_EXACT

_WITHOUT_NUMBERS = str.maketrans("", "", "0123456789.-+eE\n ,")
_NO_DIGIT = re.compile(r"\n[^\d\n]+(?=\n)")  # a whole cell
_LEADING_ZERO = re.compile(r"\n0\d")
_SURE_POINT = re.compile(
    r"""\.(?: (?:\d\d?|\d{4,})(?!\d)   # a thousands mark has three digits after it,
            | (?<=\d{4}\.)             # at most three before it,
            | (?<=0\.)(?<!\d0\.) )     # and never a lone zero""",
    re.VERBOSE,
)
_FIRST_CELLS = 20  # enough to turn most columns of words away before the whole text is searched


class PlainNumbers(NamedTuple):
    """`mark` is the decimal mark that some cell proves. `has_points` says that points were read as one."""

    values: NDArray[np.float64]
    mark: str | None = None
    has_points: bool = False


def plain_numbers(cells: Cells) -> PlainNumbers | None:
    """None if any cell needs more care."""
    if not len(cells):
        return None
    try:
        given = "\n".join(cells.tolist())
    except TypeError:
        return _stored_numbers(cells)
    has_line_breaks = given.count("\n") >= len(cells)
    if has_line_breaks or any(map(is_word, cells[:_FIRST_CELLS])):
        return None
    text = _with_points(given)
    if text is None or (values := _floats(cells, given, text)) is None:
        return None
    mark = "," if "," in given else "."
    has_decimals = "." in text
    is_sure = has_decimals and _SURE_POINT.search(text)
    return PlainNumbers(values, mark if is_sure else None, has_points=has_decimals and mark == ".")


def _stored_numbers(cells: Cells) -> PlainNumbers | None:
    """A workbook or JSON holds its numbers as numbers."""
    if not set(map(type, cells[cells != ""])) <= {int, float}:
        return None
    return PlainNumbers(np.where(cells == "", np.nan, cells).astype(float))


def _with_points(given: str) -> str | None:
    """The column between two line breaks, with blank gaps and decimal points, unless a cell needs care."""
    text = f"\n{given}\n"
    if text.translate(_WITHOUT_NUMBERS) or "\n-\n" in text:
        if not all(map(_is_simply_missing, set(_NO_DIGIT.findall(text)))):
            return None
        text = _NO_DIGIT.sub("\n", text)
    if "," in given:
        has_both_marks = "." in text
        text = text.replace(",", ".")
        if has_both_marks or not _SURE_POINT.search(text):
            return None
    return None if text.translate(_WITHOUT_NUMBERS) or _LEADING_ZERO.search(text) else text


def _is_simply_missing(word: str) -> bool:
    """A cell that says "None" may name a group, and one that says "Undetermined" is a result."""
    return is_gap(word) and word.strip().lower() != "none" and not may_be_a_result(word)


def _floats(cells: Cells, given: str, text: str) -> NDArray[np.float64] | None:
    if text[1:-1] != given or "\n\n" in text:
        cells = np.array([cell or "nan" for cell in text[1:-1].split("\n")], dtype=object)
    try:
        values = cells.astype(float)
    except ValueError:
        return None
    return None if (np.abs(values) >= LARGEST_EXACT).any() else values
