"""What is measured, and what is wanted of it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from labtrio.schema.base import Typed

Kind = Literal["measurement", "count", "pass-fail", "grade"]
Side = Literal["above", "below"]
"""Where the truth lies, for a result that is known only by a limit."""


def _goal(word: object) -> object:
    spellings = {stem + end: stem + "imize" for stem in ("max", "min") for end in ("", "imise", "imize")}
    return spellings.get(word.strip().casefold(), word) if isinstance(word, str) else word


class Response(Typed):
    """`min` and `max` are limits that the recommendation has to meet."""

    goal: Annotated[Literal["maximize", "minimize"] | None, BeforeValidator(_goal)] = None
    target: float | None = None
    unit: str = ""
    min: float | None = None
    max: float | None = None
    smallest_effect: float | None = Field(None, gt=0)
    noise_sd: float | None = Field(None, gt=0)
    weight: float = Field(1.0, gt=0)
    kind: Kind = "measurement"
    bounds: tuple[float, float] | None = Field(None, description="What is physically possible.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.goal and self.target is not None:
            raise ValueError(f"give goal = {self.goal!r} or target = {self.target:g}, not both")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min = {self.min:g} should be below max = {self.max:g}")
        return self

    @property
    def limited(self) -> bool:
        return self.min is not None or self.max is not None


def objectives(responses: dict[str, Response]) -> list[str]:
    """The responses to optimise. Beside one with no limit, a response with a limit only has to meet it."""
    aimed = [name for name, each in responses.items() if each.goal or each.target is not None]
    return [name for name in aimed if not responses[name].limited] or aimed[:1]
