"""What calamine leaves out of a workbook's cells: percent formats, and formulas without a result."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cached_property
from xml.etree import ElementTree
from xml.parsers import expat

from labtrio.schema.errors import LabtrioError

Place = tuple[int, int]
"""A row and a column, from 0."""

_BUILT_IN_PERCENT = {"9", "10"}  # the number formats 0% and 0.00% (ECMA-376, part 1, 18.8.30)
_FORMULA = re.compile(rb"f(?<=[<:]f)[ >/]")  # starting on the rare letter makes the search quick


class Archive(zipfile.ZipFile):
    """An xlsx file. Like Excel, it finds parts that Bio-Rad's CFX names in lower case or with backslashes."""

    @cached_property
    def _parts(self) -> dict[str, zipfile.ZipInfo]:
        return {each.filename.replace("\\", "/").lower(): each for each in self.infolist()}

    def getinfo(self, name: str) -> zipfile.ZipInfo:
        return self._parts[name.replace("\\", "/").lower()]

    def holds(self, name: str) -> bool:
        return name.lower() in self._parts


def shows_percent(number_format: str) -> bool:
    """A percent sign multiplies by 100, unless it is quoted, escaped or used as padding."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", number_format)


def column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def xls_percent_cells(data: bytes, name: str) -> Iterator[Place]:
    from xlrd import open_workbook

    try:
        book = open_workbook(file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO())
        formats = {key for key, each in book.format_map.items() if shows_percent(each.format_str or "")}
        styles = {index for index, each in enumerate(book.xf_list) if each.format_key in formats}
        sheet = book.sheet_by_name(name)
    except Exception as error:  # xlrd has no one kind of error for a damaged file
        raise LabtrioError(f"its number formats cannot be read ({error}); save it as xlsx") from None
    for row in range(sheet.nrows if styles else 0):
        yield from ((row, at) for at in range(sheet.ncols) if sheet.cell_xf_index(row, at) in styles)


def xlsx_percent_cells(archive: Archive, xml: bytes) -> list[Place]:
    """Refuses the sheet if one of its formulas has never been calculated."""
    cells = _Cells(_percent_styles(archive))
    if cells.percent_styles or _FORMULA.search(xml):
        cells.read(xml)
    without_result = cells.empty_formulas
    if re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")):
        # A library that cannot calculate sets this flag, and saves 0 as every result.
        without_result += [name for at, name in cells.first_zeros.items() if at not in cells.calculated]
    if without_result:
        raise LabtrioError(
            f"cell {without_result[0]} has a formula but no result; recalculate the workbook and save it"
        )
    return cells.percent


def _percent_styles(archive: Archive) -> set[str]:
    if not archive.holds("xl/styles.xml"):
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    formats = (_BUILT_IN_PERCENT - own.keys()) | {key for key, code in own.items() if shows_percent(code)}
    used = styles.iterfind("{*}cellXfs/*")
    return {str(index) for index, style in enumerate(used) if style.get("numFmtId") in formats}


class _Cells:
    """One pass over a sheet's XML. `first_zeros` and `calculated` go by the formulas' columns."""

    def __init__(self, percent_styles: set[str]) -> None:
        self.percent_styles = percent_styles
        self.percent: list[Place] = []
        self.empty_formulas: list[str] = []
        self.first_zeros: dict[int, str] = {}
        self.calculated: set[int] = set()
        self._parser = expat.ParserCreate()
        self._row = self._column = 0
        self._cell: dict[str, str] = {}
        self._result: list[str] = []

    def read(self, xml: bytes) -> None:
        self._parser.StartElementHandler = self._start
        self._parser.Parse(xml, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "row":  # a row or a cell without an address follows the one before it
                self._row, self._column = int(attributes.get("r", self._row + 1)), 0
            case "c":
                self._cell = attributes
                self._column = column_number(attributes.get("r", "").rstrip("0123456789")) or self._column + 1
                if attributes.get("s", "0") in self.percent_styles:
                    self.percent.append((self._row - 1, self._column - 1))
            case "f":  # only a formula's cell is read to its end
                self._parser.EndElementHandler = self._end_in_formula

    def _end_in_formula(self, tag: str) -> None:
        if tag.rpartition(":")[2] == "f":
            self._result = []
            self._parser.CharacterDataHandler = self._result.append
            return
        self._parser.EndElementHandler = self._parser.CharacterDataHandler = None
        if tag.rpartition(":")[2] not in ("v", "c"):  # formatting rules have formulas too
            return
        result = "".join(self._result).strip()
        name = self._cell.get("r", f"{self._column} of row {self._row}")
        if result == "0" and self._cell.get("t", "n") == "n":
            self.first_zeros.setdefault(self._column, name)
        elif result or self._cell.get("t") == "str":
            self.calculated.add(self._column)
        else:
            self.empty_formulas.append(name)
