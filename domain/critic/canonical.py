"""Canonical correlations (Hotelling 1936) between many sets of columns, from one matrix of cross-products.

The sum of their squares for two sets is Pillai's trace. For two single columns it is r squared.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from labtrio.domain.critic.coding import Part, group_means, per_unit
from labtrio.stats.matrix import Array, Codes

NEGLIGIBLE = 1e-9  # a share of variance that is only rounding
_CHUNK_CELLS = 1_000_000  # products are formed a few rows at a time, to bound the memory

Product = tuple[Part, ...]
Feature = tuple[Product, ...]
"""A set of columns, as in a model: A is `(("A",),)`, A:B `(("A", "B"),)`, A + B `(("A",), ("B",))`."""


def main_effects(*parts: Part) -> Feature:
    return tuple((part,) for part in parts)


def interaction(pair: tuple[str, str]) -> Feature:
    return (pair,)


def whitening(products: Array, size: float = 1.0) -> Array:
    """Weights that make columns orthonormal, less the directions that are negligible beside `size`."""
    if len(products) == 1:
        return 1 / np.sqrt(products) if products[0, 0] > NEGLIGIBLE * size else np.zeros((1, 0))
    eigenvalues, directions = np.linalg.eigh(products)
    kept = eigenvalues > NEGLIGIBLE * size
    weights: Array = directions[:, kept] / np.sqrt(eigenvalues[kept])
    return weights


def pillai_traces(products: Array, spans: Sequence[Codes], weights: Sequence[Array]) -> Array:
    """For each pair of sets. A set is a span of the columns, with the weights that whiten it."""
    widths = [each.shape[1] for each in weights]
    ends = np.cumsum(widths)
    stacked = np.zeros((len(products), ends[-1]))
    for span, weight, end, width in zip(spans, weights, ends, widths, strict=True):
        stacked[span, end - width : end] = weight
    correlations = stacked.T @ products @ stacked
    membership = np.eye(len(spans))[np.repeat(np.arange(len(spans)), widths)]
    traces: Array = membership.T @ correlations**2 @ membership
    return traces


class Canonical:
    """Features of the `parts`, averaged over each of the `units`, and centred within the `strata`."""

    def __init__(
        self,
        parts: Mapping[Part, Array],
        features: Iterable[Feature],
        units: Codes | None = None,
        strata: Codes | None = None,
    ) -> None:
        self.index = {feature: index for index, feature in enumerate(dict.fromkeys(features))}
        products = list(dict.fromkeys(product for feature in self.index for product in feature))
        used = {part: parts[part] for product in products for part in product}
        self._base, places = _side_by_side(used, units)
        self.n = len(self._base)
        self.strata = strata if units is None or strata is None else per_unit(strata, units)
        self.df = self.n - (1 if self.strata is None else int(self.strata.max()) + 1)
        self._spans, self._left, self._right = _column_pairs(products, places)
        self._cross_products = self._centred_cross_products()
        self._weights: dict[Feature, Array] = {}

    def _centred_cross_products(self) -> Array:
        width = len(self._left)
        products, sums = np.zeros((width, width)), np.zeros(width)
        for chunk, starts in self._chunks():
            products += chunk @ chunk.T
            if self.strata is None:
                sums += chunk.sum(axis=1)
            else:
                sizes = np.diff(starts, append=chunk.shape[1])
                totals = np.add.reduceat(chunk, starts, axis=1) / np.sqrt(sizes)
                products -= totals @ totals.T
        return products - np.outer(sums, sums) / self.n

    def _chunks(self) -> Iterator[tuple[Array, Codes]]:
        """The features' columns, transposed, for a few whole strata at a time; and where each one starts."""
        if self.strata is None:
            order = starts = np.arange(self.n)
        else:
            order = np.argsort(self.strata, kind="stable")
            starts = np.flatnonzero(np.diff(self.strata[order], prepend=-1))
        rows_a_chunk = _CHUNK_CELLS // len(self._left) + 1
        cuts = starts[np.unique(starts // rows_a_chunk, return_index=True)[1]]
        for start, stop in zip(cuts, [*cuts[1:], self.n], strict=True):
            rows = np.ascontiguousarray(self._base[order[start:stop]].T)
            inside = starts[(start <= starts) & (starts < stop)]
            yield rows[self._left] * rows[self._right], inside - start

    def _span(self, feature: Feature) -> Codes:
        if len(feature) == 1:
            return self._spans[feature[0]]
        return np.concatenate([self._spans[product] for product in feature])

    def weights(self, feature: Feature) -> Array:
        if feature not in self._weights:
            span = self._span(feature)
            self._weights[feature] = whitening(self._cross_products[span[:, None], span], self.n / 100)
        return self._weights[feature]

    @cached_property
    def widths(self) -> Array:
        """Each feature's degrees of freedom, in the order of `index`."""
        return np.array([self.weights(feature).shape[1] for feature in self.index], dtype=float)

    @cached_property
    def traces(self) -> Array:
        """Pillai's trace for each pair of features, in the order of `index`."""
        spans, weights = [*map(self._span, self.index)], [*map(self.weights, self.index)]
        return pillai_traces(self._cross_products, spans, weights)

    def correlations(self, left: Feature, right: Feature) -> Array:
        """Between the two features' orthonormal columns."""
        block = self._cross_products[self._span(left)[:, None], self._span(right)]
        return self.weights(left).T @ block @ self.weights(right)

    def largest(self, left: Feature, right: Feature) -> float:
        """The first canonical correlation."""
        return min(float(np.linalg.norm(self.correlations(left, right), 2)), 1.0)

    def basis(self, feature: Feature) -> Array:
        """The feature as orthonormal columns."""
        return self._centred(feature) @ self.weights(feature)

    def fitted(self, feature: Feature, coefficients: Array) -> Array:
        """The basis times a column of coefficients, with one column for each product's part in it."""
        columns = self._centred(feature) * (self.weights(feature) @ coefficients).T
        starts = np.cumsum([0, *(len(self._spans[product]) for product in feature[:-1])])
        return np.add.reduceat(columns, starts, axis=1)

    def _centred(self, feature: Feature) -> Array:
        span = self._span(feature)
        values = self._base[:, self._left[span]] * self._base[:, self._right[span]]
        means = values.mean(axis=0) if self.strata is None else group_means(values, self.strata)[self.strata]
        return np.asarray(values - means)


def _side_by_side(parts: Mapping[Part, Array], units: Codes | None) -> tuple[Array, dict[Part, range]]:
    """A column of ones and then the centred parts, with the columns that each part takes."""
    places, start = {}, 1
    for name, part in parts.items():
        places[name] = range(start, start + part.shape[1])
        start += part.shape[1]
    rows = len(next(iter(parts.values())))
    base = np.hstack([np.ones((rows, 1)), *parts.values()])
    if units is not None:
        base = group_means(base, units)
    base[:, 1:] -= base[:, 1:].mean(axis=0)
    return base, places


def _column_pairs(
    products: list[Product], places: Mapping[Part, range]
) -> tuple[dict[Product, Codes], Codes, Codes]:
    """Each product's span, and the two columns to multiply. A lone part is multiplied by the ones."""
    pairs: list[tuple[int, int]] = []
    spans = {}
    for product in products:
        second = places[product[1]] if len(product) > 1 else (0,)
        own = [(i, j) for i in places[product[0]] for j in second]
        spans[product] = np.arange(len(pairs), len(pairs) + len(own))
        pairs += own
    left, right = np.array(pairs).T
    return spans, left, right
