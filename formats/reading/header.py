"""Which line of a file holds the column names, among its titles, settings and further tables."""

import re
from itertools import pairwise

import numpy as np

from labtrio.formats.reading.grid import (
    Grid,
    Mask,
    Rows,
    is_comment,
    is_value,
    is_word,
    label_text,
    numeric_columns,
)
from labtrio.schema.errors import LabtrioError

# How many rows are looked at, so that a long file takes no longer to judge than a short one.
_NEIGHBOURS = 8  # on each side of a row that may begin a table
_ROWS_BEFORE_A_FAILURE = 50
_SAMPLED_ROWS = 200
_LONGEST_PREAMBLE = 500

_FEWEST_NAMES_AMONG_NUMBERS = 6  # fewer words beside a number are more likely a row of data
_TALLEST_HEADING = 2  # rows from one line of a heading to the next
_RIVAL_SIZE = 3  # a table with a third of the largest one's numbers may be the one that is meant
_LEAST_NUMBERS_A_ROW = 0.9  # a list of an instrument's settings has words among its values


def count_names(grid: Grid, row: int) -> int:
    """How many different names the row offers; none if it is data, a comment or a `key: value` line."""
    cells = grid.cells[row][grid.filled[row]]
    words = [cell for cell in cells if is_word(cell)]
    if not words or words[0].rstrip().endswith(":") or is_comment(cells[0]):
        return 0
    numbers = sum(map(is_value, cells))
    mostly_words = numbers <= len(cells) // 4 and len(words) >= _FEWEST_NAMES_AMONG_NUMBERS
    return len(set(words)) if not numbers or mostly_words else 0


def table_starts(grid: Grid, rows: Rows) -> list[int]:
    """The rows that begin a table: names, after a gap or a narrower row, with numbers below them."""
    widths = grid.filled[rows].sum(axis=1)
    widest_so_far = np.concatenate([[0], np.maximum.accumulate(widths)[:-1]])
    wider = widths > widest_so_far
    after_gap = np.diff(rows, prepend=-2) > 1
    after_title = np.concatenate([[False], widths[:-1] == 1]) & (widths > 1)
    starts: list[int] = []
    for index in np.flatnonzero(after_gap | wider | after_title).tolist():
        numeric = _numbers_under_names(grid, rows, index)
        if numeric is None:
            continue
        row = int(rows[index])
        if not starts:
            starts.append(row)
        elif row - starts[-1] <= _TALLEST_HEADING and not after_gap[index]:
            starts[-1] = max(starts[-1], row, key=lambda each: count_names(grid, each))
        elif wider[index] or not _is_failed_run(grid, starts[-1], row, numeric):
            starts.append(row)
    return starts


def _numbers_under_names(grid: Grid, rows: Rows, index: int) -> Mask | None:
    """The columns of numbers that `rows[index]` stands over, or None if it is no row of names."""
    row = int(rows[index])
    below = rows[index + 1 : index + 1 + _NEIGHBOURS]
    if count_names(grid, row) < 2 or not len(below):
        return None
    numeric = numeric_columns(grid.cells[below]) & grid.filled[row]
    if not numeric.any() or any(map(is_value, grid.cells[row][numeric])):
        return None
    # A row of data shares some labels with its neighbours. A repeated heading shares all of them.
    around = grid.cells[rows[max(index - _NEIGHBOURS, 0) : index + 1 + _NEIGHBOURS]]
    shared = ((around == grid.cells[row]) & grid.filled[row]).sum(axis=0) > 1
    return None if 0 < shared.sum() < grid.filled[row].sum() else numeric


def _is_failed_run(grid: Grid, top: int, row: int, numeric: Mask) -> bool:
    """Whether it has one word, such as "failed", where the table above has had numbers all along."""
    between = slice(top + 1, row)
    above = grid.cells[between][grid.filled[between].any(axis=1)][:_ROWS_BEFORE_A_FAILURE, numeric]
    has_one_word = len(set(grid.cells[row, numeric])) == 1
    return has_one_word and len(above) > 1 and not any(map(is_word, above.flat))


def find_header(grid: Grid, rows: Rows, starts: list[int]) -> int:
    """The row of names of the table with the most numbers. Two tables of like size are refused."""
    width = _typical_width(grid, rows)
    first_wide = _first_row_as_wide(grid, rows, width)
    if not starts:
        return first_wide
    # A later table under the same names goes on from the one before it.
    starts = [starts[0], *(start for before, start in pairwise(starts) if not grid.same(start, before))]
    sizes = {start: _count_numbers(grid, start, end) for start, end in pairwise([*starts, len(grid.cells)])}
    largest = max(starts, key=sizes.__getitem__)
    if _count_numbers(grid, first_wide, starts[0]) > sizes[largest]:
        return first_wide  # names that are numbers, or a table of words only
    if grid.filled[largest].sum() == 2 < width and first_wide > largest + 1:
        return first_wide  # a list of settings above such a table
    _refuse_rival_table(grid, sizes, largest)
    return largest


def _typical_width(grid: Grid, rows: Rows) -> int:
    """The median over cells, not rows, so that many short lines of preamble do not outvote the table."""
    widths = np.sort(grid.filled[rows].sum(axis=1))
    return int(widths[np.searchsorted(widths.cumsum(), widths.sum() / 2)])


def _first_row_as_wide(grid: Grid, rows: Rows, width: int) -> int:
    widths = grid.filled[rows].sum(axis=1)
    empty_corner = ~grid.filled[rows, 0] & (widths > 1)  # as in the first row of a matrix
    comments = {row for row in rows[:_LONGEST_PREAMBLE].tolist() if is_comment(grid.cells[row, 0])}
    wide = rows[widths + empty_corner >= width]
    return int(next((row for row in wide if row not in comments), rows[0]))


def _count_numbers(grid: Grid, start: int, end: int) -> float:
    """A table's size for choosing among several, estimated from its first rows."""
    sample = grid.cells[start:end][:_SAMPLED_ROWS]
    numbers = sum(not is_word(cell) for cell in sample.flat if cell != "")
    return numbers * (end - start) / max(len(sample), 1)


def _refuse_rival_table(grid: Grid, sizes: dict[int, float], largest: int) -> None:
    assert grid.lines is not None
    for start, end in pairwise([*sizes, len(grid.cells)]):
        if start == largest or sizes[start] <= max(sizes[largest] / _RIVAL_SIZE, 1):
            continue
        length = grid.filled[start + 1 : end].any(axis=1).sum()
        lists_settings = count_names(grid, start) == 2 and sizes[start] < _LEAST_NUMBERS_A_ROW * length
        if not (lists_settings and start < largest):
            one, two = sorted(grid.lines[[largest, start]])
            raise LabtrioError(f"tables begin at line {one} and at line {two}; choose one (--header {one})")


def refuse_data_as_names(grid: Grid, top: int, body: Rows) -> None:
    """Times or wavelengths can be names; a first row that is like the others cannot."""
    assert grid.lines is not None
    row, below = grid.cells[top], grid.cells[body[:_SAMPLED_ROWS]]
    numeric = numeric_columns(below) & grid.filled[top]
    if any(map(is_word, row[numeric])) or not any(map(is_value, row[numeric])):
        return
    repeats_a_label = ((below == row) & grid.filled[top] & ~numeric).any()
    names = [label_text(cell) for cell in row[numeric]]
    over_decimals = any(re.search(r"\d[.,]\d", label_text(cell)) for cell in below[:, numeric].flat)
    if repeats_a_label or numeric.all() or not _is_series(names, over_decimals):
        line = grid.lines[top]
        raise LabtrioError(
            f"line {line} looks like data, not column names; add names, or say that it has them "
            f"(--header {line}) or that no line does (--header 0)"
        )


def _is_series(names: list[str], over_decimals: bool) -> bool:
    """Whether they rise or fall all the way. Any two numbers do, so two must also differ from the data."""
    if len(names) < 2 or not all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names):
        return False
    steps = np.diff([float(name) for name in names])
    if not ((steps > 0).all() or (steps < 0).all()):
        return False
    return len(names) > 2 or (over_decimals and all(map(str.isdigit, names)))
