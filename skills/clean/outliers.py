"""Readings far from their replicates, and runs far from the surface that the other runs trace."""

from dataclasses import dataclass

import numpy as np

from labtrio.skills.clean.duplicates import resolution
from labtrio.skills.clean.replicates import far_from_replicates
from labtrio.skills.clean.surfaces import far_from_surface, shows_the_factors
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Codes, Mask

_FEWEST_ROWS = 6
_MOST_GRID_LEVELS = 5  # as in a central composite design


@dataclass(frozen=True)
class Outlier:
    index: int  # into the layout's rows
    value: float
    expected: float
    score: float
    against: str


def outliers(layout: Layout) -> list[Outlier]:
    y = layout.y
    if y is None or layout.n < _FEWEST_ROWS or len(np.unique(y)) < 3:
        return []
    runs, step = layout.cells(_what_makes_a_run(layout)), resolution(y)
    found = [
        Outlier(row, float(y[row]), expected, score, "its replicates average")
        for row, expected, score in far_from_replicates(y, runs, step)
    ]
    kept = ~np.isin(np.arange(layout.n), [each.index for each in found])
    return found + _outlying_runs(layout, y, runs, kept, step)


def _what_makes_a_run(layout: Layout) -> list[str]:
    """Covariates and positions differ between readings of one unit without making it another run."""
    if layout.unit and len(layout.columns[layout.unit].levels) < layout.n:
        return [*layout.factors, layout.unit]
    return [*layout.factors, *layout.nuisance]


def _outlying_runs(layout: Layout, y: Array, runs: Codes, kept: Mask, step: float) -> list[Outlier]:
    counts = np.bincount(runs, kept)
    means = np.bincount(runs, y * kept) / counts
    confirmed = (counts > 1) & _agreement_confirms(layout, len(means))
    lowest = means == means.min()  # several runs that gave nothing are a floor, not a surface
    judged = np.flatnonzero(~lowest) if lowest.sum() > 1 else np.arange(len(means))
    if confirmed[judged].all():
        return []
    first_rows = np.unique(runs, return_index=True)[1]
    found = []
    for index, expected, score in far_from_surface(layout.take(first_rows[judged]), means[judged], step):
        if not confirmed[run := judged[index]]:
            rows = np.flatnonzero((runs == run) & kept).tolist()
            found += [Outlier(row, float(y[row]), expected, score, "the other runs suggest") for row in rows]
    return found


def _agreement_confirms(layout: Layout, run_count: int) -> bool:
    """Independent runs that agree at a corner of a factorial show an interaction, however strong.

    So may readings that agree, while the runs are too few to show what the factors do.
    """
    is_factorial = all(len(layout.columns[name].levels) <= _MOST_GRID_LEVELS for name in layout.factors)
    are_independent = layout.unit not in _what_makes_a_run(layout)
    return (is_factorial and are_independent) or not shows_the_factors(run_count, len(layout.factors))
