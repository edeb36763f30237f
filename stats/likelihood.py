"""Any `Family`, by maximum likelihood.

Near the maximum, a likelihood is weighted least squares on a working response. So the linear fitters do the
rest: least squares for independent rows, and REML for rows in units, which gives population-averaged effects
(marginal quasi-likelihood; Breslow and Clayton 1993). Tests are score tests, which take the working response
of the model without the term, and so survive a group in which every run passes. Where the scatter is a
parameter of the fit, independent rows get likelihood-ratio tests.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.stats.anova import Fit
from labtrio.stats.families.base import Family, Slopes
from labtrio.stats.fitted import KNOWN, Estimates, Fitted, Tested, f_test, quadratic_forms
from labtrio.stats.gram import Gram
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.mixed import Mixed, is_mixed
from labtrio.stats.terms import Term

_MOST_CELLS = 20_000_000  # rows times coefficients
_REFIT_CELLS = 1_000_000  # times the terms; past this, Wald tests agree with score tests and need one fit
_MOST_STEPS, _MOST_HALVINGS, _MOST_REFINEMENTS = 100, 30, 10
_SETTLED = 1e-10  # the squared length of a step, in standard errors
_STILL_MOVING = 0.01  # in SDs of a typical row; only an estimate that is infinite moves so once settled
_LEAST_WEIGHT = 1e-6  # as a share of the mean, so that rows at "never" or "always" keep the model's rank
_UNBOUNDED = 20  # an error that grows so many times is finite only because the fit was stopped
MADE_UP_CASES = 1.5  # for each coefficient; so many keep intervals finite and near 95% in simulations


@dataclass(frozen=True)
class Maximum:
    """`separated` says that some coefficient runs off to infinity, as for a group with only one outcome."""

    family: Family
    linear: Array
    shape: Array
    log_likelihood: float
    covariance: Array
    separated: bool


def maximise(family: Family, matrix: Array) -> Maximum:
    """Newton's method with halved steps, for a matrix of full rank."""
    guess, shape = family.start()
    weights = family.expected_weights(guess, shape, matrix)
    linear = matrix @ np.linalg.solve((matrix.T * weights) @ matrix, (weights * guess) @ matrix)
    slopes, width = family.slopes(linear, shape), matrix.shape[1]
    for _ in range(_MOST_STEPS):
        gradient = np.append(slopes.scores @ matrix, slopes.shape_scores)
        covariance = _positive_inverse(_information(slopes, matrix))
        step = covariance @ gradient
        move = matrix @ step[:width]
        if gradient @ step < _SETTLED:
            break
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            with np.errstate(all="ignore"):
                trial = family.slopes(linear + share * move, shape + share * step[width:])
            if trial.log_likelihood >= slopes.log_likelihood - 1e-13 * abs(slopes.log_likelihood):
                break
        else:
            break
        linear, shape, slopes = linear + share * move, shape + share * step[width:], trial
    separated = bool(np.abs(move).max() * np.sqrt(max(weights.mean(), slopes.weights.mean())) > _STILL_MOVING)
    return Maximum(family, linear, shape, slopes.log_likelihood, covariance[:width, :width], separated)


def _information(slopes: Slopes, matrix: Array) -> Array:
    own = (matrix.T * slopes.weights) @ matrix
    if slopes.cross is None:
        return own
    cross = matrix.T @ slopes.cross
    return np.block([[own, cross], [cross.T, slopes.shape_information]])


def _positive_inverse(information: Array) -> Array:
    """Far from the maximum the likelihood may curve the wrong way, and a step has to climb all the same."""
    scale = 1 / np.sqrt(np.abs(information.diagonal()).clip(min=1e-300))
    sizes, directions = np.linalg.eigh(information * np.outer(scale, scale))
    return np.asarray((directions / np.abs(sizes).clip(min=1e-14)) @ directions.T * np.outer(scale, scale))


class Likelihood(Fitted):
    """`maximum` gives the estimates, and an eased fit those that would be infinite.

    Where results are few or all alike, `centre` and `covariance` are the eased fit's too. That keeps the
    interval for a difference between chances near 95%, as in Agresti and Caffo (2000).
    """

    def __init__(self, model: Model, family: Family) -> None:
        layout, self.in_units = model.layout, is_mixed(model)
        self.model = model if self.in_units else Model(layout, model.factor_terms, np.ones(layout.n))
        if layout.n * self.model.width > _MOST_CELLS:
            raise LabtrioError(
                f"{family.title} of {layout.n:,} rows takes up to {_MOST_CELLS // layout.n:,} coefficients, "
                f"not {self.model.width:,}; choose a simpler model"
            )
        self._matrix, self._kept = self.model.matrix(), self.model.total.kept
        self._df = layout.n - len(self._kept)
        self.maximum = self._maximum(family)
        self.family, self.separated = self.maximum.family, self.maximum.separated
        if self.separated and self.family.scatter == "extra" and not self.in_units:
            self._df = self._df_that_can_scatter()
        self.known_variance = not self.in_units and (self.family.scatter == "known" or not self._df)
        self._refits = self._matrix.size * len(self.model.terms) <= _REFIT_CELLS
        self.working = self._working(self.maximum)
        self._steady, self._steady_working = self.maximum, self.working
        eased = self.family.eased(MADE_UP_CASES * len(self._kept) / layout.n)
        few_passes = self._refits and self.known_variance and not self.maximum.shape.size
        if eased and (self.separated or few_passes):
            self._steady = maximise(eased, self._matrix[:, self._kept])
            self._steady_working = self._working(self._steady)
        self.gram, self.coefficients = self._steady_working.gram, self.working.coefficients
        self.link = self.family.link(self.maximum.shape)

    def _maximum(self, family: Family) -> Maximum:
        maximum = maximise(family, self._matrix[:, self._kept])
        # In units, REML finds the extra scatter.
        for _ in range(0 if self.in_units or not self._df else _MOST_REFINEMENTS):
            if not (refined := maximum.family.refined(maximum.linear, maximum.shape)):
                break
            maximum = maximise(refined, self._matrix[:, self._kept])
        return maximum

    def _df_that_can_scatter(self) -> int:
        """A group of nothing but zeros fits exactly, and would make the others' scatter look too small."""
        weights = self.family.expected_weights(self.maximum.linear, self.maximum.shape, self._matrix)
        rows = self._matrix[weights > _LEAST_WEIGHT * weights.max()]
        products = rows.T @ rows
        return len(rows) - Gram(products, products.diagonal()).rank

    def _working(self, at: Maximum) -> Fit | Mixed:
        weights = at.family.expected_weights(at.linear, at.shape, self._matrix)
        weights = weights.clip(min=_LEAST_WEIGHT * weights.mean() or 1e-300)
        response = at.linear + at.family.slopes(at.linear, at.shape).scores / weights
        if self.in_units:
            return Mixed(self.model, response, weights=weights)
        scale = np.sqrt(weights)
        return Fit(Model(self.model.layout, self.model.factor_terms, scale), scale * response)

    @property
    def centre(self) -> Array:
        return self._steady_working.coefficients

    @property
    def dispersion(self) -> float:
        """How many times the likelihood's own variances the tests and intervals use, for independent rows."""
        if self.known_variance or isinstance(self.working, Mixed):
            return 1.0
        return (self.working.ss_within if self.family.scatter == "extra" else self.model.layout.n) / self._df

    @cached_property
    def covariance(self) -> Array:
        return self._steady_working.covariance if self.in_units else self.dispersion * self._own_covariance

    @cached_property
    def _own_covariance(self) -> Array:
        covariance = np.zeros((self.model.width,) * 2)
        covariance[np.ix_(self._kept, self._kept)] = self._steady.covariance
        return covariance

    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        return self._errors_at(self._steady, self._steady_working, rows)

    def _errors_at(self, fit: Maximum, working: Fit | Mixed, rows: Array) -> tuple[Array, Array]:
        if self.in_units:
            return working.errors(rows, None)
        variances = self.dispersion * quadratic_forms(rows[:, self._kept], fit.covariance)
        return np.sqrt(variances.clip(min=0)), np.full(len(rows), KNOWN if self.known_variance else self._df)

    def estimate(self, rows: Array, term: Term | None = None) -> Estimates:
        values = rows @ self.coefficients
        errors, df = self._errors_at(self.maximum, self.working, np.nan_to_num(rows))
        if not self.separated:
            return Estimates(values, errors, df)
        if self._steady is self.maximum:
            return self._least_sizes(rows, Estimates(values, errors, df))
        eased_errors, eased_df = self.errors(np.nan_to_num(rows), term)
        infinite = errors > _UNBOUNDED * eased_errors
        return Estimates(
            np.where(infinite, rows @ self.centre, values),
            np.where(infinite, eased_errors, errors),
            np.where(infinite, eased_df, df),
        )

    def _least_sizes(self, rows: Array, found: Estimates) -> Estimates:
        """Against a group that is censored whole, there is only the least size that its limits give."""
        layout = self.model.layout
        at_limits = Fit(Model(layout, self.model.factor_terms, np.ones(layout.n)), self.family.y)
        sd = self.family.sd(self.maximum.linear, self.maximum.shape)
        if_measured = sd**2 * quadratic_forms(rows, at_limits.gram.inverse)
        infinite = quadratic_forms(rows, self._own_covariance) > _UNBOUNDED**2 * if_measured
        values = np.where(infinite, rows @ at_limits.coefficients, found.values)
        return Estimates(values, np.where(infinite, 0.0, found.errors), found.df)

    def sd(self, term: Term) -> float:
        return 0.0 if self._steady.separated else self.family.sd(self.maximum.linear, self.maximum.shape)

    def test(self, term: Term) -> Tested:
        at_null = self.working
        if (self._refits or self.separated) and self.adjusted(term).df:
            without = maximise(self.family, self._columns(term, with_own=False))
            if self.by_likelihood_ratio:
                return self._likelihood_ratio(term, without)
            at_null = self._working(without)
        tested = at_null.test(term)
        if self.known_variance and tested.df:
            return self._against_chance(tested, term)
        if isinstance(self.working, Fit) and self.family.scatter == "extra":
            # A real effect would inflate the scatter around the smaller model.
            ratio, p = f_test(tested.ss or 0.0, tested.df, self.dispersion, self._df)
            return Tested(tested.df, self._df, ratio, p)
        return replace(tested, ss=None, ms_error=None)

    @property
    def by_likelihood_ratio(self) -> bool:
        return self.family.scatter == "fitted" and not (self.in_units or self.known_variance)

    def _likelihood_ratio(self, term: Term, without: Maximum) -> Tested:
        """On the scale at which it is the usual F test, if nothing is censored."""
        columns = self._columns(term, with_own=True)
        full = self.maximum if columns.shape[1] == len(self._kept) else maximise(self.family, columns)
        gain = 2 * (full.log_likelihood - without.log_likelihood) / self.model.layout.n
        df = self.adjusted(term).df
        return Tested(df, self._df, *f_test(float(np.expm1(gain)), df, 1 / self._df, self._df))

    def _against_chance(self, tested: Tested, term: Term) -> Tested:
        # Fitted chances follow the data, which shrinks the variance: this gives Mantel and Haenszel's test.
        cases = max(self.family.cases, self.family.sizes.sum())
        spare = 1 - (len(self._kept) - tested.df) / cases
        ratio, p = f_test((tested.ss or 0.0) * spare, tested.df, 1.0, KNOWN)
        column = self.model.layout.columns[term[0]]
        if len(self.model.terms) == 1 and len(column.levels) == 2:
            p = self.family.two_groups_p(column.codes) or p
        return Tested(tested.df, KNOWN, ratio, p)

    def _columns(self, term: Term, with_own: bool) -> Array:
        """Independent columns for the model without the interactions that hold the term."""
        kept = ~self.model.above(term)
        kept[self.model.spans[term]] = with_own
        columns = self.model.recoding(term)[:, kept]
        products = columns.T @ self.model.total.products @ columns
        return self._matrix @ columns[:, Gram(products, products.diagonal()).kept]
