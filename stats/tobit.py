"""Regression with normal errors, where some results are known only by a limit (Tobin 1958).

In Olsen's (1978) parameters, the coefficients over the SD and one over the SD, the likelihood is concave,
so Newton's method finds its one maximum.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from labtrio.stats.matrix import Array, Codes

_RIDGE = 1e-6  # keeps the estimate finite for a group in which every result is censored
_MOST_STEPS, _MOST_HALVINGS = 100, 40


@dataclass(frozen=True)
class Tobit:
    """`expected` has each measured result as it is, and each censored one at its mean beyond the limit.

    `log_likelihood` lacks only a constant, so it can compare two scales of the same results.
    """

    expected: Array
    covariance: Array
    log_likelihood: float


@dataclass(frozen=True)
class _Likelihood:
    """`rows @ parameters` is how many SDs each fitted value lies above the result or its limit."""

    rows: Array
    sides: Codes
    df: float  # the measured results, less their share of the coefficients, so that the SD is not too small

    def value(self, parameters: Array) -> float:
        if parameters[-1] <= 0:
            return -np.inf
        z = self.rows @ parameters
        each = np.where(self.sides, log_ndtr(self.sides * z), -(z**2) / 2)
        return float(each.sum() + self.df * np.log(parameters[-1]) - _RIDGE * parameters @ parameters / 2)

    def slopes(self, parameters: Array) -> tuple[Array, Array]:
        """The gradient and the observed information."""
        z = self.rows @ parameters
        hazard = _inverse_mills(self.sides * z)
        gradient = np.where(self.sides, self.sides * hazard, -z) @ self.rows - _RIDGE * parameters
        weights = np.where(self.sides, hazard * (hazard + self.sides * z), 1.0)
        information = (self.rows.T * weights) @ self.rows + _RIDGE * np.eye(len(parameters))
        gradient[-1] += self.df / parameters[-1]
        information[-1, -1] += self.df / parameters[-1] ** 2
        return gradient, information


def tobit(matrix: Array, y: Array, sides: Codes, rank: int) -> Tobit:
    """`sides` is +1 where the truth lies above `y`, -1 where below, and 0 where `y` was measured.

    The matrix has an intercept and this `rank`. The covariance is that of its coefficients.
    """
    centre, scale = y.mean(), y.std() or 1.0
    df = np.count_nonzero(sides == 0) * max(len(y) - rank, 1) / len(y)
    likelihood = _Likelihood(np.column_stack([matrix, (centre - y) / scale]), sides, df)
    parameters = _maximum(likelihood)
    sd = scale / parameters[-1]
    z = likelihood.rows @ parameters
    expected = np.where(sides, y + sd * (z + sides * _inverse_mills(sides * z)), y)
    jacobian = sd * np.column_stack([np.eye(matrix.shape[1]), -parameters[:-1] / parameters[-1]])
    covariance = jacobian @ np.linalg.solve(likelihood.slopes(parameters)[1], jacobian.T)
    each = np.where(sides, log_ndtr(sides * z), -(z**2) / 2 - np.log(sd))
    return Tobit(expected, covariance, float(each.sum()))


def _maximum(likelihood: _Likelihood) -> Array:
    parameters = np.append(np.zeros(likelihood.rows.shape[1] - 1), 1.0)
    for _ in range(_MOST_STEPS):
        gradient, information = likelihood.slopes(parameters)
        step = np.linalg.solve(information, gradient)
        if gradient @ step < 1e-12:
            break
        before = likelihood.value(parameters)
        for _ in range(_MOST_HALVINGS):
            if likelihood.value(parameters + step) >= before:
                break
            step /= 2
        parameters = parameters + step
    return parameters


def _inverse_mills(z: Array) -> Array:
    return np.asarray(np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi))
