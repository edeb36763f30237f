"""What the model expects at settings of your choice."""

from pydantic import Field

from labtrio.domain.planner.landscape import Landscape
from labtrio.schema.base import Frozen, Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.observations import CampaignData
from labtrio.schema.profiles import Prediction

MAX_SETTINGS = 100_000


class Input(CampaignData):
    settings: tuple[dict[str, Level], ...] = Field(min_length=1, max_length=MAX_SETTINGS)


class Output(Frozen):
    predictions: list[Prediction]


def run(request: Input) -> Output:
    for number, settings in enumerate(request.settings, 1):
        for name, factor in request.factors.items():
            if why := factor.unsettable(settings[name]) if name in settings else "it is missing":
                raise LabtrioError(f"setting {number}, {name}: {why}")
            if factor.scale == "log" and float(settings[name]) <= 0:
                raise LabtrioError(f"setting {number}, {name}: {settings[name]} cannot lie on a log scale")
    landscape = Landscape(request)
    landscape.require_results()
    space = landscape.space
    predicted = landscape.predicted(space.encode(request.settings))
    pairs = zip(request.settings, predicted, strict=True)
    return Output(
        predictions=[
            Prediction(settings=each, predicted=found, allowed=space.allows(each)) for each, found in pairs
        ]
    )
