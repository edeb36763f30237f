"""Every block of readings or labels in a file, whoever made the instrument."""

import numpy as np

from labtrio.formats.plates.grids import PlateGrid, bare_grids, labelled_grids
from labtrio.formats.plates.headings import Heading
from labtrio.formats.plates.lists import WellList, lists_across, lists_down, name_split_wells
from labtrio.formats.plates.sheet import Block, Sheet
from labtrio.formats.plates.softmax import softmax_blocks
from labtrio.formats.reading.grid import Rows

_LEAST_UNREAD = 4  # numbers in each of several lines; fewer are settings


def blocks_in(sheet: Sheet, lists: bool = True) -> list[Block]:
    if blocks := softmax_blocks(sheet):
        return _filled(blocks)
    name_split_wells(sheet)
    # From the surest shape to the least sure, since each takes its cells from those that follow.
    found: list[PlateGrid | WellList] = [*labelled_grids(sheet)]
    if lists:
        found += [*lists_across(sheet), *lists_down(sheet)]
    found += labelled_grids(sheet, turned=True)
    found += bare_grids(sheet)
    heading, previous = Heading(), (0, 0)
    for each in sorted(found, key=lambda each: each.span[0]):
        if each.span[0] >= previous[1]:  # those that stand side by side share a heading
            heading = heading.then(sheet, previous[1], each.span[0])
        blocks += each.blocks(heading)
        previous = each.span
    return _filled(blocks)


def _filled(blocks: list[Block]) -> list[Block]:
    """EnVision's map of an unlabelled plate has only dashes."""
    return [each for each in blocks if each.kind != "labels" or (each.cells.numeric | each.cells.words).any()]


def unread_lines(sheet: Sheet) -> Rows:
    """Lines that look like readings and belong to no block."""
    numbers = (sheet.numeric & ~sheet.taken).sum(axis=1)
    dense = (numbers >= _LEAST_UNREAD) & (numbers > 2 * sheet.words.sum(axis=1))
    in_company = dense & (np.roll(dense, 1) | np.roll(dense, -1))
    return np.flatnonzero(in_company) + 1
