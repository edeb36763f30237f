"""How often a random assignment would give a tie this strong: a permutation test without permuting.

The statistic is Pillai's trace between two sets of columns. Over all permutations its mean and variance are
known exactly (Mardia 1971), whatever the columns' distributions, and a beta distribution with those moments
gives the tail. Nothing is random, so nothing depends on the order of the rows.
"""

from math import exp, sqrt

import numpy as np
from scipy.special import betainc, gammaln

from labtrio.stats.matrix import Array, Codes

_LEAST_VARIANCE = 0.2  # of that for normal columns; below it, too few values are possible for a beta curve
_MOST_DISCRETE = 50  # distinct rows; with more, the statistic is as good as continuous


def normal_tail(trace: Array, left_df: Array, right_df: Array, df: float) -> Array:
    """The tail for normal columns: quick, and enough to pick out what needs a closer look."""
    top = np.minimum(left_df, right_df)
    mean, variance = _normal_moments(left_df, right_df, df)
    return _beta_tail(trace / top, mean / top, variance / top**2)


def permutation_tail(trace: float, left: Array, right: Array, strata: Codes | None = None) -> float:
    """The tail for these orthonormal, centred columns, when rows are shuffled within `strata`."""
    n, p, q = len(left), left.shape[1], right.shape[1]
    left_leverage, right_leverage = (left**2).sum(axis=1), (right**2).sum(axis=1)
    df = n - 1.0 if strata is None else _effective_df(left_leverage, right_leverage, strata, p * q)
    if n < 4 or df <= max(p, q):
        return 1.0
    mean, variance = _normal_moments(np.array(p), np.array(q), df)
    correction = (n - 3) / (2 * n * (n - 1)) * _kurtosis(left_leverage, p) * _kurtosis(right_leverage, q)
    variance = variance * max(1 + correction, _LEAST_VARIANCE)

    # Counts move in steps, and a smooth curve fits their mid-p tail about a quarter of a step back.
    left_step, left_log_orders = _discreteness(left, strata)
    right_step, right_log_orders = _discreteness(right, strata)
    trace = max(sqrt(trace) - left_step * right_step / (4 * sqrt(p * q)), 0.0) ** 2

    top = min(p, q)
    tail = float(_beta_tail(np.array(trace / top), mean / top, variance / top**2))
    chance_of_one_order = min(1.0, exp(-min(left_log_orders, right_log_orders)))
    return max(tail, chance_of_one_order, 1e-300)


def log_arrangements(codes: Codes, strata: Codes | None = None) -> float:
    """The log of the number of distinct ways to order these labels within the strata."""
    groups = np.zeros_like(codes) if strata is None else strata
    counts = np.unique(groups * (codes.max() + 1) + codes, return_counts=True)[1]
    return float(gammaln(np.bincount(groups) + 1).sum() - gammaln(counts + 1).sum())


def _effective_df(left_leverage: Array, right_leverage: Array, strata: Codes, pairs: int) -> float:
    """The df that gives the exact mean within strata. Strata that differ in spread count as fewer rows."""
    spread = np.bincount(strata, left_leverage) * np.bincount(strata, right_leverage)
    expected = (spread / np.maximum(np.bincount(strata) - 1, 1)).sum()
    return float(min(len(strata) - strata.max() - 1.0, pairs / max(expected, 1e-12)))


def _normal_moments(p: Array, q: Array, df: float) -> tuple[Array, Array]:
    mean = p * q / df
    variance = 2 * p * q * (df - p) * (df - q) / (df**2 * (df + 2) * max(df - 1, 1e-9))
    return mean, variance


def _beta_tail(value: Array, mean: Array, variance: Array) -> Array:
    """The upper tail of the beta distribution that has this mean and variance."""
    usable = (variance > 0) & (mean < 1)
    size = np.maximum(mean * (1 - mean) / np.where(usable, variance, 1.0) - 1, 1e-3)
    tail = betainc(np.maximum(1 - mean, 1e-9) * size, mean * size, np.clip(1 - value, 0, 1))
    return np.where(usable, tail, 1.0)


def _kurtosis(leverage: Array, width: int) -> float:
    """Mardia's measure of how much more the columns rest on a few rows than normal ones would."""
    n = len(leverage)
    excess = n * (n + 1) * float(leverage @ leverage) / width - (n - 1) * (width + 2)
    return (n - 1) * excess / ((n - 3) * max(n - 1 - width, 1))


def _discreteness(basis: Array, strata: Codes | None) -> tuple[float, float]:
    """The usual distance from one distinct row to the nearest other, and the log of their arrangements."""
    keys = basis @ np.sqrt(np.arange(2.0, basis.shape[1] + 2) + np.pi)  # equal only where rows are equal
    order = np.argsort(keys)
    is_new = np.append(True, np.diff(keys[order]) > 1e-9)
    codes = np.empty(len(basis), dtype=np.intp)
    codes[order] = np.cumsum(is_new) - 1
    rows = basis[order[is_new]]
    step = 0.0
    if 1 < len(rows) <= _MOST_DISCRETE:
        distances = np.sqrt(((rows[:, None] - rows) ** 2).sum(axis=2))
        np.fill_diagonal(distances, np.inf)
        step = float(np.bincount(codes) @ distances.min(axis=1)) / len(basis)
    return step, log_arrangements(codes, strata)
