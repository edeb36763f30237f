"""A model as researcher: it proposes hypotheses and picks the strategy. Code builds and checks the rest."""

from itertools import islice
from typing import Annotated, Any, get_args

from pydantic import Field, create_model

from labtrio.agents import planning, researcher
from labtrio.agents.desk import Desk
from labtrio.agents.guided import SPACE_FILLING, STRATEGIES
from labtrio.agents.models.briefing import Why, aim, finding_in, one_of, progress
from labtrio.agents.state import State
from labtrio.schema.base import Frozen, Level, validated
from labtrio.schema.consultation import Question
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import Hypothesis, Shape, Stated
from labtrio.schema.messages import Hypotheses, Plan
from labtrio.schema.model import CHECKED
from labtrio.schema.spec import inoperable
from labtrio.skills import hypothesize

MOST_HYPOTHESES = 3
_HYPOTHESES = (
    "You are a lab's researcher. From the goal, the literature "
    "or the progress, propose hypotheses that setting these "
    "factors could refute. `other` is the second factor, only for the shapes interacts and offsets. "
    "`between` is the two settings compared; leave it out to mean the whole range."
)
_STRATEGY = "You are a lab's researcher. Pick one of the strategies for the next batch of runs, and say why."
_FIRST_BATCH = {
    "auto": "the orthogonal design that fits the batch best",
    "fractional": "a regular fraction, with known aliases",
    "plackett-burman": "main effects of many factors in few runs",
    "d-optimal": "the most precise effects within the constraints",
    "i-optimal": "the most precise predictions",
    SPACE_FILLING: "many different settings of each factor, where the response may be far from straight",
}


def state_hypotheses(desk: Desk) -> Hypotheses:
    """It is asked at the start, halfway, and whenever a batch has brought a surprise."""
    state, ruled = desk.state, researcher.state_hypotheses(desk)
    is_surprised = any(each.id not in state.every_anomaly for each in ruled.anomalies)
    is_halfway = 0 <= state.used - state.spec.budget / 2 < state.spec.batch
    is_redone = state.conditions_under(ruled.anomalies) != state.conditions
    if not state.left or is_redone or (state.stated_times and not (is_surprised or is_halfway)):
        return ruled
    taken = [
        *state.spec.hypotheses,
        *(each.hypothesis for each in (*state.hypotheses.values(), *ruled.stated)),
    ]
    facts = aim(state) | {"already_stated": [str(each) for each in taken if each.response]}
    if state.stated_times:
        facts |= progress(state) | {"surprises": [each.statement for each in ruled.anomalies]}
    else:
        facts["literature"] = state.spec.literature

    def check(reply: Any) -> str | None:
        return next(filter(None, (_fault(each, state) for each in reply.hypotheses)), None)

    reply: Any = desk.consult(Question("hypotheses", _HYPOTHESES, facts, _ideas_form(state), check=check))
    ids = islice(researcher.new_ids(state), len(ruled.stated), None)
    stated = list(ruled.stated)
    for idea in reply.hypotheses if reply else ():
        if all((h.factor, h.shape, h.other, h.response or state.spec.primary) != _gist(idea) for h in taken):
            taken.append(_hypothesis(idea))
            stated.append(_stated(desk, idea, next(ids)))
    return ruled.but(stated=tuple(stated))


def _ideas_form(state: State) -> type[Any]:
    idea = create_model(
        "Idea",
        __base__=Frozen,
        factor=one_of(*state.factors),
        shape=one_of(*get_args(Shape)),
        why=Why,
        response=(one_of(*state.spec.measured), state.spec.primary),
        other=(one_of(*state.factors) | None, None),
        between=(Annotated[tuple[Level, Level] | None, CHECKED], None),
    )
    ideas: Any = list[idea]
    return create_model("Ideas", __base__=Frozen, hypotheses=(ideas, Field(max_length=MOST_HYPOTHESES)))


def _stated(desk: Desk, idea: Any, name: str) -> Stated:
    """Nobody can count the rivals that a model picked it from, so it is tested on fresh runs only."""
    state = desk.state
    request = hypothesize.Input(
        factors=state.factors, responses=state.spec.responses, given=(_hypothesis(idea),), explore=False
    )
    [completed] = desk.call(hypothesize.run, request).proposals
    fresh_from = state.batches + 1 if state.runs else None
    return Stated(
        id=name,
        hypothesis=completed.hypothesis,
        basis=f"proposed by a model: {idea.why}",
        fresh_from=fresh_from,
    )


def _gist(idea: Any) -> tuple[str | None, ...]:
    return idea.factor, idea.shape, idea.other, idea.response


def _hypothesis(idea: Any) -> Hypothesis:
    return validated(Hypothesis, idea.model_dump(exclude={"why"}))


def _fault(idea: Any, state: State) -> str | None:
    try:
        claim = _hypothesis(idea)
    except LabtrioError as error:
        return str(error)
    if problem := inoperable(claim, state.factors, state.spec.responses):
        return problem
    factor = state.factors[claim.factor]
    if claim.between and claim.between[0] == claim.between[1]:
        return "between should be two different settings"
    for end in () if factor.categorical else claim.between or ():
        if not factor.bounds[0] <= float(end) <= factor.bounds[1]:
            return f"{claim.factor} cannot be set to {end}"
    return None


def plan(desk: Desk) -> Plan:
    """A person's own plan or design is left to the rules, and so is meeting the critic's objections."""
    state = desk.state
    own = (state.request and state.request.own_plan) or (state.spec.design and not state.batches)
    if own or state.draft:
        return planning.plan(desk)
    about_questions = () if state.open_questions else ("optimum", "questions")
    offered = {name: meaning for name, meaning in STRATEGIES.items() if name not in about_questions}
    if planning.needs_screen(state):
        offered = _distinct_screens(state)
    if len(offered) < 2:
        return planning.plan(desk)
    form = create_model("Choice", __base__=Frozen, strategy=one_of(*offered), why=Why)
    facts = aim(state) | progress(state) | {"batch": state.spec.batch, "strategies": offered}
    reply: Any = desk.consult(
        Question("strategy", _STRATEGY, facts, form, check=lambda reply: finding_in(reply.why, state))
    )
    if not reply:
        return planning.plan(desk)
    made = planning.plan(desk, reply.strategy)
    return made.but(why=f"{made.why} A model chose the strategy {reply.strategy!r}.")


def _distinct_screens(state: State) -> dict[str, str]:
    """The designs that fit, but for any that would give the same runs as another."""
    offered, seen = {}, []
    for name, meaning in _FIRST_BATCH.items():
        made = planning.plan(Desk(state), name)
        runs = sorted(str(run.settings) for run in made.runs)
        if (name == "auto" or made.strategy == name) and runs not in seen:
            offered[name] = meaning
            seen.append(runs)
    return offered
