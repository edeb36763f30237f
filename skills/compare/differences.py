"""The difference between two sets of values, and the control limits that the first sets for the second."""

import math
import warnings
from typing import Any

import numpy as np
from scipy import stats

from labtrio.schema.base import Frozen, Interval
from labtrio.stats.magnitude import binary_unit
from labtrio.stats.matrix import Array
from labtrio.stats.rates import two_rates_p
from labtrio.stats.variances import moderated, too_small_for_welch

POINT_ALARMS, MEAN_ALARMS = 0.04, 0.01  # the most that a steady process trips each kind of limit


class Limits(Frozen):
    low: float
    high: float


def _interval_and_p(test: Any, value: float, unit: float = 1.0) -> tuple[Interval, float]:
    low, high = test.confidence_interval()
    return Interval(value=value, low=low * unit, high=high * unit), float(test.pvalue)


def _t_test(first: Array, second: Array, equal_var: bool) -> tuple[Interval, float]:
    unit = binary_unit(np.concatenate([first, second]))  # Welch's degrees of freedom take fourth powers
    # scipy warns of lost precision when one side is constant, which is a fair thing to compare with.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        test = stats.ttest_ind(second / unit, first / unit, equal_var=equal_var)
    return _interval_and_p(test, second.mean() - first.mean(), unit)


def welch(first: Array, second: Array) -> tuple[Interval, float]:
    """Welch's t test. With three values or fewer on a side, the two variances are moderated first."""
    sizes = np.array([len(first), len(second)])
    if not too_small_for_welch(sizes - 1.0):
        return _t_test(first, second, equal_var=False)
    unit = binary_unit(np.concatenate([first, second]))
    variances = np.array([np.var(each / unit, ddof=1) for each in (first, second)])
    parts = moderated(variances, sizes - 1.0) / sizes
    df = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
    value, error = float(second.mean() - first.mean()), unit * math.sqrt(parts.sum())
    margin = float(stats.t.isf(0.025, df)) * error
    p = 2 * float(stats.t.sf(abs(value) / error, df))
    return Interval(value=value, low=value - margin, high=value + margin), p


def paired(differences: Array) -> tuple[Interval, float]:
    return _interval_and_p(stats.ttest_1samp(differences, 0), differences.mean())


def one_new_value(first: Array, value: float) -> tuple[Interval, float]:
    """A lone value is taken to vary as the baseline's do."""
    return _t_test(first, np.array([value]), equal_var=True)


def two_rates(first: Array, second: Array) -> tuple[Interval, float]:
    """Newcombe's interval from each rate's Wilson interval, and a test that counts the possible tables.

    In small samples the interval alone would exclude zero up to 8% of the time, so it does so only where
    the test agrees.
    """
    from statsmodels.stats.proportion import confint_proportions_2indep  # slow to import

    low, high = confint_proportions_2indep(second.sum(), len(second), first.sum(), len(first), "newcomb")
    value = float(second.mean() - first.mean())
    p = two_rates_p((int(first.sum()), int(second.sum())), (len(first), len(second)))
    if p >= 0.05:
        low, high = min(low, 0.0), max(high, 0.0)
    return Interval(value=value, low=low, high=high), p


def control_limits(baseline: Array, count: int) -> tuple[Limits, Limits]:
    """For each of `count` new values, and for their mean.

    Three sigma, widened where a short baseline or many new values would trip that too often by chance.
    """
    size, centre, sd = len(baseline), float(baseline.mean()), float(baseline.std(ddof=1))

    def limits(averaged: int, alarms: float) -> Limits:
        honest = float(stats.t.isf(alarms / 2, size - 1)) * math.sqrt(1 / averaged + 1 / size)
        margin = sd * max(3 / math.sqrt(averaged), honest)
        return Limits(low=centre - margin, high=centre + margin)

    return limits(1, POINT_ALARMS / count), limits(count, MEAN_ALARMS)


def rate_limits(baseline: Array, count: int) -> Limits:
    """For the rate in `count` new trials: beta-binomial, which counts the doubt about the baseline."""
    hits = baseline.sum()
    chances = stats.betabinom.pmf(np.arange(count + 1), count, hits + 0.5, len(baseline) - hits + 0.5)
    low, high = np.searchsorted(np.cumsum(chances), [MEAN_ALARMS / 2, 1 - MEAN_ALARMS / 2]) / count
    return Limits(low=low, high=high)
