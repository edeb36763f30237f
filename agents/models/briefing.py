"""What a model is told about a campaign: a few fields, and a line for each earlier step."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from labtrio.agents.models.remarks import asserted_finding
from labtrio.agents.state import State

Why = Annotated[str, Field(max_length=300)]


def one_of(*choices: str) -> Any:
    """A field's type, so that a server that follows the schema cannot give anything else."""
    return Literal[choices]


def aim(state: State) -> dict[str, Any]:
    spec = state.spec
    return ({"goal": spec.goal} if spec.goal else {}) | {
        "factors": {name: each.model_dump(exclude_defaults=True) for name, each in state.factors.items()},
        "responses": {name: each.model_dump(exclude_defaults=True) for name, each in spec.responses.items()},
    }


def progress(state: State) -> dict[str, Any]:
    steps = [f"{len(plan.runs)} runs to {plan.purpose}, {plan.strategy}" for plan in state.plans]
    best = state.analysis.best if state.analysis else None
    return {"runs_left": state.left, "earlier_steps": steps} | (
        {"best_so_far": best.model_dump(include={"settings", "predicted"})} if best else {}
    )


def finding_in(text: str, state: State, known: Sequence[str] = ()) -> str | None:
    """What is wrong with a remark that states a result which neither the literature nor `known` does."""
    return asserted_finding(text, state.factors, state.spec.responses, [*state.spec.literature, *known])
