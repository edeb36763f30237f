"""Case deletion in a ridge regression: the worst run is taken out, then the worst of the rest, and so on.

Each step updates the residuals and leverages, and nothing is fitted anew (Cook and Weisberg 1982).
"""

from dataclasses import dataclass

import numpy as np

from labtrio.stats.matrix import Array

MOST_DELETIONS = 40
_LEAST_FREEDOM = 1e-4  # a run with less sets its own fitted value, so nothing can be said against it


@dataclass(frozen=True)
class Deletion:
    run: int
    gap: float  # from what the remaining runs predict
    size: float  # the gap, in units where the noise has its SD
    next_size: float  # of the worst remaining run
    squares: float  # of the remaining runs


class Deletions:
    """The hat matrix is `features @ solved.T`. A run's `freedom` is one less its leverage."""

    def __init__(self, features: Array, solved: Array, z: Array) -> None:
        self._features, self._solved = features, solved
        z = z - np.median(z)
        self._residuals = self._first_residuals = z - features @ (z @ solved)
        self._freedom = (1 - np.einsum("ij,ij->i", features, solved)).clip(min=1e-12)
        self._squares = self._first_squares = float(z @ self._residuals)
        self._updates = np.zeros((MOST_DELETIONS, len(z)))
        self.remaining = np.ones(len(z), dtype=bool)
        self.steps: list[Deletion] = []

    def delete_up_to(self, count: int) -> None:
        while len(self.steps) < count and (gains := self._gains()).max() > 0:
            run = int(gains.argmax())
            gap = float(self._residuals[run] / self._freedom[run])
            self._delete(run, gap)
            self._squares -= gains[run]
            next_size = self._gains().max() ** 0.5
            self.steps.append(Deletion(run, gap, gains[run] ** 0.5, next_size, max(self._squares, 0.0)))

    def _gains(self) -> Array:
        """How much the sum of squares would fall without each run."""
        judged = self.remaining & (self._freedom > _LEAST_FREEDOM)
        return np.where(judged, self._residuals**2 / self._freedom, 0.0)

    def _delete(self, run: int, gap: float) -> None:
        done = len(self.steps)
        earlier = self._updates[:done]
        influence = -(self._features @ self._solved[run]) - earlier[:, run] @ earlier
        influence[run] += 1
        self._updates[done] = influence / np.sqrt(self._freedom[run])
        self._residuals = self._residuals - influence * gap
        self._freedom = (self._freedom - self._updates[done] ** 2).clip(min=1e-12)
        self.remaining[run] = False

    def against_rest(self, runs: list[int], df: int, sd: float | None = None) -> tuple[Array, Array]:
        """How far these runs lie from what all the others predict: plainly, and in SDs."""
        inverse = np.linalg.pinv(np.eye(len(runs)) - self._features[runs] @ self._solved[runs].T)
        residuals = self._first_residuals[runs]
        gaps = inverse @ residuals
        variance = sd**2 if sd else (self._first_squares - gaps @ residuals) / max(df - len(runs), 1)
        return gaps, np.abs(gaps) / np.sqrt((inverse.diagonal() * variance).clip(min=1e-200))

    def leave_one_out_error(self) -> float:
        """The root mean square error of predicting each remaining run from the others."""
        judged = self.remaining & (self._freedom > 1e-9)
        if not judged.any():
            return np.inf
        return float(np.sqrt(np.mean((self._residuals[judged] / self._freedom[judged]) ** 2)))
