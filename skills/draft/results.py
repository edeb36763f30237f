"""The paragraphs of a results section."""

import re
from collections.abc import Iterator

from labtrio.schema import messages as m
from labtrio.schema.base import Interval
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.observations import Recommendation
from labtrio.schema.words import counted, joined
from labtrio.skills.draft.story import Story, amount, sentence


def runs(story: Story) -> Iterator[str]:
    if not story.conclusion:
        yield "The campaign is not finished, so these results are provisional."
    aside = {name for name, ruling in story.rulings.items() if ruling.action != "keep"}
    kept = [row for row in story.readings if row.run > 0 and row.label not in aside]
    for name, response in story.spec.responses.items():
        if values := [row.values[name] for row in kept if name in row.values]:
            figure = story.see("progress") if name == story.spec.primary else ""
            low, high = (float(f"{each:.6g}") for each in (min(values), max(values)))
            yield (
                f"Over {counted(len(values), 'kept reading')} from the "
                f"campaign's own runs, {name} ranged from "
                f"{amount(low)} to {amount(high, response.unit)}{figure}."
            )


def _settings(story: Story, best: Recommendation) -> str:
    return joined(
        f"{name} {amount(best.settings[name], each.unit)}"
        for name, each in story.spec.factors.items()
        if name in best.settings
    )


def _predicted(story: Story, best: Recommendation) -> str:
    units = {name: each.unit for name, each in story.spec.responses.items()}
    return joined(f"{each.spelt(units.get(name, ''))} for {name}" for name, each in best.predicted.items())


def recommendation(story: Story) -> Iterator[str]:
    analyses = story.all(m.Analysis)
    best = story.conclusion.recommendation if story.conclusion else analyses[-1].best if analyses else None
    if not best:
        yield "There were too few results to name a best setting."
        return
    yield (
        f"Fitted to {counted(best.runs, 'run')}{story.see('residuals')}, the model put the best setting at "
        f"{_settings(story, best)}{story.see('effects', 'contours')}."
    )
    yield f"There the predicted mean was {_predicted(story, best)}{story.see('trade-offs')}."
    if (chance := best.chance_within_limits) is not None:
        said = "above 99%" if chance > 0.99 else "below 1%" if chance < 0.01 else f"{chance:.0%}"
        yield f"The model's probability that this setting meets every limit was {said}."


def confirmation(story: Story) -> Iterator[str]:
    if story.conclusion and story.conclusion.confirmation:
        yield story.conclusion.confirmation


def verdicts(story: Story) -> Iterator[str]:
    earlier = [each for message in story.approved(m.Hypotheses) for each in message.settled]
    for each in story.conclusion.verdicts if story.conclusion else ():
        if each not in earlier:
            yield from _verdict(story, each)
    for each in earlier:
        yield f"That {each.statement} was {each.outcome} by an earlier campaign, and was not tested again."
    if figure := story.see("verdicts"):
        yield f"The effects are shown together{figure}."


def _effect(effect: Interval, unit: str) -> str:
    """An end that would round to zero keeps its digits, since the verdict turns on its sign."""
    spelt = effect.spelt(unit)
    return re.sub(r"interval 0(\.0+)? to", f"interval {effect.low:.2g} to", spelt) if effect.low else spelt


def _verdict(story: Story, verdict: Verdict) -> Iterator[str]:
    claims = {each.id: each.hypothesis for message in story.approved(m.Hypotheses) for each in message.stated}
    claim, spec = claims.get(verdict.id), story.spec
    unit = spec.responses[claim.response].unit if claim and claim.response in spec.responses else ""
    size = "its effect could not be estimated"
    if verdict.effect:
        size = (
            f"the effect in the stated direction was {_effect(verdict.effect, unit)}, "
            f"from {counted(verdict.runs, 'run')}"
        )
    if verdict.smallest_effect:
        size += f", against a smallest effect of {amount(verdict.smallest_effect, unit)}"
    yield f"{verdict.id}, that {verdict.statement}, was {verdict.outcome}: {size}."
    if verdict.peak and verdict.outcome == "supported" and claim and claim.factor in spec.factors:
        yield f"The turning point lay at {verdict.peak.spelt(spec.factors[claim.factor].unit)}."
    yield from map(sentence, verdict.limits)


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
    yield from map(sentence, dict.fromkeys(notes))
