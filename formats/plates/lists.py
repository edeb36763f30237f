"""Where a sheet lists wells: down a column, across a row, or one table a well. All come out as the first."""

import re
from collections.abc import Iterator

import numpy as np

from labtrio.formats.plates import names
from labtrio.formats.plates.sheet import Sheet
from labtrio.formats.plates.times import TIME_NAME, is_time
from labtrio.formats.plates.well_list import WellList
from labtrio.formats.reading.grid import Cells, Rows
from labtrio.formats.wells import MOST_COLUMNS, ROW_LETTERS, SHAPES, named_well, place_of, well_at
from labtrio.schema.errors import LabtrioError

_MOST_HEAD_ROWS = 6
_LAST_USUAL_ROW = SHAPES[384][0]  # "S1" and "T2" are more often samples than wells
_PLATE_SIZE = re.compile(r"\b(48|96|384|1536)[- ]?(well|fast|alum)", re.IGNORECASE)
_SERIAL = re.compile(r"[A-Za-z]\d+")  # a list that runs from A048 on to A049 is of samples, not of wells
_SETTINGS_LINES = 80  # within which a qPCR export names its block


def name_split_wells(sheet: Sheet) -> None:
    """Where one column has a well's row and the next its column, the second gets the well."""
    for top, column in np.argwhere(sheet.names_row[:, :-1]).tolist():
        if names.COLUMN.fullmatch(sheet.text[top, column + 1]):
            for row in sheet.rows_below(top):
                letter = sheet.letter[row, column] or sheet.whole[row, column]
                if 0 < letter <= len(ROW_LETTERS) and 0 < sheet.whole[row, column + 1] <= MOST_COLUMNS:
                    sheet.well[row, column + 1] = well_at(letter, sheet.whole[row, column + 1])
                elif row > top + _MOST_HEAD_ROWS or sheet.names_row[row, column]:
                    break


def name_numbered_wells(sheet: Sheet, wells: int | None) -> bool:
    """qPCR software may only number the wells, row by row. It returns whether this sheet does."""
    tops = np.argwhere(
        np.isin(sheet.text[:-1, :2], ("Well", "well", "Well Number")) & (sheet.whole[1:, :2] > 0)
    )
    tops = tops[~sheet.taken[tops[:, 0], tops[:, 1]]]
    said = _PLATE_SIZE.search(" ".join(sheet.text[:_SETTINGS_LINES, :2].ravel()))
    for top, column in tops.tolist():
        numbers = sheet.whole[top + 1 :, column]
        numbers = numbers[: np.append(numbers > 0, False).argmin()]
        size = wells or (int(said[1]) if said else 384 if 96 < numbers.max() <= 384 else 0)
        if numbers.max() > size:
            raise LabtrioError(
                f"the wells under line {top + 1} are only numbered, up to {numbers.max()}; "
                "say how many the plate has (--wells)"
            )
        width = SHAPES[size][1]
        named = [well_at((number - 1) // width + 1, (number - 1) % width + 1) for number in numbers.tolist()]
        sheet.well[top + 1 : top + 1 + len(named), column] = named
    return bool(len(tops))


def tables_by_well(sheet: Sheet) -> Iterator[WellList]:
    """Tecan's kinetic run with several readings of each well: the well, its cycles, and the times below."""
    may_be = (sheet.well[:-1, 0] != "") & sheet.words[1:, 0] & (sheet.well[1:, 0] == "")
    for top in np.flatnonzero(may_be).tolist():
        if TIME_NAME.fullmatch(sheet.text[top + 1, 0]) and sheet.whole[top, 1:2].any():
            bottom = top + 1
            while bottom < len(sheet.text) and sheet.readings[bottom].any() and not sheet.well[bottom, 0]:
                bottom += 1
            title = top - 1 if top and " / " in sheet.text[top - 1, 0] else top  # "Cycles / Well"
            sheet.taken[title:bottom] = True
            table = sheet[np.arange(top, bottom)].turned()
            table.text[0, 0] = "Cycle"
            found = WellList(table, 1, np.full(len(table.text) - 1, sheet.well[top, 0], dtype=object))
            found.span = title, bottom
            yield found


def lists_down(sheet: Sheet) -> Iterator[WellList]:
    """Where several columns could be wells, as samples called B1 and B2 could, one named for wells wins."""
    is_well = (sheet.well != "") & ~sheet.taken
    words, filled = sheet.words.sum(axis=1), sheet.filled.sum(axis=1)
    found = []
    for column in np.flatnonzero(is_well.any(axis=0)).tolist():
        # A list goes on over empty rows and remarks, until a line of other names stands between its wells.
        breaks = (filled > 1) & (sheet.words[:, column] | (2 * words > filled)) & ~is_well[:, column]
        breaks |= sheet.taken[:, column] | (sheet.numeric[:, column] & (words > 0) & ~is_well[:, column])
        wells = np.flatnonzero(is_well[:, column])
        for rows in np.split(wells, np.flatnonzero(np.diff(breaks.cumsum()[wells])) + 1):
            head = _head_rows(sheet, rows, column)
            is_named = any(map(_names_wells, sheet.text[head, column]))
            after = sheet.text[rows[-1] + 1 : rows[-1] + 2, column]
            counts_on = any(_SERIAL.fullmatch(each) and not named_well(each) for each in after)
            if is_named or (
                not counts_on and _are_surely_wells(sheet.well[rows, column], sheet.text[head, column])
            ):
                found.append((not is_named, column, head, rows))
    for _, column, head, rows in sorted(found, key=lambda each: each[:2]):
        if not sheet.taken[rows, column].any():
            area = np.ix_(np.concatenate([head, rows]), _own_columns(sheet, head, rows, column))
            sheet.taken[area] = True
            yield WellList(sheet[area], len(head), sheet.well[rows, column])


def _names_wells(name: str) -> bool:
    return bool(names.WELL.fullmatch(name) or names.COLUMN.fullmatch(name))


def _are_surely_wells(wells: Cells, head: Cells) -> bool:
    """Without a name to say so, they must be different wells of a usual plate, or stand under times."""
    if any(TIME_NAME.fullmatch(name) for name in head):
        return True
    if len(wells) < 2 or any(names.SAMPLE.fullmatch(name) for name in head):
        return False
    return len(set(wells)) == len(wells) and min(map(place_of, wells))[0] <= _LAST_USUAL_ROW


def _head_rows(sheet: Sheet, rows: Rows, column: int) -> Rows:
    """The rows above the first well that fill most of the columns that the wells' rows do."""
    used = np.asarray(sheet.filled[rows].any(axis=0))
    used[column] = False
    head: list[int] = []
    is_named = False
    for row in sheet.rows_above(rows[0])[:_MOST_HEAD_ROWS]:
        name = sheet.text[row, column]
        is_wide = 2 * (sheet.filled[row] & used).sum() >= max(used.sum(), 1)
        is_apart = head and row < head[-1] - 1 and not _names_wells(name)
        is_setting = name.endswith(":") or (is_named and (name.isalpha() or not TIME_NAME.fullmatch(name)))
        if not (is_wide or head) and _names_wells(sheet.text[row - 1, column]):
            continue  # units under a few of the names
        if not is_wide or is_apart or is_setting or sheet.taken[row, column] or sheet.well[row, column]:
            break
        head.append(row)
        is_named |= _names_wells(name)
    return np.array(head[::-1], dtype=np.intp)


def _own_columns(sheet: Sheet, head: Rows, rows: Rows, column: int) -> Rows:
    """Of lists that stand side by side, each reaches to the next column of wells with the same name."""
    used = sheet.filled[np.concatenate([head, rows])].any(axis=0) & ~sheet.taken[rows[0]]
    same_name = (sheet.text[head] == sheet.text[head, column][:, None]).all(axis=0)
    twins = np.flatnonzero(same_name & (sheet.well[rows[0]] != ""))
    if len(later := twins[twins > column]):
        used[later[0] :] = False
    return np.flatnonzero(used)


def lists_across(sheet: Sheet) -> Iterator[WellList]:
    """A line of wells, with a row under it for each time or each measure."""
    is_well = (sheet.well != "") & ~sheet.taken
    has_numbers = (sheet.numeric & ~is_well).any(axis=1)
    for top in np.flatnonzero(is_well.any(axis=1) & ~has_numbers).tolist():
        columns = np.flatnonzero(is_well[top])
        left_names = sheet.text[top, : columns[0]]
        is_timed = any(TIME_NAME.fullmatch(name) or names.CYCLE.fullmatch(name) for name in left_names)
        is_line = 2 * len(columns) > sheet.filled[top, columns[0] :].sum()
        if is_line and not sheet.taken[top, columns[0]] and (is_timed or _are_many(sheet.well[top, columns])):
            rows = _rows_under(sheet, top, columns)
            if sheet.numeric[np.ix_(rows, columns)].any():
                left = np.flatnonzero(sheet.filled[[top, *rows], : columns[0]].any(axis=0))
                area = np.ix_(np.array([top, *rows]), np.concatenate([left, columns]))
                sheet.taken[top : rows[-1] + 1, : columns[-1] + 1] = True
                yield WellList(sheet[area].turned(), len(left), sheet.well[top, columns])


def _are_many(wells: Cells) -> bool:
    return len(set(wells)) > 2 and min(map(place_of, wells))[0] <= _LAST_USUAL_ROW


def _rows_under(sheet: Sheet, top: int, columns: Rows) -> Rows:
    """They end at a title or another line of wells. A stopped run's rows hold a time and no reading."""
    rows: list[int] = []
    last = 0  # the number of readings in the latest row that had some
    left = slice(columns[0])
    for row in sheet.rows_below(top):
        readings, words = sheet.readings[row, columns].sum(), sheet.words[row, columns].sum()
        is_timed = sheet.numeric[row, left].any() or any(map(is_time, sheet.text[row, left]))
        follows = not rows or row == rows[-1] + 1
        if words > readings:  # only the first rows may name the samples
            belongs = not last and not sheet.well[row, columns].all() and 2 * words > len(columns)
        elif readings:
            belongs = follows or 2 * readings >= last
        else:
            belongs = is_timed and follows and not _is_title(sheet, row)
        if not belongs or sheet.taken[row, columns[0]]:
            break
        rows.append(row)
        last = readings or last
    return np.array(rows, dtype=np.intp)


def _is_title(sheet: Sheet, row: int) -> bool:
    """Gen5 may call a read "600"."""
    below = sheet.rows_below(row)[:1]
    return len(sheet.cells_of(row)) == 1 and bool((sheet.well[below] != "").any() or sheet.taken[below].any())
