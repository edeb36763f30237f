"""The frozen model that every type here extends, and validation with one-line errors."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.words import one_line

Level = int | float | str
"""A factor's setting: a number, or a category's name."""


def comparable(level: object) -> str:
    """A level as the same text however it is capitalised, and however its number is written."""
    try:
        return f"{float(str(level)):.11g}"
    except ValueError:
        return str(level).strip().casefold()


class Frozen(BaseModel):
    """Immutable and closed. NaN and infinity are refused because JSON cannot carry them: use None."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields replaced."""
        return self.model_copy(update=changes)


class Typed(Frozen):
    """A model that people type, so that a misspelt key gets the nearest right one."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return data


class Interval(Frozen):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float

    def digits(self) -> tuple[str, str]:
        """The value and the range, with the digits that the interval's width warrants."""
        width = self.high - self.low
        places = 1 - math.floor(math.log10(width)) if width > 0 else 99
        plain = -6 < places < 9 and max(abs(self.low), abs(self.high)) < 1e15
        value, low, high = (
            f"{round(x, places) + 0:.{max(places, 0)}f}" if plain else f"{x:.4g}"
            for x in (self.value, self.low, self.high)
        )
        return value, f"{low} to {high}"

    def spelt(self, unit: str = "") -> str:
        value, span = self.digits()
        return f"{value}{unit and ' '}{unit} (95% interval {span})"

    def __str__(self) -> str:
        return self.spelt()


ModelT = TypeVar("ModelT", bound=BaseModel)


def validated(model: type[ModelT], data: Any) -> ModelT:
    """Validate `data`, or raise one line with the key, the value and what is allowed."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise LabtrioError(_worded(error.errors()[0])) from None


def problems(model: type[BaseModel], data: Any) -> list[str]:
    """All that `validated` would say of `data` in turn, for a form that shows them at once."""
    try:
        model.model_validate(data)
    except ValidationError as error:
        return [_worded(each) for each in error.errors()]
    return []


def _worded(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    reason: str = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if problem["type"].startswith(("greater_than", "less_than")):  # pydantic writes 1e100 out in full
        [bound] = problem["ctx"].values()
        reason = f"{reason.rpartition(' ')[0]} {bound:.12g}"
    if problem["type"] == "too_long" and (count := problem["ctx"].get("max_length")):
        return f"{key} has {len(problem['input']):,} items, and the limit is {count:,}"
    if problem["type"] == "missing":
        return f"{key} is missing and is required"
    if key and not isinstance(problem["input"], dict):
        key += f" = {one_line(reprlib.repr(problem['input']))}"
    return f"{key}: {reason}" if key else reason
