"""Mixed models by REML, with the tests and degrees of freedom of Kenward and Roger (1997)."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.stats.fitted import IDENTITY, KNOWN, Fitted, Link, Tested, f_test, quadratic_forms
from labtrio.stats.gram import Gram
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Mask
from labtrio.stats.reml import CrossProducts, Weighted
from labtrio.stats.strata import Source, sources
from labtrio.stats.terms import Term

_MOST_CELLS = 50_000_000  # rows times coefficients
_MOST_STEPS, _MOST_HALVINGS = 100, 12
_SETTLED = 1e-8  # the squared length of a step, in standard errors
_LARGEST_RATIO = 1e10  # beyond this, rounding swamps the residual variance
_ROUNDING = 1e-24  # residuals with less than this share of the response's sum of squares are an exact fit
_UNEVEN = 0.4  # the SD of the groups' sizes over their mean; losing a quarter of duplicates gives less
_WORTH_A_VARIANCE = 1.64  # in deviance: a test at 20%, as Matuschek and others (2017) advise
_MANY_GROUPS = 5000  # with so many for each variance, its doubt adds next to nothing to a standard error
_FEWEST_DF_TO_SCALE = 4.5  # the scaling of F matches its variance, which is infinite up to 4 df


class Mixed(Fitted):
    """`weights` are inversely proportional to the rows' residual variances.

    With `ratios`, the sources' variances are taken as given, which is all that power needs.
    """

    def __init__(
        self,
        model: Model,
        y: Array,
        link: Link = IDENTITY,
        weights: Array | None = None,
        ratios: dict[str, float] | None = None,
    ) -> None:
        if model.layout.n * model.width > _MOST_CELLS:
            raise LabtrioError(
                f"with units, {model.layout.n:,} rows take up to {_MOST_CELLS // model.layout.n:,} "
                f"coefficients, not {model.width:,}; choose a simpler model"
            )
        self.model, self.gram, self.link, self.y = model, model.total, link, y
        # Fitting what least squares leaves keeps a large mean from costing digits.
        unweighted = self.gram.inverse @ model.transposed_times(y - y[0])
        left = y - y[0] - model.times(unweighted)
        left *= left @ left > _ROUNDING * (y @ y)
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        runs = _Runs(model.matrix()[:, self.gram.kept], left, weights)
        self.sources, start = _distinct(runs, sources(model))
        anova = _by_strata(start) if ratios is None else None
        self.balanced = anova is not None
        if ratios is not None:
            self._fit = Weighted(
                start.products, np.array([ratios.get(each.role, 0.0) for each in self.sources])
            )
        elif anova:
            self._fit = anova
        else:
            self.sources, self._fit = _parsimonious(runs, self.sources, _bounded(start))
        self._scale = float(self._fit.variances[0]) if ratios is None else 1.0
        self.coefficients = unweighted + self.gram.inverse @ self.gram.products[0] * y[0]
        self.coefficients[self.gram.kept] += self._fit.coefficients

    @property
    def by_strata(self) -> bool:
        """Whether a stratum scatters less than one below it, so that the tests are an ANOVA's only."""
        return bool(self._fit.ratios.min() < 0)

    @cached_property
    def components(self) -> Weighted:
        """The fit at which no variance is negative, which is the one to report."""
        if not self.by_strata:
            return self._fit
        return _bounded(Weighted(self._fit.products, self._fit.ratios.clip(min=0)))

    @property
    def variance_names(self) -> list[str]:
        return ["residual", *(source.name for source in self.sources)]

    @property
    def per_unit_of_slope(self) -> Array:
        """What turns each fitted variance into one in the units of the table's own columns."""
        return np.array([1.0, *(source.slope_unit**-2 for source in self.sources)])

    @property
    def variances(self) -> Array:
        return self.components.variances * self.per_unit_of_slope

    @cached_property
    def _information(self) -> Gram:
        return _gram(self._fit.information)

    @cached_property
    def covariance(self) -> Array:
        covariance, kept = np.zeros((self.model.width,) * 2), np.ix_(self.gram.kept, self.gram.kept)
        covariance[kept] = self._fit.covariance
        if min(source.count for source in self.sources) < _MANY_GROUPS:
            to_ratios = np.column_stack([-self._fit.ratios, np.eye(len(self.sources))])
            doubt = to_ratios @ (2 * self._information.inverse) @ to_ratios.T
            covariance[kept] += 2 * self._fit.added_covariance(doubt)
        return self._scale * covariance

    def spread(self, term: Term) -> Array:
        """The covariance of the term's scores if the variances were known, over the residual variance."""
        rows = self.hypothesis(term)[:, self.gram.kept]
        return rows @ self._fit.covariance @ rows.T

    def test(self, term: Term) -> Tested:
        rows = self.hypothesis(term)
        if not (df := len(rows)):
            return Tested(0, 0, None, None)
        scores, known = rows @ self.coefficients, self.spread(term)
        inside = rows[:, self.gram.kept]
        slopes = np.linalg.solve(known, inside @ self._fit.covariance_slopes @ inside.T)
        traces = np.trace(slopes, axis1=1, axis2=2)
        if self._lack_error_within(rows).any() or not self._has_error(traces[:, None] / df)[0]:
            return Tested(df, 0, None, None, float(scores @ scores))
        doubt = 2 * self._information.inverse
        df_error, scaling = _matched_f(
            df, traces @ doubt @ traces, np.einsum("ij,iab,jba", doubt, slopes, slopes)
        )
        if not self._scale:
            return Tested(df, df_error, None, None, float(scores @ scores), 0.0)
        wald = scaling * float(scores @ np.linalg.solve(rows @ self.covariance @ rows.T, scores))
        ratio, p = f_test(wald, df, 1.0, df_error)
        ms_error = self._scale * float(np.trace(known)) / df
        return Tested(df, df_error, ratio, p, wald * ms_error, ms_error)

    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        inside = rows[:, self.gram.kept]
        variances = quadratic_forms(inside, self._fit.covariance).clip(min=1e-300)
        slopes = self._fit.variance_slopes(inside) / variances
        doubt = quadratic_forms(slopes.T, self._information.inverse)
        has_error = self._has_error(slopes) & ~self._lack_error_within(rows)
        df = np.where(has_error, 1 / doubt.clip(1 / KNOWN, 1), 0.0)  # Satterthwaite's
        return np.sqrt(quadratic_forms(rows, self.covariance).clip(min=0)), df.round(9)

    def _lack_error_within(self, rows: Array) -> Mask:
        """Which estimates draw on comparisons within units, where the model leaves no error there."""
        if self.model.df_within or not self.model.absorbed:
            return np.zeros(len(rows), dtype=bool)
        weights = rows @ self.gram.inverse
        within, overall = (quadratic_forms(weights, each.products) for each in (self.model.within, self.gram))
        return np.asarray(within > 1e-9 * overall)

    def _has_error(self, slopes: Array) -> Mask:
        """Whether the runs can estimate each of these combinations of the variances, one in a column."""
        information, sizes = self._information, np.append(1.0, np.abs(self._fit.ratios).clip(min=1))
        missed = information.products @ information.inverse @ slopes - slopes
        return np.asarray(sizes @ np.abs(missed) < 1e-5)

    def sd(self, term: Term) -> float:
        """That of a single reading: among rows that the term compares within a unit, or between them."""
        layout, variances = self.model.layout, self.components.variances
        counted = [
            source.role == "effect" or all(layout.constant_within(name, source.codes) for name in term)
            for source in self.sources
        ]
        return float(np.sqrt(variances[0] + variances[1:] @ counted))


def is_mixed(model: Model) -> bool:
    """Whether any rows share a unit or a random group."""
    layout = model.layout
    return any(0 < layout.cells(group).max() < layout.n - 1 for group in layout.groupings)


def _gram(information: Array) -> Gram:
    return Gram(information, information.diagonal())


@dataclass(frozen=True)
class _Runs:
    matrix: Array
    y: Array
    weights: Array

    def first_fit(self, wanted: Sequence[Source]) -> Weighted:
        return Weighted(CrossProducts(self.matrix, self.y, self.weights, wanted), np.ones(len(wanted)))


def _distinct(runs: _Runs, wanted: Sequence[Source]) -> tuple[list[Source], Weighted]:
    """The sources without the effects that cannot be told from those before them, and a first fit."""
    fit = runs.first_fit(wanted)
    kept = [0, *(index for index, source in enumerate(wanted, 1) if source.role != "effect")]
    for index in range(len(kept), len(wanted) + 1):
        before, after = (_gram(fit.information[np.ix_(each, each)]).rank for each in (kept, [*kept, index]))
        if after > before:
            kept.append(index)
    if len(kept) > len(wanted):
        return list(wanted), fit
    distinct = [wanted[index - 1] for index in kept[1:]]
    return distinct, runs.first_fit(distinct)


def _parsimonious(runs: _Runs, wanted: list[Source], fit: Weighted) -> tuple[list[Source], Weighted]:
    """Without the effects of no clear variance whose groups are too uneven to be planned replicates.

    The females of a litter are such a group, and three readings of each machine by each worker are not.
    """
    for source in reversed(wanted):
        sizes = np.bincount(source.codes)
        if source.role == "effect" and not source.slope and sizes.std() > _UNEVEN * sizes.mean():
            others = [each for each in wanted if each is not source]
            simpler = _bounded(runs.first_fit(others))
            if simpler.deviance - fit.deviance < _WORTH_A_VARIANCE:
                wanted, fit = others, simpler
    return wanted, fit


def _scored(fit: Weighted, free: Mask) -> Array:
    """The variances after one step of Fisher's scoring, with those that are not `free` at zero."""
    variances = fit.variances * free
    gap = fit.sums_of_squares - fit.information @ variances
    variances[free] += _gram(fit.information[np.ix_(free, free)]).inverse @ gap[free]
    return variances


def _is_settled(fit: Weighted, variances: Array, tolerance: float = _SETTLED) -> bool:
    step = (variances - fit.variances) / fit.variances[0]
    return bool(step @ fit.information @ step < tolerance)


def _by_strata(start: Weighted) -> Weighted | None:
    """The ANOVA estimates, if the design is balanced. One step reaches them then, from any start.

    They may be negative. Left so, they make each F the ratio of two mean squares, whose test is exact.
    """
    if not start.ss:
        return start
    free = np.ones(len(start.ratios) + 1, dtype=bool)
    variances = _scored(start, free)
    if variances[0] * _LARGEST_RATIO <= np.abs(variances).max():
        return None
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):  # a stratum with no scatter at all
        fit = Weighted(start.products, variances[1:] / variances[0])
        possible = fit.ss and np.linalg.eigvalsh(fit.covariance)[0] > 0
        if possible and _is_settled(fit, _scored(fit, free), _SETTLED**2):
            return fit
    return None


def _bounded(fit: Weighted) -> Weighted:
    """The REML estimates with no variance below zero."""
    for _ in range(_MOST_STEPS if fit.ss else 0):
        target = _feasible_step(fit)
        if _is_settled(fit, target):
            break
        for _ in range(_MOST_HALVINGS):
            trial = Weighted(fit.products, (target[1:] / target[0]).clip(max=_LARGEST_RATIO))
            if trial.ss and trial.deviance < fit.deviance:
                break
            target = (target + fit.variances) / 2
        else:
            break
        fit = trial
    return fit


def _feasible_step(fit: Weighted) -> Array:
    """A step of scoring in which each variance that would turn negative is held at zero, worst first."""
    free = np.ones(len(fit.ratios) + 1, dtype=bool)
    variances = _scored(fit, free)
    while variances[1:].min() < 0:
        free[1 + np.argmin((variances * np.sqrt(fit.information.diagonal().clip(min=0)))[1:])] = False
        variances = _scored(fit, free) if variances[~free].any() else variances.clip(min=0)
    variances[0] = max(variances[0], fit.variances[0] / 100)
    return variances


def _matched_f(df: int, a1: float, a2: float) -> tuple[float, float]:
    """The error df, and the factor for Wald's F, at which its mean and variance are those of an F.

    The names are Kenward and Roger's. Where the term has one error, as in a balanced design, or its df are
    too few for those moments to exist, this is Satterthwaite's approximation.
    """
    satterthwaite = 2 * df / a2
    b = (a1 + 6 * a2) / (2 * df)
    g = ((df + 1) * a1 - (df + 4) * a2) / ((df + 2) * a2)
    c1, c2, c3 = np.array([g, df - g, df + 2 - g]) / (3 * df + 2 * (1 - g))
    if a1 > df * a2 * (1 - 1e-9) or satterthwaite < _FEWEST_DF_TO_SCALE or c3 * b >= 1:
        return round(max(float(satterthwaite), 1.0), 9), 1.0
    mean = 1 / (1 - a2 / df)
    variance = 2 / df * (1 + c1 * b) / ((1 - c2 * b) ** 2 * (1 - c3 * b))
    df_error = 4 + (df + 2) / (df * variance / (2 * mean**2) - 1)
    return float(df_error), float(df_error / (mean * (df_error - 2)))
