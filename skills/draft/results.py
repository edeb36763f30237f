"""The paragraphs of a results section."""

import re
from collections import Counter
from collections.abc import Iterator

from labtrio.schema import messages as m
from labtrio.schema.base import Interval
from labtrio.schema.hypotheses import Hypothesis, Verdict
from labtrio.schema.observations import UNCONFIRMED, Recommendation
from labtrio.schema.runs import Reading
from labtrio.schema.words import counted, joined
from labtrio.skills.draft.story import Story, amount, sentence


def runs(story: Story) -> Iterator[str]:
    if not story.conclusion:
        yield "The campaign is not finished, so these results are provisional."
    rows = [row for row in story.kept if row.run > 0]
    for name in story.spec.measured:
        if values := [row.values[name] for row in rows if name in row.values and name not in row.censored]:
            figure = story.see("progress") if name == story.spec.primary else ""
            yield (
                f"Over {counted(len(values), 'kept reading')} from the campaign's own runs, "
                f"{name} {_spread(story, name, values)}{figure}."
            )
        yield from _censored(name, rows)


def _spread(story: Story, name: str, values: list[float]) -> str:
    response = story.as_modelled(name)
    if response.kind == "pass-fail":
        return f"was a pass in {values.count(1)}"
    low, high = (float(f"{each:.6g}") for each in (min(values), max(values)))
    return f"ranged from {amount(low)} to {amount(high, response.unit)}"


def _censored(name: str, rows: list[Reading]) -> Iterator[str]:
    sides = Counter(row.censored[name] for row in rows if name in row.censored)
    for side, count in sides.items():
        yield f"In {counted(count, 'reading')}, {name} was {side} what could be measured."


def _settings(story: Story, best: Recommendation) -> str:
    return joined(
        f"{name} {amount(best.settings[name], each.unit)}"
        for name, each in story.spec.factors.items()
        if name in best.settings
    )


def _predicted(story: Story, best: Recommendation) -> str:
    predictions = []
    for name, interval in best.predicted.items():
        if name not in story.spec.measured:
            predictions.append(f"{interval.spelt()} for {name}")
        elif story.as_modelled(name).kind == "pass-fail":
            predictions.append(f"{interval.spelt()} for the share of passes in {name}")
        else:
            predictions.append(f"{interval.spelt(story.spec.responses[name].unit)} for {name}")
    return joined(predictions)


def recommendation(story: Story) -> Iterator[str]:
    if not (best := story.best):
        yield "There were too few results to name a best setting."
        return
    yield (
        f"Fitted to {counted(best.runs, 'run')}{story.see('residuals')}, the model put the best setting at "
        f"{_settings(story, best)}{story.see('effects', 'contours')}."
    )
    yield f"There the predicted mean was {_predicted(story, best)}{story.see('trade-offs')}."
    if best.unconfirmed:
        yield sentence(UNCONFIRMED)
    if best.chance_within_limits is not None:
        chance = _percent(best.chance_within_limits)
        yield f"The model's probability that this setting meets every limit was {chance}."


def _percent(chance: float) -> str:
    """A probability is never rounded to a certainty."""
    if chance > 0.99:
        return "above 99%"
    return "below 1%" if chance < 0.01 else f"{chance:.0%}"


def confirmation(story: Story) -> Iterator[str]:
    if story.conclusion and story.conclusion.confirmation:
        yield story.conclusion.confirmation
    readings = story.all(m.Hypotheses)
    for anomaly in readings[-1].anomalies if readings else ():
        yield f"{anomaly.statement} {anomaly.test}"


def verdicts(story: Story) -> Iterator[str]:
    earlier: list[Verdict] = []
    claims: dict[str, Hypothesis] = {}
    for message in story.approved(m.Hypotheses):
        earlier += message.settled
        claims |= {stated.id: stated.hypothesis for stated in message.stated}
    judged = story.conclusion.verdicts if story.conclusion else ()
    for each in judged:
        if each not in earlier:
            yield from _verdict(story, each, claims.get(each.id))
    tested_again = {each.id for each in judged if each not in earlier}
    for each in earlier:
        rest = "" if each.id in tested_again else ", and was not tested again"
        yield f"That {each.statement} was {each.outcome} by an earlier campaign{rest}."
    if figure := story.see("verdicts"):
        yield f"The effects are shown together{figure}."


def _effect(effect: Interval, unit: str) -> str:
    """An end that would round to zero keeps its digits, since the verdict turns on its sign."""
    spelt = effect.spelt(unit)
    return re.sub(r"interval 0(\.0+)? to", f"interval {effect.low:.2g} to", spelt) if effect.low else spelt


def _verdict(story: Story, verdict: Verdict, claim: Hypothesis | None) -> Iterator[str]:
    response = story.spec.responses.get(claim.response or "") if claim else None
    factor = story.spec.factors.get(claim.factor) if claim else None
    size = _size(verdict, response.unit if response else "")
    yield f"{verdict.id}, that {verdict.statement}, was {verdict.outcome}: {size}."
    if factor and verdict.peak and verdict.outcome == "supported":
        yield f"The turning point lay at {verdict.peak.spelt(factor.unit)}."
    yield from map(sentence, verdict.limits)


def _size(verdict: Verdict, unit: str) -> str:
    size = "its effect could not be estimated"
    if verdict.effect:
        effect = _effect(verdict.effect, unit)
        what = "the largest difference" if verdict.shape == "none" else "the effect in the stated direction"
        size = f"{what} was {effect}, from {counted(verdict.runs, 'run')}"
    if verdict.smallest_effect:
        size += f", against a smallest effect of {amount(verdict.smallest_effect, unit)}"
    return size


def robustness(story: Story) -> Iterator[str]:
    if not (conclusion := story.conclusion) or not (everything := conclusion.with_every_row):
        return
    yield (
        "With the readings that were set aside put back, "
        f"the best setting was {_settings(story, everything)}, "
        f"with {_predicted(story, everything)}."
    )
    reported = {each.id: each.outcome for each in conclusion.verdicts}
    if others := conclusion.verdicts_with_every_row:
        changed = [
            f"{each.id} became {each.outcome}" for each in others if each.outcome != reported.get(each.id)
        ]
        yield f"{joined(changed)}." if changed else "No verdict changed."


def limits(story: Story) -> Iterator[str]:
    if conclusion := story.conclusion:
        notes = [
            each for each in (*conclusion.limits, *conclusion.to_check) if each != conclusion.confirmation
        ]
    else:
        reviews = [each for each in story.all(m.Review) if each.approved and each.subject in ("plan", "runs")]
        notes = list(reviews[-1].limits) if reviews else []
    for note in dict.fromkeys(notes):
        yield sentence(re.sub(r"^(earlier )?run(?= \d)", lambda label: label[0].capitalize(), note))
