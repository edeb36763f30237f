"""A file's cells before anything is known about them, and the limits on their number."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labtrio.schema.errors import LabtrioError

MAX_BYTES, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 250_000_000, 2_000_000, 20_000, 20_000_000

LONGEST_VALUE = 100  # letters in a number or a date

Cells = NDArray[np.object_]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_SAMPLED_PAIRS = 200  # rows of two cells
_LEAST_NUMERIC_SHARE = 0.6  # a cover page has a date or a version in some of its rows, and not in most

MISSING = frozenset(
    [
        "",
        "-",
        "--",
        "---",
        "–",
        "—",
        ".",
        "?",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "nan",
        "-nan",
        "<na>",
        "nat",
        "null",
        "none",
        "nil",
        "nd",
        "n.d.",
        "n.d",
        "n/d",
        "missing",
        "undetermined",
        "undet",
        "undet.",
        "undefined",
        "no cq",
        "no ct",
        "no data",
        "not detected",
        "not determined",
        "not available",
        "not measured",
    ]
)
"""What stands for "no value" in a column of numbers, in lower case."""

ERROR = re.compile(r"#(N/A|NV|DIV/0!|VALUE!|WERT!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)$")
_VALUE = re.compile(r"[-+−(<>$€£]?\s*[.,]?\d[\d\s.,:/'’TZ+-]*([eE][-+]?\d+)?\s*[%)€]?$")


def is_gap(cell: Any) -> bool:
    return isinstance(cell, str) and (cell.strip().casefold() in MISSING or bool(ERROR.match(cell)))


def is_value(cell: Any) -> bool:
    """Whether it looks like a number or a date."""
    return not isinstance(cell, str) or bool(_VALUE.match(cell.strip()[:LONGEST_VALUE]))


def is_word(cell: Any) -> bool:
    return not (is_value(cell) or is_gap(cell))


def is_comment(cell: Any) -> bool:
    return isinstance(cell, str) and bool(re.match(r"(#+|//) +\D|##", cell))


def numeric_columns(cells: Cells) -> Mask:
    """The columns with more numbers or dates than words."""
    numeric = [sum(map(is_value, column)) > sum(map(is_word, column)) for column in cells.T]
    return np.array(numeric, dtype=bool)


def label_text(cell: Any) -> str:
    """A cell as a column's name. A workbook holds the name 450 as 450.0, and a date with its midnight."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return " ".join(str(cell).removesuffix(" 00:00:00").split())


def check_size(rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise LabtrioError(f"it spans at least {count:,} {what}, and the limit is {limit:,}")


@dataclass(frozen=True)
class Grid:
    """An empty cell is "". `lengths` are the rows' own numbers of cells, before they were padded.

    Records have no `lines`, and their first row is known to hold the names.
    """

    cells: Cells
    lengths: NDArray[np.intp]
    lines: NDArray[np.intp] | None
    separator: str = ""

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]], lines: Sequence[int] | None, separator: str = "") -> Self:
        lengths = np.fromiter(map(len, rows), dtype=np.intp, count=len(rows))
        return cls.of_cells(chain.from_iterable(rows), lengths, lines, separator)

    @classmethod
    def of_cells(
        cls, flat: Iterable[Any], lengths: NDArray[np.intp], lines: Sequence[int] | None, separator: str
    ) -> Self:
        width = int(lengths.max(initial=0))
        check_size(len(lengths) - 1, width)
        cells = np.full((len(lengths), width), "", dtype=object)
        cells[np.arange(width) < lengths[:, None]] = np.fromiter(flat, dtype=object, count=lengths.sum())
        return cls(cells, lengths, None if lines is None else np.array(lines, dtype=np.intp), separator)

    @cached_property
    def filled(self) -> Mask:
        return np.asarray(self.cells != "")

    def same(self, row: int, other: int) -> bool:
        return bool((self.cells[row] == self.cells[other]).all())

    def holds_data(self) -> bool:
        """Unlike a page of notes, it has three columns, or two and mostly numbers."""
        widths = self.filled.sum(axis=1)
        if (widths > 2).sum() > 1:
            return True
        pairs = self.cells[widths == 2][:_SAMPLED_PAIRS]
        with_number = sum(any(map(is_value, row)) for row in pairs)
        return with_number >= max(2, _LEAST_NUMERIC_SHARE * len(pairs))


class Lines(tuple[int, ...]):
    """pandas deep-copies `attrs` at every step, which for a plain tuple takes as long as it is."""

    def __deepcopy__(self, memo: object) -> Self:
        return self
