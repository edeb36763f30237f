"""A sign that goes with a setting becomes an anomaly, and is looked for on purpose."""

from collections.abc import Iterator, Mapping, Sequence

from labtrio.domain.inquiry.signs import Tie, described, fresh_inside, ties
from labtrio.domain.space import Space
from labtrio.schema.anomalies import Anomaly, FollowUp, Sighting
from labtrio.schema.base import Level
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData, spelt

MOST_CHECKS = 1  # in a batch, as such a run is seldom near the optimum


def of_signs(
    study: CampaignData,
    sightings: Sequence[Sighting],
    known: Sequence[Anomaly],
    at: Mapping[str, Level],
    ids: Iterator[str],
) -> tuple[list[Anomaly], list[FollowUp]]:
    anomalies, checks = [], []
    for tie in ties(study, sightings):
        anomaly = None
        if tie.stands:
            anomaly = described(tie, study.primary, _first_stated(tie, known, ids))
            anomalies.append(anomaly)
        # A mishap is not worth provoking, and labels and traces are read in every run anyway.
        if at and tie.sighting.source == "note" and (anomaly or tie.is_suspected):
            checks += _check(Space(study.factors, study.constraints), tie, anomaly, at)
    return anomalies, checks[:MOST_CHECKS]


def _first_stated(tie: Tie, known: Sequence[Anomaly], ids: Iterator[str]) -> Anomaly:
    columns, what = [tie.sighting.column, tie.where.factor], tie.sighting.what
    for each in known:
        if each.kind == "sign" and (each.columns, each.label) == (columns, what):
            return each
    return Anomaly(
        id=next(ids),
        kind="sign",
        statement="",
        columns=columns,
        conjecture=f"The conjecture is that {tie.where.factor} brings it on.",
        since=max(run.block for run in tie.runs),
        label=what,
        where=tie.where,
    )


def _check(space: Space, tie: Tie, anomaly: Anomaly | None, at: Mapping[str, Level]) -> list[FollowUp]:
    """The best setting, with only the suspected factor moved across the cut."""
    where = anomaly.where if anomaly and anomaly.where else tie.where
    across = not where.holds(at)
    if anomaly and (fresh_inside(tie, anomaly)[0] == across).any():
        return []  # a later run has been there already
    settings = {**at, where.factor: tie.typical(inside=across)}
    factor = space.factors[where.factor]
    if not Space({where.factor: factor}).allows(settings):
        return []
    points = space.repair(space.encode([settings]), stream(0, "check"), [space.names.index(where.factor)])
    expected = "show" if across else "be absent"
    there = spelt({where.factor: settings[where.factor]})
    why = f"If {where.factor} brings on {tie.sighting.name}, that should {expected} at {there}"
    serves = anomaly.id if anomaly else f"a check for {tie.sighting.name}"
    return [
        FollowUp(settings=each, serves=serves, why=why)
        for each in space.records(points[space.feasible(points)])
    ]
