"""How the Gaussian process shows in the readings: as it is, rising from a floor, or nearing a ceiling.

Yields are products of several terms, so their logarithm is nearer to a quadratic than they are. A curved
link is made linear about the current fit, which keeps everything Gaussian (posterior linearisation:
García-Fernández, Tronarp and Särkkä 2019, IEEE Signal Processing Letters 26:735).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labtrio.stats.matrix import Array

IDENTITY, FLOOR, CEILING = 0, 1, -1
BENDS = (IDENTITY, FLOOR, CEILING)

ASYMPTOTE_VARIANCE = 0.25  # the prior doubt about where a floor or ceiling lies, in the readings' variance
MOST_LATENT_VARIANCE = 0.5  # beyond this, a line is too poor a stand-in for an exponential to allow for
# Where the asymptote starts, in SDs beyond the last tenth of the readings. Runs often sit on a floor,
# and seldom reach a ceiling.
_ASYMPTOTE_GAP = {FLOOR: 0.2, CEILING: 1.0}
_LEAST_HEIGHT = 0.25  # in SDs; a reading nearer to the asymptote than this has no useful logarithm


@dataclass(frozen=True)
class Link:
    """Maps latent values to standardised readings, which are `(reading - centre) / scale`.

    A curved link is exponential only up to `furthest`, the latent value of the reading that is furthest
    from the asymptote. No run says that the growth goes on from there, so it levels off at twice that height.
    """

    bend: int
    centre: float
    scale: float
    furthest: float = 0.0

    @classmethod
    def through(cls, readings: Array, bend: int) -> Self:
        """Place a link of this bend so that it spans these readings."""
        scale = float(readings.std()) or abs(float(readings[0])) or 1.0
        if bend == IDENTITY:
            return cls(bend, float(readings.mean()), scale)
        ordered = np.sort(bend * readings)
        asymptote = float(ordered[len(ordered) // 10]) - scale * _ASYMPTOTE_GAP[bend]
        height = max((ordered[-1] - asymptote) / scale, 1.0)
        return cls(bend, bend * asymptote, scale, float(np.log(height)))

    @property
    def asymptote_variance(self) -> float:
        return 0.0 if self.bend == IDENTITY else ASYMPTOTE_VARIANCE

    def standardised(self, readings: Array) -> Array:
        return (readings - self.centre) / self.scale

    def inverse(self, standardised: Array) -> Array:
        """Give rough latent values for these readings, to start a fit from."""
        if self.bend == IDENTITY:
            return standardised
        height = np.maximum(self.bend * standardised, _LEAST_HEIGHT)
        return self.bend * np.log(height)

    def __call__(self, latent: Array) -> Array:
        if self.bend == IDENTITY:
            return latent
        log_height = self.bend * latent
        within = np.minimum(log_height, self.furthest)
        levelling = 1 + np.tanh(log_height - within)
        return np.asarray(self.bend * np.exp(within) * levelling)

    def linearised(self, latent: Array, variance: Array) -> tuple[Array, Array, Array]:
        """Return the link's mean and slope about uncertain latent values, and the variance a line misses.

        Beyond `furthest` the slope stays as it is there, so that levelling off does not pass for certainty.
        """
        if self.bend == IDENTITY:
            return latent, np.ones_like(latent), np.zeros_like(latent)
        variance = np.minimum(variance, MOST_LATENT_VARIANCE)
        lognormal_lift = np.exp(variance / 2)
        slope = lognormal_lift * np.exp(np.minimum(self.bend * latent, self.furthest))
        missed = slope**2 * (np.expm1(variance) - variance)
        return lognormal_lift * self(latent), slope, missed
