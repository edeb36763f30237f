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
_END = "\0"  # no decoded text holds it, so it shows whether the last quote was closed


def delimited_grid(text: str) -> Grid:
    check_size(text.count("\n") - 1, 1)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _separator(text)
    if text.count(separator) > MAX_CELLS:
        check_size(text.count("\n") + 1, text.count(separator) // (text.count("\n") + 1) + 1)
    if separator == " ":
        text = "\n".join(line.rstrip() for line in text.split("\n"))

    if '"' not in text and f"{separator} " not in text and separator != " ":  # nothing for a parser to do
        lengths = np.array([line.count(separator) + 1 for line in text.split("\n")])
        cells = text.replace("\n", separator).split(separator)
        return Grid.of_cells(cells, lengths, range(1, len(lengths) + 1), separator)

    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    rows: list[Sequence[str]] = []
    lines, line = [], 1
    try:
        for row in reader:
            # A cell may hold line breaks, but not whole rows.
            if reader.line_num > line and any(_swallows_rows(cell, separator, rows[-1:]) for cell in row):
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


def _swallows_rows(cell: str, separator: str, previous: list[Sequence[str]]) -> bool:
    needed = len(previous[0]) - 1 if previous else 0
    inner = cell.split("\n")
    return _END in cell or (
        needed > 1 and len(inner) > 1 and cell.count(separator) == needed * (len(inner) - 1)
    )


def _separator(text: str) -> str:
    """CleverCSV chooses among the marks. It cannot tell a table with none from one that spaces divide."""
    lines = _sample(text)
    bare = re.sub(r'"[^"]*"', '""', "".join(lines))
    present = [each for each in _SEPARATORS if each in bare]
    if present == [","] and _DECIMAL_COMMA_COLUMN.fullmatch(text[:_OPENING].strip()):
        return ";"
    body = lines[len(lines) // 2 :]
    if not any(each in line for each in present for line in body):
        return " " if _is_spaced(body, text) else (present or [","])[0]
    present = _without_decimal_comma(present, bare.splitlines()[len(lines) // 2 :])
    if len(present) == 1:
        return present[0]
    from clevercsv import Detector

    shortened = "\n".join(line[:_SAMPLED_WIDTH] for line in bare.splitlines())
    dialect = Detector().detect(shortened, delimiters=present)
    return str(dialect.delimiter) if dialect and dialect.delimiter else max(present, key=bare.count)


def _without_decimal_comma(marks: list[str], body: list[str]) -> list[str]:
    """CleverCSV would split 1,5;2,5 at its commas if the column names had commas too."""
    above_footer = body[:-3] or body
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
