"""Runs for when there is nothing yet to steer by: a Latin hypercube with little correlation."""

import numpy as np

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.search import ranked
from labtrio.skills.optimise.whole_plots import distinct_plots, hard_columns, onto_plots, plot_count
from labtrio.stats.matrix import Array

DRAWS = 40


def spread_out(landscape: Landscape, chosen: Array, count: int, rng: np.random.Generator) -> Array:
    """`chosen` and `count` more."""
    if not count:
        return chosen
    space = landscape.space
    strata = np.argsort(rng.random((DRAWS, count, len(space.names))), axis=1)
    cubes = 0.1 + 0.8 * (strata + rng.random((DRAWS, 1, len(space.names)))) / count
    for column in np.flatnonzero(space.categorical):
        cubes[..., column] = rng.permutation(space.categories[column])[
            strata[..., column] % space.categories[column]
        ]
    centred = cubes - cubes.mean(axis=1, keepdims=True)
    centred /= np.sqrt((centred**2).sum(axis=1, keepdims=True)) + 1e-12
    points = space.repair(
        cubes[ranked(-((centred.transpose(0, 2, 1) @ centred) ** 4).sum(axis=(1, 2)))[0]], rng
    )
    spare = space.sample(4 * count + 60, rng)
    spare = spare[ranked(-landscape.risk(landscape.features(spare)))[:count]]
    usable = space.feasible(points) & (landscape.risk(landscape.features(points)) == 0)
    points = np.where(usable[:, None], points, spare)
    if hard_columns(space):
        leaders = distinct_plots(np.vstack([chosen, points]), space)[: plot_count(len(chosen) + count)]
        points = onto_plots(points, leaders, space, rng)
    return np.vstack([chosen, points])
