"""Ordered grades: the proportional-odds model (McCullagh 1980).

A grade is where a hidden logistic variable falls among some cuts, and each effect shifts that variable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.linalg import null_space
from scipy.special import expit, logit

from labtrio.schema.errors import LabtrioError
from labtrio.stats.families.base import Family, Slopes
from labtrio.stats.fitted import Link
from labtrio.stats.matrix import Array

MOST_GRADES = 30
_SMALLEST_CHANCE = 1e-150  # its square still fits in a float


@dataclass(frozen=True)
class Grades(Family):
    """`y` is each row's grade, as a number. The shape moves the cuts from those of all the rows together."""

    made_up: float = 0.0

    kind = "grade"
    method = "grades"
    title = "proportional-odds regression"
    fewest_in_block = 4

    @property
    def scatter(self) -> Literal["known"]:
        return "known"

    @property
    def cases(self) -> float:
        """Those outside the commonest grade."""
        return float(len(self.y) - self._tallies.sum(axis=0).max())

    @property
    def baseline(self) -> list[float]:
        return [float(share) for share in self._tallies.mean(axis=0)]

    @cached_property
    def _grades(self) -> Array:
        grades: Array = np.unique(self.y)
        if len(grades) > MOST_GRADES:
            raise LabtrioError(
                f"the response has {len(grades):,} different grades, and the limit is {MOST_GRADES}; "
                "analyse it as a measurement"
            )
        return grades

    @cached_property
    def _tallies(self) -> Array:
        """How many cases of each grade each row has."""
        return np.asarray((self.y[:, None] == self._grades) + self.made_up / len(self._grades))

    @cached_property
    def _overall_cuts(self) -> Array:
        return np.asarray(logit(self._tallies.sum(axis=0).cumsum()[:-1] / self._tallies.sum()))

    @cached_property
    def _moves(self) -> Array:
        """The ways in which the cuts can move and leave the mean grade to the intercept."""
        density = expit(self._overall_cuts) * expit(-self._overall_cuts)
        return np.asarray(null_space((density * np.diff(self._grades))[None]))

    def _cuts(self, shape: Array) -> Array:
        return self._overall_cuts + self._moves @ shape

    def link(self, shape: Array) -> Link:
        cuts, steps = self._cuts(shape), np.diff(self._grades)

        def mean(linear: Array) -> Array:
            return np.asarray(self._grades[0] + expit(linear[..., None] - cuts) @ steps)

        def slope(linear: Array) -> Array:
            above = expit(linear[..., None] - cuts)
            return np.asarray((above * (1 - above)) @ steps)

        return Link(mean, slope, "odds ratio of a higher grade")

    def start(self) -> tuple[Array, Array]:
        return np.zeros(len(self.y)), np.zeros(len(self._grades) - 2)

    def _chances(self, linear: Array, shape: Array) -> tuple[Array, Array]:
        """The chance of lying below each cut, and of each grade."""
        gaps = np.concatenate([[-np.inf], self._cuts(shape), [np.inf]]) - linear[:, None]
        below, above = expit(gaps), expit(-gaps)
        # Whichever tail is the smaller keeps its digits.
        return below, np.where(gaps[:, :-1] > 0, -np.diff(above), np.diff(below)).clip(min=_SMALLEST_CHANCE)

    def slopes(self, linear: Array, shape: Array) -> Slopes:
        below, chances = self._chances(linear, shape)
        below = below[:, 1:-1]
        density = below * (1 - below)
        shares, squares = self._tallies / chances, self._tallies / chances**2
        # In the gap between each cut and the linear predictor. Only neighbouring cuts share a grade.
        scores = -density * np.diff(shares)
        own = density**2 * (squares[:, :-1] + squares[:, 1:]) - (1 - 2 * below) * scores
        shared = -density[:, :-1] * density[:, 1:] * squares[:, 1:-1]
        with_all = own + np.pad(shared, ((0, 0), (1, 0))) + np.pad(shared, ((0, 0), (0, 1)))
        neighbours = np.diag(shared.sum(axis=0), 1)
        information = np.diag(own.sum(axis=0)) + neighbours + neighbours.T
        return Slopes(
            log_likelihood=float((self._tallies * np.log(chances)).sum()),
            scores=-scores.sum(axis=1),
            weights=with_all.sum(axis=1),
            shape_scores=scores.sum(axis=0) @ self._moves,
            shape_information=self._moves.T @ information @ self._moves,
            cross=-with_all @ self._moves,
        )

    def expected_weights(self, linear: Array, shape: Array, matrix: Array) -> Array:
        below, chances = self._chances(linear, shape)
        scores = below[:, 1:] + below[:, :-1] - 1
        return np.asarray((1 + self.made_up) * (chances * scores**2).sum(axis=1))

    def eased(self, cases: float) -> Self:
        return replace(self, made_up=cases)

    def r_fit(self, response: str, terms: str, sizes: str | None) -> str:
        return f"ordinal::clm(ordered({response}) ~ {terms}, data = d)"

    @classmethod
    def planned(cls, baseline: Sequence[float], sizes: Array) -> tuple[Self, float, Array]:
        if not 2 <= len(baseline) <= MOST_GRADES or min(baseline) <= 0:
            raise LabtrioError("baseline should list the share of each grade, lowest first, and all above 0")
        rows = np.maximum(1000 * np.divide(baseline, sum(baseline)), 1).round().astype(int)
        family = cls(np.repeat(np.arange(1.0, len(baseline) + 1), rows), sizes)
        return family, 0.0, family.start()[1]

    def drawn(self, random: np.random.Generator, linear: Array, shape: Array) -> Self:
        hidden = random.logistic(linear)
        return replace(self, y=self._grades[np.searchsorted(self._cuts(shape), hidden)])
