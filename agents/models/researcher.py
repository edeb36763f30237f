"""A model as researcher: it proposes hypotheses and picks the strategy. Code builds and checks the rest."""

from typing import Annotated, Any, get_args

from pydantic import Field, create_model

from labtrio.agents import planning, researcher
from labtrio.agents.desk import Desk
from labtrio.agents.models.briefing import Why, aim, finding_in, one_of, progress
from labtrio.agents.state import State
from labtrio.schema.base import Frozen, Level, validated
from labtrio.schema.consultation import Question
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import Hypothesis, Stated
from labtrio.schema.messages import Hypotheses, Plan
from labtrio.schema.model import CHECKED
from labtrio.schema.spec import inoperable

MOST_HYPOTHESES = 3
_HYPOTHESES = (
    "You are a lab's researcher. From the goal and the literature, propose hypotheses that setting these "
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
}
_LATER_BATCH = {
    "auto": "runs that tell apart the settings that could still be best",
    "explore": "half of the runs spread over the whole space, in case a better region was missed",
}


def state_hypotheses(desk: Desk) -> Hypotheses:
    state, ruled = desk.state, researcher.state_hypotheses(desk)
    if state.stated_times:
        return ruled
    idea = create_model(
        "Idea",
        __base__=Frozen,
        factor=one_of(*state.factors),
        shape=one_of(*get_args(Hypothesis.model_fields["shape"].annotation)),
        why=Why,
        response=(one_of(*state.spec.responses), state.spec.primary),
        other=(one_of(*state.factors) | None, None),
        between=(Annotated[tuple[Level, Level] | None, CHECKED], None),
    )
    ideas: Any = list[idea]
    form = create_model("Ideas", __base__=Frozen, hypotheses=(ideas, Field(max_length=MOST_HYPOTHESES)))
    facts = aim(state) | {"literature": state.spec.literature}
    facts["already_stated"] = [str(each.hypothesis) for each in ruled.stated]

    def check(reply: Any) -> str | None:
        return next(filter(None, (_fault(each, state) for each in reply.hypotheses)), None)

    reply: Any = desk.consult(Question("hypotheses", _HYPOTHESES, facts, form, check=check))
    stated = list(ruled.stated)
    taken = [*state.spec.hypotheses, *(each.hypothesis for each in stated)]
    for each in reply.hypotheses if reply else ():
        if any((h.factor, h.shape, h.other, h.response or state.spec.primary) == _gist(each) for h in taken):
            continue
        taken.append(claim := _hypothesis(each))
        pool = {"factors": state.factors, "responses": state.spec.responses}
        [completed] = desk.use("hypothesize", **pool, given=[claim], explore=False).proposals
        stated.append(
            Stated(
                id=f"H{len(stated) + 1}",
                hypothesis=completed.hypothesis,
                basis=f"proposed by a model: {each.why}",
                fresh_from=state.batches + 1 if state.runs else None,
            )
        )
    return ruled.but(stated=tuple(stated))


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
    """A person's own plan or design, and a plan that the critic sent back, are left to the rules."""
    state = desk.state
    own = (state.request and state.request.own_plan) or (state.spec.design and not state.batches)
    if own or state.draft:
        return planning.plan(desk)
    offered = _LATER_BATCH
    if planning.needs_screen(state):
        offered = {
            name: meaning
            for name, meaning in _FIRST_BATCH.items()
            if name == "auto" or planning.plan(Desk(state), name).strategy == name
        }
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
