"""What the columns of a list of wells hold: readings, times, or labels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labtrio.formats.plates import names
from labtrio.formats.plates.headings import Heading
from labtrio.formats.plates.sheet import Block, Sheet
from labtrio.formats.plates.times import TIME_NAME, is_time, with_unit
from labtrio.formats.reading.grid import Cells

_DEGREES = re.compile(r"[\d.,]+ ?\W?C")
_NAMING_ROWS = (names.MEASURE, names.QPCR_LABELS["target"], names.QPCR_LABELS["dye"])
_KEYS = (names.PLATE, TIME_NAME, names.CYCLE, names.WAVELENGTH, *_NAMING_ROWS)
_with_units = np.vectorize(with_unit, otypes=[object])


@dataclass
class WellList:
    """A table whose rows are wells, below `depth` rows that say what its columns hold."""

    table: Sheet
    depth: int
    wells: Cells

    def __post_init__(self) -> None:
        self.span = int(self.table.lines.min()) - 1, int(self.table.lines.max())
        self.head, self.body = self.table[: self.depth], self.table[self.depth :]
        readings = self.body.readings & (self.body.text != "-")
        self.holds_numbers = readings.sum(axis=0) > self.body.words.sum(axis=0)
        self.across: dict[str, Cells] = {}  # the time, cycle, wavelength or temperature of each column
        self.own_title = ""
        naming = [row for row in range(self.depth) if not self._take_scale(row)]
        if self.across:  # other rows of numbers are the user's or the instrument's notes
            naming = [row for row in naming if not self.head.numeric[row, self.holds_numbers].all()]
        self.names = [" ".join(dict.fromkeys(filter(None, cells))) for cells in self.head.text[naming].T]
        self.last_names = list(self.head.text[naming[-1]]) if naming else self.names

    def _take_scale(self, row: int) -> bool:
        """Whether this row of the head is one of times, cycles or the like, and not one of names."""
        cells = self.head.text[row]
        amounts = np.array([is_time(cell) or bool(_DEGREES.fullmatch(cell)) for cell in cells])
        scale = self.holds_numbers & (self.head.numeric[row] | amounts)
        if not scale.any() or 2 * scale.sum() < (self.holds_numbers & self.head.filled[row]).sum():
            return False
        first = int(scale.argmax())
        name = next((cell for cell in cells[:first][::-1] if cell and not is_time(cell)), "")
        values = np.where(scale, cells, "")
        if TIME_NAME.fullmatch(name) or (is_time(cells[first]) and "time" not in self.across):
            self.across["time"] = _with_units(values, name)
        elif names.CYCLE.fullmatch(name):
            self.across["cycle"] = values
        elif names.WAVELENGTH.fullmatch(name):
            self.across["wavelength"] = np.where(scale, values + " nm", "")
        elif (heat := names.TEMPERATURE.fullmatch(name)) or _DEGREES.fullmatch(cells[first]):
            self.across["temperature"] = np.where(self.head.numeric[row], values + " °C", values)
            self.own_title = (heat and heat["read"]) or ""
        else:
            return False
        return True

    def _column(self, pattern: re.Pattern[str]) -> int | None:
        found = [i for i, name in enumerate(self.last_names) if pattern.fullmatch(name)]
        return next((i for i in found if self.body.filled[:, i].any()), None)

    def _texts(self, pattern: re.Pattern[str]) -> Cells | None:
        column = self._column(pattern)
        return None if column is None else self.body.text[:, [column]]

    def blocks(self, heading: Heading) -> Iterator[Block]:
        cq = [i for i, name in enumerate(self.last_names) if names.CQ.fullmatch(name)]
        is_curves = any(self._column(each) is not None for each in (names.CYCLE, TIME_NAME))
        block = self._cq_block(cq[0]) if cq and not is_curves else self._readings_block(heading)
        plates = self._texts(names.PLATE)
        block.plate = heading.plate if plates is None else plates
        block.is_table = self.depth == 1 or self.table.lines[0, 0] != self.table.lines[0, -1]
        yield block

    def _cq_block(self, column: int) -> Block:
        said = {name: self._texts(pattern) for name, pattern in names.QPCR_LABELS.items()}
        labels = {name: cells for name, cells in said.items() if cells is not None}
        if "omit" in labels and {str(cell).lower() for cell in labels["omit"].flat} <= {"false", ""}:
            del labels["omit"]
        nothing = np.full((len(self.wells), 1), "", dtype=object)
        target, dye = labels.get("target", nothing), labels.get("dye", nothing)
        cells = self.body[:, [column]]
        # A well that was set up and has no Cq did not amplify, which is a result.
        cells.text[(cells.text == "") & ((target != "") | (dye != ""))] = "Undetermined"
        measures = "Cq " + np.where(target != "", target, dye).astype(object)
        return Block(cells, self.wells[:, None], measures, labels=labels, kind="cq")

    def _readings_block(self, heading: Heading) -> Block:
        columns, labelling = self._sorted_columns()
        block = Block(self.body[:, columns], self.wells[:, None], self._measures(columns, heading))
        block.labels = {self.names[i]: self.body.text[:, [i]] for i in labelling}
        if names.MAP.fullmatch(heading.title) or names.MAP.fullmatch(self.table.name):
            block.kind = "labels"
        block.time, block.cycle = heading.time, heading.cycle
        if (column := self._column(TIME_NAME)) is not None:
            block.time = _with_units(self.body.text[:, [column]], self.last_names[column])
        if (cycles := self._texts(names.CYCLE)) is not None:
            block.cycle = cycles
        block.time = self.across["time"][columns] if "time" in self.across else block.time
        block.cycle = self.across["cycle"][columns] if "cycle" in self.across else block.cycle
        return block

    def _sorted_columns(self) -> tuple[list[int], list[int]]:
        """Those of readings, and those of labels."""
        unused = {self._column(pattern) for pattern in _KEYS}
        if self._column(names.COUNT) is not None and any(map(names.MEAN.fullmatch, self.last_names)):
            unused |= {self._column(names.COUNT), self._column(names.MEAN)}  # of a sample's several wells
        unused |= {i for i, name in enumerate(self.last_names) if names.BOOKKEEPING.fullmatch(name)}
        others = [i for i in range(len(self.names)) if i not in unused]
        readings = [
            i for i in others if self.holds_numbers[i] and not names.SAMPLE.fullmatch(self.last_names[i])
        ]
        if (value := self._column(names.VALUE)) in readings and self._column(names.MEASURE) is not None:
            readings = [value]  # the table is long already
        elif any(self.names[i] for i in readings) and self.depth == 1:
            readings = [i for i in readings if self.names[i]]  # not a spreadsheet's row numbers
        says_something = (self.body.words | self.body.numeric).any(axis=0) & ~self.body.well.all(
            axis=0
        ).astype(bool)
        chosen = set(readings)
        return readings, [i for i in others if i not in chosen and self.names[i] and says_something[i]]

    def _measures(self, columns: list[int], heading: Heading) -> Cells:
        """Joined from what a reading's row and column say of it, or else the title."""
        parts = [cells for each in _NAMING_ROWS if (cells := self._texts(each)) is not None][:1]
        title = "" if parts else heading.name(self.own_title)
        parts.append(np.array([_measure(self.names[i], title) for i in columns], dtype=object))
        if (wavelengths := self._texts(names.WAVELENGTH)) is not None:
            parts.append(wavelengths + " nm")
        elif "wavelength" in self.across:
            parts.append(self.across["wavelength"][columns])
        elif self.across.keys() == {"temperature"} and not any(self.names[i] for i in columns):
            parts.append(self.across["temperature"][columns])  # a melting curve
        joined: Cells = sum((part + " " for part in parts), np.array("", dtype=object))
        return joined


def _measure(name: str, title: str) -> str:
    if names.SPOT.fullmatch(name):
        return f"{title} {name}"
    return (
        title if not name or names.VALUE.fullmatch(name) or (title and names.MEAN.fullmatch(name)) else name
    )
