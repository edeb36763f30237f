"""A table as the checks see it: coded columns, the runs that count, and when they were made."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from labtrio.domain.critic.question import Question
from labtrio.domain.critic.timing import Timing, find_timing, read_times
from labtrio.domain.critic.wells import plate_axes
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.roles import Roles
from labtrio.schema.words import counted, listed
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout, is_constant_within, lay_out, repeats_like_labels
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes

MAX_FACTORS, MAX_NUISANCE = 100, 100


@dataclass(frozen=True)
class Study:
    """`layout` has the finished and the pending runs, and of the factors only those that vary.

    `planned` also has the lost runs. `y` has a value for each row of `layout`, NaN while pending.
    `numbered` are the block columns that hold numbers, which may also act as amounts.
    """

    question: Question
    layout: Layout
    planned: Layout
    y: Array | None
    timing: Timing | None
    numbered: frozenset[str]
    unchecked: list[str]
    planned_times: Array | None = None

    @cached_property
    def main_effects(self) -> Model:
        return Model.named(self.layout, "main")

    @cached_property
    def whole_unit_factors(self) -> list[str]:
        """The factors that never change within a unit."""
        layout = self.layout
        units = layout.columns[layout.unit].codes if layout.unit else None
        return [name for name in layout.factors if units is not None and layout.constant_within(name, units)]

    def lost_before(self, timing: Timing) -> Codes:
        """For each run, how many lost runs came earlier in its block. They kept their places."""
        if self.planned_times is None or self.planned.n == self.layout.n:
            return np.zeros(self.layout.n, dtype=np.intp)
        blocks, kept = self.planned.cells(timing.block_names), np.isin(self.planned.rows, self.layout.rows)
        times = pd.Series(self.planned_times)
        among_all = times.groupby(blocks).rank(method="min")[kept]
        among_kept = times[kept].groupby(blocks[kept]).rank(method="min")
        return np.asarray((among_all - among_kept).fillna(0), dtype=np.intp)

    def cells(self, factor: str) -> Codes | None:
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


def read_study(table: pd.DataFrame, question: Question) -> Study:
    _refuse_bad_roles(table, question)
    order, unchecked = question.order, []
    blank = [name for name in (*question.nuisance, order, question.response) if name and _blank(table[name])]
    if empty := [name for name in blank if name != question.response]:
        unchecked.append(f"Ties to {listed(empty)}: there are no values yet.")
    nuisance = [name for name in question.nuisance if name not in (*blank, *question.after_treatment)]
    if order in nuisance and table[order].nunique() <= len(table) / 2:
        unchecked.append(f"The order of the runs within each {order}.")
        order = None  # a day that is named as both is a block
    nuisance = [name for name in nuisance if name not in (question.unit, order)]
    roles = Roles(
        factors=question.factors, nuisance=nuisance, unit=question.unit, categorical=question.categorical
    )
    planned, numbered = _with_blocks(lay_out(table, roles, covariates=nuisance))
    if planned.dropped:
        gaps = listed(sorted({name for names in planned.dropped.values() for name in names}))
        unchecked.append(f"{counted(len(planned.dropped), 'row')} with no value for {gaps}: left out.")

    times = read_times(table, order)[planned.rows] if order and order not in blank else None
    y, layout, planned_times = None, planned, times
    if question.response and question.response not in blank:
        results = lay_out(table, Roles(), question.response)
        y = np.full(len(table), np.nan)
        y[results.rows] = results.y
        y = y[planned.rows]
        if len(kept := np.flatnonzero(~_lost(planned, y, times))) < planned.n:
            layout, y, times = planned.take(kept), y[kept], None if times is None else times[kept]
    layout = _varying(layout)
    if times is not None and (untimed := np.isnan(times)).any():
        if untimed.mean() > 0.2:
            unchecked.append(f"Run order: {counted(untimed.sum(), 'row')} have no {order}.")
            times = None
        else:
            unchecked.append(f"The place in time of {counted(untimed.sum(), 'row')} with no {order}.")
            times = np.where(untimed, np.nanmedian(times), times)  # mid-study adds nothing to a trend
    timing = find_timing(layout, str(order), times) if times is not None else None
    if timing and (len(timing.times.levels) < 2 or order in question.factors):
        unchecked.append(
            f"Run order: {order} {'is a factor' if order in question.factors else 'never changes'}."
        )
        timing = None
    return Study(question, layout, planned, y, timing, numbered, unchecked, planned_times)


def _refuse_bad_roles(table: pd.DataFrame, question: Question) -> None:
    for name in (*question.nuisance, *question.after_treatment, question.order, question.response):
        if name is not None and name not in table.columns:
            raise LabtrioError(unknown("column", name, table.columns))
    if question.response in (
        *question.factors,
        *question.nuisance,
        question.unit or "",
        question.order or "",
    ):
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


def _blank(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iufbM":
        return bool(len(cells) and cells.isna().all())
    return len(cells) > 0 and all(pd.isna(cell) or not str(cell).strip() for cell in cells.array)


def _with_blocks(layout: Layout) -> tuple[Layout, frozenset[str]]:
    """Numbers that repeat like labels become blocks; their names come back too."""
    units = layout.columns[layout.unit].codes if layout.unit else None
    blocks = {
        name: replace(column, categorical=True)
        for name in layout.nuisance
        if not (column := layout.columns[name]).categorical and repeats_like_labels(column, units)
    }
    return replace(layout, columns=layout.columns | blocks), frozenset(blocks)


def _lost(planned: Layout, y: Array, times: Array | None) -> np.ndarray:
    """An empty result is still pending if its block has no result yet, or if it is due after all results."""
    lost = np.isnan(y)
    if lost.all() or not lost.any():
        return np.zeros(planned.n, dtype=bool)
    done = ~lost
    for name in planned.categorical.intersection(planned.nuisance):
        codes = planned.columns[name].codes
        lost &= (np.bincount(codes, done) > 0)[codes] | (np.bincount(codes) <= 2)[codes]
    if times is not None:
        last = times > np.nan_to_num(times[done], nan=-np.inf).max()
        if lost[~last].mean() ** last.sum() < 0.01:  # too long a stretch to have been lost like the others
            lost &= ~last
    return lost


def _varying(layout: Layout) -> Layout:
    """Without the columns that never change, and without labels or units that name single rows."""

    def varies(name: str) -> bool:
        return len(layout.columns[name].levels) > 1

    def groups(name: str) -> bool:
        return varies(name) and not (
            name in layout.categorical and len(layout.columns[name].levels) == layout.n
        )

    return replace(
        layout,
        factors=tuple(filter(varies, layout.factors)),
        nuisance=tuple(filter(groups, layout.nuisance)),
        unit=layout.unit if layout.unit and groups(layout.unit) else None,
    )
