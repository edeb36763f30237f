"""A table's description as a page, with its plots."""

from collections.abc import Iterator, Sequence

from labtrio.formats.page import Block, Grid, Heading, Page, Text
from labtrio.formats.plots import against, histogram, panels
from labtrio.skills.describe import ColumnSummary, Input, Output, numbers_in
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.summary import Summary, group_labels

_FIGURES = ["n", "censored", "mean", "SD", "min", "Q1", "median", "Q3", "max"]


def page(request: Input, result: Output, pairs: Sequence[tuple[Column, Array, Codes]]) -> Page:
    """`pairs` hold each factor with the response in the same rows, and the sides of censored results."""
    blocks: list[Block] = [Text(note, "note") for note in result.notes]
    blocks += [*_numbers(request, result), *_words(result)]
    if request.response and pairs:
        blocks += _by_factor(request.response, result, pairs)
    return Page(f"A table of {result.rows:,} rows and {len(result.columns)} columns", blocks)


def _numbers(request: Input, result: Output) -> Iterator[Block]:
    columns = result.columns.items()
    if rows := [[name, c.missing, *_figures(c.summary)] for name, c in columns if c.summary]:
        yield Heading("Numbers")
        yield Grid(["column", "missing", *_FIGURES], rows).without_empty_columns()
        drawings = [
            histogram(name, numbers_in(request.table[name]).to_numpy()) for name, c in columns if c.summary
        ]
        yield panels("histograms", "How each column's values are spread.", drawings)


def _words(result: Output) -> Iterator[Block]:
    worded = {name: c for name, c in result.columns.items() if not c.summary or c.unreadable}
    if rows := [[name, c.missing, c.distinct, _values(c)] for name, c in worded.items()]:
        yield Heading("Words and dates")
        yield Grid(["column", "missing", "distinct", "values"], rows)


def _by_factor(
    response: str, result: Output, pairs: Sequence[tuple[Column, Array, Codes]]
) -> Iterator[Block]:
    yield Heading(f"{response} by factor")
    groups = result.groups.items()
    if rows := [[name, level, *_figures(s)] for name, levels in groups for level, s in levels.items()]:
        yield Grid(["factor", "level", *_FIGURES], rows).without_empty_columns()
    drawings = [
        against(column.name, column.codes if labels else column.values, labels, response, y, sides)
        for column, y, sides in pairs
        if (labels := group_labels(column)) or not column.categorical
    ]
    if drawings:
        yield panels("data", f"{response} against each column.", drawings)


def _figures(s: Summary) -> list[object]:
    return [s.n, s.censored or None, s.shown_mean, s.sd, s.min, s.q1, s.median, s.q3, s.max]


def _values(column: ColumnSummary) -> str:
    if column.first:
        return f"{column.first} to {column.last}"
    return ", ".join(column.unreadable or [f"{level} ({count})" for level, count in column.commonest.items()])
