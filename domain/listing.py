"""A list of candidates as points, with the search for the one nearest to any other point."""

from collections.abc import Sequence

import numpy as np

from labtrio.schema.base import comparable
from labtrio.schema.constraints import Linear
from labtrio.schema.factors import Factor
from labtrio.schema.lab import stream
from labtrio.schema.packed import PackedTable
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.rounding import rounded

CODE_LENGTH = 4  # coordinates that stand for a category, which keeps a search tree quick
PINNED = 1e4  # so heavy a weight that a row which differs in that column is never the nearest
SAME_TOTAL = 0.01  # of a column's range, which allows for thirds written as 0.333
APPROXIMATE_FROM = 20_000  # rows; in a longer list, one up to twice as far as the nearest will do


class Listing:
    """`points` has a row for each candidate that can be run, and a column for each factor of the list."""

    def __init__(self, points: Array, categories: Codes) -> None:
        self.points = points
        self._codes = {column: _codes(count) for column, count in enumerate(categories.tolist()) if count}
        self._trees: dict[tuple[int, ...], object] = {}

    def nearest(self, points: Array, pinned: Sequence[int] = ()) -> Array:
        """The nearest candidate to each point. Its `pinned` columns are the point's own, if any has those."""
        from scipy.spatial import KDTree

        key = tuple(sorted(pinned))
        if key not in self._trees:
            self._trees[key] = KDTree(self._placed(self.points, key), balanced_tree=False)
        slack = float(len(self.points) > APPROXIMATE_FROM)
        _, rows = self._trees[key].query(self._placed(points, key), eps=slack)  # type: ignore[attr-defined]
        return np.asarray(self.points[rows])

    def _placed(self, points: Array, pinned: Sequence[int]) -> Array:
        parts = []
        for column, cells in enumerate(points.T):
            part = (
                self._codes[column][cells.round().astype(np.intp)]
                if column in self._codes
                else cells[:, None]
            )
            parts.append(part * (PINNED if column in pinned else 1.0))
        return np.hstack(parts).round(9)


def listed_values(table: PackedTable, name: str, factor: Factor) -> Array:
    """A column as numbers or as indices of the factor's categories, and NaN where the factor rules it out."""
    cells, labels = table.coded(name)
    if not factor.levels:
        low, high = factor.bounds
        return np.where((cells >= low) & (cells <= high), cells, np.nan)
    distinct, codes = np.unique(cells, return_inverse=True)
    values = {
        comparable(each): index if factor.categorical else each for index, each in enumerate(factor.levels)
    }
    spelt = [labels[int(each)] for each in distinct] if labels else distinct.tolist()
    by_code: Array = np.array([values.get(comparable(each), np.nan) for each in spelt], dtype=float)
    return np.asarray(by_code[codes], dtype=np.float64)


def fixed_totals(names: Sequence[str], values: Array) -> list[Linear]:
    """Find the weighted sums that are the same in every row, as a mixture's is."""
    totals: list[Linear] = []
    independent: list[int] = []
    for column, name in enumerate(names):
        others = np.column_stack([np.ones(len(values)), values[:, independent]])
        weights = np.linalg.lstsq(others, values[:, column])[0]
        if np.abs(others @ weights - values[:, column]).max() > SAME_TOTAL * np.ptp(values[:, column]):
            independent.append(column)
            continue
        total, *slopes = (rounded(each) for each in weights.round(9).tolist())
        terms = {names[other]: -slope for other, slope in zip(independent, slopes, strict=True) if slope}
        totals.append(Linear(terms=terms | {name: 1.0}, equals=total))
    return totals


def _codes(levels: int) -> Array:
    """Place levels about 1 apart: exactly so where they are few, and else at random on a sphere."""
    if levels <= CODE_LENGTH:
        return np.asarray(np.eye(levels) / np.sqrt(2))
    directions = stream(levels, "codes").standard_normal((levels, CODE_LENGTH))
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True) / np.sqrt(2))
