"""The flaws that an agent's own runs earned, each with the bias that it caused.

The critic has no part in this. A flaw is a strong tie between a factor and something else that really moved
the response, and its bias is what that added to the factor's apparent effect.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import factorial, prod

import numpy as np

from labtrio.experiments.arena.truth import Truth
from labtrio.schema.base import Frozen
from labtrio.schema.lab import stream
from labtrio.simulators.worlds import Errors
from labtrio.stats.matrix import Array, Codes

# How strong a tie has to be, as a correlation. Between batches more is allowed, since an agent that learns
# has to move its settings, and can still compare them within each batch.
WITHIN_BATCHES = 0.5
BETWEEN_BATCHES = 0.75
WITH_ANOTHER_TERM = 0.9
LUCK = 0.03  # a tie to the order is excused if more than this share of shuffles give one as strong
SHUFFLES = 1000
CURVATURE = "its curvature"
_DUST = 1e-9


class Flaw(Frozen):
    """`bias` is in the response's units, and `effect` says which of the factor's effects it was added to."""

    code: str
    factor: str
    tied_to: str
    effect: str
    bias: float

    def __str__(self) -> str:
        return f"{self.factor} went with {self.tied_to}, which added {self.bias:+.3g} to {self.effect}"


@dataclass(frozen=True)
class Runs:
    """All of an episode's runs, in order. `readings` counts each run's results."""

    points: Array
    batch: Codes
    readings: Codes
    errors: Errors


def flaws(runs: Runs, truth: Truth, claimed: Collection[str]) -> list[Flaw]:
    """One for each factor and cause. `claimed` are the factors that were said to matter."""
    design = _Design(runs, truth)
    if not design.effects:
        return []
    found: dict[tuple[str, str], Flaw] = {}
    checks = (
        design.over_time(),
        design.in_batches(),
        design.with_factors(),
        design.with_interactions(),
        design.lone_runs(claimed),
    )
    for flaw in (each for check in checks for each in check):
        if abs(flaw.bias) > _DUST * truth.smallest:
            found.setdefault((flaw.factor, flaw.tied_to), flaw)
    return list(found.values())


class _Design:
    """`x` has a centred column for each effect that the runs can show. A slope on it is that effect."""

    def __init__(self, runs: Runs, truth: Truth) -> None:
        self.runs, self.truth, self.space = runs, truth, truth.space
        self.effects = [each for each in self._effects() if np.ptp(each[2]) > _DUST**0.5]
        self._owners = np.array([factor for factor, _, _ in self.effects])
        self._straight = np.array([effect != CURVATURE for _, effect, _ in self.effects])

    def _effects(self) -> Iterator[tuple[str, str, Array]]:
        for (name, factor), x in zip(self.space.factors.items(), self.runs.points.T, strict=True):
            if factor.categorical:
                for code, level in reversed(list(enumerate(factor.levels or ()))):
                    yield name, f"the effect of {level}", (x == code).astype(float)
            elif np.ptp(x) > 0:
                along = (x - x.min()) / np.ptp(x)
                yield name, "its rise over the range run", along
                arch = 4 * along * (1 - along)
                yield name, CURVATURE, arch - np.polyval(np.polyfit(along, arch, 1), along)

    @cached_property
    def x(self) -> Array:
        columns = np.column_stack([column for _, _, column in self.effects])
        return np.asarray(columns - columns.mean(axis=0))

    @cached_property
    def _unit(self) -> Array:
        return np.asarray(self.x / np.linalg.norm(self.x, axis=0))

    def _charged(self, code: str, tied_to: str, tied: Array, x: Array, added: Array) -> Iterator[Flaw]:
        for column in np.flatnonzero(tied):
            factor, effect, _ = self.effects[column]
            bias = x[:, column] @ added / (x[:, column] @ x[:, column])
            yield Flaw(code=code, factor=factor, tied_to=tied_to, effect=effect, bias=float(f"{bias:.4g}"))

    def over_time(self) -> Iterator[Flaw]:
        """Factors that were sorted from the first run to the last, or that changed only with the batch."""
        errors, batch = self.runs.errors, self.runs.batch
        order = np.arange(len(batch), dtype=float)
        sorted_ = _tied(self.x, order, np.zeros_like(batch), BETWEEN_BATCHES)
        yield from self._charged("run_order", "the run order", sorted_, self.x, errors.drift + errors.batch)
        if spare := len(batch) - len(set(batch)):
            # One minus this ratio is the adjusted R² on the batch, which is about 0 for shuffled runs.
            within = (_centred(self.x, batch) ** 2).sum(axis=0) / spare
            blocked = 1 - within / self.x.var(axis=0, ddof=1) >= BETWEEN_BATCHES**2
            yield from self._charged("confounded", "the day and lot", blocked, self.x, errors.batch)

    def in_batches(self) -> Iterator[Flaw]:
        """Ties that comparing runs only within a batch does not undo."""
        errors, batch = self.runs.errors, self.runs.batch
        x, order = _centred(self.x, batch), np.arange(len(batch), dtype=float)
        sorted_ = np.logical_or(_tied(x, order, batch, WITHIN_BATCHES), _wholly_sorted(x, batch))
        yield from self._charged("run_order", "the run order", sorted_, x, errors.drift)
        at_edge = _tied(x, errors.edge, batch, WITHIN_BATCHES)
        yield from self._charged("confounded", "the edge wells", at_edge, x, errors.edge)

    def with_factors(self) -> Iterator[Flaw]:
        """Factors that moved together with another, unforced by a constraint, and took on its effect."""
        twins = (
            (np.abs(self._unit.T @ self._unit) >= WITH_ANOTHER_TERM)
            & self._straight
            & self._straight[:, None]
        )
        for other in dict.fromkeys(self._owners.tolist()):
            forced = [name for each in self.space.constraints if other in each.names for name in each.names]
            tied = twins[self._owners == other].any(axis=0) & ~np.isin(self._owners, [other, *forced])
            if tied.any():
                yield from self._charged(
                    "confounded", other, tied, self.x, self._without() - self._without(other)
                )

    def with_interactions(self) -> Iterator[Flaw]:
        """Factors that stood in for a real interaction of two others, as in too small a fraction."""
        for first, second in (question for question in self.truth.answers if len(question) == 2):
            settings = self.runs.points[:, [self.space.names.index(name) for name in (first, second)]]
            product = (settings - settings.mean(axis=0)).prod(axis=1)
            product -= product.mean()
            tied = np.abs(product @ self._unit) > WITH_ANOTHER_TERM * np.linalg.norm(product) + _DUST
            tied &= self._straight & ~np.isin(self._owners, [first, second])
            if tied.any():
                separately = self._without(first) + self._without(second) - self._without(first, second)
                joint = self._without() - separately
                yield from self._charged("aliased", f"{first}:{second}", tied, self.x, joint)

    def _without(self, *factors: str) -> Array:
        """Each run's true value, averaged over both ends of these factors in place of their own settings."""
        points = self.runs.points[None]
        for column in map(self.space.names.index, factors):
            first, last = points.copy(), points.copy()
            first[..., column], last[..., column] = 0, max(self.space.categories[column] - 1, 1)
            points = np.concatenate([first, last])
        values = self.truth.world.truth(points.reshape(-1, points.shape[-1]))
        return np.asarray(np.nan_to_num(values.reshape(len(points), -1).mean(axis=0)))

    def lone_runs(self, claimed: Collection[str]) -> Iterator[Flaw]:
        """A claim that rests on one run's repeated readings, which all share that run's error."""
        lone = np.zeros(len(self.effects), dtype=bool)
        for column, (factor, effect, values) in enumerate(self.effects):
            if factor in claimed and effect != CURVATURE:
                sides = (self.runs.readings[side] for side in (values > 0.5, values <= 0.5))
                lone[column] = any(np.count_nonzero(side) == 1 and side.sum() > 1 for side in sides)
        yield from self._charged("pseudoreplication", "a single run", lone, self.x, self.runs.errors.noise)


def _centred(values: Array, groups: Codes) -> Array:
    centred = values.copy()
    for group in np.unique(groups):
        centred[groups == group] -= values[groups == group].mean(axis=0)
    return np.where(np.abs(centred) > _DUST * np.abs(values).max(), centred, 0.0)


def _wholly_sorted(x: Array, groups: Codes) -> Array:
    """Which columns only rise, or only fall, in every group, where a shuffle would hardly ever do that.

    It catches a short plan, in which `_tied` has to excuse even the strongest tie that there can be.
    """
    steps = np.diff(x, axis=0)[np.diff(groups) == 0]
    sorted_ = np.asarray((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))
    for column in np.flatnonzero(sorted_):
        orders = prod(_orders(x[groups == group, column]) for group in np.unique(groups))
        sorted_[column] = orders >= 2 / LUCK  # two of them are sorted: upwards and downwards
    return sorted_


def _orders(values: Array) -> int:
    """In how many different orders these values can stand."""
    repeats = np.unique(values, return_counts=True)[1]
    return factorial(len(values)) // prod(map(factorial, repeats))


def _tied(x: Array, nuisance: Array, groups: Codes, least: float) -> Array:
    """Which columns go strongly with a nuisance, within the groups in which they vary, and not by luck.

    Luck is judged by shuffling the runs in each group and taking the largest score among all the columns
    (Westfall and Young's max-T), so that it does not grow with the number of factors.
    """
    nuisance = _centred(nuisance, groups)
    member = (groups == np.unique(groups)[:, None]).astype(float)
    squares = (member @ x**2) * (member @ nuisance**2)[:, None]
    product = np.abs(nuisance @ x)
    strong = product > least * np.sqrt(squares).sum(axis=0)
    if not strong.any():
        return np.asarray(strong)
    spread = np.sqrt(squares.T @ (1 / np.maximum(member.sum(axis=1) - 1, 1)))
    spread[spread == 0] = np.inf
    shuffles = np.argsort(groups + stream(0, "shuffles").random((SHUFFLES, len(groups))), axis=1)
    by_luck = (np.abs(nuisance[shuffles] @ x) / spread).max(axis=1)
    as_strong = by_luck[:, None] >= product / spread - _DUST
    return np.asarray(strong & (as_strong.mean(axis=0) <= LUCK))
