"""The best setting on the runs so far, with an interval for each response there."""

import math

from scipy.special import ndtr

from labtrio.domain.planner.belief import interval
from labtrio.domain.planner.landscape import Landscape
from labtrio.schema.base import Frozen
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData, Recommendation
from labtrio.stats.rounding import rounded

Input = CampaignData


class Output(Frozen):
    """`best` is None until each objective has two results."""

    best: Recommendation | None = None
    noise_sd: dict[str, float] = {}
    block_sd: dict[str, float] = {}


def run(request: Input) -> Output:
    landscape, rng = Landscape(request), stream(request.seed, "recommend")
    if not landscape.ready:
        return Output()
    point = landscape.best(rng)[None]
    predicted, chances = {}, []
    for name, belief in landscape.beliefs.items():
        [mean], [[variance]] = belief.joint(landscape.features(point), rng)
        sd, response = math.sqrt(max(variance, 1e-300)), request.responses[name]
        predicted[name] = interval(mean, sd)
        if response.limited:
            below = [
                ndtr((limit - mean) / sd) if limit is not None else end
                for limit, end in ((response.min, 0), (response.max, 1))
            ]
            chances.append(below[1] - below[0])
    best = Recommendation(
        settings=landscape.space.records(point)[0],
        predicted=predicted,
        chance_within_limits=round(math.prod(chances), 3) if chances else None,
        runs=len(landscape.beliefs[landscape.objectives[0]].data.readings),
    )
    return Output(
        best=best,
        noise_sd={name: rounded(belief.noise_sd) for name, belief in landscape.beliefs.items()},
        block_sd={name: rounded(belief.block_sd) for name, belief in landscape.beliefs.items()},
    )
