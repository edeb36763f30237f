"""Factors that a batch shares: one programme a plate, or as many temperatures as a gradient has rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.factors import Factor
from labtrio.stats.matrix import Array, Mask


def too_many_values(factors: Mapping[str, Factor], batch: Sequence[Mapping[str, Level]]) -> str | None:
    """Say which shared factor takes more values in this batch than it may, if one does."""
    for name, factor in factors.items():
        if factor.per_batch and (count := len({each[name] for each in batch})) > factor.per_batch:
            return f"{name} takes {count} values in one batch, and per_batch allows {int(factor.per_batch)}"
    return None


class SharedValues:
    """The values of the shared factors in one batch. They are taken from points until there is no room."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._columns = list(space.per_batch)
        self._most = np.array(list(space.per_batch.values()))
        self._taken = np.empty((0, len(space.names)))

    def admit(self, points: Array, spare: int = 0) -> Mask:
        """Take in each point for which there is room, keeping `spare` values free, and say which were."""
        admitted = np.ones(len(points), dtype=bool)
        for row, point in enumerate(points if self._columns else ()):
            taken = self._taken[:, self._columns].round(9)
            is_new = (taken != point[self._columns].round(9)).all(axis=0)
            counts = np.array([len(set(column)) for column in taken.T.tolist()])
            admitted[row] = (counts + spare < self._most)[is_new].all()
            if admitted[row] and is_new.any():
                self._taken = np.vstack([self._taken, point])
        return admitted

    def moved_onto(self, points: Array, rng: np.random.Generator) -> Array:
        """Give each point the shared settings of the nearest admitted one, or else make it that point."""
        if not self._columns:
            return points
        gaps = np.abs(points[:, None, self._columns] - self._taken[:, self._columns])
        gaps = np.where(self.space.categorical[self._columns], gaps > 0, gaps)
        nearest = self._taken[gaps.sum(axis=2).round(9).argmin(axis=1)]
        moved = points.copy()
        moved[:, self._columns] = nearest[:, self._columns]
        moved = self.space.repair(moved, rng, [*self._columns, *self.space.hard])
        return np.where(self.space.feasible(moved)[:, None], moved, nearest)
