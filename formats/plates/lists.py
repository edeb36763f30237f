"""Readings listed by well, with the wells down a column or across a row. One is the other, turned."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labtrio.formats.plates.headings import (
    CYCLE_NAME,
    MAP_TITLE,
    PLATE_NAME,
    TEMPERATURE_NAME,
    WAVELENGTH_NAME,
    Heading,
)
from labtrio.formats.plates.sheet import Block, Sheet
from labtrio.formats.plates.times import TIME_NAME, is_time, with_unit
from labtrio.formats.plates.wells import MOST_COLUMNS, place_of, well_at
from labtrio.formats.reading.grid import Cells, Rows

WELL_NAME = re.compile(
    r"<>|(\w+[ _.]?)?wells?([ _.]?(positions?|id|name|location))?|pos(ition)?\.?", re.IGNORECASE
)
ROW_NAME = re.compile(r"(well|plate)?[ _.]?row", re.IGNORECASE)
COLUMN_NAME = re.compile(r"(well|plate)?[ _.]?col(umn)?", re.IGNORECASE)
# QuantStudio writes the second letter of Ct in Cyrillic.
_CQ_NAME = re.compile(r"c[qtpт]|crt|c\([tq]\)|c[qt][ _]?(value|\(.{1,5}\))", re.IGNORECASE)
_VALUE_NAME = re.compile(r"value|results?( .*)?|signal|reading|abs|rfu|rlu", re.IGNORECASE)
_MEASURE_NAME = re.compile(r"measure|label|channel|read", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    rf"{WELL_NAME.pattern}|{ROW_NAME.pattern}|{COLUMN_NAME.pattern}|{TEMPERATURE_NAME.pattern}"
    r"|group|scan[xy]|flashes.*|meastime"
    r"|(well )?(index|number)|no\.?|#|count|n|st(d|andard)?\W*dev\w*|sd|%? ?cv\W*",
    re.IGNORECASE,
)
_LABEL_NAME = re.compile(r"sample([ _]?(name|id))?|name|content|conc/dil|conc(entration)?\b.*", re.IGNORECASE)
# What a qPCR export says of a well besides its Cq, under one name for all makers.
_QPCR_LABELS = {
    "sample": re.compile(r"sample([ _]?name)?|(well )?name", re.IGNORECASE),
    "target": re.compile(r"(target|detector|gene)([ _]?name)?", re.IGNORECASE),
    "dye": re.compile(r"fluor(ophore)?|reporter|dye", re.IGNORECASE),
    "task": re.compile(r"task|content|(well |sample )?type", re.IGNORECASE),
    "quantity": re.compile(r"(starting )?quantity( \(sq\))?|sq|qty", re.IGNORECASE),
    "omit": re.compile("omit", re.IGNORECASE),
}
_MOST_HEAD_ROWS = 6
_LAST_USUAL_ROW = 16  # of a plate of 384 wells; "S1" and "T2" are more often samples than wells


@dataclass
class WellList:
    """A table whose rows are wells, below `depth` rows that say what its columns hold."""

    table: Sheet
    depth: int
    wells: Cells

    def __post_init__(self) -> None:
        self.span = int(self.table.lines.min()) - 1, int(self.table.lines.max())
        self.head, self.body = self.table[: self.depth], self.table[self.depth :]
        self.holds_numbers = self.body.readings.sum(axis=0) > self.body.words.sum(axis=0)
        self.over: dict[str, Cells] = {}  # the time, cycle or wavelength of each column
        naming = [row for row in range(self.depth) if not self._take_scale(row)]
        self.names = [" ".join(dict.fromkeys(filter(None, cells))) for cells in self.head.text[naming].T]
        self.last_names = list(self.head.text[naming[-1]]) if naming else self.names

    def _take_scale(self, row: int) -> bool:
        """Whether this row of the head is one of times, cycles or the like, and not one of names."""
        cells = self.head.text[row]
        scale = self.holds_numbers & (self.head.numeric[row] | np.array([is_time(cell) for cell in cells]))
        if 2 * scale.sum() < (self.holds_numbers & self.head.filled[row]).sum() or not scale.any():
            return False
        first = int(scale.argmax())
        name = next((cell for cell in cells[:first][::-1] if cell), "")
        values = np.where(scale, cells, "")
        if TIME_NAME.fullmatch(name) or (is_time(cells[first]) and "time" not in self.over):
            self.over["time"] = np.array([with_unit(cell, name) for cell in values], dtype=object)
        elif CYCLE_NAME.fullmatch(name):
            self.over["cycle"] = values
        elif TEMPERATURE_NAME.fullmatch(name):
            self.over["temperature"] = np.where(scale, values + " °C", "")
        elif WAVELENGTH_NAME.fullmatch(name):
            self.over["wavelength"] = np.where(scale, values + " nm", "")
        else:
            return self.depth > 1 and row == 0 and not name  # a spreadsheet's row numbers
        return True

    def _column(self, pattern: re.Pattern[str]) -> int | None:
        found = [i for i, name in enumerate(self.last_names) if pattern.fullmatch(name)]
        return next((i for i in found if self.body.filled[:, i].any()), None)

    def _texts(self, pattern: re.Pattern[str]) -> Cells | None:
        column = self._column(pattern)
        return None if column is None else self.body.text[:, [column]]

    def blocks(self, heading: Heading) -> Iterator[Block]:
        cq = [i for i, name in enumerate(self.last_names) if _CQ_NAME.fullmatch(name)]
        block = self._cq_block(cq[0]) if cq else self._readings_block(heading)
        plates = self._texts(PLATE_NAME)
        block.plate = heading.plate if plates is None else plates
        yield block

    def _cq_block(self, column: int) -> Block:
        said = {name: self._texts(pattern) for name, pattern in _QPCR_LABELS.items()}
        labels = {name: cells for name, cells in said.items() if cells is not None}
        if "omit" in labels and {str(cell).lower() for cell in labels["omit"].flat} <= {"false", ""}:
            del labels["omit"]
        nothing = np.full((len(self.wells), 1), "", dtype=object)
        target, dye = labels.get("target", nothing), labels.get("dye", nothing)
        cells = self.body[:, [column]]
        # A well that was set up and has no Cq did not amplify, which is a result.
        cells.text[~cells.filled & ((target != "") | (dye != ""))] = "Undetermined"
        measures = "Cq " + np.where(target != "", target, dye).astype(object)
        return Block(cells[:], self.wells[:, None], measures, labels=labels, kind="cq")

    def _readings_block(self, heading: Heading) -> Block:
        keys = [PLATE_NAME, TIME_NAME, CYCLE_NAME, WAVELENGTH_NAME, _MEASURE_NAME, _QPCR_LABELS["target"]]
        taken = {self._column(pattern) for pattern in keys} | {self._column(_QPCR_LABELS["dye"])}
        others = [
            i for i, name in enumerate(self.last_names) if i not in taken and not _BOOKKEEPING.fullmatch(name)
        ]
        columns = self._value_columns(others)
        labels = {
            self.names[i]: self.body.text[:, [i]]
            for i in others
            if i not in columns and self.names[i] and not self.table.well[self.depth :, i].all()
            if not self.holds_numbers[i] or not self.over
        }
        block = Block(
            self.body[:, columns], self.wells[:, None], self._measures(columns, heading), labels=labels
        )
        if MAP_TITLE.fullmatch(heading.title) or MAP_TITLE.fullmatch(self.table.name):
            block.kind = "labels"
        block.time, block.cycle = heading.time, heading.cycle
        if (column := self._column(TIME_NAME)) is not None:
            name = self.last_names[column]
            block.time = np.array(
                [[with_unit(cell, name)] for cell in self.body.text[:, column]], dtype=object
            )
        if (cycles := self._texts(CYCLE_NAME)) is not None:
            block.cycle = cycles
        block.time = self.over["time"][columns] if "time" in self.over else block.time
        block.cycle = self.over["cycle"][columns] if "cycle" in self.over else block.cycle
        return block

    def _value_columns(self, columns: list[int]) -> list[int]:
        numeric = [
            i for i in columns if self.holds_numbers[i] and not _LABEL_NAME.fullmatch(self.last_names[i])
        ]
        named_value = [i for i in numeric if self.last_names[i].lower() == "value"]
        return named_value if named_value and self._column(_MEASURE_NAME) is not None else numeric

    def _measures(self, columns: list[int], heading: Heading) -> Cells:
        """Joined from what its column and its row say of a reading, or else the title."""
        by_row = [self._texts(each) for each in (_MEASURE_NAME, _QPCR_LABELS["target"], _QPCR_LABELS["dye"])]
        parts = [cells for cells in by_row if cells is not None][:1]
        names = np.array([self.names[i] for i in columns], dtype=object)
        names[[name.lower() == "value" for name in names]] = ""
        parts.append(names if parts else np.where(names == "", heading.title, names))
        if (wavelengths := self._texts(WAVELENGTH_NAME)) is not None:
            parts.append(wavelengths + " nm")
        elif "wavelength" in self.over:
            parts.append(self.over["wavelength"][columns])
        elif self.over.keys() == {"temperature"} and not names.any():  # a melting curve
            parts.append(self.over["temperature"][columns])
        joined: Cells = sum((part + " " for part in parts), np.array("", dtype=object)) + heading.wavelength
        return joined


def name_split_wells(sheet: Sheet) -> None:
    """Where a table has one column for a well's row and the next for its column, the second gets the well."""
    may_be = sheet.words[:-1, :-1] & sheet.words[:-1, 1:]
    for top, column in np.argwhere(may_be).tolist():
        names = sheet.text[top, column : column + 2]
        if ROW_NAME.fullmatch(names[0]) and COLUMN_NAME.fullmatch(names[1]):
            for row in sheet.rows_below(top):
                letter = sheet.letter[row, column] or sheet.whole[row, column]
                if 0 < letter <= 32 and 0 < sheet.whole[row, column + 1] <= MOST_COLUMNS:
                    sheet.well[row, column + 1] = well_at(letter, sheet.whole[row, column + 1])
                elif row > top + _MOST_HEAD_ROWS:
                    break


def lists_down(sheet: Sheet) -> Iterator[WellList]:
    """Where several columns could be wells, as samples called B1 and B2 could, one named for wells wins."""
    is_well = (sheet.well != "") & ~sheet.taken
    found = []
    for column in np.flatnonzero(is_well.any(axis=0)).tolist():
        for rows in _runs(sheet, column, np.flatnonzero(is_well[:, column])):
            head = _head_rows(sheet, rows, column)
            is_named = any(_names_wells(cell) for cell in sheet.text[head, column])
            if is_named or (
                len(head) and _are_surely_wells(sheet.well[rows, column], sheet.text[head, column])
            ):
                found.append((not is_named, column, head, rows))
    for _, column, head, rows in sorted(found, key=lambda each: each[:2]):
        if not sheet.taken[rows, column].any():
            area = np.ix_(np.concatenate([head, rows]), _own_columns(sheet, head, rows, column))
            sheet.taken[area] = True
            yield WellList(sheet[area], len(head), sheet.well[rows, column])


def _names_wells(name: str) -> bool:
    return bool(WELL_NAME.fullmatch(name) or COLUMN_NAME.fullmatch(name))


def _are_surely_wells(wells: Cells, names: Cells) -> bool:
    """Without a name to say so, they must be several different wells of a usual plate."""
    places = [place_of(well) for well in set(wells)]
    is_label = any(_LABEL_NAME.fullmatch(name) for name in names)
    return len(places) == len(wells) > 1 and min(places)[0] <= _LAST_USUAL_ROW and not is_label


def _runs(sheet: Sheet, column: int, rows: Rows) -> list[Rows]:
    """A list goes on over empty rows and remarks, until other numbers or names stand between its wells."""
    is_break = sheet.filled.sum(axis=1) > 1 if len(rows) > 1 else np.zeros(len(sheet.text), dtype=bool)
    is_break &= sheet.words[:, column] | (sheet.words.sum(axis=1) > sheet.readings.sum(axis=1))
    is_break[rows] = False
    return np.split(rows, np.flatnonzero(np.diff(is_break.cumsum()[rows])) + 1)


def _head_rows(sheet: Sheet, rows: Rows, column: int) -> Rows:
    """The rows above the first well that fill most of the columns that the wells' rows do."""
    used = np.asarray(sheet.filled[rows].any(axis=0))
    used[column] = False
    head: list[int] = []
    for row in sheet.rows_above(rows[0])[:_MOST_HEAD_ROWS]:
        is_wide = 2 * (sheet.filled[row] & used).sum() >= max(used.sum(), 1)
        is_apart = head and row < head[-1] - 1
        if not is_wide or is_apart or sheet.taken[row, column] or sheet.well[row, column]:
            break
        head.append(row)
        if _names_wells(sheet.text[row, column]) and not _has_scale_above(sheet, row, column):
            break
    return np.array(head[::-1], dtype=np.intp)


def _has_scale_above(sheet: Sheet, row: int, column: int) -> bool:
    name = sheet.text[row - 1, column] if row else ""
    return (
        bool(name)
        and name.lower() != "time"
        and bool(TIME_NAME.fullmatch(name) or TEMPERATURE_NAME.fullmatch(name))
    )


def _own_columns(sheet: Sheet, head: Rows, rows: Rows, column: int) -> Rows:
    """Of lists that stand side by side, each reaches to the next column of wells with the same name."""
    used = sheet.filled[np.concatenate([head, rows])].any(axis=0) & ~sheet.taken[rows[0]]
    twins = np.flatnonzero(
        (sheet.text[head[-1]] == sheet.text[head[-1], column]) & (sheet.well[rows[0]] != "")
    )
    if len(later := twins[twins > column]):
        used[later[0] :] = False
    return np.flatnonzero(used)


def lists_across(sheet: Sheet) -> Iterator[WellList]:
    """A line of wells, with a row under it for each time or each measure."""
    is_well = (sheet.well != "") & ~sheet.taken
    for top in np.flatnonzero(is_well.any(axis=1)).tolist():
        columns = np.flatnonzero(is_well[top])
        names = sheet.text[top, : columns[0]]
        is_timed = any(TIME_NAME.fullmatch(name) or CYCLE_NAME.fullmatch(name) for name in names)
        is_line = 2 * len(columns) > sheet.filled[top, columns[0] :].sum() and not sheet.numeric[top].any()
        if is_line and not sheet.taken[top, columns[0]] and (is_timed or _are_many(sheet.well[top, columns])):
            rows = _rows_under(sheet, top, columns)
            if sheet.numeric[np.ix_(rows, columns)].any():
                left = np.flatnonzero(sheet.filled[[top, *rows], : columns[0]].any(axis=0))
                area = np.ix_(np.array([top, *rows]), np.concatenate([left, columns]))
                sheet.taken[area] = True
                yield WellList(sheet[area].turned(), len(left), sheet.well[top, columns])


def _are_many(wells: Cells) -> bool:
    return len(set(wells)) > 2 and min(map(place_of, wells))[0] <= _LAST_USUAL_ROW


def _rows_under(sheet: Sheet, top: int, columns: Rows) -> Rows:
    """They end at a title or another line of wells. A stopped run's rows hold a time and no reading."""
    rows: list[int] = []
    has_readings = False
    for row in sheet.rows_below(top):
        readings, words = sheet.readings[row, columns].sum(), sheet.words[row, columns].sum()
        is_scale = (
            any(is_time(cell) for cell in sheet.text[row, : columns[0]])
            or sheet.numeric[row, : columns[0]].any()
        )
        if words > readings:  # only the first rows may name the samples
            belongs = not has_readings and not sheet.well[row, columns].all() and 2 * words > len(columns)
        elif rows and row > rows[-1] + 1:
            belongs = 2 * readings >= sheet.readings[rows[-1], columns].sum() > 0
        else:
            belongs = readings > 0 or (
                is_scale
                and sheet.filled[row, : columns[0]].sum() > sheet.words[row].sum() - 1
                and sheet.filled[row].sum() > 1
            )
        if not belongs or sheet.taken[row, columns[0]]:
            break
        rows.append(row)
        has_readings |= readings > 0
    return np.array(rows, dtype=np.intp)
