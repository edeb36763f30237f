"""Wells such as B7."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from labtrio.schema.bench import PLATES
from labtrio.stats.matrix import Array

Well = tuple[int, int]
"""The row and the column, each counted from 1."""


def well_of(label: str) -> Well | None:
    """The row and the column, each counted from 1, or None if the label is no well."""
    match = re.fullmatch(r"([A-Pa-p])0?(\d\d?)", label)
    return (ord(match[1].upper()) - ord("A") + 1, int(match[2])) if match else None


def wells_of(labels: Iterable[str]) -> list[Well]:
    """Empty unless every label is a well of a plate."""
    wells = [well_of(label) for label in labels]
    found = [well for well in wells if well and 1 <= well[1] <= PLATES[384][1]]
    return found if len(found) == len(wells) else []


def row_letter(row: int) -> str:
    return chr(ord("A") + row - 1)


def well_name(well: Well) -> str:
    return f"{row_letter(well[0])}{well[1]}"


def plate_size(wells: Iterable[Well]) -> int:
    """The smallest plate that has these wells."""
    rows, columns = PLATES[96]
    return 384 if any(row > rows or column > columns for row, column in wells) else 96


def on_rim(well: Well, size: int) -> bool:
    rows, columns = PLATES[size]
    return well[0] in (1, rows) or well[1] in (1, columns)


def patterns_of(wells: Sequence[Well], size: int) -> dict[str, Array]:
    """The common faults of a plate, each from 0 to 1: its edge, and a slope each way.

    Where the plate's rim is empty, the outermost wells in use are the edge.
    """
    places = np.array(wells, dtype=float)
    least, most = places.min(axis=0), places.max(axis=0)
    edge = np.array([on_rim(well, size) for well in wells])
    if not edge.any():
        edge = ((places == least) | (places == most)).any(axis=1)
    along = (places - least) / np.maximum(most - least, 1)
    return {"edge": edge.astype(float), "rows": along[:, 0], "columns": along[:, 1]}
