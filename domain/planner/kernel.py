"""The prior over a response: a hill-shaped quadratic, smooth bends along each factor, and a Matérn rest.

One relevance a factor scales all the parts, so an inert factor drops out of them together. This is
automatic relevance determination (Rasmussen and Williams 2006, Gaussian Processes for Machine Learning).
Where there are related runs, their predictions are regressors: `carried` is the slope that is expected on
them, and `slopes` the variance of each one's own.
"""

from collections.abc import Sequence
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from labtrio.domain.planner.descriptors import coordinates
from labtrio.domain.space import Space
from labtrio.stats.matrix import Array

PARTS = ("hill", "main", "bends", "pairs", "rest", "roughness", "carried", "slopes")
LEVEL_VARIANCE = 4.0  # of the overall level, in units of the readings' variance: wide enough to be free
# Two described levels differ by their descriptors and by being different, which no descriptor need catch.
# Each part has a relevance of its own. These are their shares of the squared distance before any run.
SHARE_OF_DESCRIPTORS, SHARE_OF_IDENTITY = 0.7, 0.5
_CELLS_AT_ONCE = 16_000  # so that the intermediate arrays stay in the processor's cache


class Regressor(Protocol):
    """A prediction from elsewhere, such as a related process's."""

    def latent(self, at: "Features", bend: int) -> Array: ...


def aspects(space: Space) -> int:
    """Count the relevances: one for each factor, and one more for its descriptors."""
    return len(space.names) + sum(each.descriptors is not None for each in space.factors.values())


class Features:
    """Points in the form that the kernel needs. `owner` maps each column of `axes` to its relevance."""

    def __init__(self, points: Array, space: Space) -> None:
        self.points = points
        self.owner = space.factor_of
        self.numeric = np.flatnonzero(~space.categorical)
        # Scaled so that any two categories are equally far apart, however many there are.
        levels = np.maximum(space.categories, 1)
        self.axes: Array = space.coded(points) / np.sqrt(levels)[self.owner]
        x = self.axes[:, ~space.categorical[self.owner]]
        for column, factor in enumerate(space.factors.values()):
            if factor.descriptors is not None:
                described = coordinates(factor)[points[:, column].round().astype(np.intp)]
                self.axes[:, self.owner == column] *= np.sqrt(SHARE_OF_IDENTITY)
                self.axes = np.hstack([self.axes, described * np.sqrt(SHARE_OF_DESCRIPTORS)])
                self.owner = np.append(self.owner, np.full(described.shape[1], self.owner.max() + 1))
        square = x * x
        # Legendre polynomials of degree 2 to 4, each smaller than the last.
        self.quadratic: Array = square - 1 / 3
        cubic = x * (square - 3 / 5)
        quartic = square * (square - 6 / 7) + 3 / 35
        self.bends: Array = np.stack([0.7 * self.quadratic, cubic, 0.8 * quartic])


class Regressors:
    """Each source's prediction as a column, scaled so that the columns add up to the mean of them."""

    def __init__(self, sources: Sequence[Regressor], bend: int) -> None:
        self._sources, self._bend = sources, bend
        self._known: WeakKeyDictionary[Features, Array] = WeakKeyDictionary()

    def __call__(self, at: Features) -> Array:
        if not self._sources:
            return np.empty((len(at.axes), 0))
        if at not in self._known:
            columns = [each.latent(at, self._bend) for each in self._sources]
            self._known[at] = np.column_stack(columns) / len(columns)
        return self._known[at]


class Kernel:
    """The prior's mean and covariance. `logs` has the log of each of `PARTS`, then of each relevance."""

    def __init__(self, logs: Array, regressors: Regressors | None = None) -> None:
        sizes = np.exp(logs)
        self.hill, self.main, self.bends, self.pairs, self.rest, self.roughness, *_ = sizes
        self.carried, self.slopes = sizes[len(PARTS) - 2 : len(PARTS)]
        self.regressors = regressors or Regressors((), 0)
        self.relevance = sizes[len(PARTS) :]
        # A search asks about the same runs hundreds of times.
        self._bases: WeakKeyDictionary[Features, Array] = WeakKeyDictionary()

    def mean(self, at: Features) -> Array:
        curvature = at.quadratic @ self.relevance[at.numeric]
        return np.asarray(self.carried * self.regressors(at).sum(axis=1) - self.hill * curvature)

    def covariance(self, left: Features, right: Features) -> Array:
        weights = self.relevance[left.owner]
        weighted = left.axes * weights
        left_norms = left.axes**2 @ weights
        right_norms = right.axes**2 @ weights
        total: Array = self._additive(left) @ self._additive(right).T
        step = max(_CELLS_AT_ONCE // max(len(right_norms), 1), 16)
        for start in range(0, len(total), step):
            rows = slice(start, start + step)
            inner = weighted[rows] @ right.axes.T
            squared_distance = np.abs(left_norms[rows, None] + right_norms - 2 * inner)
            r = np.sqrt(5 * self.roughness * squared_distance)
            total[rows] += self.pairs * inner**2
            total[rows] += self.rest * _matern(r)
        total += LEVEL_VARIANCE
        return total

    def variance(self, at: Features) -> Array:
        norms = at.axes**2 @ self.relevance[at.owner]
        additive = (self._additive(at) ** 2).sum(axis=1)
        return np.asarray(additive + self.pairs * norms**2 + self.rest + LEVEL_VARIANCE)

    def _additive(self, at: Features) -> Array:
        """Basis columns for the main effects and bends, each scaled by its prior SD."""
        if at not in self._bases:
            main = at.axes * (np.sqrt(self.main) * self.relevance[at.owner])
            bends = at.bends * (np.sqrt(self.bends) * self.relevance[at.numeric])
            self._bases[at] = np.concatenate(
                [main, *bends, np.sqrt(self.slopes) * self.regressors(at)], axis=1
            )
        return self._bases[at]


def _matern(r: Array) -> Array:
    """The Matérn 5/2 correlation, where `r` is the distance times the square root of 5."""
    return (1 + r * (1 + r / 3)) * np.exp(-r)


class Derivatives:
    """The kernel between fixed runs, with its derivative by each log size."""

    def __init__(self, at: Features, factors: int) -> None:
        self.at = at
        runs = len(at.axes)
        # Each of these has one matrix of runs by runs for each factor.
        self.inner = np.zeros((factors, runs, runs))
        for factor in range(factors):
            columns = at.axes[:, at.owner == factor]
            self.inner[factor] = columns @ columns.T
        self.bends = np.zeros((factors, runs, runs))
        self.bends[at.numeric] = at.bends.transpose(2, 1, 0) @ at.bends.transpose(2, 0, 1)
        norms = np.einsum("fii->fi", self.inner)
        self.squared_distance = np.abs(norms[:, :, None] + norms[:, None, :] - 2 * self.inner)

    def __call__(self, kernel: Kernel) -> tuple[Array, Array, Array]:
        """Return the covariance, its derivatives, and the mean's derivatives."""
        relevance = kernel.relevance
        inner = _weighted_sum(relevance, self.inner)
        r = np.sqrt(_weighted_sum(5 * kernel.roughness * relevance, self.squared_distance))
        decay = kernel.rest * np.exp(-r)
        by_r_squared = -decay * (1 + r) / 6

        # The derivative of a part by the log of its own size is the part itself.
        main = _weighted_sum(kernel.main * relevance**2, self.inner)
        bends = _weighted_sum(kernel.bends * relevance**2, self.bends)
        pairs = kernel.pairs * inner**2
        rest = decay * (1 + r * (1 + r / 3))
        regressors, none = kernel.regressors(self.at), np.zeros_like(r)
        slopes = kernel.slopes * regressors @ regressors.T
        by_part = np.array([none, main, bends, pairs, rest, by_r_squared * r**2, none, slopes])

        each = relevance[:, None, None]
        by_relevance = self.inner * (2 * kernel.main * each + 2 * kernel.pairs * inner)
        by_relevance += self.bends * (2 * kernel.bends * each)
        by_relevance += self.squared_distance * (5 * kernel.roughness * by_r_squared)
        by_relevance *= each

        covariance = main + bends + pairs + rest + slopes + LEVEL_VARIANCE
        return covariance, np.concatenate([by_part, by_relevance]), self._of_mean(kernel)

    def _of_mean(self, kernel: Kernel) -> Array:
        at = self.at
        derivatives = np.zeros((len(PARTS) + len(kernel.relevance), len(at.axes)))
        by_factor = -kernel.hill * at.quadratic * kernel.relevance[at.numeric]
        derivatives[len(PARTS) + at.numeric] = by_factor.T
        derivatives[PARTS.index("hill")] = by_factor.sum(axis=1)
        derivatives[PARTS.index("carried")] = kernel.carried * kernel.regressors(at).sum(axis=1)
        return derivatives


def _weighted_sum(weights: Array, matrices: Array) -> Array:
    flat = matrices.reshape(len(weights), -1)
    return (weights @ flat).reshape(matrices.shape[1:])
