"""An effect, an interval and a verdict for each hypothesis."""

from pydantic import Field

from labtrio.domain.inquiry.verdicts import judge
from labtrio.schema.base import Frozen, Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import Stated, Verdict
from labtrio.schema.observations import CampaignData
from labtrio.schema.spec import inoperable


class Input(CampaignData):
    hypotheses: tuple[Stated, ...]
    at: dict[str, Level] = Field({}, description="Where the factors are held that a hypothesis leaves open.")


class Output(Frozen):
    verdicts: list[Verdict]


def run(request: Input) -> Output:
    for stated in request.hypotheses:
        if problem := inoperable(stated.hypothesis, request.factors, request.responses):
            raise LabtrioError(f"hypotheses: {problem}")
    return Output(verdicts=[judge(request, stated, request.at) for stated in request.hypotheses])
