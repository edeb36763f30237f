"""What every fitter hands back: a model that can estimate, contrast, test and predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, fdtrc

from labtrio.schema.base import Interval
from labtrio.stats.contrasts import term_contrasts
from labtrio.stats.gram import Adjusted, Gram
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.terms import Term

KNOWN = 1e9
"""The error degrees of freedom that stand for a known variance."""
LARGEST_LOG = 700.0  # of what a float can hold


@dataclass(frozen=True)
class Link:
    """The way from the scale on which effects add up to the response's own units.

    `ratio` names what the exponential of a contrast is, and is empty where effects are plain differences.
    """

    mean: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    ratio: str = ""


def bounded_exp(logs: Array) -> Array:
    return np.exp(np.clip(logs, -LARGEST_LOG, LARGEST_LOG))


IDENTITY = Link(np.asarray, np.ones_like)
GEOMETRIC = Link(bounded_exp, bounded_exp, "ratio of geometric means")
LOGIT = Link(expit, lambda linear: expit(linear) * expit(-linear), "odds ratio")


@dataclass(frozen=True)
class Tested:
    """One line of the table. With `df` 0 the term cannot be estimated; without `p`, it cannot be tested."""

    df: int
    df_error: float
    F: float | None
    p: float | None
    ss: float | None = None
    ms_error: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Estimates:
    """One entry for each quantity, NaN where it cannot be estimated."""

    values: Array
    errors: Array
    df: Array

    def has_interval(self, index: int) -> bool:
        return bool(np.isfinite(self.values[index]) and self.errors[index] > 0 and self.df[index] > 0)

    def interval(self, index: int, critical: float, mean: Callable[[Array], Array] = np.asarray) -> Interval:
        """`critical` standard errors each way, with all three numbers passed through `mean`."""
        value, margin = self.values[index], critical * self.errors[index]
        return spanning(*mean(np.array([value, value - margin, value + margin])).tolist())


def spanning(value: float, low: float, high: float) -> Interval:
    return Interval(value=value, low=min(low, value), high=max(high, value))


def f_test(ss: float, df: float, ms_error: float, df_error: float) -> tuple[float | None, float | None]:
    """F and p, or None where there is no error to judge by."""
    if not (df and df_error and ms_error > 0):
        return None, None
    ratio = max(ss, 0.0) / df / ms_error
    return ratio, float(fdtrc(df, df_error, ratio))


def quadratic_forms(rows: Array, matrix: Array) -> Array:
    """`row @ matrix @ row` for each row."""
    return np.asarray(((rows @ matrix) * rows).sum(axis=1))


class Fitted(ABC):
    """A fitter supplies the coefficients, `test` and `errors`, and the rest follows from those.

    `gram` holds the cross-products that say what each term means and what can be estimated.
    """

    model: Model
    gram: Gram
    coefficients: Array
    link: Link = IDENTITY

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """Of the coefficients."""

    @abstractmethod
    def test(self, term: Term) -> Tested:
        """The type II test: the term after all terms that do not contain it."""

    @abstractmethod
    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        """The standard error of each `row @ coefficients`, and its degrees of freedom.

        `term` is the one that the rows are about, if any, for a fitter that gives each term its own error.
        """

    @abstractmethod
    def sd(self, term: Term) -> float:
        """The scatter by which to standardise the term's effect; 0 if there is none."""

    @property
    def centre(self) -> Array:
        """The coefficients around which the interval for a difference between means lies."""
        return self.coefficients

    def estimate(self, rows: Array, term: Term | None = None) -> Estimates:
        """Each `row @ coefficients`. A row of NaN stands for something that cannot be estimated."""
        errors, df = self.errors(np.nan_to_num(rows), term)
        return Estimates(rows @ self.coefficients, errors, df)

    def contrast(self, term: Term) -> Estimates:
        """The term's comparisons, in the order of `term_contrasts`, on the scale of the link."""
        return self.estimate(self.contrast_rows(term), term)

    def contrast_rows(self, term: Term) -> Array:
        """What takes the coefficients to each of those comparisons."""
        measure = term_contrasts(self.model.layout, term).measure
        root = self.adjusted(term).root
        weights = measure / root if root.size == 1 else measure @ np.linalg.pinv(root)
        rows = weights @ self.hypothesis(term)
        if len(root) < measure.shape[1]:  # only some comparisons of such a term can be estimated
            rows[np.abs(weights @ root - measure).max(axis=1) > 1e-6] = np.nan
        return np.asarray(rows)

    def predict(self, at: Mapping[str, Array], term: Term | None = None) -> Estimates:
        """The response on the scale of the link, at these coded settings of some columns.

        Other categories count equally, and other numbers are held at their means.
        """
        return self.estimate(self.only_estimable(self.model.reference_rows(at)), term)

    def only_estimable(self, rows: Array) -> Array:
        """The rows, with NaN for each one whose value the runs do not pin down."""
        if self.gram.rank == self.model.width:
            return rows
        inside = rows if self.gram is self.model.total else self.model.within_groups(rows)
        missed = np.abs(inside @ self.gram.inverse @ self.gram.products - inside).max(axis=1) > 1e-6
        return np.where(missed[:, None], np.nan, rows)

    def adjusted(self, term: Term) -> Adjusted:
        return self.model.adjusted(term, self.gram)

    def hypothesis(self, term: Term) -> Array:
        """Rows that take the coefficients to the term's scores, which are 0 where it has no effect."""
        return self.adjusted(term).basis.T @ self.gram.products


class Amended(Fitted):
    """Another fit, for a subclass to change only its tests or its errors."""

    def __init__(self, base: Fitted) -> None:
        self.base = base
        self.model, self.gram, self.link = base.model, base.gram, base.link
        self.coefficients = base.coefficients

    @property
    def covariance(self) -> Array:
        return self.base.covariance

    def test(self, term: Term) -> Tested:
        return self.base.test(term)

    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        return self.base.errors(rows, term)

    def sd(self, term: Term) -> float:
        return self.base.sd(term)
