"""A response surface's lack of fit and its stationary point."""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.special import stdtrit

from labtrio.schema.base import Interval
from labtrio.schema.lab import stream
from labtrio.skills.analyze.results import LackOfFit, Optimum
from labtrio.stats.anova import Fit, f_test
from labtrio.stats.matrix import Array

_DRAWS = 1000


def lack_of_fit(fit: Fit) -> LackOfFit | None:
    """None unless some runs repeat every setting, block and unit, and the model leaves something out."""
    layout = fit.model.layout
    cells = layout.cells(
        [*layout.factors, *layout.nuisance, *([str(layout.unit)] if fit.model.has_units else [])]
    )
    counts = np.bincount(cells)
    df_error = layout.n - len(counts)
    df = fit.model.df_within - df_error
    pure = float(((fit.residuals - (np.bincount(cells, fit.residuals) / counts)[cells]) ** 2).sum())
    if df <= 0 or not df_error or not fit.ss_within or pure <= 1e-20 * fit.ss_within:
        return None
    ratio, p = f_test(fit.ss_within - pure, df, pure / df_error, df_error)
    return LackOfFit(df=df, df_error=df_error, F=ratio or 0, p=p or 0, pure_error_sd=(pure / df_error) ** 0.5)


def stationary(
    fit: Fit, unlink: Callable[[Array], Array] = np.asarray
) -> tuple[dict[str, float], Optimum | None] | None:
    """The flat point over the factors that have a curve, with the others at their middle or average.

    Its intervals come from surfaces drawn from the coefficients' sampling distribution. For a GLM,
    `fit` is the working fit and `unlink` leads back to the response's units.
    """
    model, layout = fit.model, fit.model.layout
    names = [n for n in layout.factors if (n, n) in model.spans and len(layout.columns[n].levels) > 2]
    pairs = list(combinations_with_replacement(range(len(names)), 2))
    terms = [*((name,) for name in names), *((names[i], names[j]) for i, j in pairs)]
    used = [model.spans[term].start for term in terms]
    identified = (model.total if model.between_terms else model.within).identified
    if not names or layout.mixtures or not identified[used].all():
        return None
    first, second = np.array(pairs).T

    def flat_points(coefficients: Array) -> tuple[Any, Array]:
        curvature = np.zeros((len(coefficients), len(names), len(names)))
        curvature[:, first, second] = coefficients[:, len(names) :] / 2
        curvature += curvature.transpose(0, 2, 1)
        return np.linalg.solve(curvature, -coefficients[:, : len(names), None] / 2)[..., 0], curvature

    best = fit.coefficients[used]
    try:
        (point,), (curvature,) = flat_points(best[None])
    except np.linalg.LinAlgError:
        return None
    eigenvalues = np.linalg.eigvalsh(curvature)[::-1]
    if np.abs(eigenvalues).min() <= 1e-9 * np.ptp(fit.y):  # a plane or a ridge has no single flat point
        return None
    columns = [layout.columns[name] for name in names]
    middle, half = np.array([(column.middle, column.half_range) for column in columns]).T
    settings = dict(zip(names, (middle + half * point).tolist(), strict=True))
    df = min(fit.test(term).df_error for term in terms) if model.between_terms else model.df_within
    if not (df and fit.ms_within):
        return settings, None

    sizes, directions = np.linalg.eigh(fit.covariance[used][:, used])
    root = (directions * np.sqrt(sizes.clip(min=0))) @ directions.T
    points, curvatures = flat_points(best + _t_draws(len(used), df) @ root)
    low, high = middle + half * np.sort(points, axis=0)[[_DRAWS // 40 - 1, -_DRAWS // 40]]
    rising = int((eigenvalues > 0).sum())
    kind: Any = {0: "maximum", len(names): "minimum"}.get(rising, "saddle")
    up, down = _definite(curvatures), _definite(-curvatures)
    return settings, Optimum(
        kind=kind,
        settings={
            name: Interval(value=value, low=min(value, low[i]), high=max(value, high[i]))
            for i, (name, value) in enumerate(settings.items())
        },
        predicted=_predicted(fit, used, np.concatenate([point, point[first] * point[second]]), df, unlink),
        outside_data=_outside(np.hstack([column.coded() for column in columns]), point),
        certainty=float({"maximum": down, "minimum": up, "saddle": ~(up | down)}[kind].mean()),
        eigenvalues=eigenvalues.tolist(),
    )


@lru_cache(maxsize=32)
def _t_draws(width: int, df: float) -> Array:
    random = stream(0, "stationary point")
    half = random.standard_normal((_DRAWS // 2, width)) / np.sqrt(random.chisquare(df, (_DRAWS // 2, 1)) / df)
    return np.concatenate([half, -half])


def _definite(matrices: Array) -> Any:
    """Which are positive definite: elimination leaves their pivots all above zero."""
    positive = np.ones(len(matrices), dtype=bool)
    while matrices.shape[1]:
        positive &= matrices[:, 0, 0] > 0
        matrices = matrices[:, 1:, 1:] - matrices[:, 1:, :1] * matrices[:, :1, 1:] / matrices[:, :1, :1]
    return positive


def _predicted(
    fit: Fit, used: list[int], values: Array, df: float, unlink: Callable[[Array], Array]
) -> Interval:
    """The mean response at these values of the `used` columns, in an average block."""
    average = _average_row(fit)
    step = np.zeros(len(average))
    for span in map(fit.model.spans.__getitem__, fit.model.factor_terms):
        step[span] = -average[span]
    step[used] += values
    return predicted(fit, step, df, unlink)


def _average_row(fit: Fit) -> Array:
    return np.asarray(fit.model.total.products[0] / fit.model.total.products[0, 0])


def predicted(fit: Fit, step: Array, df: float, unlink: Callable[[Array], Array] = np.asarray) -> Interval:
    """The mean response where the model's columns lie this `step` from their averages."""
    model, n = fit.model, fit.model.layout.n
    if model.scale is None:  # the intercept may be absorbed, so the step is taken from the mean
        units = fit.unit_variance * (model.sizes**2).sum() if model.between_terms else 0
        value = fit.y.mean() + step @ fit.coefficients
        variance = step @ fit.covariance @ step + fit.ms_within / n + units / n**2
    else:
        row = _average_row(fit) + step
        value, variance = row @ fit.coefficients, row @ fit.covariance @ row
    margin = stdtrit(df, 0.975) * np.sqrt(np.maximum(variance, 0))
    ends = unlink(value + margin * np.array([0, -1, 1])).tolist()
    return Interval(value=ends[0], low=ends[1], high=ends[2])


def _outside(runs: Array, point: Array) -> bool:
    """Beyond a factor's range, or further from the centre than any run, as in a corner that none reached."""
    centred = np.vstack([runs, point]) - runs.mean(axis=0)
    distances = ((centred @ np.linalg.pinv(centred[:-1].T @ centred[:-1])) * centred).sum(axis=1)
    return bool(np.abs(point).max() > 1 + 1e-9 or distances[-1] > distances[:-1].max() * (1 + 1e-9))
