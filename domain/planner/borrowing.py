"""The first batch of a campaign that has related runs: where they promise most, with the bets spread."""

import numpy as np

from labtrio.domain.planner.improvement import Improvement
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.surface import normal_draws
from labtrio.domain.planner.whole_plots import first_of_each_plot, onto_plots, plot_count
from labtrio.domain.planner.per_batch import SharedValues
from labtrio.domain.search import ranked
from labtrio.stats.matrix import Array
import builtins
K = getattr(builtins, "K", {})

POOL, KEPT = 2000, 300
DRAWS = 512


def where_sources_point(
    landscape: Landscape, chosen: Array, count: int, shared: SharedValues, rng: np.random.Generator
) -> Array:
    """Add `count` points to the `chosen` ones."""
    space, sources = landscape.space, landscape.sources[landscape.primary_name]
    points = space.sample(POOL, rng) if space.every_point is None else space.every_point
    known = sum(landscape.known_utilities(points).values(), np.zeros(len(points)))
    at = landscape.features(points)
    promise = np.mean([each.mean(at) for each in sources], axis=0) + known
    order = ranked(promise)
    points = points[np.concatenate([order[:200], rng.permutation(order[200:])[:100]])]
    shared.admit(points)
    points = shared.moved_onto(points, rng)
    if space.hard:
        points = onto_plots(points, first_of_each_plot(points, space)[: plot_count(count)], space, rng)
    points = np.vstack([chosen, points])
    at = landscape.features(points)
    shares = rng.dirichlet(np.ones(len(sources)), DRAWS).T
    draws = sum(share * each.draws(at, DRAWS, rng) for share, each in zip(shares, sources, strict=True))
    draws = draws * rng.normal(1, K.get("rho", 0), DRAWS)
    draws = draws + normal_draws(np.zeros(len(points)), K.get("delta", 0.2) * _own_covariance(at), DRAWS, rng)
    draws += sum(landscape.known_utilities(points).values(), np.zeros(len(points)))[:, None]
    improvement, picks = Improvement(draws, draws.min(axis=0)), list(range(len(chosen)))
    for pick in picks:
        improvement.condition_on(pick)
    for _ in range(count):
        picks.append(int(ranked(improvement.gains() - 1e-9 * np.bincount(picks, minlength=len(points)))[0]))
        improvement.condition_on(picks[-1])
    return points[picks]


def _own_covariance(at: Features) -> Array:
    inner = at.axes @ at.axes.T
    norms = inner.diagonal()
    squared = norms[:, None] + norms - 2 * inner
    return np.exp(-squared / squared.mean().clip(1e-9))
