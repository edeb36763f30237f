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
    """Under a link, a difference is that between mean predictions over the table's rows.

    `contrasts` has the same comparisons on the scale of the link, and `pairs` their levels.
    """

    def __init__(self, fitted: Fitted, term: Term) -> None:
        self.fitted, self.term = fitted, term
        self.pairs = term_contrasts(fitted.model.layout, term).pairs
        self.contrasts: Estimates = fitted.contrast(term)
        self._matrices: dict[Corner, Array] = {}

    @cached_property
    def values(self) -> Array:
        if not self.fitted.link.ratio:
            return self.contrasts.values
        # Two components cannot both be at their highest, so their product has no difference of means.
        if len(self.fitted.model.layout.components.intersection(self.term)) > 1:
            return np.full(len(self.pairs), np.nan)
        values = [self._difference(index, self.fitted.coefficients) for index in range(len(self.pairs))]
        return np.where(np.isnan(self.contrasts.values), np.nan, values)

    def has_interval(self, index: int) -> bool:
        return self.contrasts.has_interval(index) and bool(np.isfinite(self.values[index]))

    def interval(self, index: int, critical: float) -> Interval:
        """At its ends the coefficients have moved `critical` errors, in the likeliest way to do so."""
        fitted = self.fitted
        if not fitted.link.ratio:
            return self.contrasts.interval(index, critical)
        weights = self._rows[1]
        gradient = np.sum(
            [
                sign * (weights * fitted.link.slope(matrix @ fitted.centre)) @ matrix
                for sign, matrix in self._corners(index)
            ],
            axis=0,
        )
        gradient /= np.abs(gradient).max() or 1.0
        direction = fitted.covariance @ gradient
        reach = critical * fitted.errors(gradient[None], self.term)[0][0] / (direction @ gradient or np.inf)
        low, high = (self._difference(index, fitted.centre + sign * reach * direction) for sign in (-1, 1))
        return spanning(float(self.values[index]), low, high)

    def _difference(self, index: int, coefficients: Array) -> float:
        mean, weights = self.fitted.link.mean, self._rows[1]
        return float(
            sum(sign * weights @ mean(matrix @ coefficients) for sign, matrix in self._corners(index))
        )

    def _corners(self, index: int) -> list[tuple[float, Array]]:
        """The settings that the comparison adds up, each with its sign and the rows' columns there."""
        signs: dict[Corner, float] = {(0,): 0.5, (-1,): 0.5, (None,): -1.0}
        if len(set(self.term)) == len(self.term):
            halved = [prod(each) / 2 ** (len(each) - 1) for each in product((-1, 1), repeat=len(self.term))]
            signs = dict(zip(product(*self.pairs[index]), halved, strict=True))
        for corner in signs.keys() - self._matrices.keys():
            self._matrices[corner] = self.fitted.model.matrix(
                self._rows[0], dict(zip(self.term, corner, strict=False))
            )
        return [(sign, self._matrices[corner]) for corner, sign in signs.items()]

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
