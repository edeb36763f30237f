"""Missing values, duplicates and outliers, as advice. The table itself is never altered."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from labtrio.formats.table import Table, require_columns
from labtrio.schema.advice import Advice, Subject
from labtrio.schema.base import Frozen
from labtrio.schema.roles import Roles
from labtrio.schema.words import first_few
from labtrio.skills.clean.duplicates import duplicates
from labtrio.skills.clean.imputing import MARK, impute
from labtrio.skills.clean.outliers import outliers
from labtrio.stats.column import row_name
from labtrio.stats.layout import lay_out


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
    require_columns(table, [request.label, response])
    names = _Names(table, request.label)
    empty = table.isna().sum()
    missing = {str(name): int(count) for name, count in empty.items() if count}
    used = [*request.factors, *request.nuisance, *filter(None, [request.unit, response])]
    require_columns(table, used)
    if not table[used].notna().all(axis=1).any():
        gaps = [
            _gap(names, row, [name for name in used if pd.isna(table[name].iloc[row])])
            for row in range(len(table))
        ]
        return Output(
            advice=[_advice(each, "exclude") for each in gaps],
            problems=gaps,
            rows=len(table),
            missing=missing,
        )

    layout = lay_out(table, request, response)
    filled = impute(table, request, response, request.impute) if request.impute else {}
    problems = [_gap(names, row, list(columns), filled.get(row)) for row, columns in layout.dropped.items()]
    copies, matches = duplicates(table, layout, response)
    notes = []
    if matches:
        which = first_few((names[row] for row in matches), 10)
        notes.append(f"Kept, though each matches an earlier row in every column, as replicates can: {which}.")
    problems += [
        Problem(
            kind="duplicate", row=names[row], position=row, reason=f"repeats {names[first]} in every column"
        )
        for row, first in copies.items()
    ]
    if copies:
        layout = layout.take(np.flatnonzero(~np.isin(layout.rows, list(copies))))
    for each in outliers(layout):
        row = int(layout.rows[each.index])
        reason = (
            f"outlier: {response} is {each.value:.4g} where {each.against} {each.expected:.4g}, "
            f"{each.score:.3g} SDs away"
        )
        problems.append(
            Problem(
                kind="outlier",
                row=names[row],
                position=row,
                reason=reason,
                value=each.value,
                expected=each.expected,
            )
        )
    problems.sort(key=lambda problem: problem.position)

    copy = None
    if request.impute and response:
        marked = table.index.isin(list(filled))
        copy = table.astype({response: float})
        copy.loc[list(filled), response] = list(filled.values())
        copy[response + MARK] = marked
        notes.append(
            f"{len(filled)} values were imputed; tests that count them as data overstate their certainty."
        )
    advice = [_advice(each, "impute" if each.position in filled else "exclude") for each in problems]
    return Output(advice=advice, problems=problems, rows=len(table), missing=missing, table=copy, notes=notes)


class _Names:
    def __init__(self, table: pd.DataFrame, label: str | None) -> None:
        self.table, self.labels = table, table[label].tolist() if label else None

    def __getitem__(self, row: int) -> str:
        if self.labels is None or pd.isna(label := self.labels[row]):
            return row_name(self.table, row)
        return f"{label:.15g}" if isinstance(label, float) else str(label)


def _gap(names: _Names, row: int, columns: list[str], imputed: float | None = None) -> Problem:
    reason = f"no value for {', '.join(columns)}" + ("" if imputed is None else f"; imputed as {imputed:.4g}")
    return Problem(kind="missing", row=names[row], position=row, reason=reason, expected=imputed)


def _advice(problem: Problem, action: str) -> Advice:
    subject = Subject(kind="row", name=problem.row)
    return Advice(subject=subject, action=action, priority="cleaning", reason=problem.reason, source="clean")
