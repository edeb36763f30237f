"""What a kind of response has to say about itself, for the likelihood fitter to do the rest."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import pi, sqrt
from typing import ClassVar, Literal, Self

import numpy as np

from labtrio.stats.fitted import Link
from labtrio.stats.matrix import Array, Codes, Mask

LOGISTIC_SD = pi / sqrt(3)
NO_SHAPE: Array = np.zeros(0)


@dataclass(frozen=True)
class Slopes:
    """The log likelihood, its derivative in each row's linear predictor, and minus the second derivative.

    A family with a `shape`, such as an SD, adds the same for that, and the `cross` terms of each row.
    """

    log_likelihood: float
    scores: Array
    weights: Array
    shape_scores: Array = field(default_factory=NO_SHAPE.copy)
    shape_information: Array = field(default_factory=lambda: np.zeros((0, 0)))
    cross: Array | None = None


@dataclass(frozen=True)
class Family(ABC):
    """Results `y`, each from so many trials or so much exposure: its `sizes`."""

    y: Array
    sizes: Array

    kind: ClassVar[str] = ""
    """The `kind` of response that is fitted so."""
    method: ClassVar[str]
    """The result's `method`."""
    title: ClassVar[str]
    """The model, as a methods paragraph names it."""
    needs: ClassVar[str] = ""
    """What every result has to be."""
    fewest_in_block: ClassVar[int] = 0
    """With fewer rows in a block, a coefficient for each block would bias the others."""

    @property
    @abstractmethod
    def scatter(self) -> Literal["known", "extra", "fitted"]:
        """Whether the means fix the variance, do so up to a factor, or leave it to the shape."""

    @abstractmethod
    def link(self, shape: Array) -> Link:
        """From the linear predictor to the mean."""

    @abstractmethod
    def start(self) -> tuple[Array, Array]:
        """A first guess at each row's linear predictor, and at the shape."""

    @abstractmethod
    def slopes(self, linear: Array, shape: Array) -> Slopes:
        """At these linear predictors and this shape."""

    @abstractmethod
    def r_fit(self, response: str, terms: str, sizes: str | None) -> str:
        """The call that fits this model to independent rows in R."""

    @abstractmethod
    def drawn(self, random: np.random.Generator, linear: Array, shape: Array) -> Self:
        """The same rows with new results, for a simulation."""

    @classmethod
    def planned(cls, baseline: Sequence[float], sizes: Array) -> tuple[Self, float, Array]:
        """Rows to draw from, with the linear predictor and the shape that give this `baseline`."""
        raise NotImplementedError

    @property
    def baseline(self) -> list[float]:
        """What these results would give `planned` to start from."""
        return [float(self.y.sum() / self.sizes.sum())]

    def impossible(self) -> Mask:
        """The rows whose result is not what the family `needs`."""
        return np.zeros(len(self.y), dtype=bool)

    def expected_weights(self, linear: Array, shape: Array, matrix: Array) -> Array:
        """Each row's information, before its own result is seen."""
        return self.slopes(linear, shape).weights

    def sd(self, linear: Array, shape: Array) -> float:
        """The scatter of one case on the scale of the link."""
        return LOGISTIC_SD

    def eased(self, cases: float) -> Self | None:
        """With so many made-up cases in each row, spread over all outcomes, to keep estimates finite."""
        return None

    def refined(self, linear: Array, shape: Array) -> Self | None:
        """A family that suits the results better, now that their means are known."""
        return None

    def two_groups_p(self, groups: Codes) -> float | None:
        """A better test than the general one for just two independent groups."""
        return None

    @property
    def cases(self) -> float:
        """How many results there are, as far as the size of a model goes."""
        return np.inf

    @property
    def notes(self) -> list[str]:
        return []
