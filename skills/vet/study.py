"""The usable readings as a campaign that the planner's model can be fitted to."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from labtrio.schema.base import Level
from labtrio.schema.factors import Factor
from labtrio.schema.observations import CampaignData, Observation
from labtrio.schema.responses import Response
from labtrio.schema.runs import Reading
from labtrio.skills.vet.record import LabRecord

# Without settings the runs are taken as replicates, which a factor that never varies makes them.
_CONSTANT = "setting"


def study_of(
    record: LabRecord, usable: Mapping[int, Sequence[Reading]], whole: CampaignData | None
) -> CampaignData:
    """Keep of the `whole` campaign only what the `usable` readings of each run say.

    A censored result with no number is left out, since its limit could be the very reading in doubt.
    """
    whole = whole or _inferred(record, usable)
    observations = []
    for run in whole.observations:
        readings = usable.get(run.run, ())
        values = {}
        for name in whole.responses:
            if found := [each.values[name] for each in readings if name in each.values]:
                values[name] = fmean(found)
        vouched = any(each.label in record.vouched for each in readings)
        observations.append(run.but(values=values, vouched=vouched))
    return whole.but(observations=tuple(observations))


def _inferred(record: LabRecord, usable: Mapping[int, Sequence[Reading]]) -> CampaignData:
    runs = {each.run: each for each in record.runs}
    observations = []
    for number, readings in usable.items():
        run = runs.get(number)
        settings = run.settings | readings[0].actual if run else {}
        observations.append(
            Observation(
                run=number,
                settings=settings | {_CONSTANT: 0},
                block=run.block if run else 1,
                censored=readings[0].censored,
            )
        )
    factors = {_CONSTANT: Factor(low=0, high=1)}
    for name in observations[0].settings:
        seen = list(dict.fromkeys(each.settings.get(name) for each in observations))
        if len(seen) > 1 and None not in seen:
            factors[name] = _factor([each for each in seen if each is not None])
    names = dict.fromkeys(name for each in record.readings for name in each.values)
    responses = {name: Response(goal="maximize") for name in names}
    return CampaignData(factors=factors, responses=responses, observations=tuple(observations))


def _factor(seen: Sequence[Level]) -> Factor:
    if any(isinstance(each, str) for each in seen):
        return Factor.model_construct(levels=tuple(seen))
    return Factor.model_construct(low=float(min(seen)), high=float(max(seen)))
