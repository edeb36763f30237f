"""Wells' names, on plates of 6 to 1536 wells."""

import re
from string import ascii_uppercase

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
    return f"{ROW_LETTERS[row - 1]}{column}"


def well_name(text: str) -> str:
    """B7 for "b07" and the like, or "" if the text names no well."""
    match = _WELL.fullmatch(text)
    return f"{match[1].upper()}{match[2]}" if match and int(match[2]) <= MOST_COLUMNS else ""


def place_of(well: str) -> tuple[int, int]:
    """The row and the column of a name that `well_name` gave."""
    letters = well.rstrip("0123456789")
    return _ROW_NUMBERS[letters], int(well[len(letters) :])
