"""A term's comparisons in the response's own units, whatever the scale on which the model adds up."""

from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from labtrio.schema.base import Interval
from labtrio.schema.lab import stream
from labtrio.stats.contrasts import term_contrasts
from labtrio.stats.fitted import Estimates, Fitted, spanning
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term

_AVERAGE_OVER = 4000  # different rows; a sample of so many stands for more

Corner = tuple[int | None, ...]
"""A level of each of a term's factors, with None for the middle."""


class Differences:
    """Under a link, a difference is that between two mean predictions over the table's rows.

    For an interaction or a square, each of the two is first averaged over its corners on the scale of the
    link. So the difference is nil where the ratio is 1, and points the way that the ratio does.

    `contrasts` has the same comparisons on the scale of the link, and `pairs` their levels.
    """

    def __init__(self, fitted: Fitted, term: Term) -> None:
        self.fitted, self.term = fitted, term
        self.pairs = term_contrasts(fitted.model.layout, term).pairs
        self._contrast_rows = fitted.contrast_rows(term)
        self.contrasts: Estimates = fitted.estimate(self._contrast_rows, term)
        self._matrices: dict[Corner, Array] = {}

    @cached_property
    def values(self) -> Array:
        if not self.fitted.link.ratio:
            return self.contrasts.values
        # Two components cannot both be at their highest, so their product has no difference of means.
        if len(self.fitted.model.layout.components.intersection(self.term)) > 1:
            return np.full(len(self.pairs), np.nan)
        values = [self._difference(self._ends(i), self.fitted.coefficients) for i in range(len(self.pairs))]
        return np.where(np.isnan(self.contrasts.values), np.nan, values)

    def has_interval(self, index: int) -> bool:
        return self.contrasts.has_interval(index) and bool(np.isfinite(self.values[index]))

    def interval(self, index: int, critical: float) -> Interval:
        """At its ends the coefficients have moved `critical` errors, in the likeliest way to do so."""
        fitted = self.fitted
        if not fitted.link.ratio:
            return self.contrasts.interval(index, critical)
        ends, weights = self._ends(index), self._rows[1]
        below, above = ((weights * fitted.link.slope(matrix @ fitted.centre)) @ matrix for matrix in ends)
        gradient = above - below
        gradient /= np.abs(gradient).max() or 1.0
        direction = fitted.covariance @ gradient
        reach = critical * fitted.errors(gradient[None], self.term)[0][0] / (direction @ gradient or np.inf)
        low, high = (self._difference(ends, fitted.centre + sign * reach * direction) for sign in (-1, 1))
        return spanning(float(self.values[index]), low, high)

    def _difference(self, ends: tuple[Array, Array], coefficients: Array) -> float:
        low, high = (self.fitted.link.mean(matrix @ coefficients) for matrix in ends)
        return float(self._rows[1] @ (high - low))

    def _ends(self, index: int) -> tuple[Array, Array]:
        """The rows' columns at the low and the high end of a comparison."""
        corners: dict[Corner, int] = {(0,): 1, (-1,): 1, (None,): -1}
        if len(set(self.term)) == len(self.term):
            signs = map(prod, product((-1, 1), repeat=len(self.term)))
            corners = dict(zip(product(*self.pairs[index]), signs, strict=True))
        low, high = (
            np.mean([self._matrix(corner) for corner in corners if corners[corner] == side], axis=0)
            for side in (-1, 1)
        )
        if self._difference((low, high), self.fitted.coefficients) * self.contrasts.values[index] < 0:
            # A further interaction turns the effect round in some rows, so take the one that is tested.
            middle, half = (low + high) / 2, self._contrast_rows[index] / 2
            return middle - half, middle + half
        return low, high

    def _matrix(self, corner: Corner) -> Array:
        if corner not in self._matrices:
            settings = dict(zip(self.term, corner, strict=False))
            self._matrices[corner] = self.fitted.model.matrix(self._rows[0], settings)
        return self._matrices[corner]

    @cached_property
    def _rows(self) -> tuple[Codes, Array]:
        """One row for each combination of the other columns, with its share of the table."""
        model = self.fitted.model
        own = set(self.term) - model.layout.components
        cells = model.layout.cells(
            dict.fromkeys(name for term in model.terms for name in term if name not in own)
        )
        rows, counts = np.unique(cells, return_index=True)[1], np.bincount(cells)
        if len(rows) > _AVERAGE_OVER:
            some = stream(0, "rows to average").choice(len(rows), _AVERAGE_OVER, replace=False)
            rows, counts = rows[some], counts[some]
        return rows, counts / counts.sum()
