"""The moves open to the exchange search, all of them feasible and on the factors' steps."""

import numpy as np

from labtrio.domain.designs.model import DesignModel
from labtrio.domain.designs.region import POINTS_A_LEVEL, axis, distinct, linked, outline, part
from labtrio.domain.space import Space
from labtrio.stats.matrix import Array, Codes

MOST_HARD_SETTINGS = 16


class Options:
    """Factors that constraints link form a group, and a run picks one option from each group.

    A group's options are numbered in slices, one for each setting of its hard-to-change factors:
    a single run moves within its slice, and a whole plot moves between slices.
    """

    def __init__(self, model: DesignModel, hard: np.ndarray, fine: bool, rng: np.random.Generator) -> None:
        space, groups = model.space, linked(model.space)
        squared = {term[0] for term in model.owners if len(set(term)) < len(term)}
        curved = fine or len(model.parts) > 1
        slices: list[Array] = []
        self.slices_of: list[Codes] = []
        for columns in groups:
            if (group := part(space, columns)).constraints:
                found = _constrained(group, np.flatnonzero(hard[columns]).tolist(), curved, rng)
            else:
                count = (9 if fine else 3) if group.names[0] in squared else 2
                settings = _settings(space, columns[0], count)[:, None]
                found = list(settings[:, None]) if hard[columns[0]] else [settings]
            self.slices_of.append(len(slices) + np.arange(len(found)))
            slices += [each @ np.eye(len(space.names))[columns] for each in found]
        self.points = np.vstack(slices)
        self.sizes = np.array([len(each) for each in slices])
        self.firsts = np.cumsum(self.sizes) - self.sizes
        self.slice = np.arange(len(slices)).repeat(self.sizes)
        self.owns = np.array([np.isin(model.factor_of, columns) for columns in groups])
        self.coded = model.coded(self.points)

        longest = [self.sizes[each].max() for each in self.slices_of]
        moves = [(group, shift) for group, size in enumerate(longest) for shift in range(1, size)]
        self.moves = np.array(moves, dtype=np.intp).reshape(-1, 2)

    def draw(self, chains: int, plots: Codes, rng: np.random.Generator) -> Codes:
        """Random designs, as chain by run by group."""
        slices = np.stack([rng.choice(each, (chains, plots.max() + 1)) for each in self.slices_of], axis=-1)
        picks: Codes = self.firsts[slices[:, plots]] + rng.integers(self.sizes[slices[:, plots]])
        return picks

    def rows(self, picks: Codes) -> Array:
        """The coded rows of these picks."""
        rows: Array = self.coded[picks[..., self.owns.argmax(axis=0)], np.arange(self.owns.shape[1])]
        return rows

    def shifted(self, picks: Codes, shift: Codes) -> Codes:
        """Other options in the same slices."""
        first = self.firsts[self.slice[picks]]
        moved: Codes = first + (picks - first + shift) % self.sizes[self.slice[picks]]
        return moved

    def nearest(self, slices: Codes) -> Codes:
        """For each of these slices, its option nearest to every option there is."""
        squares = (self.points**2).sum(axis=1)
        members = (np.flatnonzero(self.slice == each) for each in slices)
        return np.array(
            [
                ids[(squares[ids] - 2 * self.points @ self.points[ids].T).round(9).argmin(axis=1)]
                for ids in members
            ]
        )


def _settings(space: Space, column: int, count: int) -> Array:
    settings = axis(space, column, count)
    return settings[[0, -1]] if count == 2 and not space.categorical[column] else settings


def _constrained(group: Space, hard: list[int], curved: bool, rng: np.random.Generator) -> list[Array]:
    samples = group.sample(100 * len(group.names) + POINTS_A_LEVEL * int(group.categories.sum()), rng)
    points = outline(group, samples, rng, curved)
    if not hard:
        return [points]
    settings = distinct(points[:, hard])
    slices = []
    for setting in settings[_far_apart(settings, MOST_HARD_SETTINGS)]:
        there = points[np.abs(points[:, hard] - setting).max(axis=1) < 1e-9]
        others = samples.copy()
        others[:, hard] = setting
        others = group.repair(others, rng, hard)
        slices.append(outline(group, np.vstack([there, others[group.feasible(others)]]), rng, curved, hard))
    return slices


def _far_apart(points: Array, count: int) -> list[int]:
    """Up to `count` rows, each the farthest from those before it."""
    chosen, gaps = [0], np.full(len(points), np.inf)
    while len(chosen) < min(count, len(points)):
        gaps = np.minimum(gaps, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(gaps.round(9).argmax()))
    return chosen
