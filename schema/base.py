"""The frozen model that every type here extends, and validation with one-line errors."""

import math
import re
import reprlib
from itertools import takewhile
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidatorFunctionWrapHandler, model_validator
from pydantic_core import ErrorDetails

from labtrio.schema.errors import LabtrioError, Problems, all_together, nearest, unknown
from labtrio.schema.words import counted, one_line

Level = int | float | str
"""A factor's setting: a number, or a category's name."""
_UNION_MEMBER = re.compile(r"int|float|str|bool|constrained-\w+|(tuple|list|dict|literal|function-\w+)\[.*\]")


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

    @model_validator(mode="wrap")
    @classmethod
    def _known_keys(cls, data: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if not isinstance(data, dict) or data.keys() <= cls.model_fields.keys():
            return validate(data)
        problems = [unknown("key", key, cls.model_fields) for key in data if key not in cls.model_fields]
        # The rest is judged as it was meant, so that one slip is not reported twice.
        meant = {
            key if key in cls.model_fields else nearest(key, cls.model_fields): data[key] for key in data
        }
        try:
            validate({key: value for key, value in meant.items() if key})
        except ValidationError as error:
            problems += _problems(error)
        raise Problems(*problems)


class Interval(Frozen):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> Self:
        return cls(value=value, low=value, high=value)

    def digits(self) -> tuple[str, str]:
        """The value and the range, with the digits that the interval's width warrants."""
        width = self.high - self.low
        places = 1 - math.floor(math.log10(width)) if width > 0 else 99
        plain = -6 < places < 9 and max(abs(self.low), abs(self.high)) < 1e15
        ends = (self.value, self.low, self.high)
        value, low, high = (
            f"{round(x, places) + 0:.{max(places, 0)}f}" if plain else f"{x:.4g}" for x in ends
        )
        near, far = sorted((abs(self.low), abs(self.high)))
        is_skewed = near < abs(self.value) < far / 3 and near < 10.0**-places
        if plain and self.low * self.high > 0 and (is_skewed or not (float(low) and float(high))):
            # The end that is nearer to zero would be rounded beyond recognition.
            value, low, high = (f"{float(f'{x:.2g}'):g}" for x in ends)
        return value, f"{low} to {high}"

    def in_brief(self) -> str:
        """For a table's cell."""
        value, span = self.digits()
        return f"{value} ({span})" if self.low < self.high else value

    def spelt(self, unit: str = "") -> str:
        value, span = self.digits()
        return f"{value}{unit and ' '}{unit}" + (f" (95% interval {span})" if self.low < self.high else "")

    def __str__(self) -> str:
        return self.spelt()


ModelT = TypeVar("ModelT", bound=BaseModel)


def validated(model: type[ModelT], data: Any) -> ModelT:
    """Validate `data`, or raise one line with each fault's key, its value and what is allowed."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise LabtrioError(all_together(_problems(error))) from None


def problems(model: type[BaseModel], data: Any) -> list[str]:
    """What `validated` would say, fault by fault, for a form that shows each beside its field."""
    try:
        model.model_validate(data)
    except ValidationError as error:
        return _problems(error)
    return []


def _problems(error: ValidationError) -> list[str]:
    """One for each key. A value that fits none of a union's types fails each, and the first is told."""
    by_key: dict[str, list[str]] = {}
    for problem in error.errors():
        path = takewhile(lambda part: not _UNION_MEMBER.fullmatch(part), map(str, problem["loc"]))
        key = ".".join(path)
        by_key.setdefault(key, _in_words(key, problem))
    return [each for problems in by_key.values() for each in problems]


def _in_words(key: str, problem: ErrorDetails) -> list[str]:
    context = problem.get("ctx", {})
    if isinstance(several := context.get("error"), Problems):
        return [f"{key}: {each}" if key else each for each in several.args]
    if problem["type"] == "too_long" and (count := context.get("max_length")):
        return [f"{key} has {len(problem['input']):,} items, and the limit is {count:,}"]
    if problem["type"] == "too_short":
        return [f"{key} needs at least {counted(context['min_length'], 'item')}"]
    if problem["type"] == "missing":
        return [f"{key} is missing and is required"]
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if problem["type"].startswith(("greater_than", "less_than")):  # pydantic writes 1e100 out in full
        [bound] = context.values()
        reason = f"{reason.rpartition(' ')[0]} {bound:.12g}"
    if key and not isinstance(problem["input"], dict):
        key += f" = {one_line(reprlib.repr(problem['input']))}"
    return [f"{key}: {reason}" if key else reason]
