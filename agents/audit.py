"""The critic's audit of power: can this plan, and the runs after it, settle the open questions?

What a question needs is priced in runs. Where that competes with the budget or with the search for the
optimum, the arbiter rules, and the ruling decides whether the plan goes back.
"""

from collections.abc import Iterator
from typing import NamedTuple

from labtrio.agents import rulings
from labtrio.agents.desk import Desk
from labtrio.agents.state import State
from labtrio.schema.advice import LEAVE_OPEN, PURSUE, Advice, Subject
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Hypothesis, Stated
from labtrio.schema.messages import Plan
from labtrio.schema.words import counted
from labtrio.skills import price

UNDERPOWERED = "underpowered"
BATCHES_AUDITED = 2  # the last ones; before that, a price rests on too few runs
HOPELESS = 2.0  # times the runs left; prices err on the high side where one run serves several questions
OFF_COURSE_SHARE = 0.4  # of the runs left, for all the questions whose runs tell nothing about the optimum
DOUBT_THAT_IT_MATTERS = 0.05
LEAST_SHORTFALL = 2  # runs; a smaller one is within the price's own error


class Audit(NamedTuple):
    """`marks` name the questions that will stay open, before the runs are spent."""

    objections: list[Finding]
    marks: list[Finding]


def audit(desk: Desk, plan: Plan) -> Audit:
    state = desk.state
    if not state.batches:
        return Audit([], list(_before_any_result(desk, plan)))
    if state.left > BATCHES_AUDITED * state.spec.batch:
        return Audit([], [])
    # The team's own hunch about an interaction is too often wrong to be worth sending a plan back for.
    questions = [each for each in state.open_questions if each.among == 1 or not each.hypothesis.other]
    prices = _prices(desk, plan, questions)
    short = [each for each in prices if _shortfall(state, plan, each) >= LEAST_SHORTFALL]
    if not plan.revision:
        in_dispute = [each for each in prices if each in short or each.id in state.left_open]
        rulings.submit(desk, _advice(state, in_dispute), lifting=())
    state = desk.state
    dropped = [each for each in short if each.id in state.left_open]
    pursued = [each for each in short if each not in dropped]
    marks = [_unanswerable(state, each) for each in dropped]
    if plan.strategy == "model-guided" and not plan.revision:
        # For the team's own questions an objection settled no more, as the researcher weighs those already.
        asked = [each for each in pursued if state.claims[each.id].is_asked_for]
        return Audit([_more_runs(state, each) for each in asked], marks)
    is_last = state.left == len(plan.runs)
    return Audit([], marks + [_unanswerable(state, each) for each in pursued if is_last])


def _prices(desk: Desk, plan: Plan, questions: list[Stated]) -> list[price.Price]:
    if not questions:
        return []
    planned = tuple(run.settings for run in plan.runs)
    state = desk.state
    request = price.Input(
        **state.study().as_fields(), hypotheses=tuple(questions), planned=planned, at=state.best_settings
    )
    return desk.call(price.run, request).prices


def _shortfall(state: State, plan: Plan, cost: price.Price) -> int:
    """The runs that a question will lack, if the later batches give it as much as this one does."""
    return round(cost.needed - cost.planned * state.left / len(plan.runs))


def _advice(state: State, prices: list[price.Price]) -> Iterator[Advice]:
    """The critic wants every question settled. The budget or the planner objects to some."""
    off_course_runs = 0
    for cost in sorted(prices, key=lambda each: each.needed):
        subject = Subject(kind="question", name=cost.id)
        takes = f"it takes about {counted(cost.needed, 'more run')}"
        yield Advice(subject=subject, action=PURSUE, priority="method", reason=takes, source="critic")
        wanted = cost.off_course and _is_wanted(state, cost.id)
        off_course_runs += cost.needed if wanted else 0
        if cost.needed > HOPELESS * state.left:
            source, why = "budget", f"{takes}, and {state.left} are left"
        elif wanted and off_course_runs > OFF_COURSE_SHARE * state.left:
            source, why = "budget", f"{takes}, which cheaper questions and the optimum need"
        elif cost.off_course and not wanted:
            source, why = "planner", f"{takes}, which would tell nothing about the optimum"
        else:
            continue
        yield Advice(subject=subject, action=LEAVE_OPEN, priority="knowledge", reason=why, source=source)


def _is_wanted(state: State, name: str) -> bool:
    """A lab that says what effect matters wants to know which factors have one, more than its shape."""
    stated = state.claims[name]
    idle = next((each.rivals.get("none", 0) for each in state.standing if each.id == name), 0)
    return stated.among == 1 or (stated.is_asked_for and idle > DOUBT_THAT_IT_MATTERS)


def _finding(state: State, cost: price.Price, message: str, fix: str) -> Finding:
    columns = list(state.claims[cost.id].hypothesis.varied)
    evidence = {"hypothesis": cost.id, "runs_needed": cost.needed, "runs_planned": cost.planned}
    return Finding(
        code=UNDERPOWERED, severity="warning", columns=columns, message=message, evidence=evidence, fix=fix
    )


def _more_runs(state: State, cost: price.Price) -> Finding:
    name = state.claims[cost.id].hypothesis.factor
    message = (
        f"It would leave {cost.id} open, giving it {cost.planned} "
        f"of the {counted(cost.needed, 'run')} that it takes."
    )
    fix = (
        f"Widen {name} to its ends." if cost.widen else f"Replicate the settings of {name} that it compares."
    )
    return _finding(state, cost, message, fix)


def _unanswerable(state: State, cost: price.Price) -> Finding:
    claim = state.claims[cost.id].hypothesis
    message = (
        f"{cost.id}, that {claim}, is likely to stay open, "
        f"as it takes about {counted(cost.needed, 'more run')}."
    )
    return _finding(state, cost, message, "Add those to the budget if it matters.")


def _before_any_result(desk: Desk, plan: Plan) -> Iterator[Finding]:
    """With a stated noise, it is known from the start whether the budget can see the smallest effect."""
    state = desk.state
    response = state.spec.responses[state.spec.primary]
    if not (response.noise_sd and response.smallest_effect) or state.left == len(plan.runs):
        return
    claim = Hypothesis(factor=next(iter(state.factors)), shape="rises")
    for cost in _prices(desk, plan, [Stated(id="any factor", hypothesis=claim, basis="", fresh_from=1)]):
        if cost.needed > state.left:
            message = (
                f"Seeing an effect of {response.smallest_effect:g} "
                f"through a noise SD of {response.noise_sd:g} "
                f"takes about {counted(cost.needed, 'run')}, and the budget has {state.left}. "
                "A factor whose effect is that small will stay open."
            )
            fix = f"Raise the budget to {cost.needed}, or state a larger smallest_effect."
            evidence = {"runs_needed": cost.needed}
            yield Finding(
                code=UNDERPOWERED,
                severity="warning",
                columns=list(state.factors),
                message=message,
                evidence=evidence,
                fix=fix,
            )
