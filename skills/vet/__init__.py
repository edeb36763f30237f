"""Advice on each reading, from the lab's own record and from how believable the number is."""

from labtrio.schema.advice import Advice
from labtrio.schema.base import Frozen
from labtrio.skills.vet.record import LabRecord, advice_from_record, row_advice
from labtrio.skills.vet.slips import slips

Input = LabRecord


class Output(Frozen):
    advice: list[Advice]


def run(request: Input) -> Output:
    advice = advice_from_record(request)
    runs = {run.run: run for run in request.runs}
    excluded = {each.subject.name for each in advice if each.action == "exclude"}
    usable = [reading for reading in request.readings if reading.label not in excluded]
    for reading, reason in slips(usable, runs, request.vouched, set(request.doubted)):
        advice.append(row_advice(reading, "query", reason, "method", "plausibility"))
    return Output(advice=advice)
