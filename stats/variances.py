"""Variances: of small groups, which are too uncertain to be taken as they are, and their intervals."""

from itertools import product
from math import sqrt

import numpy as np
from scipy.special import chdtrc, chdtri, fdtri

from labtrio.stats.matrix import Array

_DF_FOR_WELCH = 3  # of each group, for each df that is tested; with fewer, Welch's test misses its 5%
# The more groups, the likelier one agrees with itself by chance. These hold 5% in simulations of 2 to 24.
_PRIOR_DF_PER_GROUP, _LEAST_PRIOR_DF, _MOST_PRIOR_DF = 0.1, 0.3, 1.0
_PRIOR_DF_OF_TWO_PAIRS = 0.8  # with less, their test rejects only 3% of the time


def too_small_for_welch(df: Array) -> bool:
    """For groups whose variances have these degrees of freedom."""
    return bool(df.min() < _DF_FOR_WELCH * (len(df) - 1))


def moderated(variances: Array, df: Array) -> Array:
    """Each variance with up to one more df at the groups' geometric mean, in the manner of Smyth (2004).

    Two readings often agree by chance. Welch's test would trust their group nearly without limit, and
    reject 18% of the time for eight groups of two.
    """
    varying = variances > 1e-12 * variances.max()
    if not varying.any():
        return variances
    typical = np.exp(np.average(np.log(variances[varying]), weights=df[varying]))
    least = _PRIOR_DF_OF_TWO_PAIRS if df.sum() < 2.5 else _LEAST_PRIOR_DF
    prior_df = np.clip(_PRIOR_DF_PER_GROUP * len(df), least, _MOST_PRIOR_DF)
    return np.asarray((df * variances + prior_df * typical) / (df + prior_df))


def bartlett_p(variances: Array, df: Array) -> float:
    """Bartlett's (1937) test that the groups have one variance."""
    pooled = df @ variances / df.sum()
    statistic = -df @ np.log(np.maximum(variances / pooled, 1e-12))
    correction = 1 + ((1 / df).sum() - 1 / df.sum()) / (3 * (len(df) - 1))
    return float(chdtrc(len(df) - 1, max(statistic, 0) / correction))


def mean_squares(variances: Array, information: Array) -> tuple[Array, Array]:
    """Estimated variances as sums of independent mean squares: each one's parts in a row, and their df.

    The variances run from the largest groups down to the residual, and `information` is twice their Fisher
    information. In a balanced design its Cholesky factor gives back the strata of the ANOVA.
    """
    scale = np.sqrt(information.diagonal())
    root = np.linalg.cholesky(information / np.outer(scale, scale)).T * scale
    root_df = root @ variances
    return np.linalg.inv(root) * root_df, (root_df**2).clip(min=1)


def variance_bounds(parts: Array, df: Array) -> tuple[float, float]:
    """95% bounds on a sum of mean squares, some of them subtracted.

    These are the modified large-sample bounds of Graybill and Wang (1980) and Ting and others (1990).
    """
    falls, rises = 1 - df / chdtri(df, 0.025), df / chdtri(df, 0.975) - 1
    added = parts > 0
    down = float(((parts * np.where(added, falls, rises)) ** 2).sum())
    up = float(((parts * np.where(added, rises, falls)) ** 2).sum())
    for plus, minus in product(np.flatnonzero(added), np.flatnonzero(parts < 0)):
        upper, lower = fdtri(df[plus], df[minus], [0.975, 0.025])
        size = -parts[plus] * parts[minus]
        down += size * ((upper - 1) ** 2 - (falls[plus] * upper) ** 2 - rises[minus] ** 2) / upper
        up += size * ((1 - lower) ** 2 - (rises[plus] * lower) ** 2 - falls[minus] ** 2) / lower
    total = float(parts.sum())
    return max(total - sqrt(max(down, 0)), 0.0), max(total + sqrt(max(up, 0)), 0.0)
