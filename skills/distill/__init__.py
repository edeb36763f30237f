"""Proposes rules from anomalies that keep coming back, and from what people keep withdrawing."""

import hashlib
from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from labtrio.schema.base import Frozen, Typed
from labtrio.schema.rules import Case, Rule
from labtrio.skills.distill.regions import regions

MOST_RUNS_LISTED = 50
# A note that people nearly always act on, and more often than chance would have it among all the notes.
FEWEST_WITHDRAWALS, LEAST_SHARE_WITHDRAWN, ALPHA = 3, 0.8, 0.005


class Input(Typed):
    cases: tuple[Case, ...] = Field(description="Every run, the ordinary ones included.")


class Output(Frozen):
    rules: list[Rule]


def run(request: Input) -> Output:
    return Output(rules=[*_from_anomalies(request.cases), *_from_withdrawals(request.cases)])


def _identified(*parts: object) -> str:
    """The same pattern keeps its id as evidence grows, so a retired rule is not proposed again."""
    return "R-" + hashlib.sha256(repr(parts).encode()).hexdigest()[:6]


def _from_anomalies(cases: tuple[Case, ...]) -> Iterator[Rule]:
    for region in regions(cases):
        when, anomaly = region.when, region.anomaly
        seen = [case.name for case in cases if anomaly in case.anomalies and when.holds(case.settings)]
        yield Rule(
            id=_identified(anomaly, when.factor, when.above is None, when.equals),
            when=when,
            check=f"Look for {anomaly}.",
            if_it_fails="Record the result all the same, and say so in the note.",
            expect=anomaly,
            why="{} of {} such runs had it, against {} of {} others.".format(*region.counts),
            runs=tuple(seen[:MOST_RUNS_LISTED]),
        )


def _from_withdrawals(cases: tuple[Case, ...]) -> Iterator[Rule]:
    from scipy.special import bdtrc

    noted = Counter(note for case in cases for note in case.notes)
    withdrawn = [case for case in cases if case.withdrawn]
    for note, count in Counter(note for case in withdrawn for note in case.notes).items():
        by_chance = bdtrc(count - 1, noted[note], len(withdrawn) / len(cases))
        usually = count >= max(FEWEST_WITHDRAWALS, LEAST_SHARE_WITHDRAWN * noted[note])
        if usually and by_chance < ALPHA / len(noted):
            yield Rule(
                id=_identified(note),
                exclude_note=note,
                why=f"People withdrew {count} of the {noted[note]} runs with this note.",
                runs=tuple(case.name for case in withdrawn if note in case.notes)[:MOST_RUNS_LISTED],
            )
