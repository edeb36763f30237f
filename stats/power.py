"""The power of each term's test, for the actual runs with their blocks and error strata."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, prod, sqrt

import numpy as np
from scipy.special import chdtr, chdtrc, chdtri, fdtri, ncfdtr

from labtrio.stats.contrasts import term_contrasts
from labtrio.stats.linear import Between, Model
from labtrio.stats.strata import Stratum, strata_within_units
from labtrio.stats.terms import Term

MAX_RUNS = 10**9


@dataclass(frozen=True)
class Sensitivity:
    """All that power depends on. A test's noncentrality is `information * (effect / sd) ** 2`.

    More runs of the same kind come `step` at a time, and each adds `df_per_run` to the error.
    """

    df: int
    df_error: float
    information: float
    between: bool
    runs: int
    step: int
    df_per_run: float
    problem: str = ""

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
    """For each factor term. `unit_ratio` is the SD between units over the SD within.

    Where it matters which two levels differ, the pair that is hardest to detect counts.
    """
    pooled = model.between(unit_ratio**2) if model.between_terms else None
    strata = {
        term: each for each in strata_within_units(model) if not each.is_residual for term in each.terms
    }
    return {
        term: _sensitivity(model, term, pooled if term in model.between_terms else None, strata.get(term))
        for term in model.factor_terms
    }


def _sensitivity(model: Model, term: Term, between: Between | None, stratum: Stratum | None) -> Sensitivity:
    layout, adjusted = model.layout, model.adjusted(term, between)
    df_error = stratum.df_error if stratum else float(model.df_within)
    information = 0.0
    if adjusted.df:
        patterns = term_contrasts(layout, term).pattern @ adjusted.root.T
        information = float((patterns**2).sum(axis=1).min())
        df_error = model.error(between.share(adjusted))[1] if between else df_error
    problem = model.shortfalls.get(term, "")
    if not (df_error or problem):
        problem = f"no degrees of freedom are left for error{' between units' if between else ''}"
    step = prod(layout.columns[name].width + 1 for name in term)
    if model.has_units:
        step = round(layout.n / len(model.sizes)) * (step if between else 1)
    free = stratum.units * stratum.weights.shape[1] if stratum else _free_runs(model, bool(between))
    return Sensitivity(
        adjusted.df, df_error, round(information, 12), bool(between), layout.n, step, free / layout.n, problem
    )


def _free_runs(model: Model, between: bool) -> float:
    """The error df that one more copy of the design would add. It has new blocks, unless there is one."""
    layout, units = model.layout, len(model.sizes)
    blocks = [len(layout.columns[name].levels) for name in layout.nuisance if name in layout.categorical]
    blocked = max((count for count in blocks if count > 1), default=0)
    return max(units - blocked, units / 2) if between else layout.n - max(units, blocked)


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
