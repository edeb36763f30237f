"""The values that one factor can be set to."""

import numpy as np

from labtrio.schema.base import Level
from labtrio.schema.factors import Factor
from labtrio.stats.matrix import Array

SIGNIFICANT_DIGITS = 4  # of a setting on a log scale that has no step


def settable(factor: Factor, values: Array, exact: bool) -> Array:
    """Round values to a numeric factor's levels or steps. With neither, `exact` keeps every digit."""
    if factor.levels:
        levels = np.sort(np.array(factor.levels, dtype=float))
        midpoints = (levels[1:] + levels[:-1]) / 2
        return levels[np.searchsorted(midpoints, values)]
    low, high = factor.bounds
    if factor.step:
        most_steps = np.floor((high - low) / factor.step + 1e-9)
        steps = np.minimum(np.round((values - low) / factor.step), most_steps)
        return np.asarray(low + factor.step * steps)
    if factor.spans_decades and not exact:
        place = 10.0 ** (np.floor(np.log10(values)) - (SIGNIFICANT_DIGITS - 1))
        return np.asarray(np.clip(place * np.round(values / place), low, high))
    return values


def is_allowed(factor: Factor, value: Level) -> bool:
    if factor.levels is not None:
        return value in factor.levels or str(value) in map(str, factor.levels)
    low, high = factor.bounds
    return low <= float(value) <= high


def spacing_of(factor: Factor) -> float:
    """The mean gap between settable values, as a share of the range; 0 where there is none."""
    if factor.levels:
        return 0.0 if factor.categorical else 1 / (len(factor.levels) - 1)
    return (factor.step or 0.0) / (factor.bounds[1] - factor.bounds[0])


def as_setting(factor: Factor, value: float) -> Level:
    if factor.categorical:
        return (factor.levels or ())[round(value)]
    if factor.levels:
        return min(factor.levels, key=lambda level: abs(float(level) - value))
    low, high = factor.bounds
    value = float(f"{value:.12g}") if factor.scale == "log" or abs(value) > 1e-12 * (high - low) else 0.0
    whole = factor.step and factor.step % 1 == 0 and low % 1 == 0 and value % 1 == 0
    return int(value) if whole else value
