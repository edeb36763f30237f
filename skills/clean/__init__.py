"""Missing values, duplicates and outliers, as advice. The table itself is never altered."""

from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from labtrio.domain.study.blocks import with_blocks
from labtrio.domain.study.results import read_results
from labtrio.formats.reading.censoring import results_in
from labtrio.formats.table import Table, require_columns
from labtrio.schema.advice import Advice, Subject
from labtrio.schema.base import Frozen
from labtrio.schema.roles import Roles
from labtrio.schema.words import first_few
from labtrio.skills.clean.duplicates import duplicates
from labtrio.skills.clean.imputing import impute, with_imputed
from labtrio.skills.clean.outliers import outliers
from labtrio.stats.column import row_name
from labtrio.stats.layout import Layout, lay_out

_OVERSTATED = "tests that count them as data overstate their certainty"


class Input(Roles):
    table: Table
    response: str | None = Field(None, description="The column to check for outliers.")
    label: str | None = Field(None, description="The column that names the rows.")
    impute: Literal["median", "model"] | None = Field(
        None, description="Fill the response's empty cells, in a marked copy of the table."
    )


class Problem(Frozen):
    """`position` counts from 0. `expected` is what the other rows suggest, or the value imputed."""

    kind: Literal["missing", "duplicate", "outlier"]
    row: str
    position: int
    reason: str
    value: float | None = None
    expected: float | None = None


class Output(Frozen):
    """`advice` and `problems` run in step. `table` is given only after imputation, with every row kept."""

    advice: list[Advice]
    problems: list[Problem]
    rows: int
    missing: dict[str, int]
    table: Table | None = None
    notes: list[str] = []


def run(request: Input) -> Output:
    table, response = request.table, request.response
    used = [*request.factors, *request.nuisance, *filter(None, [request.unit, response])]
    require_columns(table, [request.label, *used])
    empty = table.isna()
    if response:
        empty[response] = results_in(table, response).isna()
    missing = {str(name): int(count) for name, count in empty.sum().items() if count}

    names, notes, completed = _Names(table, request.label), list[str](), None
    if empty[used].any(axis=1).all():  # no row is whole, so there is nothing to check or to impute from
        problems = [
            _gap(names, row, compress(used, cells)) for row, cells in enumerate(empty[used].to_numpy())
        ]
    else:
        imputed = _imputed(request)
        problems, notes = _problems(request, names, imputed)
        if request.impute and response:
            completed = with_imputed(table, response, imputed)
            notes.append(f"{len(imputed)} values were imputed; {_OVERSTATED}.")
    advice = [_advice(each) for each in problems]
    return Output(
        advice=advice, problems=problems, rows=len(table), missing=missing, table=completed, notes=notes
    )


def _imputed(request: Input) -> dict[int, float]:
    if not request.impute:
        return {}
    if request.response:
        remedy = "imputing from the others would bias them, so use analyze as they are"
        read_results(request.table, request.response).refuse_censored(request.table, remedy)
    return impute(request.table, request, request.response, request.impute)


def _problems(request: Input, names: "_Names", imputed: dict[int, float]) -> tuple[list[Problem], list[str]]:
    """Gaps, then duplicates among the whole rows, then outliers among the rest; and notes on what is kept."""
    layout, censored, notes = _measured_rows(request)
    problems = [
        _gap(names, row, columns, imputed.get(row))
        for row, columns in layout.dropped.items()
        if row not in censored or columns != (request.response,)
    ]
    copies, matches = duplicates(request.table, layout, request.response)
    if matches:
        which = first_few((names[row] for row in matches), 10)
        notes.append(f"Kept, though each matches an earlier row in every column, as replicates can: {which}.")
    if copies:
        problems += [_copy(names, row, first) for row, first in copies.items()]
        layout = layout.take(np.flatnonzero(~np.isin(layout.rows, list(copies))))
    problems += _outliers(names, layout, request.response)
    return sorted(problems, key=lambda problem: problem.position), notes


def _measured_rows(request: Input) -> tuple[Layout, Collection[int], list[str]]:
    """The rows that can be checked, the positions of the censored results, and a note on those."""
    table, response = request.table, request.response
    results = read_results(table, response) if response else None
    if not (results and results.words):
        return with_blocks(lay_out(table, request, response))[0], (), []
    measured = table.assign(**{results.name: np.where(results.sides, np.nan, results.values)})
    note = f"{results.named(table)}. They are results, so they are kept, and not checked for outliers."
    return with_blocks(lay_out(measured, request, response))[0], results.words.keys(), [note]


def _copy(names: "_Names", row: int, first: int) -> Problem:
    reason = f"repeats {names[first]} in every column"
    return Problem(kind="duplicate", row=names[row], position=row, reason=reason)


def _outliers(names: "_Names", layout: Layout, response: str | None) -> Iterator[Problem]:
    for each in outliers(layout):
        row = int(layout.rows[each.index])
        reason = (
            f"outlier: {response} is {each.value:.4g} where {each.against} {each.expected:.4g}, "
            f"{each.score:.3g} SDs away"
        )
        yield Problem(
            kind="outlier",
            row=names[row],
            position=row,
            reason=reason,
            value=each.value,
            expected=each.expected,
        )


class _Names:
    def __init__(self, table: pd.DataFrame, label: str | None) -> None:
        self.table, self.labels = table, table[label].tolist() if label else None

    def __getitem__(self, row: int) -> str:
        if self.labels is None or pd.isna(label := self.labels[row]):
            return row_name(self.table, row)
        return f"{label:.15g}" if isinstance(label, float) else str(label)


def _gap(names: _Names, row: int, columns: Iterable[str], imputed: float | None = None) -> Problem:
    reason = f"no value for {', '.join(columns)}" + ("" if imputed is None else f"; imputed as {imputed:.4g}")
    return Problem(kind="missing", row=names[row], position=row, reason=reason, expected=imputed)


def _advice(problem: Problem) -> Advice:
    action = "impute" if problem.kind == "missing" and problem.expected is not None else "exclude"
    subject = Subject(kind="row", name=problem.row)
    return Advice(subject=subject, action=action, priority="cleaning", reason=problem.reason, source="clean")
