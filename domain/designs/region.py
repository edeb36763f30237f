"""The settings worth trying in a design, under steps and constraints. Points are as in `Space`."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from labtrio.domain.space import Space
from labtrio.stats.matrix import Array

MOST_POINTS = 400
POINTS_A_LEVEL = 12  # drawn at random, so many leave a level out about once in 160,000 times


def axis(space: Space, column: int, count: int) -> Array:
    """A factor's listed levels, or up to `count` evenly spread settings of its range."""
    factor = space.factors[space.names[column]]
    if factor.categorical:
        return np.arange(float(space.categories[column]))
    alone = Space({"factor": factor})
    if factor.levels:
        return np.unique(alone.points(np.array(factor.levels, dtype=float)[:, None]))
    return np.unique(alone.snap(np.linspace(0, 1, count)[:, None]))


def linked(space: Space) -> list[list[int]]:
    """The factors' columns, in groups that no constraint reaches across."""
    group = np.arange(len(space.names))
    for tied in space.tied:
        group[np.isin(group, group[tied])] = group[tied].min()
    return [np.flatnonzero(group == each).tolist() for each in np.unique(group)]


def part(space: Space, columns: Sequence[int]) -> Space:
    """The space of one `linked` group."""
    factors = {space.names[column]: space.factors[space.names[column]] for column in columns}
    inside = [c for c, tied in zip(space.constraints, space.tied, strict=True) if tied[columns].any()]
    return Space(factors, inside)


def spread(space: Space, count: int, rng: np.random.Generator) -> Array:
    """About `count` feasible points, uniform over the region even where it is a slice or a sliver."""
    points = space.sample(count, rng)
    for columns in linked(space):
        if (group := part(space, columns)).linear:
            walk = _Walk(group, points[:, columns])
            for _ in range(10 + 2 * len(columns)):
                walk.wander(rng)
            points[:, columns] = group.repair(walk.points(), rng, nearby=False)
    return points[space.feasible(points)]


def middle(space: Space, rng: np.random.Generator) -> Array:
    """The middle of the ranges or, if that is not allowed, the feasible point nearest the region's mean."""
    centre = space.snap(np.where(space.categorical, 0, 0.5)[None])
    if not space.feasible(centre).all():
        inside = spread(space, 2000, rng)
        mean = np.where(space.categorical, 0, inside.mean(axis=0))
        near = _usable(space, np.vstack([np.tile(mean, (20, 1)), inside]), rng)
        for columns in linked(space):
            if space.tied[:, columns].any():
                gaps = ((near - mean)[:, columns] ** 2).sum(axis=1).round(9)
                centre[0, columns] = near[gaps.argmin(), columns]
    point: Array = centre[0]
    return point


def outline(
    space: Space, starts: Array, rng: np.random.Generator, curved: bool, fixed: Sequence[int] = ()
) -> Array:
    """The corners of a constrained region; for a curved model, also points between them.

    The walks begin at `starts`, which are feasible, and leave the `fixed` columns as they are.
    """
    walk = _Walk(space, starts, fixed)
    for _ in space.names:
        walk.to_boundary(rng)
    # The walk knows only linear walls. Repair takes a corner that is ruled out to the nearest that is not.
    corners = _usable(space, walk.points(), rng, fixed) if space.nonlinear else distinct(walk.points())
    corners = _at_most(corners, max(MOST_POINTS // 2, POINTS_A_LEVEL * int(space.categories.sum())), rng)
    wanted = [corners]
    if curved:
        pairs = np.array(list(combinations(corners, 2))).reshape(-1, 2, len(space.names))
        wanted += [
            _centroids(space, corners[None]),
            _at_most(_centroids(space, pairs), MOST_POINTS // 2, rng),
        ]
        if 3 < len(corners) <= 10:
            wanted.append(_centroids(space, np.array(list(combinations(corners, 3)))))
    has_logs = any(factor.scale == "log" for factor in space.factors.values())
    if space.spacing.any() or has_logs or space.nonlinear:
        # These bend the region: the best points are near its corners, or anywhere if few fit.
        wanted.append(_at_most(distinct(starts), MOST_POINTS // 4, rng))
        nudges = np.where(np.isin(np.arange(len(space.names)), fixed), 0, space.spacing)
        around = np.resize(corners, (MOST_POINTS // 4, len(space.names)))
        wanted.append(around + nudges * rng.uniform(-0.9, 0.9, around.shape))
    return _usable(space, np.vstack(wanted), rng, fixed)


def _centroids(space: Space, groups: Array) -> Array:
    """The mean of each group of points, with the categories of its first."""
    return np.where(space.categorical, groups[:, 0], groups.mean(axis=1))


def distinct(points: Array) -> Array:
    return points[np.unique(points.round(9) + 0.0, axis=0, return_index=True)[1]]


def _usable(space: Space, points: Array, rng: np.random.Generator, fixed: Sequence[int] = ()) -> Array:
    repaired = space.repair(points, rng, fixed)
    return distinct(repaired[space.feasible(repaired)])


def _at_most(points: Array, count: int, rng: np.random.Generator) -> Array:
    return points[np.sort(rng.permutation(len(points))[:count])]


class _Walk:
    """Many feasible points that move along random lines within the linear constraints, ignoring steps."""

    def __init__(self, space: Space, starts: Array, fixed: Sequence[int] = ()) -> None:
        self.space, self.starts, self.width = space, starts, space.high - space.low
        self.at = (space.values(starts) - space.low) / self.width
        size, base = len(self.width), space.weights @ space.low
        walls = np.vstack([np.eye(size), space.weights * self.width])
        lengths = np.linalg.norm(walls, axis=1)
        self.walls = walls / lengths[:, None]
        self.lower = np.concatenate([np.zeros(size), space.lower - base]) / lengths
        self.upper = np.concatenate([np.ones(size), space.upper - base]) / lengths
        self.free = np.tile(np.eye(size), (len(starts), 1, 1))  # projects onto the directions still open
        for wall in (*fixed, *np.flatnonzero(space.categorical), *np.flatnonzero(self.lower == self.upper)):
            self._keep_to(np.full(len(starts), wall))

    def points(self) -> Array:
        points = self.space.points(self.space.low + self.at.clip(0, 1) * self.width)
        return np.where(self.space.categorical, self.starts, points)

    def wander(self, rng: np.random.Generator) -> None:
        """One step of hit-and-run, which tends to the uniform distribution."""
        heading = self._heading(rng)
        ahead, behind = self._room(heading)[0], self._room(-heading)[0]
        self.at += heading * (rng.random(len(ahead)) * (ahead + behind) - behind)[:, None]

    def to_boundary(self, rng: np.random.Generator) -> None:
        """Go as far as a wall, and stay on it from now on."""
        heading = self._heading(rng)
        distance, wall = self._room(heading)
        self.at += heading * distance[:, None]
        self._keep_to(wall)

    def _heading(self, rng: np.random.Generator) -> Array:
        heading: Array = np.einsum("nij,nj->ni", self.free, rng.standard_normal(self.at.shape))
        return heading

    def _room(self, heading: Array) -> tuple[Array, np.ndarray]:
        """How far each point can go, and the wall that stops it."""
        speed, level = heading @ self.walls.T, self.at @ self.walls.T
        gap = np.maximum(np.where(speed > 0, self.upper - level, level - self.lower), 0)
        distance = np.where(np.abs(speed) > 1e-9, gap / np.maximum(np.abs(speed), 1e-9), np.inf)
        return np.nan_to_num(distance.min(axis=1), posinf=0), distance.round(9).argmin(axis=1)

    def _keep_to(self, wall: np.ndarray) -> None:
        normal = np.einsum("nij,nj->ni", self.free, self.walls[wall])
        length = np.linalg.norm(normal, axis=1, keepdims=True)
        normal = np.where(length > 1e-7, normal / np.maximum(length, 1e-7), 0)
        self.free -= normal[:, :, None] * normal[:, None, :]
