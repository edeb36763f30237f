"""Readings laid out as the plate is: numbered columns, lettered rows, or neither."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labtrio.formats.plates import names
from labtrio.formats.plates.headings import Heading
from labtrio.formats.plates.sheet import Block, Sheet
from labtrio.formats.reading.grid import Mask, Rows
from labtrio.formats.wells import MOST_COLUMNS, SHAPES, well_at
from labtrio.schema.errors import LabtrioError

_BARE_SHAPES = [SHAPES[wells] for wells in (24, 48, 96, 384, 1536)]  # any small table has a smaller plate's
_MOST_UNNAMED_LINES = 4  # for one row of the plate, as in SkanIt's layout
_NO_NAMES = ("<>", "row", "rows", "well", "wells", "value", "values")  # in a grid's corner
_NUMBERED_READ = re.compile(r"(.*?)(?: Read#(\d+))?")  # Gen5's name for one time of a kinetic read


@dataclass
class PlateGrid:
    """`rows` and `columns` are the sheet's. `letters` and `numbers` are the plate's that they stand for.

    A plate's row may take several lines, and then the sheet's column `naming` says what each holds.
    """

    sheet: Sheet
    top: int
    rows: Rows
    letters: Rows
    columns: Rows
    numbers: Rows
    corner: str = ""
    naming: int | None = None

    def __post_init__(self) -> None:
        left = max(self.columns[0] - 1, 0)
        area = self.sheet[self.top : self.rows[-1] + 1, left : self.columns[-1] + 1]
        area.taken[:] = True
        self.span = int(area.lines.min()) - 1, int(area.lines.max())

    def blocks(self, heading: Heading) -> Iterator[Block]:
        corner = "" if self.corner.lower() in _NO_NAMES else self.corner
        depth = np.arange(len(self.rows)) - np.searchsorted(self.letters, self.letters)
        said = [""] * len(self.rows) if self.naming is None else self.sheet.text[self.rows, self.naming]
        layers: dict[tuple[str, int], list[int]] = {}
        for line, name in enumerate(said):  # one name may stand on two lines of a row
            earlier = sum(said[line - above - 1] == name for above in range(depth[line]))
            layers.setdefault((name, earlier), []).append(line)
        for (name, _), lines in layers.items():
            wells = [[well_at(row, column) for column in self.numbers] for row in self.letters[lines]]
            cells = self.sheet[np.ix_(self.rows[lines], self.columns)]
            read = _NUMBERED_READ.fullmatch(name)
            assert read
            block = Block(cells, np.array(wells, dtype=object), read[1], heading.plate, heading.time)
            block.cycle = read[2] or heading.cycle
            if any(names.MAP.fullmatch(each) for each in (name, corner, heading.title, self.sheet.name)):
                block.kind = "labels"
            usual = (corner or heading.title) if block.kind == "labels" else heading.name(corner)
            block.measure = block.measure or usual
            block.is_table = bool(self.top < self.rows[0] and self.sheet.letter[self.rows].any())
            yield block


def labelled_grids(sheet: Sheet, turned: bool = False) -> Iterator[PlateGrid]:
    """Row letters, under a line of rising column numbers that starts one or two cells to their right.

    A `turned` grid has the letters across and the numbers down, and must be a whole plate.
    """
    sheet = sheet.turned() if turned else sheet
    for top, column, left in _corners(sheet):
        columns = _numbered_columns(sheet, top, left)
        numbers = sheet.whole[top, columns]
        if not len(columns) or sheet.taken[top, left]:
            continue
        if sheet.letter[top, column] and not _counts_from_one(numbers):
            continue  # a line of the grid above, and no corner that is called A
        naming = column + 1 if left > column + 1 else _naming_column(sheet, top, columns[-1] + 1)
        rows, letters = _lettered_rows(sheet, top, column, columns, naming)
        if naming and naming > left and len(set(sheet.text[rows, naming])) > np.bincount(letters).max():
            naming = None  # remarks on the rows, since a read's name would come again in each
            rows, letters = _lettered_rows(sheet, top, column, columns, naming)
        is_enough = len(rows) > 1 or len(columns) > 2 or sheet.text[top, column] == "<>"
        if (len(rows), len(columns)) in _BARE_SHAPES if turned else is_enough:
            _refuse_unnumbered(sheet, top, rows, columns[-1] + 1, naming)
            yield PlateGrid(sheet, top, rows, letters, columns, numbers, sheet.text[top, column], naming)


def _corners(sheet: Sheet) -> list[tuple[int, int, int]]:
    """Where grids may start: the row of the numbers, the column of the letters and of the first number."""
    above, below = sheet[sheet.used_rows[:-1]], sheet[sheet.used_rows[1:]]
    may_be = (below.letter > 0) & ~above.numeric & ~below.taken
    near = may_be[:, :-1] & (above.whole[:, 1:] > 0)
    far = may_be[:, :-2] & ~above.filled[:, 1:-1] & below.words[:, 1:-1] & (above.whole[:, 2:] == 1)
    places = [(row, column, column + 1) for row, column in np.argwhere(near).tolist()]
    places += [(row, column, column + 2) for row, column in np.argwhere(far).tolist()]
    return sorted((sheet.used_rows[row], column, left) for row, column, left in places)


def _counts_from_one(numbers: Rows) -> bool:
    return len(numbers) > 2 and np.array_equal(numbers, np.arange(1, len(numbers) + 1))


def _numbered_columns(sheet: Sheet, top: int, left: int) -> Rows:
    """None if the line goes on with other numbers, as a line of doses or of readings would."""
    numbers = sheet.whole[top, left : left + MOST_COLUMNS + 1]
    rising = (np.diff(numbers, prepend=0) > 0) & (numbers <= MOST_COLUMNS)
    count = int(np.append(rising, False).argmin())
    goes_on = sheet.numeric[top, left + count : left + count + 1].any()
    if count and not goes_on and numbers[count + 1 : count + 2].tolist() == [numbers[count - 1] + 2]:
        raise LabtrioError(
            f"line {sheet.lines[top, left]} lacks the number of column {numbers[count - 1] + 1}"
        )
    return np.arange(left, left + (0 if goes_on else count))


def _naming_column(sheet: Sheet, top: int, column: int) -> int | None:
    """Gen5 names the read at the right end of every line. Whether these are names is seen later."""
    if column == sheet.text.shape[1] or sheet.filled[top, column]:
        return None
    return column if sheet.filled[sheet.rows_below(top)[0], column] else None


def _lettered_rows(
    sheet: Sheet, top: int, column: int, columns: Rows, naming: int | None
) -> tuple[Rows, Rows]:
    rows: list[int] = []
    letters: list[int] = []
    for row in sheet.rows_below(top):
        letter = sheet.letter[row, column]
        if rows and _starts_another(sheet, top, row, column, columns, letters[0]):
            break
        if letter > max(letters, default=0):
            letters.append(letter)
        elif rows and _is_further_line(sheet, row, column, naming, rows, letters):
            letters.append(letters[-1])
        elif len(set(letters)) > 1 and letter > letters[0] and sheet.numeric[row, columns].any():
            line, text = sheet.lines[row, column], sheet.text[row, column]
            raise LabtrioError(f"line {line} has the row {text} again, or out of order")
        else:
            break
        rows.append(row)
    return np.array(rows), np.array(letters)


def _is_further_line(
    sheet: Sheet, row: int, column: int, naming: int | None, rows: list[int], letters: list[int]
) -> bool:
    """Whether it belongs to the same row of the plate as the line above. A merged cell repeats the letter."""
    if row != rows[-1] + 1 or sheet.text[row, column] not in ("", sheet.text[rows[-1], column]):
        return False
    if naming is not None:
        return bool(sheet.filled[row, naming])
    if letters[-1] != letters[0]:
        return letters.count(letters[-1]) < letters.count(letters[0])
    return letters[0] + 1 in sheet.letter[row : row + _MOST_UNNAMED_LINES, column]


def _starts_another(sheet: Sheet, top: int, row: int, column: int, columns: Rows, first: int) -> bool:
    """Whether the row holds the next grid's numbers."""
    repeats = np.array_equal(sheet.text[row, columns], sheet.text[top, columns])
    return repeats and bool((sheet.letter[sheet.rows_below(row)[:1], column] == first).any())


def _refuse_unnumbered(sheet: Sheet, top: int, rows: Rows, beyond: int, naming: int | None) -> None:
    """A number too many means that a row's cells have shifted, as an unquoted decimal comma shifts them."""
    right = sheet[:, beyond : beyond + 1]
    extra = rows[right.numeric[rows].any(axis=1)]
    is_name = naming == beyond and right.filled[rows].all()
    if len(extra) and sheet.separator and not right.filled[top].any() and not is_name:
        raise LabtrioError(f"line {sheet.lines[extra[0], beyond]} has more numbers than its grid has columns")


def bare_grids(sheet: Sheet) -> Iterator[PlateGrid]:
    """Grids that lack letters, numbers or both. Only the size of a whole plate says which well is which."""
    if len(sheet.lengths) > 1 and (np.ptp(sheet.lengths) or not sheet.words.any()):
        yield from _grids_of_whole_lines(sheet)
    fits = sheet.readings & ~sheet.taken
    words = sheet.words.sum(axis=1)
    for run in _runs((words <= 2) & (fits.sum(axis=1) > 2 * words + 1)):
        used = np.flatnonzero(fits[run].any(axis=0))
        top, columns = run[0], np.arange(used[0], used[-1] + 1)
        rows = run[1:] if _counts_from_one(sheet.whole[top, columns]) and len(run) % 2 else run
        if (len(rows), len(columns)) not in _BARE_SHAPES:
            continue
        letters, numbers = np.arange(1, len(rows) + 1), np.arange(1, len(columns) + 1)
        left = sheet[rows, max(columns[0] - 1, 0)]
        is_lettered = np.array_equal(left.letter, letters)
        is_table = top and rows[0] == top and sheet.words[top - 1, columns].all()
        if is_lettered or not (is_table or left.words.all() or _is_part_of_a_table(sheet, run, columns)):
            yield PlateGrid(sheet, top, rows, letters, columns, numbers)


def _is_part_of_a_table(sheet: Sheet, run: Rows, columns: Rows) -> bool:
    """A grid has no column of words within it, and the lines that touch it are not more of the same."""
    beside = [row for row in (run[0] - 1, run[-1] + 1) if 0 <= row < len(sheet.text)]
    goes_on = any(
        sheet.filled[row, columns].all() and sheet.numeric[row, columns].mean() >= 0.5 for row in beside
    )
    return bool(goes_on or sheet.words[np.ix_(run, columns)].all(axis=0).any())


def _grids_of_whole_lines(sheet: Sheet) -> Iterator[PlateGrid]:
    """Wells that were not read are empty, but each still has its separator."""
    is_free = ~(sheet.words | sheet.taken).any(axis=1)
    for height, width in _BARE_SHAPES if sheet.separator.strip(" ") else ():
        is_whole = np.isin(sheet.lengths, (width, width + 1)) & ~sheet.filled[:, width:].any(axis=1)
        for rows in _runs(is_free & is_whole):
            is_table = rows[0] and sheet.words[rows[0] - 1, :width].all()
            if len(rows) == height and sheet.numeric[rows].any() and not is_table:
                counting = np.arange(1, width + 1)
                yield PlateGrid(sheet, rows[0], rows, counting[:height], counting - 1, counting)


def _runs(chosen: Mask) -> list[Rows]:
    rows = np.flatnonzero(chosen)
    return np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else []
