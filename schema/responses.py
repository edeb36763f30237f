"""What is measured, and what is wanted of it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from labtrio.schema.base import Typed
from labtrio.schema.errors import unknown
from labtrio.schema.factors import Factor
from labtrio.schema.words import first_few

Kind = Literal["measurement", "count", "pass-fail", "grade"]
Side = Literal["above", "below"]
"""Where the truth lies, for a result that is known only by a limit."""

_BOUNDS_OF_KIND: dict[Kind, tuple[float, float]] = {"count": (0.0, math.inf), "pass-fail": (0.0, 1.0)}

# Noise can carry a measurement past a bound, as with a yield of 100.4%. This is how far it is believed.
OVERSHOOT_OF_SPAN = 0.1
OVERSHOOT_IN_SDS = 4.0


def _open_ends(bounds: object) -> object:
    """TOML has no null and JSON no infinity, so an open end is written `inf` and stored as None."""
    if isinstance(bounds, list | tuple) and len(bounds) == 2:
        low, high = bounds
        return (None if low == -math.inf else low, None if high == math.inf else high)
    return bounds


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
    bounds: Annotated[tuple[float | None, float | None] | None, BeforeValidator(_open_ends)] = Field(
        None, description="The least and the most that is physically possible; either end may be open."
    )
    terms: dict[str, float | dict[str, float]] = Field(
        {}, description="For a response that is known, such as a cost: each factor's price, or each level's."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.goal and self.target is not None:
            raise ValueError(f"give goal = {self.goal!r} or target = {self.target:g}, not both")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min = {self.min:g} should be below max = {self.max:g}")
        return self

    @model_validator(mode="after")
    def _aims_are_possible(self) -> Self:
        low, high = self.possible
        if low >= high:
            raise ValueError(f"bounds leave a {self.kind} no room: {low:g} should be below {high:g}")
        if self.target is not None and not low <= self.target <= high:
            raise ValueError(f"target = {self.target:g} should lie within the bounds, {low:g} to {high:g}")
        if self.min is not None and self.min > high:
            raise ValueError(f"min = {self.min:g} cannot be met, as the most that is possible is {high:g}")
        if self.max is not None and self.max < low:
            raise ValueError(f"max = {self.max:g} cannot be met, as the least that is possible is {low:g}")
        return self

    @property
    def possible(self) -> tuple[float, float]:
        """The least and the most that the true value can be, by its kind and bounds; infinite if open."""
        low, high = _BOUNDS_OF_KIND.get(self.kind, (-math.inf, math.inf))
        stated_low, stated_high = self.bounds or (None, None)
        if stated_low is not None:
            low = max(low, stated_low)
        if stated_high is not None:
            high = min(high, stated_high)
        return low, high

    def impossible(self, value: float) -> str | None:
        """Say why one reading cannot have this value, or return None if it can."""
        if self.kind == "pass-fail" and value not in (0, 1):
            return f"{value:g} is neither 1 for a pass nor 0 for a fail"
        if self.kind == "count" and value % 1:
            return f"{value:g} is not a whole number, as a count has to be"
        low, high = self.possible
        if value < low - self._overshoot:
            return f"{value:g} is below {low:g}, the least that is possible"
        if value > high + self._overshoot:
            return f"{value:g} is above {high:g}, the most that is possible"
        return None

    @property
    def _overshoot(self) -> float:
        """How far past a bound noise can carry a reading. With no scale to judge by, it is any distance."""
        if self.kind != "measurement":
            return 0.0
        low, high = self.possible
        by_noise = OVERSHOOT_IN_SDS * (self.noise_sd or 0.0)
        if math.isfinite(high - low):
            return max(by_noise, OVERSHOOT_OF_SPAN * (high - low))
        return by_noise or math.inf

    def as_seen(self, results: Sequence[float]) -> Self:
        """Fill in what the results make plain about a measurement for which no bounds were declared.

        Results that are all 0 or 1 are passes and fails. A quantity that has never been negative is
        taken not to be, and a percentage that has stayed within 100 is taken to end there.
        """
        if self.kind != "measurement" or self.bounds or not len(results):
            return self
        aims = [aim for aim in (self.target, self.min, self.max) if aim is not None]
        least, most = min([*results, *aims]), max([*results, *aims])
        if least < 0:
            return self
        if set(results) == {0, 1} and most <= 1:
            return self.but(kind="pass-fail")
        is_share = self.unit.strip() == "%" and most <= 100
        return self.but(bounds=(0.0, 100.0 if is_share else None))

    def unpriced(self, factors: Mapping[str, Factor]) -> Iterator[str]:
        """What keeps `terms` from giving a value at every setting of these factors."""
        for name, price in self.terms.items():
            if name not in factors:
                yield unknown("factor", name, factors)
            elif not isinstance(price, dict):
                if factors[name].categorical:
                    yield f"{name} is a category, so give each level's number: {name} = {{ level = 1 }}"
            elif not factors[name].categorical:
                yield f"{name} is a number, so give one number to multiply it by"
            elif missing := [str(each) for each in factors[name].levels or () if str(each) not in price]:
                yield f"{name} has no number for {first_few(missing, 5)}"

    @property
    def direction(self) -> int:
        """+1 if more is better and -1 if less is, by its goal or its one limit; else 0."""
        if self.goal:
            return 1 if self.goal == "maximize" else -1
        return (self.min is not None) - (self.max is not None)

    @property
    def is_wanted(self) -> bool:
        """Whether it bears on which setting is best."""
        return bool(self.goal) or self.target is not None or self.limited

    @property
    def limited(self) -> bool:
        return self.min is not None or self.max is not None


def objectives(responses: dict[str, Response]) -> list[str]:
    """The responses to optimise. Beside one with no limit, a response with a limit only has to meet it."""
    aimed = [name for name, each in responses.items() if each.goal or each.target is not None]
    return [name for name in aimed if not responses[name].limited] or aimed[:1]


def measured(responses: dict[str, Response]) -> dict[str, Response]:
    """Those that the lab has to measure, as no formula gives them."""
    return {name: each for name, each in responses.items() if not each.terms}


def primary(responses: dict[str, Response]) -> str:
    """The response that is learnt about first: a measured objective, or else one with a limit to meet."""
    limited = [name for name, each in responses.items() if each.limited]
    ranked = [*objectives(responses), *limited, *responses]
    return next((name for name in ranked if not responses[name].terms), ranked[0])
