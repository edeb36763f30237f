"""The power of each term's test, for the actual runs with their blocks and error strata."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, prod, sqrt

import numpy as np
from scipy.special import chdtr, chdtrc, chdtri, fdtri, ncfdtr

from labtrio.stats.contrasts import term_contrasts
from labtrio.stats.fitted import quadratic_forms
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.mixed import Mixed, is_mixed
from labtrio.stats.strata import units_of
from labtrio.stats.terms import Term

MAX_RUNS = 10**9


@dataclass(frozen=True)
class Sensitivity:
    """All that power depends on. A test's noncentrality is `information * (effect / sd) ** 2`.

    More runs of the same kind come `step` at a time, and each adds `df_per_run` to the error. `pair` is the
    one of the term's contrasts that is hardest to detect.
    """

    df: int
    df_error: float
    information: float
    between: bool
    runs: int
    step: int
    df_per_run: float
    problem: str = ""
    pair: int = 0

    @property
    def testable(self) -> bool:
        return self.df > 0 and self.df_error > 0 and self.information > 0

    def power(self, size: float, alpha: float = 0.05, runs: int | None = None) -> float:
        """For an effect of `size` SDs; 0 where there is no test."""
        runs = runs or self.runs
        df_error = self.df_error + (runs - self.runs) * self.df_per_run
        if not self.df or df_error < 1 - 1e-9:
            return 0.0
        return f_power(self.df, df_error, self.information * size**2 * runs / self.runs, alpha)

    def detectable(self, alpha: float = 0.05, target: float = 0.8) -> float | None:
        """The smallest effect, in SDs, that reaches the target power."""
        if not self.testable:
            return None
        return sqrt(_noncentrality_for(self.df, self.df_error, alpha, target) / self.information)

    def runs_needed(self, size: float, alpha: float = 0.05, target: float = 0.8) -> int | None:
        """The fewest runs in all, in this design's proportions, that reach the target power."""
        low, high = 0, ceil(self.runs / self.step)
        while self.power(size, alpha, high * self.step) < target:
            low, high = high, 2 * high
            if high * self.step > MAX_RUNS:
                return None
        totals = range((low + 1) * self.step, (high + 1) * self.step, self.step)
        return totals[bisect_left(totals, True, key=lambda runs: self.power(size, alpha, runs) >= target)]

    def exaggeration(self, size: float, alpha: float = 0.05) -> float | None:
        """How many times too large the estimate is, on average, when the test is significant."""
        if not (self.testable and size):
            return None
        truth = sqrt(self.information) * abs(size)
        bound = self.df * float(fdtri(self.df, self.df_error, 1 - alpha))
        offsets = np.linspace(-7, 7, 1401 if self.df == 1 else 141)
        estimates = truth + offsets
        if self.df == 1:
            significant = chdtr(self.df_error, self.df_error * estimates**2 / bound)
        else:  # the term's other degrees of freedom can make up the rest, whatever the error turns out to be
            errors = chdtri(self.df_error, (np.arange(48) + 0.5) / 48) / self.df_error
            lacking = np.maximum(bound * errors - estimates[:, None] ** 2, 0)
            significant = chdtrc(self.df - 1, lacking).mean(axis=1)
        weights = significant * np.exp(-(offsets**2) / 2)
        return float(weights @ np.abs(estimates) / weights.sum() / truth) if weights.sum() else None


def sensitivities(model: Model, unit_ratio: float = 1.0) -> dict[Term, Sensitivity]:
    """For each factor term. `unit_ratio` is the SD between units, of each kind, over the SD within.

    Where it matters which two levels differ, the pair that is hardest to detect counts.
    """
    mixed = None
    if is_mixed(model):
        ratios = dict.fromkeys(("unit", "random"), unit_ratio**2)
        mixed = Mixed(model, np.zeros(model.layout.n), ratios=ratios)
    return {term: _sensitivity(model, term, mixed) for term in model.factor_terms}


def _sensitivity(model: Model, term: Term, mixed: Mixed | None) -> Sensitivity:
    layout, adjusted = model.layout, model.overall(term)
    df_error, information = float(model.df_within), np.zeros(1)
    if adjusted.df:
        patterns = term_contrasts(layout, term).pattern @ adjusted.root.T
        precision: Array = np.asarray(np.linalg.inv(mixed.spread(term))) if mixed else np.eye(adjusted.df)
        information = quadratic_forms(patterns, precision).round(12)
        df_error = mixed.test(term).df_error if mixed else df_error
    units = units_of(model, term)
    problem = model.shortfalls.get(term, "")
    if not (df_error or problem):
        problem = f"no degrees of freedom are left for error{' between units' if units else ''}"
    step = prod(layout.columns[name].width + 1 for name in term)
    if units:
        step *= round(layout.n / units)
    elif model.has_units:
        step = round(layout.n / len(model.sizes))
    df_per_run, pair = _added_df(model, term, units, mixed) / layout.n, int(information.argmin())
    return Sensitivity(
        adjusted.df,
        df_error,
        float(information[pair]),
        bool(units),
        layout.n,
        step,
        df_per_run,
        problem,
        pair,
    )


def _added_df(model: Model, term: Term, units: int, mixed: Mixed | None) -> float:
    """The error df that one more copy of the design would add. It has new blocks, unless there is one."""
    layout = model.layout
    blocks = [len(layout.columns[name].levels) for name in layout.nuisance if name in layout.categorical]
    blocked = max((count for count in blocks if count > 1), default=0)
    if units:
        return max(units - blocked, units / 2)
    inner = [name for name in term if name not in layout.whole_unit_factors]
    own_errors = [{*each.group, *each.slope} for each in mixed.sources] if mixed else []
    if {layout.unit, *inner} in own_errors:
        return len(model.sizes) * layout.width([tuple(inner)])
    return layout.n - max(len(model.sizes), blocked)


def f_power(df: float, df_error: float, noncentrality: float, alpha: float) -> float:
    """The chance that an F test rejects."""
    if noncentrality < 1e-12:
        return alpha
    missed = float(ncfdtr(df, df_error, min(noncentrality, 1e9), fdtri(df, df_error, 1 - alpha)))
    return 1.0 if np.isnan(missed) else 1 - missed  # NaN comes only from underflow in the far tail


@lru_cache(maxsize=1024)
def _noncentrality_for(df: int, df_error: float, alpha: float, target: float) -> float:
    """By bisection, as scipy's `ncfdtrinc` is good to only four digits and fails far out."""
    low, high = 0.0, 16.0
    while f_power(df, df_error, high, alpha) < target and high < 1e9:
        low, high = high, 4 * high
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if f_power(df, df_error, middle, alpha) < target else (low, middle)
    return high
