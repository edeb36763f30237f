"""The best setting on the runs so far, with an interval for each response there."""

from pydantic import Field

from labtrio.domain.planner.carry_over import carry_over
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.outlook import outlook
from labtrio.domain.planner.recommending import recommend
from labtrio.schema.base import Frozen, Level
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData, CarryOver, Outlook, Recommendation
from labtrio.stats.rounding import rounded


class Input(CampaignData):
    confirmed: dict[str, Level] = Field(
        {}, description="A setting that repeats have confirmed. It is kept unless another is clearly better."
    )
    look_ahead: bool = Field(True, description="Also say what more runs could gain.")


class Output(Frozen):
    """`best` is None until each objective has two results."""

    best: Recommendation | None = None
    noise_sd: dict[str, float] = {}
    block_sd: dict[str, float] = {}
    carry_over: tuple[CarryOver, ...] = ()
    outlook: Outlook | None = None


def run(request: Input) -> Output:
    landscape = Landscape(request)
    if not landscape.ready:
        return Output()
    noise_sd, block_sd = {}, {}
    for name, surrogate in landscape.surrogates.items():
        variances = surrogate.ensemble.likeliest.variances
        noise_sd[name] = rounded(surrogate.natural_sd(variances.noise))
        if len({each.block for each in surrogate.runs}) > 1:  # with one, it would only be the prior's
            block_sd[name] = rounded(surrogate.natural_sd(variances.block))
    rng = stream(request.seed, "recommend")
    best = recommend(landscape, request.confirmed, rng)
    [point] = landscape.space.encode([best.settings])
    return Output(
        best=best,
        noise_sd=noise_sd,
        block_sd=block_sd,
        carry_over=tuple(carry_over(landscape, rng)),
        outlook=outlook(landscape, point, rng) if request.look_ahead else None,
    )
