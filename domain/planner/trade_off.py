"""The settings at which one response cannot be bettered without giving up another: the Pareto front."""

import numpy as np

from labtrio.domain.designs.region import distinct
from labtrio.domain.planner.failures import SAFE
from labtrio.domain.planner.landscape import CAUTIOUS, Landscape
from labtrio.domain.search import neighbours, ranked
from labtrio.schema.profiles import Prediction
from labtrio.stats.matrix import Array, Codes

OPTIONS = 12  # few enough to read as a table
RANDOM_STARTS = 1000
KEPT, MOVES = 60, 10  # of the front in each round of the search, and from each of those points
WIDTHS = np.geomspace(0.2, 0.01, 8)  # of the moves in each round, in ranges of the factors
SAME_MERIT = 0.02  # in SDs of the results; options that differ by less in every response are one


def traded(landscape: Landscape) -> list[str]:
    """Several goals are traded within the limits. One is traded against the limits, to show their price."""
    known = landscape.surrogates.keys() | landscape.formulas.keys()
    names = list(landscape.objectives)
    if len(names) == 1:
        names += [name for name, each in landscape.responses.items() if each.direction and name not in names]
    return [name for name in names if name in known]


def trade_off(landscape: Landscape, rng: np.random.Generator) -> list[Prediction]:
    """Some options spread along the front, from the best in the first response to the worst."""
    names, space = traded(landscape), landscape.space
    if len(names) < 2:
        return []
    if (points := space.every_point) is None:
        tried = landscape.runnable(landscape.primary.data.points, rng)
        points = np.vstack([tried, space.sample(RANDOM_STARTS, rng)])
        for width in WIDTHS:
            front = _front(landscape, names, points, KEPT)
            points = np.vstack([front, neighbours(front.repeat(MOVES, axis=0), width, space, rng)])
    front = _front(landscape, names, points, OPTIONS)
    pairs = zip(space.records(front), landscape.predicted(front), strict=True)
    return [Prediction(settings=settings, predicted=predicted) for settings, predicted in pairs]


def _front(landscape: Landscape, names: list[str], points: Array, most: int) -> Array:
    points = distinct(points)
    shortfall = _shortfall(landscape, names, points)
    points = points[shortfall <= shortfall.min()]
    merits = np.column_stack([_merit(landscape, name, points) for name in names]).round(6)
    undominated = _undominated(merits)
    kept = undominated[_spread_along(merits[undominated], most)]
    return np.asarray(points[kept[ranked(merits[kept, 0])]])


def _shortfall(landscape: Landscape, names: list[str], points: Array) -> Array:
    """How far each point is from being safe to run, and from the limits that are not being traded."""
    at = landscape.features(points)
    total = landscape.risk(at) - SAFE
    for name, response in landscape.responses.items():
        if not response.limited or name in names:
            continue
        if name in landscape.formulas:
            total = total + landscape.formulas[name].missed(points)
        elif surrogate := landscape.surrogates.get(name):
            total = total + landscape.missed(name, *surrogate.expected_and_sd(at)) / surrogate.spread
    return total


def _merit(landscape: Landscape, name: str, points: Array) -> Array:
    """Higher is better, in SDs of the results."""
    response = landscape.responses[name]
    if formula := landscape.formulas.get(name):
        return (
            formula.merit(points)
            if response.target is not None
            else response.direction * formula.at(points) / formula.spread
        )
    surrogate = landscape.surrogates[name]
    mean, sd = surrogate.expected_and_sd(landscape.features(points))
    if response.target is None:
        gain = response.direction * surrogate.sign * np.clip(mean, *surrogate.bounds)
    else:
        gain = -np.abs(mean - surrogate.modelled(response.target))
    return np.asarray((gain - gain.mean() + CAUTIOUS.optimism * sd) / surrogate.spread)


def _undominated(merits: Array) -> Codes:
    """The best by their sum is dominated by none; it removes those that it dominates, and so on."""
    left, front = ranked(merits.sum(axis=1)), []
    while len(left):
        front.append(left[0])
        left = left[(merits[left] > merits[left[0]]).any(axis=1)]
    return np.array(front)


def _spread_along(merits: Array, most: int) -> list[int]:
    """The best in each response, and then each time the one furthest from those taken."""
    taken = list(dict.fromkeys(merits.argmax(axis=0).tolist()))
    scaled = merits / np.maximum(np.ptp(merits, axis=0), 1e-9)
    while len(taken) < most:
        gaps = np.linalg.norm(scaled[:, None] - scaled[taken], axis=2).min(axis=1)
        gaps[np.abs(merits[:, None] - merits[taken]).max(axis=2).min(axis=1) < SAME_MERIT] = 0
        if not gaps.any():
            break
        taken.append(int(gaps.argmax()))
    return taken
