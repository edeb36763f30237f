"""Pass or fail: logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import expit, log_expit, logit

from labtrio.schema.errors import LabtrioError
from labtrio.stats.families.base import NO_SHAPE, Family, Slopes
from labtrio.stats.fitted import LOGIT, Link
from labtrio.stats.matrix import Array, Codes, Mask
from labtrio.stats.rates import two_rates_p


@dataclass(frozen=True)
class Passes(Family):
    """`y` passes out of `sizes` trials."""

    kind = "pass-fail"
    method = "logistic"
    title = "logistic regression"
    needs = "0 or 1, or one of two words, or else a number of passes from none to all of the trials"
    fewest_in_block = 10

    @property
    def scatter(self) -> Literal["known", "extra"]:
        return "known" if (self.sizes == 1).all() else "extra"

    @property
    def cases(self) -> float:
        """Those with the rarer outcome."""
        return float(min(self.y.sum(), (self.sizes - self.y).sum()))

    def impossible(self) -> Mask:
        return np.asarray((self.y < 0) | (self.y > self.sizes) | ((self.sizes == 1) & (self.y % 1 > 0)))

    def link(self, shape: Array) -> Link:
        return LOGIT

    def start(self) -> tuple[Array, Array]:
        return logit((self.y + 0.5) / (self.sizes + 1)), NO_SHAPE

    def slopes(self, linear: Array, shape: Array) -> Slopes:
        passing, failing, fails = expit(linear), expit(-linear), self.sizes - self.y
        log_likelihood = self.y @ log_expit(linear) + fails @ log_expit(-linear)
        return Slopes(log_likelihood, self.y * failing - fails * passing, self.sizes * passing * failing)

    def eased(self, cases: float) -> Self:
        return replace(self, y=self.y + cases / 2, sizes=self.sizes + cases)

    def two_groups_p(self, groups: Codes) -> float:
        passes, trials = (np.bincount(groups, each).round().astype(int) for each in (self.y, self.sizes))
        return two_rates_p((passes[0], passes[1]), (trials[0], trials[1]))

    def r_fit(self, response: str, terms: str, sizes: str | None) -> str:
        if sizes:
            return f"glm(cbind({response}, {sizes} - {response}) ~ {terms}, quasibinomial, d)"
        return f"glm({response} ~ {terms}, binomial, d)"

    @classmethod
    def planned(cls, baseline: Sequence[float], sizes: Array) -> tuple[Self, float, Array]:
        if len(baseline) > 1 or not 0 < baseline[0] < 1:
            raise LabtrioError("baseline should be the chance of a pass, above 0 and below 1")
        return cls(np.zeros_like(sizes), sizes), float(logit(baseline[0])), NO_SHAPE

    def drawn(self, random: np.random.Generator, linear: Array, shape: Array) -> Self:
        return replace(self, y=random.binomial(self.sizes.astype(int), expit(linear)).astype(float))
