"""Limits on how factors may be combined. A kind of constraint is one class here, named in `Kind`."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from labtrio.schema.base import Level, Typed, comparable
from labtrio.schema.errors import Problems, unknown
from labtrio.schema.factors import Factor, plain_level
from labtrio.schema.packed import PackedTable
from labtrio.schema.row_index import row_index
from labtrio.schema.words import counted, joined

ROUNDING = 1e-11  # relative; settings are kept to twelve digits

Columns = Mapping[str, NDArray[Any]]
"""Some runs' settings, by factor: numbers as numbers, and categories as text."""


class BaseConstraint(Typed):
    """All that designs, repairs, the planner and the critic know of a constraint."""

    needs_numbers: ClassVar[bool] = True

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The factors that it ties together."""

    @abstractmethod
    def excess(self, runs: Columns) -> NDArray[np.float64]:
        """How far each run is from meeting it, in any units; 0 for a run that does."""

    @abstractmethod
    def __str__(self) -> str:
        """What a run has to satisfy, in words."""

    def thresholds(self, name: str) -> tuple[float, ...]:
        """The values of a numeric factor at which it starts to bind. Without any, a grid is searched."""
        return ()

    def check(self, factors: Mapping[str, Factor]) -> None:
        """Raise ValueError if it cannot be what was meant for these factors, which have all its names."""


class Linear(BaseConstraint):
    """`min <= sum(weight * factor) <= max`, or `equals` for a mixture."""

    terms: dict[str, float] = Field(min_length=1)
    min: float | None = None
    max: float | None = None
    equals: float | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if (self.equals is None) == (self.min is None and self.max is None):
            raise ValueError("give min or max (or both), or else equals")
        _check_order(self.min, self.max)
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.terms)

    @property
    def limits(self) -> tuple[float, float]:
        return _open_ended(self.min, self.max) if self.equals is None else (self.equals, self.equals)

    def excess(self, runs: Columns) -> NDArray[np.float64]:
        parts = np.array([weight * runs[name] for name, weight in self.terms.items()], dtype=float)
        total = parts.sum(axis=0)
        excess = np.abs(total - total.clip(*self.limits))
        return np.where(excess > ROUNDING * np.abs(parts).sum(axis=0), excess, 0.0)

    def __str__(self) -> str:
        total = " + ".join(name if w == 1 else f"{w:g}*{name}" for name, w in self.terms.items())
        limits = ((">=", self.min), ("<=", self.max), ("=", self.equals))
        return " and ".join(f"{total} {sign} {value:g}" for sign, value in limits if value is not None)


class AtMost(BaseConstraint):
    """No more than `at_most` of these factors are above zero in one run."""

    of: tuple[str, ...] = Field(min_length=2)
    at_most: int = Field(ge=1)

    @property
    def names(self) -> tuple[str, ...]:
        return self.of

    def excess(self, runs: Columns) -> NDArray[np.float64]:
        present = np.sum([runs[name] > 0 for name in self.of], axis=0, dtype=float)
        return np.asarray(np.maximum(present - self.at_most, 0))

    def __str__(self) -> str:
        return f"at most {self.at_most} of {joined(self.of)} above zero"

    def thresholds(self, name: str) -> tuple[float, ...]:
        return (0.0,)

    def check(self, factors: Mapping[str, Factor]) -> None:
        if len(set(self.of)) < len(self.of):
            raise ValueError(f"of = {list(self.of)} names a factor twice")
        always = [name for name in self.of if factors[name].bounds[0] > 0]
        if len(always) > self.at_most:
            raise ValueError(f"no setting has {self}, as {joined(always)} cannot be 0; let them start at 0")


class Span(Typed):
    """The values from `min` to `max`, both included."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min or max (or both)")
        _check_order(self.min, self.max)
        return self


def _span_or_levels(value: Any) -> Any:
    if isinstance(value, Mapping | Span):
        return Span.model_validate(value)
    levels = value if isinstance(value, list | tuple) else [value]
    if not levels or not all(isinstance(plain_level(each), Level) for each in levels):
        raise ValueError("should be a level, a list of levels, or a range such as { min = 120 }")
    return tuple(map(plain_level, levels))


Condition = Annotated[Span | tuple[Level, ...], BeforeValidator(_span_or_levels)]


class Forbid(BaseConstraint):
    """No run meets all of these conditions together. Each is some levels, or a range with its ends."""

    needs_numbers: ClassVar[bool] = False
    forbid: dict[str, Condition] = Field(min_length=1)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.forbid)

    def excess(self, runs: Columns) -> NDArray[np.float64]:
        met = [_meets(runs[name], condition) for name, condition in self.forbid.items()]
        return np.asarray(np.all(met, axis=0), dtype=float)

    def __str__(self) -> str:
        return "never " + " with ".join(_spelt(name, each) for name, each in self.forbid.items())

    def thresholds(self, name: str) -> tuple[float, ...]:
        condition = self.forbid[name]
        values = (condition.min, condition.max) if isinstance(condition, Span) else condition
        return tuple(float(value) for value in values if value is not None)

    def check(self, factors: Mapping[str, Factor]) -> None:
        for name, condition in self.forbid.items():
            factor = factors[name]
            if isinstance(condition, Span):
                if factor.categorical:
                    raise ValueError(f"{name!r} is a category; list its levels in place of min and max")
            elif factor.levels:
                known = {comparable(level) for level in factor.levels}
                if strange := [level for level in condition if comparable(level) not in known]:
                    raise ValueError(f"{name}: {unknown('level', strange[0], factor.levels)}")
            elif len(condition) > 1 or isinstance(condition[0], str):  # [100, 120] may well mean a range
                raise ValueError(f"{name} is a range, so give one number, or {{ min = ..., max = ... }}")


def _meets(cells: NDArray[Any], condition: Condition) -> NDArray[np.bool_]:
    if isinstance(condition, Span):
        low, high = _open_ended(condition.min, condition.max)
        numbers = cells.astype(float)
        return (numbers >= low - ROUNDING * abs(low)) & (numbers <= high + ROUNDING * abs(high))
    wanted = {comparable(level) for level in condition}
    return np.isin(cells, [cell for cell in set(cells.tolist()) if comparable(cell) in wanted])


def _spelt(name: str, condition: Condition) -> str:
    if not isinstance(condition, Span):
        return f"{name} {' or '.join(map(str, condition))}"
    if condition.max is None:
        return f"{name} >= {condition.min:g}"
    if condition.min is None:
        return f"{name} <= {condition.max:g}"
    return f"{name} from {condition.min:g} to {condition.max:g}"


def _open_ended(low: float | None, high: float | None) -> tuple[float, float]:
    return -np.inf if low is None else low, np.inf if high is None else high


def _check_order(low: float | None, high: float | None) -> None:
    if low is not None and high is not None and low > high:
        raise ValueError(f"min = {low:g} should be at most max = {high:g}")


class Listed(BaseConstraint):
    """Only these rows can be run. A factor that is none of their columns is free."""

    needs_numbers: ClassVar[bool] = False
    candidates: PackedTable

    @property
    def names(self) -> tuple[str, ...]:
        return self.candidates.columns

    def excess(self, runs: Columns) -> NDArray[np.float64]:
        return np.asarray(~row_index(self.candidates).holds(runs), dtype=float)

    def __str__(self) -> str:
        return f"one of the {counted(len(self.candidates), 'row')} of {self.candidates.name}"

    def check(self, factors: Mapping[str, Factor]) -> None:
        for name, labels in zip(self.names, self.candidates.labels, strict=True):
            if labels and not factors[name].categorical:
                raise ValueError(f"{name} should be numbers, and has {labels[0]!r}")


Kind = Linear | AtMost | Forbid | Listed


def _of_its_kind(value: Any) -> Any:
    """The keys say which kind is meant, so that an error speaks of that kind alone."""
    if isinstance(value, BaseConstraint):
        return value
    kinds = get_args(Kind)
    keys = list(value) if isinstance(value, Mapping) else []
    known = [key for kind in kinds for key in kind.model_fields]
    if strange := [key for key in keys if key not in known]:
        raise ValueError(unknown("key", strange[0], known))
    kind = max(kinds, key=lambda kind: len(kind.model_fields.keys() & keys))
    if foreign := [key for key in keys if key not in kind.model_fields]:
        raise ValueError(f"{foreign[0]} does not go with {joined(kind.model_fields)}; give it its own table")
    return kind.model_validate(value)


Constraint = Annotated[Kind, BeforeValidator(_of_its_kind)]


def equalities(constraints: Iterable[Constraint]) -> list[Linear]:
    """The fixed totals, which make their factors a mixture."""
    return [each for each in constraints if isinstance(each, Linear) and each.equals is not None]


def linked_names(constraints: Iterable[Constraint]) -> list[set[str]]:
    """The factors that the constraints name, in groups that none of them reaches across."""
    groups: list[set[str]] = []
    for constraint in constraints:
        touched = [group for group in groups if not group.isdisjoint(constraint.names)]
        groups = [group for group in groups if group not in touched]
        groups.append(set(constraint.names).union(*touched))
    return groups


def constraint_problems(factors: Mapping[str, Factor], constraints: Sequence[Constraint]) -> Iterator[str]:
    """Why each constraint that does not suit these factors does not."""
    for index, constraint in enumerate(constraints):
        try:
            for name in constraint.names:
                if name not in factors:
                    raise ValueError(unknown("factor", name, factors))
                if constraint.needs_numbers and factors[name].categorical:
                    raise ValueError(f"{name!r} is a category; only numbers add up")
            constraint.check(factors)
        except ValueError as error:
            yield f"constraints.{index}.{next(iter(type(constraint).model_fields))}: {error}"


def check_constraints(factors: Mapping[str, Factor], constraints: Sequence[Constraint]) -> None:
    """Raise ValueError, for a model validator, unless each constraint suits these factors."""
    if problems := list(constraint_problems(factors, constraints)):
        raise Problems(*problems)
