"""A table and its roles as coded columns: what is a category, what is a number, and which rows are usable."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Self

import numpy as np
import pandas as pd

from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.roles import Roles
from labtrio.stats.column import Column, Rows, read_column
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.mixture import Mixture
from labtrio.stats.terms import Term

_DENSE_CODES = 8  # with at most so many possible codes for each row, counting them is quicker than sorting


@dataclass(frozen=True)
class Layout:
    """`rows` are positions in the table, and `dropped` gives the empty columns of each other position.

    A response of two words, such as pass and fail, becomes 0 and 1; `outcome` is then the word for 1.
    `unit` is the smallest unit. Larger and crossed ones are among `other_units`, and the groupings whose
    scatter is the question are `random`. Each of those is the columns whose combinations form its groups.
    `restarts_in` names the larger unit of each one whose labels had to be made unique.
    """

    columns: dict[str, Column]
    factors: tuple[str, ...]
    nuisance: tuple[str, ...]
    unit: str | None
    rows: Codes
    dropped: dict[int, tuple[str, ...]]
    y: Array | None = None
    outcome: str | None = None
    mixtures: tuple[Mixture, ...] = ()
    other_units: tuple[Term, ...] = ()
    random: tuple[Term, ...] = ()
    restarts_in: dict[str, str] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def categorical(self) -> set[str]:
        return {name for name, column in self.columns.items() if column.categorical}

    @property
    def components(self) -> set[str]:
        """The factors that are part of a mixture."""
        return {name for mixture in self.mixtures for name in mixture.weights}

    @property
    def half_ranges(self) -> dict[str, float]:
        """Half the range of each component of a mixture."""
        return {name: self.columns[name].half_range for name in self.components}

    @property
    def whole_unit_factors(self) -> list[str]:
        """The factors that never change within a unit."""
        if not self.unit:
            return []
        units = self.columns[self.unit].codes
        return [name for name in self.factors if self.constant_within(name, units)]

    @property
    def units(self) -> list[Term]:
        """Every unit, the larger ones first."""
        return [*self.other_units, (self.unit,)] if self.unit else []

    @property
    def groupings(self) -> list[Term]:
        """Everything that has a variance of its own, beside the residual."""
        return list(dict.fromkeys([*self.random, *self.units]))

    def ungrouped(self) -> Self:
        """The same runs, as if every row were independent."""
        return replace(self, unit=None, other_units=(), random=())

    def width(self, terms: Iterable[Term]) -> int:
        """How many coefficients these terms take, without the intercept."""
        return sum(prod(self.columns[name].width for name in term) for term in terms)

    def cells(self, names: Iterable[str]) -> Codes:
        """A number for each combination of these columns' values, in the order of their levels."""
        names = list(names)
        if len(names) == 1 and self.columns[names[0]].counts.all():
            return self.columns[names[0]].codes
        codes = np.zeros(self.n, dtype=np.intp)
        for name in names:
            column = self.columns[name]
            if (int(codes.max()) + 1) * len(column.levels) > 2**62:
                codes = np.unique(codes, return_inverse=True)[1]
            codes = codes * len(column.levels) + column.codes
        return renumbered(codes)

    def constant_within(self, name: str, groups: Codes) -> bool:
        return is_constant_within(self.columns[name].codes, groups)

    def take(self, rows: Rows) -> Self:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(
            self, columns=columns, rows=self.rows[rows], y=None if self.y is None else self.y[rows]
        )


def lay_out(
    table: pd.DataFrame, roles: Roles, response: str | None = None, labels: Sequence[str] = ()
) -> Layout:
    """Code the columns that have a role, over the rows that have all of them. Text is a category.

    `labels` are further columns to read as categories.
    """
    names = [*roles.factors, *roles.nuisance, *([roles.unit] if roles.unit else []), *labels]
    used = [*names, *([response] if response else [])]
    for name in [*used, *roles.categorical]:
        if name not in table.columns:
            raise LabtrioError(unknown("column", name, table.columns))
        if used.count(name) > 1:
            raise LabtrioError(f"column {name!r} is given twice; each column can play one role")
    if not len(table):
        raise LabtrioError("the table has no rows")

    declared = {*roles.categorical, roles.unit, *labels} - {response}
    columns = {name: read_column(table, name, name in declared, name == response) for name in used}
    empty = np.array([column.codes < 0 for column in columns.values()]).reshape(len(used), len(table)).T
    incomplete = empty.any(axis=1)
    rows = np.flatnonzero(~incomplete)
    if not len(rows):
        raise LabtrioError(
            f"no row is complete; {used[empty.sum(axis=0).argmax()]!r} has the most empty cells"
        )
    dropped = {
        int(row): tuple(name for name, gap in zip(used, empty[row], strict=True) if gap)
        for row in np.flatnonzero(incomplete)
    }
    if dropped:
        columns = {name: column.take(rows) for name, column in columns.items()}
    y, outcome = _response(columns.pop(response)) if response else (None, None)
    return Layout(columns, tuple(roles.factors), tuple(roles.nuisance), roles.unit, rows, dropped, y, outcome)


def renumbered(codes: Codes) -> Codes:
    """The same groups in the same order, numbered from 0 without gaps."""
    if codes.max() > _DENSE_CODES * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes], dtype=np.intp)


def is_constant_within(codes: Codes, groups: Codes) -> bool:
    last = np.zeros(groups.max() + 1, dtype=np.intp)
    last[groups] = codes
    return bool((last[groups] == codes).all())


def _response(column: Column) -> tuple[Array, str | None]:
    if column.categorical:
        return column.codes.astype(float), column.label(-1)
    return column.values, None
