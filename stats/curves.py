"""Dose-response curves: a logistic in the log of the dose, on whose plateau a dose of zero lies."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit

from labtrio.stats.families.passes import Passes
from labtrio.stats.fitted import KNOWN, f_test
from labtrio.stats.likelihood import MADE_UP_CASES, maximise
from labtrio.stats.matrix import Array

_MIDDLES = np.linspace(-1.5, 1.5, 25)  # to start from, where the logs of the doses run from -1 to 1
_SLOPES = np.geomspace(0.7, 40, 12)
_FARTHEST, _STEEPEST = 10.0, 200.0  # on that scale; a fit that reaches either has no curve to find
_CLEAR_MISFIT = 0.05  # the p at which Finney (1971) allows for heterogeneity


@dataclass(frozen=True)
class Logistic:
    """`values` are the plateaus at no dose and at a full one, the log of the EC50, and Hill's slope.

    `errors` are their standard errors, NaN where the doses do not pin the curve down. `p` tests whether the
    response changes with the dose at all, and `misfit_p` whether the curve misses the means at the doses.
    """

    values: Array
    errors: Array
    df: float
    sd: float | None
    p: float | None
    misfit_p: float | None

    def at(self, doses: Array) -> Array:
        start, end, log_ec50, slope = self.values
        with np.errstate(divide="ignore"):
            return np.asarray(start + (end - start) * expit(slope * (np.log(doses) - log_ec50)))


def measured_curve(doses: Array, y: Array) -> Logistic:
    """Four parameters by least squares. The plateaus enter linearly, so only the other two are searched."""
    from scipy.optimize import leastsq

    levels, codes, counts = np.unique(doses, return_inverse=True, return_counts=True)
    means = np.bincount(codes, y) / counts
    x, middle, half = _coded_logs(levels)
    centred = np.sqrt(counts) * (means - y.mean()) / (y.std() or 1.0)

    def rise(shape: Array) -> Array:
        return np.asarray(expit(np.exp(shape[..., 1:]) * (x - shape[..., :1])))

    def misses(shape: Array) -> Array:
        """For one shape, or for one in each row."""
        risen = rise(shape)
        column = np.sqrt(counts) * (risen - (risen @ counts)[..., None] / len(y))
        span = (column @ centred) / (column**2).sum(axis=-1).clip(min=1e-300)
        return np.asarray(centred - column * span[..., None])

    starts = np.reshape(np.meshgrid(_MIDDLES, np.log(_SLOPES)), (2, -1)).T
    limits = np.array([_FARTHEST, np.log(_STEEPEST)])
    best = starts[(misses(starts) ** 2).sum(axis=1).argmin()]
    found = leastsq(lambda shape: misses(shape.clip(-limits, limits)), best, ftol=1e-13, full_output=True)
    shape = found[0].clip(-limits, limits)
    risen, slope = rise(shape), np.exp(shape[1])
    plateaus = np.column_stack([1 - risen, risen])
    start, end = np.linalg.lstsq(plateaus * np.sqrt(counts)[:, None], np.sqrt(counts) * means)[0]

    pure = float(((y - means[codes]) ** 2).sum())
    misfit = float(counts @ (means - plateaus @ [start, end]) ** 2)
    df = len(y) - 4
    variance = (pure + misfit) / df if df else 0.0
    steepness = (end - start) * risen * (1 - risen)
    gradient = np.column_stack(
        [plateaus, -slope * steepness, steepness * np.nan_to_num(x - shape[0], neginf=0)]
    )
    information = np.asarray((gradient.T * counts) @ gradient, dtype=float)
    errors = np.sqrt(variance) * _root_diagonal(information) * [1, 1, half, 1 / half]
    df_pure = len(y) - len(levels)
    return Logistic(
        values=np.array([start, end, middle + half * shape[0], slope / half]),
        errors=errors if (np.abs(shape) < 0.99 * limits).all() else np.full(4, np.nan),
        df=df,
        sd=variance**0.5 if df else None,
        p=f_test(y.var() * len(y) - pure - misfit, 3, variance, df)[1],
        misfit_p=f_test(misfit, len(levels) - 4, pure / max(df_pure, 1), df_pure)[1],
    )


def quantal_curve(doses: Array, passes: Array, trials: Array) -> Logistic:
    """Logistic regression on the log of doses above zero, with the delta method for the ED50."""
    x, middle, half = _coded_logs(doses)
    family, matrix = Passes(passes, trials), np.column_stack([np.ones(len(x)), x])
    fit = maximise(family, matrix)
    if fit.separated:
        fit = maximise(family.eased(2 * MADE_UP_CASES / len(x)), matrix)
    level, slope = np.linalg.lstsq(matrix, fit.linear)[0]
    slopes, df = fit.family.slopes(fit.linear, fit.shape), len(x) - 2
    pearson = float((slopes.scores**2 / slopes.weights.clip(min=1e-300)).sum())
    misfit_p = float(chdtrc(df, pearson)) if df and family.scatter == "extra" else None
    extra, df_error = (pearson / df, df) if (misfit_p or 1) < _CLEAR_MISFIT else (1.0, KNOWN)

    flat = maximise(family, matrix[:, :1])
    at_flat = family.slopes(flat.linear, flat.shape)
    centred = x - np.average(x, weights=trials)
    score = (at_flat.scores @ centred) ** 2 / (at_flat.weights @ centred**2)
    slope = slope or 1e-12
    gradient = -half * np.array([1, -level / slope]) / slope
    variances = [0, 0, gradient @ fit.covariance @ gradient, fit.covariance[1, 1] / half**2]
    return Logistic(
        values=np.array([slope < 0, slope > 0, middle - half * level / slope, abs(slope) / half]),
        errors=np.sqrt(extra * np.array(variances)),
        df=df_error,
        sd=None,
        p=1.0 if flat.separated else f_test(float(score), 1, extra, df_error)[1],
        misfit_p=misfit_p,
    )


def _coded_logs(doses: Array) -> tuple[Array, float, float]:
    """The logs from -1 to 1, so that the dose's units cannot matter, with their middle and half range."""
    with np.errstate(divide="ignore"):
        logs = np.log(doses)
    low, high = logs[doses > 0].min(), logs.max()
    return (2 * logs - low - high) / (high - low), (low + high) / 2, (high - low) / 2


def _root_diagonal(information: Array) -> Array:
    """Of the inverse; NaN if there is none."""
    scale = np.sqrt(information.diagonal())
    if not scale.all() or np.linalg.eigvalsh(unit := information / np.outer(scale, scale))[0] < 1e-13:
        return np.full(len(scale), np.nan)
    return np.asarray(np.sqrt(np.linalg.inv(unit).diagonal()) / scale)
