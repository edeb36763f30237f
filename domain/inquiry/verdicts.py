"""An effect, an interval and a verdict for each hypothesis."""

import math
from collections.abc import Iterable, Mapping

from labtrio.domain.inquiry.comparison import Comparison
from labtrio.domain.inquiry.model import Untestable, model_for
from labtrio.domain.inquiry.pricing import runs_to_shrink, share_needed
from labtrio.schema.base import Interval, Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import Outcome, Stated, Verdict, allowing_for_rivals, verdict
from labtrio.schema.observations import CampaignData, spelt
from labtrio.schema.spec import inoperable
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

NARROW = "The runs cover too little of the factor's range."
FEWEST_RUNS_NEEDED, BATCHES_NEEDED = 2, 4
SHOWN = 0.025  # the chance of the other sign, where a 95% interval excludes zero
MOST_FOR_A_RIVAL = 0.3  # the chance that another shape may keep, beside one that the runs suggested


def refuse_inoperable(study: CampaignData, hypotheses: Iterable[Stated]) -> None:
    for stated in hypotheses:
        if problem := inoperable(stated.hypothesis, study.factors, study.responses):
            raise LabtrioError(f"hypotheses: {problem}")


def judge(study: CampaignData, stated: Stated, at: Mapping[str, Level]) -> Verdict:
    """Judge a hypothesis on the runs that may test it, with the factors that it leaves open held `at`."""
    claim = stated.hypothesis.but(response=stated.hypothesis.response or study.primary)
    first = stated.fresh_from
    runs = [each for each in study.observations if claim.response in each.values]
    unjudged = Verdict(
        id=stated.id,
        statement=str(claim),
        outcome="inconclusive",
        effect=None,
        smallest_effect=claim.smallest_effect or study.responses[claim.response or ""].smallest_effect,
        runs=sum(first is None or each.block >= first for each in runs),
    ).about(claim)
    try:
        return _completed(unjudged, Comparison(model_for(study, stated), claim, at), stated.among)
    except Untestable as reason:
        return unjudged.but(limits=(str(reason),))


def _completed(unjudged: Verdict, comparison: Comparison, among: int) -> Verdict:
    claim, conditions = comparison.claim, comparison.model.study.conditions
    between = None if comparison.of_every_level else comparison.ends
    statement = claim.but(between=between).spelt(comparison.other_ends)
    statement += ", as the other factors give way" if comparison.gives_way else ""
    statement += f", with {spelt(conditions)}" if conditions else ""
    found, reservation = outcome(comparison, comparison.draws, among)
    return unjudged.but(
        statement=statement,
        between=between,
        beyond_runs=comparison.reaches_beyond_runs(),
        outcome=found,
        effect=_reported(comparison, comparison.effect(comparison.draws), among),
        smallest_effect=comparison.smallest_effect,
        held=comparison.held | conditions,
        peak=comparison.turning_point(),
        rivals=comparison.rivals(comparison.draws),
        runs_needed=_runs_needed(comparison, among) if found == "inconclusive" else None,
        limits=(*comparison.limits, *filter(None, [reservation])),
    )


def _reported(comparison: Comparison, effect: Interval, among: int) -> Interval:
    """No rival can win `none` by luck alone, since its whole interval has to be small."""
    if comparison.claim.shape == "none":
        return effect
    widened = allowing_for_rivals(effect, among)
    scale = comparison.model.surrogate.scale
    reach = (scale.high - scale.low) * (2 if comparison.claim.other else 1)
    return widened.but(low=rounded(max(widened.low, -reach)), high=rounded(min(widened.high, reach)))


def _runs_needed(comparison: Comparison, among: int) -> int:
    def settles(draws: Array) -> bool:
        found, reservation = outcome(comparison, draws, among)
        return found != "inconclusive" or reservation == NARROW

    share = share_needed(comparison.draws, settles)
    runs = runs_to_shrink(comparison.model, comparison.claim, comparison.held, share)
    needed = max(math.ceil(round(runs, 3)), FEWEST_RUNS_NEEDED)
    if all(comparison.space.factors[name].per_batch == 1 for name in comparison.claim.varied):
        # Each setting takes a batch of its own, and a second to tell it from the day.
        blocks = comparison.model.surrogate.data.blocks
        return max(needed, BATCHES_NEEDED * round(len(blocks) / len(set(blocks.tolist()))))
    return needed


def outcome(comparison: Comparison, draws: Array, among: int) -> tuple[Outcome, str | None]:
    """Return the verdict on these draws, and the reason if it is more cautious than a plain interval."""
    shape = comparison.claim.shape
    effect, smallest = comparison.effect(draws), comparison.smallest_effect
    found = verdict(_reported(comparison, effect, among), smallest, shape)
    if found != verdict(effect, smallest, shape):
        return found, f"The runs suggested it, from among {among} rivals, and its interval allows for that."
    if found != "supported":
        return found, None
    if shape == "none":
        reservation = _against_no_effect(comparison, draws)
    else:
        reservation = _standing_rival(comparison, draws) if among > 1 else None
    return "inconclusive" if reservation else found, reservation


def _against_no_effect(comparison: Comparison, draws: Array) -> str | None:
    """Only the lab can call a difference unimportant once the runs have shown it."""
    if not comparison.covers_range():
        return NARROW
    if comparison.claim.smallest_effect or comparison.model.surrogate.response.smallest_effect:
        return None
    rising = float((draws[-1] > draws[0]).mean())
    could_matter = comparison.effect(draws).high > comparison.model.smallest_effect
    if could_matter and min(rising, 1 - rising) < SHOWN:
        return "The runs show a small difference, and no smallest_effect says whether it matters."
    return None


def _standing_rival(comparison: Comparison, draws: Array) -> str | None:
    """A curve that ends higher than it starts may still turn on the way, and a slight turn is none."""
    chances = comparison.rivals(draws)
    if comparison.claim.turns:
        chance = 1 - chances[comparison.claim.shape] - chances["none"] / 2
        return f"There is a {chance:.0%} chance that it only levels off." if chance > 0.5 else None
    chance = chances.get("peaks", 0) + chances.get("dips", 0)
    return f"There is a {chance:.0%} chance that it turns on the way." if chance > MOST_FOR_A_RIVAL else None
