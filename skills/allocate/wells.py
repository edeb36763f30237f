"""A well for each sample, so that no trait goes with a row, a column or the rim of its plate."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from labtrio.domain.traits import Trait
from labtrio.formats.plates.wells import SHAPES, place_of, row_number, well_at, well_name
from labtrio.schema.errors import LabtrioError
from labtrio.stats.matrix import Codes

Well = tuple[int, int]


def free_wells(plate: int | None, reserved: Sequence[str]) -> list[Well]:
    """Column by column, as a multichannel pipette fills a plate."""
    if plate is None:
        if reserved:
            raise LabtrioError("reserved wells need a plate, such as plate = 96")
        return []
    rows, columns = SHAPES[plate]
    wells = [(row, column) for column in range(1, columns + 1) for row in range(1, rows + 1)]
    kept: set[Well] = set()
    for text in filter(None, (part.strip() for each in reserved for part in each.split(","))):
        named = _wells_named(text, wells)
        if not named or not named <= set(wells):
            raise LabtrioError(
                f"{text!r} is not on a plate of {plate} wells; "
                "reserve as in H12, A1:H1, row A, column 12 or rim"
            )
        kept |= named
    if len(kept) == plate:
        raise LabtrioError("every well is reserved")
    return [well for well in wells if well not in kept]


def _wells_named(text: str, wells: list[Well]) -> set[Well]:
    if text.lower() in ("rim", "edge"):
        return {
            (row, column) for row, column in wells if row in (1, wells[-1][0]) or column in (1, wells[-1][1])
        }
    if line := re.fullmatch(r"(?:row )?([a-z]{1,2})|(?:col(?:umn)? )?([0-9]{1,2})", text, re.IGNORECASE):
        return {
            (row, column)
            for row, column in wells
            if row == row_number(line[1] or "") or column == int(line[2] or 0)
        }
    corners = [well_name(each.strip()) for each in re.split(r"(?<=\d) ?[:-]", text, maxsplit=1)]
    if not all(corners):
        return set()
    rows, columns = zip(*map(place_of, corners), strict=True)
    return set(product(range(min(rows), max(rows) + 1), range(min(columns), max(columns) + 1)))


def wells_for(
    traits: Sequence[Trait], batches: Codes, wells: list[Well], plate: int, rng: np.random.Generator
) -> list[str]:
    """A plate that is not full takes the first of the free wells."""
    chosen = np.empty(len(batches), dtype=np.intp)
    for batch in np.unique(batches):
        rows = np.flatnonzero(batches == batch)
        chosen[rows] = rng.permutation(len(rows))
    return [well_at(*wells[index]) for index in chosen]
