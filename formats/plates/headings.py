"""What the lines above a block of readings say of it: its plate, its measure and its time."""

import re
from dataclasses import dataclass, replace

import numpy as np

from labtrio.formats.plates import names
from labtrio.formats.plates.sheet import Sheet
from labtrio.formats.plates.times import DURATION, TIME_NAME, with_unit

_READ_NAME = names.named(r"label|name|chromatic")
_NUMBERED_PLATE = names.named(r"plate ?\d+")
# MARS: "Cycle 3 (0 h 10 min)", perhaps with a remark. Gen5: "Read 1:600 - Time 3 (0:10:00)".
_TIMED_TITLE = names.named(
    r"(?P<title>.*?)[ -]*\b((cycle|interval|time|read) ?#?(?P<cycle>\d+) ?)?"
    rf"\((?P<time>{DURATION.pattern})(- .*)?\)"
)
_NUMBERING = re.compile(r"^\d+\. ")  # of MARS's grids
_LONGEST_TITLE = 200  # letters

Span = tuple[int, int]
"""A block's first row, and the row after its last."""


@dataclass
class Heading:
    """`wavelength` is None unless a line of its own gives one, as SkanIt's headings do."""

    title: str = ""
    plate: str = ""
    wavelength: str | None = None
    time: str = ""
    cycle: str = ""
    is_numbered: bool = False  # as MARS numbers the several grids that share one time

    def then(self, sheet: Sheet, start: int, end: int) -> "Heading":
        """The heading of the next block, from the rows between this block and that one.

        A plate holds until another is named. A title holds through the grids of several times or wavelengths.
        """
        below = sheet.rows_below(start - 1)
        rows = below[: below.searchsorted(end)].tolist()
        if not rows:
            return replace(self, title="") if names.MAP.fullmatch(self.title) else self
        new, read = Heading(plate=self.plate), ""
        for row in rows:
            cells = [cell[:_LONGEST_TITLE] for cell in sheet.cells_of(row)]
            key, value = _setting(cells)
            if value and _READ_NAME.fullmatch(key):
                read, new.title = f"{key} {value}" if key.lower() == "chromatic" else value, ""
            elif not new._take_setting(key, value, cells[0]):
                new._take_title(cells, self)
        new.title = new.title or read
        if new.time or new.cycle or new.wavelength is not None:
            new.title = new.title or self.title
            new.wavelength = self.wavelength if new.wavelength is None else new.wavelength
        elif self.is_numbered and new.is_numbered and new.plate == self.plate:
            new.time, new.cycle = self.time, self.cycle
        return new

    def _take_setting(self, key: str, value: str, first_cell: str) -> bool:
        if _NUMBERED_PLATE.fullmatch(first_cell) and not value:
            self.plate = first_cell
        elif not value:
            return False
        elif names.PLATE.fullmatch(key) and (key.lower() != "plate" or ":" in first_cell):
            self.plate = value  # Tecan's plain "Plate" is followed by the maker's description
        elif names.WAVELENGTH.fullmatch(key) and first_cell.endswith("nm"):
            self.wavelength = "" if value.startswith("0 ") else value  # luminescence has "0 nm"
        elif names.CYCLE.fullmatch(key) and value.isdecimal():
            self.cycle = value
        elif TIME_NAME.fullmatch(key) and not key.isalpha():  # a plain "Time" is the time of day
            self.time = with_unit(value, key)
        else:
            return key.lower().startswith("temp")
        return True

    def _take_title(self, cells: list[str], last: "Heading") -> None:
        """A title stands alone on its line, with no other kind of line between it and the block."""
        if len(cells) > 1:
            self.title = ""
        elif timed := _TIMED_TITLE.fullmatch(cells[0]):
            self.title = timed["title"] or self.title
            self.time, self.cycle = timed["time"].strip(), timed["cycle"] or ""
        elif self.wavelength is not None and (self.title or last.wavelength is not None):
            self.plate = cells[0]  # SkanIt gives the step, its wavelength and then the plate
        else:
            self.title, self.is_numbered = _NUMBERING.sub("", cells[0]), bool(_NUMBERING.match(cells[0]))

    def name(self, own: str = "") -> str:
        """Of the readings. A block's `own` name, as in a grid's corner, comes before the title."""
        if self.wavelength is None:
            return own or self.title
        return f"{self.title or own} {self.wavelength}".strip()


def _setting(cells: list[str]) -> tuple[str, str]:
    """The two halves of "Label: OD600", whether one cell holds them or two."""
    key, _, value = cells[0].partition(":")
    return key.strip(), value.strip() or "".join(cells[1:2])


def headings_of(sheet: Sheet, spans: list[Span]) -> list[Heading]:
    """For blocks in the sheet's order. Those that stand side by side share a heading."""
    headings, heading, end = [], Heading(), 0
    for top, bottom in spans:
        if top >= end:
            heading = heading.then(sheet, end, top)
        headings.append(heading)
        end = max(end, bottom)
    return _with_plate_tables(sheet, spans, headings)


def _with_plate_tables(sheet: Sheet, spans: list[Span], headings: list[Heading]) -> list[Heading]:
    """EnVision describes each grid in a table of one row, either above every grid or below every one."""
    if not spans or sheet.text.shape[1] < 2:
        return headings
    tables = np.flatnonzero((sheet.text[:-1, 0] == "Plate") & (sheet.text[:-1, 1] == "Repeat"))
    tables = tables[~sheet.taken[tables, 0]]
    if not len(tables):
        return headings
    nearest = np.searchsorted(tables, [top for top, _ in spans]) - (tables[0] < spans[0][0])
    described = []
    for heading, row in zip(headings, tables[nearest.clip(0, len(tables) - 1)], strict=True):
        said = dict(zip(sheet.text[row], sheet.text[row + 1], strict=True))
        title = heading.title or said.get("Label") or said.get("Formula", "")
        described.append(
            replace(heading, title=title, plate=said.get("Barcode") or said["Plate"], cycle=said["Repeat"])
        )
    return described
