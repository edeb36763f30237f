"""Tukey's studentised range, by quadrature. scipy's takes a hundred times as long."""

from functools import lru_cache

import numpy as np
from scipy.special import chdtri, ndtr, stdtr, stdtrit

from labtrio.stats.matrix import Array

_WIDTHS = np.linspace(0, 20, 801)


def range_p(t: Array, levels: int, df: float) -> Array:
    """The chance that the largest t among all pairs of `levels` equal means exceeds each `t`."""
    single = 2 * stdtr(df, -np.abs(t))
    if levels == 2:
        return np.asarray(single)
    df = min(df, 1e7)
    low, high = np.log(chdtri(df, [1 - 1e-13, 1e-13]) / df) / 2
    logs = np.linspace(low, high, 240)  # of the estimated SD
    weights = np.exp(df * (logs - np.expm1(2 * logs) / 2))
    tails = np.exp(np.interp(np.sqrt(2) * np.abs(t)[:, None] * np.exp(logs), _WIDTHS, _log_tails(levels)))
    # Far out, where the grid ends, Bonferroni's bound is all but exact.
    p: Array = np.clip(tails @ weights / weights.sum(), single, single * levels * (levels - 1) / 2)
    return p.clip(max=1.0)


@lru_cache(maxsize=1024)
def range_critical(levels: int, df: float) -> float:
    """The t beyond which a pair differs, at 5% for all pairs together."""
    single, bonferroni = stdtrit(df, [0.975, 1 - 0.05 / (levels * (levels - 1))])
    grid = np.geomspace(0.99 * single, 1.01 * bonferroni, 24)
    return float(np.exp(np.interp(-np.log(0.05), -np.log(range_p(grid, levels, df)), np.log(grid))))


@lru_cache(maxsize=64)
def _log_tails(levels: int) -> Array:
    """For the range of standard normal values: the largest is z, and not all the rest are within a width."""
    z = np.linspace(-7, 15, 89)
    below = ndtr(z)
    with np.errstate(divide="ignore"):
        outside = -np.expm1((levels - 1) * np.log1p(-ndtr(z - _WIDTHS[:, None]) / below))
    density = np.exp(-(z**2) / 2) * below ** (levels - 1)
    logs: Array = np.log(outside @ density / density.sum())
    return logs
