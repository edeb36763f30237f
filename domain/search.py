"""Maximise a vectorised score over a space, whatever its steps, categories and constraints."""

from collections.abc import Callable, Sequence

import numpy as np

from labtrio.domain.space import Space
from labtrio.stats.matrix import Array


def ranked(scores: Array) -> np.ndarray:
    """Indices from best to worst. Single precision keeps rounding dust from breaking ties."""
    return np.argsort(-scores.astype(np.float32), axis=-1, kind="stable")


def neighbours(
    points: Array, width: float | Array, space: Space, rng: np.random.Generator, fixed: Sequence[int] = ()
) -> Array:
    """A feasible random move of about `width` from each point, or the point itself where none was found."""
    steps = np.maximum(width, 0.5 * space.spacing)  # wide enough to reach the next step
    moving = rng.random(points.shape) < rng.uniform(0.2, 1.2, (len(points), 1))
    moving[:, list(fixed)] = False
    moved = points + moving * steps * rng.standard_normal(points.shape)
    if space.categorical.any():
        switching = moving & (rng.random(points.shape) < 0.3)
        levels = np.where(switching, np.floor(rng.random(points.shape) * space.categories), points)
        moved = np.where(space.categorical, levels, moved)
    moved = space.repair(moved, rng, fixed)
    return np.where(space.feasible(moved)[:, None], moved, points)


def maximise(
    score: Callable[[Array], Array],
    starts: Array,
    space: Space,
    rng: np.random.Generator,
    rounds: int = 12,
    tries: int = 40,
) -> Array:
    """The best point found by ever smaller random moves from the best few `starts`."""
    best = starts[ranked(score(starts))[:4]]
    for width in np.geomspace(0.15, 0.003, rounds):
        moved = neighbours(np.repeat(best, tries, axis=0), width, space, rng).reshape(len(best), tries, -1)
        moved[:, 0] = best
        scores = score(moved.reshape(-1, best.shape[1])).reshape(len(best), tries)
        best = moved[np.arange(len(best)), ranked(scores)[:, 0]]
    point: Array = best[ranked(score(best))[0]]
    return point
