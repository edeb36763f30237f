"""Readings far from their replicates, and runs far from the surface that the other runs trace."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from labtrio.skills.clean.duplicates import resolution
from labtrio.skills.clean.scales import Scale, scales_for
from labtrio.skills.clean.surfaces import far_from_surface
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Codes, Mask

_ALPHA = 0.004  # for the whole table
_FEWEST_DF = 4


@dataclass(frozen=True)
class Outlier:
    index: int  # into the layout's rows
    value: float
    expected: float
    score: float
    against: str


def outliers(layout: Layout) -> list[Outlier]:
    y = layout.y
    if y is None or layout.n < 6 or len(np.unique(y)) < 3:
        return []
    # Covariates and positions differ between readings of one run without making it another run.
    keys = [*layout.factors, *([layout.unit] if layout.unit else [])]
    if not layout.unit or len(layout.columns[layout.unit].levels) == layout.n:
        keys = [*layout.factors, *layout.nuisance]
    cells, step = layout.cells(keys), resolution(y)
    found = _far_from_replicates(y, cells, step)
    kept = np.ones(layout.n, dtype=bool)
    kept[[each.index for each in found]] = False

    counts = np.bincount(cells, kept)
    means = np.bincount(cells, y * kept) / counts
    # Independent runs that agree at a corner of a factorial show an interaction, however strong. So may
    # readings that agree, while the runs are too few to show what the factors do.
    gridded = all(len(layout.columns[name].levels) <= 5 for name in layout.factors)
    confirmed = (counts > 1) & (
        (gridded and layout.unit not in keys) or len(means) < 2 * len(layout.factors) + 4
    )
    lowest = means == means.min()  # several runs that gave nothing are a floor, not a surface
    judged = np.flatnonzero(~lowest if lowest.sum() > 1 else np.ones_like(lowest))
    if not confirmed[judged].all():
        runs = layout.take(np.unique(cells, return_index=True)[1][judged])
        for run, expected, score in far_from_surface(runs, means[judged], step):
            for index in np.flatnonzero((cells == judged[run]) & kept & ~confirmed[judged[run]]).tolist():
                found.append(Outlier(index, float(y[index]), expected, score, "the other runs suggest"))
    return found


def _far_from_replicates(y: Array, cells: Codes, step: float) -> list[Outlier]:
    """Set every suspect aside, then take back those that the noise of the rest explains, until none is."""
    counts = np.bincount(cells)
    medians = _medians(y, cells)
    # Readings that all sit on a floor, such as zero, say nothing of the noise elsewhere.
    telling = (counts > 1) & ((np.bincount(cells, y != medians[cells]) > 0) | (medians > y.min()))
    if (counts[telling] - 1).sum() < _FEWEST_DF or (y == medians[cells]).all():
        return []
    rows = np.flatnonzero(telling[cells])
    values, cells = y[rows], np.unique(cells[rows], return_inverse=True)[1]
    screened = [_screen(values, cells, scale, step) for scale in scales_for(values)]
    _, scale, sound = min(screened, key=lambda each: each[0])
    z, floor = scale.to(values), np.maximum(scale.grain(values, step), 1e-9 * np.ptp(scale.to(values)))

    while not sound.all():
        sizes = np.bincount(cells, sound)
        df = int(sizes.sum()) - len(sizes)
        if df < _FEWEST_DF:
            return []
        means, raw_means = (np.bincount(cells, each * sound) / sizes for each in (z, values))
        squares = np.bincount(cells, (z - means[cells]) ** 2 * sound)
        variances = np.maximum(squares.sum() / df, _nearby_variances(means, squares, sizes - 1))
        scores = np.abs(z - means[cells]) / np.maximum(np.sqrt(variances * (1 + 1 / sizes))[cells], floor)
        gaps = values - raw_means[cells]  # a large ratio between two tiny values harms nothing
        far = (scores > max(-stdtrit(df, _ALPHA / 2 / len(z)), 5.5)) & (gaps**2 > 9 * (gaps**2 @ sound) / df)
        if (far | sound).all():
            against = "its replicates average"
            return [
                Outlier(int(rows[i]), float(values[i]), float(raw_means[cells[i]]), float(scores[i]), against)
                for i in np.flatnonzero(~sound)
            ]
        sound |= ~far
    return []


def _screen(y: Array, cells: Codes, scale: Scale, step: float) -> tuple[float, Scale, Mask]:
    """The rows that are surely sound on this scale, and the cost of explaining all the rows on it.

    They lie near their cell's median or, where a cell splits in two, near its more ordinary half.
    """
    z, counts = scale.to(y), np.bincount(cells)
    reach = 4 * np.maximum(_spread(z, cells), scale.grain(y, step)) + 1e-9 * np.ptp(z)
    centres = _medians(z, cells)
    split = np.bincount(cells, np.abs(z - centres[cells]) <= reach / 2) == 0
    nearest = np.lexsort((np.abs(z - np.median(z)), cells))[counts.cumsum() - counts]
    if len(counts) >= 6:  # or where most of it lies far beyond the other cells and the rest does not
        levels = _medians(y, cells)
        low, high = np.sort(levels)[[1, -2]]
        beyond, margin = np.maximum(low - levels, levels - high), high - low
        split |= (beyond > margin) & (np.abs(levels - y[nearest]) > 0.75 * beyond)
    anchors = np.where(split, z[nearest], centres)
    sound = np.abs(z - anchors[cells]) <= reach
    means = np.bincount(cells, z * sound) / np.bincount(cells, sound)
    df = max(int(sound.sum()) - len(counts), 1)
    sd = np.sqrt((z - means[cells]) ** 2 @ sound / df) + 1e-9 * np.ptp(z)
    return float((len(z) - len(counts)) * np.log(sd * scale.stretch(y)) + 8 * (~sound).sum()), scale, sound


def _medians(z: Array, cells: Codes) -> Array:
    ordered, counts = z[np.lexsort((z, cells))], np.bincount(cells)
    starts = counts.cumsum() - counts
    medians: Array = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return medians


def _spread(z: Array, cells: Codes) -> float:
    """The noise, from the smaller differences between replicates, so that many rows may be wrong."""
    order = np.lexsort((np.sin(1e4 * z.argsort().argsort()), cells))  # shuffled, whatever the rows' order
    pairs = [(order[lag:], order[:-lag]) for lag in range(1, min(np.bincount(cells).max(), 12))]
    gaps = [np.abs(z[one] - z[other])[cells[one] == cells[other]] for one, other in pairs]
    return float(np.quantile(np.concatenate(gaps), 0.4)) / 0.7416  # that quantile's value for an SD of 1


def _nearby_variances(means: Array, squares: NDArray[Any], df: NDArray[Any]) -> Array:
    """Noise often differs between settings, so each cell pools about six df from cells at a similar level."""
    order = np.argsort(means, kind="stable")
    half = max(int(3 / df.mean()), len(means) // 10 if len(means) < 500 else 50)
    pooled = [np.convolve(each[order], np.ones(2 * half + 1))[half:][: len(means)] for each in (squares, df)]
    variances = np.zeros(len(means))
    variances[order] = pooled[0] / pooled[1].clip(min=1)
    return variances
