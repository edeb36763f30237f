"""Notes and totals below a table. A row that might be data is kept."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labtrio.formats.reading.grid import Cells, Grid, Mask, Rows, is_value, is_word, numeric_columns

_TOTAL = re.compile(
    r"((grand )?totals?|sum(me)?|gesamt|mean|average|avg|mittelwert|moyenne|median|sd|st\.? ?dev\.?|std|"
    r"standard deviation|sem|%? ?cv ?%?|variance|count|合计|总计|平均值?):?",
    re.IGNORECASE,
)
_EXTREME = re.compile(r"(n|min|max|minimum|maximum):?", re.IGNORECASE)  # also common names for a level
_NOTE_MARKS = re.compile(r": |:$|^[*#\[=-]|\]$")
_LONGEST_FOOTER = 200  # rows
_SAMPLED_ROWS = 30  # that show which columns hold numbers
_MOST_SUMMARY_ROWS = 6  # such as a mean, an SD and a count, one under another
_HALF_A_DIGIT = 0.51  # and a little more, for rounding


def footer_start(grid: Grid, body: Rows, top: int) -> int:
    """How many of the `body` rows are data. They are judged from the last one upwards."""
    sampled = max(min(len(body) - 1, _SAMPLED_ROWS), 1)
    numeric = numeric_columns(grid.cells[body[:sampled]])
    first_apart = _first_apart(body)
    end = len(body)
    for index in range(len(body) - 1, max(len(body) - _LONGEST_FOOTER, 0), -1):
        row = _LateRow(grid, body[index], body[:index], top, numeric, index >= first_apart)
        if row.may_be_a_level():
            continue  # a footer only if a surer one stands above it
        if not row.is_footer():
            break
        end = index
    return end


def _first_apart(body: Rows) -> int:
    """The row after the first blank line in the table's second half, or else after its last blank line."""
    after_blanks = np.flatnonzero(np.diff(body) > 1) + 1
    late = after_blanks >= min(len(body) / 2, after_blanks.max(initial=0))
    return int(min(after_blanks[late], default=len(body)))


@dataclass
class _LateRow:
    """A row near the end of a table. It is `apart` if a blank line comes between it and the data."""

    grid: Grid
    row: int
    earlier: Rows
    top: int
    numeric: Mask
    apart: bool

    def __post_init__(self) -> None:
        self.cells, self.filled = self.grid.cells[self.row], self.grid.filled[self.row]
        self.column = int(self.filled.argmax())
        self.label = self.cells[self.column]

    @cached_property
    def above(self) -> Cells:
        return self.grid.cells[self.earlier]

    @cached_property
    def always_filled(self) -> Mask:
        return np.asarray(self.grid.filled[self.earlier].all(axis=0))

    @cached_property
    def has_new_label(self) -> bool:
        return is_word(self.label) and not (self.above[:, self.column] == self.label).any()

    @property
    def stands_out(self) -> bool:
        """Whether it is set apart, or has its word in a column of numbers."""
        return bool(self.apart or self.numeric[self.column])

    def may_be_a_level(self) -> bool:
        return self.has_new_label and bool(_EXTREME.fullmatch(self.label.strip())) and not self.stands_out

    def is_footer(self) -> bool:
        if not is_word(self.label):
            return self._is_bare_sum()
        if not self.has_new_label:
            return False
        if _TOTAL.fullmatch(self.label.strip()) or _EXTREME.fullmatch(self.label.strip()):
            lacks_a_label = (~self.filled & ~self.numeric & self.always_filled).any()
            return bool(self.stands_out or lacks_a_label) or _sums_up(self.cells, self.above, _summaries)
        return self._is_note()

    def _is_bare_sum(self) -> bool:
        """A sum with no label stands where the labels are empty."""
        before = slice(self.column)
        labels_are_empty = self.always_filled[before].all() and not self.numeric[before].all()
        return bool(labels_are_empty) and _sums_up(self.cells, self.above, lambda data: [data.sum()])

    def _is_note(self) -> bool:
        """A note has one or two cells, and something that sets it off from a run with no results yet."""
        filled, width = int(self.filled.sum()), int(self.grid.filled[self.top].sum())
        if filled > min(2, width - 1):
            return False
        is_short = self.apart and self.grid.lengths[self.row] < self.grid.lengths[self.top]
        among_numbers = self.numeric[self.column] and (filled == 1 or self.apart)
        return bool(self._is_prose() or is_short or among_numbers)

    def _is_prose(self) -> bool:
        most_words = max(len(str(cell).split()) for cell in self.above[:_LONGEST_FOOTER, self.column])
        if not self.apart:
            most_words += 1  # next to the data, a label with one word more is still a label
        return len(self.label.split()) > most_words or bool(_NOTE_MARKS.search(self.label))


def _summaries(data: Any) -> list[float]:
    """The statistics that people put under a column."""
    sd, mean = data.std(), data.mean()
    percent_cv = 100 * sd / (mean or np.nan)
    return [data.sum(), mean, data.median(), sd, sd**2, data.sem(), data.count(), percent_cv]


def _sums_up(row: Cells, above: Cells, statistics: Callable[[Any], list[float]]) -> bool:
    """Whether one of its numbers is a statistic of the column above, which may end in other such rows."""
    for column in np.flatnonzero([is_value(cell) for cell in row]).tolist():
        texts = pd.Series([*above[:, column], row[column]]).astype(str).str.replace(",", ".")
        *values, claimed = pd.to_numeric(texts, errors="coerce")
        decimals = len(texts.iloc[-1].partition(".")[2])
        slack = _HALF_A_DIGIT * 10.0**-decimals + 1e-9 * abs(claimed)
        for skipped in range(min(_MOST_SUMMARY_ROWS, len(values) - 1)):
            data = pd.Series(values[: len(values) - skipped])
            if any(abs(each - claimed) <= slack for each in statistics(data)):
                return True
    return False
