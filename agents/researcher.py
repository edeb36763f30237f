"""The researcher's hypotheses. Its plans are in `planning`, and its conclusions in `conclusions`."""

from labtrio.agents.desk import Desk
from labtrio.agents.frames import measured
from labtrio.agents.state import State
from labtrio.schema.hypotheses import Stated, Verdict
from labtrio.schema.messages import Hypotheses, Review
from labtrio.skills import hypothesize


def state_hypotheses(desk: Desk) -> Hypotheses:
    """First the file's own and those that the ranges imply; later, those that the first batch suggests."""
    state = desk.state
    at_the_start = state.stated_times == 0
    proposed = desk.call(hypothesize.run, _opening_question(state) if at_the_start else _first_results(state))
    first_number = len(state.hypotheses) + len(state.withdrawn) + 1
    # Whatever was said with earlier runs in view may have been suggested by them.
    fresh_from = state.batches + 1 if state.runs else None
    stated = tuple(
        Stated(id=f"H{number}", hypothesis=each.hypothesis, basis=each.basis, fresh_from=fresh_from)
        for number, each in enumerate(proposed.proposals, first_number)
    )
    return Hypotheses(stated=stated, settled=_from_the_notebook(state) if at_the_start else ())


def _opening_question(state: State) -> hypothesize.Input:
    settled = {each.index for each in state.settled}
    return hypothesize.Input(
        factors=state.factors,
        responses=state.spec.responses,
        given=tuple(each for index, each in enumerate(state.spec.hypotheses) if index not in settled),
        explore=not state.spec.design,
    )


def _first_results(state: State) -> hypothesize.Input:
    return hypothesize.Input(
        factors=state.factors,
        responses=state.spec.responses,
        observations=tuple(each for each in measured(state) if each.block == 1),
        effects=state.analysis.effects if state.analysis else {},
        known=tuple(each.hypothesis for each in state.hypotheses.values()),
        explore=False,
    )


def _from_the_notebook(state: State) -> tuple[Verdict, ...]:
    return tuple(
        each.verdict.but(
            id=f"N{number}",
            runs=0,
            limits=(f"The notebook has it from {each.source}, so no run is spent on it.",),
        )
        for number, each in enumerate(state.settled, 1)
    )


def revise_hypotheses(desk: Desk) -> Hypotheses:
    """Restate a hypothesis at the smallest effect that the budget can resolve, or else withdraw it."""
    draft, review = desk.state.draft, desk.state.last
    assert isinstance(draft, Hypotheses) and isinstance(review, Review)
    objections = {each.evidence["hypothesis"]: each for each in review.objections}
    stated, withdrawn = [], dict(draft.withdrawn)
    for each in draft.stated:
        objection = objections.get(each.id)
        if not objection:
            stated.append(each)
            continue
        resolvable = objection.evidence.get("resolvable")
        if resolvable in (None, each.hypothesis.smallest_effect):
            withdrawn[each.id] = objection.message
            continue
        basis = f"{each.basis}; restated for an effect of {resolvable}, the least that the budget can resolve"
        stated.append(each.but(hypothesis=each.hypothesis.but(smallest_effect=resolvable), basis=basis))
    return draft.but(stated=tuple(stated), withdrawn=withdrawn)
