"""The next batch: the runs that best tell apart the settings that could still be best."""

from pydantic import Field

from labtrio.domain.inquiry.agenda import Agenda
from labtrio.domain.planner.batch import Wishes, next_batch
from labtrio.domain.planner.landscape import Landscape
from labtrio.schema.base import Frozen, Level
from labtrio.schema.hypotheses import OpenQuestion
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData, Recommendation
from labtrio.schema.spec import MAX_BATCH


class Input(CampaignData):
    size: int = Field(gt=0, le=MAX_BATCH, description="Runs in the batch, those below included.")
    include: tuple[dict[str, Level], ...] = Field((), description="Settings that have to be in it.")
    confirm: int = Field(0, ge=0, description="Repeats of the best setting so far, for a last batch.")
    spread: bool = Field(False, description="Spend half of the batch on filling the space.")
    questions: tuple[OpenQuestion, ...] = Field((), description="Open hypotheses that it should serve too.")


class Output(Frozen):
    """`runs` are in run order. `expected` is a 95% range for the mean of the confirming repeats.

    `serves` says for each run what it is for, and is empty for one from `include`.
    """

    runs: list[dict[str, Level]]
    serves: list[tuple[str, ...]] = []
    expected: Recommendation | None = None


def run(request: Input) -> Output:
    wishes = Wishes(request.size, request.include, request.confirm, request.spread)
    agenda = Agenda(request, request.questions)
    batch = next_batch(
        Landscape(request), wishes, agenda if agenda.ids else None, stream(request.seed, "optimise")
    )
    return Output(runs=batch.runs, serves=batch.serves, expected=batch.expected)
