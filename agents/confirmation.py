"""How the repeats of the best setting compared with what was said of them beforehand."""

from statistics import fmean
from typing import NamedTuple

from labtrio.agents.state import State
from labtrio.schema.base import Interval, Level
from labtrio.schema.messages import Confirmed
from labtrio.schema.observations import spelt
from labtrio.schema.responses import Side
from labtrio.schema.words import counted


class Trial(NamedTuple):
    settings: dict[str, Level]
    results: list[float]
    predicted: Interval
    passed: bool
    side: Side | None  # where the truth lies, if some results are only limits


def last_trial(state: State) -> Trial | None:
    name = state.spec.primary
    for plan in reversed(state.plans):
        if not (expected := plan.expected) or name not in expected.predicted:
            continue
        repeats = {run.run for run in plan.runs if run.settings == expected.settings}
        if done := [each for each in state.measured if each.run in repeats]:
            results = [each.values[name] for each in done]
            side = next((each.censored[name] for each in done if name in each.censored), None)
            least, most = state.spec.responses[name].possible
            mean = min(max(fmean(results), least), most)  # noise can pass a bound
            band = expected.predicted[name]
            passed = (side == "above" or band.low <= mean) and (side == "below" or mean <= band.high)
            return Trial(expected.settings, results, band, passed, side)
    return None


def confirmation(state: State) -> tuple[Confirmed, str]:
    """Whether the recommended setting is confirmed, and the sentences that say so."""
    if not (trial := last_trial(state)):
        return "unconfirmed", "The recommendation is unconfirmed: no batch was run to confirm it."
    is_recommended = trial.settings == state.best_settings
    where = "the recommended settings" if is_recommended else spelt(trial.settings)
    runs = f"{counted(len(trial.results), 'fresh run')} at {where}"
    outcome = (
        f"gave a mean {state.spec.primary} {trial.side or 'of'} {fmean(trial.results):.4g}, "
        f"{'inside' if trial.passed else 'outside'} the {trial.predicted.digits()[1]} predicted beforehand"
    )
    if not trial.passed:
        return "failed", f"The confirmation failed: {runs} {outcome}."
    if is_recommended:
        return "confirmed", f"It is confirmed: {runs} {outcome}."
    moved = "The recommendation is unconfirmed, as the last batch moved it"
    return "unconfirmed", f"{moved}. The setting that was tried did pass: {runs} {outcome}."
