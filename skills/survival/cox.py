"""Cox regression with Efron's treatment of ties, and a test of proportional hazards.

statsmodels' PHReg, which the tests compare with, has no such test and is tens of times slower.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from labtrio.skills.survival.curves import Test
from labtrio.stats.matrix import Array, Mask


class NoEstimate(Exception):
    """The message says why."""


class Fit(NamedTuple):
    coefficients: Array
    errors: Array
    likelihood_ratio: Test
    proportional: Test | None


class _Likelihood:
    """Rows are sorted by time, so the sum over a risk set is a running sum from the end."""

    def __init__(self, time: Array, event: Mask, x: Array) -> None:
        order = np.argsort(time, kind="stable")
        time, self.event, self.x = time[order], event[order], x[order]
        times, self.starts, self.tie, counts = np.unique(
            time[self.event], return_index=True, return_inverse=True, return_counts=True
        )
        self.first = np.searchsorted(time, times)[self.tie]
        self.gone = (np.arange(len(self.tie)) - self.starts[self.tie]) / counts[self.tie]
        self.passed = np.searchsorted(times, time, side="right")
        self.ranks = (self.starts + (counts - 1) / 2)[self.tie] / len(self.tie) - 0.5

    def _at_risk(self, values: Array) -> Array:
        tied = np.add.reduceat(values[self.event], self.starts)[self.tie]
        sums: Array = np.cumsum(values[::-1], axis=0)[::-1][self.first] - self.gone[:, None] * tied
        return sums

    def at(self, beta: Array, weights: Array | None = None) -> tuple[float, Array, Array]:
        """The log likelihood, then the score and information with these weights on the events."""
        weights = np.ones(len(self.tie)) if weights is None else weights
        linear = self.x @ beta
        linear -= linear.max()
        risk = np.exp(linear)[:, None]
        total = self._at_risk(risk)[:, 0]
        mean = self._at_risk(risk * self.x) / total[:, None]
        exposure = np.append(0, np.cumsum(np.add.reduceat(weights / total, self.starts)))[self.passed]
        exposure[self.event] -= np.add.reduceat(weights * self.gone / total, self.starts)[self.tie]
        information = (self.x * risk * exposure[:, None]).T @ self.x - (mean * weights[:, None]).T @ mean
        likelihood = float(linear[self.event].sum() - np.log(total).sum())
        return likelihood, weights @ (self.x[self.event] - mean), information


def fit(time: Array, event: Mask, x: Array, names: list[str]) -> Fit:
    scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    model, beta = _Likelihood(time, event, (x - x.mean(axis=0)) / scale), np.zeros(x.shape[1])
    null, score, information = model.at(beta)
    sizes, directions = np.linalg.eigh(information)
    if sizes[0] < 1e-9 * event.sum():
        tied = [name for name, part in zip(names, directions[:, 0], strict=True) if abs(part) > 0.1]
        raise NoEstimate(f"{' and '.join(tied)} cannot be told apart, or never differ among those at risk")
    best, step = null, np.linalg.solve(information, score)
    for _ in range(60):
        if np.abs(step).max() < 1e-7:
            break
        with np.errstate(all="ignore"):
            likelihood, score, trial = model.at(beta + step)
        if not (np.isfinite(trial).all() and best - 1e-9 * abs(best) <= likelihood < np.inf):
            step = step / 2
            continue
        beta, best, information = beta + step, likelihood, trial
        step = np.linalg.lstsq(information, score)[0]
    sizes, directions = np.linalg.eigh(information)
    if sizes[0] < 1e-6 or np.abs(step).max() >= 1e-7:
        name = names[int(np.abs(directions[:, 0]).argmax())]
        raise NoEstimate(f"the hazard ratio for {name} is zero or infinite, as when one group has no event")
    covariance = np.linalg.inv(information).astype(float)
    return Fit(
        beta / scale,
        np.sqrt(covariance.diagonal()) / scale,
        _test(2 * (best - null), len(beta)),
        _proportional(model, beta, covariance),
    )


def _test(chi2: float, df: int) -> Test:
    return Test(chi2=max(chi2, 0), df=df, p=float(chdtrc(df, max(chi2, 0))))


def _proportional(model: _Likelihood, beta: Array, covariance: Array) -> Test | None:
    """The score test that no coefficient changes with the rank of time."""
    _, score, cross = model.at(beta, model.ranks)
    variance = model.at(beta, model.ranks**2)[2] - cross @ covariance @ cross
    if np.linalg.eigvalsh(variance)[0] < 1e-9:
        return None
    return _test(float(score @ np.linalg.solve(variance, score)), len(beta))
