"""Variances of small groups, which are too uncertain to be taken as they are."""

import numpy as np
from scipy.special import chdtrc

from labtrio.stats.matrix import Array

_DF_FOR_WELCH = 3  # of each group, for each df that is tested; with fewer, Welch's test misses its 5%


def too_small_for_welch(df: Array) -> bool:
    """For groups whose variances have these degrees of freedom."""
    return bool(df.min() < _DF_FOR_WELCH * (len(df) - 1))


def moderated(variances: Array, df: Array) -> Array:
    """Each variance with one more df at the groups' geometric mean, in the manner of Smyth (2004).

    Two readings often agree by chance. Welch's test would trust their group nearly without limit, and
    reject 18% of the time for eight groups of two.
    """
    varying = variances > 1e-12 * variances.max()
    if not varying.any():
        return variances
    typical = np.exp(np.log(variances[varying]).mean())
    return np.asarray((df * variances + typical) / (df + 1))


def bartlett_p(variances: Array, df: Array) -> float:
    """Bartlett's (1937) test that the groups have one variance."""
    pooled = df @ variances / df.sum()
    statistic = -df @ np.log(np.maximum(variances / pooled, 1e-12))
    correction = 1 + ((1 / df).sum() - 1 / df.sum()) / (3 * (len(df) - 1))
    return float(chdtrc(len(df) - 1, max(statistic, 0) / correction))
