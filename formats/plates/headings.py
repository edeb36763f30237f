"""What the lines above a block of readings say of it: its plate, its measure, its time."""

import re
from dataclasses import dataclass

from labtrio.formats.plates.sheet import Sheet
from labtrio.formats.plates.times import DURATION, TIME_NAME, with_unit

PLATE_NAME = re.compile(r"plate([ _-]?(number|name|id|no\.?|barcode))?|(plate )?barcode|id1", re.IGNORECASE)
CYCLE_NAME = re.compile(
    r"(cycles?|zyklen|interval|repeat|reading|(kinetic )?read|measurement)( ?(nr|no|number|#))?\W*",
    re.IGNORECASE,
)
WAVELENGTH_NAME = re.compile(r"((ex|em)\w*\.? )?wavel(ength|\.)?(\(s\))?\W*(nm)?\W*", re.IGNORECASE)
TEMPERATURE_NAME = re.compile(r"temp(erature?)?\b.*|t ?[°º¡�].*|t\W{1,2} .*", re.IGNORECASE)
MAP_TITLE = re.compile(
    r"\W*(plate ?|sample )?(layout|map|setup)( definitions)?\W*|conc/dil|well id", re.IGNORECASE
)

_LABEL_NAME = re.compile(r"label|name|chromatic", re.IGNORECASE)
_NUMBERED_PLATE = re.compile(r"plate ?\d+", re.IGNORECASE)
# MARS: "Cycle 3 (0 h 10 min)". Gen5: "Read 1:600 - Time 3 (0:10:00)".
_TIMED_TITLE = re.compile(
    r"(?P<title>.*?)[ -]*\b((cycle|interval|time|read) ?#?(?P<cycle>\d+) ?)?"
    rf"\((?P<time>{DURATION.pattern})\)",
    re.IGNORECASE,
)
_LONGEST_TITLE = 200  # letters


@dataclass
class Heading:
    title: str = ""
    plate: str = ""
    wavelength: str = ""
    time: str = ""
    cycle: str = ""

    def then(self, sheet: Sheet, start: int, end: int) -> "Heading":
        """The heading of the next block, from the rows between this block and that one.

        A plate holds until another is named. So does a title, through the grids of a kinetic run.
        """
        new, label = Heading(plate=self.plate), ""
        below = sheet.rows_below(start - 1)
        for row in below[: below.searchsorted(end)].tolist():
            cells = [cell[:_LONGEST_TITLE] for cell in sheet.cells_of(row)]
            key, value = _setting(cells)
            if cells[:2] == ["Plate", "Repeat"]:  # EnVision's table of one row
                new._take_plate_table(sheet, row)
            elif new._take_setting(key, value, cells[0]):
                continue
            elif value and _LABEL_NAME.fullmatch(key):
                label, new.title = f"{key} {value}" if key.lower() == "chromatic" else value, ""
            else:
                new._take_title(cells)
        new.title = new.title or label
        if new.time or new.cycle:
            new.title, new.wavelength = new.title or self.title, new.wavelength or self.wavelength
        return new

    def _take_setting(self, key: str, value: str, first_cell: str) -> bool:
        if _NUMBERED_PLATE.fullmatch(first_cell) and not value:
            self.plate = first_cell
        elif not value:
            return False
        elif PLATE_NAME.fullmatch(key) and (key.lower() != "plate" or ":" in first_cell):
            self.plate = value  # Tecan's plain "Plate" is followed by the maker's description
        elif WAVELENGTH_NAME.fullmatch(key) and ":" in first_cell:
            self.wavelength = "" if value.startswith("0 ") else value  # SkanIt's luminescence has "0 nm"
        elif CYCLE_NAME.fullmatch(key) and value.isdecimal():
            self.cycle = value
        elif TIME_NAME.fullmatch(key) and key.lower() != "time":  # a plain "Time" is the time of day
            self.time = with_unit(value, key)
        else:
            return bool(TEMPERATURE_NAME.fullmatch(key))
        return True

    def _take_title(self, cells: list[str]) -> None:
        """A title stands alone on its line, with no other kind of line between it and the block."""
        if len(cells) > 1:
            self.title = ""
        elif timed := _TIMED_TITLE.fullmatch(cells[0]):
            self.title, self.time, self.cycle = (
                timed["title"] or self.title,
                timed["time"],
                timed["cycle"] or "",
            )
        else:
            self.title = cells[0]

    def _take_plate_table(self, sheet: Sheet, row: int) -> None:
        for below in sheet.rows_below(row)[:1]:
            said = dict(zip(sheet.text[row], sheet.text[below], strict=True))
            self.plate, self.cycle = said.get("Barcode") or said["Plate"], said["Repeat"]


def _setting(cells: list[str]) -> tuple[str, str]:
    """The two halves of "Label: OD600", whether one cell holds them or two."""
    key, _, value = cells[0].partition(":")
    return key.strip(), value.strip() or "".join(cells[1:2])
