"""The next batch: the runs that best tell apart the settings that could still be best."""

import math

import numpy as np
from pydantic import Field

from labtrio.domain.designs.order import run_order
from labtrio.domain.planner.belief import interval
from labtrio.domain.planner.landscape import Landscape
from labtrio.schema.base import Frozen, Level
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData, Recommendation
from labtrio.schema.spec import MAX_BATCH
from labtrio.skills.optimise.learning import informative
from labtrio.skills.optimise.spreading import spread_out
from labtrio.stats.matrix import Array


class Input(CampaignData):
    size: int = Field(gt=0, le=MAX_BATCH, description="Runs in the batch, those below included.")
    include: tuple[dict[str, Level], ...] = Field((), description="Settings that have to be in it.")
    confirm: int = Field(0, ge=0, description="Repeats of the best setting so far, for a last batch.")
    spread: bool = Field(False, description="Spend half of the batch on filling the space.")


class Output(Frozen):
    """`runs` are in run order. `expected` is a 95% range for the mean of the confirming repeats."""

    runs: list[dict[str, Level]]
    expected: Recommendation | None = None


def run(request: Input) -> Output:
    landscape, rng = Landscape(request), stream(request.seed, "optimise")
    space, expected = landscape.space, None
    points = space.encode(request.include[: request.size]).reshape(-1, len(space.names))
    if landscape.ready:
        best = landscape.best(rng, *(() if request.confirm else (4, 24)))
        if repeats := min(request.confirm, request.size - len(points)):
            points = np.vstack([points, *[best] * repeats])
            expected = _expected(landscape, best, repeats, rng)
    readings = landscape.beliefs[landscape.objectives[0]].data.readings if landscape.ready else np.zeros(1)
    flat = len(readings) < 3 or readings.min() == readings.max()
    free = request.size - len(points)
    points = spread_out(landscape, points, free if flat else (free + 1) // 2 * request.spread, rng)
    if len(points) < request.size:
        points = informative(landscape, best, points, request.size, request.confirm > 0, rng)
    hard = [factor.hard_to_change for factor in space.factors.values()]
    plots = np.unique(points[:, hard].round(9), axis=0, return_inverse=True)[1].ravel() if any(hard) else None
    settings = [*request.include[: request.size], *space.records(points[len(request.include) :])]
    order = run_order(points, rng, plots=plots, categorical=space.categorical)
    return Output(runs=[settings[index] for index in order], expected=expected)


def _expected(landscape: Landscape, best: Array, repeats: int, rng: np.random.Generator) -> Recommendation:
    predicted = {}
    for name, belief in landscape.beliefs.items():
        [mean], [[variance]] = belief.joint(landscape.features(best[None]), rng)
        predicted[name] = interval(
            mean, math.sqrt(variance + belief.block_sd**2 + belief.noise_sd**2 / repeats)
        )
    runs = len(landscape.beliefs[landscape.objectives[0]].data.readings)
    return Recommendation(settings=landscape.space.records(best[None])[0], predicted=predicted, runs=runs)
