"""How often a random assignment would give a tie this strong.

The statistic is the sum of squared canonical correlations between two sets of columns. Over all
permutations its mean and variance are known exactly (Mardia 1971), whatever the columns' distributions, and a
beta distribution with those moments gives the tail. Nothing is random, so nothing depends on row order.
"""

from math import exp, sqrt

import numpy as np
from scipy.special import betainc, gammaln

from labtrio.stats.matrix import Array, Codes


def normal_tail(share: Array, left: Array, right: Array, df: float) -> Array:
    """The tail for normal columns of these widths: quick, and enough to pick out what needs a closer look."""
    top = np.minimum(left, right)
    mean, variance = _moments(left, right, df)
    return _beta_tail(share / top, mean / top, variance / top**2)


def permutation_tail(share: float, left: Array, right: Array, strata: Codes | None = None) -> float:
    """The tail for these orthonormal, centred columns, when rows are shuffled within `strata`."""
    n, p, q = len(left), left.shape[1], right.shape[1]
    pull_left, pull_right = (left**2).sum(axis=1), (right**2).sum(axis=1)
    df = n - 1.0
    if strata is not None:
        # Strata that differ in spread count as fewer rows.
        spread = np.bincount(strata, pull_left) * np.bincount(strata, pull_right)
        expected = (spread / np.maximum(np.bincount(strata) - 1, 1)).sum()
        df = min(n - strata.max() - 1.0, p * q / max(expected, 1e-12))
    if n < 4 or df <= max(p, q):
        return 1.0
    mean, variance = _moments(np.array(p), np.array(q), df)
    variance = variance * max(
        1 + (n - 3) / (2 * n * (n - 1)) * _excess(pull_left, p) * _excess(pull_right, q), 0.2
    )
    (step_left, ways_left), (step_right, ways_right) = _grain(left, strata), _grain(right, strata)
    # Counts move in steps, and a smooth curve fits their mid-p tail about a quarter of a step back.
    share = max(sqrt(share) - step_left * step_right / (4 * sqrt(p * q)), 0.0) ** 2
    top = min(p, q)
    tail = float(_beta_tail(np.array(share / top), mean / top, variance / top**2))
    return max(tail, min(1.0, exp(-min(ways_left, ways_right))), 1e-300)


def log_arrangements(codes: Codes, strata: Codes | None = None) -> float:
    """The log of the number of distinct ways to order these labels within the strata."""
    groups = np.zeros_like(codes) if strata is None else strata
    counts = np.unique(groups * (codes.max() + 1) + codes, return_counts=True)[1]
    return float(gammaln(np.bincount(groups) + 1).sum() - gammaln(counts + 1).sum())


def _moments(p: Array, q: Array, df: float) -> tuple[Array, Array]:
    return p * q / df, 2 * p * q * (df - p) * (df - q) / (df**2 * (df + 2) * max(df - 1, 1e-9))


def _beta_tail(value: Array, mean: Array, variance: Array) -> Array:
    usable = (variance > 0) & (mean < 1)
    size = np.maximum(mean * (1 - mean) / np.where(usable, variance, 1.0) - 1, 1e-3)
    tail = betainc(np.maximum(1 - mean, 1e-9) * size, mean * size, np.clip(1 - value, 0, 1))
    return np.where(usable, tail, 1.0)


def _excess(pull: Array, width: int) -> float:
    """How much more the columns rest on a few rows than normal ones would."""
    n = len(pull)
    bulk = n * (n + 1) * float(pull @ pull) / width - (n - 1) * (width + 2)
    return (n - 1) * bulk / ((n - 3) * max(n - 1 - width, 1))


def _grain(basis: Array, strata: Codes | None) -> tuple[float, float]:
    """The usual distance from one distinct row to the nearest other, and the log of their arrangements."""
    blend = basis @ np.sqrt(np.arange(2.0, basis.shape[1] + 2) + np.pi)  # equal only where rows are equal
    order = np.argsort(blend)
    new = np.diff(blend[order]) > 1e-9
    codes = np.empty(len(basis), dtype=np.intp)
    codes[order] = np.append(0, np.cumsum(new))
    rows = basis[order[np.append(True, new)]]
    step = 0.0
    if 1 < len(rows) <= 50:
        apart = np.sqrt(((rows[:, None] - rows) ** 2).sum(axis=2)) + np.diag(np.full(len(rows), np.inf))
        step = float(np.bincount(codes) @ apart.min(axis=1)) / len(basis)
    return step, log_arrangements(codes, strata)
