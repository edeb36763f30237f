"""Counts: log-linear regression that allows for more scatter than chance gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import gammaln

from labtrio.schema.errors import LabtrioError
from labtrio.stats.families.base import NO_SHAPE, Family, Slopes
from labtrio.stats.fitted import Link, bounded_exp
from labtrio.stats.matrix import Array, Mask

_RATE = Link(bounded_exp, bounded_exp, "rate ratio")
_CLEAR_CLUMPING = 1.35  # the gain in log likelihood at 5%, for a parameter that cannot be negative
_LEAST_CLUMPING, _MOST_CLUMPING = 1e-6, 1e2  # beyond these, differences of log gammas lose their digits
_SETTLED = 1e-4  # as a share of the clumping


@dataclass(frozen=True)
class Counts(Family):
    """`y` events in an exposure of `sizes`. The variance is the mean, plus `clumping` times its square."""

    clumping: float = 0.0

    kind = "count"
    method = "counts"
    title = "log-linear regression for counts"
    needs = "0 or more"

    @property
    def scatter(self) -> Literal["extra"]:
        return "extra"

    def impossible(self) -> Mask:
        return self.y < 0

    def link(self, shape: Array) -> Link:
        return _RATE

    def start(self) -> tuple[Array, Array]:
        overall = (self.y.sum() or 1.0) / self.sizes.sum()
        return np.log((self.y / self.sizes + overall) / 2), NO_SHAPE

    def slopes(self, linear: Array, shape: Array) -> Slopes:
        means = self._means(linear)
        inflation = 1 + self.clumping * means
        return Slopes(self._kernel(means, self.clumping), (self.y - means) / inflation, means / inflation)

    def sd(self, linear: Array, shape: Array) -> float:
        return float(np.std(self.y - self._means(linear)) / (self.y.mean() or 1.0))

    def eased(self, cases: float) -> Self:
        return replace(self, y=self.y + cases / 2)

    def refined(self, linear: Array, shape: Array) -> Self | None:
        """The negative binomial of greatest likelihood, if the counts clearly scatter more than Poisson's."""
        means = self._means(linear)
        if not self.clumping and ((self.y - means) ** 2).sum() <= self.y.sum():
            return None
        from scipy.optimize import minimize_scalar

        values, repeats = np.unique(self.y, return_counts=True)

        def loss(log_clumping: float) -> float:
            size = np.exp(-log_clumping)
            ways = gammaln(values + size) - gammaln(size) + values * log_clumping
            return -self._kernel(means, 1 / size) - float(repeats @ ways)

        best = minimize_scalar(loss, bounds=np.log([_LEAST_CLUMPING, _MOST_CLUMPING]))
        clumping = float(np.exp(best.x))
        if not self.clumping and -best.fun - self._kernel(means, 0.0) < _CLEAR_CLUMPING:
            return None
        return (
            None if abs(clumping - self.clumping) < _SETTLED * clumping else replace(self, clumping=clumping)
        )

    @property
    def notes(self) -> list[str]:
        note = f"The counts are clumped, so the model is negative binomial (alpha {self.clumping:.3g})."
        return [note] if self.clumping else []

    def r_fit(self, response: str, terms: str, sizes: str | None) -> str:
        offset = f" + offset(log({sizes}))" if sizes else ""
        family = f"MASS::negative.binomial({1 / self.clumping:.6g})" if self.clumping else "quasipoisson"
        return f"glm({response} ~ {terms}{offset}, {family}, d)"

    @classmethod
    def planned(cls, baseline: Sequence[float], sizes: Array) -> tuple[Self, float, Array]:
        if len(baseline) > 1 or baseline[0] <= 0:
            raise LabtrioError("baseline should be the mean count for each unit of exposure, above 0")
        return cls(np.zeros_like(sizes), sizes), float(np.log(baseline[0])), NO_SHAPE

    def drawn(self, random: np.random.Generator, linear: Array, shape: Array) -> Self:
        return replace(self, y=random.poisson(self._means(linear)).astype(float))

    def _means(self, linear: Array) -> Array:
        return np.asarray(self.sizes * np.exp(linear.clip(-300, 300)))  # so that their squares are finite too

    def _kernel(self, means: Array, clumping: float) -> float:
        """The part of the log likelihood that holds the means."""
        if not clumping:
            return float(self.y @ np.log(means) - means.sum())
        return float(self.y @ np.log(means) - (self.y + 1 / clumping) @ np.log1p(clumping * means))
