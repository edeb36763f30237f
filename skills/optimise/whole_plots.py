"""Keeps hard-to-change factors to a few settings a batch."""

import numpy as np

from labtrio.domain.space import Space
from labtrio.stats.matrix import Array


def hard_columns(space: Space) -> list[int]:
    return [index for index, factor in enumerate(space.factors.values()) if factor.hard_to_change]


def plot_count(size: int) -> int:
    """Two wherever there is room: with only one, the factor could not be told from the day."""
    return max(1, min(size // 2, max(2, size // 12)))


def onto_plots(points: Array, leaders: Array, space: Space, rng: np.random.Generator) -> Array:
    """The points, dealt in turn to the leaders' hard settings. One that cannot move becomes its leader."""
    hard, dealt = hard_columns(space), leaders[np.arange(len(points)) % len(leaders)]
    moved = points.copy()
    moved[:, hard] = dealt[:, hard]
    moved = space.repair(moved, rng, hard)
    return np.where(space.feasible(moved)[:, None], moved, dealt)


def distinct_plots(points: Array, space: Space) -> Array:
    """The first point at each hard setting."""
    return points[np.sort(np.unique(points[:, hard_columns(space)].round(9), axis=0, return_index=True)[1])]
