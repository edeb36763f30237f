"""The first batch of a campaign that has related runs: where they promise most, with the bets spread."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from labtrio.domain.planner.improvement import Improvement
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.per_batch import SharedValues
from labtrio.domain.planner.surface import normal_draws
from labtrio.domain.planner.whole_plots import first_of_each_plot, onto_plots, plot_count
from labtrio.domain.search import ranked
from labtrio.stats.matrix import Array

POOL = 2000
KEPT_FROM_THE_TOP, KEPT_FROM_ELSEWHERE = 200, 100
DRAWS = 512

OWN_VARIANCE = 0.2  # of the smooth part that no source shows, as a share of a source's; chosen by tuning


def where_sources_point(
    landscape: Landscape, chosen: Array, count: int, shared: SharedValues, rng: np.random.Generator
) -> Array:
    """Add `count` points to the `chosen` ones, each the one that most raises the batch's expected best."""
    space = landscape.space
    candidates = _candidates(landscape, count, rng)
    shared.admit(candidates)
    candidates = shared.moved_onto(candidates, rng)
    if space.hard:
        plots = first_of_each_plot(candidates, space)[: plot_count(len(chosen) + count)]
        candidates = onto_plots(candidates, plots, space, rng)
    points = np.vstack([chosen, candidates])
    draws = _draws(landscape, points, rng)
    improvement = Improvement(draws, best=draws.min(axis=0))
    picks = list(range(len(chosen)))
    for pick in picks:
        improvement.condition_on(pick)
    for _ in range(count):
        times_picked = np.bincount(picks, minlength=len(points))
        gains = np.where(times_picked == times_picked.min(), improvement.gains(), -1.0)
        picks.append(int(ranked(gains)[0]))
        improvement.condition_on(picks[-1])
    return points[picks]


def _candidates(landscape: Landscape, count: int, rng: np.random.Generator) -> Array:
    """The most promising points, best first, and then some others."""
    space = landscape.space
    points = space.sample(POOL, rng) if space.every_point is None else space.every_point
    at = landscape.features(points)
    promise = np.mean([each.merit(each.mean(at)) for each in landscape.primary_sources], axis=0)
    order = ranked(promise + landscape.known_utility(points))
    others = rng.permutation(order[KEPT_FROM_THE_TOP:])[: max(KEPT_FROM_ELSEWHERE, count)]
    return np.asarray(points[np.concatenate([order[:KEPT_FROM_THE_TOP], others])])


def _draws(landscape: Landscape, points: Array, rng: np.random.Generator) -> Array:
    """Draw what the new process may be like: some blend of the sources, and a part of its own."""
    sources, at = landscape.primary_sources, landscape.features(points)
    blend = rng.dirichlet(np.ones(len(sources)), DRAWS).T
    carried = sum(
        weights * each.merit(each.draws(at, DRAWS, rng)) for weights, each in zip(blend, sources, strict=True)
    )
    squared_distances = squareform(pdist(at.axes, "sqeuclidean"))
    correlations = np.exp(-squared_distances / (squared_distances.mean() or 1.0))
    own = normal_draws(np.zeros(len(points)), OWN_VARIANCE * correlations, DRAWS, rng)
    return np.asarray(carried + own + landscape.known_utility(points)[:, None])
