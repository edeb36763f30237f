"""The researcher's later batches, which serve the optimum, the open questions and the anomalies together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from labtrio.agents.batch_choice import chosen_batch
from labtrio.agents.desk import Desk
from labtrio.agents.state import State
from labtrio.domain.bench.zones import most_alike
from labtrio.domain.inquiry.information import compared_points
from labtrio.domain.inquiry.verdicts import FEWEST_RUNS_NEEDED
from labtrio.domain.planner.acquisition import OPTIMUM
from labtrio.domain.planner.batch import CONFIRMATION
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import OpenQuestion
from labtrio.schema.messages import FROM_RELATED_RUNS, Plan, Review
from labtrio.schema.observations import Recommendation
from labtrio.schema.runs import Run
from labtrio.schema.words import counted, numbered
from labtrio.skills import optimise

STRATEGIES = {
    "auto": "runs for the optimum and the open hypotheses together",
    "explore": "half of the runs spread over the whole space, in case a better region was missed",
    "optimum": "every run for the optimum, and none for the open hypotheses",
    "questions": "as many runs as it takes for the open hypotheses, and the rest for the optimum",
}
SPACE_FILLING = "space-filling"
REPEAT = "a repeat"
UNEXPLORED, DOUBTFUL_RUN = "unexplored", "doubtful_run"
SPREAD_OUT = ("confounded", "inestimable", UNEXPLORED)  # the objections that spreading the runs answers

# What an open question counts for beside the optimum, by the share of the budget that is used, if it would
# take all the runs that are left. Early on, the search for the optimum answers many questions by the way, so
# one that only the team has asked waits.
SHARES_USED = (0.15, 0.35, 0.5, 0.8)
OWN_WEIGHTS, ASKED_WEIGHTS = (0.0, 0.0, 0.7, 2.0), (3.0, 3.0, 3.0, 3.0)
RAISED, LEAST_PRESSED_WEIGHT = 4.0, 2.0  # enough for a question to outbid the optimum
SHARE_BEFORE_HEAD_ON = 1 / 3  # of the budget; by then the other factors can be held somewhere sensible


class Required(NamedTuple):
    """A run that the batch has to hold."""

    settings: dict[str, Level]
    serves: str
    why: str = ""
    repeats: int | None = None


def guided_plan(desk: Desk, seed: int, strategy: str) -> Plan:
    """Repeats take at most half of a batch, and confirmation a quarter of the last one."""
    state, size = desk.state, desk.state.next_size
    objections = state.last.objections if isinstance(state.last, Review) else ()
    required = [*_to_repeat(state, objections)][: max(size // 2, 1)]
    is_last = bool(state.best_settings) and size == state.left
    confirming = min(max(size // 4, 1), size - len(required), most_alike(state.spec)) if is_last else 0
    free = size - len(required) - confirming
    required += [*_head_on(state), *_follow_ups(state)][: free * 3 // 4]
    request = optimise.Input(
        **state.study().but(seed=seed).as_fields(),
        size=size,
        include=tuple(each.settings for each in required),
        confirm=confirming,
        spread=strategy == "explore" or any(each.code in SPREAD_OUT for each in objections),
        questions=() if strategy == "optimum" else _questions(state, objections, strategy == "questions"),
    )
    batch = chosen_batch(desk, request)
    required = [each for each in required if each.settings in batch.runs]
    runs = _with_purposes(state.numbered(batch.runs), batch.serves, required)
    if not state.best_settings and any(OPTIMUM in each for each in batch.serves):
        why = (
            "They go where the related runs promise most, and differ enough to show whether those carry over."
        )
        return Plan(purpose="optimise", strategy=FROM_RELATED_RUNS, why=why + _reasons(required), runs=runs)
    if not state.best_settings:
        cause = "" if strategy == SPACE_FILLING else f"No orthogonal design fits {counted(size, 'run')}. "
        why = f"{cause}They are spread as widely as they can be."
        return Plan(purpose="screen", strategy=SPACE_FILLING, why=why + _reasons(required), runs=runs)
    return Plan(
        purpose="confirm" if batch.expected else "optimise",
        strategy="model-guided",
        why=_who_serves_what(runs) + _reasons(required) + _prediction(batch.expected),
        runs=runs,
        expected=batch.expected,
        emphasis=strategy,
    )


def _questions(state: State, objections: Sequence[Finding], insist_on_all: bool) -> tuple[OpenQuestion, ...]:
    """An objection raises every weight, since raising one alone would take runs from other questions."""
    objected = [each.evidence["hypothesis"] for each in objections if "hypothesis" in each.evidence]
    needed = {each.id: each.runs_needed for each in state.standing}
    questions = []
    for stated in (each for each in state.open_questions if each.id not in state.left_open):
        weights = ASKED_WEIGHTS if stated.is_asked_for else OWN_WEIGHTS
        weight = float(np.interp(state.used / state.spec.budget, SHARES_USED, weights))
        is_pressed = insist_on_all or stated.id in objected
        weight = max(weight, LEAST_PRESSED_WEIGHT) if is_pressed else weight
        urgency = min((needed.get(stated.id) or FEWEST_RUNS_NEEDED) / state.left, 1.0)
        weight *= urgency * (RAISED if objected or insist_on_all else 1)
        if weight:
            insisted = is_pressed or stated.among == 1
            runs = needed.get(stated.id) if is_pressed else None
            questions.append(
                OpenQuestion(stated=stated, weight=round(weight, 4), insisted=insisted, runs=runs)
            )
    return tuple(questions)


def _head_on(state: State) -> Iterator[Required]:
    """Runs at the ends of a hypothesis from outside, where an optimiser would never go. Each is made once."""
    is_time = state.used >= SHARE_BEFORE_HEAD_ON * state.spec.budget or state.left <= 2 * state.spec.batch
    if not (state.best_settings and is_time):
        return
    space = Space(state.settable, state.constraints)
    reached = {each.id for each in state.standing if each.effect and not each.beyond_runs}
    for stated in (each for each in state.open_questions if each.among == 1 and each.id not in reached):
        claim = stated.hypothesis
        done = [run.settings for run in state.runs.values() if run.block >= (stated.fresh_from or 1)]
        points = compared_points(space, claim, state.best_settings, with_middle=False)
        for settings in space.records(points[space.feasible(points)]):
            if not any(all(run[name] == settings[name] for name in claim.varied) for run in done):
                yield Required(settings, stated.id)


def _follow_ups(state: State) -> Iterator[Required]:
    space = Space(state.factors, state.constraints)
    return (
        Required(each.settings, each.serves, each.why)
        for each in state.follow_ups
        if space.allows(each.settings)
    )


def _to_repeat(state: State, objections: Sequence[Finding]) -> Iterator[Required]:
    """Runs lost to bad luck, or whose result is in question. Each gets one more try."""
    space = Space(state.factors, state.constraints)
    repeated = {run.repeats for run in state.runs.values()}
    doubted = [each.evidence.get("run") for each in objections if each.code == DOUBTFUL_RUN]
    for observation in state.observations:
        run, rows = state.runs[observation.run], state.by_run[observation.run]
        is_spent = run.repeats or run.run in repeated or rows[0].status == "withdrawn"
        is_lost = run.run > 0 and not observation.values and not observation.infeasible
        is_due = not is_spent and (is_lost or all(map(state.is_implausible, rows)))
        if (is_due or run.run in doubted) and space.allows(run.settings):
            name = f"run {run.run}" if run.run > 0 else f"earlier run {-run.run}"
            yield Required(run.settings, REPEAT, f"It repeats {name}", run.run)


def _with_purposes(
    runs: Sequence[Run], serves: Sequence[tuple[str, ...]], required: Sequence[Required]
) -> tuple[Run, ...]:
    """A user's planner need not say what its runs serve."""
    marked, waiting = [], list(required)
    for run, purposes in zip(runs, serves if len(serves) == len(runs) else [()] * len(runs), strict=True):
        match = None if purposes else next((each for each in waiting if each.settings == run.settings), None)
        if match:
            waiting.remove(match)
            marked.append(run.but(serves=(match.serves,), repeats=match.repeats))
        else:
            marked.append(run.but(serves=purposes or (OPTIMUM,)))
    return tuple(marked)


def _who_serves_what(runs: Sequence[Run]) -> str:
    numbers: dict[str, list[int]] = {OPTIMUM: [], CONFIRMATION: []}
    for run in runs:
        for purpose in run.serves:
            numbers.setdefault(purpose, []).append(run.run)
    parts = [f"for {name}, {numbered('run', each)}" for name, each in numbers.items() if each]
    return "F" + "; ".join(parts)[1:] + "."


def _reasons(required: Sequence[Required]) -> str:
    return "".join(f" {why}." for why in dict.fromkeys(each.why for each in required) if why)


def _prediction(expected: Recommendation | None) -> str:
    return f" The confirming runs' mean should be as here: {expected}." if expected else ""
