"""Picks runs by how far they may beat the best so far, where the settings are a finite list.

There the answer is one of the settings, each with quirks of its own that no neighbour shows, so it has to be
tried. This is noisy expected improvement, by Monte Carlo and for one run after another (Letham, Karrer,
Ottoni and Bakshy 2019, Bayesian Analysis 14:495).
"""

from typing import Self

import numpy as np

from labtrio.domain.planner.draws import DRAWS, UPPER_BOUND, score_draws
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.surface import Surface
from labtrio.domain.search import ranked
from labtrio.stats.matrix import Array

# These were chosen on the tuning tables.
SHARE = 0.9  # of a run's worth; the rest is what it tells about the leaders, which can justify a repeat
POSTERIOR_SCALE = 0.7
MOST_CANDIDATES, MOST_LEADERS = 250, 16  # that are drawn at, since joint draws cost the cube of their points
NEGLIGIBLE = 1e-3  # in SDs of the results; once no gain is larger, improvement gives up its share


class Improvement:
    """`draws` has a row for each candidate and a column for each draw. `best` is what each has to beat."""

    def __init__(self, draws: Array, best: Array) -> None:
        self._draws, self._best = draws, best

    @classmethod
    def over_the_runs(
        cls,
        landscape: Landscape,
        surfaces: dict[str, Surface],
        candidates: Array,
        chosen: int,
        rng: np.random.Generator,
    ) -> Self:
        """The first `chosen` candidates are in the batch already."""
        tried = landscape.runnable(landscape.primary.data.points, rng)
        leaders = tried[ranked(landscape.score(tried))[:MOST_LEADERS]] if len(tried) else tried
        promising = ranked(landscape.score(candidates, UPPER_BOUND))[:MOST_CANDIDATES]
        kept = np.union1d(np.arange(min(chosen, MOST_CANDIDATES)), promising)
        points = np.vstack([leaders, candidates[kept]])
        scores, _ = score_draws(landscape, surfaces, points, POSTERIOR_SCALE, rng, vary_weights=True)
        draws = np.full((len(candidates), DRAWS), -np.inf)
        draws[kept] = scores[len(leaders) :]
        return cls(draws, scores[: len(leaders)].max(axis=0) if len(leaders) else scores.min(axis=0))

    def gains(self) -> Array:
        return np.asarray(np.maximum(self._draws - self._best, 0).mean(axis=1))

    def blended_with(self, information: Array) -> Array:
        """Put each candidate's gain on the scale of its `information`, and weigh the two."""
        gains = self.gains()
        scaled = information.max() * gains / max(gains.max(), NEGLIGIBLE)
        return np.asarray(SHARE * scaled + (1 - SHARE) * information)

    def condition_on(self, pick: int) -> None:
        self._best = np.maximum(self._best, self._draws[pick])
