"""The settings that a hypothesis compares, and its effect in each draw from the model."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from labtrio.domain.designs.region import middle
from labtrio.domain.inquiry.model import Model, Untestable
from labtrio.domain.space import Space
from labtrio.schema.base import Interval, Level
from labtrio.schema.hypotheses import RIVAL_SHAPES, Hypothesis, Shape
from labtrio.schema.lab import stream
from labtrio.schema.observations import spelt
from labtrio.stats.matrix import Array, Codes, Mask
from labtrio.stats.rounding import rounded

Settings = dict[str, Level]

GRID = 25  # finer than most factors' steps, since a peak can lie between two of them
EXTRAPOLATION = 0.1  # how far a comparison may reach past the runs, as a share of its own width
LEAST_COVERED = 0.75  # of a range, before a factor can be said not to matter in it
# A curve counts as turning if it does so by both of these shares.
TURN_OF_SMALLEST_EFFECT, TURN_OF_SWING = 0.5, 0.1
POINTS_FOR_A_REACH = 200


def held_settings(space: Space, claim: Hypothesis, at: Mapping[str, Level]) -> Settings:
    """Where the other factors stay: as the claim says, or else `at`, or else in the middle."""
    settings = {**at, **claim.held}
    if not {*settings, *claim.varied} >= set(space.names):
        settings = space.records(middle(space, stream(0, "middle"))[None])[0] | settings
    return {name: settings[name] for name in space.names if name not in claim.varied}


def is_curve(space: Space, name: str) -> bool:
    """Whether a factor has settings between its ends."""
    return not space.factors[name].categorical and space.spacing[space.names.index(name)] <= 0.5


class Comparison:
    """One hypothesis against one model. Each effect is positive in the stated direction."""

    def __init__(self, model: Model, claim: Hypothesis, at: Mapping[str, Level]) -> None:
        self.model = model
        self.space = model.space
        self.claim = claim
        self.factor = self.space.factors[claim.factor]
        self.limits: list[str] = []
        self.held = held_settings(self.space, claim, at)
        self.of_every_level = claim.shape == "none" and self.factor.categorical and not claim.between
        self.levels = self._levels_run()
        stated = (self.levels[0], self.levels[-1]) if self.of_every_level else claim.between
        self.ends = self._ends(claim.factor, stated)
        self.gives_way = False  # whether the other factors had to move along with those compared
        self.other_ends = self._ends(claim.other) if claim.other else None
        self.is_curve = is_curve(self.space, claim.factor) and not claim.other
        self._changes = self._compared()
        self.points = self._points()

    @property
    def smallest_effect(self) -> float:
        default = self.model.margin if self.claim.shape == "none" else self.model.smallest_effect
        return self.claim.smallest_effect or default

    def _compared(self) -> list[Settings]:
        name, other = self.claim.factor, self.claim.other
        if other:
            return [{name: end, other: other_end} for other_end in self._ends(other) for end in self.ends]
        if self.is_curve or self.claim.turns:
            return [{name: value} for value in self._grid.tolist()]
        return [{name: level} for level in (self.levels if self.of_every_level else self.ends)]

    def _levels_run(self) -> tuple[Level, ...]:
        seen = self._seen(self.claim.factor)
        levels = tuple(level for level in self.factor.levels or () if level in seen)
        return levels if len(levels) > 1 else self.factor.ends

    @cached_property
    def _grid(self) -> Array:
        """A turn is looked for over all the runs, wherever it is said to lie."""
        first, last = map(float, self._ends(self.claim.factor) if self.claim.turns else self.ends)
        spacing = np.geomspace if self.factor.scale == "log" else np.linspace
        return np.asarray(spacing(first, last, GRID))

    def _points(self) -> Array:
        """Where a constraint is in the way, hold the others elsewhere, or else let them give way."""
        space = self.space
        points = space.encode([self.held | each for each in self._changes])
        if space.feasible(points).all():
            return points
        fixed = [space.names.index(name) for name in (*self.claim.varied, *self.claim.held)]
        moved = space.repair(points, stream(0, "comparison"), fixed)
        if not space.feasible(moved).all():
            raise Untestable("The constraints rule out some of the settings that it compares.")
        is_fixed = np.isin(np.arange(len(space.names)), fixed)
        for elsewhere in moved:
            if space.feasible(steady := np.where(is_fixed, points, elsewhere)).all():
                settings = space.records(elsewhere[None])[0]
                self.held = {name: settings[name] for name in self.held}
                self.limits.append(f"To keep within the constraints, it is judged at {spelt(self.held)}.")
                return steady
        self.gives_way = True
        self.limits.append("Where a constraint demanded it, the other factors moved as little as they could.")
        return np.where(is_fixed, points, moved)

    @cached_property
    def draws(self) -> Array:
        across_plots = all(self.space.factors[name].is_whole_plot for name in self.claim.varied)
        return self.model.draws(self.points, across_plots)

    def effect(self, draws: Array) -> Interval:
        shape = self.claim.shape
        if shape == "none":
            return self._largest_difference(np.ptp(draws, axis=0))
        directed = draws if shape in ("rises", "peaks", "interacts") else -draws
        if self.claim.other:
            low_low, high_low, low_high, high_high = directed
            return _interval((high_high - low_high) - (high_low - low_low))
        if self.claim.turns:
            return _interval(_peak_heights(directed, self._inside()))
        return _interval(directed[-1] - directed[0])

    def _largest_difference(self, swings: Array) -> Interval:
        """Equivalence is one-sided (Schuirmann 1987), so the interval starts at 0 unless it is refuted."""
        both_sides = _interval(swings)
        if both_sides.low > self.smallest_effect:
            return both_sides
        return both_sides.but(low=0.0, high=rounded(np.quantile(swings, 0.95)))

    def _inside(self) -> Mask:
        first, last = sorted(map(float, self.ends))
        inside = (self._grid >= first - 1e-9) & (self._grid <= last + 1e-9)
        inside[[0, -1]] = False
        if not inside.any():
            raise Untestable("The range that it speaks of is too narrow, or lies outside the runs.")
        return inside

    def turning_point(self) -> Interval | None:
        if not self.claim.turns:
            return None
        return _interval(self._grid[_highest(self.draws if self.claim.shape == "peaks" else -self.draws)])

    def rivals(self, draws: Array) -> dict[Shape, float]:
        """The share of the draws that have each shape. Every draw has exactly one."""
        if self.claim.other:
            return {}
        swing = np.ptp(draws, axis=0)
        smallest = self.claim.smallest_effect or self.model.smallest_effect
        least_turn = np.maximum(TURN_OF_SMALLEST_EFFECT * smallest, TURN_OF_SWING * swing)
        height = draws.max(axis=0) - np.maximum(draws[0], draws[-1])
        depth = np.minimum(draws[0], draws[-1]) - draws.min(axis=0)
        turn = np.maximum(height, depth)
        turns = self.is_curve & (turn > least_turn)
        is_flat = swing < (self.claim.smallest_effect or self.model.margin)
        shapes = np.select(
            [is_flat, turns & (height >= depth), turns, draws[-1] > draws[0]],
            ["none", "peaks", "dips", "rises"],
            "falls",
        )
        return {shape: round(float((shapes == shape).mean()), 2) for shape in RIVAL_SHAPES}

    def _seen(self, name: str) -> set[Level]:
        # An amount as weighed can stray past what the constraints allow, where the planned one cannot.
        is_tied = self.space.tied[:, self.space.names.index(name)].any()
        runs = self.model.surrogate.runs
        return {(each.settings | each.planned if is_tied else each.settings)[name] for each in runs}

    def _require_seen(self, name: str, levels: tuple[Level, ...]) -> None:
        seen = self._seen(name)
        if len(seen) < 2 or (self.space.factors[name].categorical and not seen.issuperset(levels)):
            raise Untestable(
                f"The runs that may test it do not cover the settings of {name} that it compares."
            )

    def _ends(self, name: str, stated: tuple[Level, Level] | None = None) -> tuple[Level, Level]:
        """Return the two settings compared: as stated, or else the lowest and highest that were run."""
        factor = self.space.factors[name]
        self._require_seen(name, stated or factor.ends)
        if stated or factor.categorical:
            return stated or factor.ends
        seen = self._seen(name)
        return min(seen, key=float), max(seen, key=float)

    def reaches_beyond_runs(self) -> bool:
        if self.factor.categorical:
            return False
        lowest, highest = map(float, self._ends(self.claim.factor))
        first, last = sorted(map(float, self.ends))
        slack = EXTRAPOLATION * (last - first)
        return first < lowest - slack or last > highest + slack

    def covers_range(self) -> bool:
        """Whether the settings compared span most of the factor's range, unless the claim names its own."""
        if self.of_every_level:
            return self.levels == self.factor.levels
        if self.claim.between:
            return True
        space, column = self.space, self.space.names.index(self.claim.factor)
        first, last = space.encode([self.held | {self.claim.factor: end} for end in self.ends])[:, column]
        is_tied = space.tied[:, column].any()
        reach = np.ptp(space.sample(POINTS_FOR_A_REACH, stream(0, "reach"))[:, column]) if is_tied else 1.0
        return bool(last - first >= LEAST_COVERED * reach)


def _peak_heights(curves: Array, inside: Mask) -> Array:
    """Measure how far the highest value inside the stated range stands over both ends of the runs.

    It is zero or less whenever the highest value of all lies outside the range or at an end.
    """
    top = curves[inside].max(axis=0)
    elsewhere = curves[~inside].max(axis=0)
    higher_end = np.maximum(curves[0], curves[-1])
    return np.asarray(top - np.where(top > elsewhere, higher_end, elsewhere))


def _highest(curves: Array) -> Codes:
    """Find each curve's highest point, or the middle of its top where a bound flattens it."""
    at_top = curves == curves.max(axis=0)
    rank_among_them = at_top.cumsum(axis=0)
    return np.asarray((2 * rank_among_them >= rank_among_them[-1]).argmax(axis=0))


def _interval(samples: Array) -> Interval:
    low, value, high = map(rounded, np.quantile(samples, [0.025, 0.5, 0.975]))
    return Interval(value=value, low=low, high=high)
