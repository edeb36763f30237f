"""Mantel's (1967) test of whether neighbouring runs are alike. For two levels it is the runs test."""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincc, ndtr

from labtrio.domain.critic.coding import group_means, ranks
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes

_NEARLY_SYMMETRIC = 0.02  # a skewness under which the gamma tail is the normal one


class Streakiness(NamedTuple):
    """The correlation of each run with the next, and the chance of one so high."""

    correlation: float
    p: float


class _Likeness(NamedTuple):
    """How alike neighbouring runs are. The arrays have each block's sum over its ordered pairs of runs."""

    observed: float
    most: float  # what a perfectly streaky order would have
    total: NDArray[Any]  # of their likeness
    squares: NDArray[Any]  # of its square
    row_squares: NDArray[Any]  # of the square of each run's likeness to all the others
    third_moment: float = 0.0
    step: float = 0.0  # between the values that `observed` can take


def streakiness(column: Column, blocks: Codes) -> Streakiness | None:
    """The rows are in run order, block by block. None if no shuffle within the blocks could differ."""
    is_discrete = column.categorical or len(column.levels) <= 2
    likeness = _matching_levels(column, blocks) if is_discrete else _rank_products(column, blocks)
    mean, variance = _mantel_moments(likeness, np.bincount(blocks).astype(float))
    if variance < 1e-12 * likeness.most**2 or likeness.most < 1e-9:
        return None
    gain = likeness.observed - mean
    z = (gain - likeness.step / 2) / sqrt(variance)  # with a continuity correction
    skew = max(likeness.third_moment, 0) / variance**1.5
    if skew < _NEARLY_SYMMETRIC:
        p = ndtr(-z)
    else:  # Pearson's type III, as matches of a rare level have a long tail
        p = gammaincc(4 / skew**2, max(4 / skew**2 + 2 * z / skew, 0))
    return Streakiness(min(max(gain / likeness.most, 0), 1), p)


def drift(results: Array, factors: Sequence[Column], blocks: Codes) -> float:
    """The serial correlation of what the factors leave unexplained. Streaks bias only where there is some."""
    values = np.hstack([*(column.coded() for column in factors), results])
    values = values - group_means(values, blocks)[blocks]
    model, y = values[:, :-1], values[:, -1]
    residuals = y - model @ np.linalg.lstsq(model, y)[0]
    found = streakiness(Column.of("", residuals.round(9), False), blocks)
    return found.correlation if found else 0.0


def _matching_levels(column: Column, blocks: Codes) -> _Likeness:
    """Two runs are alike if they have one level, and the more so the rarer it is."""
    n, weight, codes = len(blocks), 1 / column.counts, column.codes
    are_neighbours = np.diff(blocks) == 0
    cells, counts = np.unique(blocks * len(weight) + codes, return_counts=True)
    block, level = np.divmod(cells, len(weight))
    pairs = counts * (counts - 1)
    match = (column.counts / n) * (column.counts - 1) / (n - 1)  # the chance of a pair at each level
    return _Likeness(
        observed=float(weight[codes[1:]] @ (are_neighbours & (np.diff(codes) == 0))),
        most=len(weight) - 1.0,
        total=np.bincount(block, pairs * weight[level]),
        squares=np.bincount(block, pairs * weight[level] ** 2),
        row_squares=np.bincount(block, pairs * (weight[level] ** 2 * (counts - 1))),
        third_moment=are_neighbours.sum() * (match @ (weight - 1 / n) ** 3 - (1 - match.sum()) / n**3),
        step=float(match @ weight / max(match.sum(), 1e-12)),
    )


def _rank_products(column: Column, blocks: Codes) -> _Likeness:
    """The serial correlation of the ranks, centred in each block (Wald and Wolfowitz 1943)."""
    x = ranks(column)[:, 0]
    x = x - (np.bincount(blocks, x) / np.bincount(blocks))[blocks]
    total, fourth_powers = -np.bincount(blocks, x**2), np.bincount(blocks, x**4)
    observed = float((x[1:] * x[:-1]) @ (np.diff(blocks) == 0))
    return _Likeness(observed, float(x @ x), total, total**2 - fourth_powers, fourth_powers)


def _mantel_moments(likeness: _Likeness, sizes: Array) -> tuple[float, float]:
    """The exact mean and variance of the observed likeness, over shuffles within blocks of these sizes."""

    def averaged(sums: Array, runs: int) -> Array:
        ways = np.prod([sizes - each for each in range(runs)], axis=0)  # to pick so many runs in order
        return np.asarray(sums / np.where(ways > 0, ways, np.inf))

    total, squares, row_squares = likeness.total, likeness.squares, likeness.row_squares
    pairs, triples = 2 * (sizes - 1), 2 * (sizes - 2)  # of neighbours, read in either direction
    mean = averaged(pairs * total, 2)
    same_pair = averaged(2 * pairs * squares, 2)
    touching = averaged(4 * triples * (row_squares - squares), 3)
    apart = averaged((pairs**2 - 2 * pairs - 4 * triples) * (total**2 + 2 * squares - 4 * row_squares), 4)
    return float(mean.sum()) / 2, float((same_pair + touching + apart - mean**2).sum()) / 4
