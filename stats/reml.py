"""The algebra of restricted maximum likelihood (REML), on cross-products alone.

The rows' covariance is `V = I + sum(ratio * Z @ Z.T)` times the residual variance, with one `Z` for each
source of scatter, and `P` is `inv(V)` with the fixed effects projected out (Harville 1977).

The sources that are nested in one grouping make `V` block diagonal, so they are eliminated cluster by
cluster. The others, which are crossed with it, are dense columns beside the fixed effects.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from labtrio.schema.errors import LabtrioError
from labtrio.stats.fitted import quadratic_forms
from labtrio.stats.layout import is_constant_within
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.strata import Source

_MOST_OPERATIONS = 1e11  # in one step of the fit, which then takes about ten seconds
_MOST_CELLS = 60_000_000  # in any one array
_CHUNK_CELLS = 150_000  # of the clusters that are worked on at once, so that they stay in the cache
_ROUNDING = 1e-13  # of a cluster's largest eigenvalue
_USED_UP = 1e-9  # a source with less than this share of its information left is part of the fixed effects


class CrossProducts:
    """Of the weighted columns: the nested sources', the crossed sources', the fixed effects' and `y`.

    `nested` and `across` have one matrix for each cluster, padded with zeros to one size: its own columns
    and all the rest, in an orthonormal basis that spans its own. `dense` has the rest with one another.
    """

    def __init__(self, matrix: Array, y: Array, weights: Array, sources: Sequence[Source]) -> None:
        self.n, self.fixed = matrix.shape
        self.count, self._weights = len(sources), weights
        clusters, places = min(
            (_nested_in(source.codes, sources) for source in sources),
            key=lambda nesting: _cost(nesting[0], nesting[1], sources, self.fixed),
        )
        if _cost(clusters, places, sources, self.fixed) > _MOST_OPERATIONS:
            sizes = ", ".join(f"{source.count:,} of {source.name}" for source in sources)
            raise LabtrioError(f"these units are too many to fit together ({sizes}); leave one of them out")
        crossed = [index for index in range(len(sources)) if index not in places]
        self.nested_owner = np.repeat(list(places), [each.max() + 1 for each in places.values()])
        self.crossed_owner = np.repeat(crossed, [sources[index].count for index in crossed]).astype(np.intp)
        self.clusters, self.size = int(clusters.max()) + 1, len(self.nested_owner)
        self.crossed = len(self.crossed_owner)

        # A source's part in each row: the number of its column, and the value there.
        inner = [(places[i] + np.searchsorted(self.nested_owner, i), sources[i].values) for i in places]
        outer = [
            (sources[i].codes + np.searchsorted(self.crossed_owner, i), sources[i].values) for i in crossed
        ]
        columns = np.empty((self.n, self.fixed + 1))
        columns[:, :-1], columns[:, -1] = matrix, y
        corner = self._mixed(outer, self.crossed, columns)
        self.dense = np.block(
            [
                [self._sparse(outer, self.crossed, outer, self.crossed), corner],
                [corner.T, (columns.T * weights) @ columns],
            ]
        )

        # A cluster's rows are one basis and its columns give another. The smaller is the quicker.
        depth = min(int(np.bincount(clusters).max()), self.size)
        by_rows = depth < self.size
        basis = [(_places(clusters), weights**-0.5)] if by_rows else inner
        stacked, height = (
            [(clusters * depth + place, values) for place, values in basis],
            self.clusters * depth,
        )
        self.nested = self._sparse(stacked, height, inner, self.size).reshape(self.clusters, depth, -1)
        across = self._mixed(stacked, height, columns)
        if crossed:
            across = np.hstack([self._sparse(stacked, height, outer, self.crossed), across])
        self.across = across.reshape(self.clusters, depth, -1)
        if not by_rows:
            self.nested, self.across = _orthonormal(self.nested, self.across)

    def chunks(self) -> Iterator[slice]:
        width = len(self.dense)
        step = max(max(_CHUNK_CELLS, width**2) // (self.size * max(self.size, width)), 1)
        return (slice(start, start + step) for start in range(0, self.clusters, step))

    def _sparse(
        self, left: list[tuple[Codes, Array]], height: int, right: list[tuple[Codes, Array]], width: int
    ) -> Array:
        products = np.zeros(height * width)
        for rows, row_values in left:
            for columns, column_values in right:
                np.add.at(products, rows * width + columns, self._weights * row_values * column_values)
        return products.reshape(height, width)

    def _mixed(self, left: list[tuple[Codes, Array]], height: int, columns: Array) -> Array:
        if not left:
            return np.zeros((0, columns.shape[1]))
        rows, values = (np.column_stack(each) for each in zip(*left, strict=True))
        starts = np.arange(self.n + 1) * len(left)
        weighted = (values * self._weights[:, None]).ravel()
        return np.asarray(csc_array((weighted, rows.ravel(), starts), (height, self.n)) @ columns)


def _nested_in(clusters: Codes, sources: Sequence[Source]) -> tuple[Codes, dict[int, Codes]]:
    """For each source that is nested in these clusters, the place of each row's group within its cluster."""
    places = {}
    for index, source in enumerate(sources):
        if is_constant_within(clusters, source.codes):
            cluster_of = np.zeros(source.count, dtype=np.intp)
            cluster_of[source.codes] = clusters
            places[index] = _places(cluster_of)[source.codes]
    return clusters, places


def _places(clusters: Codes) -> Codes:
    """Number the members of each cluster from 0."""
    order = np.argsort(clusters, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    return places


def _orthonormal(own: Array, across: Array) -> tuple[Array, Array]:
    """From each cluster's `Z.T @ Z` and `Z.T @ X`, `Z` and `X` in an orthonormal basis of `Z`."""
    sizes, directions = np.linalg.eigh(own)
    real = sizes > _ROUNDING * sizes[:, -1:]
    roots = np.sqrt(np.where(real, sizes, 1.0))[:, :, None]
    basis = _transposed(directions) * real[:, :, None]
    return basis * roots, basis / roots @ across


def _cost(clusters: Codes, places: dict[int, Codes], sources: Sequence[Source], fixed: int) -> float:
    """About how many operations one step takes; infinite if it would not fit in memory."""
    count = float(clusters.max() + 1)
    size = float(sum(each.max() + 1 for each in places.values()))
    dense = fixed + float(sum(source.count for index, source in enumerate(sources) if index not in places))
    if max(count * size * max(size, dense), dense**2) > _MOST_CELLS:
        return np.inf
    return count * size * (size + dense) ** 2 + dense**3


class _Sums(NamedTuple):
    """Over all clusters. `grams` has each nested source's `B.T @ B`, for `B` as in `Weighted._clusters`."""

    grams: Array
    diagonal: Array
    squares: Array
    with_crossed: Array


class Weighted:
    """Generalised least squares at given `ratios` of each source's variance to the residual's."""

    def __init__(self, products: CrossProducts, ratios: Array) -> None:
        self.products, self.ratios = products, ratios
        crossed, width = products.crossed, len(products.dense)

        # Take out the nested sources, by inverting `V` within each cluster.
        inner, identity = ratios[products.nested_owner], np.eye(products.nested.shape[1])
        dense, inner_log_det, self._inverses = products.dense.copy(), 0.0, []
        for chunk in products.chunks():
            own, across = products.nested[chunk], products.across[chunk]
            inverse, log_det = _inverted(identity + own * inner @ _transposed(own))
            dense -= across.reshape(-1, width).T @ ((identity - inverse) @ across).reshape(-1, width)
            inner_log_det += log_det
            self._inverses.append(inverse)

        # Then the crossed sources, by Woodbury's identity.
        outer = ratios[products.crossed_owner]
        damping, outer_log_det = _inverted(np.eye(crossed) + dense[:crossed, :crossed] * outer)
        shrinking = outer[:, None] * damping
        self._taken = shrinking @ dense[:crossed, crossed:]
        fixed = dense[crossed:, crossed:] - dense[crossed:, :crossed] @ self._taken

        self.covariance: Array
        self.covariance, fixed_log_det = _inverted(fixed[:-1, :-1])
        self.coefficients = self.covariance @ fixed[:-1, -1]
        self.df = products.n - products.fixed
        self.ss = max(float(fixed[-1, -1] - fixed[-1, :-1] @ self.coefficients), 0.0)
        self.deviance = inner_log_det + outer_log_det + fixed_log_det + self.df * np.log(self.ss or 1.0)
        self._crossed = self._reduced(dense[:crossed].copy())
        # `B @ middle @ B.T` is what the crossed sources and the fixed effects take out of `Z.T @ P @ Z`.
        self._middle = np.zeros((width, width))
        self._middle[:crossed, :crossed], self._middle[crossed:-1, crossed:-1] = shrinking, self.covariance

    def _reduced(self, rows: Array) -> Array:
        """In place, take the crossed sources out of the later columns, and the fixed effects out of `y`."""
        if crossed := self.products.crossed:
            rows[:, crossed:] -= rows[:, :crossed] @ self._taken
        rows[:, -1] -= rows[:, crossed:-1] @ self.coefficients
        return rows

    def _clusters(self) -> Iterator[tuple[Array, Array, Array]]:
        """A few clusters at a time: `Z`, `inv(V)`, and `inv(V)` times the reduced dense columns.

        `Z.T` times the last is `B`, which has a row for each random effect and is never held whole.
        """
        for chunk, inverse in zip(self.products.chunks(), self._inverses, strict=True):
            rest = inverse @ self.products.across[chunk]
            rows = self._reduced(rest.reshape(-1, rest.shape[2]))
            yield self.products.nested[chunk], inverse, rows.reshape(rest.shape)

    @property
    def variances(self) -> Array:
        """The residual's, and then each source's."""
        return np.asarray(np.append(1.0, self.ratios) * self.ss / max(self.df, 1))

    @cached_property
    def _to_crossed(self) -> Array:
        """`B` times this is the crossed sources' columns of `Z.T @ P @ Z`."""
        return np.eye(len(self._middle), self.products.crossed) - self._middle @ self._crossed.T

    @cached_property
    def _sums(self) -> _Sums:
        products, width = self.products, len(self._middle)
        size, owner = products.size, products.nested_owner
        starts = np.flatnonzero(np.diff(owner, prepend=-1, append=-1))
        grams, diagonal = np.zeros((len(starts) - 1, width, width)), np.zeros(size)
        squares, with_crossed = np.zeros((size, size)), np.zeros((size, products.crossed))
        for own, inverse, rest in self._clusters():
            turned = _transposed(own)
            taken = (rest.reshape(-1, width) @ self._middle).reshape(rest.shape) @ _transposed(rest)
            nested = turned @ (inverse @ own)
            diagonal += np.einsum("cii->i", nested)
            squares += np.einsum("cij,cij->ij", nested, turned @ ((inverse - 2 * taken) @ own))
            effects = np.empty((size, len(own), width))  # laid out so that a source's rows lie together
            np.matmul(turned, rest, out=effects.transpose(1, 0, 2))
            for gram, (start, stop) in zip(grams, pairwise(starts), strict=True):
                rows = effects[start:stop].reshape(-1, width)
                gram += rows.T @ rows
            with_crossed += ((effects @ self._to_crossed) ** 2).sum(axis=1)
        return _Sums(grams, diagonal, squares, with_crossed)

    @cached_property
    def _with_fixed(self) -> Array:
        """Of every source's `B.T @ B`, the columns of the fixed effects and the residuals."""
        products, crossed = self.products, self.products.crossed
        grams = np.zeros((products.count, len(self._middle), products.fixed + 1))
        grams[np.unique(products.nested_owner)] = self._sums.grams[:, :, crossed:]
        for index in np.unique(products.crossed_owner):
            rows = self._crossed[products.crossed_owner == index]
            grams[index] = rows.T @ rows[:, crossed:]
        return grams

    @cached_property
    def information(self) -> Array:
        """`trace(P @ G @ P @ H)` for every two of the variances, which is twice their information."""
        traces, squares = self._traces()
        # The residual's entries follow from the others, since `P @ V @ P` is `P`.
        with_residual = traces - squares @ self.ratios
        own = self.df - self.ratios @ (traces + with_residual)
        information = np.block([[own, with_residual], [with_residual[:, None], squares]])
        if own <= _USED_UP * self.df:
            information[0] = information[:, 0] = 0
        return information

    def _traces(self) -> tuple[Array, Array]:
        """Of `Z.T @ P @ Z`: the trace of each source's block, and the sum of squares of every block."""
        products, sums = self.products, self._sums
        inner, outer = (
            np.eye(products.count)[each] for each in (products.nested_owner, products.crossed_owner)
        )
        nested, taken = np.unique(products.nested_owner), self._middle @ sums.grams
        crossed, mixed = self._crossed @ self._to_crossed, inner.T @ sums.with_crossed @ outer
        squares = inner.T @ sums.squares @ inner + mixed + mixed.T + outer.T @ crossed**2 @ outer
        squares[np.ix_(nested, nested)] += np.einsum("iab,jba->ij", taken, taken)

        before = sums.diagonal @ inner + self._crossed.diagonal() @ outer
        traces = sums.diagonal @ inner + crossed.diagonal() @ outer
        traces[nested] -= np.einsum("iaa->i", taken)
        alive = traces > _USED_UP * np.abs(before)
        return traces * alive, squares * np.outer(alive, alive)

    @property
    def sums_of_squares(self) -> Array:
        """`y @ P @ G @ P @ y` for each variance. REML makes them equal `information @ variances`."""
        own = self._with_fixed[:, -1, -1]
        return np.append(self.ss - self.ratios @ own, own)

    @cached_property
    def covariance_slopes(self) -> Array:
        """The derivative of the coefficients' covariance in each variance."""
        own = self.covariance @ self._with_fixed[:, self.products.crossed : -1, :-1] @ self.covariance
        residual = self.covariance - np.tensordot(self.ratios, own, 1)
        return np.concatenate([residual[None], own])

    def variance_slopes(self, rows: Array) -> Array:
        """The same for the variance of each `row @ coefficients`, one in a column."""
        return np.array([quadratic_forms(rows, slope) for slope in self.covariance_slopes])

    def added_covariance(self, doubt: Array) -> Array:
        """What estimating the ratios adds to the covariance (Kackar and Harville 1984).

        `doubt` is the covariance of the ratios.
        """
        products, crossed = self.products, self.products.crossed
        inner, outer, fixed = products.nested_owner, products.crossed_owner, slice(crossed, -1)
        shared = self._crossed[:, fixed]
        added = shared.T @ (self._crossed[:, :crossed] * doubt[np.ix_(outer, outer)]) @ shared
        for own, inverse, rest in self._clusters():
            turned = _transposed(own)
            effects = turned @ rest
            loadings = effects[:, :, fixed].reshape(-1, products.fixed)
            spread = turned @ inverse @ own * doubt[np.ix_(inner, inner)] @ effects[:, :, fixed]
            across = (effects[:, :, :crossed] * doubt[np.ix_(inner, outer)]).reshape(len(loadings), crossed)
            mixed = loadings.T @ (across @ shared)
            added += loadings.T @ spread.reshape(loadings.shape) + mixed + mixed.T
        grams = self._with_fixed[:, :, :-1]
        added -= (_transposed(grams) @ self._middle @ np.tensordot(doubt, grams, 1)).sum(axis=0)
        return np.asarray(self.covariance @ added @ self.covariance)


def _transposed(matrices: Array) -> Array:
    return matrices.transpose(0, 2, 1)


def _inverted(matrices: Array) -> tuple[Array, float]:
    """The inverse of each matrix, and the sum of the logs of the determinants' sizes."""
    if matrices.shape[-1] == 1 and matrices.all():
        return 1 / matrices, float(np.log(np.abs(matrices)).sum())
    return np.asarray(np.linalg.inv(matrices), dtype=float), float(np.linalg.slogdet(matrices)[1].sum())
