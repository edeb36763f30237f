"""The researcher's hypotheses. Its plans are in `planning`, and its conclusions in `conclusions`."""

from labtrio.agents.desk import Desk
from labtrio.agents.frames import measured
from labtrio.schema.hypotheses import Stated
from labtrio.schema.messages import Hypotheses, Review


def state_hypotheses(desk: Desk) -> Hypotheses:
    state = desk.state
    first = state.stated_times == 0
    settled = {each.index: each for each in state.settled if first}
    proposed = desk.use(
        "hypothesize",
        factors=state.factors,
        responses=state.spec.responses,
        given=[each for index, each in enumerate(state.spec.hypotheses) if first and index not in settled],
        observations=() if first else [each for each in measured(state) if each.block == 1],
        effects=state.analysis.effects if state.analysis and not first else {},
        known=[each.hypothesis for each in state.hypotheses.values()],
        explore=first and not state.spec.design,
    )
    number = len(state.hypotheses) + len(state.withdrawn) + 1
    # Whatever was said with earlier runs in view may have been suggested by them.
    fresh_from = state.batches + 1 if state.runs else None
    return Hypotheses(
        settled=tuple(
            each.verdict.but(
                id=f"N{index + 1}",
                runs=0,
                limits=(f"The notebook has it from {each.source}, so no run is spent on it.",),
            )
            for index, each in enumerate(settled.values())
        ),
        stated=tuple(
            Stated(
                id=f"H{number + index}", hypothesis=each.hypothesis, basis=each.basis, fresh_from=fresh_from
            )
            for index, each in enumerate(proposed.proposals)
        ),
    )


def revise_hypotheses(desk: Desk) -> Hypotheses:
    """Restate a hypothesis at the smallest effect that the budget can resolve, or else withdraw it."""
    draft, review = desk.state.draft, desk.state.last
    assert isinstance(draft, Hypotheses) and isinstance(review, Review)
    objections = {each.evidence["hypothesis"]: each for each in review.objections}
    stated, withdrawn = [], dict(draft.withdrawn)
    for each in draft.stated:
        if not (objection := objections.get(each.id)):
            stated.append(each)
        elif (resolvable := objection.evidence.get("resolvable")) not in (
            None,
            each.hypothesis.smallest_effect,
        ):
            basis = (
                f"{each.basis}; restated for an effect of {resolvable}, the least that the budget can resolve"
            )
            stated.append(each.but(hypothesis=each.hypothesis.but(smallest_effect=resolvable), basis=basis))
        else:
            withdrawn[each.id] = objection.message
    return draft.but(stated=tuple(stated), withdrawn=withdrawn)
