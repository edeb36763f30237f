"""What is true of a world, found from its noise-free response alone."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from labtrio.domain.search import maximise
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.responses import Response
from labtrio.simulators.worlds import World
from labtrio.simulators.worlds.generated import GeneratedWorld
from labtrio.stats.matrix import Array

SAMPLE = 1000  # settings from which the searches for the best and the worst start
BACKGROUNDS = 24  # settings of the other factors, over which an effect is averaged
PROFILE_POINTS = 21
SMALLEST_SHARE = 0.1  # of the span from worst to best, where a lab states no smallest effect
CLEAR_INTERACTION = 2.0  # in smallest effects: leaving out a weaker one is no miss

Question = tuple[str, ...]
"""One factor, or two in the world's order."""


class Truth:
    """Each effect is read in two ways: with the other factors at their best, and averaged over them.

    A shape holds if it does in either reading. In generated worlds the two always agree.
    """

    def __init__(self, world: World) -> None:
        self.world, self.space = world, world.space
        self.response = world.spec.responses[world.spec.primary]

    def merit(self, points: Array) -> Array:
        """Higher is better. It is NaN where the lab gives no result."""
        return merit_of(self.world.truth(points), self.response)

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        points = self.space.sample(SAMPLE, stream(0, "truth"))
        merits = self.merit(points)
        works = np.isfinite(merits)
        if not works.any():
            raise LabtrioError(f"the lab gave no {self.world.spec.primary} at any of {SAMPLE:,} settings")
        return points[works], merits[works]

    def _extreme(self, sign: int) -> Array:
        if isinstance(self.world, GeneratedWorld):
            return self.world.process.extreme(sign)
        points, merits = self._sample
        starts = points[np.argsort(-sign * merits, kind="stable")[:BACKGROUNDS]]
        return maximise(
            lambda at: sign * self.merit(at), starts, self.space, stream(0, "extreme"), rounds=16, tries=24
        )

    @cached_property
    def best(self) -> Array:
        return self._extreme(1)

    @cached_property
    def _merit_range(self) -> tuple[float, float]:
        worst, best = self.merit(np.array([self._extreme(-1), self.best])).tolist()
        return worst, best

    def regret(self, point: Array) -> float:
        """0 at the best setting and 1 at the worst. Where nothing matters, it is 0 everywhere."""
        worst, best = self._merit_range
        if best - worst < self.smallest / 2:
            return 0.0
        shortfall = (best - self.merit(point[None])[0]) / (best - worst)
        return round(float(np.clip(np.nan_to_num(shortfall, nan=1.0), 0, 1)), 4)

    @cached_property
    def smallest(self) -> float:
        """The smallest effect that matters."""
        if stated := self.response.smallest_effect:
            return stated
        worst, best = self._merit_range
        return SMALLEST_SHARE * (best - worst) or 1.0

    @cached_property
    def answers(self) -> dict[Question, list[str]]:
        """What an agent has to find: each factor's shape, and each clear interaction."""
        answers: dict[Question, list[str]] = {(name,): self.shapes(name) for name in self.space.names}
        for first, second in combinations(self.space.names, 2):
            changes = self._changes(first, second)
            if abs(np.sign(changes).sum()) == 2 and min(abs(changes)) >= CLEAR_INTERACTION * self.smallest:
                answers[first, second] = ["interacts" if changes[0] > 0 else "offsets"]
        return {question: shapes for question, shapes in answers.items() if shapes}

    def shapes(
        self, factor: str, between: tuple[Level, Level] | None = None, held: Mapping[str, Level] = {}
    ) -> list[str]:
        """The shapes that hold along a factor's whole range, or from one setting to another."""
        along = self._path(factor, between)
        profiles = self._readings({factor: along}, held)
        categorical = self.space.factors[factor].categorical
        found = (_shapes_of(each[np.isfinite(each)], self.smallest, categorical) for each in profiles)
        return list(dict.fromkeys(shape for shapes in found for shape in shapes))

    def summit_within(self, factor: str, shape: str, between: tuple[Level, Level]) -> bool:
        """Whether a peak's top or a dip's bottom lies in a range, to the nearest point of the profile."""
        along = self._path(factor, None)
        low, high = sorted(self.coordinate(factor, end) for end in between)
        profiles = self._readings({factor: along}) * (1 if shape == "peaks" else -1)
        summits = along[np.nan_to_num(profiles, nan=-np.inf).argmax(axis=1)]
        slack = 0.5 / (PROFILE_POINTS - 1)
        return bool(((low - slack <= summits) & (summits <= high + slack)).any())

    def pair_shapes(
        self,
        factor: str,
        other: str,
        between: tuple[Level, Level] | None = None,
        held: Mapping[str, Level] = {},
    ) -> list[str]:
        changes = self._changes(factor, other, between, held) / self.smallest
        holds = {"interacts": changes >= 0.5, "offsets": changes <= -0.5, "none": abs(changes) < 1}
        return [shape for shape, readings in holds.items() if readings.any()]

    def _changes(
        self,
        factor: str,
        other: str,
        between: tuple[Level, Level] | None = None,
        held: Mapping[str, Level] = {},
    ) -> Array:
        """How much more is gained along `factor` at the last setting of `other` than at its first."""
        ends, others = self._path(factor, between)[[0, -1]], self._path(other, None)[[0, -1]]
        corners = self._readings({factor: np.tile(ends, 2), other: others.repeat(2)}, held)
        return np.asarray(corners @ np.array([1, -1, -1, 1]))

    def coordinate(self, factor: str, setting: Level) -> float:
        point = self.space.encode([self._a_setting | {factor: setting}])[0]
        return float(point[self.space.names.index(factor)])

    @cached_property
    def _a_setting(self) -> dict[str, Level]:
        return self.space.records(self.best[None])[0]

    def _path(self, factor: str, between: tuple[Level, Level] | None) -> Array:
        categories = self.space.categories[self.space.names.index(factor)]
        if not between:
            return np.arange(categories, dtype=float) if categories else np.linspace(0, 1, PROFILE_POINTS)
        first, last = (self.coordinate(factor, end) for end in between)
        return np.linspace(first, last, 2 if categories else PROFILE_POINTS)

    def _readings(self, path: Mapping[str, Array], held: Mapping[str, Level] = {}) -> Array:
        """The response along a path: a row with the rest at their best, and a row averaged over them."""
        steps = len(next(iter(path.values())))
        backgrounds = np.vstack([self.best, self._sample[0][:BACKGROUNDS]])
        points = np.repeat(backgrounds[:, None], steps, axis=1)
        fixed = {name: self.coordinate(name, setting) for name, setting in held.items()}
        for name, coordinates in {**fixed, **path}.items():
            points[:, :, self.space.names.index(name)] = coordinates
        values = self.world.truth(points.reshape(-1, points.shape[-1])).reshape(-1, steps)
        return np.array([values[0], values[1:].mean(axis=0)])


def merit_of(values: Array, response: Response) -> Array:
    if response.target is not None:
        return np.asarray(-np.abs(values - response.target))
    return -values if response.goal == "minimize" else values


def _shapes_of(profile: Array, smallest: float, categorical: bool) -> list[str]:
    """A change of half the smallest effect may be claimed, and one under the whole may be passed over."""
    if len(profile) < 2:
        return []
    first, last = profile[[0, -1]]
    hump = 0 if categorical else profile.max() - max(first, last)
    hollow = 0 if categorical else min(first, last) - profile.min()
    one_way = max(hump, hollow) < smallest
    holds = {
        "peaks": hump >= smallest / 2,
        "dips": hollow >= smallest / 2,
        "rises": one_way and last - first >= smallest / 2,
        "falls": one_way and first - last >= smallest / 2,
        "none": np.ptp(profile) < smallest,
    }
    return [shape for shape, true in holds.items() if true]


@lru_cache(maxsize=16)
def truth_of(world: World) -> Truth:
    """A lab's truth takes seconds to work out, and serves every seed."""
    return Truth(world)
