"""The researcher reads each batch: what surprises, which explanations lead, and what is still open.

Its plans are in `planning`, and its conclusions in `conclusions`.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from labtrio.agents.desk import Desk
from labtrio.agents.judging import verdicts
from labtrio.agents.state import State
from labtrio.schema.anomalies import Anomaly
from labtrio.schema.hypotheses import Hypothesis, Stated, Verdict
from labtrio.schema.messages import Hypotheses, Review
from labtrio.schema.words import joined
from labtrio.skills import hypothesize, investigate

FOLLOW_UP_SHARE = 3 / 8  # of a batch at most, so that the optimum keeps the larger part
RUNS_A_FACTOR = 2  # before there are this many, a line and a bend for each cannot be told from the noise
LEAD_TO_REPLACE = 0.3  # in chance; with less, two close rivals would trade places after every batch
LAST_CHANCE_OF_INTERACTION = 0.6  # a less likely one is not carried into the conclusion


def state_hypotheses(desk: Desk) -> Hypotheses:
    """First the campaign file's own; after each batch, those that the runs suggest."""
    return _opening(desk) if desk.state.stated_times == 0 else _reading_of_the_runs(desk)


def new_ids(state: State) -> Iterator[str]:
    return (
        f"H{number}"
        for number in count(len(state.hypotheses) + len(state.withdrawn) + len(state.given_up) + 1)
    )


def _opening(desk: Desk) -> Hypotheses:
    state = desk.state
    settled = {each.index for each in state.settled}
    given = tuple(each for index, each in enumerate(state.spec.hypotheses) if index not in settled)
    request = hypothesize.Input(
        factors=state.factors, responses=state.spec.responses, given=given, explore=False
    )
    # Whatever was said with earlier runs in view may have been suggested by them.
    fresh_from = state.batches + 1 if state.runs else None
    stated = tuple(
        Stated(id=name, hypothesis=each.hypothesis, basis=each.basis, fresh_from=fresh_from)
        for name, each in zip(new_ids(state), desk.call(hypothesize.run, request).proposals, strict=False)
    )
    rivals = (
        f"For each of {joined(state.factors)}, I keep the rivals open: "
        f"{state.spec.primary} may rise, fall or turn with it, or not depend on it"
    )
    return Hypotheses(stated=stated, settled=_from_the_notebook(state), remarks=(rivals,))


def _from_the_notebook(state: State) -> tuple[Verdict, ...]:
    return tuple(
        each.verdict.but(
            id=f"N{number}",
            runs=0,
            limits=(f"The notebook has it from {each.source}, so no run is spent on it.",),
        )
        for number, each in enumerate(state.settled, 1)
    )


def _reading_of_the_runs(desk: Desk) -> Hypotheses:
    state = desk.state
    if not state.best_settings:
        return Hypotheses(stated=())
    request = investigate.Input(
        **state.study_of_surprises().as_fields(),
        sightings=state.analysis.seen if state.analysis else (),
        known=tuple(state.every_anomaly.values()),
        at=state.best_settings,
        room=round(FOLLOW_UP_SHARE * min(state.spec.batch, state.left)),
    )
    found = desk.call(investigate.run, request)
    reading = Hypotheses(
        stated=(),
        anomalies=tuple(found.anomalies),
        follow_ups=tuple(found.follow_ups),
        remarks=tuple(_news_of_anomalies(state, found.anomalies)),
    )
    if state.conditions_under(reading.anomalies) != state.conditions:
        return reading  # the runs have to be analysed anew before anything is read into them
    stated, given_up = _conjectures(desk) if _is_time_to_conjecture(state) else ((), {})
    claims = [*(each for each in state.claims.values() if each.id not in given_up), *stated]
    standing = verdicts(desk, claims) if state.left else ()
    remarks = (*reading.remarks, *_news_of_verdicts(state, standing))
    return reading.but(stated=stated, given_up=given_up, standing=standing, remarks=remarks)


def _is_time_to_conjecture(state: State) -> bool:
    """At once if the lab has asked what matters, so that the second batch can serve that."""
    is_asked = state.spec.responses[state.spec.primary].smallest_effect
    return bool(is_asked) or not state.left or len(state.measured) >= RUNS_A_FACTOR * (len(state.factors) + 1)


def _conjectures(desk: Desk) -> tuple[tuple[Stated, ...], dict[str, str]]:
    """The explanations that now lead, and the earlier ones that they replace."""
    state = desk.state
    own = {each.hypothesis.varied: each for each in state.hypotheses.values() if each.among > 1}
    known = tuple(each.hypothesis for each in state.hypotheses.values() if each.among == 1)
    request = hypothesize.Input(**state.study().as_fields(), at=state.best_settings, known=known)
    ids, stated, given_up = new_ids(state), [], {}
    for proposal in desk.call(hypothesize.run, request).proposals:
        claim = proposal.hypothesis
        if claim.other and not state.left and proposal.chance < LAST_CHANCE_OF_INTERACTION:
            continue
        earlier = own.pop(claim.varied, None)
        if not _is_worth_stating(state, proposal, earlier.hypothesis if earlier else None):
            continue
        stated.append(Stated(id=next(ids), hypothesis=claim, basis=proposal.basis, among=proposal.among))
        if earlier:
            given_up[earlier.id] = f"{earlier.id}, that {earlier.hypothesis}, gave way to {stated[-1].id}."
    for earlier in own.values():
        given_up[earlier.id] = f"{earlier.id}, that {earlier.hypothesis}, no longer leads after more runs."
    return tuple(stated), given_up


def _is_worth_stating(state: State, proposal: hypothesize.Proposal, earlier: Hypothesis | None) -> bool:
    if proposal.hypothesis == earlier:
        return False
    if proposal.supported or not state.left:
        return True
    return not earlier or proposal.chance - proposal.rivals.get(earlier.shape, 0) > LEAD_TO_REPLACE


def _news_of_anomalies(state: State, anomalies: Sequence[Anomaly]) -> Iterator[str]:
    before = {each.id: each for each in state.anomalies}
    for each in anomalies:
        if not (earlier := before.pop(each.id, None)):
            yield f"A surprise, {each.id}: {each.statement} {each.conjecture}"
        elif each.outcome not in (earlier.outcome, "inconclusive"):
            yield f"The conjecture of {each.id} is {each.outcome}. {each.test}"
    yield from (f"{name} no longer stands out from chance" for name in before)


def _news_of_verdicts(state: State, standing: Sequence[Verdict]) -> Iterator[str]:
    before = {each.id: each.outcome for each in state.standing}
    for outcome in ("supported", "refuted"):
        now = [each for each in standing if each.outcome == outcome and each.runs and not each.beyond_runs]
        if names := [each.id for each in now if before.get(each.id) != outcome]:
            yield f"So far, the runs leave {joined(names)} {outcome}"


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
    return draft.but(stated=tuple(stated), withdrawn=withdrawn, remarks=())
