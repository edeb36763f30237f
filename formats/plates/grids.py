"""Readings laid out as the plate is: numbered columns, lettered rows, or neither."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from labtrio.formats.plates.headings import MAP_TITLE, Heading
from labtrio.formats.plates.sheet import Block, Sheet
from labtrio.formats.plates.wells import MOST_COLUMNS, SHAPES, well_at
from labtrio.formats.reading.grid import Rows
from labtrio.schema.errors import LabtrioError

_HEIGHTS = {columns: rows for rows, columns in SHAPES.values()}
_NO_NAMES = ("", "<>", "row", "rows", "well", "wells", "value", "values")  # in a grid's corner


@dataclass
class PlateGrid:
    """`rows` and `columns` are the sheet's. `letters` and `numbers` are the plate's that they stand for."""

    sheet: Sheet
    top: int
    rows: Rows
    letters: Rows
    columns: Rows
    numbers: Rows
    corner: str = ""

    def __post_init__(self) -> None:
        left = max(self.columns[0] - 1, 0)
        area = self.sheet[self.top : self.rows[-1] + 1, left : self.columns[-1] + 1]
        area.taken[:] = True
        self.span = int(area.lines.min()) - 1, int(area.lines.max())

    def blocks(self, heading: Heading) -> Iterator[Block]:
        """Gen5 gives a plate's row several lines, and names each at its right end."""
        corner = "" if self.corner.lower() in _NO_NAMES else self.corner
        name = f"{corner or heading.title} {heading.wavelength}".strip()
        depth = np.arange(len(self.rows)) - np.searchsorted(self.letters, self.letters)
        for layer in range(depth.max() + 1):
            rows, letters = self.rows[depth == layer], self.letters[depth == layer]
            ends = set(self.sheet.text[rows, self.columns[-1] + 1 : self.columns[-1] + 2].ravel())
            own_name = ends.pop() if len(ends) == 1 else ""
            wells = np.array(
                [[well_at(row, column) for column in self.numbers] for row in letters], dtype=object
            )
            cells = self.sheet[np.ix_(rows, self.columns)]
            is_map = any(MAP_TITLE.fullmatch(each) for each in (heading.title, self.sheet.name, own_name))
            block = Block(cells, wells, own_name or name, heading.plate, heading.time, heading.cycle)
            yield replace(block, kind="labels") if is_map else block


def labelled_grids(sheet: Sheet, turned: bool = False) -> Iterator[PlateGrid]:
    """Row letters, under a line of rising column numbers that starts one cell to their right.

    A `turned` grid has the letters across and the numbers down, and must be a whole plate.
    """
    sheet = sheet.turned() if turned else sheet
    used = sheet.used_rows
    starts = (sheet.letter[used[1:], :-1] > 0) & (sheet.whole[used[:-1], 1:] > 0)
    for above, column in np.argwhere(starts).tolist():
        top, first = used[above], used[above + 1]
        if sheet.taken[first, column] or sheet.numeric[top, column]:
            continue
        columns = _numbered_columns(sheet, top, column + 1)
        numbers = sheet.whole[top, columns]
        if not len(columns) or (sheet.letter[top, column] and not _counts_from_one(numbers)):
            continue
        rows, letters = _lettered_rows(sheet, top, column, columns)
        if turned and (len(rows), len(columns)) not in list(SHAPES.values())[2:]:
            continue
        if len(rows) > 1 or len(columns) > 2 or sheet.text[top, column] == "<>":
            _refuse_unnumbered(sheet, top, rows, columns[-1] + 1)
            yield PlateGrid(sheet, top, rows, letters, columns, numbers, sheet.text[top, column])


def _counts_from_one(numbers: Rows) -> bool:
    return len(numbers) > 2 and np.array_equal(numbers, np.arange(1, len(numbers) + 1))


def _numbered_columns(sheet: Sheet, top: int, left: int) -> Rows:
    """None if the line goes on with other numbers, as a line of doses or of readings would."""
    numbers = sheet.whole[top, left : left + MOST_COLUMNS + 1]
    rising = (np.diff(numbers, prepend=0) > 0) & (numbers <= MOST_COLUMNS)
    count = int(np.append(rising, False).argmin())
    goes_on = sheet.numeric[top, left + count : left + count + 1].any()
    return np.arange(left, left + (0 if goes_on else count))


def _lettered_rows(sheet: Sheet, top: int, column: int, columns: Rows) -> tuple[Rows, Rows]:
    rows: list[int] = []
    letters: list[int] = []
    right = slice(columns[-1] + 1, columns[-1] + 2)
    for row in sheet.rows_below(top):
        letter = sheet.letter[row, column]
        is_named = sheet.filled[row, right].any()
        if rows and np.array_equal(sheet.text[row, columns], sheet.text[top, columns]) and not is_named:
            ahead = sheet.rows_below(row)[:1]
            if not letter or (sheet.letter[ahead, column] == letters[0]).any():
                break  # the next grid's numbers
        if letter > max(letters, default=0):
            letters.append(letter)
        elif (
            is_named and sheet.filled[rows[0], right].any() and _is_further_line(sheet, row, rows[-1], column)
        ):
            letters.append(letters[-1])
        else:
            _refuse_repeated_row(sheet, row, column, columns, letters)
            break
        rows.append(row)
    return np.array(rows), np.array(letters)


def _is_further_line(sheet: Sheet, row: int, last: int, column: int) -> bool:
    """A workbook's merged cell repeats the letter."""
    repeats = sheet.text[row, column] in ("", sheet.text[last, column])
    return row == last + 1 and repeats


def _refuse_repeated_row(sheet: Sheet, row: int, column: int, columns: Rows, letters: list[int]) -> None:
    if len(letters) > 2 and sheet.letter[row, column] > letters[0] and sheet.numeric[row, columns].all():
        raise LabtrioError(
            f"line {sheet.lines[row, column]} has row {sheet.text[row, column]} again, or out of order"
        )


def _refuse_unnumbered(sheet: Sheet, top: int, rows: Rows, beyond: int) -> None:
    """A number too many means that a row's cells have shifted. Gen5 repeats a read's name there."""
    right = sheet[:, beyond : beyond + 1]
    extra = rows[right.numeric[rows].any(axis=1)]
    _, counts = np.unique(right.text[extra], return_counts=True)
    if sheet.separator and not right.filled[top].any() and len(rows) > 2 and (counts == 1).any():
        raise LabtrioError(f"line {sheet.lines[extra[0], beyond]} has more numbers than its grid has columns")


def bare_grids(sheet: Sheet) -> Iterator[PlateGrid]:
    """Grids that lack letters, numbers or both. Only the size of a whole plate says which well is which."""
    fits = sheet.readings & ~sheet.taken
    is_row = (
        fits.any(axis=1) & (sheet.words.sum(axis=1) <= 2) & (fits.sum(axis=1) >= 2 * sheet.words.sum(axis=1))
    )
    rows = np.flatnonzero(is_row)
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
        used = np.flatnonzero(fits[run].any(axis=0))
        columns = np.arange(used[0], used[-1] + 1)
        top, height = run[0], _HEIGHTS.get(len(columns), 0)
        if len(run) == height + 1 and _counts_from_one(sheet.whole[top, columns]):
            run = run[1:]
        counting = np.arange(1, len(run) + 1)
        lettered = columns[0] and np.array_equal(sheet.letter[run, columns[0] - 1], counting)
        has_names = not lettered and sheet.words[max(top - 1, 0), columns].all()  # an ordinary table
        if len(run) == height and (len(columns) >= SHAPES[24][1] or lettered) and not has_names:
            yield PlateGrid(sheet, top, run, counting, columns, np.arange(1, len(columns) + 1))
