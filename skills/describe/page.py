"""A table's description as a page, with its plots."""

from collections.abc import Sequence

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
    columns = result.columns.items()
    if numbers := [[name, c.missing, *_figures(c.summary)] for name, c in columns if c.summary]:
        drawings = [
            histogram(name, numbers_in(request.table[name]).to_numpy()) for name, c in columns if c.summary
        ]
        blocks += [
            Heading("Numbers"),
            Grid(["column", "missing", *_FIGURES], numbers).without_empty_columns(),
        ]
        blocks.append(panels("histograms", "How each column's values are spread.", drawings))
    if others := [
        [name, c.missing, c.distinct, _values(c)] for name, c in columns if not c.summary or c.unreadable
    ]:
        blocks += [Heading("Words and dates"), Grid(["column", "missing", "distinct", "values"], others)]
    if request.response and pairs:
        blocks.append(Heading(f"{request.response} by factor"))
        rows = [
            [name, level, *_figures(s)]
            for name, levels in result.groups.items()
            for level, s in levels.items()
        ]
        blocks += [Grid(["factor", "level", *_FIGURES], rows).without_empty_columns()] if rows else []
        drawings = [
            against(
                column.name, column.codes if labels else column.values, labels, request.response, y, sides
            )
            for column, y, sides in pairs
            if (labels := group_labels(column)) or not column.categorical
        ]
        blocks += [panels("data", f"{request.response} against each column.", drawings)] if drawings else []
    return Page(f"A table of {result.rows:,} rows and {len(result.columns)} columns", blocks)


def _figures(s: Summary) -> list[object]:
    return [s.n, s.censored or None, s.shown_mean, s.sd, s.min, s.q1, s.median, s.q3, s.max]


def _values(column: ColumnSummary) -> str:
    if column.first:
        return f"{column.first} to {column.last}"
    return ", ".join(column.unreadable or [f"{level} ({count})" for level, count in column.commonest.items()])
