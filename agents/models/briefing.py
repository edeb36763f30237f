"""What a model is told about a campaign: a few fields, and a line for each earlier step."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from labtrio.agents.models.assertions import asserted_finding
from labtrio.agents.state import State

Why = Annotated[str, Field(max_length=300)]


def one_of(*choices: str) -> Any:
    """A field's type, so that a server that follows the schema cannot give anything else."""
    return Literal[choices]


def aim(state: State) -> dict[str, Any]:
    """The goal in words, the factors and the responses."""
    spec = state.spec
    facts: dict[str, Any] = {"goal": spec.goal} if spec.goal else {}
    facts["factors"] = {
        name: each.model_dump(exclude_defaults=True, exclude={"descriptors"})
        for name, each in state.factors.items()
    }
    facts["responses"] = {
        name: each.model_dump(exclude_defaults=True) for name, each in spec.responses.items()
    }
    return facts


def progress(state: State) -> dict[str, Any]:
    """The runs left, a line for each plan so far, the best setting, and what is still open."""
    steps = [f"{len(plan.runs)} runs to {plan.purpose}, {plan.strategy}" for plan in state.plans]
    facts: dict[str, Any] = {"runs_left": state.left, "earlier_steps": steps}
    if state.analysis and state.analysis.best:
        facts["best_so_far"] = state.analysis.best.model_dump(include={"settings", "predicted"})
    if state.open_questions:
        facts["open_hypotheses"] = {each.id: str(each.hypothesis) for each in state.open_questions}
    return facts


def finding_in(text: str, state: State, known: Sequence[str] = ()) -> str | None:
    """What is wrong with a remark that states a result which neither the literature nor `known` does."""
    return asserted_finding(text, state.factors, state.spec.responses, [*state.spec.literature, *known])
