"""The fitted model as numbers to plot: a curve along each factor, contours, fitted runs and trade-offs."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.surrogate import Surrogate
from labtrio.domain.planner.trade_off import trade_off
from labtrio.schema.base import Level
from labtrio.schema.profiles import Contour, Curve, Fitted, Profile
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

STEPS = 25  # along a curve, and along each side of a contour
CONTOURED_FACTORS = 3  # their three pairs fill one row of a report
FEWEST_RUNS_TO_CHECK = 5
OPTIONS = 600  # random settings, enough to show the edge of a trade-off


def profile(landscape: Landscape, at: Mapping[str, Level], rng: np.random.Generator) -> Profile:
    """Slice the model through `at`. Factors that it leaves open are held at the best setting."""
    space = landscape.space
    settings = dict(at)
    if at.keys() < set(space.names):
        settings = space.records(landscape.best(rng)[None])[0] | settings
    [centre] = space.encode([settings])
    curves = {
        name: {factor: _curve(landscape, name, centre, factor, rng) for factor in space.names}
        for name in landscape.surrogates
    }
    primary = landscape.primary_name
    numeric = [name for name, factor in space.factors.items() if not factor.categorical]
    strongest = sorted(numeric, key=lambda name: -curves[primary][name].swing)[:CONTOURED_FACTORS]
    points = space.sample(OPTIONS, rng)
    options = {name: each.mean(landscape.features(points)) for name, each in landscape.surrogates.items()}
    options |= {name: each.at(points) for name, each in landscape.formulas.items()}
    fitted = _fitted(landscape.primary, primary)
    return Profile(
        curves=curves,
        contours=[_contour(landscape, centre, pair) for pair in combinations(strongest, 2)],
        fitted=fitted,
        options={name: _rounded(each) for name, each in options.items()},
        trade_off=trade_off(landscape, rng),
        predicted_share=_predicted_share(fitted),
    )


def _rounded(values: Array) -> list[float]:
    return [rounded(value) for value in values]


def _curve(
    landscape: Landscape, response: str, centre: Array, factor: str, rng: np.random.Generator
) -> Curve:
    space = landscape.space.without_list
    column = space.names.index(factor)
    along = np.arange(space.categories[column]) if space.categorical[column] else np.linspace(0, 1, STEPS)
    points = np.tile(centre, (len(along), 1))
    points[:, column] = along
    points = space.repair(points, rng, [column])  # a mixture's other parts have to give way
    points = points[space.feasible(points)]
    _, distinct = np.unique(points[:, column], return_index=True)
    points = points[distinct]
    return Curve(
        settings=[each[factor] for each in space.records(points)],
        predicted=landscape.intervals(response, points),
    )


def _contour(landscape: Landscape, centre: Array, pair: tuple[str, str]) -> Contour:
    space = landscape.space.without_list
    x_column, y_column = (space.names.index(name) for name in pair)
    x, y = np.meshgrid(np.linspace(0, 1, STEPS), np.linspace(0, 1, STEPS))
    points = np.tile(centre, (STEPS**2, 1))
    points[:, x_column] = x.ravel()
    points[:, y_column] = y.ravel()
    means = _rounded(landscape.primary.mean(landscape.features(points)))
    cells = [mean if allowed else None for mean, allowed in zip(means, space.feasible(points), strict=True)]
    values = space.values(points)
    return Contour(
        factors=pair,
        x=_rounded(values[:STEPS, x_column]),
        y=_rounded(values[::STEPS, y_column]),
        predicted=[cells[start : start + STEPS] for start in range(0, len(cells), STEPS)],
    )


def _fitted(surrogate: Surrogate, name: str) -> list[Fitted]:
    data = surrogate.data
    means = surrogate.mean(Features(data.points, data.space))
    from_the_others, sds = surrogate.ensemble.leave_one_out
    residuals = surrogate.results - surrogate.natural(from_the_others)
    return [
        Fitted(
            run=run.run,
            block=run.block,
            observed=run.values[name],
            fitted=rounded(means[row]),
            residual=rounded(residuals[row]),
            censored=name in run.censored,
            discounted=bool(data.ignored[row]),
            left_out=surrogate.range_of_a_run(from_the_others[row], sds[row]),
        )
        for row, run in enumerate(surrogate.runs)
    ]


def _predicted_share(fitted: list[Fitted]) -> float | None:
    """The predicted R squared of Allen's PRESS, over the results that are exact and believed."""
    exact = [each for each in fitted if not (each.censored or each.discounted)]
    observed, residuals = np.array([[each.observed, each.residual] for each in exact]).reshape(-1, 2).T
    if len(exact) < FEWEST_RUNS_TO_CHECK or not np.ptp(observed):
        return None
    return round(float(1 - (residuals**2).mean() / observed.var()), 2)
