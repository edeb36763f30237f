"""What each open hypothesis would cost to settle, and how much of that a plan pays."""

from pydantic import Field

from labtrio.domain.inquiry.model import model_for
from labtrio.domain.inquiry.pricing import runs_from_scratch, worth_of_plan
from labtrio.domain.inquiry.verdicts import NARROW, judge, refuse_inoperable
from labtrio.domain.space import Space
from labtrio.schema.base import Frozen, Level
from labtrio.schema.hypotheses import Hypothesis, Stated
from labtrio.schema.observations import CampaignData

NARROW_SHARE = 0.75  # a plan whose settings span less of a factor's range than this gains most by widening


class Input(CampaignData):
    hypotheses: tuple[Stated, ...]
    planned: tuple[dict[str, Level], ...] = Field(
        (), description="The settings of the runs that are planned."
    )
    at: dict[str, Level] = Field({}, description="Where the factors are held that a hypothesis leaves open.")


class Price(Frozen):
    """Both figures count runs at the settings that the hypothesis compares.

    `widen` is true where the plan's settings are too close together, and not merely too few.
    `off_course` is true where such runs would tell little about the optimum.
    """

    id: str
    needed: int
    planned: int
    widen: bool
    off_course: bool = False


class Output(Frozen):
    """A hypothesis that is settled has no price, and nor has one with neither runs nor a stated noise."""

    prices: list[Price]


def run(request: Input) -> Output:
    refuse_inoperable(request, request.hypotheses)
    prices = (_price(request, stated) for stated in request.hypotheses)
    return Output(prices=[each for each in prices if each])


def _price(request: Input, stated: Stated) -> Price | None:
    claim, space = stated.hypothesis, Space(request.factors, request.constraints)
    points = space.encode(request.planned).reshape(-1, len(space.names))
    along = points[:, space.names.index(claim.factor)]
    is_narrow = len(along) > 0 and float(along.max() - along.min()) < NARROW_SHARE
    verdict = judge(request, stated, request.at)
    if verdict.outcome != "inconclusive":
        return None
    if verdict.runs_needed is None:
        needed = _from_scratch(request, claim)
        # A run's share in a slope is its squared distance from the middle, which is 1 at either end.
        worth = len(along) * min(4 * float(along.var()), 1.0) if len(along) else 0.0
        return Price(id=stated.id, needed=needed, planned=round(worth), widen=is_narrow) if needed else None
    model = model_for(request, stated)
    return Price(
        id=stated.id,
        needed=verdict.runs_needed,
        planned=round(worth_of_plan(model, claim, verdict.held | request.at, points)),
        widen=is_narrow or NARROW in verdict.limits,
        off_course=model.plainness_for(stated) < 0.5,
    )


def _from_scratch(request: Input, claim: Hypothesis) -> int | None:
    response = request.responses[claim.response or request.primary]
    smallest = claim.smallest_effect or response.smallest_effect
    return runs_from_scratch(claim, smallest, response.noise_sd) if smallest and response.noise_sd else None
