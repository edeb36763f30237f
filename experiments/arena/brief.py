"""All that an agent is told of a world."""

from typing import Any

from labtrio.domain.space import Space
from labtrio.experiments.arena.truth import merit_of
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen
from labtrio.schema.lab import stream
from labtrio.schema.responses import Response
from labtrio.schema.spec import Spec
from labtrio.simulators.worlds import World
from labtrio.stats.matrix import Array


class Brief(Frozen):
    """`factors`, `responses`, `constraints` and `beliefs` (its hypotheses) are as in a campaign file.

    `response` names the column that is scored, and `observed` the other results. `seed` is for the agent's
    own random choices, and is not the world's.
    """

    goal: str
    factors: dict[str, dict[str, Any]]
    response: str
    budget: int
    batch: int
    history: Table | None
    responses: dict[str, dict[str, Any]]
    smallest_effect: float
    constraints: list[dict[str, Any]]
    beliefs: list[dict[str, Any]]
    positions: list[str]
    observed: list[str]
    level: str
    seed: int

    @classmethod
    def of(cls, world: World, smallest_effect: float, seed: int) -> "Brief":
        spec = world.spec
        keys = spec.model_dump(mode="json", exclude_defaults=True)
        goal = _goal(world, smallest_effect)
        beliefs = zip(spec.hypotheses, keys.get("hypotheses", ()), strict=True)
        return cls(
            goal=goal,
            factors=keys["factors"],
            response=spec.primary,
            budget=spec.budget,
            batch=spec.batch,
            history=None if world.history is None else world.history.copy(),
            responses={spec.primary: keys["responses"][spec.primary] | {"smallest_effect": smallest_effect}},
            smallest_effect=smallest_effect,
            constraints=keys.get("constraints", []),
            beliefs=[written for belief, written in beliefs if belief.response in (None, spec.primary)],
            positions=list(world.positions),
            observed=list(world.observed),
            level=world.level,
            seed=int(stream(seed, "agent", goal, *spec.factors).integers(2**31)),
        )

    def space(self) -> Space:
        """The factors and constraints, for sampling and encoding settings."""
        keys = self.model_dump(include={"budget", "factors", "responses", "constraints"})
        spec = Spec.model_validate(keys)
        return Space(spec.factors, spec.constraints)

    def merit(self, values: Array) -> Array:
        """Values of the response, turned so that higher is better."""
        return merit_of(values, Response.model_validate(self.responses[self.response]))


def _goal(world: World, smallest_effect: float) -> str:
    spec = world.spec
    name, response = spec.primary, spec.responses[spec.primary]
    aim = f"{response.goal} {name}" if response.goal else f"bring {name} to {response.target:g}"
    sentences = [
        f"You are studying {spec.name}.",
        spec.goal,
        f"Find the settings that {aim}, and say how it depends on each factor.",
        f"A change of less than {f'{smallest_effect:.3g} {response.unit}'.strip()} does not matter.",
        f"You have {spec.budget} runs, in batches of at most {spec.batch}.",
        "Each batch takes a day, and is run in the order that you give.",
    ]
    sentences += [
        f"The lab believes that {belief.but(response=name)}."
        for belief in spec.hypotheses
        if belief.response in (None, name)
    ]
    return " ".join(filter(None, sentences))
