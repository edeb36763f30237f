"""Descriptive statistics of a table, whole and by group."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from labtrio.domain.study.results import read_results
from labtrio.formats.reading.censoring import censored, has_censored, with_censored_words
from labtrio.formats.table import Table, require_columns
from labtrio.schema.base import Frozen
from labtrio.schema.factors import LARGEST
from labtrio.schema.roles import Roles
from labtrio.stats.column import row_name
from labtrio.stats.layout import lay_out
from labtrio.stats.matrix import Codes
from labtrio.stats.summary import Summary, has_groups, summarise, summarise_by

_MOST_LEVELS = 20


class Input(Roles):
    table: Table
    response: str | None = Field(None, description="Also summarise this column for each factor's levels.")
    report: str | None = Field(None, description="Write an HTML page with box and scatter plots here.")


class ColumnSummary(Frozen):
    """`commonest` counts a category's values. `unreadable` names the words in a column of numbers.

    Censored results such as `<0.5` are among those words, and the column's `summary` counts them as censored.
    """

    kind: Literal["number", "category", "date"]
    missing: int
    distinct: int
    summary: Summary | None = None
    commonest: dict[str, int] = {}
    first: str | None = None
    last: str | None = None
    unreadable: list[str] = []


class Output(Frozen):
    """`groups` and `correlations` relate the response to each factor, over the rows that have both."""

    rows: int
    columns: dict[str, ColumnSummary]
    groups: dict[str, dict[str, Summary]]
    correlations: dict[str, float]
    report: str | None
    notes: list[str] = []


def run(request: Input) -> Output:
    table, response = with_censored_words(request.table), request.response
    require_columns(
        table, [*request.factors, *request.nuisance, *request.categorical, request.unit, response]
    )
    labels = {*request.categorical, request.unit}
    groups, correlations, pairs = {}, {}, []
    at_limits, sides, notes = _at_limits(table, response)
    for name in [*request.factors, *request.nuisance] if response else ():
        pair = lay_out(at_limits, Roles(factors=[name], categorical=request.categorical), response)
        column, y = pair.columns[name], np.asarray(pair.y)
        pairs.append((column, y, sides[pair.rows]))
        if has_groups(column):
            groups[name] = summarise_by(y, column, sides[pair.rows])
        if not column.categorical and column.half_range and np.ptp(y) and not sides.any():
            correlations[name] = float(np.corrcoef(column.coded()[:, 0], (y - y[0]) / np.ptp(y))[0, 1])
    columns = {name: _column(table, name, name in labels) for name in table.columns}
    result = Output(
        rows=len(table),
        columns=columns,
        groups=groups,
        correlations=correlations,
        report=request.report,
        notes=notes,
    )
    if request.report:
        from labtrio.skills.describe.page import page

        page(request, result, pairs).save(request.report)
    return result


def _at_limits(table: pd.DataFrame, response: str | None) -> tuple[pd.DataFrame, Codes, list[str]]:
    """The table with each censored result at its limit, the sides of those, and a note if there are any."""
    if not (response and has_censored(table, response) and (results := read_results(table, response)).words):
        return table, np.zeros(len(table), dtype=np.intp), []
    note = f"{results.named(table)}. A figure that depends on them is left out, or given as a bound."
    return table.assign(**{response: results.values}), results.sides, [note]


def _summary(table: pd.DataFrame, name: str, numbers: pd.Series) -> Summary:
    """Of the numbers and the censored results, without any other words."""
    if not has_censored(table, name):
        return summarise(numbers.to_numpy())
    is_result = table.index.isin(numbers.index) | [bool(censored(cell)) for cell in table[name]]
    results = read_results(pd.DataFrame({name: table[name].to_numpy()[is_result]}), name)
    known = ~np.isnan(results.values)
    return summarise(results.values[known], results.sides[known])


def numbers_in(cells: pd.Series) -> pd.Series:
    """The finite numbers among the cells."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return numbers[numbers.abs() < LARGEST]


def _column(table: pd.DataFrame, name: str, is_label: bool) -> ColumnSummary:
    cells = table[name].dropna()
    missing = len(table) - len(cells)
    distinct = (cells.astype(str) if cells.dtype == object else cells).nunique()
    if cells.dtype.kind == "M" and len(cells):
        first, last = (each.isoformat().removesuffix("T00:00:00") for each in (cells.min(), cells.max()))
        return ColumnSummary(kind="date", missing=missing, distinct=distinct, first=first, last=last)
    may_be_numbers = not is_label and (cells.dtype.kind in "iuf" or cells.dtype == object)
    if may_be_numbers and 2 * len(numbers := numbers_in(cells)) > len(cells):
        odd = cells.drop(numbers.index)[:_MOST_LEVELS]
        unreadable = [f"{row_name(table, row)}: {cell}" for row, cell in zip(odd.index, odd, strict=True)]
        summary = _summary(table, name, numbers)
        return ColumnSummary(
            kind="number", missing=missing, distinct=distinct, summary=summary, unreadable=unreadable
        )
    counts = cells.astype(str).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest = {str(level): int(count) for level, count in counts[:_MOST_LEVELS].items()}
    return ColumnSummary(kind="category", missing=missing, distinct=distinct, commonest=commonest)
