"""Measurements of which some are known only by a limit: censored normal regression (Tobin 1958)."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import log_ndtr

from labtrio.stats.families.base import Family, Slopes
from labtrio.stats.fitted import GEOMETRIC, IDENTITY, Link
from labtrio.stats.matrix import Array, Codes

_LEAST_WEIGHT = 0.02  # of a measured result's, so that a group that is censored whole still has a place
# The log of the smallest SD, as a share of the results' own. An exact fit would go on for ever.
_NARROWEST = -12.0


@dataclass(frozen=True)
class Censored(Family):
    """`sides` is +1 where the truth lies above `y`, -1 where below, and 0 where `y` was measured.

    The shape is the log of the SD, as a share of the SD of `y`. With `logs`, `y` holds the results' logs.
    """

    sides: Codes
    logs: bool = False

    method = "censored"
    title = "censored normal (Tobit) regression"

    @property
    def scatter(self) -> Literal["fitted"]:
        return "fitted"

    def link(self, shape: Array) -> Link:
        return GEOMETRIC if self.logs else IDENTITY

    def start(self) -> tuple[Array, Array]:
        return self.y, np.zeros(1)

    def sd(self, linear: Array, shape: Array) -> float:
        return float(
            (self.y.std() if np.ptp(self.y) else 1.0) * np.exp(np.clip(shape[0], _NARROWEST, -_NARROWEST))
        )

    def slopes(self, linear: Array, shape: Array) -> Slopes:
        sd, measured = self.sd(linear, shape), self.sides == 0
        z = (linear - self.y) / sd
        log_beyond = log_ndtr(self.sides * z)
        hazard = np.exp(-(z**2) / 2 - log_beyond) / np.sqrt(2 * np.pi)
        first = np.where(measured, -z, self.sides * hazard)
        second = np.where(measured, 1.0, hazard * (hazard + self.sides * z))
        cross = first - second * z
        at_floor = shape[0] <= _NARROWEST
        return Slopes(
            log_likelihood=float(np.where(measured, -(z**2) / 2 - np.log(sd), log_beyond).sum()),
            scores=first / sd,
            weights=second / sd**2,
            shape_scores=np.array([0.0 if at_floor else -(first @ z) - measured.sum()]),
            shape_information=np.array([[max(-(cross @ z), at_floor)]]),
            cross=cross[:, None] / sd,
        )

    def expected_weights(self, linear: Array, shape: Array, matrix: Array) -> Array:
        """A measured result does not say what its limit was, so rows like it stand in."""
        observed, measured = self.slopes(linear, shape).weights, self.sd(linear, shape) ** -2
        smooth = matrix @ np.linalg.lstsq(matrix, observed)[0]
        return np.asarray(smooth.clip(_LEAST_WEIGHT * measured, measured))

    def r_fit(self, response: str, terms: str, sizes: str | None) -> str:
        errors = "lognormal" if self.logs else "gaussian"
        between = 'survival::Surv(.low, .high, type = "interval2")'
        return f'survival::survreg({between} ~ {terms}, d, dist = "{errors}")'

    def drawn(self, random: np.random.Generator, linear: Array, shape: Array) -> Self:
        """Each row's `y` and side are taken as the limit that it would meet."""
        results = random.normal(linear, self.sd(linear, shape))
        beyond = self.sides * (results - self.y) > 0
        return replace(self, y=np.where(beyond, self.y, results), sides=self.sides * beyond)
