"""What the columns are called, where a heading may have a row of groups above it and one of units below."""

import re
from collections import Counter

from labtrio.formats.reading.grid import (
    Cells,
    Grid,
    Rows,
    is_gap,
    is_value,
    is_word,
    label_text,
    numeric_columns,
)
from labtrio.formats.reading.header import count_names

_BASE = r"[gLlmsMVAWJNKUh]|mol|Pa|Hz|bar|min|°?C|°F|%|ppm|rpm|psi|cp|bp|[AR]F?U|sec|hr|days?|1"
_SYMBOL = rf"[pnuµμmckMG]?(?:{_BASE})[²³23]?"
_UNIT = re.compile(rf"[\[(].*[\])]|units?:?|{_SYMBOL}(?:[ /·*]{_SYMBOL})*")
_SAMPLED_ROWS = 50  # that show which columns hold numbers
_MOST_CELLS_LEFT_OFF = 2  # a row of groups may end early, since its last group spans the cells after it


def column_names(grid: Grid, top: int, body: Rows) -> tuple[list[str], list[int]]:
    """The names, and the rows that gave them. A second row adds to a name only if it is empty or clashes."""
    names, heading = _labels(grid, top), [top]
    if _has_groups_above(grid, top):
        if len(set(names)) < len(names):
            heading.append(top - 1)
        names = _under_groups(names, _labels(grid, top - 1))
    if len(body) > 1 and _is_subheading(grid.cells[body[0]], grid.cells[body[1:_SAMPLED_ROWS]]):
        heading.append(int(body[0]))
        names = _over_subheadings(names, _labels(grid, body[0]))
    return names, heading


def unique(names: list[str]) -> list[str]:
    """An empty name becomes "column 3", and the second "dose" becomes "dose (2)"."""
    taken = set(names)
    seen = Counter[str]()
    distinct = []
    for number, given in enumerate(names, start=1):
        name = base = given or f"column {number}"
        seen[base] += 1
        if seen[base] > 1:
            while (name := f"{base} ({seen[base]})") in taken:
                seen[base] += 1
        taken.add(name)
        distinct.append(name)
    return distinct


def _labels(grid: Grid, row: int) -> list[str]:
    return [label_text(cell) for cell in grid.cells[row]]


def _spanning(names: list[str]) -> list[str]:
    """Each name repeated over the empty cells to its right, as a merged cell shows it."""
    spanning = list(names)
    for index in range(1, len(names)):
        spanning[index] = names[index] or spanning[index - 1]
    return spanning


def _has_groups_above(grid: Grid, top: int) -> bool:
    if top == 0 or grid.filled[top - 1].sum() < 2 or not count_names(grid, top - 1):
        return False
    return bool(grid.lengths[top - 1] >= grid.lengths[top] - _MOST_CELLS_LEFT_OFF)


def _under_groups(names: list[str], groups: list[str]) -> list[str]:
    counts = Counter(names)
    joined = []
    for name, above, group in zip(names, groups, _spanning(groups), strict=True):
        clashes = name and counts[name] > 1
        joined.append(f"{group} {name}".strip() if clashes else name or above)
    return joined


def _over_subheadings(names: list[str], subheadings: list[str]) -> list[str]:
    columns = zip(names, _spanning(names), subheadings, strict=True)
    names = [spanning if below else name for name, spanning, below in columns]
    counts = Counter(names)
    joined = []
    for name, below in zip(names, subheadings, strict=True):
        is_enough = name and counts[name] == 1
        joined.append(name if is_enough else f"{name} {below}".strip())
    return joined


def _is_subheading(row: Cells, rest: Cells) -> bool:
    """Units or further names: words over the columns of numbers, where a first failed run would not do."""
    if any(map(is_value, row)):
        return False
    numeric = numeric_columns(rest)
    words = [cell.strip() for cell in row[numeric] if is_word(cell)]
    if not words:  # a row of units, in a table where no column has one
        return len(row) > 1 and all(cell.strip() in ("", "-") for cell in row)
    if all(map(_UNIT.fullmatch, words)):
        return True
    return len(set(words)) > 1 and all(map(is_gap, row[~numeric]))
