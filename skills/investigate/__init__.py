"""Anomalies in a campaign's runs, the conjecture that each leads to, and the runs that would test it."""

from itertools import count

from pydantic import Field

from labtrio.schema.anomalies import Anomaly, FollowUp, Sighting
from labtrio.schema.base import Frozen, Level
from labtrio.schema.observations import CampaignData
from labtrio.skills.investigate.changes import of_changes
from labtrio.skills.investigate.signs import of_signs


class Input(CampaignData):
    sightings: tuple[Sighting, ...] = Field((), description="As `observe` gives them.")
    known: tuple[Anomaly, ...] = Field(
        (), description="Stated earlier; these keep their ids, and get tested."
    )
    at: dict[str, Level] = Field({}, description="The best setting so far, from which follow-ups start.")
    room: int = Field(0, ge=0, description="How many follow-up runs the next batch could take.")


class Output(Frozen):
    """`anomalies` are those that stand on all the runs. The most pressing follow-ups come first."""

    anomalies: list[Anomaly]
    follow_ups: list[FollowUp]


def run(request: Input) -> Output:
    ids = (f"A{number}" for number in count(len(request.known) + 1))
    signs, checks = of_signs(request, request.sightings, request.known, request.at, ids)
    outcomes = {each.columns[0] for each in signs}
    changes, bridges = of_changes(request, outcomes, request.known, request.room, ids)
    return Output(anomalies=[*changes, *signs], follow_ups=[*checks, *bridges][: request.room])
