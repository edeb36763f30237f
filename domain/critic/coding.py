"""A table's columns as numbers for the tests of association: scores, indicators, bends and waves."""

from collections.abc import Hashable

import numpy as np

from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes

Part = Hashable
"""The name of some coded columns: `"dose"` for the column itself, or `("dose", "bend")`."""

_FEW_LEVELS = 8  # so few are a design's steps, which may as well be logarithmic
_MOST_SKEWNESS, _MOST_KURTOSIS = 0.8, 4.5  # a normal sample of 30 passes both about nine times in ten
_WAVES = np.arange(3, 6)  # half cycles across the range; one and two are the line and the bend
_MOST_WAVE_LEVELS = 24  # up to so many repeated values, an indicator for each takes the place of waves


def ranks(column: Column) -> Array:
    """Mid-ranks from -1 to 1. They are the same in any units, and no outlier can carry a tie."""
    counts = column.counts
    middles = (2 * np.cumsum(counts) - counts) / counts.sum() - 1
    scores: Array = middles[column.codes, None]
    return scores


def scores(column: Column) -> Array:
    """An amount as it is if it looks normal, and else winsorised at three SDs and averaged with its ranks."""
    if column.categorical or len(column.levels) <= _FEW_LEVELS:
        return ranks(column)
    raw = column.coded()
    z = (raw - raw.mean()) / raw.std()
    skewness, kurtosis = float((z**3).mean()), float((z**4).mean())
    if round(abs(skewness), 9) < _MOST_SKEWNESS and round(kurtosis, 9) < _MOST_KURTOSIS:
        return np.asarray(z / 2)  # about as wide as ranks
    blend = z.clip(-3, 3) / 4 + ranks(column) / 2
    return np.asarray(blend - blend.mean())


def indicators(column: Column) -> Array:
    return np.eye(len(column.levels))[:, 1:][column.codes]


def coded_parts(column: Column, ordered: bool) -> dict[Part, Array]:
    """The column under its name and, if its levels are `ordered`, also as a line, a bend and waves."""
    name, levels = column.name, len(column.levels)
    parts: dict[Part, Array] = {name: indicators(column) if column.categorical else scores(column)}
    if not ordered or levels <= 2:
        return parts
    line = scores(column)
    square = line**2
    parts[name, "bend"] = square - line * (line.T @ square) / (line.T @ line)
    if column.categorical:
        parts[name, "line"] = line
    elif 3 < levels <= min(_MOST_WAVE_LEVELS, len(line) / 2):
        parts[name, "waves"] = indicators(column)
    elif levels > 3:
        parts[name, "waves"] = np.cos(np.pi * (ranks(column) + 1) / 2 * _WAVES)
    return parts


def group_means(values: Array, groups: Codes) -> Array:
    sizes = np.bincount(groups)
    return np.column_stack([np.bincount(groups, each) / sizes for each in values.T])


def per_unit(codes: Codes, units: Codes) -> Codes:
    """A code for each unit, numbered without gaps: the lowest among its rows."""
    lowest = np.full(units.max() + 1, codes.max())
    np.minimum.at(lowest, units, codes)
    return np.unique(lowest, return_inverse=True)[1]


def first_rows(groups: Codes) -> Codes:
    return np.unique(groups, return_index=True)[1]


def share_between(factor: Column, block: Column) -> float:
    """How much of the factor's variance lies between the blocks (the correlation ratio, squared)."""
    coded = indicators(factor) if factor.categorical else ranks(factor)
    block_means = group_means(coded, block.codes)[block.codes]
    return float(block_means.var(axis=0).sum() / coded.var(axis=0).sum())
