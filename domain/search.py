"""Maximise a vectorised score over a space, whatever its steps, categories and constraints."""

from collections.abc import Callable, Sequence

import numpy as np

from labtrio.domain.space import Space
from labtrio.stats.matrix import Array, Codes

MOVING_SHARE = (0.2, 1.2)  # each point draws the share of its factors that move; over 1 means all
SWITCH_CHANCE = 0.3  # that a moving category is drawn anew, which is a long jump
CLIMBERS = 4  # starts that are improved side by side, in case they are on different hills
FIRST_WIDTH, LAST_WIDTH = 0.15, 0.003  # of a move, in ranges of the factors


def ranked(scores: Array) -> Codes:
    """Indices from best to worst. Single precision keeps rounding dust from breaking ties."""
    return np.argsort(-scores.astype(np.float32), axis=-1, kind="stable")


def neighbours(
    points: Array, width: float | Array, space: Space, rng: np.random.Generator, fixed: Sequence[int] = ()
) -> Array:
    """A feasible random move of about `width` from each point, or the point itself where none was found."""
    steps = np.maximum(width, 0.5 * space.spacing)  # wide enough to reach the next step
    shares = rng.random(points.shape)
    moving = shares < rng.uniform(*MOVING_SHARE, (len(points), 1))
    moving[:, list(fixed)] = False
    moved = points + moving * steps * rng.standard_normal(points.shape)
    if space.categorical.any():
        switching = moving & (rng.random(points.shape) < SWITCH_CHANCE)
        drawn = np.floor(rng.random(points.shape) * space.categories)
        levels = np.where(switching, drawn, points)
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
    best = starts[ranked(score(starts))[:CLIMBERS]]
    climbers = np.arange(len(best))
    for width in np.geomspace(FIRST_WIDTH, LAST_WIDTH, rounds):
        moved = neighbours(np.repeat(best, tries, axis=0), width, space, rng)
        moved[::tries] = best  # staying put is one of the tries
        scores = score(moved).reshape(len(best), tries)
        best = moved[climbers * tries + ranked(scores)[:, 0]]
    point: Array = best[ranked(score(best))[0]]
    return point
