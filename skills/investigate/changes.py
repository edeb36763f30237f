"""An effect that changed becomes an anomaly. It is tested, as a new lot is, by bridging runs."""

import math
from collections.abc import Collection, Iterator, Sequence

from labtrio.domain.inquiry.bridging import bridging_runs, jumps, new_groups
from labtrio.domain.inquiry.changes import BATCH, Change, Group, Search, believing_model
from labtrio.domain.inquiry.model import Untestable
from labtrio.schema.anomalies import Anomaly, FollowUp
from labtrio.schema.observations import CampaignData

# The chance that a change needs to be stated, to stay once stated, and to be worth some runs. The prior is
# sceptical, so that on the tuning set under one campaign in twenty ends with a change where there is none.
TO_STATE, TO_STAY, TO_SUSPECT = 0.5, 0.35, 0.05
WITHOUT_ANY_ONE_RUN = 0.08
STRONG_EVIDENCE = math.log(10)  # as Jeffreys has it, for the Bayes factor of the later runs alone
FEWEST_TO_TEST = 3
MOST_CHANGES = 2


def of_changes(
    study: CampaignData, outcomes: Collection[str], known: Sequence[Anomaly], room: int, ids: Iterator[str]
) -> tuple[list[Anomaly], list[FollowUp]]:
    try:
        search = Search(believing_model(study), outcomes)
    except Untestable:
        return [], []
    candidates = search.changes()
    anomalies = []
    for change in _of_one_group(candidates):
        first = _among(known, change)
        needed = TO_STAY if first else TO_STATE
        if change.chance > needed and search.without_any_one_run(change) > WITHOUT_ANY_ONE_RUN:
            anomalies.append(_described(search, change, first or _new(search, change, next(ids))))
    # In a precise or curved process, a bridge costs the optimum more, and one run already shows a change.
    is_plain = search.model.plainness >= 0.5
    least_chance = TO_SUSPECT if is_plain else TO_STAY
    suspects = (each for each in candidates[:1] if each.chance > least_chance and each.group.column != BATCH)
    suspect = next(suspects, None)
    return anomalies, _bridges(search, suspect, anomalies, room if is_plain or suspect else min(room, 1))


def _of_one_group(candidates: list[Change]) -> list[Change]:
    """The likeliest change, and another in its group only if that is about as well attested.

    One real change lends some evidence to every factor or group that went with it in those runs.
    """
    best = candidates[:1]
    as_good = [each for each in candidates if each.evidence > best[0].evidence - STRONG_EVIDENCE]
    return [each for each in as_good if each.group is best[0].group][:MOST_CHANGES]


def _among(known: Sequence[Anomaly], change: Change) -> Anomaly | None:
    columns = [change.group.column, change.factor]
    return next((each for each in known if each.kind == "change" and each.columns == columns), None)


def _new(search: Search, change: Change, name: str) -> Anomaly:
    column = change.group.column
    cause = "something that is not recorded" if column == BATCH else column
    return Anomaly(
        id=name,
        kind="change",
        statement="",
        columns=[column, change.factor],
        conjecture=f"The conjecture is that the best {change.factor} depends on {cause}.",
        since=search.runs[-1].block,
        label=change.group.label,
        first_evidence=round(change.evidence, 2),
        recorded=column != BATCH,
    )


def _described(search: Search, change: Change, first: Anomaly) -> Anomaly:
    statement = f"The effect of {change.factor} on {search.model.response} changed {change.group}."
    anomaly = first.but(
        statement=f"{statement} {search.size(change)}".strip(),
        label=change.group.label,
        rivals=search.rivals(change),
    )
    if search.runs[-1].block == first.since:
        return anomaly.but(outcome="inconclusive", test="No later runs have tested that.")
    if change.evidence - first.first_evidence > STRONG_EVIDENCE:
        return anomaly.but(outcome="supported", test="Later runs bore it out.")
    return anomaly.but(outcome="inconclusive", test="Later runs added too little to settle it.")


def _bridges(
    search: Search, suspect: Change | None, anomalies: Sequence[Anomaly], room: int
) -> list[FollowUp]:
    def repeats(group: Group, factors: Collection[str], fewest: int, serves: str, why: str) -> list[FollowUp]:
        runs = bridging_runs(search.model, search.runs, group, factors, fewest, room)
        return [FollowUp(settings=each.settings, serves=serves, why=why) for each in runs]

    if suspect:
        anomaly = _among(anomalies, suspect)
        if anomaly and anomaly.outcome == "supported":
            return []
        why = (
            "Earlier runs are repeated, to test whether the "
            f"effect of {suspect.factor} differs {suspect.group}"
        )
        return repeats(
            suspect.group, [suspect.factor], FEWEST_TO_TEST, anomaly.id if anomaly else "a bridge", why
        )
    for group in new_groups(search.runs):
        why = f"Earlier runs are repeated, to learn whether the effects still hold {group}"
        return repeats(group, search.model.space.names, 0, f"a bridge to {group.column} {group.label}", why)
    for group in jumps(search.model):
        why = (
            f"Batch {group.label} read far from the others, "
            "so earlier runs are repeated to learn what changed"
        )
        return repeats(group, search.model.space.names, 1, f"a bridge to batch {group.label}", why)
    return []
