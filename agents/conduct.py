"""What any policy's reply has to meet, whoever wrote the policy.

A policy is free in its judgement. It cannot run an unsafe or unapproved setting, overspend, or state a
finding that no skill gave.
"""

from labtrio.agents.policy import Turn
from labtrio.agents.provenance import Provenance
from labtrio.agents.runnable import unrunnable
from labtrio.agents.state import State
from labtrio.domain.planner.per_batch import too_many_values
from labtrio.domain.space import Space
from labtrio.schema import messages as m
from labtrio.schema.spec import inoperable


def breach(turn: Turn, reply: object) -> str | None:
    """What is wrong with this reply to the turn, if anything."""
    if not isinstance(reply, turn.reply_type):
        return f"it should be a {turn.reply_type.__name__}, not {type(reply).__name__}"
    match reply:
        case m.Hypotheses():
            return _in_hypotheses(turn, reply)
        case m.Plan() if turn.state.request and turn.state.request.own_plan:
            return None if reply == turn.by_rules else "a person's own plan goes to the critic as it is"
        case m.Plan():
            return _in_plan(turn.state, reply)
        case m.Review():
            return _in_review(turn, reply)
        case m.Order():
            return None if reply == turn.by_rules else "only the next batch of approved runs may be ordered"
        case m.Analysis() | m.Conclusion():
            return _in_findings(turn, reply)
    return None


def _in_hypotheses(turn: Turn, reply: m.Hypotheses) -> str | None:
    state = turn.state
    ruled = state.draft if turn.task == "revise_hypotheses" else turn.by_rules
    assert isinstance(ruled, m.Hypotheses)
    if any(each not in ruled.anomalies for each in reply.anomalies):
        return "no skill call on record gave one of its anomalies"
    if any(each not in ruled.standing for each in reply.standing):
        return "no skill call on record gave one of its standing verdicts"
    ids = [*state.claims, *(each.id for each in reply.stated)]
    if len(set(ids)) < len(ids):
        return "each hypothesis needs an id of its own"
    for each in reply.stated:
        if problem := inoperable(each.hypothesis, state.factors, state.spec.responses):
            return f"{each.id}: {problem}"
        if state.runs and (each.fresh_from or 0) <= state.batches and each not in ruled.stated:
            return f"{each.id} is stated with results in view, so fresh_from should be {state.batches + 1}"
    return None


def _in_plan(state: State, plan: m.Plan) -> str | None:
    if not 0 < len(plan.runs) <= state.left:
        return f"it has {len(plan.runs)} runs, and the budget has room for 1 to {state.left}"
    first = max([0, *state.runs]) + 1
    if [run.run for run in plan.runs] != list(range(first, first + len(plan.runs))):
        return f"its runs should be numbered in order from {first}"
    blocks = [run.block for run in plan.runs]
    if blocks != sorted(blocks) or blocks[0] != state.batches + 1:
        return f"its blocks should be numbered in order from {state.batches + 1}"
    if max(map(blocks.count, set(blocks))) > state.spec.batch:
        return f"a block may have at most {state.spec.batch} runs"
    space = Space(state.factors, state.constraints)
    problems = (f"run {run.run} {why}" for run in plan.runs if (why := unrunnable(run.settings, space)))
    batches = ([run.settings for run in plan.runs if run.block == block] for block in dict.fromkeys(blocks))
    return next(problems, None) or next(
        filter(None, (too_many_values(state.factors, each) for each in batches)), None
    )


def _in_review(turn: Turn, review: m.Review) -> str | None:
    subject = turn.task.removeprefix("review_")
    if review.subject != subject:
        return f"its subject should be {subject!r}"
    match turn.state.draft:
        case m.Hypotheses(stated=stated):
            ids = [each.id for each in stated]
        case m.Conclusion(verdicts=verdicts):
            ids = [each.id for each in verdicts]
        case m.Plan():
            return None
        case _:
            return (
                "runs that are done cannot be sent back; give findings or limits"
                if review.objections
                else None
            )
    if any(each.evidence.get("hypothesis") not in ids for each in review.objections):
        return (
            f"each objection should name one of the draft's hypotheses, {ids}, as its evidence['hypothesis']"
        )
    return None


def _in_findings(turn: Turn, reply: m.Analysis | m.Conclusion) -> str | None:
    state, provenance = turn.state, Provenance()
    for source in (state.analysis, state.draft, *turn.desk.events):
        provenance.add(source)
    if isinstance(reply, m.Conclusion):
        if strange := [each.id for each in reply.verdicts if each.id not in state.claims]:
            return f"{strange[0]} is no hypothesis on record"
        if any(each.effect and not each.runs and each not in state.from_notebook for each in reply.verdicts):
            return "a verdict that rests on no runs has to be the notebook's"
    return provenance.unfounded(reply)
