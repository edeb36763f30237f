"""The levels of each category: their adjusted means, and the comparisons between them."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtr, stdtrit

from labtrio.schema.base import Interval, Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.skills.analyze.effects import agreeing, exponential
from labtrio.skills.analyze.methods import Worked
from labtrio.skills.analyze.results import Comparison, TermResult
from labtrio.stats.column import Column, level_label
from labtrio.stats.differences import Differences
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array
from labtrio.stats.summary import MAX_GROUPS
from labtrio.stats.tukey import range_critical, range_p

_MOST_AGAINST_CONTROL = 100  # levels


def adjusted_means(worked: Worked) -> dict[str, dict[str, Interval]]:
    """For each category, and each number of two values. A mean that has no interval is left out."""
    layout, means = worked.fitted.model.layout, {}
    for column in (layout.columns[name] for name in layout.factors if name not in layout.components):
        if column.categorical or len(column.levels) == 2:
            fitted, levels = worked.judge((column.name,)), np.arange(len(column.levels))
            found = fitted.predict({column.name: replace(column, codes=levels).coded()}, (column.name,))
            critical = stdtrit(found.df, 0.975)
            means[column.name] = {
                column.label(level): found.interval(level, critical[level], fitted.link.mean)
                for level in levels.tolist()
                if found.has_interval(level)
            }
    return means


def control_levels(layout: Layout, control: Level | None) -> dict[str, int | None]:
    """Each categorical factor, with the place of the control among its levels if it has it."""
    labels = {name: layout.columns[name].labels for name in layout.factors if name in layout.categorical}
    wanted = None if control is None else level_label(control)
    if wanted is not None and not any(wanted in own for own in labels.values()):
        raise LabtrioError(
            "control: " + unknown("category", wanted, [n for own in labels.values() for n in own])
        )
    return {name: own.index(wanted) if wanted in own else None for name, own in labels.items()}


def comparisons(worked: Worked, terms: dict[str, TermResult], control: Level | None) -> list[Comparison]:
    layout, found = worked.fitted.model.layout, []
    for name, reference in control_levels(layout, control).items():
        column, term = layout.columns[name], terms[name]
        most = MAX_GROUPS if reference is None else _MOST_AGAINST_CONTROL
        if term.estimable and 2 < len(column.levels) <= most:
            found += _among_several(column, Differences(worked.judge((name,)), (name,)), reference)
        elif len(column.levels) == 2 and reference is not None and term.effect and term.p is not None:
            found.append(facing_control(column, (0, 1), term.effect, term.ratio, term.p, reference))
    return found


def _among_several(column: Column, differences: Differences, control: int | None) -> list[Comparison]:
    pairs, contrasts = [pair for (pair,) in differences.pairs], differences.contrasts
    chosen = [i for i, pair in enumerate(pairs) if differences.has_interval(i) and control in (None, *pair)]
    t = np.abs(contrasts.values[chosen] / contrasts.errors[chosen])
    p, critical = simultaneous(t, contrasts.df[chosen], len(column.levels), control is not None)
    found = []
    for index, each_p, reach, strength in zip(chosen, p.tolist(), critical, t / critical, strict=True):
        difference = agreeing(differences.interval(index, reach), strength)
        ratio = exponential(contrasts.interval(index, reach)) if differences.fitted.link.ratio else None
        found.append(facing_control(column, pairs[index], difference, ratio, each_p, control))
    return found


def simultaneous(t: Array, df: Array, levels: int, with_control: bool) -> tuple[Array, Array]:
    """The p and critical t of each pair: by Tukey's method among all pairs, or Šidák's against a control."""
    if with_control and len(t):
        return 1 - (1 - 2 * stdtr(df, -t)) ** len(t), stdtrit(df, 0.5 + 0.95 ** (1 / len(t)) / 2)
    p, critical = np.zeros((2, len(t)))
    for each in np.unique(df).tolist():
        p[df == each] = range_p(t[df == each], levels, each)
        critical[df == each] = range_critical(levels, each)
    return p, critical


def facing_control(
    column: Column,
    pair: tuple[int, int],
    difference: Interval,
    ratio: Interval | None,
    p: float,
    control: int | None,
) -> Comparison:
    """The second level minus the first, unless the second is the control."""
    low, high = pair
    if high == control:
        low, high = high, low
        difference = Interval(value=-difference.value, low=-difference.high, high=-difference.low)
        ratio = ratio and Interval(value=1 / ratio.value, low=1 / ratio.high, high=1 / ratio.low)
    names = {"factor": column.name, "high": column.label(high), "low": column.label(low)}
    return Comparison(**names, difference=difference, ratio=ratio, p=p)
