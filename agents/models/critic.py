"""A model as critic: it adds concerns and objections to a finished review, and takes nothing out."""

from typing import Any

from labtrio.agents import critic
from labtrio.agents.desk import Desk
from labtrio.agents.models.briefing import aim, finding_in, progress
from labtrio.agents.models.concerns import concerns_form
from labtrio.agents.models.objections import objections
from labtrio.schema.consultation import Question
from labtrio.schema.messages import Plan, Review

_TASK = (
    "You are a lab's critic. The statistics have been checked. From your knowledge of this field, name what "
    "else could mislead: above all, what could affect the responses and is not recorded. Give none that is "
    "already known, and none at all rather than a weak one. Say what may be so, and state no result."
)


def review_plan(desk: Desk) -> Review:
    review = _with_concerns(desk, critic.review_plan(desk), ask=not desk.state.plans)
    plan = desk.state.draft
    assert isinstance(plan, Plan)
    if plan.strategy != "model-guided" or plan.revision:  # so a model can send a batch back only once
        return review
    return review.but(objections=(*review.objections, *objections(desk, plan)))


def review_runs(desk: Desk) -> Review:
    return _with_concerns(desk, critic.review_runs(desk), ask=not desk.state.left)


def _with_concerns(desk: Desk, review: Review, ask: bool) -> Review:
    """It is asked before the first runs and after the last. The state keeps its concerns among the limits."""
    state = desk.state
    if not (ask and review.approved):
        return review
    recorded = {name for each in state.readings.values() for name in (*each.nuisance, *each.observed)}
    known = [each.message for each in review.findings if each.severity != "note"]
    facts = aim(state) | progress(state) | {"already_known": [*known, *state.concerns]}
    facts |= {"held_fixed": state.spec.fixed, "also_recorded": ["batch", "run order", *sorted(recorded)]}

    def check(reply: Any) -> str | None:
        sentences = [each for each in reply.concerns if isinstance(each, str)]
        return next(filter(None, (finding_in(each, state, known) for each in sentences)), None)

    desk.consult(Question("concerns", _TASK, facts, concerns_form(state.spec.responses), check=check))
    return review.but(remarks=(*review.remarks, *desk.state.concerns[len(state.concerns) :]))
