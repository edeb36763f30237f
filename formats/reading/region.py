"""The part of a file that is its table, without the titles, notes and footers around it."""

from dataclasses import dataclass

import numpy as np

from labtrio.formats.reading.footers import footer_start
from labtrio.formats.reading.grid import Cells, Grid, Rows, is_comment, label_text
from labtrio.formats.reading.header import find_header, refuse_data_as_names, table_starts
from labtrio.formats.reading.names import column_names, unique
from labtrio.schema.errors import LabtrioError

_MOST_RANGES = 10  # of skipped lines that a note lists


@dataclass(frozen=True)
class Region:
    """A table whose cells have no types yet. `lines` gives each row's line in the file."""

    names: list[str]
    cells: Cells
    lines: Rows | None
    separator: str
    notes: list[str]


def find_table(grid: Grid, header: int | None) -> Region:
    """`header` is the line of the names, 0 for none, or None to find it."""
    if grid.lines is None:
        names = [label_text(cell) for cell in grid.cells[0]]
        return Region(unique(names), grid.cells[1:], None, "", [])
    rows = _rows_with_text(grid)
    if not len(rows):
        raise LabtrioError("it is empty")
    heading: list[int] = []
    if header == 0:
        names, body = [""] * grid.cells.shape[1], rows
    else:
        names, heading, body = _headed_table(grid, rows, header)

    has_name = np.array([bool(name) for name in names])
    columns = np.flatnonzero(has_name | grid.filled[body].any(axis=0))
    names = unique([names[column] or f"column {column + 1}" for column in columns])
    used = np.concatenate([body, np.array(heading, dtype=np.intp)])
    skipped = grid.lines[np.setdiff1d(rows, used, assume_unique=True)]
    notes = [f"Skipped as not part of the table: {line_ranges(skipped)}."] if len(skipped) else []
    return Region(names, grid.cells[body][:, columns], grid.lines[body], grid.separator, notes)


def _rows_with_text(grid: Grid) -> Rows:
    widths = grid.filled.sum(axis=1)
    if grid.cells.shape[1] > 1:
        for row in np.flatnonzero(widths == 1).tolist():
            [only_cell] = grid.cells[row][grid.filled[row]]
            if not str(only_cell).strip():
                widths[row] = 0
    return np.flatnonzero(widths)


def _headed_table(grid: Grid, rows: Rows, header: int | None) -> tuple[list[str], list[int], Rows]:
    """The names, the rows that gave them, and the rows of data."""
    assert grid.lines is not None
    if header and header not in grid.lines[rows]:
        raise LabtrioError(f"header = {header}, but that line is empty or past the end")
    starts = table_starts(grid, rows)
    top = int(rows[grid.lines[rows] == header][0]) if header else find_header(grid, rows, starts)
    other_tables = [start for start in starts if start > top and not grid.same(start, top)]
    end = min(other_tables, default=len(grid.cells))
    body = _without_repeats(grid, rows[(rows > top) & (rows < end)], top)
    names, heading = column_names(grid, top, body)
    body = body[body > max(heading)]
    if not header:
        refuse_data_as_names(grid, top, body)
    body = body[: footer_start(grid, body, top)]
    _refuse_long_rows(grid, body, top)
    return names, heading, body


def _without_repeats(grid: Grid, body: Rows, top: int) -> Rows:
    """Files that were joined repeat their names, and some have comments between the rows."""
    if grid.filled[top].sum() < 2:
        return body
    first = int(grid.filled[top].argmax())
    begins_alike = grid.cells[body, first] == grid.cells[top, first]
    ragged = (grid.filled[body].sum(axis=1) == 1) | (grid.lengths[body] != grid.lengths[top])
    suspects = body[begins_alike | ragged].tolist()
    extra = [row for row in suspects if grid.same(row, top) or is_comment(grid.cells[row, 0])]
    return body[~np.isin(body, extra)]


def _refuse_long_rows(grid: Grid, body: Rows, top: int) -> None:
    assert grid.lines is not None
    width = grid.lengths[top]
    long = body[grid.filled[body, width:].any(axis=1)]
    if grid.separator and len(long):
        raise LabtrioError(
            f"line {grid.lines[long[0]]} has {grid.lengths[long[0]]} cells under {width} column names; "
            f"a cell that holds {grid.separator!r} needs quotes"
        )


def line_ranges(lines: Rows) -> str:
    """Such as "lines 1-3, 9"."""
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    spans = [f"{run[0]}" if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:_MOST_RANGES]]
    noun = "lines" if len(lines) > 1 else "line"
    more = " and more" if len(runs) > _MOST_RANGES else ""
    return f"{noun} {', '.join(spans)}{more}"
