"""The fitted model as numbers to plot: a curve along each factor, contours, fitted runs and trade-offs."""

from pydantic import Field

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.profiles import profile
from labtrio.schema.base import Level
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData
from labtrio.schema.profiles import Profile


class Input(CampaignData):
    at: dict[str, Level] = Field(
        {}, description="Where the other factors are held; by default, the best setting."
    )


Output = Profile


def run(request: Input) -> Output:
    landscape = Landscape(request)
    landscape.require_results()
    return profile(landscape, request.at, stream(request.seed, "profile"))
