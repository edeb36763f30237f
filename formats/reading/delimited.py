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
    # The middle of a long file is past any preamble.
    start = text.find("\n", len(text) // 2) + 1 if len(text) > 20_000 else 0
    lines = [line for line in islice(io.StringIO(text[start : start + 200_000]), 120) if line.strip()]
    sample = "".join(lines) or text
    bare = re.sub(r'"[^"]*"', '""', sample)
    present = [each for each in _SEPARATORS if each in bare]
    if present == [","] and re.fullmatch(r"[^,\n]*(\n *(-?\d+(,\d+)?)?)+", text[:6000].strip()):
        return ";"  # one column of decimal commas
    rows = [line.split() for line in lines[len(lines) // 2 :]]
    aligned = (
        len({len(row) for row in rows}) == 1 and len(rows[0]) > 1 and all(is_value(row[-1]) for row in rows)
    )
    if not any(each in line for each in present for line in lines[len(lines) // 2 :]):
        spaced = aligned and any(
            len(row := line.split()) == len(rows[0]) and not any(map(is_value, row))
            for line in text[:6000].split("\n")
        )
        return " " if spaced else (present or [","])[0]
    later = bare.splitlines()[len(lines) // 2 :]
    others = [each for each in present if each != "," and all(each in line for line in later[:-3] or later)]
    if others and not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in later):  # its commas are decimal
        present = others
    if len(present) == 1:
        return present[0]
    from clevercsv import Detector

    shortened = "".join(
        line if len(line) < 400 else line[:400] + "\n" for line in bare.splitlines(keepends=True)
    )
    dialect = Detector().detect(shortened, delimiters=present)
    return str(dialect.delimiter) if dialect and dialect.delimiter else max(present, key=bare.count)
