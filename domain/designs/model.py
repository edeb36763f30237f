"""A model over a space, and how much a set of runs tells about it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from labtrio.domain.designs.region import axis, spread
from labtrio.domain.space import Space
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term

MAX_COLUMNS = 2000
PLOT_VARIANCE = 1.0
"""Between whole plots, as a multiple of the variance within one. Optimal designs depend little on it."""


def column_count(space: Space, terms: Sequence[Term]) -> int:
    widths = dict(zip(space.names, np.bincount(space.factor_of).tolist(), strict=True))
    return 1 + sum(prod(widths[name] for name in term) for term in terms)


class DesignModel:
    """The intercept and the terms' columns, with numbers coded -1 to +1.

    Columns that no design could estimate are left out: the square of a factor with two settings, and
    whatever a mixture's fixed total determines. What is left spans the same space as Scheffé's model.
    """

    def __init__(self, space: Space, terms: Sequence[Term]) -> None:
        if (count := column_count(space, terms)) > MAX_COLUMNS:
            raise LabtrioError(f"this model has {count} coefficients; the limit is {MAX_COLUMNS}")
        self.space = space
        self.factor_of = np.concatenate(
            [[-1], space.factor_of]
        )  # by coded column; the first is the intercept
        own = {name: np.flatnonzero(self.factor_of == at).tolist() for at, name in enumerate(space.names)}
        terms = [
            t for t in terms if len(set(t)) == len(t) or len(axis(space, space.names.index(t[0]), 5)) > 2
        ]
        degree = max(map(len, terms), default=1)
        columns = [(term, parts) for term in ((), *terms) for parts in product(*(own[name] for name in term))]
        self.owners = [term for term, _ in columns]
        self.parts = np.array([parts + (0,) * (degree - len(parts)) for _, parts in columns]).T
        if space.constraints:
            kept = _independent(self.matrix(spread(space, 200 + 4 * count, stream(0, "design", "region"))))
            self.owners, self.parts = [self.owners[at] for at in kept], self.parts[:, kept]
        self.size = len(self.owners)

    def coded(self, points: Array) -> Array:
        """A column of ones, then each factor's own columns."""
        return np.hstack([np.ones((len(points), 1)), self.space.coded(points)])

    def expand(self, coded: Array) -> Array:
        """Model rows from `coded` rows, which may be stacked in any shape."""
        rows: Array = coded.take(self.parts[0], axis=-1)
        for part in self.parts[1:]:
            rows *= coded.take(part, axis=-1)
        return rows

    def matrix(self, points: Array) -> Array:
        return self.expand(self.coded(points))

    @cached_property
    def moments(self) -> Array:
        """The mean of `x x'` over the region, which turns a covariance into a mean prediction variance."""
        rows = self.matrix(spread(self.space, 4000 + 4 * self.size, stream(0, "design", "moments")))
        return np.asarray(rows.T @ rows / len(rows))


def _independent(matrix: Array) -> list[int]:
    """Each column that the ones before it do not determine, so that simpler terms are the ones kept."""
    rest = matrix.copy()
    kept = []
    for at, size in enumerate(np.linalg.norm(rest, axis=0)):
        if (left := np.linalg.norm(rest[:, at])) > 1e-7 * max(size, 1):
            unit = rest[:, at] / left
            rest[:, at:] -= np.outer(unit, unit @ rest[:, at:])
            kept.append(at)
    return kept


def indicators(labels: Codes) -> Array:
    return np.asarray(labels[:, None] == np.unique(labels), dtype=float)


def weighted(matrix: Array, blocks: Codes | None, plots: Codes | None) -> Array:
    """`W @ matrix`, where `X'WX` is the information left after fixed blocks and random whole plots."""

    def within_plots(columns: Array) -> Array:
        if plots is None:
            return columns
        member = indicators(plots)
        shrunk: Array = columns - member / (member.sum(axis=0) + 1 / PLOT_VARIANCE) @ (member.T @ columns)
        return shrunk

    result = within_plots(matrix)
    if blocks is not None and (shifts := indicators(blocks)[:, 1:]).size:
        shifts -= shifts.mean(axis=0)
        reach = within_plots(shifts)
        result = result - reach @ np.linalg.solve(shifts.T @ reach, reach.T @ matrix)
    return result
