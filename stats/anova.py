"""Least squares, for rows that are independent once any absorbed groups are taken out."""

from functools import cached_property

import numpy as np

from labtrio.stats.fitted import IDENTITY, Fitted, Link, Tested, f_test, quadratic_forms
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.terms import Term

_ROUNDING = 1e-24  # residuals with less than this share of the response's sum of squares are an exact fit


class Fit(Fitted):
    """`residuals` and `ms_within` are those within the absorbed groups, where there are any.

    The intercept is then that of the average group. Where the model weights its rows, `y` is weighted alike.
    """

    def __init__(self, model: Model, y: Array, link: Link = IDENTITY) -> None:
        self.model, self.gram, self.y, self.link = model, model.within, y, link
        self._shifted = _less_shared_digits(y) if model.scale is None else y
        inside = model.centred(self._shifted)
        self._moments = model.transposed_times(inside)
        self.coefficients = self.gram.inverse @ self._moments
        self.residuals = inside - model.centred(model.times(self.coefficients))
        self.ss_total = float(self._shifted.var() * len(y))
        self._nothing = _ROUNDING * float(self._shifted @ self._shifted + 1e-8 * (y @ y))
        self.ss_within = self._beyond_rounding(float(self.residuals @ self.residuals))
        self.ms_within = self.ss_within / model.df_within if model.df_within else 0.0
        if model.absorbed:
            self.coefficients[0] = (model.group_means(y) - model.means @ self.coefficients).mean()
        else:
            self.coefficients += self.gram.inverse @ self.gram.products[0] * (y[0] - self._shifted[0])

    @cached_property
    def covariance(self) -> Array:
        model = self.model
        if not model.absorbed:
            return self.ms_within * self.gram.inverse
        inside = model.within_groups(np.eye(model.width))
        covariance = inside @ self.gram.inverse @ inside.T
        covariance[0, 0] += (1 / model.sizes).mean() / len(model.sizes)
        return self.ms_within * covariance

    def scores(self, term: Term) -> Array:
        """The term's coordinates in an orthonormal basis, so that their squares add up to its SS."""
        return self.adjusted(term).basis.T @ self._moments

    def test(self, term: Term) -> Tested:
        scores = self.scores(term)
        ss, df_error = float(scores @ scores), self.model.df_within
        ratio, p = f_test(ss, len(scores), self.ms_within, df_error)
        return Tested(len(scores), df_error, ratio, p, ss, self.ms_within)

    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        variances = quadratic_forms(rows, self.covariance).clip(min=0)
        return np.sqrt(variances), np.full(len(rows), float(self.model.df_within))

    def sd(self, term: Term) -> float:
        return float(np.sqrt(self.ms_within))

    @cached_property
    def ss_absorbed(self) -> float:
        """The absorbed groups' own sum of squares, after every term."""
        model = self.model
        ungrouped = model.total.inverse @ model.transposed_times(self._shifted)
        between = self._shifted - model.times(ungrouped) - self.residuals
        return self._beyond_rounding(float(between @ between))

    def _beyond_rounding(self, ss: float) -> float:
        return ss if ss > self._nothing else 0.0


def _less_shared_digits(y: Array) -> Array:
    """The values less the first, so that leading digits that all share do not crowd out the rest."""
    shifted: Array = y - y[0]
    if abs(y[0]) > 1e8 * np.ptp(y):
        for decimals in range(12):  # values typed with few decimals get back what binary storage lost
            if (y.round(decimals) == y).all():
                return shifted.round(decimals)
    return shifted
