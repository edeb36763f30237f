"""Turns away an instrument's export that is no one table, and that `read_plate` can read."""

import re

import pandas as pd

from labtrio.formats.reading.grid import Grid, label_text
from labtrio.schema.errors import LabtrioError

USE_READ_PLATE = (
    "it is a plate's export, with readings that are not one table; "
    "read it with labtrio.read_plate, or with `labtrio plate FILE --out TABLE`"
)
OPENING = 30_000  # characters
_ROWS, _COLUMNS = 200, 14  # of a sheet's opening
_SEPARATOR = r'"?[,;\t]"?'
# Only a file with one of these is looked at further, so that ordinary tables cost and risk nothing.
_MAKERS = re.compile(
    r"##BLOCKS=|Procedure Details|Tecan i-control|SparkControl|Cycle Nr\.|Plate\W+Repeat\W+Barcode"
    r"|Test run no"
    r"|\.skax|Block Type\W+\d|\[Results\]|Plate Number\W+Plate|Chromatic: "
    rf"|(Well{_SEPARATOR}Content|Content{_SEPARATOR}Time|Well Row{_SEPARATOR})"
    rf"|Time{_SEPARATOR}T[^\w,;\t]{{1,2}} "
)
_GRID = re.compile(_SEPARATOR.join(f"0?{column}" for column in range(1, 13)) + r'.*\n\W*"?A\b')
_LEAST_WELLS = 48  # fewer, with no maker's name, may be products A to C over twelve months


def opening_of(grid: Grid) -> str:
    return "\n".join("\t".join(map(label_text, row)) for row in grid.cells[:_ROWS, :_COLUMNS].tolist())


def may_be_export(opening: str) -> bool:
    return bool(_MAKERS.search(opening) or _GRID.search(opening))


def refuse_export(
    data: bytes, opening: str, sheet: str, encoding: str | None, table: pd.DataFrame | None
) -> None:
    """`table` is what was read as a table, if anything. It stands if it holds the readings, row for row."""
    from labtrio.formats.plates import PlateOptions, find_blocks

    try:
        _, blocks = find_blocks(data, PlateOptions(sheet=sheet, encoding=encoding), [])
    except LabtrioError:
        return
    has_maker = bool(_MAKERS.search(opening))
    if not has_maker and max(block.cells.filled.sum() for block in blocks) < _LEAST_WELLS:
        return
    blocks = [block for block in blocks if block.kind == "cq"] or blocks
    if table is not None and len(blocks) == 1 and blocks[0].is_table:
        cells, rows = blocks[0].cells, set(table.attrs.get("lines", ()))
        holds_all = rows >= set(cells.lines[cells.filled].tolist())
        if holds_all and (min(rows) >= cells.lines.min() or not has_maker):
            return
    raise LabtrioError(USE_READ_PLATE)
