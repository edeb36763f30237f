"""Wells such as B7: read from any plate of 6 to 1536 wells, and laid out on those of 96 and 384."""

import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from labtrio.schema.bench import PLATES

Well = tuple[int, int]
"""The row and the column, each counted from 1."""

ROW_LETTERS = (*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF"))
SHAPES = {6: (2, 3), 12: (3, 4), 24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
MOST_COLUMNS = 48

_ROW_NUMBERS = {letter: row for row, letter in enumerate(ROW_LETTERS, start=1)}
# Also as SkanIt and SoftMax Pro write a well beside its sample: "Un0001 (A01)", "A1: blank".
_WELL = re.compile(r"(?:.{1,80} ?\((?=\w+\)$))?([A-Za-z]|A[A-F])[ :-]?0{0,2}([1-9][0-9]?)(?:\)|: .*)?")


def row_number(letter: str) -> int:
    """From 1, or 0 if the text names no row."""
    return _ROW_NUMBERS.get(letter.upper(), 0)


def well_at(row: int, column: int) -> str:
    """Both count from 1."""
    return f"{row_letter(row)}{column}"


def named_well(text: str) -> str:
    """B7 for "b07" and the like, or "" if the text names no well."""
    match = _WELL.fullmatch(text)
    return f"{match[1].upper()}{match[2]}" if match and int(match[2]) <= MOST_COLUMNS else ""


def place_of(well: str) -> Well:
    """The row and the column of a name that `named_well` gave."""
    letters = well.rstrip("0123456789")
    return _ROW_NUMBERS[letters], int(well[len(letters) :])


def well_of(label: str) -> Well | None:
    """None unless the label is just a well of a plate that labtrio lays out."""
    match = re.fullmatch(r"([A-Pa-p])0?(\d\d?)", label)
    return (row_number(match[1]), int(match[2])) if match else None


def wells_of(labels: Iterable[str]) -> list[Well]:
    """Empty unless every label is a well of a plate."""
    wells = [well_of(label) for label in labels]
    found = [well for well in wells if well and 1 <= well[1] <= PLATES[384][1]]
    return found if len(found) == len(wells) else []


def row_letter(row: int) -> str:
    return ROW_LETTERS[row - 1]


def well_name(well: Well) -> str:
    return well_at(*well)


def plate_size(wells: Iterable[Well]) -> int:
    """The smallest plate that has these wells."""
    rows, columns = PLATES[96]
    return 384 if any(row > rows or column > columns for row, column in wells) else 96


def on_rim(well: Well, size: int) -> bool:
    rows, columns = PLATES[size]
    return well[0] in (1, rows) or well[1] in (1, columns)


def patterns_of(wells: Sequence[Well], size: int) -> dict[str, NDArray[np.float64]]:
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
