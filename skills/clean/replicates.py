"""Readings that lie far from their replicates.

Every doubtful reading is set aside at once, so that none can mask another. Those that the noise of the rest
explains are then taken back, as in the forward search of Hadi and Simonoff (1993).
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from labtrio.skills.clean.scales import Scale, scales_for
from labtrio.stats.matrix import Array, Codes, Mask

_ALPHA = 0.004  # for the whole table, by Bonferroni
_LEAST_SDS = 5.5  # real noise has longer tails than the normal, and only gross errors are sought
_LEAST_RAW_SDS = 3  # in the response's own units, since a large ratio between two tiny values harms nothing
_FEWEST_DF = 4
_CLEAN_SDS = 4  # readings so near their cell's centre start the search
_COST_OF_AN_OUTLIER = _CLEAN_SDS**2 / 2  # in log likelihood, as if it lay just at that distance
_FEWEST_CELLS = 6  # to say what level is usual
_MOST_LAGS = 12  # each reading is compared with up to so many replicates
_QUANTILE, _QUANTILE_FOR_UNIT_SD = 0.4, 0.7416  # of the gap between two normal readings


class _Start(NamedTuple):
    """The readings that are surely clean on a scale, and the cost of explaining all the readings on it."""

    cost: float
    scale: Scale
    clean: Mask


def far_from_replicates(y: Array, cells: Codes, step: float) -> list[tuple[int, float, float]]:
    """Each outlying reading, the mean of its replicates, and how many SDs lie between."""
    counts, medians = np.bincount(cells), _medians(y, cells)
    # Readings that all sit on a floor, such as zero, say nothing of the noise elsewhere.
    scatters = np.bincount(cells, y != medians[cells]) > 0
    informative = (counts > 1) & (scatters | (medians > y.min()))
    if (counts[informative] - 1).sum() < _FEWEST_DF or not scatters.any():
        return []
    rows = np.flatnonzero(informative[cells])
    y, cells = y[rows], np.unique(cells[rows], return_inverse=True)[1]
    start = min((_start(y, cells, scale, step) for scale in scales_for(y)), key=lambda each: each.cost)
    return [(int(rows[i]), mean, score) for i, mean, score in _forward_search(y, cells, start, step)]


def _forward_search(y: Array, cells: Codes, start: _Start, step: float) -> Iterator[tuple[int, float, float]]:
    z, clean = start.scale.to(y), start.clean
    least_sd = np.maximum(start.scale.least_sd(y, step), 1e-9 * np.ptp(z))
    while not clean.all():
        sizes = np.bincount(cells, clean)
        df = int(sizes.sum()) - len(sizes)
        if df < _FEWEST_DF:
            return
        means = np.bincount(cells, z * clean) / sizes
        squares = np.bincount(cells, (z - means[cells]) ** 2 * clean)
        variances = np.maximum(squares.sum() / df, _nearby_variances(means, squares, sizes - 1))
        prediction_sd = np.sqrt(variances * (1 + 1 / sizes))[cells]
        scores = np.abs(z - means[cells]) / np.maximum(prediction_sd, least_sd)
        critical = max(-stdtrit(df, _ALPHA / 2 / len(z)), _LEAST_SDS)

        raw_means = (np.bincount(cells, y * clean) / sizes)[cells]
        raw_squares = (y - raw_means) ** 2
        far = (scores > critical) & (raw_squares > _LEAST_RAW_SDS**2 * (raw_squares @ clean) / df)
        if (far | clean).all():
            yield from ((int(i), float(raw_means[i]), float(scores[i])) for i in np.flatnonzero(~clean))
            return
        clean = clean | ~far


def _start(y: Array, cells: Codes, scale: Scale, step: float) -> _Start:
    z, cell_count = scale.to(y), int(cells.max()) + 1
    dust = 1e-9 * np.ptp(z)
    reach = _CLEAN_SDS * np.maximum(_robust_sd(z, cells), scale.least_sd(y, step)) + dust
    clean = np.abs(z - _centres(y, z, cells, reach)[cells]) <= reach
    means = np.bincount(cells, z * clean) / np.bincount(cells, clean)
    df = max(int(clean.sum()) - cell_count, 1)
    sd = np.sqrt((z - means[cells]) ** 2 @ clean / df) + dust
    cost = (len(z) - cell_count) * np.log(sd * scale.jacobian(y)) + _COST_OF_AN_OUTLIER * (~clean).sum()
    return _Start(float(cost), scale, clean)


def _centres(y: Array, z: Array, cells: Codes, reach: Array) -> Array:
    """Each cell's median or, where its readings split in two, the most ordinary of them."""
    counts, medians = np.bincount(cells), _medians(z, cells)
    is_split = np.bincount(cells, np.abs(z - medians[cells]) <= reach / 2) == 0
    most_ordinary = np.lexsort((np.abs(z - np.median(z)), cells))[counts.cumsum() - counts]
    if len(counts) >= _FEWEST_CELLS:
        # Most of a cell may be wrong: it lies far beyond the other cells, and one reading comes well back.
        levels = _medians(y, cells)
        low, high = np.sort(levels)[[1, -2]]
        beyond = np.maximum(low - levels, levels - high)
        is_split |= (beyond > high - low) & (np.abs(levels - y[most_ordinary]) > 0.75 * beyond)
    return np.where(is_split, z[most_ordinary], medians)


def _medians(z: Array, cells: Codes) -> Array:
    ordered, counts = z[np.lexsort((z, cells))], np.bincount(cells)
    starts = counts.cumsum() - counts
    medians: Array = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return medians


def _robust_sd(z: Array, cells: Codes) -> float:
    """From the smaller gaps between replicates, like Rousseeuw and Croux's Qn, so many rows may be wrong."""
    order = np.lexsort((np.sin(1e4 * z.argsort().argsort()), cells))  # shuffled, whatever the rows' order
    gaps = []
    for lag in range(1, min(np.bincount(cells).max(), _MOST_LAGS)):
        one, other = order[lag:], order[:-lag]
        gaps.append(np.abs(z[one] - z[other])[cells[one] == cells[other]])
    return float(np.quantile(np.concatenate(gaps), _QUANTILE)) / _QUANTILE_FOR_UNIT_SD


def _nearby_variances(means: Array, squares: NDArray[Any], df: NDArray[Any]) -> Array:
    """Noise often differs between settings, so each cell pools those at a similar level.

    The window has about six df, or a fifth of the cells if that is more, up to a hundred cells.
    """
    order = np.argsort(means, kind="stable")
    half = max(int(3 / df.mean()), min(len(means) // 10, 50))

    def pooled(values: NDArray[Any]) -> Array:
        return np.asarray(np.convolve(values[order], np.ones(2 * half + 1))[half:][: len(means)])

    variances = np.zeros(len(means))
    variances[order] = pooled(squares) / pooled(df).clip(min=1)
    return variances
