"""Sobol indices by swapping one factor at a time between two random sets of settings."""

import numpy as np
from scipy.special import ndtri

from labtrio.domain.space import Space
from labtrio.schema.base import Interval
from labtrio.schema.errors import LabtrioError
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

RESAMPLES = 400


def swapped(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Sets A and B, then A with each factor in turn taken from B. Every point is feasible."""
    a, b = rng.permutation(space.sample(2 * count, rng)).reshape(2, count, -1)
    sets = [a, b]
    for column in range(len(space.names)):
        mixed = a.copy()
        mixed[:, column] = b[:, column]
        mixed = space.repair(mixed, rng, [column])
        sets.append(np.where(space.feasible(mixed)[:, None], mixed, a))
    return np.array(sets)


def indices(values: Array, rng: np.random.Generator) -> tuple[float, list[tuple[Interval, Interval, bool]]]:
    """From A again, A, B and the swapped sets: the SD, then each factor's two shares and whether it is clear.

    Saltelli's estimator for a factor alone and Jansen's for its total. The repeat of A measures the noise,
    which would otherwise count towards every total.
    """
    again, a, b, *mixed = values - np.nanmean(values)
    noise = (a - again) ** 2 / 2
    terms = np.array(
        [(a - b) ** 2 / 2 - noise, *(b * (m - a) for m in mixed), *((a - m) ** 2 / 2 - noise for m in mixed)]
    )
    known, count = np.isfinite(terms), len(a)
    if known.sum(axis=1).min() < 10:
        raise LabtrioError("too few runs gave a result; narrow the ranges, or raise samples")
    draws = np.vstack([np.ones(count), rng.poisson(1.0, (RESAMPLES, count))])
    means = draws @ np.where(known, terms, 0).T / np.maximum(draws @ known.T, 1)
    variance, totals = means[:, :1], means[:, 1 + len(mixed) :]
    shares = np.clip(means[:, 1:] / np.where(variance > 0, variance, np.inf), 0, 1)
    lows, highs = np.quantile(shares[1:], [0.025, 0.975], axis=0)
    found = [
        Interval(value=round(value, 4), low=round(min(low, value), 4), high=round(max(high, value), 4))
        for value, low, high in zip(shares[0].tolist(), lows.tolist(), highs.tolist(), strict=True)
    ]
    clear = totals[0] > -ndtri(0.025 / len(mixed)) * totals[1:].std(axis=0)  # one false factor in 40 calls
    sd = rounded(float(np.sqrt(max(variance[0, 0], 0))))
    return sd, list(zip(found[: len(mixed)], found[len(mixed) :], clear.tolist(), strict=True))
