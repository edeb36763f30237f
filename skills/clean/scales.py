"""The scales on which a response's noise may be even: as it is, its square root, or its logarithm."""

from dataclasses import dataclass

import numpy as np
from scipy.special import boxcox, inv_boxcox

from labtrio.stats.matrix import Array

_SD_PER_STEP = 0.6  # rounding alone gives 0.29; twice that, so that the next value up is never far out
_LEAST_RATIO = 1.5  # of the upper quartile to the lowest value; with less, all scales look alike


@dataclass(frozen=True)
class Scale:
    """A power of the response plus `shift` (Box and Cox 1964)."""

    power: float
    shift: float = 0.0

    def to(self, y: Array) -> Array:
        return y if self.power == 1 else np.asarray(boxcox(y + self.shift, self.power))

    def back(self, z: float) -> float:
        if self.power == 1:
            return float(z)
        inside = max(z, -1 / self.power) if self.power else min(z, 700)  # where the inverse is finite
        return float(inv_boxcox(inside, self.power)) - self.shift

    def slopes(self, y: Array) -> Array:
        return (y + self.shift) ** (self.power - 1)

    def jacobian(self, y: Array) -> float:
        """What turns a spread on this scale into the response's units, so that scales can be compared."""
        return float(np.exp(-np.log(self.slopes(y)).mean()))

    def least_sd(self, y: Array, step: float) -> Array:
        """The least noise that values rounded to `step` can be said to have."""
        return self.slopes(y) * step * _SD_PER_STEP


def scales_for(y: Array) -> list[Scale]:
    """Only values that start near zero can have noise that grows with them enough to matter."""
    low, high = float(y.min()), np.quantile(y, 0.75)
    if high < _LEAST_RATIO * abs(low) or high <= 0:
        return [Scale(1)]
    shift = 0.0 if low > 0 else max(-2 * low, float(y[y > 0].min()), high / 100)
    return [Scale(1), Scale(0.5, shift), Scale(0, shift)]
