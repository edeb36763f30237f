"""What can be set: a factor, as a range or as levels."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from labtrio.schema.base import Level, Typed
from labtrio.schema.errors import unknown
from labtrio.schema.packed import PackedTable

MAX_LEVELS = 1000
LARGEST = 1e100  # its square still fits a float


def plain_level(value: Any) -> Any:
    """A level as a plain number or text. TOML's true and false become words."""
    if isinstance(value, bool):
        return str(value).lower()
    return value.item() if hasattr(value, "item") else value  # numpy scalars


class Factor(Typed):
    """A range (`low`, `high`) or a list of `levels`. Levels that are all numbers keep their order."""

    low: float | None = None
    high: float | None = None
    step: float | None = Field(None, gt=0, description="Settings are low, low + step, and so on.")
    levels: tuple[Annotated[Level, BeforeValidator(plain_level)], ...] | None = Field(
        None, max_length=MAX_LEVELS
    )
    unit: str = ""
    scale: Literal["linear", "log"] = "linear"
    hard_to_change: bool = False
    per_batch: bool | Annotated[int, Field(gt=0)] = Field(
        False, description="True if a whole batch has one value, or else how many it may have."
    )
    descriptors: str | PackedTable | None = Field(None, description="First the level, then numbers about it.")
    earlier: Level | None = Field(None, description="Its value in the runs made before it was added.")

    @model_validator(mode="after")
    def _range_or_levels(self) -> Self:
        if self.levels is None:
            self._check_range()
        else:
            self._check_levels(self.levels)
        if not self.categorical and max(map(abs, self.bounds)) >= LARGEST:
            raise ValueError(f"settings should lie between {-LARGEST:g} and {LARGEST:g}")
        if self.scale == "log" and (self.categorical or self.bounds[0] <= 0):
            lowest = self.levels or self.low
            raise ValueError(f"scale = 'log' needs numbers above 0, not {lowest}")
        if self.descriptors is not None and not self.categorical:
            raise ValueError("descriptors are for levels that have names, such as solvents or ligands")
        if self.earlier is not None and (problem := self.unsettable(self.earlier)):
            raise ValueError(f"earlier: {problem}")
        return self

    def unsettable(self, value: Level) -> str | None:
        """Why this is no kind of value for the factor, if it is not. A number may lie outside the range."""
        if not self.categorical:
            return f"{value!r} should be a number" if isinstance(value, str) else None
        return None if value in (self.levels or ()) else unknown("level", value, self.levels or ())

    def _check_range(self) -> None:
        if self.low is None or self.high is None:
            raise ValueError("give low and high, or levels")
        if self.low >= self.high:
            raise ValueError(f"low = {self.low:g} should be below high = {self.high:g}")
        if self.step and self.step > (self.high - self.low) * (1 + 1e-9):
            raise ValueError(f"step = {self.step:g} should be at most high - low = {self.high - self.low:g}")

    def _check_levels(self, levels: tuple[Level, ...]) -> None:
        if (self.low, self.high, self.step) != (None, None, None):
            raise ValueError("give either levels or low, high and step, not both")
        distinct = {str(level).strip().casefold() for level in levels}
        if len(distinct) < max(len(levels), 2):
            raise ValueError(f"levels = {list(levels)} should be two or more different values")

    @property
    def is_whole_plot(self) -> bool:
        """Whether runs share one setting of it, and so an error: it is hard to change, or set once."""
        return self.hard_to_change or self.per_batch == 1

    @property
    def categorical(self) -> bool:
        return any(isinstance(level, str) for level in self.levels or ())

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest value of a numeric factor."""
        ends = [float(value) for value in self.levels or (self.low, self.high) if value is not None]
        return min(ends), max(ends)

    @property
    def ends(self) -> tuple[Level, Level]:
        """The first and last category, or the bounds."""
        return (self.levels[0], self.levels[-1]) if self.levels and self.categorical else self.bounds

    @property
    def spans_decades(self) -> bool:
        """Then no one step suits both ends, and settings without one have four significant digits."""
        return self.scale == "log" and self.bounds[1] >= 10 * self.bounds[0]

    def stepped(self) -> Self:
        """With a round step of at most a five-hundredth of the range, if it has none."""
        if self.levels or self.step or self.spans_decades:
            return self
        low, high = self.bounds
        return self.but(step=10.0 ** math.floor(math.log10((high - low) / 500)))
