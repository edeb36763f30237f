"""The settings that a lab can really use: ranges, steps, levels and constraints.

A *point* has one coordinate a factor: 0 to 1 across a numeric range (in logs on a log scale), or the
index of a category.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labtrio.domain.listing import Listing, fixed_totals, listed_values
from labtrio.domain.repairing import repaired
from labtrio.domain.settable import as_setting, is_allowed, settable, spacing_of
from labtrio.schema.base import Level
from labtrio.schema.constraints import ROUNDING, Constraint, Linear, Listed
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.factors import Factor
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array, contrasts

ROWS_TO_SHOW_A_TOTAL = 500
MOST_TO_ENUMERATE = 5000
FEWEST_DRAWS = 512  # before constraints are said to leave no setting


class Space:
    """Factors and constraints as arrays.

    The linear constraints are also held as `lower <= weights @ values <= upper`, which is quick to test and
    to project onto. A list of candidates is searched for the nearest. Those of any other kind are only
    asked for their `excess`.
    """

    def __init__(self, factors: Mapping[str, Factor], constraints: Sequence[Constraint] = ()) -> None:
        self.factors, self.constraints = dict(factors), list(constraints)
        self.names = list(factors)
        each = list(factors.values())
        self.categorical = np.array([factor.categorical for factor in each])
        self.categories = np.array([len(f.levels or ()) if f.categorical else 0 for f in each])
        self.hard = [
            column for column, factor in enumerate(each) if factor.hard_to_change and not factor.per_batch
        ]
        # For each factor that a batch shares, how many values it may have there.
        self.per_batch = {column: int(f.per_batch) for column, f in enumerate(each) if f.per_batch}
        # The factor that each column of `coded` belongs to.
        self.factor_of = np.arange(len(each)).repeat(np.maximum(self.categories - 1, 1))
        self.low, self.high = np.array([(0.0, 1.0) if f.categorical else f.bounds for f in each]).T
        self.is_log = np.array([factor.scale == "log" for factor in each])
        self._origin = self._scaled(self.low)
        self._width = self._scaled(self.high) - self._origin
        self.spacing = np.array([spacing_of(factor) for factor in each])
        self.linear = [c for c in constraints if isinstance(c, Linear)]
        self.nonlinear = [c for c in constraints if not isinstance(c, Linear)]
        self.listed = next((c for c in constraints if isinstance(c, Listed)), None)
        self.listed_columns = [self.names.index(name) for name in self.listed.names] if self.listed else []
        self.weights, self.lower, self.upper = _as_arrays(self.linear, self.names)
        # For each constraint, the factors that it names.
        self.tied = np.array([np.isin(self.names, c.names) for c in constraints], bool).reshape(-1, len(each))

    def _scaled(self, values: Array) -> Array:
        scaled = np.array(values, dtype=float)
        scaled[..., self.is_log] = np.log(np.maximum(scaled[..., self.is_log], 1e-300))
        return scaled

    def points(self, values: Array) -> Array:
        """Points from values in the factors' own units, categories as indices."""
        points: Array = (self._scaled(values) - self._origin) / self._width
        return points

    def values(self, points: Array) -> Array:
        values: Array = self._origin + points * self._width
        values[..., self.is_log] = np.exp(values[..., self.is_log])
        return values

    def encode(self, settings: pd.DataFrame | Sequence[Mapping[str, Level]]) -> Array:
        """Points from a table or from records. A number outside its range falls outside 0 to 1."""
        columns = []
        for name, factor in self.factors.items():
            cells = (
                settings[name].tolist() if isinstance(settings, pd.DataFrame) else [s[name] for s in settings]
            )
            if factor.categorical:
                index = {str(level): code for code, level in enumerate(factor.levels or ())}
                if strange := [cell for cell in cells if str(cell) not in index]:
                    raise LabtrioError(f"{name}: {unknown('level', strange[0], index)}")
                cells = [index[str(cell)] for cell in cells]
            columns.append(cells)
        return self.points(np.array(columns, dtype=float).T)

    def coded(self, points: Array) -> Array:
        """Give points as a model's columns: a number from -1 to +1, and a category as contrasts.

        Designs and the planner both see the factors through this.
        """
        coded: Array = 2 * points[:, self.factor_of] - 1
        for column, by_level in self._contrasts.items():
            levels = points[:, column].round().astype(np.intp)
            coded[:, self.factor_of == column] = by_level[levels]
        return coded

    @cached_property
    def _contrasts(self) -> dict[int, Array]:
        counts = enumerate(self.categories.tolist())
        return {column: contrasts(np.arange(count), count) for column, count in counts if count}

    def distances(self, points: Array, point: Array) -> Array:
        """Measure how far `points` are from one, in ranges of the factors. Two categories are 1 apart."""
        gaps = np.abs(points - point)
        return np.asarray(np.linalg.norm(np.where(self.categorical, gaps > 0, gaps), axis=1))

    def records(self, points: Array) -> list[dict[str, Level]]:
        """Each point's settings, free of rounding dust."""
        factors = self.factors.items()
        return [
            {name: as_setting(factor, value) for (name, factor), value in zip(factors, row, strict=True)}
            for row in self.values(points).tolist()
        ]

    def decode(self, points: Array) -> pd.DataFrame:
        return pd.DataFrame(self.records(points), columns=self.names)

    def snap(self, points: Array) -> Array:
        """The nearest points inside the ranges and on the steps; constraints are left to `repair`."""
        return self.points(self.snapped_values(self.values(points)))

    def snapped_values(self, values: Array) -> Array:
        snapped = np.where(self.categorical, values, np.clip(values, self.low, self.high))
        in_an_equality = self.weights[self.lower == self.upper].any(axis=0)
        for column, factor in enumerate(self.factors.values()):
            if not factor.categorical and column not in self.listed_columns:  # the list has its own steps
                snapped[:, column] = settable(factor, snapped[:, column], exact=in_an_equality[column])
        return snapped

    def linear_excess(self, values: Array) -> Array:
        """How far each linear constraint's sum lies outside its limits, with its sign."""
        sums = values @ self.weights.T
        excess: Array = sums - np.clip(sums, self.lower, self.upper)
        return np.where(np.abs(excess) <= ROUNDING * (np.abs(values) @ np.abs(self.weights).T), 0.0, excess)

    def cells(self, column: int, values: Array) -> NDArray[Any]:
        """One factor's values as a constraint takes them: categories by name, and zero free of dust."""
        factor = self.factors[self.names[column]]
        if factor.categorical:
            return np.array(factor.levels, dtype=object)[values.round().astype(np.intp)]
        dust = 0.0 if self.is_log[column] else 1e-12 * (self.high[column] - self.low[column])
        return np.where(np.abs(values) <= dust, 0.0, values)

    def columns_for(self, constraint: Constraint, values: Array) -> dict[str, NDArray[Any]]:
        columns = map(self.names.index, constraint.names)
        return {self.names[column]: self.cells(column, values[:, column]) for column in columns}

    def breaks(self, values: Array) -> NDArray[np.bool_]:
        broken = np.asarray(self.linear_excess(values).any(axis=1))
        for constraint in self.nonlinear:
            broken |= constraint.excess(self.columns_for(constraint, values)) > 0
        return broken

    def feasible(self, points: Array) -> NDArray[np.bool_]:
        """Which points meet every constraint."""
        return ~self.breaks(self.values(points))

    def allows(self, settings: Mapping[str, Level]) -> bool:
        """Whether one setting is among the levels, inside the ranges and within the constraints."""
        if not all(is_allowed(factor, settings[name]) for name, factor in self.factors.items()):
            return False
        return bool(self.feasible(self.encode([settings]))[0])

    def repair(
        self, points: Array, rng: np.random.Generator, fixed: Sequence[int] = (), nearby: bool = True
    ) -> Array:
        """Snap each point and move it to a feasible one, leaving the `fixed` columns alone.

        A point can stay infeasible, so check with `feasible`. Without `nearby`, chance decides which factor
        gives way to a nonlinear constraint; else only small amounts would ever be set to zero.
        """
        return repaired(self, points, rng, fixed, nearby)

    @cached_property
    def listing(self) -> Listing:
        """The candidates that lie within the factors and meet the constraints among their own columns."""
        assert self.listed
        names = self.listed.names
        inside = [c for c in self.constraints if c is not self.listed and set(c.names) <= set(names)]
        factors = tuple(self.factors[name].but(descriptors=None) for name in names)
        return _listing(self.listed, factors, _Alike(inside))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """`count` feasible points, evenly spread where the constraints leave room for that."""
        points = self._some_feasible(count, rng)
        if not len(points):
            raise LabtrioError(self._why_empty(rng))
        return np.resize(points, (count, len(self.names)))

    def _some_feasible(self, count: int, rng: np.random.Generator) -> Array:
        draws = max(4 * count, FEWEST_DRAWS) if self.constraints else count
        points = rng.random((draws, len(self.names)))
        points = self.snap(np.where(self.categorical, np.floor(points * self.categories), points))
        if self.listed:
            rows = self.listing.points
            if not len(rows):
                return points[:0]
            drawn = rng.choice(len(rows), min(draws, len(rows)), replace=False)
            points[:, self.listed_columns] = rows[np.resize(drawn, draws)]
        if (kept := self.feasible(points)).sum() < count:
            moved = self.repair(points[~kept], rng, nearby=False)
            points = np.vstack([points[kept], moved])
            kept = self.feasible(points)
        return points[kept]

    @cached_property
    def every_point(self) -> Array | None:
        """All the feasible points, or None where a factor is a range or they are too many to score."""
        parts = [(self.listed_columns, self.listing.points)] if self.listed else []
        for column, factor in enumerate(self.factors.values()):
            if column not in self.listed_columns:
                if not factor.levels:
                    return None
                alone = Space({"factor": factor})
                parts.append(([column], alone.encode([{"factor": level} for level in factor.levels])))
        sizes = [len(options) for _, options in parts]
        if math.prod(sizes) > MOST_TO_ENUMERATE:
            return None
        points = np.empty((math.prod(sizes), len(self.names)))
        for (columns, options), rows in zip(parts, np.indices(sizes).reshape(len(sizes), -1), strict=True):
            points[:, columns] = options[rows]
        return points[self.feasible(points)]

    @cached_property
    def without_list(self) -> "Space":
        """For asking what a factor does, where a list only counts by the totals that it holds fixed."""
        if not self.listed:
            return self
        numeric = [column for column in self.listed_columns if not self.categorical[column]]
        points = self.sample(ROWS_TO_SHOW_A_TOTAL, stream(0, "totals"))
        totals = fixed_totals([self.names[column] for column in numeric], self.values(points)[:, numeric])
        return Space(self.factors, [*(each for each in self.constraints if each is not self.listed), *totals])

    @property
    def is_finite(self) -> bool:
        """Whether the settings are levels or the rows of a list, with nothing between them."""
        listed = self.listed.names if self.listed else ()
        return all(factor.levels or name in listed for name, factor in self.factors.items())

    def sums_reached(self) -> tuple[Array, Array]:
        """Return the least and the most that each linear constraint's sum can be within the ranges."""
        at_low, at_high = self.weights * self.low, self.weights * self.high
        return np.minimum(at_low, at_high).sum(axis=1), np.maximum(at_low, at_high).sum(axis=1)

    def _why_empty(self, rng: np.random.Generator) -> str:
        limits = zip(self.linear, self.lower, self.upper, *self.sums_reached(), strict=True)
        for constraint, lower, upper, least, most in limits:
            if least > upper or most < lower:
                return (
                    f"no setting meets {constraint}: within the factors' ranges that sum runs from "
                    f"{least:g} to {most:g}; move the limit inside that, or widen a range"
                )
        if self.listed and not len(Space(self.factors, [self.listed]).listing.points):
            return f"no row of {self.listed.candidates.name} lies within the factors' levels and ranges"
        together = " together with ".join(f"'{each}'" for each in self._contradiction(rng))
        return f"no setting on the factors' steps meets {together}; loosen a limit or use finer steps"

    def _contradiction(self, rng: np.random.Generator) -> list[Constraint]:
        """Drop each constraint without which there is still no setting (Chinneck's deletion filter).

        Halves go first, then quarters and so on, which spares most of the trials where there are many.
        """
        needed, size = self.constraints, len(self.constraints)
        while size > 1:
            size //= 2
            for start in reversed(range(0, len(needed), size)):
                others = needed[:start] + needed[start + size :]
                if not len(Space(self.factors, others)._some_feasible(1, rng)):
                    needed = others
        return needed


def covering(name: str, factor: Factor, seen: Sequence[Level]) -> Factor:
    """Widen a factor to hold these settings too."""
    if factor.categorical:
        levels = factor.levels or ()
        known = {str(level) for level in levels}
        others = tuple(dict.fromkeys(level for level in seen if str(level) not in known))
        return factor.but(levels=(*levels, *others)) if others else factor
    if words := [value for value in seen if isinstance(value, str)]:
        raise LabtrioError(f"observations: {name} = {words[0]!r} should be a number")
    values = [*factor.bounds, *map(float, seen)]
    if (min(values), max(values)) == factor.bounds:
        return factor
    return factor.but(low=min(values), high=max(values), step=None, levels=None)


class _Alike(list[Constraint]):
    """Makes constraints hashable by their contents."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(repr(self))


@lru_cache(maxsize=4)  # every skill call makes its own space, and a long list takes seconds to index
def _listing(listed: Listed, factors: tuple[Factor, ...], constraints: _Alike) -> Listing:
    space = Space(dict(zip(listed.names, factors, strict=True)), constraints)
    values = np.column_stack([listed_values(listed.candidates, name, f) for name, f in space.factors.items()])
    values = values[~np.isnan(values).any(axis=1)]
    return Listing(space.points(values[~space.breaks(values)]), space.categories)


def _as_arrays(constraints: list[Linear], names: list[str]) -> tuple[Array, Array, Array]:
    weights = np.array([[each.terms.get(name, 0.0) for name in names] for each in constraints])
    lower, upper = np.array([each.limits for each in constraints]).reshape(-1, 2).T
    return weights.reshape(-1, len(names)), lower, upper
