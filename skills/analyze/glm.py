"""Pass/fail and counts: logistic and log-linear models.

Tests are score tests: least squares on the working response of the model without the term. That lets them
use the same error strata as any other analysis, and they survive a group in which every run passes.
"""

import warnings
from dataclasses import dataclass, replace
from itertools import product
from math import pi, sqrt
from typing import Literal

import numpy as np
from scipy.special import expit

from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.skills.analyze.effects import KNOWN
from labtrio.skills.analyze.lines import Estimates, Line, Worked
from labtrio.stats.anova import Fit, Tested, f_test
from labtrio.stats.contrasts import Contrasts, term_contrasts
from labtrio.stats.gram import Gram
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Mask
from labtrio.stats.terms import Term

_MAX_CELLS = 20_000_000  # rows times coefficients
_REFIT_CELLS = 1_000_000  # times the terms; past this, Wald tests agree with score tests and need one fit
_AVERAGE_OVER = 4000  # rows
_FAR = 13.0  # a log rate or log odds this far out stands for "never" or "always"


@dataclass(frozen=True)
class _Problem:
    model: Model
    matrix: Array
    binomial: bool
    weights: Array
    known_variance: bool
    clumping: float = 0.0  # a count's variance is its mean, plus this times the mean squared

    def means(self, linear: Array) -> tuple[Array, Array]:
        """The mean, and its slope, which is also the variance that pure chance gives."""
        mean = expit(linear.clip(-_FAR, _FAR)) if self.binomial else np.exp(linear.clip(-_FAR, 50))
        return mean, mean * (1 - mean) if self.binomial else mean

    def fitted(self, y: Array, without: Mask | None = None) -> Array:
        """The linear predictor at the maximum of the likelihood."""
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        columns = np.arange(self.model.width) if without is None else np.flatnonzero(~without)
        products = self.model.total.products[columns][:, columns]
        gram = Gram(products, products.diagonal())
        matrix = self.matrix[:, columns[gram.kept]]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of separation, which is handled here
            family = families.Binomial() if self.binomial else families.Poisson()
            if self.clumping:
                family = families.NegativeBinomial(alpha=self.clumping)
            problem = GLM(y, matrix, family=family, var_weights=self.weights, hasconst=True)
            try:
                result = problem.fit(maxiter=50, tol=1e-9 * len(y), rtol=1e-9)
            except ValueError:  # the weights overflowed
                result = None
        if result is None or not result.converged:
            raise LabtrioError("the GLM does not converge on this response; try method = 'measured'")
        linear: Array = matrix @ result.params
        return linear

    def working(self, y: Array, linear: Array) -> Fit:
        mean, slope = self.means(linear)
        scale = np.sqrt(self.weights * slope / (1 + self.clumping * mean))
        model = Model(self.model.layout, self.model.factor_terms, scale)
        return Fit(model, scale * (linear + (y - mean) / slope))

    def tested(self, fit: Fit, term: Term) -> Tested:
        tested = fit.test(term)
        if not self.known_variance:
            return tested
        # Fitted chances follow the data, which shrinks the variance: this gives Mantel and Haenszel's test.
        spare = min((self.weights.sum() - self.model.total.rank + tested.df) / self.weights.sum(), 1)
        ratio, p = f_test(tested.ss * spare, tested.df, 1.0, KNOWN)
        return replace(tested, spread=np.eye(tested.df), df_error=KNOWN, F=ratio, p=p)


def glm(fit: Fit, method: Literal["logistic", "counts"], trials: Array | None, averaged: bool) -> Worked:
    """`fit.y` holds shares of `trials`, or 0 and 1, or counts; or their means, where rows were `averaged`."""
    layout, y = fit.model.layout, fit.y
    model = Model(layout, fit.model.factor_terms, np.ones(layout.n))
    if layout.n * model.width > _MAX_CELLS:
        raise LabtrioError(
            f"a GLM of {layout.n:,} rows takes up to {_MAX_CELLS // layout.n:,} coefficients, not "
            f"{model.width:,}; choose a simpler model"
        )
    binomial, independent = method == "logistic", not (model.has_units or averaged)
    known = independent and ((binomial and trials is None) or not model.df_within)
    problem = _Problem(
        model, model.matrix(), binomial, np.ones(layout.n) if trials is None else trials, known
    )
    linear = problem.fitted(y)
    notes = []
    if not (binomial or known) and (
        clumping := _clumping(y, problem.means(linear)[0], layout.n - model.total.rank)
    ):
        problem = replace(problem, clumping=clumping)
        linear = problem.fitted(y)
        notes.append(
            f"The counts scatter beyond chance, so the model is negative binomial (alpha {clumping:.3g})."
        )
    best = steady = problem.working(y, linear)
    separated = bool((np.abs(linear) if binomial else -linear).max() > _FAR - 3)
    refit = layout.n * model.width * len(model.terms) <= _REFIT_CELLS
    if separated or (known and refit):
        # Three quarters of a pass and of a failure for each coefficient keep intervals finite and near 95%.
        extra = 1.5 * model.total.rank / layout.n / problem.weights
        eased = (y + extra / 2) / (1 + extra) if binomial else y + extra / 2
        easing = replace(problem, weights=problem.weights * (1 + extra)) if binomial else problem
        steady = easing.working(eased, easing.fitted(eased))
    if separated:
        notes.append(
            "Some groups have only one outcome, so ratios come from a fit with 0.75 added to each count."
        )
    if known and not (binomial and trials is None):
        notes.append("No rows are left to measure extra scatter, so the tests assume that there is none.")
    covariance = steady.model.total.inverse if known else steady.covariance
    # An effect is standardised on the log scale: by the logistic distribution's SD, or the counts' own.
    sd = pi / sqrt(3) if binomial else float(np.std(y - problem.means(linear)[0]) / y.mean())

    lines, averages = {}, _Averages(problem)
    for term in model.terms:
        at_null = best
        if (refit or separated) and model.total.adjusted(model.spans[term], model.above(term)).df:
            at_null = problem.working(y, problem.fitted(y, model.above(term)))
        tested, around = problem.tested(at_null, term), problem.tested(steady, term)
        if not (tested.df and around.df):
            continue
        if not (known or model.has_units):  # a real effect would inflate the scatter around the smaller model
            ratio, p = f_test(tested.ss, tested.df, best.ms_within, tested.df_error)
            tested = replace(tested, F=ratio, p=p)
        contrasts = term_contrasts(layout, term)
        logs = Estimates.of(around, contrasts)
        if not separated:
            logs = replace(
                Estimates.of(problem.tested(best, term), contrasts), errors=logs.errors, centres=logs.values
            )
        values, _ = averages.differences(term, contrasts, best.coefficients)
        centres, slopes = averages.differences(term, contrasts, steady.coefficients)
        errors = np.sqrt(((slopes @ covariance) * slopes).sum(axis=1).clip(min=0))
        estimates = Estimates(np.where(np.isnan(logs.values), np.nan, values), errors, logs.df, centres)
        lines[term] = Line(tested, contrasts, estimates, sd, logs=logs)
    if independent and not (known or problem.clumping):
        notes.append(
            f"The variance is {best.ms_within:.3g} times that of pure chance, and the tests allow for it."
        )
    return Worked(method, best, lines, notes=notes)


def _clumping(y: Array, means: Array, df: int) -> float:
    """The negative binomial's alpha at which the residuals are as large as they should be."""
    squares, alpha = (y - means) ** 2 / means, 0.0
    for _ in range(50):  # Newton's steps, which rise to the root from below
        shares = squares / (1 + alpha * means)
        if not df or (excess := shares.sum() - df) < 1e-6 * df:
            break
        alpha += float(excess / (shares @ (means / (1 + alpha * means))))
    return alpha


class _Averages:
    """Mean responses with a term's factors set to given levels and all else as it was in the rows."""

    def __init__(self, problem: _Problem) -> None:
        self.problem, layout = problem, problem.model.layout
        cells = layout.cells([*layout.factors, *layout.nuisance])
        rows, weights = np.unique(cells, return_index=True)[1], np.bincount(cells, problem.weights)
        if len(rows) > _AVERAGE_OVER:
            some = stream(0, "rows to average").choice(len(rows), _AVERAGE_OVER, replace=False)
            rows, weights = rows[some], weights[some]
        self.weights, self.rows = weights / weights.sum(), rows

    def differences(self, term: Term, contrasts: Contrasts, coefficients: Array) -> tuple[Array, Array]:
        """Each contrast in the response's units, and its gradient in the coefficients."""
        known: dict[tuple[int | None, ...], Array] = {}

        def at(*levels: int | None) -> Array:
            if levels not in known:
                matrix = self.problem.model.matrix(self.rows, dict(zip(term, levels, strict=False)))
                mean, slope = self.problem.means(matrix @ coefficients)
                known[levels] = np.append(self.weights @ mean, (self.weights * slope) @ matrix)
            return known[levels]

        if len(set(term)) < len(term):
            rows = np.array([(at(0) + at(-1)) / 2 - at(None)])
        else:
            signs = np.array([np.prod(each) for each in product((-1, 1), repeat=len(term))]) / 2 ** (
                len(term) - 1
            )
            rows = np.array(
                [signs @ [at(*corner) for corner in product(*pairs)] for pairs in contrasts.pairs]
            )
        return rows[:, 0], rows[:, 1:]
