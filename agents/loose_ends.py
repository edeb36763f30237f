"""What a person should still look at, and the experiments worth doing next."""

import math
from collections.abc import Iterator, Mapping, Sequence

from labtrio.agents.state import State
from labtrio.schema.base import Level
from labtrio.schema.constraints import equalities
from labtrio.schema.hypotheses import CONTRADICTED, Verdict
from labtrio.schema.messages import Confirmed
from labtrio.schema.observations import Recommendation
from labtrio.schema.words import counted, joined

SURE_ENOUGH = 0.9  # of meeting the limits; a lower chance is pointed out
_MAY_LIE_BEYOND = "is at the end of its range, and a better setting may lie beyond."
MOST_OPEN_QUESTIONS = 2  # that are offered as next experiments, the cheapest first


def to_check(state: State, verdicts: Sequence[Verdict]) -> list[str]:
    """True at any point in a campaign."""
    checks = [f"{r.subject.name}: {r.why}." for r in state.rulings.values() if r.needs_review]
    checks += [f"{each.id}: {why}" for each in verdicts for why in each.limits if why.endswith(CONTRADICTED)]
    if not (state.analysis and (best := state.analysis.best)):
        return checks
    checks = [*_on_limits(state, best), *_on_anomalies(state, best.settings), *checks]
    if all(best.settings not in (each.settings, each.settings | each.planned) for each in state.measured):
        checks.append(
            "The recommended setting comes from the model and "
            "has not itself been run; run it before relying on it."
        )
    return [*checks, *_at_an_end(state, verdicts).values()]


def on_stopping(state: State) -> str:
    """Advice to stop, if the search is over and the process has not changed under the model."""
    outlook = state.analysis.outlook if state.analysis else None
    has_changed = any(each.kind == "change" for each in state.anomalies)
    if not (outlook and outlook.advises_stopping) or has_changed or state.left <= state.spec.batch:
        return ""
    asked = [each.id for each in state.open_questions if each.is_asked_for]
    but = f" More runs could still settle {joined(asked)}." if asked else ""
    budget = state.used + state.spec.batch * (not state.pending)
    return f"{outlook}{but} To stop after one more batch, set budget = {budget}."


def _on_limits(state: State, best: Recommendation) -> Iterator[str]:
    for name, response in state.spec.responses.items():
        if response.limited and name not in best.predicted:
            yield f"There are too few results for {name} to say whether this setting meets its limit."
    chance = best.chance_within_limits
    if chance is not None and chance < SURE_ENOUGH:
        yield f"The chance that this setting meets every limit is only {chance:.0%}."


def _on_anomalies(state: State, settings: Mapping[str, Level]) -> Iterator[str]:
    for each in state.anomalies:
        if each.where and each.where.holds(settings) and each.columns[0] == "note":
            yield f'The recommended setting lies where "{each.label}" was seen ({each.id}).'
        if each.kind == "change" and not each.recorded:
            yield f"Find out what changed at batch {each.label} ({each.id}). The model averages over it."


def _at_an_end(state: State, verdicts: Sequence[Verdict]) -> dict[str, str]:
    """A factor that makes no difference is no better beyond its range, and a mixture's part has no beyond."""
    remarks = {}
    idle = {each.factor for each in verdicts if each.shape == "none" and each.outcome == "supported"}
    for name, factor in state.factors.items():
        if factor.levels or name in idle:
            continue
        low, high = factor.bounds
        value = float(state.best_settings[name])
        span = value * math.log(high / low) if factor.scale == "log" else high - low  # as seen from the value
        near = 0.999 * (factor.step or 1e-3 * span)
        for end in (end for end in (low, high) if abs(value - end) < near):
            if end not in state.spec.factors[name].bounds:
                remarks[name] = f"{name} is at its safety limit."
            elif end == low == 0 or _is_whole_mixture(state, name, end):  # there is no less than none
                remarks[name] = f"{name} is at {end:g}, the end of its range."
            else:
                remarks[name] = f"{name} {_MAY_LIE_BEYOND}"
    return remarks


def _is_whole_mixture(state: State, name: str, amount: float) -> bool:
    mixtures = equalities(state.constraints)
    return any(each.terms.get(name, 0) * amount == each.equals for each in mixtures if name in each.terms)


def next_experiments(state: State, verdicts: Sequence[Verdict], confirmed: Confirmed) -> list[str]:
    """In the order of what most threatens the answer."""
    steps = []
    for each in (each for each in state.anomalies if each.kind == "change" and each.outcome != "supported"):
        column, factor = each.columns
        both = f"each {column} side by side" if each.recorded else "everything else held as it is now"
        steps.append(f"Run {factor} across its range in one batch, with {both}, to test {each.id}.")
    if confirmed != "confirmed" and state.best_settings:
        steps.append("Run the recommended setting a few times, to confirm it.")
    steps += [
        f"Extend the range of {each.factor}, if that is safe: "
        f"{each.id} has {each.response} still improving at its end."
        for each in verdicts
        if _improves_at_its_end(state, each)
    ]
    still_open = sorted(
        (each for each in verdicts if each.outcome == "inconclusive" and each.runs_needed),
        key=lambda each: each.runs_needed or 0,
    )
    steps += [
        f"About {counted(each.runs_needed or 0, 'more run')} across {each.factor} would settle {each.id}, "
        f"that {each.statement}."
        for each in still_open[:MOST_OPEN_QUESTIONS]
    ]
    robustness = "Repeat the recommended setting with fresh materials, to learn how far the answer carries."
    return steps or [robustness] * bool(state.best_settings)


def _improves_at_its_end(state: State, verdict: Verdict) -> bool:
    name = verdict.factor or ""
    if verdict.outcome != "supported" or verdict.shape not in ("rises", "falls") or not verdict.runs:
        return False
    is_goal = verdict.response == state.spec.primary and state.spec.responses[state.spec.primary].goal
    return bool(
        is_goal and state.best_settings and _at_an_end(state, ()).get(name, "").endswith(_MAY_LIE_BEYOND)
    )
