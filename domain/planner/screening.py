"""The first batch: a classical design, laid inside the region that can be run.

The corners of a wide range are often dead, and a first batch there says little about the middle.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.domain.designs.model import DesignModel
from labtrio.domain.designs.properties import Runs, estimability
from labtrio.domain.designs.region import linked, middle, part, spread
from labtrio.domain.planner.whole_plots import plot_count
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.constraints import Constraint
from labtrio.schema.factors import Factor
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array

Settings = dict[str, Level]
INNER_SHARE = 0.5  # of the way from a constrained region's centre to its corners
POINTS_FOR_A_CENTRE = 200


def coefficients(factors: Mapping[str, Factor]) -> int:
    """Count the coefficients that these factors' main effects take."""
    return sum(len(each.levels or ()) - 1 if each.categorical else 1 for each in factors.values())


def held_in_first_batch(factors: Mapping[str, Factor]) -> Settings:
    """A factor that a whole batch shares starts in the middle of its range, or at its first level."""
    shared = {name: each for name, each in factors.items() if each.per_batch == 1}
    if not shared:
        return {}
    space = Space(shared)
    return space.records(middle(space, stream(0, "held"))[None])[0]


def whole_plots(factors: Mapping[str, Factor], size: int) -> int | None:
    """Say how often a first batch sets the hard factors: as later ones do, or enough to tell them apart."""
    hard = {name: each for name, each in factors.items() if each.hard_to_change}
    return min(max(plot_count(size), coefficients(hard) + 1), size) if hard else None


def inner_factors(space: Space, size: int) -> dict[str, Factor]:
    """Cut each numeric factor down to a few inner levels, as many as a batch of this size can cross.

    Factors keep their ranges where a constraint would rule out some of that grid.
    """
    numeric = [name for name, factor in space.factors.items() if not factor.categorical]
    combinations = math.prod(count for count in space.categories.tolist() if count)
    levels = max(2, int((size / combinations) ** (1 / max(len(numeric), 1)) + 1e-9))
    plots = whole_plots(space.factors, size) or size
    inner = dict(space.factors)
    for name in numeric:
        count = min(levels, max(plots, 2)) if inner[name].hard_to_change else levels
        inner[name] = _inner_levels(inner[name], min(count, inner[name].per_batch or count))
    grid = Space(inner, space.constraints)
    for columns in linked(space):
        if not _holds_everywhere(part(grid, columns)):
            inner |= part(space, columns).factors
    return inner


def _inner_levels(factor: Factor, count: int) -> Factor:
    """Cut a factor down to `count` settable levels, away from its ends where its steps allow that."""
    space = Space({"factor": factor})
    inside = (np.arange(count) + 0.75) / (count + 0.5)  # 30% and 70% for two levels
    for shares in (inside, np.linspace(0, 1, count)):
        settings = space.records(space.snap(shares[:, None]))
        levels = tuple(dict.fromkeys(each["factor"] for each in settings))
        if len(levels) == count:
            break
    return factor.but(low=None, high=None, step=None, levels=levels)


def _holds_everywhere(space: Space) -> bool:
    if space.nonlinear:
        return False
    least, most = space.sums_reached()
    return bool((least >= space.lower).all() and (most <= space.upper).all())


def moved_inwards(
    runs: list[Settings], space: Space, designed: Mapping[str, Factor], rng: np.random.Generator
) -> list[Settings]:
    """Draw a design in from the corners of the constrained regions that it was `designed` over.

    A mixture keeps its corners, which are the pure components, and so does a region whose steps are too
    coarse for the smaller design.
    """
    points = space.encode(runs)
    for columns in linked(space):
        region = part(space, columns)
        kept_ranges = all(designed[name] == factor for name, factor in region.factors.items())
        is_mixture = (region.lower == region.upper).any()
        if not region.constraints or is_mixture or not kept_ranges:
            continue
        centre = region.values(spread(region, POINTS_FOR_A_CENTRE, rng)).mean(axis=0)
        values = centre + INNER_SHARE * (region.values(points[:, columns]) - centre)
        values = np.where(region.categorical, points[:, columns], values)
        moved = points.copy()
        moved[:, columns] = region.repair(region.points(values), rng, region.hard)
        if space.feasible(moved).all() and not _inestimable(space, moved):
            points = moved
    return space.records(points)


def mirrored(runs: list[Settings], space: Space, rng: np.random.Generator) -> list[Settings]:
    """Reverse some free factors' levels at random, so that no process always meets its worst fraction."""
    for column, (name, factor) in enumerate(space.factors.items()):
        is_free = not space.tied[:, column].any()
        if factor.levels and is_free and rng.random() < 0.5:
            mirror = dict(zip(factor.levels, reversed(factor.levels), strict=True))
            runs = [each | {name: mirror[each[name]]} for each in runs]
    return runs


def unlearnable(
    factors: Mapping[str, Factor], constraints: Sequence[Constraint], runs: Sequence[Settings]
) -> list[str]:
    """Name the factors that these runs freeze or tangle, where the constraints would let them vary freely."""
    frozen, varied = [], {}
    for name, factor in factors.items():
        if factor.per_batch == 1:  # only later batches can vary it
            continue
        seen = tuple(dict.fromkeys(each[name] for each in runs))
        if not factor.categorical:
            varied[name] = factor
        elif len(seen) == 1:
            frozen += [name] if _can_vary(name, Space(factors, constraints)) else []
        else:  # judged on the levels that were run, as a batch may have no room for all
            varied[name] = factor.but(levels=tuple(map(str, seen)))
    if not varied:
        return frozen
    space = Space(varied, [each for each in constraints if varied.keys() >= set(each.names)])
    return frozen + _inestimable(space, space.encode(runs))


def _can_vary(name: str, space: Space) -> bool:
    points = space.sample(POINTS_FOR_A_CENTRE, stream(0, "can vary"))
    return bool(np.ptp(points[:, space.names.index(name)]))


def _inestimable(space: Space, points: Array) -> list[str]:
    model = DesignModel(space, [(name,) for name in space.names])
    one_block = np.zeros(len(points), dtype=np.intp)
    runs = Runs(points, one_block, plots=None, centre=np.zeros(len(points), dtype=bool))
    _, lost, _ = estimability(model, runs)
    return [name for (name,) in lost]
