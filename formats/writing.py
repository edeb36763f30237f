"""Tables to CSV or xlsx files, safe to open in a spreadsheet."""

import io
import os
import re
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.formats.saving import save_files
from labtrio.schema.errors import LabtrioError

# Text that a spreadsheet would run gets an apostrophe in front. So does such text that already has
# apostrophes in front, so that a reader can always take exactly one away. A lone sign runs nothing.
FORMULA = r"'*(?:[=@\t\r]|\s+[=@]|\s*[+-](?![+-]*$|[\d.]+(?:[eE][+-]?\d+)?$))"
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_TEXT = 1_048_575, 16_384, 32_767  # Excel's limits
_NUMBER_WIDTH, _DATE_WIDTH, _WIDEST = 11, 20, 40  # characters; Excel shows #### in a narrower column
_STYLES = {
    "name": {"bold": True},
    "day": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"},
}


def write_table(
    table: pd.DataFrame,
    path: str | os.PathLike[str],
    overwrite: bool = False,
    further: Mapping[str, pd.DataFrame] = {},
) -> None:
    """Write CSV, TSV or xlsx, by the suffix. Another table that is there already may hold results.

    A workbook also gets the `further` sheets.
    """
    target = Path(path)
    suffix = target.suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx"):
        raise LabtrioError(f"cannot write {target.name!r}: the name should end in .csv, .tsv or .xlsx")
    if not target.parent.is_dir():
        raise LabtrioError(f"cannot write {target.name!r}: there is no folder {str(target.parent)!r}")
    save_files({target: table_bytes(table, suffix, further)}, overwrite)


def table_bytes(table: pd.DataFrame, suffix: str, further: Mapping[str, pd.DataFrame] = {}) -> bytes:
    return (
        _workbook(table, further)
        if suffix == ".xlsx"
        else csv_bytes(table, "\t" if suffix == ".tsv" else ",")
    )


def csv_bytes(table: pd.DataFrame, separator: str = ",") -> bytes:
    """Without a byte-order mark, Excel garbles µ and every other letter beyond ASCII."""
    text = csv_text(table, separator)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def csv_text(table: pd.DataFrame, separator: str = ",") -> str:
    runs = re.compile(FORMULA).match

    def spelt(value: Any) -> Any:
        if isinstance(value, str):
            return "'" + value if runs(value) else value
        return value.isoformat() if isinstance(value, date) and value is not pd.NaT else value

    columns = {}
    for index, (_, cells) in enumerate(table.items()):
        if cells.dtype.kind == "M" and (cells.dropna() == cells.dropna().dt.normalize()).all():
            cells = cells.dt.date
        columns[index] = (
            cells.array
            if cells.dtype.kind in "iufb"
            else pd.Series([spelt(cell) for cell in cells.tolist()], dtype=object).array
        )
    header = [spelt(str(name)) for name in table.columns]
    return pd.DataFrame(columns).to_csv(sep=separator, index=False, header=header, lineterminator="\n")


def _workbook(table: pd.DataFrame, further: Mapping[str, pd.DataFrame]) -> bytes:
    from xlsxwriter.exceptions import FileCreateError

    try:
        return _xlsx(table, further)
    except (FileCreateError, OSError) as error:
        raise LabtrioError(f"cannot write a workbook's scratch files: {error}") from None


def _xlsx(table: pd.DataFrame, further: Mapping[str, pd.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    if len(table) > _XLSX_ROWS or table.shape[1] > _XLSX_COLUMNS:
        raise LabtrioError(
            f"a sheet holds {_XLSX_ROWS:,} rows and {_XLSX_COLUMNS:,} columns; write CSV instead"
        )
    content = io.BytesIO()
    with Workbook(content, {"constant_memory": True, "remove_timezone": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same table gives the same bytes
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        for name, each in [(None, table), *further.items()]:
            _write_sheet(book.add_worksheet(name), each, styles)
    return content.getvalue()


def _write_sheet(sheet: Any, table: pd.DataFrame, styles: dict[str, Any]) -> None:
    sheet.freeze_panes(1, 0)
    for column, (name, cells) in enumerate(table.items()):
        least = _DATE_WIDTH if cells.dtype.kind == "M" else _NUMBER_WIDTH
        sheet.set_column(column, column, min(max(len(str(name)) + 2, least), _WIDEST))
        sheet.write_string(0, column, str(name), styles["name"])
    for row, values in enumerate(table.astype(object).itertuples(index=False, name=None), start=1):
        for column, value in enumerate(values):
            if pd.isna(value) is not True:
                _write_cell(sheet, row, column, value, styles)


def _write_cell(sheet: Any, row: int, column: int, value: Any, styles: dict[str, Any]) -> None:
    """By the value's own type, since the library's `write` would take some text for a formula or a link."""
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, bool(value))
    elif isinstance(value, int | float | np.number) and abs(value) != np.inf:
        sheet.write_number(row, column, value)
    elif isinstance(value, date):
        timed = isinstance(value, datetime) and value.time() != datetime.min.time()
        sheet.write_datetime(row, column, value, styles["moment" if timed else "day"])
    elif len(str(value)) > _XLSX_TEXT:
        raise LabtrioError(f"row {row} has a cell of over {_XLSX_TEXT:,} letters; write CSV instead")
    else:
        sheet.write_string(row, column, str(value))
