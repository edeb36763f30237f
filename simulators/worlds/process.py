"""A generated world's true response, in noise SDs: a curve for each active factor, and an interaction.

A factor's shape is the same wherever the others are held, so that each claim is plainly true or false.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labtrio.schema.factors import Factor
from labtrio.simulators.worlds.levels import Level
from labtrio.stats.matrix import Array

NULL_CHANCE = 0.1  # that nothing matters
# No answer is right for half of all factors, so a blind guess scores worse than silence.
SHAPE_CHANCES = {"none": 0.33, "rises": 0.2, "falls": 0.2, "peaks": 0.23, "dips": 0.04}
CATEGORY_CHANCES = {"none": 0.34, "rises": 0.33, "falls": 0.33}
INTERACTION = (3.5, 5.0)  # the change in one factor's effect across the other's range
CLIFF_WIDTH = 0.04  # as a share of the range
_GRID = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Curve:
    """One factor's contribution: straight lines through `heights` at the coordinates `knots`."""

    shape: str
    knots: Array
    heights: Array
    cliff: bool = False

    def at(self, x: Array) -> Array:
        return np.asarray(np.interp(x, self.knots, self.heights))

    def progress(self, x: Array) -> Array:
        """From -0.5 at the first setting to 0.5 at the last, keeping pace with a rise or a fall."""
        if self.shape in ("peaks", "dips"):
            return x - 0.5
        return np.asarray((self.at(x) - self.heights[0]) / (self.heights[-1] - self.heights[0]) - 0.5)

    def widened(self, by: float) -> "Curve":
        """With its smaller rise or fall that much greater."""
        first, last = self.heights[[0, -1]]
        spans = {
            "peaks": self.heights.max() - max(first, last),
            "dips": min(first, last) - self.heights.min(),
        }
        span = spans.get(self.shape, abs(last - first))
        return Curve(self.shape, self.knots, self.heights * (1 + by / span), self.cliff)


@dataclass(frozen=True)
class Interaction:
    first: int
    second: int
    size: float


@dataclass(frozen=True)
class Process:
    curves: Sequence[Curve]
    interaction: Interaction | None = None

    def at(self, points: Array) -> Array:
        """About zero on average, so that the readings' level says nothing of the effects."""
        total = np.zeros(len(points))
        for curve, x in zip(self.curves, points.T, strict=True):
            total += curve.at(x) - curve.heights.mean()
        if pair := self.interaction:
            first, second = (self.curves[i].progress(points[:, i]) for i in (pair.first, pair.second))
            total += pair.size * first * second
        return total

    def extreme(self, sign: int) -> Array:
        """The highest point, or with a sign of -1 the lowest. It is at a knot, as the lines are straight."""
        point = np.array([curve.knots[np.argmax(sign * curve.heights)] for curve in self.curves])
        if pair := self.interaction:
            first, second = self.curves[pair.first], self.curves[pair.second]
            together = np.outer(first.progress(first.knots), second.progress(second.knots))
            heights = first.heights[:, None] + second.heights + pair.size * together
            row, column = np.unravel_index(np.argmax(sign * heights), heights.shape)
            point[[pair.first, pair.second]] = first.knots[row], second.knots[column]
        return point

    @property
    def features(self) -> list[str]:
        present = {
            "nothing matters": all(curve.shape == "none" for curve in self.curves),
            "interaction": self.interaction is not None,
            "peak": any(curve.shape in ("peaks", "dips") and not curve.cliff for curve in self.curves),
            "cliff": any(curve.cliff for curve in self.curves),
        }
        return [name for name, found in present.items() if found]


def draw_process(factors: Sequence[Factor], level: Level, rng: np.random.Generator) -> Process:
    """Names, ranges and places in the list have no bearing on which factors matter."""
    shapes = ["none"] * len(factors)
    if rng.random() >= NULL_CHANCE:
        while set(shapes) == {"none"}:
            shapes = [_shape(factor, rng) for factor in factors]
    curves = [_curve(shape, factor, level, rng) for shape, factor in zip(shapes, factors, strict=True)]
    able = [i for i, curve in enumerate(curves) if _can_interact(curve)]
    if len(able) < 2 or rng.random() >= level.interaction_chance:
        return Process(curves)
    first, second = rng.choice(able, 2, replace=False).tolist()
    size = rng.uniform(*INTERACTION)
    for i in (first, second):  # so that each keeps its shape at the other's less helpful end
        curves[i] = curves[i].widened(size / 2)
    return Process(curves, Interaction(first, second, size * rng.choice([-1, 1])))


def _can_interact(curve: Curve) -> bool:
    three_categories = len(curve.knots) == 3
    return curve.shape != "none" and not curve.cliff and not three_categories


def _shape(factor: Factor, rng: np.random.Generator) -> str:
    chances = CATEGORY_CHANCES if factor.categorical else SHAPE_CHANCES
    return str(rng.choice(list(chances), p=list(chances.values())))


def _curve(shape: str, factor: Factor, level: Level, rng: np.random.Generator) -> Curve:
    sign = {"none": 0, "rises": 1, "peaks": 1, "falls": -1, "dips": -1}[shape]
    size = sign * rng.uniform(*level.effect)
    if factor.levels:  # a middle category may be the best or the worst
        between = rng.uniform(-0.5, 1.5, len(factor.levels) - 2)
        return Curve(shape, np.arange(len(factor.levels), dtype=float), size * np.array([0, *between, 1]))
    if shape == "peaks" and rng.random() < level.cliff_chance:
        return Curve(shape, _GRID, size * _cliff(rng), cliff=True)
    return Curve(shape, _GRID, size * (_hill(rng) if shape in ("peaks", "dips") else _slope(rng)))


def _slope(rng: np.random.Generator) -> Array:
    """From 0 to 1: straight, or else levelling off or steepening."""
    if rng.random() < 0.5:
        return _GRID
    rate = rng.uniform(1, 3) * rng.choice([-1, 1])
    return np.asarray(np.expm1(rate * _GRID) / np.expm1(rate))


def _hill(rng: np.random.Generator) -> Array:
    """A bell off the centre, whose top stands 1 above the higher end."""
    centre, width = rng.uniform(0.3, 0.7), rng.uniform(0.2, 0.5)
    bell = np.exp(-0.5 * ((_GRID - centre) / width) ** 2)
    drop = 1 - bell
    smaller, larger = sorted(drop[[0, -1]])
    # The far side would otherwise fall up to five times as deep, and dwarf the other factors.
    far_side = (centre < _GRID) == (centre < 0.5)
    depth = np.where(far_side, larger / min(larger / smaller, 2), smaller)
    return np.asarray(1 - drop / depth)


def _cliff(rng: np.random.Generator) -> Array:
    """A steady climb of 1 over most of the range, and then a sudden fall to below the start."""
    brink, floor = rng.uniform(0.6, 0.85), rng.uniform(-1, 0)
    heights = np.interp(_GRID, [0, brink, brink + CLIFF_WIDTH, 1], [0, 1, floor, floor])
    heights /= heights.max()
    return np.asarray(heights if rng.random() < 0.5 else heights[::-1])
