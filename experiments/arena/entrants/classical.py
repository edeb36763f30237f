"""Three ways to experiment that need no optimiser: at random, one factor at a time, and by a factorial."""

import math

import numpy as np
import pandas as pd

from labtrio.domain.space import Space
from labtrio.experiments.arena.entrants.regression import Regression, run_means
from labtrio.experiments.arena.episode import Episode
from labtrio.schema.errors import LabtrioError
from labtrio.skills import load_skill
from labtrio.stats.matrix import Array


def at_random(episode: Episode) -> None:
    """Random settings in random order, read by regression."""
    space, rng = episode.brief.space(), np.random.default_rng(episode.brief.seed)
    batches = _in_batches(episode, space.decode(space.sample(episode.left, rng)))
    fit = Regression(episode.brief, batches)
    episode.submit(fit.best(rng), fit.claims())


def one_factor_at_a_time(episode: Episode) -> None:
    """From the centre, take each factor from low to high with replicates, and keep its best setting."""
    brief = episode.brief
    space, rng = brief.space(), np.random.default_rng(brief.seed)
    point, claims = np.where(space.categorical, 0.0, 0.5), []
    share = max(brief.budget // len(space.names), 1)
    for column, name in enumerate(space.names[: brief.budget]):
        count = space.categories[column]
        steps = np.arange(count) if count else np.array([0, 0.5, 1])
        points = np.tile(point, (share, 1))
        points[:, column] = np.sort(np.resize(steps, share))
        batches = _in_batches(episode, space.decode(feasible(points, space, rng)))
        if len(runs := run_means(brief, batches)):
            claims += Regression(brief, batches, [name]).claims()
            merits = pd.Series(brief.merit(runs[brief.response].to_numpy()))
            point[column] = merits.groupby(space.encode(runs)[:, column]).mean().idxmax()
    episode.submit(space.records(feasible(point[None], space, rng))[0], claims)


def factorial(episode: Episode) -> None:
    """A fraction of the three-level factorial, blocked by day, randomised, and read by ANOVA."""
    brief = episode.brief
    request = {
        "factors": brief.factors,
        "constraints": brief.constraints,
        "strategy": "d-optimal",
        "runs": brief.budget,
        "blocks": math.ceil(brief.budget / brief.batch),
        "seed": brief.seed,
    }
    try:
        plan = load_skill("design").execute(request | {"model": "quadratic"}).table
    except LabtrioError:  # too few runs for that model
        plan = load_skill("design").execute(request | {"model": "main"}).table
    blocks = plan.groupby(plan["block"] if "block" in plan else np.zeros(len(plan)))
    fit = Regression(brief, [episode.run(block[list(brief.factors)]) for _, block in blocks])
    episode.submit(fit.best(np.random.default_rng(brief.seed)), fit.claims())


def _in_batches(episode: Episode, plan: pd.DataFrame) -> list[pd.DataFrame]:
    size = episode.brief.batch
    return [episode.run(plan[start : start + size]) for start in range(0, len(plan), size)]


def feasible(points: Array, space: Space, rng: np.random.Generator) -> Array:
    """The nearest allowed points, or any allowed ones where none is near."""
    moved = space.repair(points, rng)
    return np.where(space.feasible(moved)[:, None], moved, space.sample(len(points), rng))
