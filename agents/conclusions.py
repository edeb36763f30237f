"""The researcher's conclusion: the recommendation, the verdicts, and what is left to do."""

from labtrio.agents.confirmation import confirmation
from labtrio.agents.desk import Desk
from labtrio.agents.judging import verdicts
from labtrio.agents.loose_ends import next_experiments, to_check
from labtrio.agents.state import State
from labtrio.schema.messages import Conclusion, Review


def conclude(desk: Desk) -> Conclusion:
    state = desk.state
    best = state.analysis.best if state.analysis else None
    claims = list(state.claims.values())
    confirmed, how = confirmation(state)
    conclusion = Conclusion(
        recommendation=best,
        verdicts=verdicts(desk, claims),
        limits=(*state.limits, *(f"{name} was not tested. {why}" for name, why in state.withdrawn.items())),
        to_check=(),
        confirmed=confirmed,
        confirmation=how,
    )
    if state.sets_aside and best:
        conclusion = conclusion.but(
            with_every_row=state.write_up.with_every_row if state.write_up else None,
            verdicts_with_every_row=verdicts(desk, claims, every_row=True),
        )
    return _with_loose_ends(state, conclusion)


def _with_loose_ends(state: State, conclusion: Conclusion) -> Conclusion:
    found = conclusion.verdicts
    unconfirmed = [] if conclusion.confirmed == "confirmed" else [conclusion.confirmation]
    return conclusion.but(
        to_check=(*unconfirmed, *to_check(state, found)),
        next_experiments=tuple(next_experiments(state, found, conclusion.confirmed or "unconfirmed")),
    )


def revise(desk: Desk) -> Conclusion:
    """A verdict that the critic refuses becomes inconclusive, with the reason."""
    draft, review = desk.state.draft, desk.state.last
    assert isinstance(draft, Conclusion) and isinstance(review, Review)
    refused = {each.evidence["hypothesis"]: each.message for each in review.objections}
    revised = tuple(
        each.but(outcome="inconclusive", limits=(*each.limits, refused[each.id]))
        if each.id in refused
        else each
        for each in draft.verdicts
    )
    return _with_loose_ends(desk.state, draft.but(verdicts=revised, revision=draft.revision + 1))
