"""SoftMax Pro's plate sections, whose grids have no row letters and whose first line says what was read."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from labtrio.formats.plates.sheet import Block, Sheet
from labtrio.formats.plates.times import with_unit
from labtrio.formats.reading.grid import Cells, Rows
from labtrio.formats.wells import SHAPES, well_at
from labtrio.schema.errors import LabtrioError

_FORMATS = ("PlateFormat", "TimeFormat")
# Places on a section's first line. Fluorescence puts one more cell before the data's type.
_NAME, _FORMAT, _READ_TYPE, _MODE = 1, 3, 4, 5
_WAVELENGTHS, _WELLS, _EXCITATIONS = 9, 12, 13  # counted from the data's type
_FIRST_READING = 2  # the columns before it hold the time or the wavelength, and the temperature


def softmax_blocks(sheet: Sheet) -> list[Block]:
    """None if it is another maker's file. The tables of groups only repeat the plates, and are left out."""
    if sheet.text.shape[1] <= _MODE:
        return []
    first = sheet.text[:, 0]
    starts = np.flatnonzero((first == "Plate:") & np.isin(sheet.text[:, _FORMAT], _FORMATS))
    ends = np.flatnonzero(first == "~End")
    blocks: list[Block] = []
    seen: Counter[str] = Counter()
    for start in starts:
        later = ends[ends > start]
        if not len(later):
            raise LabtrioError(
                f"the plate that starts on line {start + 1} has no ~End, so the file is cut short"
            )
        section = _Section(sheet[start : later[0]])
        seen[section.plate] += 1  # each experiment of a file has its own Plate1
        section.plate += f" ({seen[section.plate]})" if seen[section.plate] > 1 else ""
        blocks += section.blocks()
    sheet.taken[:] = bool(blocks)
    return blocks


class _Section:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        said = [*sheet.text[0], *[""] * (_MODE + _EXCITATIONS + 3)]
        kind = _MODE + (1 if said[_MODE + 1] in ("Raw", "Reduced") else 2)
        self.plate, self.read_type, self.mode = said[_NAME], said[_READ_TYPE], said[_MODE]
        self.is_raw = said[kind] != "Reduced"
        self.wells = said[kind + _WELLS]
        wavelengths, excitations = said[kind + _WAVELENGTHS].split(), said[kind + _EXCITATIONS].split()
        if self.mode != "Absorbance" and len(excitations) == len(wavelengths) and self.mode != "Luminescence":
            wavelengths = [f"{ex}/{em}" for ex, em in zip(excitations, wavelengths, strict=True)]
        self.measures = [f"{self.mode} {each}".removesuffix(" 0") for each in wavelengths]

    def blocks(self) -> Iterator[Block]:
        """Raw readings come first, under a line that names the temperature. Reduced values may follow."""
        sheet = self.sheet
        tops = [row for row in sheet.rows_below(0) if self._is_header(row)]
        for top, end in zip(tops, [*tops[1:], len(sheet.text)], strict=False):
            is_raw = self.is_raw and sheet.filled[top, 1]
            part = self._columns if sheet.well[top].any() else self._grids
            yield from part(top, end, is_raw)

    def _is_header(self, row: int) -> bool:
        sheet = self.sheet
        numbers = sheet.whole[row, _FIRST_READING:][sheet.filled[row, _FIRST_READING:]]
        counts = len(numbers) > 2 and numbers[0] == 1 and np.all((np.diff(numbers) == 1) | (numbers[1:] == 1))
        is_first = row == 1 or not sheet.filled[row - 1].any() or sheet.words[row, 1]
        return bool(
            sheet.well[row, _FIRST_READING:].any() or (counts and is_first and not sheet.numeric[row, 1])
        )

    def _block(self, cells: Sheet, wells: Cells, index: int, steps: Cells, is_raw: bool) -> Block:
        """`steps` are the cells of the first column: times, or the wavelengths of a spectrum."""
        if not is_raw:
            return Block(cells, wells, "reduced", self.plate)
        if self.read_type.startswith("Spectrum"):
            return Block(cells, wells, f"{self.mode} " + steps + " nm", self.plate)
        measure = self.measures[index] if index < len(self.measures) else self.mode
        if self.read_type != "Kinetic":
            return Block(cells, wells, measure, self.plate)
        times = np.vectorize(with_unit, otypes=[object])(steps, "time [mm:ss]")
        return Block(cells, wells, measure, self.plate, times)

    def _grids(self, top: int, end: int, is_raw: bool) -> Iterator[Block]:
        """The wavelengths stand side by side, and the times one under another."""
        sheet = self.sheet
        numbered = np.flatnonzero(sheet.whole[top] > 0)
        side_by_side = np.split(numbered, np.flatnonzero(np.diff(numbered) > 1) + 1)
        count = int(self.wells) if self.wells.isdecimal() else 0
        if count not in SHAPES:
            raise LabtrioError(f"line {sheet.lines[0, 0]} gives a plate of {self.wells!r} wells")
        height = SHAPES[count][0]
        starts = np.arange(top + 1, end - height + 1, height + 1)  # an empty line follows each grid
        rows = starts[:, None] + np.arange(height)
        self._refuse_strays(top, end, starts, rows)
        steps = sheet.text[starts, 0][:, None, None]
        for index, columns in enumerate(side_by_side):
            numbers = sheet.whole[top, columns]
            wells = [[well_at(row + 1, column) for column in numbers] for row in range(height)]
            cells = sheet[rows[:, :, None], columns]
            yield self._block(cells, np.array(wells, dtype=object), index, steps, is_raw)

    def _refuse_strays(self, top: int, end: int, starts: Rows, rows: Rows) -> None:
        """Only its place says which row a line is, so a lost or added line would shift the wells."""
        lines = np.arange(top + 1, end)
        outside = lines[self.sheet.numeric[lines].any(axis=1) & ~np.isin(lines, rows)]
        late = lines[self.sheet.filled[lines, 0] & ~np.isin(lines, starts)]
        if len(strays := np.union1d(outside, late)):
            raise LabtrioError(
                f"line {self.sheet.lines[strays[0], 0]} does not fit grids of {rows.shape[1]} rows with one "
                "empty line after each; SoftMax Pro writes no row letters, so give the export as it was saved"
            )

    def _columns(self, top: int, end: int, is_raw: bool) -> Iterator[Block]:
        """A column for each well. An empty line comes before each further wavelength."""
        sheet = self.sheet
        columns = np.flatnonzero(sheet.well[top] != "")
        rows = np.arange(top + 1, end)[sheet.filled[top + 1 : end].any(axis=1)]
        ends = np.diff(rows) > (1 if self.read_type != "Endpoint" else 0)
        for index, run in enumerate(np.split(rows, np.flatnonzero(ends) + 1)):
            steps = sheet.text[run, :1]
            yield self._block(sheet[np.ix_(run, columns)], sheet.well[top, columns], index, steps, is_raw)
