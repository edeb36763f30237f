"""The algebra of restricted maximum likelihood (REML), on cross-products alone.

The rows' covariance is `V = I + sum(ratio * Z @ Z.T)` times the residual variance, with one `Z` for each
source of scatter, and `P` is `inv(V)` with the fixed effects projected out (Harville 1977).

The sources that are nested in one grouping make `V` block diagonal, so they are eliminated cluster by
cluster. The others, which are crossed with it, are dense columns beside the fixed effects.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csc_array

from labtrio.schema.errors import LabtrioError
from labtrio.stats.fitted import quadratic_forms
from labtrio.stats.layout import is_constant_within
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.strata import Source

_MOST_OPERATIONS = 1e11  # in one step of the fit, which then takes about ten seconds
_MOST_CELLS = 60_000_000  # in any one array
_USED_UP = 1e-9  # a source with less than this share of its information left is part of the fixed effects


class CrossProducts:
    """Of the weighted columns: the nested sources', the crossed sources', the fixed effects' and `y`.

    `nested` and `across` have one matrix for each cluster, padded with zeros to one size: its own columns
    with one another, and with all the rest. `dense` has the rest with one another.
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
        self.owner = np.concatenate([np.tile(self.nested_owner, self.clusters), self.crossed_owner])

        # A source's part in each row: the number of its column, and the value there.
        inner = [(places[i] + np.searchsorted(self.nested_owner, i), sources[i].values) for i in places]
        stacked = [(clusters * self.size + columns, values) for columns, values in inner]
        outer = [
            (sources[i].codes + np.searchsorted(self.crossed_owner, i), sources[i].values) for i in crossed
        ]
        columns, height = np.column_stack([matrix, y]), self.clusters * self.size
        self.nested = self._sparse(stacked, height, inner, self.size).reshape(self.clusters, self.size, -1)
        across = [self._sparse(stacked, height, outer, self.crossed), self._mixed(stacked, height, columns)]
        self.across = np.hstack(across).reshape(self.clusters, self.size, -1)
        corner = self._mixed(outer, self.crossed, columns)
        self.dense = np.block(
            [
                [self._sparse(outer, self.crossed, outer, self.crossed), corner],
                [corner.T, (columns.T * weights) @ columns],
            ]
        )

    def _sparse(
        self, left: list[tuple[Codes, Array]], height: int, right: list[tuple[Codes, Array]], width: int
    ) -> Array:
        products = np.zeros(height * width)
        for rows, row_values in left:
            for columns, column_values in right:
                each = self._weights * row_values * column_values
                products += np.bincount(rows * width + columns, each, height * width)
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
            order = np.argsort(cluster_of, kind="stable")
            place = np.empty_like(order)
            place[order] = np.arange(source.count) - np.searchsorted(cluster_of[order], cluster_of[order])
            places[index] = place[source.codes]
    return clusters, places


def _cost(clusters: Codes, places: dict[int, Codes], sources: Sequence[Source], fixed: int) -> float:
    """About how many operations one step takes; infinite if it would not fit in memory."""
    count = float(clusters.max() + 1)
    size = float(sum(each.max() + 1 for each in places.values()))
    dense = fixed + float(sum(source.count for index, source in enumerate(sources) if index not in places))
    if max(count * size * max(size, dense), dense**2) > _MOST_CELLS:
        return np.inf
    return count * size * (size + dense) ** 2 + dense**3


class Weighted:
    """Generalised least squares at given `ratios` of each source's variance to the residual's."""

    def __init__(self, products: CrossProducts, ratios: Array) -> None:
        self.products, self.ratios = products, ratios
        crossed, width = products.crossed, len(products.dense)

        # Take out the nested sources, by Woodbury's identity within each cluster.
        inner = ratios[products.nested_owner]
        damping, inner_log_det = _inverted(np.eye(products.size) + products.nested * inner)
        self._nested = damping @ products.nested
        across = (damping @ products.across).reshape(-1, width)
        dense = products.dense - (products.across * inner[:, None]).reshape(-1, width).T @ across

        # Then the crossed sources, in the same way.
        outer = ratios[products.crossed_owner]
        damping, outer_log_det = _inverted(np.eye(crossed) + dense[:crossed, :crossed] * outer)
        shrinking = outer[:, None] * damping
        random = np.vstack([across, dense[:crossed]])
        self._with_crossed = random[:, :crossed]
        taken = shrinking @ dense[:crossed, crossed:]
        with_fixed = random[:, crossed:] - self._with_crossed @ taken
        fixed = dense[crossed:, crossed:] - dense[crossed:, :crossed] @ taken

        self.covariance: Array
        self.covariance, fixed_log_det = _inverted(fixed[:-1, :-1])
        self.coefficients = self.covariance @ fixed[:-1, -1]
        self.df = products.n - products.fixed
        self.ss = max(float(fixed[-1, -1] - fixed[-1, :-1] @ self.coefficients), 0.0)
        self.deviance = inner_log_det + outer_log_det + fixed_log_det + self.df * np.log(self.ss or 1.0)
        self._with_fixed: Array = with_fixed[:, :-1]
        self._with_residuals = with_fixed[:, -1] - self._with_fixed @ self.coefficients
        self._middle = block_diag(shrinking, self.covariance) if crossed else self.covariance

    @property
    def variances(self) -> Array:
        """The residual's, and then each source's."""
        return np.asarray(np.append(1.0, self.ratios) * self.ss / max(self.df, 1))

    @cached_property
    def _low_rank(self) -> tuple[Array, Array]:
        """`left @ right.T` is what the crossed sources and the fixed effects take out of `Z.T @ P @ Z`."""
        right = np.hstack([self._with_crossed, self._with_fixed])
        return right @ self._middle, right

    @cached_property
    def _members(self) -> list[Codes]:
        return [np.flatnonzero(self.products.owner == index) for index in range(self.products.count)]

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
        products, (left, right) = self.products, self._low_rank
        height, shape = products.clusters * products.size, (products.clusters, products.size, -1)
        inner, outer = (
            np.eye(products.count)[each] for each in (products.nested_owner, products.crossed_owner)
        )

        taken = left[:height].reshape(shape) @ right[:height].reshape(shape).transpose(0, 2, 1)
        squares = inner.T @ (self._nested * (self._nested - 2 * taken)).sum(axis=0) @ inner
        grams = {i: right[self._members[i]].T @ left[self._members[i]] for i in set(products.nested_owner)}
        for i, one in grams.items():
            for j, other in grams.items():
                squares[i, j] += (one * other.T).sum()

        crossed = (self._with_crossed - left @ right[height:].T) ** 2
        mixed = inner.T @ crossed[:height].reshape(*shape[:2], products.crossed).sum(axis=0) @ outer
        squares += mixed + mixed.T + outer.T @ crossed[height:] @ outer

        diagonal = np.append(self._nested.diagonal(axis1=1, axis2=2), self._with_crossed[height:].diagonal())
        before = np.bincount(products.owner, diagonal)
        traces = before - np.bincount(products.owner, (left * right).sum(axis=1))
        alive = traces > _USED_UP * np.abs(before)
        return traces * alive, squares * np.outer(alive, alive)

    @property
    def sums_of_squares(self) -> Array:
        """`y @ P @ G @ P @ y` for each variance. REML makes them equal `information @ variances`."""
        own = np.bincount(self.products.owner, self._with_residuals**2)
        return np.append(self.ss - self.ratios @ own, own)

    @cached_property
    def _loadings(self) -> Array:
        """How much each random effect moves each coefficient."""
        return self._with_fixed @ self.covariance

    @cached_property
    def covariance_slopes(self) -> Array:
        """The derivative of the coefficients' covariance in each variance."""
        own = np.array([self._loadings[rows].T @ self._loadings[rows] for rows in self._members])
        residual = self.covariance - np.tensordot(self.ratios, own, 1)
        return np.concatenate([residual[None], own])

    def variance_slopes(self, rows: Array) -> Array:
        """The same for the variance of each `row @ coefficients`, one in a column."""
        return np.array([quadratic_forms(rows, slope) for slope in self.covariance_slopes])

    def added_covariance(self, doubt: Array) -> Array:
        """What estimating the ratios adds to the covariance (Kackar and Harville 1984).

        `doubt` is the covariance of the ratios.
        """
        products, (left, right) = self.products, self._low_rank
        height, added = products.clusters * products.size, np.zeros_like(self.covariance)
        for index in range(products.count):
            own = self._loadings * (products.owner == index)[:, None]
            inner = self._nested @ own[:height].reshape(products.clusters, products.size, -1)
            spread = np.vstack([inner.reshape(height, -1), self._with_crossed[:height].T @ own[:height]])
            spread += self._with_crossed @ own[height:] - left @ (right.T @ own)
            added += (self._loadings.T * doubt[products.owner, index]) @ spread
        return added


def _inverted(matrices: Array) -> tuple[Array, float]:
    """The inverse of each matrix, and the sum of the logs of the determinants' sizes."""
    if matrices.shape[-1] == 1 and matrices.all():
        return 1 / matrices, float(np.log(np.abs(matrices)).sum())
    return np.asarray(np.linalg.inv(matrices), dtype=float), float(np.linalg.slogdet(matrices)[1].sum())
