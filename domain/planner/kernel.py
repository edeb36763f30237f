"""The prior over a response: a hill-shaped quadratic, smooth bends along each factor, and a Matérn rest.

One relevance a factor scales all three parts, so an inert factor drops out of them together.
"""

import numpy as np

from labtrio.domain.space import Space
from labtrio.stats.matrix import Array

PARTS = ("hill", "main", "bends", "pairs", "rest", "roughness")
LEVEL_VARIANCE = 4.0
_CELLS_AT_ONCE = 16_000  # so that the intermediate arrays stay in the processor's cache


class Features:
    """Points in the form that the kernel needs. `owner` maps each column of `axes` to its factor."""

    def __init__(self, points: Array, space: Space) -> None:
        numeric = np.flatnonzero(~space.categorical)
        x = 2 * points[:, numeric] - 1
        columns, owners = [x], [numeric]
        for factor in np.flatnonzero(space.categorical):
            levels = space.categories[factor]
            columns.append((points[:, [factor]] == np.arange(levels)) - 1 / levels)
            owners.append(np.full(levels, factor))
        self.axes: Array = np.hstack(columns) if len(columns) > 1 else x
        self.owner, self.numeric = np.concatenate(owners), numeric
        square = x * x
        self.squares: Array = square - 1 / 3
        # Legendre polynomials of degree 2 to 4, each smaller than the last.
        self.bends: Array = np.stack(
            [self.squares * 0.7, x * (square - 0.6), 0.8 * (square * (square - 6 / 7) + 3 / 35)]
        )


class Kernel:
    def __init__(self, logs: Array) -> None:
        """`logs` holds the log of each of `PARTS`, then of each factor's relevance."""
        sizes = np.exp(logs)
        self.hill, self.main, self.bends, self.pairs, self.rest, self.roughness = sizes[: len(PARTS)]
        self.relevance = sizes[len(PARTS) :]

    def mean(self, at: Features) -> Array:
        return np.asarray(-self.hill * (at.squares @ self.relevance[at.numeric]))

    def _linear(self, at: Features) -> Array:
        weights = self.relevance[at.owner]
        bends = at.bends * (np.sqrt(self.bends) * self.relevance[at.numeric])
        return np.concatenate([at.axes * (np.sqrt(self.main) * weights), *bends], axis=1)

    def covariance(self, left: Features, right: Features) -> Array:
        weights = self.relevance[left.owner]
        weighted, own, theirs = left.axes * weights, left.axes**2 @ weights, right.axes**2 @ weights
        total: Array = self._linear(left) @ self._linear(right).T
        step = max(_CELLS_AT_ONCE // max(len(theirs), 1), 16)
        for rows in (slice(start, start + step) for start in range(0, len(total), step)):
            inner = weighted[rows] @ right.axes.T
            r = np.sqrt(np.abs(own[rows, None] + theirs - 2 * inner) * (5 * self.roughness))
            total[rows] += self.pairs * inner**2
            total[rows] += self.rest * ((1 + r * (1 + r / 3)) * np.exp(-r))
        total += LEVEL_VARIANCE
        return total

    def variance(self, at: Features) -> Array:
        inner = at.axes**2 @ self.relevance[at.owner]
        total: Array = (self._linear(at) ** 2).sum(axis=1) + self.pairs * inner**2 + self.rest
        return total + LEVEL_VARIANCE


class Derivatives:
    """The kernel between fixed runs, with its derivative by each log size."""

    def __init__(self, at: Features, factors: int) -> None:
        self.at = at
        runs = len(at.axes)
        self.inner, self.bends = np.zeros((factors, runs, runs)), np.zeros((factors, runs, runs))
        for factor in range(factors):
            columns = at.axes[:, at.owner == factor]
            self.inner[factor] = columns @ columns.T
        self.bends[at.numeric] = at.bends.transpose(2, 1, 0) @ at.bends.transpose(2, 0, 1)
        own = np.einsum("fii->fi", self.inner)
        self.apart = np.abs(own[:, :, None] + own[:, None, :] - 2 * self.inner)

    def __call__(self, kernel: Kernel) -> tuple[Array, Array, Array]:
        """The covariance, its derivatives, and the mean's derivatives."""
        w = kernel.relevance
        factors, runs = self.inner.shape[:2]

        def summed(weights: Array, each: Array) -> Array:
            return (weights @ each.reshape(factors, -1)).reshape(runs, runs)

        inner = summed(w, self.inner)
        r = np.sqrt(summed(5 * kernel.roughness * w, self.apart))
        decay = kernel.rest * np.exp(-r)
        slope = -decay * (1 + r) / 6  # by r squared
        by = np.empty((len(PARTS) + factors, runs, runs))
        by[0] = 0
        by[1] = summed(kernel.main * w**2, self.inner)
        by[2] = summed(kernel.bends * w**2, self.bends)
        by[3] = kernel.pairs * inner**2
        by[4] = decay * (1 + r * (1 + r / 3))
        by[5] = slope * r**2
        each = w[:, None, None]
        by[len(PARTS) :] = each * (
            self.inner * (2 * kernel.main * each + 2 * kernel.pairs * inner)
            + self.bends * (2 * kernel.bends * each)
            + self.apart * (5 * kernel.roughness * slope)
        )
        mean_by = np.zeros((len(by), runs))
        mean_by[len(PARTS) + self.at.numeric] = -kernel.hill * (self.at.squares * w[self.at.numeric]).T
        mean_by[0] = mean_by.sum(axis=0)
        return by[1:5].sum(axis=0) + LEVEL_VARIANCE, by, mean_by
