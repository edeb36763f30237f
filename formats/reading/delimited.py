"""Text with commas, semicolons, tabs, bars or spaces between its cells."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from labtrio.formats.reading.grid import MAX_CELLS, Grid, check_size, is_value
from labtrio.schema.errors import LabtrioError

_SEPARATORS = ",;\t|"
_DECIMAL_COMMA_COLUMN = re.compile(r"[^,\n]*(\n *(-?\d+(,\d+)?)?)+")
_OPENING, _LONG_FILE = 6000, 20_000  # characters
_SAMPLED_LINES, _SAMPLED_WIDTH = 120, 400  # detection is slow, and more does not change its answer
_FOOTER_LINES = 3  # the last lines may be notes, which have no separator
_END = "\0"  # no decoded text holds it, so it shows whether the last quote was closed


def delimited_grid(text: str) -> Grid:
    line_breaks = text.count("\n")
    check_size(line_breaks - 1, 1)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text):  # Excel's own way to say it
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _separator(text)
    if (separators := text.count(separator)) > MAX_CELLS:
        check_size(line_breaks + 1, separators // (line_breaks + 1) + 1)
    if separator == " ":
        return _parsed("\n".join(line.rstrip() for line in text.split("\n")), separator)
    if '"' in text or f"{separator} " in text:
        return _parsed(text, separator)
    return _split(text, separator)


def _split(text: str, separator: str) -> Grid:
    """With no quotes and no padding there is nothing for a parser to do, and splitting is faster."""
    lengths = np.array([line.count(separator) + 1 for line in text.split("\n")])
    cells = text.replace("\n", separator).split(separator)
    return Grid.of_cells(cells, lengths, range(1, len(lengths) + 1), separator)


def _parsed(text: str, separator: str) -> Grid:
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    rows: list[Sequence[str]] = []
    lines, line = [], 1
    try:
        for row in reader:
            spans_lines = reader.line_num > line
            if spans_lines and _has_open_quote(row, separator, len(rows[-1]) if rows else 0):
                raise LabtrioError(f"line {line} opens a quote that is never closed")
            rows.append(tuple(row))  # the garbage collector soon stops tracking tuples
            lines.append(line)
            line = reader.line_num + 1
    except csv.Error:
        limit = csv.field_size_limit()
        raise LabtrioError(
            f"line {line} has an unclosed quote, or a cell of over {limit:,} letters"
        ) from None
    return Grid.of(rows[:-1], lines[:-1], separator)


def _has_open_quote(row: Sequence[str], separator: str, width: int) -> bool:
    """A cell may hold line breaks, but not the file's end, nor whole rows of the table's `width`."""
    for cell in row:
        line_breaks = cell.count("\n")
        holds_rows = width > 2 and line_breaks and cell.count(separator) == (width - 1) * line_breaks
        if holds_rows or _END in cell:
            return True
    return False


def _separator(text: str) -> str:
    """CleverCSV chooses among the marks. It cannot tell a table with none from one that spaces divide."""
    lines = _sample(text)
    unquoted = re.sub(r'"[^"]*"', '""', "".join(lines))
    marks = [mark for mark in _SEPARATORS if mark in unquoted]
    if marks == [","] and _DECIMAL_COMMA_COLUMN.fullmatch(text[:_OPENING].strip()):
        return ";"
    middle = len(lines) // 2  # what follows it is past any title
    if set(marks).isdisjoint("".join(lines[middle:])):
        if _is_spaced(lines[middle:], text):
            return " "
        return marks[0] if marks else ","
    marks = _without_decimal_comma(marks, unquoted.splitlines()[middle:])
    return marks[0] if len(marks) == 1 else _detected(unquoted, marks)


def _detected(sample: str, marks: list[str]) -> str:
    from clevercsv import Detector

    shortened = "\n".join(line[:_SAMPLED_WIDTH] for line in sample.splitlines())
    dialect = Detector().detect(shortened, delimiters=marks)
    return str(dialect.delimiter) if dialect and dialect.delimiter else max(marks, key=sample.count)


def _without_decimal_comma(marks: list[str], body: list[str]) -> list[str]:
    """CleverCSV would split 1,5;2,5 at its commas if the column names had commas too."""
    above_footer = body[:-_FOOTER_LINES] or body
    others = [mark for mark in marks if mark != "," and all(mark in line for line in above_footer)]
    only_between_digits = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in body)
    return others if others and only_between_digits else marks


def _sample(text: str) -> list[str]:
    """Lines from the middle of a long file, which is past any preamble."""
    start = text.find("\n", len(text) // 2) + 1 if len(text) > _LONG_FILE else 0
    lines = islice(io.StringIO(text[start : start + 10 * _LONG_FILE]), _SAMPLED_LINES)
    return [line for line in lines if line.strip()] or [text]


def _is_spaced(body: list[str], text: str) -> bool:
    """Whether rows of equally many words end in a number, under a line of as many names."""
    rows = [line.split() for line in body]
    width = len(rows[0])
    if width < 2 or not all(len(row) == width and is_value(row[-1]) for row in rows):
        return False
    opening = (line.split() for line in text[:_OPENING].split("\n"))
    return any(len(names) == width and not any(map(is_value, names)) for names in opening)
