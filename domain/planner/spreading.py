"""Runs for when there is nothing yet to steer by: a Latin hypercube with little correlation."""

import numpy as np

from labtrio.domain.designs.region import spread
from labtrio.domain.planner.failures import SAFE
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.per_batch import SharedValues
from labtrio.domain.planner.whole_plots import first_of_each_plot, onto_plots, plot_count
from labtrio.domain.search import ranked
from labtrio.domain.space import Space
from labtrio.stats.matrix import Array

CUBES = 40  # drawn, to keep the least correlated
MARGIN = 0.1  # of each range, left out at both ends because corners are often dead


def spread_out(
    landscape: Landscape, chosen: Array, count: int, shared: SharedValues, rng: np.random.Generator
) -> Array:
    """Add `count` points to the `chosen` ones."""
    if not count:
        return chosen
    space = landscape.space
    points = space.snap(_latin_hypercube(space, count, rng))
    usable = space.feasible(points) & (landscape.risk(landscape.features(points)) == SAFE)
    if not usable.all():
        taken = np.vstack([chosen, points[usable]])
        points[~usable] = _furthest_from(taken, int((~usable).sum()), landscape, rng)
    shared.admit(points)
    points = shared.moved_onto(points, rng)
    if space.hard:
        plots = first_of_each_plot(np.vstack([chosen, points]), space)
        points = onto_plots(points, plots[: plot_count(len(chosen) + count)], space, rng)
    return np.vstack([chosen, points])


def _latin_hypercube(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Draw several hypercubes (McKay, Beckman and Conover 1979), and keep the least correlated."""
    factors = len(space.names)
    strata = np.argsort(rng.random((CUBES, count, factors)), axis=1)
    shares = (strata + rng.random((CUBES, 1, factors))) / count
    cubes = MARGIN + (1 - 2 * MARGIN) * shares
    for column in np.flatnonzero(space.categorical):
        levels = rng.permutation(space.categories[column])
        cubes[..., column] = levels[strata[..., column] % len(levels)]
    centred = cubes - cubes.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12
    correlations = centred.mT @ centred
    # The fourth power minds one strong correlation more than several weak ones.
    badness = (correlations**4).sum(axis=(1, 2))
    return np.asarray(cubes[ranked(-badness)[0]])


def _furthest_from(taken: Array, count: int, landscape: Landscape, rng: np.random.Generator) -> Array:
    """Pick feasible points of little risk, each as far as can be from all before it (Kennard and Stone 1969).

    Moving a point to the nearest feasible one instead would line the runs up along a constraint.
    """
    space = landscape.space
    pool = spread(space, 4 * count + 60, rng)
    if len(pool) < count:  # steps can leave a narrow region few settings
        pool = np.vstack([pool, space.sample(count, rng)])
    risk = landscape.risk(landscape.features(pool))
    pool = pool[risk <= np.sort(risk)[count - 1]]
    nearest = np.full(len(pool), np.inf)
    for point in taken:
        nearest = np.minimum(nearest, space.distances(pool, point))
    picks = []
    for _ in range(count):
        picks.append(ranked(nearest)[0])
        nearest = np.minimum(nearest, space.distances(pool, pool[picks[-1]]))
    return np.asarray(pool[picks])
