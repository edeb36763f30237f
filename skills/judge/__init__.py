"""An effect, an interval and a verdict for each hypothesis."""

from pydantic import Field

from labtrio.domain.inquiry.verdicts import judge, refuse_inoperable
from labtrio.schema.base import Frozen, Level
from labtrio.schema.hypotheses import Stated, Verdict
from labtrio.schema.observations import CampaignData


class Input(CampaignData):
    hypotheses: tuple[Stated, ...]
    at: dict[str, Level] = Field({}, description="Where the factors are held that a hypothesis leaves open.")


class Output(Frozen):
    verdicts: list[Verdict]


def run(request: Input) -> Output:
    refuse_inoperable(request, request.hypotheses)
    return Output(verdicts=[judge(request, stated, request.at) for stated in request.hypotheses])
