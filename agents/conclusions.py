"""The researcher's conclusion: the recommendation, the verdicts, and what is left to check."""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean

from labtrio.agents.borrowed import weighed
from labtrio.agents.desk import Desk
from labtrio.agents.frames import measured
from labtrio.agents.state import State
from labtrio.schema.base import Level
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.messages import Conclusion, Review
from labtrio.schema.observations import Recommendation, spelt
from labtrio.schema.words import counted

SURE_ENOUGH = 0.9  # of meeting the limits; a lower chance is pointed out


def conclude(desk: Desk) -> Conclusion:
    state = desk.state
    best = state.analysis.best if state.analysis else None
    confirmation, confirmed = _confirmation(state)
    conclusion = Conclusion(
        recommendation=best,
        verdicts=_verdicts(desk, best, every_row=False),
        limits=(*state.limits, *(f"{name} was not tested. {why}" for name, why in state.withdrawn.items())),
        to_check=(*([] if confirmed else [confirmation]), *to_check(state)),
        confirmation=confirmation,
    )
    if not (state.sets_aside and best):
        return conclusion
    everything = desk.use("recommend", **state.study(every_row=True)).best
    return conclusion.but(
        with_every_row=everything, verdicts_with_every_row=_verdicts(desk, best, every_row=True)
    )


def revise(desk: Desk) -> Conclusion:
    """A verdict that the critic refuses becomes inconclusive, with the reason."""
    draft, review = desk.state.draft, desk.state.last
    assert isinstance(draft, Conclusion) and isinstance(review, Review)
    refused = {each.evidence["hypothesis"]: each.message for each in review.objections}
    verdicts = tuple(
        each.but(outcome="inconclusive", limits=(*each.limits, refused[each.id]))
        if each.id in refused
        else each
        for each in draft.verdicts
    )
    return draft.but(verdicts=verdicts, revision=draft.revision + 1)


def _verdicts(desk: Desk, best: Recommendation | None, every_row: bool) -> tuple[Verdict, ...]:
    state = desk.state
    hypotheses = list(state.claims.values())
    judged = desk.use(
        "judge", **state.study(every_row), hypotheses=hypotheses, at=best.settings if best else {}
    )
    return tuple(weighed(state, each) for each in judged.verdicts)


def _confirmation(state: State) -> tuple[str, bool]:
    """How the repeats of the best setting compared with what was said beforehand."""
    name = state.spec.primary
    for plan in reversed(state.plans):
        if not (expected := plan.expected) or name not in expected.predicted:
            continue
        repeats = {run.run for run in plan.runs if run.settings == expected.settings}
        if values := [each.values[name] for each in measured(state) if each.run in repeats]:
            mean, band = fmean(values), expected.predicted[name]
            least, most = state.spec.responses[name].possible
            inside = band.low <= min(max(mean, least), most) <= band.high  # noise can pass a bound
            return (
                f"To confirm, {counted(len(values), 'fresh run')} at "
                f"{spelt(expected.settings)} gave a mean {name} of "
                f"{mean:.4g}, {'inside' if inside else 'outside'} the "
                f"{band.digits()[1]} predicted beforehand.",
                inside,
            )
    return "No batch was run to confirm the best setting.", False


def to_check(state: State) -> list[str]:
    """What a person should still look at; true at any point in a campaign."""
    checks = [f"{r.subject.name}: {r.why}." for r in state.rulings.values() if r.needs_review]
    if not (state.analysis and (best := state.analysis.best)):
        return checks
    checks = [*_on_limits(state, best), *checks]
    if all(best.settings not in (each.settings, each.settings | each.planned) for each in measured(state)):
        checks.append(
            "The recommended setting comes from the model and has not "
            "itself been run; run it before relying on it."
        )
    return [*checks, *_at_an_end(state, best.settings)]


def _on_limits(state: State, best: Recommendation) -> Iterator[str]:
    for name, response in state.spec.responses.items():
        if response.limited and name not in best.predicted:
            yield f"There are too few results for {name} to say whether this setting meets its limit."
    chance = best.chance_within_limits
    if chance is not None and chance < SURE_ENOUGH:
        yield f"The chance that this setting meets every limit is only {chance:.0%}."


def _at_an_end(state: State, settings: Mapping[str, Level]) -> Iterator[str]:
    for name, factor in state.factors.items():
        if factor.levels:
            continue
        low, high = factor.bounds
        value = float(settings[name])
        span = value * math.log(high / low) if factor.scale == "log" else high - low  # as seen from the value
        near = 0.999 * (factor.step or 1e-3 * span)
        for end in (end for end in (low, high) if abs(value - end) < near):
            if end not in state.spec.factors[name].bounds:
                yield f"{name} is at its safety limit."
            elif end == low == 0:  # for most things, there is no less than none
                yield f"{name} is at 0, the end of its range."
            else:
                yield f"{name} is at the end of its range, and a better setting may lie beyond."
