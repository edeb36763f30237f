"""Every block of readings or labels in a sheet, whoever made the instrument."""

import numpy as np

from labtrio.formats.plates.grids import PlateGrid, bare_grids, labelled_grids
from labtrio.formats.plates.headings import headings_of
from labtrio.formats.plates.lists import (
    lists_across,
    lists_down,
    name_numbered_wells,
    name_split_wells,
    tables_by_well,
)
from labtrio.formats.plates.sheet import Block, Sheet
from labtrio.formats.plates.softmax import softmax_blocks
from labtrio.formats.plates.well_list import WellList
from labtrio.formats.reading.grid import Rows
from labtrio.schema.errors import LabtrioError

MAX_BLOCKS = 20_000
_LEAST_UNREAD = 4  # numbers in each of several lines; fewer are settings


def blocks_in(sheet: Sheet, wells: int | None = None) -> list[Block]:
    """`wells` is the plate's size, for wells that are only numbered."""
    if blocks := softmax_blocks(sheet):
        return _filled(blocks)
    name_split_wells(sheet)
    name_split_wells(sheet.turned())
    found: list[PlateGrid | WellList] = []
    # From the surest shape to the least sure, since each takes its cells from those that follow.
    for finder in (labelled_grids, tables_by_well, lists_across, lists_down, _turned_grids, bare_grids):
        for each in finder(sheet):
            found.append(each)
            if len(found) > MAX_BLOCKS:
                raise LabtrioError(f"it has more than {MAX_BLOCKS:,} grids and lists")
    blocks = _named(sheet, found)
    if all(block.kind == "labels" for block in blocks) and name_numbered_wells(sheet, wells):
        return _named(sheet, [*found, *lists_down(sheet)])
    return blocks


def grids_in(sheet: Sheet) -> list[Block]:
    """Those of a plate map, which has labels on at least one side."""
    return _named(sheet, [*labelled_grids(sheet), *_turned_grids(sheet)])


def _turned_grids(sheet: Sheet) -> list[PlateGrid]:
    return list(labelled_grids(sheet, turned=True))


def _named(sheet: Sheet, found: list[PlateGrid | WellList]) -> list[Block]:
    found = sorted(found, key=lambda each: each.span[0])
    headings = headings_of(sheet, [each.span for each in found])
    return _filled(
        [block for each, heading in zip(found, headings, strict=True) for block in each.blocks(heading)]
    )


def _filled(blocks: list[Block]) -> list[Block]:
    """EnVision's map of an unlabelled plate has only dashes."""
    return [each for each in blocks if (each.cells.filled & (each.cells.text != "-")).any()]


def unread_lines(sheet: Sheet) -> Rows:
    """Lines that look like readings and belong to no block."""
    numbers = (sheet.numeric & ~sheet.taken).sum(axis=1)
    dense = (numbers >= _LEAST_UNREAD) & (numbers > 2 * sheet.words.sum(axis=1)) & ~sheet.taken.any(axis=1)
    below_readings = np.append(False, (dense | sheet.taken.any(axis=1))[:-1])
    return np.flatnonzero(dense & (below_readings | np.append(dense[1:], False))) + 1
