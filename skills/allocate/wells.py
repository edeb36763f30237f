"""A well for each sample, so that no trait goes with a row, a column or the rim of its plate."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from labtrio.domain.bench.balancing import EFFORT, balanced, well_traits
from labtrio.domain.traits import Trait
from labtrio.formats.wells import Well, on_rim, well_name, wells_of
from labtrio.schema.bench import PLATES
from labtrio.schema.errors import LabtrioError
from labtrio.stats.matrix import Codes


def free_wells(plate: int | None, reserved: Sequence[str]) -> list[Well]:
    """Column by column, as a multichannel pipette fills a plate."""
    if plate is None:
        if reserved:
            raise LabtrioError("reserved wells need a plate, such as plate = 96")
        return []
    rows, columns = PLATES[plate]
    wells = [(row, column) for column in range(1, columns + 1) for row in range(1, rows + 1)]
    kept: set[Well] = set()
    for text in filter(None, (part.strip() for each in reserved for part in each.split(","))):
        named = _wells_named(text, wells, plate)
        if not named or not named <= set(wells):
            raise LabtrioError(
                f"{text!r} is not on a plate of {plate} wells; "
                "reserve as in H12, A1:H1, row A, column 12 or rim"
            )
        kept |= named
    if len(kept) == plate:
        raise LabtrioError("every well is reserved")
    return [well for well in wells if well not in kept]


def _wells_named(text: str, wells: list[Well], plate: int) -> set[Well]:
    if text.lower() in ("rim", "edge"):
        return {well for well in wells if on_rim(well, plate)}
    if row := re.fullmatch(r"(?:row )?([a-p])", text, re.IGNORECASE):
        return {well for well in wells if well_name(well)[0] == row[1].upper()}
    if column := re.fullmatch(r"(?:col(?:umn)? )?([0-9]{1,2})", text, re.IGNORECASE):
        return {well for well in wells if well[1] == int(column[1])}
    if not (corners := wells_of(re.split(r" ?[:-] ?", text, maxsplit=1))):
        return set()
    rows, columns = zip(*corners, strict=True)
    return set(product(range(min(rows), max(rows) + 1), range(min(columns), max(columns) + 1)))


def wells_for(
    traits: Sequence[Trait], batches: Codes, wells: list[Well], plate: int, rng: np.random.Generator
) -> list[str]:
    """A plate that is not full takes the first of the free wells."""
    features = [each.coded(PLATES[plate][1]) for each in traits]
    chosen = np.empty(len(batches), dtype=np.intp)
    plates = np.unique(batches)
    for batch in plates:
        rows = np.flatnonzero(batches == batch)
        samples = np.hstack([np.zeros((len(rows), 0)), *(each[rows] for each in features)])
        samples = (samples - samples.mean(axis=0)) * np.sqrt(len(batches) / len(rows))  # as if it were alone
        anywhere = np.zeros(len(rows), dtype=np.intp)
        places = well_traits(wells[: len(rows)], plate)
        chosen[rows] = balanced(samples, places, anywhere, anywhere, rng, EFFORT // len(plates))
    return [well_name(wells[index]) for index in chosen]
