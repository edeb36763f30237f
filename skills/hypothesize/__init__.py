"""Hypotheses worth testing: the lab's own, those that a range implies, and those that data suggest."""

from statistics import fmean

from pydantic import Field

from labtrio.schema.base import Frozen, Interval, Level, Typed
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import GIVEN, Hypothesis
from labtrio.schema.observations import Observation
from labtrio.schema.responses import Response, objectives
from labtrio.schema.spec import inoperable

MOST_SUGGESTED = 2


class Input(Typed):
    factors: dict[str, Factor] = Field(min_length=1, description="The operable pool.")
    responses: dict[str, Response] = Field(min_length=1)
    given: tuple[Hypothesis, ...] = Field((), description="Hypotheses to complete and pass on.")
    explore: bool = Field(True, description="Add that each range holds the best setting.")
    observations: tuple[Observation, ...] = Field((), description="Runs that may suggest hypotheses.")
    effects: dict[str, Interval] = Field({}, description="Their effects by term, as `analyze` gives them.")
    known: tuple[Hypothesis, ...] = Field((), description="Already stated, so not to be proposed again.")


class Proposal(Frozen):
    hypothesis: Hypothesis
    basis: str


class Output(Frozen):
    proposals: list[Proposal]


def run(request: Input) -> Output:
    name = next(iter(objectives(request.responses) or request.responses))
    for each in request.given:
        if problem := inoperable(each, request.factors, request.responses):
            raise LabtrioError(f"given: {problem}")
    given = [each.but(between=each.between or request.factors[each.factor].ends) for each in request.given]
    ideas = [(each, GIVEN + (each.source and f", after {each.source}")) for each in given]
    ideas += _within_ranges(request, request.responses[name]) if request.explore else []
    ideas += _suggested(request, name)
    proposals, seen = [], {_question(each) for each in request.known}
    for idea, basis in ideas:
        if (key := _question(idea)) not in seen or basis.startswith(GIVEN):
            seen.add(key)
            proposals.append(Proposal(hypothesis=_completed(idea, request, name), basis=basis))
    return Output(proposals=proposals)


def _question(claim: Hypothesis) -> tuple[str, bool, str | None]:
    """A claim and its opposite are one question, which the same runs answer."""
    return claim.factor, claim.shape in ("peaks", "dips"), claim.other


def _completed(idea: Hypothesis, request: Input, primary: str) -> Hypothesis:
    response = idea.response or primary
    return idea.but(
        response=response,
        smallest_effect=idea.smallest_effect or request.responses[response].smallest_effect,
    )


def _within_ranges(request: Input, response: Response) -> list[tuple[Hypothesis, str]]:
    """Whoever chose a range expects the best setting inside it. With a target there is no such peak."""
    if not response.goal:
        return []
    basis = "the range was chosen to hold the best setting"
    return [
        (Hypothesis(factor=name, shape="peaks" if response.goal == "maximize" else "dips"), basis)
        for name, factor in request.factors.items()
        if not factor.categorical and len(factor.levels or "any") > 2
    ]


def _suggested(request: Input, response: str) -> list[tuple[Hypothesis, str]]:
    """The largest differences between settings, and the largest interaction that is clearly there."""
    runs = [each for each in request.observations if response in each.values]
    found: list[tuple[float, Hypothesis]] = []
    for name, factor in request.factors.items():
        results: dict[Level, list[float]] = {}
        for each in runs:
            if name not in each.settings:
                raise LabtrioError(f"observations: {unknown('setting', name, each.settings)}")
            results.setdefault(each.settings[name], []).append(each.values[response])
        if len(results) < 2:
            continue
        means = {level: fmean(values) for level, values in results.items()}
        if factor.categorical:
            worst, best = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
            found.append(
                (means[best] - means[worst], Hypothesis(factor=name, shape="rises", between=(worst, best)))
            )
        elif effect := request.effects.get(name):
            found.append(
                (
                    abs(effect.value),
                    Hypothesis(factor=name, shape="rises" if effect.value > 0 else "falls"),
                )
            )
    ideas = [idea for size, idea in sorted(found, key=lambda pair: -pair[0])[:MOST_SUGGESTED] if size > 0]
    numeric = [name for name, factor in request.factors.items() if not factor.categorical]
    pairs = [(effect, a, b) for a in numeric for b in numeric if (effect := request.effects.get(f"{a}:{b}"))]
    if clear := [pair for pair in pairs if pair[0].low > 0 or pair[0].high < 0]:
        effect, a, b = max(clear, key=lambda pair: abs(pair[0].value))
        ideas.append(Hypothesis(factor=a, other=b, shape="interacts" if effect.value > 0 else "offsets"))
    return [(idea, "suggested by the first batch, so it needs fresh runs") for idea in ideas]
