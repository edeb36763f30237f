"""Picks runs by how far they may beat the best so far, where the settings are a finite list.

There the answer is one of the settings, each with quirks of its own that no neighbour shows, so it has to be
tried. This is noisy expected improvement, by Monte Carlo and for one run after another (Letham, Karrer,
Ottoni and Bakshy 2019, Bayesian Analysis 14:495).
"""

import numpy as np

from labtrio.stats.matrix import Array


class Improvement:
    """`draws` has a row for each candidate and a column for each draw, and `best` each draw's value to beat."""

    def __init__(self, draws: Array, best: Array) -> None:
        self._draws, self._best = draws, best

    def gains(self) -> Array:
        return np.asarray(np.maximum(self._draws - self._best, 0).mean(axis=1))

    def condition_on(self, pick: int) -> None:
        self._best = np.maximum(self._best, self._draws[pick])
