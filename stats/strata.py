"""The sources of scatter in a design: its units, and how each effect varies from unit to unit.

With complete data these are the strata of R's `aov(... + Error(unit / (A * B)))`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np

from labtrio.stats.layout import Layout, is_constant_within
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term, term_name

_NEARLY_COMPLETE = 0.7  # the share of the conditions that a unit has to meet, on average
_PLAINLY_REPEATED = 3  # rows of each level in a unit, which show its effect however incomplete the unit is
_REPLICATED = 1.5  # rows in a group, on average, for the group to be told from the residual
_FEWEST_LARGER_UNITS = 3  # two say next to nothing of how an effect varies among them
_MOST_OWN_ERRORS = 16  # the terms of four factors; past that, each one has too few units to go on


@dataclass(frozen=True, eq=False)
class Source:
    """One variance. Each combination of the columns in `group` has its own level, or its own `slope`.

    `codes` numbers those groups, and `values` is what a group's random effect is multiplied by in each row.
    A slope's values have a mean square of 1, and `slope_unit` is what they were divided by.
    """

    group: Term
    slope: Term
    role: Literal["random", "unit", "effect"]
    codes: Codes
    values: Array
    slope_unit: float

    @property
    def name(self) -> str:
        return ":".join([*self.group, term_name(self.slope)] if self.slope else self.group)

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


def sources(model: Model) -> list[Source]:
    """Those that were named, then the effects that vary between units. No two have the same groups."""
    layout = model.layout
    named = [
        _source(layout, group, (), "random" if group in layout.random else "unit")
        for group in layout.groupings
    ]
    smallest = _smallest_units(layout)
    own = [source for unit in smallest for source in _own_errors(model, unit)]
    own += [source for unit in layout.other_units for source in _larger_errors(model, unit, smallest)]
    found: list[Source] = []
    for source in (*named, *own):
        if 1 < source.count < layout.n and not any(_alike(source, other) for other in found):
            found.append(source)
    return found


def units_of(model: Model, term: Term) -> int:
    """How many units the term is compared between, for the largest unit that it never changes in; else 0."""
    layout = model.layout
    counts = [len(model.sizes)] if term in model.between_terms else []
    for groups in map(layout.cells, layout.groupings):
        if 0 < groups.max() < layout.n - 1 and all(layout.constant_within(name, groups) for name in term):
            counts.append(int(groups.max()) + 1)
    return min(counts, default=0)


def inner_terms(model: Model, unit: Term) -> dict[Term, list[Term]]:
    """The terms whose factors all change within this unit, each with the terms that share its error.

    A factor that is constant within some other unit has that unit for its error.
    """
    layout = model.layout
    steady = _steady(layout, layout.cells(unit))
    elsewhere = {name for other in layout.units for name in _steady(layout, layout.cells(other))} - steady
    families: dict[Term, list[Term]] = {}
    for term in model.factor_terms:
        inner = tuple(name for name in term if name not in steady)
        if (
            inner
            and not elsewhere & set(inner)
            and term not in model.between_terms
            and model.overall(term).df
        ):
            families.setdefault(inner, []).append(term)
    return {inner: terms for inner, terms in families.items() if inner in terms}


def _own_errors(model: Model, unit: Term) -> Iterator[Source]:
    """A source for each effect that a unit has rows enough to show by itself."""
    layout, inners = model.layout, list(inner_terms(model, unit))
    if not inners:
        return
    changing = tuple(name for name in layout.factors if any(name in inner for inner in inners))
    rows_per_unit = layout.n / (layout.cells(unit).max() + 1)
    conditions = layout.cells(changing).max() + 1
    complete = rows_per_unit >= min(_NEARLY_COMPLETE * conditions, 2 * (1 + layout.width(inners)))
    for inner in inners[:_MOST_OWN_ERRORS]:
        numbers = tuple(name for name in inner if not _is_grouping(layout, name))
        source = _source(layout, (*unit, *(name for name in inner if name not in numbers)), numbers, "effect")
        rows_per_group = layout.n / source.count
        if rows_per_group >= _REPLICATED if complete else not numbers and rows_per_group >= _PLAINLY_REPEATED:
            yield source
    # Readings of one unit at the same settings share whatever the model leaves out.
    sitting = _source(layout, (*unit, *changing), (), "effect")
    if layout.n >= _REPLICATED * sitting.count:
        yield sitting


def _larger_errors(model: Model, unit: Term, smallest: list[Term]) -> Iterator[Source]:
    """A slope may differ from litter to litter as from pig to pig, and so may a replicated treatment."""
    layout, codes = model.layout, model.layout.cells(unit)
    held = [layout.cells(each) for each in smallest if each != unit]
    held = [each for each in held if is_constant_within(codes, each)]
    if not held or codes.max() + 1 < _FEWEST_LARGER_UNITS:
        return
    treatments = [name for name in layout.factors if layout.constant_within(name, held[0])]
    replicated = held[0].max() + 1 >= 2 * (layout.cells([*unit, *treatments]).max() + 1)
    for name in layout.factors:
        if layout.constant_within(name, codes) or not model.overall((name,)).df:
            continue
        if name in treatments and replicated:
            yield _source(layout, (*unit, name), (), "effect")
        elif name not in treatments and not _is_grouping(layout, name):
            yield _source(layout, unit, (name,), "effect")


def _smallest_units(layout: Layout) -> list[Term]:
    """The units that hold no other."""
    codes = {unit: layout.cells(unit) for unit in layout.units}
    return [
        unit
        for unit, own in codes.items()
        if not any(other.max() > own.max() and is_constant_within(own, other) for other in codes.values())
    ]


def _steady(layout: Layout, groups: Codes) -> set[str]:
    return {name for name in layout.factors if layout.constant_within(name, groups)}


def _is_grouping(layout: Layout, name: str) -> bool:
    return name in layout.categorical or len(layout.columns[name].levels) == 2


def _source(layout: Layout, group: Term, slope: Term, role: Literal["random", "unit", "effect"]) -> Source:
    values = _slope_column(layout, slope)
    size = float(np.sqrt((values**2).mean())) or 1.0
    unit = size * prod(layout.columns[name].half_range for name in slope)
    return Source(group, slope, role, layout.cells(group), values / size, unit)


def _slope_column(layout: Layout, slope: Term) -> Array:
    """Centred, so that neither a unit's level nor a change of origin has a part in its slope."""
    column = np.ones(layout.n)
    for name in slope:
        numbers = layout.columns[name].coded()[:, 0]
        centred = numbers - numbers.mean()
        column = column * centred
    if len(set(slope)) < len(slope):  # a square, as an orthogonal polynomial
        column = column - column.mean() - centred * (column @ centred) / (centred @ centred)
    return column


def _alike(one: Source, other: Source) -> bool:
    return (
        one.slope == other.slope and one.count == other.count and is_constant_within(one.codes, other.codes)
    )
