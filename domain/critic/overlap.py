"""How much many sets of columns overlap, all read from one matrix of cross-products."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes

NOTHING = 1e-9
_CHUNK_CELLS = 1_000_000
_FEW_LEVELS = 8  # so few are a design's steps, which may as well be logarithmic

Part = Hashable
Feature = tuple[tuple[Part, ...], ...]
"""A sum of products of at most two parts: `(("A",),)`, `(("A", "B"),)` or `(("A",), ("B",))`."""


def ranks(column: Column) -> Array:
    """Mid-ranks from -1 to 1. They are the same in any units, and no outlier can carry a tie."""
    counts = column.counts
    middles = (2 * np.cumsum(counts) - counts) / counts.sum() - 1
    scores: Array = middles[column.codes, None]
    return scores


def scores(column: Column) -> Array:
    """An amount as the tests see it: as it is if well behaved, and else halfway to its ranks."""
    if column.categorical or len(column.levels) <= _FEW_LEVELS:
        return ranks(column)
    raw = column.coded()
    raw = (raw - raw.mean()) / raw.std()
    if round(abs(float((raw**3).mean())), 9) < 0.8 and round(float((raw**4).mean()), 9) < 4.5:
        return np.asarray(raw / 2)
    blend = raw.clip(-3, 3) / 4 + ranks(column) / 2
    return np.asarray(blend - blend.mean())


def indicators(column: Column) -> Array:
    return np.eye(len(column.levels))[:, 1:][column.codes]


def group_means(values: Array, groups: Codes) -> Array:
    sizes = np.bincount(groups)
    return np.column_stack([np.bincount(groups, each) / sizes for each in values.T])


def whitening(products: Array, size: float = 1.0) -> Array:
    """Weights that make columns orthonormal, less the directions that are nothing beside `size`."""
    if len(products) == 1:
        return 1 / np.sqrt(products) if products[0, 0] > NOTHING * size else np.zeros((1, 0))
    sizes, directions = np.linalg.eigh(products)
    real = sizes > NOTHING * size
    weights: Array = directions[:, real] / np.sqrt(sizes[real])
    return weights


def shares(products: Array, spans: Sequence[Codes], weights: Sequence[Array]) -> Array:
    """For each pair of column sets, the sum of their squared canonical correlations."""
    widths = [each.shape[1] for each in weights]
    ends = np.cumsum(widths)
    stacked = np.zeros((len(products), ends[-1]))
    for span, weight, end, width in zip(spans, weights, ends, widths, strict=True):
        stacked[span, end - width : end] = weight
    owner = np.eye(len(spans))[np.repeat(np.arange(len(spans)), widths)]
    summed: Array = owner.T @ (stacked.T @ products @ stacked) ** 2 @ owner
    return summed


class Overlap:
    """Features of the `parts`, with a row for each of the `cells`, less the means of the `strata`."""

    def __init__(
        self,
        parts: Mapping[Part, Array],
        features: Iterable[Feature],
        cells: Codes | None,
        strata: Codes | None,
    ) -> None:
        self.features = {feature: index for index, feature in enumerate(dict.fromkeys(features))}
        products = list(dict.fromkeys(product for feature in self.features for product in feature))
        places, blocks, width = {}, [np.ones((len(next(iter(parts.values()))), 1))], 1
        for part in dict.fromkeys(part for product in products for part in product):
            places[part] = range(width, width := width + parts[part].shape[1])
            blocks.append(parts[part])
        base = np.hstack(blocks)
        base = base if cells is None else group_means(base, cells)
        base[:, 1:] -= base[:, 1:].mean(axis=0)
        self.base, self.n = base, len(base)
        self.strata = strata if cells is None or strata is None else of_cells(strata, cells)

        pairs: list[tuple[int, int]] = []
        self._spans = {}
        for product in products:
            second = places[product[1]] if len(product) > 1 else (0,)
            new = [(i, j) for i in places[product[0]] for j in second]
            self._spans[product] = np.arange(len(pairs), len(pairs) + len(new))
            pairs += new
        self._left, self._right = np.array(pairs).T
        self.df = self.n - (1 if self.strata is None else int(self.strata.max()) + 1)
        self.products = self._cross_products()
        self._weights: dict[Feature, Array] = {}

    def _cross_products(self) -> Array:
        width = len(self._left)
        products, sums = np.zeros((width, width)), np.zeros(width)
        if self.strata is None:
            order, starts = np.arange(self.n), np.arange(self.n)
        else:
            order = np.argsort(self.strata, kind="stable")
            starts = np.flatnonzero(np.diff(self.strata[order], prepend=-1))
        cuts = starts[np.unique(starts // (_CHUNK_CELLS // width + 1), return_index=True)[1]]
        for start, stop in zip(cuts, [*cuts[1:], self.n], strict=True):
            rows = np.ascontiguousarray(self.base[order[start:stop]].T)
            chunk = rows[self._left] * rows[self._right]
            products += chunk @ chunk.T
            if self.strata is None:
                sums += chunk.sum(axis=1)
            else:
                inner = starts[(start <= starts) & (starts < stop)]
                totals = np.add.reduceat(chunk, inner - start, axis=1) / np.sqrt(np.diff(inner, append=stop))
                products -= totals @ totals.T
        return products - np.outer(sums, sums) / self.n

    def span(self, feature: Feature) -> Codes:
        return (
            self._spans[feature[0]]
            if len(feature) == 1
            else np.concatenate([self._spans[p] for p in feature])
        )

    def weights(self, feature: Feature) -> Array:
        if feature not in self._weights:
            span = self.span(feature)
            self._weights[feature] = whitening(self.products[span[:, None], span], self.n / 100)
        return self._weights[feature]

    @cached_property
    def widths(self) -> Array:
        return np.array([self.weights(feature).shape[1] for feature in self.features], dtype=float)

    @cached_property
    def shares(self) -> Array:
        return shares(self.products, [*map(self.span, self.features)], [*map(self.weights, self.features)])

    def correlations(self, left: Feature, right: Feature) -> Array:
        """Between the two features' orthonormal columns."""
        block = self.products[self.span(left)[:, None], self.span(right)]
        return self.weights(left).T @ block @ self.weights(right)

    def strength(self, left: Feature, right: Feature) -> float:
        """The largest canonical correlation."""
        return min(float(np.linalg.norm(self.correlations(left, right), 2)), 1.0)

    def basis(self, feature: Feature) -> Array:
        """The feature as orthonormal columns."""
        span = self.span(feature)
        values = self.base[:, self._left[span]] * self.base[:, self._right[span]]
        means = values.mean(axis=0) if self.strata is None else group_means(values, self.strata)[self.strata]
        basis: Array = (values - means) @ self.weights(feature)
        return basis


def of_cells(codes: Codes, cells: Codes) -> Codes:
    """A code for each cell, numbered without gaps: the lowest among its rows."""
    lowest = np.full(cells.max() + 1, codes.max())
    np.minimum.at(lowest, cells, codes)
    return np.unique(lowest, return_inverse=True)[1]
