"""Hypotheses worth testing: the lab's own, and for each factor the rival that leads."""

from collections.abc import Iterator

from pydantic import Field

from labtrio.domain.inquiry.conjectures import conjectures
from labtrio.domain.inquiry.model import Untestable, model_for
from labtrio.schema.base import Frozen, Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import GIVEN, Hypothesis, Shape
from labtrio.schema.observations import CampaignData
from labtrio.schema.spec import inoperable


class Input(CampaignData):
    given: tuple[Hypothesis, ...] = Field((), description="Hypotheses to complete and pass on.")
    explore: bool = Field(True, description="Add a hypothesis for each factor, from any runs there are.")
    known: tuple[Hypothesis, ...] = Field((), description="Already stated, so not to be proposed again.")
    at: dict[str, Level] = Field({}, description="Where the other factors are held.")


class Proposal(Frozen):
    """One that the runs suggested was picked from `among` several, and has to be judged with that number.

    `rivals` has the chance of each shape that its factor could have. It is `supported` if the runs suffice.
    """

    hypothesis: Hypothesis
    basis: str
    among: int = 1
    chance: float = 0.0
    rivals: dict[Shape, float] = {}
    supported: bool = False


class Output(Frozen):
    proposals: list[Proposal]


def run(request: Input) -> Output:
    proposals = list(_given(request))
    if request.explore:
        taken = {_gist(each, request) for each in (*request.known, *(each.hypothesis for each in proposals))}
        ideas = _suggested(request) if request.observations else _within_ranges(request)
        proposals += [each for each in ideas if _gist(each.hypothesis, request) not in taken]
    return Output(proposals=[each.but(hypothesis=_completed(each.hypothesis, request)) for each in proposals])


def _given(request: Input) -> Iterator[Proposal]:
    for each in request.given:
        if problem := inoperable(each, request.factors, request.responses):
            raise LabtrioError(f"given: {problem}")
        factor = request.factors[each.factor]
        of_every_level = each.shape == "none" and factor.categorical
        claim = each.but(between=each.between or (None if of_every_level else factor.ends))
        yield Proposal(hypothesis=claim, basis=GIVEN + (each.source and f", after {each.source}"))


def _gist(claim: Hypothesis, request: Input) -> object:
    between = claim.between or request.factors[claim.factor].ends
    where = None if claim.other else between, str(claim.held)
    return frozenset(claim.varied), claim.shape, claim.response or request.primary, where


def _completed(idea: Hypothesis, request: Input) -> Hypothesis:
    response = idea.response or request.primary
    smallest = idea.smallest_effect or request.responses[response].smallest_effect
    return idea.but(response=response, smallest_effect=smallest)


def _within_ranges(request: Input) -> Iterator[Proposal]:
    """Whoever chose a range expects the best setting inside it. With a target there is no such peak."""
    goal = request.responses[request.primary].goal
    for name, factor in request.factors.items():
        if goal and not factor.categorical and len(factor.levels or "any") > 2:
            claim = Hypothesis(factor=name, shape="peaks" if goal == "maximize" else "dips")
            yield Proposal(hypothesis=claim, basis="the range was chosen to hold the best setting")


def _suggested(request: Input) -> Iterator[Proposal]:
    try:
        model = model_for(request)
    except Untestable:
        return
    for each in conjectures(model, request.at):
        lead = "the runs point to it" if each.hypothesis.other else "it leads its rivals"
        yield Proposal(basis=f"{lead} after {len(model.surrogate.runs)} runs", **each._asdict())
