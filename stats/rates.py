"""A test of two pass rates that counts the possible tables, since small samples have few of them."""

import numpy as np
from scipy.special import chdtrc, gammaln

from labtrio.stats.matrix import Array

_MOST_TABLES = 250_000  # with more, the chi-squared distribution is as good


def two_rates_p(passes: tuple[int, int], trials: tuple[int, int]) -> float:
    """The chance of a chi-squared statistic this large, if both rates are the pooled one.

    This is Storer and Kim's (1990) test. The chi-squared distribution would reject up to 6.5% of the time
    with 25 trials in each group.
    """
    pooled = sum(passes) / sum(trials)
    if pooled in (0, 1):
        return 1.0
    observed = _chi_squared(np.array(passes[0], dtype=float), np.array(passes[1], dtype=float), trials)
    if trials[0] * trials[1] > _MOST_TABLES:
        return float(chdtrc(1, observed))
    first, second = (np.arange(count + 1.0) for count in trials)
    as_large = _chi_squared(first[:, None], second, trials) >= observed * (1 - 1e-9)
    return min(float(_binomial(first, pooled) @ as_large @ _binomial(second, pooled)), 1.0)


def _chi_squared(first: Array, second: Array, trials: tuple[int, int]) -> Array:
    pooled = (first + second) / sum(trials)
    variance = pooled * (1 - pooled) * (1 / trials[0] + 1 / trials[1])
    return np.asarray((first / trials[0] - second / trials[1]) ** 2 / np.maximum(variance, 1e-300))


def _binomial(passes: Array, chance: float) -> Array:
    """For every number of passes, from none to all."""
    fails = passes[::-1]
    ways = gammaln(len(passes)) - gammaln(passes + 1) - gammaln(fails + 1)
    return np.asarray(np.exp(ways + passes * np.log(chance) + fails * np.log1p(-chance)))
