"""A study as the checks see it: the runs that count, and when they were made."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from labtrio.domain.critic.question import Question
from labtrio.domain.critic.timing import Timing, find_timing, read_times
from labtrio.domain.critic.wells import plate_axes
from labtrio.domain.study import Study, read_study
from labtrio.domain.study.bench_sheet import bench_columns
from labtrio.domain.study.blocks import without_row_labels
from labtrio.domain.study.results import lost_runs
from labtrio.formats.reading.censoring import results_in
from labtrio.formats.table import require_columns
from labtrio.schema.constraints import linked_names
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.words import counted, listed
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout, is_constant_within
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes

MAX_FACTORS, MAX_NUISANCE = 100, 100
_MOST_UNTIMED = 0.2  # as a share of the runs; with more, the order is not checked


@dataclass(frozen=True)
class ReviewedStudy(Study):
    """`layout` has the finished and the pending runs, and of the factors only those that vary.

    `planned` also has the lost runs. `y` has a value for each row of `layout`, NaN while pending.
    `weighing_y` shows which ties matter. It is `y`, unless a design is judged by its earlier results.
    """

    question: Question
    layout: Layout
    y: Array | None
    weighing_y: Array | None
    timing: Timing | None
    unchecked: list[str]
    planned_times: Array | None

    @cached_property
    def main_effects(self) -> Model:
        return Model.named(self.layout, "main")

    @cached_property
    def wanted_model(self) -> Model:
        """The model that the runs have to support, as `analyze` would fit it."""
        name = self.question.model
        return self.main_effects if name == "main" else Model.named(self.layout, name)

    @cached_property
    def whole_unit_factors(self) -> list[str]:
        return self.layout.whole_unit_factors

    @cached_property
    def spare(self) -> list[str]:
        """The columns that have no role."""
        question = self.question
        given = {*question.factors, *question.nuisance, *question.after_treatment}
        given |= {*filter(None, (question.unit, question.order, question.response))}
        given |= set(bench_columns(self.table))
        given |= {*question.about_results, *(name for group in self.planned.groupings for name in group)}
        return [name for name in self.table.columns if name not in given]

    def lost_before(self, timing: Timing) -> Codes:
        """For each run, how many lost runs came earlier in its block. They kept their places."""
        if self.planned_times is None or self.planned.n == self.layout.n:
            return np.zeros(self.layout.n, dtype=np.intp)
        blocks, kept = self.planned.cells(timing.block_names), np.isin(self.planned.rows, self.layout.rows)
        times = pd.Series(self.planned_times)
        among_all = times.groupby(blocks).rank(method="min")[kept]
        among_kept = times[kept].groupby(blocks[kept]).rank(method="min")
        return np.asarray((among_all - among_kept).fillna(0), dtype=np.intp)

    def by_stratum(self, factors: Sequence[str]) -> list[list[str]]:
        """The factors of whole units, and then the others."""
        whole = [name for name in factors if name in self.whole_unit_factors]
        return [names for names in (whole, [name for name in factors if name not in whole]) if names]

    def constrains(self, names: Collection[str]) -> bool:
        """Whether the stated constraints tie all these columns together, directly or through others."""
        return any(set(names) <= group for group in linked_names(self.question.constraints))

    def assigned_units(self, factor: str) -> Codes | None:
        """The groups of rows to which the factor was assigned as one; None where each row stands alone."""
        if factor in self.whole_unit_factors:
            return self.layout.columns[str(self.layout.unit)].codes
        return self._repeated_readings

    @cached_property
    def _repeated_readings(self) -> Codes | None:
        layout = self.layout
        if not layout.unit:
            return None
        cells = layout.cells([layout.unit, *layout.factors])
        others = [layout.columns[name] for name in layout.nuisance]
        others += [self.timing.times] if self.timing else []
        repeats = cells.max() + 1 < layout.n and all(is_constant_within(c.codes, cells) for c in others)
        return cells if repeats else None

    @cached_property
    def plates(self) -> dict[str, dict[str, Column]]:
        """The axes of each nuisance column that names wells."""
        return {name: axes for name in self.planned.nuisance if (axes := plate_axes(self.column(name)))}

    def column(self, name: str) -> Column:
        return self.timing.times if self.timing and name == self.timing.name else self.layout.columns[name]


def reviewed(table: pd.DataFrame, question: Question) -> ReviewedStudy:
    """Read the table as every other skill does, and add what only a review needs."""
    question = question.but(nuisance=[*dict.fromkeys([*question.nuisance, *question.covariates])])
    _refuse_bad_roles(table, question)
    usable, unchecked = _usable(table, question)
    study = read_study(table, usable, usable.response)
    planned = study.planned
    if planned.dropped:
        gaps = listed(sorted({name for names in planned.dropped.values() for name in names}))
        unchecked.append(f"{counted(len(planned.dropped), 'row')} with no value for {gaps}: left out.")
    times = read_times(table, usable.order)[planned.rows] if usable.order else None
    y = study.results.values[planned.rows] if study.results else None
    kept = slice(None) if y is None else _not_lost(study, y, times)
    layout = _varying(planned if isinstance(kept, slice) else planned.take(kept))
    y = None if y is None else y[kept]
    return ReviewedStudy(
        **{field.name: getattr(study, field.name) for field in fields(study)},
        question=question.but(unit=planned.unit),
        layout=layout,
        y=y,
        weighing_y=y,
        timing=None if times is None else _timing(layout, usable, times[kept], unchecked),
        unchecked=unchecked,
        planned_times=times,
    )


def _usable(table: pd.DataFrame, question: Question) -> tuple[Question, list[str]]:
    """The question without the columns that cannot serve as named, and what that leaves unchecked."""
    if question.response and _blank(table, question.response):
        question = question.but(response=None)
    named = filter(None, (*question.nuisance, question.order))
    blank = [name for name in named if _blank(table, name)]
    unchecked = [f"Ties to {listed(blank)}: there are no values yet."] if blank else []
    order = None if question.order in blank else question.order
    nuisance = [name for name in question.nuisance if name not in (*blank, *question.after_treatment)]
    if order in nuisance and table[order].nunique() <= len(table) / 2:
        unchecked.append(f"The order of the runs within each {order}.")
        order = None  # a day that is named as both is a block
    nuisance = [name for name in nuisance if name not in (question.unit, order)]
    covariates = [name for name in question.covariates if name in nuisance]
    return question.but(nuisance=nuisance, covariates=covariates, order=order), unchecked


def _not_lost(study: Study, y: Array, times: Array | None) -> slice | Codes:
    planned, table = study.planned, study.table
    blocks = [planned.columns[name].codes for name in planned.nuisance if name in planned.categorical]
    status = next(
        (table[name].iloc[planned.rows] for name in table.columns if name.lower() == "status"), None
    )
    lost = lost_runs(np.isnan(y), blocks, times, status)
    return np.flatnonzero(~lost) if lost.any() and not lost.all() else slice(None)


def _timing(layout: Layout, question: Question, times: Array, unchecked: list[str]) -> Timing | None:
    order, untimed = str(question.order), np.isnan(times)
    if untimed.mean() > _MOST_UNTIMED:
        unchecked.append(f"Run order: {counted(untimed.sum(), 'row')} have no {order}.")
        return None
    if untimed.any():
        unchecked.append(f"The place in time of {counted(untimed.sum(), 'row')} with no {order}.")
        times = np.where(untimed, np.nanmedian(times), times)  # mid-study adds nothing to a trend
    if order in question.factors or not np.ptp(times):
        unchecked.append(
            f"Run order: {order} {'is a factor' if order in question.factors else 'never changes'}."
        )
        return None
    return find_timing(layout, order, times)


def _refuse_bad_roles(table: pd.DataFrame, question: Question) -> None:
    require_columns(table, (*question.nuisance, *question.after_treatment, question.order, question.response))
    require_columns(table, [name for each in question.constraints for name in each.names])
    others = (*question.factors, *question.nuisance, question.unit, question.order)
    if question.response is not None and question.response in others:
        raise LabtrioError(f"column {question.response!r} is given twice; each column can play one role")
    claimed = [name for claim in question.claims for name in (claim.cause, *claim.at) if name]
    for name in (*question.hard_to_change, *question.observed, *question.control, *claimed):
        if name not in question.factors:
            raise LabtrioError(unknown("factor", name, question.factors))
    for kind, names, most in (
        ("factors", question.factors, MAX_FACTORS),
        ("nuisance columns", question.nuisance, MAX_NUISANCE),
    ):
        if len(names) > most:
            raise LabtrioError(f"there are {len(names)} {kind}, and the limit is {most}")


def _blank(table: pd.DataFrame, name: str) -> bool:
    cells = results_in(table, name)
    if cells.dtype.kind in "iufbM":
        return bool(len(cells) and cells.isna().all())
    return len(cells) > 0 and all(pd.isna(cell) or not str(cell).strip() for cell in cells.array)


def _varying(layout: Layout) -> Layout:
    """Without a role for the columns that never change, or whose labels name single rows."""
    grouping = without_row_labels(layout)
    varying = {name for name, column in layout.columns.items() if len(column.levels) > 1}
    return replace(
        layout,
        factors=tuple(name for name in layout.factors if name in varying),
        nuisance=tuple(name for name in grouping.nuisance if name in varying),
        unit=grouping.unit if grouping.unit in varying else None,
    )
