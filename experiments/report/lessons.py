"""The report's account of what was learned, in the order in which a colleague would ask."""

from collections.abc import Iterator, Sequence

from labtrio.agents.state import State
from labtrio.experiments.status import Status
from labtrio.formats.page import Block, Bullets, Heading, Text
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.words import joined

LEAST_CHANCE = 0.05  # of a rival that is worth naming
MOST_SIGHTINGS = 12  # the commonest; `data/readings.csv` has every note


def lessons(state: State, status: Status) -> Iterator[Block]:
    verdicts = status.verdicts
    supported = sorted(
        (each for each in verdicts if each.outcome == "supported"), key=lambda v: bool(v.other)
    )
    refuted = [_sentence(state, each) for each in verdicts if each.outcome == "refuted"]
    yield from _section(
        "What matters", [_sentence(state, each) for each in supported if each.shape != "none"]
    )
    yield from _section(
        "What does not", [_sentence(state, each) for each in supported if each.shape == "none"]
    )
    yield from _section("What was refuted", [*refuted, *_of_the_history(state)])
    yield from _section(
        "Still open", [_sentence(state, each) for each in verdicts if each.outcome == "inconclusive"]
    )
    yield from status.surprises()
    yield from _section("Seen at the bench", _sightings(state))
    yield from status.checks()
    yield from status.next_steps()
    yield from status.verdict_table()
    if verdicts or status.so_far:
        how = "An effect is positive in the stated direction, with the other factors at the best settings."
        yield Text(how, "small")
    if state.given_up:
        yield from (Heading("Conjectures given up on the way", 3), Bullets(list(state.given_up.values())))


def _section(heading: str, items: Sequence[str]) -> list[Block]:
    return [Heading(heading), Bullets(items)] if items else []


def _of_the_history(state: State) -> list[str]:
    """A belief from earlier runs means little without the reason that those runs could not carry it."""
    doubted = {
        name for each in state.hypotheses.values() if each.fresh_from == 1 for name in each.hypothesis.varied
    }
    ties = (
        each for each in state.objections if each.code == "confounded" and doubted.intersection(each.columns)
    )
    conclusion = state.conclusion
    if not (
        conclusion
        and any(each.outcome == "refuted" and each.factor in doubted for each in conclusion.verdicts)
    ):
        return []
    return [f"The earlier runs could not have shown it. {each.message}" for each in ties][:1]


def _sentence(state: State, verdict: Verdict) -> str:
    claim = f"{verdict.id}, that {verdict.statement},"
    if not verdict.effect:
        return f"{claim} could not be tested. {' '.join(verdict.limits)}"
    unit = state.spec.responses[verdict.response or state.spec.primary].unit
    size = verdict.effect.spelt(unit)
    source = "" if verdict.runs else " This comes from the notebook, and not from these runs."
    if verdict.outcome != "supported":
        what = "The largest difference" if verdict.shape == "none" else "The effect in that direction"
        said = f"{claim} is {verdict.outcome}. {what} is {size}.{source}{_rivals(verdict)}"
        return " ".join([said, *verdict.limits])
    if verdict.shape == "none":
        bound = f"{verdict.effect.high:.2g} {unit}".strip()
        return (
            f"{verdict.id}: {verdict.statement}. Any difference is under "
            f"{bound}, and {verdict.smallest_effect:g} would matter.{source}"
        )
    if verdict.peak:
        where = verdict.peak.spelt(state.spec.factors[verdict.factor or ""].unit)
        return (
            f"{verdict.id}: {verdict.statement}. The turn "
            f"is at {where}, and {size} beyond either end.{source}"
        )
    return f"{verdict.id}: {verdict.statement}, by {size}.{source}"


def _rivals(verdict: Verdict) -> str:
    likely = sorted(
        ((chance, shape) for shape, chance in verdict.rivals.items() if chance >= LEAST_CHANCE), reverse=True
    )
    if verdict.outcome != "inconclusive" or len(likely) < 2:
        return ""
    chances = joined(
        f"{'does not matter' if shape == 'none' else shape} {chance:.0%}" for chance, shape in likely
    )
    return f" The rivals' chances are: {chances}."


def _sightings(state: State) -> list[str]:
    seen = sorted(state.analysis.seen if state.analysis else (), key=lambda each: -len(each.runs))
    return [f"{each}." for each in seen[:MOST_SIGHTINGS]]
