"""A random run order that is not, by bad luck, sorted, trending or streaky."""

import numpy as np
from numpy.typing import NDArray

from labtrio.stats.matrix import Array, Codes

# In standard deviations over random orders. Few enough are refused that the order stays unpredictable.
TREND_LIMIT, HUMP_LIMIT, PATTERN_LIMIT = 1.3, 1.7, 1.4


def run_order(
    coded: Array,
    rng: np.random.Generator,
    blocks: Codes | None = None,
    plots: Codes | None = None,
    categorical: NDArray[np.bool_] | None = None,
) -> Codes:
    """Row indices in the order to run them: the first random draw with no pattern, else the mildest.

    `coded` has a number column for each factor, in any units; `categorical` marks those that hold
    category codes. Blocks follow each other by rising label, and a whole plot's rows stay together.
    """
    runs = len(coded)
    block = np.zeros(runs, dtype=np.intp) if blocks is None else np.unique(blocks, return_inverse=True)[1]
    plot = np.arange(runs) if plots is None else np.unique(plots, return_inverse=True)[1]
    columns = _watched(np.asarray(coded, dtype=float), categorical)
    draws = int(np.clip(2_000_000 // max(columns.size, 1), 16, 200))
    plot_keys = rng.random((draws, runs))[:, plot]
    orders = np.lexsort((rng.random((draws, runs)), plot_keys, np.broadcast_to(block, (draws, runs))))
    best: Codes = orders[0]
    if runs > 2 and columns.size:
        worst = _worst_pattern(columns.T[:, orders], np.bincount(block))
        best = orders[np.maximum(worst, 1).round(6).argmin()]
    return best


def _watched(coded: Array, categorical: NDArray[np.bool_] | None) -> Array:
    """Centred columns: each number, its distance from the middle, and each category against the rest."""
    columns = []
    for index, values in enumerate(coded.T):
        levels = np.unique(values)
        if len(levels) == 2:
            columns.append(values == levels[1])
        elif categorical is not None and categorical[index]:
            columns += [values == level for level in levels]
        elif len(levels) > 2:
            scaled = 2 * (values - levels[0]) / (levels[-1] - levels[0]) - 1
            columns += [scaled, scaled**2]
    stacked = np.array(columns, dtype=float).reshape(len(columns), len(coded)).T
    centred: Array = stacked - stacked.mean(axis=0)
    return centred


def _worst_pattern(ordered: Array, sizes: Codes) -> Array:
    """For each draw, its strongest pattern as a share of the limit. `ordered` is column by draw by run."""
    starts = np.cumsum(sizes) - sizes
    position = np.arange(sizes.sum()) - starts.repeat(sizes)
    along = position - (sizes.repeat(sizes) - 1) / 2
    hump = along**2 - (sizes.repeat(sizes) ** 2 - 1) / 12
    neighbours = (ordered[..., 1:] * ordered[..., :-1]).sum(axis=-1)
    patterns = [
        np.abs(_standardised(ordered @ along, centre=False)) / TREND_LIMIT,
        np.abs(_standardised(ordered @ hump, centre=False)) / HUMP_LIMIT,
        _standardised(neighbours) / PATTERN_LIMIT,
        -_standardised(neighbours) / HUMP_LIMIT,  # strict alternation
    ]
    if len(sizes) > 1:
        # Slopes that cancel between blocks, and one sequence repeated in every block.
        slopes = np.add.reduceat(ordered * along, starts, axis=-1)
        by_position = np.argsort(position, kind="stable")
        firsts = np.searchsorted(position[by_position], np.arange(sizes.max()))
        stacked = np.add.reduceat(ordered[..., by_position], firsts, axis=-1)
        patterns += [_standardised((each**2).sum(axis=-1)) / PATTERN_LIMIT for each in (slopes, stacked)]
    worst: Array = np.max(patterns, axis=(0, 1))
    return worst


def _standardised(statistic: Array, centre: bool = True) -> Array:
    """Measured against the draws themselves, which allows for what blocks and whole plots force."""
    if centre:
        statistic = statistic - statistic.mean(axis=-1, keepdims=True)
    scaled: Array = statistic / np.maximum(np.sqrt((statistic**2).mean(axis=-1, keepdims=True)), 1e-6)
    return scaled
