"""The fitted model as numbers to plot: a curve along each factor, contours, fitted runs and trade-offs."""

from itertools import combinations

import numpy as np
from pydantic import Field

from labtrio.domain.planner.belief import Belief, interval
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.landscape import Landscape
from labtrio.schema.base import Frozen, Interval, Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

STEPS = 25


class Input(CampaignData):
    at: dict[str, Level] = Field(
        {}, description="Where the other factors are held; by default, the best setting."
    )


class Curve(Frozen):
    """Settings that a constraint rules out are left out."""

    settings: list[Level]
    predicted: list[Interval]

    @property
    def swing(self) -> float:
        return float(np.ptp([each.value for each in self.predicted] or [0]))


class Contour(Frozen):
    """`predicted[row][column]` is at `y[row]` and `x[column]`, and None where a constraint rules it out."""

    factors: tuple[str, str]
    x: list[float]
    y: list[float]
    predicted: list[list[float | None]]


class Fitted(Frozen):
    """`residual` is against what all the other runs predict, block offsets and drift included."""

    run: int
    block: int
    observed: float
    fitted: float
    residual: float


class Output(Frozen):
    """`curves` is by response, then factor. `options` has every response's prediction at many settings."""

    curves: dict[str, dict[str, Curve]]
    contours: list[Contour]
    fitted: list[Fitted]
    options: dict[str, list[float]]


def run(request: Input) -> Output:
    landscape, rng = Landscape(request), stream(request.seed, "profile")
    if not landscape.ready:
        raise LabtrioError("there are too few results to fit a model; it takes at least two")
    space, primary = landscape.space, landscape.objectives[0]
    best = space.records(landscape.best(rng)[None])[0] if request.at.keys() < set(space.names) else {}
    centre = space.encode([best | request.at])[0]
    curves = {
        name: {
            factor: _curve(landscape, belief, centre, column, rng)
            for column, factor in enumerate(space.names)
        }
        for name, belief in landscape.beliefs.items()
    }
    numeric = [name for name in space.names if not request.factors[name].categorical]
    strongest = sorted(numeric, key=lambda name: -curves[primary][name].swing)[:3]
    options = landscape.features(space.sample(600, rng))
    return Output(
        curves=curves,
        contours=[_contour(landscape, centre, pair) for pair in combinations(strongest, 2)],
        fitted=_fitted(request, landscape.beliefs[primary], primary),
        options={name: [*map(rounded, belief.mean(options))] for name, belief in landscape.beliefs.items()},
    )


def _curve(
    landscape: Landscape, belief: Belief, centre: Array, column: int, rng: np.random.Generator
) -> Curve:
    space = landscape.space
    along = np.arange(space.categories[column]) if space.categorical[column] else np.linspace(0, 1, STEPS)
    points = np.repeat(centre[None], len(along), axis=0)
    points[:, column] = along
    points = space.repair(points, rng, [column])  # a mixture's other parts have to give way
    points = points[space.feasible(points)]
    points = points[np.unique(points[:, column], return_index=True)[1]]
    if not len(points):
        return Curve(settings=[], predicted=[])
    means, covariance = belief.joint(landscape.features(points), rng)
    return Curve(
        settings=[each[space.names[column]] for each in space.records(points)],
        predicted=[
            interval(mean, sd) for mean, sd in zip(means, np.sqrt(np.abs(covariance.diagonal())), strict=True)
        ],
    )


def _contour(landscape: Landscape, centre: Array, pair: tuple[str, str]) -> Contour:
    space, columns = landscape.space, [landscape.space.names.index(name) for name in pair]
    points = np.repeat(centre[None], STEPS**2, axis=0)
    points[:, columns] = np.indices((STEPS, STEPS))[::-1].reshape(2, -1).T / (STEPS - 1)
    means = landscape.beliefs[landscape.objectives[0]].mean(landscape.features(points))
    values = space.values(points)
    cells = [
        rounded(mean) if allowed else None
        for mean, allowed in zip(means, space.feasible(points), strict=True)
    ]
    return Contour(
        factors=pair,
        x=[*map(rounded, values[:STEPS, columns[0]])],
        y=[*map(rounded, values[::STEPS, columns[1]])],
        predicted=[cells[row * STEPS : (row + 1) * STEPS] for row in range(STEPS)],
    )


def _fitted(request: Input, belief: Belief, name: str) -> list[Fitted]:
    runs, main = [each for each in request.observations if name in each.values], belief.main
    means = belief.mean(Features(belief.data.points, belief.space))
    residuals = belief.sign * main.scale * main.weights / (main.whiten**2).sum(axis=0)
    return [
        Fitted(
            run=each.run,
            block=each.block,
            observed=each.values[name],
            fitted=rounded(mean),
            residual=rounded(residual),
        )
        for each, mean, residual in zip(runs, means, residuals, strict=True)
    ]
