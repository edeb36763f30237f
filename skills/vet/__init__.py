"""Advice on each reading, from the lab's own record and from how believable the number is."""

from pydantic import Field

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.queries import Query, queries
from labtrio.schema.advice import Advice, Priority
from labtrio.schema.base import Frozen
from labtrio.schema.observations import PLAUSIBILITY, CampaignData
from labtrio.schema.runs import Reading
from labtrio.skills.vet.record import LabRecord, advice_from_record, row_advice
from labtrio.skills.vet.study import study_of


class Input(LabRecord):
    study: CampaignData | None = Field(
        None, description="The campaign with every row in it. By default it is made from readings and runs."
    )
    can_repeat: bool = Field(True, description="Whether there are runs left to repeat a surprising one.")


class Output(Frozen):
    advice: list[Advice]


def run(request: Input) -> Output:
    advice = advice_from_record(request)
    excluded = {each.subject.name for each in advice if each.action != "keep" and each.priority != "cleaning"}
    if not (queried := _queries(request, excluded)):
        return Output(advice=advice)
    # The record may explain a surprise, as it may a row that cleaning doubts.
    doubted = (*request.doubted, *(each.reading.label for each in queried))
    advice = advice_from_record(request.but(doubted=doubted))
    for each in queried:
        priority: Priority = "method" if each.held_out else "cleaning"
        advice.append(row_advice(each.reading, "query", each.reason, priority, PLAUSIBILITY))
    return Output(advice=advice)


def _queries(request: Input, excluded: set[str]) -> list[Query]:
    usable: dict[int, list[Reading]] = {}
    for reading in request.readings:
        if reading.values and reading.label not in excluded:
            usable.setdefault(reading.run, []).append(reading)
    if not usable:
        return []
    study = study_of(request, usable, request.study)
    return queries(Landscape(study), usable, request.can_repeat)
