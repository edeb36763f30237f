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
from labtrio.stats.matrix import Array
from labtrio.stats.rates import two_rates_p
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

    @property
    def refits(self) -> bool:
        """Whether the table is small enough to be fitted again without each term."""
        return self.matrix.size * len(self.model.terms) <= _REFIT_CELLS

    def means(self, linear: Array) -> tuple[Array, Array]:
        """The mean, and its slope, which is also the variance that pure chance gives."""
        mean = expit(linear.clip(-_FAR, _FAR)) if self.binomial else np.exp(linear.clip(-_FAR, 50))
        return mean, mean * (1 - mean) if self.binomial else mean

    def fitted(self, y: Array, without: Term | None = None) -> Array:
        """The linear predictor at the maximum of the likelihood, perhaps without a term."""
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        columns = np.eye(self.model.width)
        if without:
            columns = self.model.recoding(without)[:, ~self.model.above(without)]
        products = columns.T @ self.model.total.products @ columns
        matrix = self.matrix @ columns[:, Gram(products, products.diagonal()).kept]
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
    problem, y = _problem(fit.model, method, trials, averaged), fit.y
    linear = problem.fitted(y)
    if not (problem.binomial or problem.known_variance):
        df = len(y) - problem.model.total.rank
        problem = replace(problem, clumping=_clumping(y, problem.means(linear)[0], df))
        linear = problem.fitted(y) if problem.clumping else linear
    solution = _solved(problem, y, linear)
    averages = _Averages(problem)
    lines = {term: line for term in problem.model.terms if (line := _line(solution, term, averages))}
    notes = _notes(solution, independent=not (problem.model.has_units or averaged), single=trials is None)
    return Worked(method, solution.best, lines, notes=notes)


def _problem(plain: Model, method: str, trials: Array | None, averaged: bool) -> _Problem:
    layout = plain.layout
    model = Model(layout, plain.factor_terms, np.ones(layout.n))
    if layout.n * model.width > _MAX_CELLS:
        raise LabtrioError(
            f"a GLM of {layout.n:,} rows takes up to {_MAX_CELLS // layout.n:,} coefficients, not "
            f"{model.width:,}; choose a simpler model"
        )
    binomial, independent = method == "logistic", not (model.has_units or averaged)
    known = independent and ((binomial and trials is None) or not model.df_within)
    return _Problem(model, model.matrix(), binomial, np.ones(layout.n) if trials is None else trials, known)


@dataclass(frozen=True)
class _Solution:
    """`best` is the working fit at the maximum. `steady` gives the intervals, and is finite in any case.

    `separated` says that some group has only one outcome. `sd` standardises effects on the log scale.
    """

    problem: _Problem
    y: Array
    best: Fit
    steady: Fit
    separated: bool
    sd: float


def _solved(problem: _Problem, y: Array, linear: Array) -> _Solution:
    best = steady = problem.working(y, linear)
    separated = bool((np.abs(linear) if problem.binomial else -linear).max() > _FAR - 3)
    if separated or (problem.known_variance and problem.refits):
        # Three quarters of a pass and of a failure for each coefficient keep intervals finite and near 95%.
        extra = 1.5 * problem.model.total.rank / len(y) / problem.weights
        easing, eased = problem, y + extra / 2
        if problem.binomial:
            easing, eased = replace(problem, weights=problem.weights * (1 + extra)), eased / (1 + extra)
        steady = easing.working(eased, easing.fitted(eased))
    logistic_sd = pi / sqrt(3)
    sd = logistic_sd if problem.binomial else float(np.std(y - problem.means(linear)[0]) / y.mean())
    return _Solution(problem, y, best, steady, separated, sd)


def _score_test(solution: _Solution, term: Term) -> Tested:
    problem, at_null = solution.problem, solution.best
    if (problem.refits or solution.separated) and problem.model.overall(term).df:
        at_null = problem.working(solution.y, problem.fitted(solution.y, without=term))
    tested = problem.tested(at_null, term)
    if problem.binomial and problem.known_variance and _is_two_groups(problem.model):
        return replace(tested, p=_two_groups_p(solution, term))
    if problem.known_variance or problem.model.has_units:
        return tested
    # A real effect would inflate the scatter around the smaller model.
    ratio, p = f_test(tested.ss, tested.df, solution.best.ms_within, tested.df_error)
    return replace(tested, F=ratio, p=p)


def _is_two_groups(model: Model) -> bool:
    return len(model.terms) == 1 and len(model.layout.columns[model.terms[0][0]].levels) == 2


def _two_groups_p(solution: _Solution, term: Term) -> float:
    groups, weights = solution.problem.model.layout.columns[term[0]].codes, solution.problem.weights
    passes, trials = (
        np.bincount(groups, each).round().astype(int) for each in (solution.y * weights, weights)
    )
    return two_rates_p((passes[0], passes[1]), (trials[0], trials[1]))


def _line(solution: _Solution, term: Term, averages: "_Averages") -> Line | None:
    problem, best, steady = solution.problem, solution.best, solution.steady
    tested, around = _score_test(solution, term), problem.tested(steady, term)
    if not (tested.df and around.df):
        return None
    contrasts = term_contrasts(problem.model.layout, term)
    logs = Estimates.of(around, contrasts)
    if not solution.separated:
        values = Estimates.of(problem.tested(best, term), contrasts).values
        logs = replace(logs, values=values, centres=logs.values)
    values, _ = averages.differences(term, contrasts, best.coefficients)
    centres, slopes = averages.differences(term, contrasts, steady.coefficients)
    covariance = steady.model.total.inverse if problem.known_variance else steady.covariance
    errors = np.sqrt(((slopes @ covariance) * slopes).sum(axis=1).clip(min=0))
    # Two components cannot both be at their highest, so their product has no difference of means.
    no_effect = np.isnan(logs.values) | (len(problem.model.layout.components.intersection(term)) > 1)
    estimates = Estimates(np.where(no_effect, np.nan, values), errors, logs.df, centres)
    return Line(tested, contrasts, estimates, solution.sd, logs=logs)


def _notes(solution: _Solution, independent: bool, single: bool) -> list[str]:
    problem, notes = solution.problem, []
    if problem.clumping:
        notes.append(
            "The counts scatter beyond chance, so the model is negative binomial "
            f"(alpha {problem.clumping:.3g})."
        )
    if solution.separated:
        notes.append(
            "Some groups have only one outcome, so ratios come from a fit with 0.75 added to each count."
        )
    if problem.known_variance and not (problem.binomial and single):
        notes.append("No rows are left to measure extra scatter, so the tests assume that there is none.")
    if independent and not (problem.known_variance or problem.clumping):
        dispersion = solution.best.ms_within
        notes.append(
            f"The variance is {dispersion:.3g} times that of pure chance, and the tests allow for it."
        )
    return notes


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
