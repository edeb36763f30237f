"""For each kind of response, the scale on which it is modelled and the way back to its own units.

Everything that the planner says about a response comes back through its scale, and so obeys its bounds.
A new kind needs a name in `schema/responses.py` and a class here.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from labtrio.domain.planner.links import BENDS, IDENTITY
from labtrio.schema.base import Interval
from labtrio.schema.responses import Kind, Response
from labtrio.stats.matrix import Array

Z_95 = 1.96


class Scale:
    """A measurement, which is modelled as it is and then kept within its bounds.

    `scatter` is always the variance of one reading about its mean, on the modelled scale.
    """

    bends: tuple[int, ...] = BENDS
    is_transformed = False
    variances_in_doubt = True  # whether an interval should allow for other variances than the likeliest
    grain = 0.0  # the step between neighbouring readings, in their own units; 0 if they are continuous
    least_sd = 0.0  # the scatter that a reading of this kind has even at best, on the modelled scale

    def __init__(self, response: Response, results: Sequence[float]) -> None:
        self.low, self.high = response.possible
        self.noise_sd = response.noise_sd

    def modelled(self, results: Array, sides: Array) -> tuple[Array, Array]:
        """Return the readings to fit, and the side on which the truth lies for each censored one."""
        return results, sides

    def from_mean(self, mean: float, scatter: float) -> float:
        """Find the modelled value at which the response has this mean."""
        return mean

    def to_mean(self, modelled: Array, scatter: float) -> Array:
        """Find the response's mean at these modelled values."""
        return np.clip(modelled, self.low, self.high)

    def expected(self, modelled: Array, sd: Array, scatter: float) -> Array:
        """Find the modelled value that stands for the mean response, when it is known only to this SD."""
        return modelled

    def centre(self, modelled: float, scatter: float) -> float:
        """Move a prediction back to a bound that it has passed, so that being wrong does not look sure."""
        return min(max(modelled, self.from_mean(self.low, scatter)), self.from_mean(self.high, scatter))

    def interval(self, modelled: float, sd: float, scatter: float) -> Interval:
        """Give the mean response with its 95% interval."""
        centre = self.centre(modelled, scatter)
        ends = centre + Z_95 * sd * np.array([-1, 1])
        expected = self.expected(np.array([centre]), np.array([sd]), scatter)
        value, low, high = self.to_mean(np.concatenate([expected, ends]), scatter).tolist()
        # To about a millionth of its width, wherever its zero lies.
        places = 6 - math.floor(math.log10(max((high - low) / 4, 1e-300)))
        value, low, high = np.clip([round(x, places) for x in (value, low, high)], self.low, self.high)
        return Interval(value=value, low=min(low, value), high=max(high, value))

    def attainable(self, interval: Interval, repeats: int) -> Interval:
        """Widen a range for the mean of some repeats to values that such a mean can take."""
        if not self.grain:
            return interval
        step = self.grain / repeats
        low = max(step * math.floor(interval.low / step), self.low)
        high = min(step * math.ceil(interval.high / step), self.high)
        return interval.but(low=low, high=high)


class Grade(Scale):
    """Numbered grades, whose mean is modelled. With no bounds given, the scale ends at the grades seen."""

    grain = 1.0
    least_sd = 0.5

    def __init__(self, response: Response, results: Sequence[float]) -> None:
        super().__init__(response, results)
        if not response.bounds and min(results) < max(results):
            self.low, self.high = min(results), max(results)


class Count(Scale):
    """Counts, on Anscombe's (1948) square root, where Poisson noise has an SD of a half at any level.

    The way back is the exact unbiased inverse (Mäkitalo and Foi 2011, IEEE Trans. Image Processing 20:99).
    """

    is_transformed = True
    grain = 1.0
    least_sd = 0.5

    def __init__(self, response: Response, results: Sequence[float]) -> None:
        super().__init__(response, results)
        typical_root = math.sqrt(max(float(np.mean(results)), 1.0))
        self.noise_sd = response.noise_sd / (2 * typical_root) if response.noise_sd else self.least_sd

    def modelled(self, results: Array, sides: Array) -> tuple[Array, Array]:
        return np.sqrt(np.maximum(results, 0) + 3 / 8), sides

    def from_mean(self, mean: float, scatter: float) -> float:
        means, roots = _poisson_roots()
        squares = roots**2 - self._excess(means, scatter)
        return math.sqrt(mean + np.interp(mean, means, squares - means))

    def to_mean(self, modelled: Array, scatter: float) -> Array:
        means, roots = _poisson_roots()
        squares = roots**2 - self._excess(means, scatter)
        square = np.maximum(modelled, 0) ** 2
        mean: Array = square + np.interp(square, squares, means - squares)
        return mean.clip(self.low, self.high)

    def _excess(self, means: Array, scatter: float) -> Array:
        """Scatter beyond Poisson's lowers the mean root at a given mean count, though less so near 0."""
        excess = max(scatter - self.least_sd**2, 0.0)
        return np.asarray(excess * means / (means + 2 * excess + 1))


@cache
def _poisson_roots() -> tuple[Array, Array]:
    """Tabulate some Poisson means, and the mean of Anscombe's root at each."""
    means = np.geomspace(1e-9, 100, 400)
    counts = np.arange(200)[:, None]
    chances = np.exp(counts * np.log(means) - means - gammaln(counts + 1))
    return means, (chances * np.sqrt(counts + 3 / 8)).sum(axis=0)


class PassFail(Scale):
    """Passes and fails, by a probit model: a run passes when its modelled value, with noise, is above 0."""

    bends = (IDENTITY,)
    is_transformed = True
    grain = 1.0
    variances_in_doubt = (
        False  # passes and fails leave the size of the surface open, and only its sign matters
    )
    NOISE_SD = 0.5  # only its ratio to the effects matters; this lets them take a rate from near 0 to near 1
    SUREST = 0.999  # no campaign has the runs to show a rate beyond this

    def __init__(self, response: Response, results: Sequence[float]) -> None:
        super().__init__(response, results)
        self.noise_sd = self.NOISE_SD
        self.runs = len(results)

    def interval(self, modelled: float, sd: float, scatter: float) -> Interval:
        """Claim no more than if every run had been made at this setting, and all had passed or all failed."""
        found = super().interval(modelled, sd, scatter)
        surest_bound = round(0.025 ** (1 / self.runs), 6)  # Clopper and Pearson's
        surest_value = round((self.runs + 0.5) / (self.runs + 1), 6)  # under Jeffreys' prior
        value = min(max(found.value, 1 - surest_value), surest_value)
        low = min(found.low, surest_bound, value)
        high = max(found.high, 1 - surest_bound, value)
        return Interval(value=value, low=low, high=high)

    def modelled(self, results: Array, sides: Array) -> tuple[Array, Array]:
        return np.zeros(len(results)), np.where(results > 0.5, 1.0, -1.0)

    def from_mean(self, mean: float, scatter: float) -> float:
        chance = np.clip(mean, 1 - self.SUREST, self.SUREST)
        return float(ndtri(chance) * math.sqrt(scatter))

    def to_mean(self, modelled: Array, scatter: float) -> Array:
        return np.asarray(ndtr(modelled / math.sqrt(scatter)))

    def expected(self, modelled: Array, sd: Array, scatter: float) -> Array:
        return np.asarray(modelled * np.sqrt(scatter / (scatter + sd**2)))

    def centre(self, modelled: float, scatter: float) -> float:
        return modelled


_SCALES: dict[Kind, type[Scale]] = {
    "count": Count,
    "pass-fail": PassFail,
    "grade": Grade,
}


def scale_for(response: Response, results: Sequence[float]) -> Scale:
    """Choose the scale for a response with these results, one for each run."""
    response = response.as_seen(results)
    if response.kind == "pass-fail" and not set(results) <= {0, 1}:
        return Scale(response, results)  # each run has several readings, and its result is their share
    return _SCALES.get(response.kind, Scale)(response, results)
