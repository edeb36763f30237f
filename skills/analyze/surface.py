"""A response surface's lack of fit and its stationary point."""

from dataclasses import replace
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.special import stdtrit

from labtrio.schema.lab import stream
from labtrio.skills.analyze.results import Evidence, LackOfFit, Optimum
from labtrio.stats.anova import Fit
from labtrio.stats.column import Column
from labtrio.stats.fitted import Fitted, f_test, spanning
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array

_DRAWS = 1000
_SURE = 0.95
_MOST_STRETCHES = 8  # into which a factor of more values is cut, to see whether the response turns
_CLEAR_MISFIT, _LARGE_MISFIT = 0.001, 0.03  # a p-value, and a share of the total sum of squares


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


def missed_shapes(fit: Fit) -> list[Evidence]:
    """The quantities along which the residuals swing widely, as for a parabola through a sharp peak."""
    layout, found = fit.model.layout, []
    for name in (name for name in layout.factors if name not in layout.categorical | layout.components):
        stretches = _stretches(layout.columns[name], 3 * _MOST_STRETCHES)
        df = len(stretches.levels) - 1
        swing = float((np.bincount(stretches.codes, fit.residuals) ** 2 / stretches.counts).sum())
        df_error = fit.model.df_within - df
        if df > 2 and df_error > 0 and swing > _LARGE_MISFIT * fit.ss_total:
            p = f_test(swing, df, (fit.ss_within - swing) / df_error, df_error)[1] or 0.0
            curve = "parabola" if (name, name) in fit.model.spans else "straight line"
            finding = f"the results do not follow a {curve} in {name}"
            found += [Evidence(check="shape", finding=finding, p=p)] if p < _CLEAR_MISFIT else []
    return found


def _stretches(column: Column, most: int = _MOST_STRETCHES) -> Column:
    count = min(len(column.levels), most, max(len(column.codes) // 3, 3))
    return Column.of(column.name, column.codes * count // len(column.levels), True)


def stationary(fitted: Fitted, plain: Fit) -> tuple[dict[str, float] | None, Optimum | None]:
    """The flat point over the factors that have a curve, with the others at their middle or average."""
    model, layout = fitted.model, fitted.model.layout
    names = [n for n in layout.factors if (n, n) in model.spans and len(layout.columns[n].levels) > 2]
    terms = [*((name,) for name in names), *combinations_with_replacement(names, 2)]
    if not names or layout.mixtures or not set(terms) <= set(model.spans) or not np.ptp(plain.y):
        return None, None
    used = [model.spans[term].start for term in terms]
    best = fitted.coefficients[used]
    eigenvalues = np.linalg.eigvalsh(_curvatures(best[None], len(names))[0])[::-1]
    # A plane or a ridge has no single flat point.
    if not fitted.gram.identified[used].all() or np.abs(eigenvalues).min() <= 1e-9 * np.abs(best).max():
        return None, None
    columns = [layout.columns[name] for name in names]
    point = _flat_points(best[None], len(names))[0]
    settings = dict(zip(names, _uncoded(columns, point).tolist(), strict=True))
    return settings, _optimum(fitted, plain, columns, used, point, eigenvalues)


def _optimum(
    fitted: Fitted, plain: Fit, columns: list[Column], used: list[int], point: Array, eigenvalues: Array
) -> Optimum | None:
    """The intervals come from surfaces drawn from the sampling distribution of the `used` coefficients."""
    model, layout, names = fitted.model, fitted.model.layout, [column.name for column in columns]
    at = {name: np.zeros((1, 1)) for name in layout.factors if name not in layout.categorical}
    predicted = fitted.predict(at | dict(zip(names, point[:, None, None], strict=True)))
    df = float(fitted.errors(np.eye(model.width)[used], None)[1].min())
    if not (df and predicted.has_interval(0)):
        return None
    sizes, directions = np.linalg.eigh(fitted.covariance[used][:, used])
    errors = _t_draws(len(used), df) @ (directions * np.sqrt(sizes.clip(min=0))) @ directions.T
    draws = fitted.coefficients[used] + errors
    flat = np.sort(_flat_points(draws, len(names)), axis=0)
    low, high = _uncoded(columns, flat[[_DRAWS // 40 - 1, -_DRAWS // 40]])
    settings = dict(zip(names, _uncoded(columns, point).tolist(), strict=True))
    kind, certainty = _kind(eigenvalues, _curvatures(draws, len(names)))
    outside = _outside(np.hstack([column.coded() for column in columns]), point)
    if kind != "saddle" and certainty >= _SURE and not outside and _levels_off(plain, settings, kind):
        kind = "plateau"
    return Optimum(
        kind=kind,
        settings={name: spanning(settings[name], low[i], high[i]) for i, name in enumerate(names)},
        predicted=predicted.interval(0, stdtrit(predicted.df[0], 0.975), fitted.link.mean),
        outside_data=outside,
        certainty=certainty,
        eigenvalues=eigenvalues.tolist(),
    )


def _uncoded(columns: list[Column], points: Array) -> Array:
    middle, half = np.array([(column.middle, column.half_range) for column in columns]).T
    return np.asarray(middle + half * points)


def _curvatures(coefficients: Array, count: int) -> Array:
    """Half the second derivatives, for each row of `count` slopes followed by the products and squares."""
    first, second = np.triu_indices(count)
    halves = np.zeros((len(coefficients), count, count))
    halves[:, first, second] = coefficients[:, count:] / 2
    return halves + halves.transpose(0, 2, 1)


def _flat_points(coefficients: Array, count: int) -> Any:
    return np.linalg.solve(_curvatures(coefficients, count), -coefficients[:, :count, None] / 2)[..., 0]


def _kind(eigenvalues: Array, plausible: Array) -> tuple[Any, float]:
    """What the flat point is, and the share of the plausible curvatures that agree."""
    up, down = _definite(plausible), _definite(-plausible)
    if eigenvalues.max() < 0:
        return "maximum", float(down.mean())
    return (
        ("minimum", float(up.mean())) if eigenvalues.min() > 0 else ("saddle", float(1 - (up | down).mean()))
    )


def _levels_off(plain: Fit, settings: dict[str, float], kind: str) -> bool:
    """Whether the runs fail to show a turn that the parabola claims, since a parabola has to have one.

    Only a factor whose levels can be compared directly shows this: a lone one, or one of a fine grid.
    """
    layout = plain.model.layout
    counts = [len(layout.columns[name].levels) for name in settings]
    on_grid = layout.cells(settings).max() + 1 == np.prod(counts, dtype=float)
    comparable = [
        name
        for name, count in zip(settings, counts, strict=True)
        if len(counts) == 1 or (on_grid and count > 3)
    ]
    return not all(_turns(plain, name, settings[name], 1 if kind == "maximum" else -1) for name in comparable)


def _turns(plain: Fit, name: str, peak: float, sign: int) -> bool:
    """Whether the level next to the peak clearly beats the nearer end of the range."""
    layout, column = plain.model.layout, plain.model.layout.columns[name]
    stretches = _stretches(column)
    count = len(stretches.levels)
    places = np.bincount(stretches.codes, column.values) / stretches.counts
    best, end = 1 + int(np.abs(places[1:-1] - peak).argmin()), 0 if peak < column.middle else count - 1
    others = [term for term in plain.model.factor_terms if name not in term]
    model = Model(replace(layout, columns=layout.columns | {name: stretches}), [*others, (name,)])
    rows = model.reference_rows({name: replace(stretches, codes=np.array([best, end])).coded()})
    fall = Fit(model, plain.y).estimate(sign * (rows[:1] - rows[1:]))
    return bool(fall.values[0] > (stdtrit(fall.df[0], _SURE) * fall.errors[0] if fall.has_interval(0) else 0))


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


def _outside(runs: Array, point: Array) -> bool:
    """Beyond a factor's range, or further from the centre than any run, as in a corner that none reached."""
    centred = np.vstack([runs, point]) - runs.mean(axis=0)
    distances = ((centred @ np.linalg.pinv(centred[:-1].T @ centred[:-1])) * centred).sum(axis=1)
    return bool(np.abs(point).max() > 1 + 1e-9 or distances[-1] > distances[:-1].max() * (1 + 1e-9))
