"""The sheets of an xlsx or xls workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from labtrio.formats.reading.cell_details import (
    Archive,
    Place,
    column_number,
    xls_percent_cells,
    xlsx_percent_cells,
)
from labtrio.formats.reading.grid import MAX_CELLS, Grid, check_size
from labtrio.schema.errors import LabtrioError

MAX_UNPACKED = 500_000_000
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    ElementTree.ParseError,
    ExpatError,
    RuntimeError,
    EOFError,
    ValueError,
)


def sheet_grids(data: bytes) -> dict[str, Callable[[], Grid]]:
    """Visible sheets come first. None is loaded until it is called for."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        archive = _opened(data) if data.startswith(b"PK") else None
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except (CalamineError, *_DAMAGED) as error:
        raise LabtrioError(
            f"it is damaged, locked by a password, or not an xlsx workbook ({error})"
        ) from None

    def load(name: str) -> Grid:
        try:
            percent = _inspected(archive, name) if archive else xls_percent_cells(data, name)
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        except (CalamineError, *_DAMAGED) as error:
            raise LabtrioError(f"the sheet {name!r} is damaged ({error})") from None
        rows = sheet.to_python(skip_empty_area=False)
        grid = Grid.of(rows, range(1, len(rows) + 1))
        _scale_to_percent(grid, percent)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            if top < len(rows) and left < grid.cells.shape[1]:  # a merged label belongs to each of its rows
                grid.cells[top : bottom + 1, left] = grid.cells[top, left]
        return grid

    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda each: each.visible != SheetVisibleEnum.Visible)
    return {each.name: partial(load, each.name) for each in sheets}


def _opened(data: bytes) -> Archive:
    archive = Archive(io.BytesIO(data))
    if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED:
        raise LabtrioError(
            f"it unpacks to {size / 1e6:,.0f} MB, and the limit is {MAX_UNPACKED / 1e6:,.0f} MB"
        )
    if not archive.holds("xl/workbook.xml"):
        raise LabtrioError(
            "it is an archive but not an xlsx workbook; "
            "save the table as xlsx or CSV, or read RDML with labtrio.read_plate"
        )
    if archive.testzip():  # also catches a part that is larger than it claims
        raise LabtrioError("the workbook is damaged")
    return archive


def _scale_to_percent(grid: Grid, places: Iterable[Place]) -> None:
    """A cell that shows 85.3% holds 0.853, and is read as it would be from a CSV file."""
    height, width = grid.cells.shape
    scaled, fractions_as_text = set(), {}
    for row, column in places:
        cell = grid.cells[row, column] if 0 <= row < height and 0 <= column < width else None
        if type(cell) in (int, float):
            grid.cells[row, column] = float(f"{100 * float(cell or 0):.15g}")  # Excel keeps 15 digits
            scaled.add(column)
        elif isinstance(cell, str) and re.fullmatch(r"\s*0[.,]\d+\s*", cell):
            fractions_as_text[column] = f"line {row + 1} has the text {cell!r}"
    if doubtful := scaled & fractions_as_text.keys():
        raise LabtrioError(
            f"{fractions_as_text[min(doubtful)]} among percentages; type it again with its % sign"
        )


def _inspected(archive: Archive, name: str) -> list[Place]:
    """The sheet's percent cells, once its XML has shown that it is safe to load."""
    xml = _sheet_xml(archive, name)
    _check_span(xml)
    _check_shared_text(archive, xml)
    return xlsx_percent_cells(archive, xml)


def _sheet_xml(archive: Archive, name: str) -> bytes:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[name]
    link_id = {key.rpartition("}")[2]: value for key, value in sheet.items()}["id"]
    target = {link.get("Id"): link.get("Target", "") for link in links}[link_id]
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _check_span(xml: bytes) -> None:
    """The parser would fill memory with a sparse sheet. Only addresses that could pass a limit are sought."""
    beyond_z = set(re.findall(rb' r="([A-Z]{2,})\d+"[^>/]*>', xml))
    width = max((column_number(each.decode()) for each in beyond_z), default=column_number("Z"))
    digits = len(str(MAX_CELLS // width))
    far_rows = re.findall(rb' r="[A-Z]+(\d{%d,})"[^>/]*>' % digits, xml)
    if not far_rows:
        return
    if not beyond_z:
        width = column_number(max(re.findall(rb' r="([A-Z])\d+"[^>/]*>', xml)).decode())
    check_size(max(map(int, far_rows)), width)


def _check_shared_text(archive: Archive, xml: bytes) -> None:
    """One long text that many cells share is copied for each of them."""
    if not archive.holds("xl/sharedStrings.xml"):
        return
    lengths = dict(enumerate(map(len, archive.read("xl/sharedStrings.xml").split(b"</si>"))))
    if max(lengths.values()) * xml.count(b't="s"') <= MAX_UNPACKED:
        return
    size = sum(lengths.get(int(index), 0) for index in re.findall(rb't="s"[^>]*><v>(\d+)', xml))
    if size > MAX_UNPACKED:
        raise LabtrioError(
            f"its text unpacks to {size / 1e6:,.0f} MB; the limit is {MAX_UNPACKED / 1e6:,.0f} MB"
        )
