"""The textbook reading of an episode's results, which every entrant but the team draws its claims from.

It is least squares on each run's mean, with a term for each day, each factor and its square. Interactions
of significant factors are added one at a time (Montgomery's response-surface practice).
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from labtrio.domain.search import maximise
from labtrio.experiments.arena.brief import Brief
from labtrio.schema.base import Level
from labtrio.stats.matrix import Array

ALPHA = 0.05
Term = tuple[int, ...]  # the factors that are multiplied; one that stands twice is squared


class Regression:
    """`studied` are the factors that the model has terms for; by default, all."""

    def __init__(self, brief: Brief, batches: Sequence[pd.DataFrame], studied: Sequence[str] = ()) -> None:
        self.brief, self.space = brief, brief.space()
        self.studied = [self.space.names.index(name) for name in studied or self.space.names]
        runs = run_means(brief, batches)
        self.points, self.y = self.space.encode(runs), runs[brief.response].to_numpy()
        self.days = pd.get_dummies(runs["day"]).to_numpy(dtype=float)
        self.terms: list[Term] = [(i,) for i in self.studied]
        self.terms += [(i, i) for i in self.studied if self._can_curve(i)]
        self.active = [i for i in self.studied if self._p([(i,), (i, i)], self.terms) < ALPHA]
        self._add_interactions()
        self.active = [
            i for i in self.studied if self._p([t for t in self.terms if i in t], self.terms) < ALPHA
        ]
        self.terms = [term for term in self.terms if set(term) <= set(self.active)]
        self.slopes = np.linalg.lstsq(self._matrix(self.terms), self.y)[0][self.days.shape[1] :]

    def _can_curve(self, factor: int) -> bool:
        return not self.space.categorical[factor] and len(set(self.points[:, factor])) > 2

    def _add_interactions(self) -> None:
        """The most significant first, with Bonferroni's allowance for the number of pairs."""
        pairs: list[Term] = list(combinations(self.active, 2))
        while left := [pair for pair in pairs if pair not in self.terms]:
            p, pair = min((self._p([pair], [*self.terms, pair]), pair) for pair in left)
            if p >= ALPHA / len(pairs):
                break
            self.terms.append(pair)

    def _columns(self, points: Array, terms: Sequence[Term]) -> Array:
        coded, blocks = self.space.coded(points), [np.empty((len(points), 0))]
        for term in terms:
            first, last = (coded[:, self.space.factor_of == i] for i in (term[0], term[-1]))
            product = (first[:, :, None] * last[:, None]).reshape(len(points), -1)
            blocks.append(first if len(term) == 1 else product)
        return np.hstack(blocks)

    def _matrix(self, terms: Sequence[Term]) -> Array:
        return np.hstack([self.days, self._columns(self.points, terms)])

    def _residual(self, terms: Sequence[Term]) -> tuple[float, int]:
        """The sum of squares, and its degrees of freedom."""
        matrix = self._matrix(terms)
        slopes, _, rank, _ = np.linalg.lstsq(matrix, self.y)
        return float(((self.y - matrix @ slopes) ** 2).sum()), len(self.y) - int(rank)

    def _p(self, tested: Sequence[Term], terms: Sequence[Term]) -> float:
        """The F test of leaving some terms out."""
        error, df = self._residual(terms)
        without, df_without = self._residual([term for term in terms if term not in tested])
        if df == 0 or df_without == df or without <= error:
            return 1.0
        return float(
            fdtrc(df_without - df, df, (without - error) / (df_without - df) / max(error / df, 1e-300))
        )

    def predict(self, points: Array) -> Array:
        return np.asarray(self._columns(points, self.terms) @ self.slopes)

    def best(self, rng: np.random.Generator) -> dict[str, Level]:
        level = float(np.mean(self.y - self.predict(self.points)))

        def merit(points: Array) -> Array:
            return self.brief.merit(level + self.predict(points))

        return self.space.records(maximise(merit, self.space.sample(500, rng), self.space, rng)[None])[0]

    def best_run(self) -> dict[str, Level]:
        """The run with the best result, once each day's level is taken out."""
        levels = self.days @ np.linalg.lstsq(self.days, self.y - self.predict(self.points))[0]
        adjusted = self.y - levels + levels.mean()
        return self.space.records(self.points[[self.brief.merit(adjusted).argmax()]])[0]

    def claims(self) -> list[dict[str, Any]]:
        """A factor matters if it is significant and moves the fit by half the smallest effect."""
        names = self.space.names
        claims = [{"factor": names[i], "shape": self._shape(i)} for i in self.studied]
        for first, second in (term for term in self.terms if len(set(term)) == 2):
            corners = np.repeat(self.points[:1], 4, axis=0)
            corners[:, first] = np.tile(self._range(first)[[0, -1]], 2)
            corners[:, second] = self._range(second)[[0, -1]].repeat(2)
            change = self.predict(corners) @ np.array([1, -1, -1, 1])
            if abs(change) >= self.brief.smallest_effect:
                shape = "interacts" if change > 0 else "offsets"
                claims.append({"factor": names[first], "other": names[second], "shape": shape})
        return claims

    def _range(self, factor: int) -> Array:
        categories = self.space.categories[factor]
        return np.arange(categories, dtype=float) if categories else np.linspace(0, 1, 21)

    def _shape(self, factor: int) -> str:
        along, least = self._range(factor), self.brief.smallest_effect / 2
        points = np.repeat(self.points[None], len(along), axis=0)
        points[:, :, factor] = along[:, None]
        profile = self.predict(np.concatenate(points)).reshape(len(along), -1).mean(axis=1)
        first, last = profile[[0, -1]]
        if self._p([(factor, factor)], self.terms) < ALPHA:
            if profile.max() - max(first, last) >= least:
                return "peaks"
            if min(first, last) - profile.min() >= least:
                return "dips"
        if np.ptp(profile) < least:
            return "none"
        return "rises" if last > first else "falls"


def run_means(brief: Brief, batches: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One row for each run that gave a result."""
    columns = dict.fromkeys(brief.factors, "first") | {brief.response: "mean"}
    runs = pd.concat(batches).groupby(["day", "run"], as_index=False).agg(columns)
    return runs.dropna(subset=brief.response)
