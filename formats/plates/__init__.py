"""Exports of plate readers and qPCR instruments, as one row for each reading.

Makers arrange readings in only a few shapes: a grid, or a list with the wells down or across. So the reader
looks for those shapes in any file, and names each block from the lines above it.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from labtrio.formats.plates.finding import blocks_in, grids_in, unread_lines
from labtrio.formats.plates.layouts import joined, listed_map, map_of, with_own_map
from labtrio.formats.plates.rdml import rdml_in, rdml_rows
from labtrio.formats.plates.readings import (
    COLUMNS,
    cells_of,
    decimal_mark,
    told_apart,
    typed_labels,
    with_numbers,
)
from labtrio.formats.plates.sheet import Block, Sheet, ways_to_split
from labtrio.formats.reading import Options, from_file, table_in
from labtrio.formats.reading.grid import Grid
from labtrio.formats.reading.region import line_ranges
from labtrio.schema.base import Typed, validated
from labtrio.schema.errors import LabtrioError

MAX_BYTES = 50_000_000
_PROGRAMS = {  # by the suffixes of their own files, which only they can read
    ".xpt": "Gen5",
    ".pda": "SoftMax Pro",
    ".sda": "SoftMax Pro",
    ".ruc": "MARS",
    ".skax": "SkanIt",
    ".eds": "QuantStudio",
    ".pcrd": "CFX Maestro",
}
FilePath = str | os.PathLike[str]


class PlateOptions(Typed):
    """What settles an export that could be read in more than one way."""

    sheet: str | int | None = Field(None, description="Read only this sheet, by name or by number from 1.")
    encoding: str | None = Field(None, description="Such as cp1252; by default it is detected.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    wells: Literal[48, 96, 384, 1536] | None = Field(
        None, description="The plate's size, if wells are only numbered."
    )
    time_unit: Literal["s", "min", "h", "d"] | None = Field(None, description="For times that name no unit.")


def read_plate(
    path: FilePath, layout: FilePath | pd.DataFrame | None = None, **options: object
) -> pd.DataFrame:
    """One row a reading: `plate`, `well` ("B7"), `measure`, `time` (seconds, or empty) and `value`.

    `cycle`, `flag` (what stood in place of an empty value, such as "Undetermined") and the file's own labels
    follow where it has them. `layout` is a plate map, as grids or as a list of wells, and its columns are
    joined on. Further keywords are `sheet`, `encoding`, `decimal`, `wells` and `time_unit`.
    `attrs["notes"]` says what was left out.
    """
    chosen = validated(PlateOptions, options)
    file = Path(path)
    try:
        readings = from_file(file, MAX_BYTES, lambda data: readings_in(data, chosen))
    except LabtrioError:
        if not (program := _PROGRAMS.get(file.suffix.lower())) or not file.is_file():
            raise
        raise LabtrioError(
            f"{file}: it is {program}'s own file; export it from there as text or xlsx"
        ) from None
    return readings if layout is None else with_layout(readings, layout)


def with_layout(readings: pd.DataFrame, layout: FilePath | pd.DataFrame) -> pd.DataFrame:
    notes = list(readings.attrs.get("notes", ()))
    table = joined(readings, read_layout(layout), notes)
    table.attrs = {"notes": tuple(notes)}
    return table


def readings_in(data: bytes, options: PlateOptions) -> pd.DataFrame:
    """As `read_plate`, from a file's contents."""
    notes: list[str] = []
    sheets, blocks = find_blocks(data, options, notes)
    if is_cq := any(block.kind == "cq" for block in blocks):
        blocks = [block for block in blocks if block.kind == "cq"]  # the rest are the curves behind them
    else:
        notes += [f"Left out: {each}." for each in _unread(sheets)]
    _name_plates(blocks)
    cells = cells_of([block for block in blocks if block.kind != "labels"])
    mark = options.decimal or decimal_mark(cells, sheets[0].separator, is_cq)
    table = _tidied(told_apart(with_numbers(cells, mark, options.time_unit, notes), notes), mark)
    if maps := [block for block in blocks if block.kind == "labels"]:
        table = with_own_map(table, typed_labels(map_of(maps), mark))
    table.attrs = {"notes": tuple(notes)}
    return table


def find_blocks(data: bytes, options: PlateOptions, notes: list[str]) -> tuple[list[Sheet], list[Block]]:
    xml = rdml_in(data)
    ways = [[Sheet.of("", Grid.of(rdml_rows(xml), None))]] if xml else None
    causes = []
    for sheets in ways or ways_to_split(data, options.encoding, options.sheet):
        blocks, faults = _blocks_of_all(sheets, options.wells)
        if any(block.kind != "labels" for block in blocks):
            notes += [f"Left out {each}." for each in faults]
            return sheets, blocks
        causes += [f"in {each}" for each in faults]
        causes += [f"{each}; export it with row and column labels" for each in _unread(sheets)]
        if blocks:
            causes.append("it labels wells but holds no readings; a plate map is given as the layout")
    causes.append(
        "it has no readings in a grid of lettered rows and numbered columns, or by wells such as B7"
    )
    raise LabtrioError(causes[0])


def _blocks_of_all(sheets: list[Sheet], wells: int | None) -> tuple[list[Block], list[str]]:
    """And why any sheet could not be read. People add sheets of their own to an export."""
    blocks, faults = [], []
    for sheet in sheets:
        try:
            blocks += blocks_in(sheet, wells)
        except LabtrioError as error:
            if len(sheets) == 1:
                raise
            sheet.taken[:] = True
            faults.append(f"the sheet {sheet.name!r}: {error}")
    return blocks, faults


def _name_plates(blocks: list[Block]) -> None:
    """A plate that has no name gets its sheet's, where there are several, or else is plate 1."""
    unnamed = [block for block in blocks if isinstance(block.plate, str) and not block.plate]
    sheets = {block.cells.name for block in unnamed if block.kind != "labels"}
    for block in unnamed:
        block.plate = block.cells.name if len(sheets) > 1 else "1"


def _unread(sheets: list[Sheet]) -> Iterator[str]:
    for sheet in sheets:
        if len(lines := unread_lines(sheet)):
            where = line_ranges(lines) + (f" of the sheet {sheet.name!r}" if sheet.name else "")
            yield f"nothing says which wells the numbers on {where} are from"


def _tidied(cells: pd.DataFrame, mark: str) -> pd.DataFrame:
    table = cells[COLUMNS].astype(dict.fromkeys(["plate", "well", "measure"], "str"))
    if cells["cycle"].nunique() > 1:
        table["cycle"] = cells["cycle"].astype("Int64")
    if (cells["flag"] != "").any():
        table["flag"] = cells["flag"].where(cells["flag"] != "").astype("str")
    names = [name for name in cells.columns if name.startswith(" ") and name[1:] not in table.columns]
    if names:
        labels = typed_labels(cells[names].rename(columns=str.lstrip), mark)
        table = table.join(labels.dropna(axis=1, how="all"))
    return table.reset_index(drop=True)


def read_layout(layout: FilePath | pd.DataFrame) -> pd.DataFrame:
    """A plate map's labels, indexed by plate ("" if it names none) and well."""
    if not isinstance(layout, pd.DataFrame):
        return from_file(Path(layout), MAX_BYTES, _layout_in)
    listed = listed_map(layout)
    return (
        _layout_in(layout.to_csv(index=not isinstance(layout.index, pd.RangeIndex)).encode())
        if listed is None
        else listed
    )


def _layout_in(data: bytes) -> pd.DataFrame:
    for sheets in ways_to_split(data, None, None):
        if blocks := [block for sheet in sheets for block in grids_in(sheet)]:
            return typed_labels(map_of(blocks), None, sheets[0].separator)
    listed = listed_map(table_in(data, Options()))
    if listed is None:
        raise LabtrioError("a layout needs grids of lettered rows and numbered columns, or a column of wells")
    return listed
