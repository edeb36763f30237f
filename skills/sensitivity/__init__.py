"""Which factors matter: each one's share of a response's variance, from a lab or the fitted model."""

import numpy as np
from pydantic import Field

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.space import Space
from labtrio.schema.base import Frozen, Interval, Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.lab import Lab, stream
from labtrio.schema.observations import CampaignData
from labtrio.schema.responses import objectives
from labtrio.skills.sensitivity.sobol import indices, swapped
from labtrio.skills.sensitivity.sources import from_lab, resolved

SMALLEST_SHARE = 0.01


class Input(CampaignData):
    response: str | None = Field(None, description="By default, the first with a goal.")
    lab: str | None = Field(None, description="The simulator to run, where there are no observations.")
    fixed: dict[str, Level] = Field({}, description="Constant settings for the simulator.")
    samples: int | None = Field(
        None, ge=16, le=16384, description="A simulator does (factors + 3) runs for each; by default 256."
    )


class Share(Frozen):
    """Sobol indices: `alone` is the factor by itself, and `total` includes its interactions."""

    alone: Interval
    total: Interval
    matters: bool


class Output(Frozen):
    """`factors` run from the largest total down. `sd` is of the mean response across the ranges."""

    response: str
    source: str
    evaluations: int
    sd: float
    noise_sd: float
    factors: dict[str, Share]
    matter: list[str]
    notes: list[str]


def run(request: Input, lab: Lab | None = None) -> Output:
    name = request.response or next(iter(objectives(request.responses) or request.responses))
    if name not in request.responses:
        raise LabtrioError(unknown("response", name, request.responses))
    space, rng = Space(request.factors, request.constraints), stream(request.seed, "sensitivity")
    points = swapped(space, request.samples or (2048 if request.observations else 256), rng)
    notes = ["Constraints tie the factors together, so their shares overlap."] if request.constraints else []
    if request.observations:
        # A model wants a goal, and which one makes no difference to a share.
        aimed = request.responses[name].but(goal="maximize", target=None)
        landscape = Landscape(request.but(responses={name: aimed}), hill=False)
        if not (surrogate := landscape.surrogates.get(name)):
            raise LabtrioError(f"there are too few results for {name} to fit a model; it takes at least two")
        means = [surrogate.mean(landscape.features(each)) for each in points]
        values, noise_sd = (
            np.array([means[0], *means]),
            surrogate.natural_sd(surrogate.ensemble.likeliest.variances.noise),
        )
        evaluations, backed = len(points) * len(means[0]), resolved(landscape, surrogate, points)
        notes.append(
            "The intervals cover the sampling of the fitted surface, and not the doubt about its shape."
        )
    elif lab:
        values = from_lab(lab, space, np.array([points[0], *points]), name, request.fixed, request.seed)
        noise_sd = float(np.sqrt(np.nanmean((values[0] - values[1]) ** 2) / 2))
        evaluations, backed = values.size, [True] * len(space.names)
        if failed := int(np.isnan(values).sum()):
            notes.append(f"{failed} runs gave no {name}; the shares describe the settings that did.")
    else:
        raise LabtrioError("give observations to fit a model to, or a lab to run")
    sd, estimates = indices(values, rng)
    shares = {
        factor: Share(alone=alone, total=total, matters=sure and clear and total.value > SMALLEST_SHARE)
        for factor, sure, (alone, total, clear) in zip(space.names, backed, estimates, strict=True)
    }
    shares = dict(sorted(shares.items(), key=lambda each: -each[1].total.value))
    if not (matter := [factor for factor, share in shares.items() if share.matters]):
        notes.append("No factor stands out from the noise, so the shares mean little.")
    return Output(
        response=name,
        source="model" if request.observations else "lab",
        evaluations=evaluations,
        sd=sd,
        noise_sd=noise_sd,
        factors=shares,
        matter=matter,
        notes=notes,
    )
