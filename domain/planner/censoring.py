"""Readings that are known only by a limit, by expectation propagation.

Each is stood in for by a Gaussian reading of its own value and extra variance, chosen so that the fit has
the mean and variance that the limit implies (Ertin 2007, Gaussian process models for censored sensor
readings; Rasmussen and Williams 2006, section 3.6).
"""

import numpy as np
from scipy.special import log_ndtr

from labtrio.stats.matrix import Array

# The first stand-in, in SDs of the readings.
FIRST_STEP_BEYOND, FIRST_VARIANCE = 0.5, 0.25
DAMPING = 0.7  # all stand-ins move at once, and whole steps would overshoot
_LEAST_SHRINKAGE = 1e-6  # a limit that is certain to be met says nothing, and would get infinite variance


def matched(limits: Array, sides: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
    """Return each stand-in's value and extra variance, given what the other runs predict for it."""
    sd = np.sqrt(variance)
    z = sides * (mean - limits) / sd
    mills_ratio = np.exp(_log_normal(z) - log_ndtr(z))
    shrinkage = np.clip(mills_ratio * (z + mills_ratio), _LEAST_SHRINKAGE, 1 - _LEAST_SHRINKAGE)
    values = mean + sides * sd * mills_ratio / shrinkage
    return values, variance * (1 - shrinkage) / shrinkage


def damped(old: tuple[Array, Array], new: tuple[Array, Array], variance: float) -> tuple[Array, Array]:
    """Move stand-ins part of the way, weighing the old and the new by how much each tells."""
    old_weight = (1 - DAMPING) / (old[1] + variance)
    new_weight = DAMPING / (new[1] + variance)
    total = old_weight + new_weight
    values = (old_weight * old[0] + new_weight * new[0]) / total
    return values, np.maximum(1 / total - variance, 0)


def evidence_correction(
    limits: Array, sides: Array, stand_ins: tuple[Array, Array], mean: Array, variance: Array
) -> float:
    """Return the log chance of the limits, less the log density of their stand-ins."""
    values, extra = stand_ins
    chance = log_ndtr(sides * (mean - limits) / np.sqrt(variance))
    sd = np.sqrt(variance + extra)
    density = _log_normal((values - mean) / sd) - np.log(sd)
    return float((chance - density).sum())


def _log_normal(z: Array) -> Array:
    return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2)
