"""A campaign's surrogates together: how good each setting is for all its goals and limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labtrio.domain.planner.failures import SAFE, Failures
from labtrio.domain.planner.formulas import Formula
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.sources import Source, sources_for
from labtrio.domain.planner.surrogate import Surrogate
from labtrio.domain.search import maximise, ranked
from labtrio.domain.space import Space, covering
from labtrio.schema.base import Interval
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.observations import NOT_RECORDED, CampaignData, Observation
from labtrio.schema.responses import measured, objectives
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

# Utility is in SDs of the readings. These are large enough that no gain in a goal can outweigh them.
LIMIT_PENALTY = 30.0  # for each SD by which a limit is missed
RISK_PENALTY = 300.0  # for each level of risk beyond the one accepted
BEYOND_A_BOUND = 0.05  # a gain that is impossible still counts a little, as it makes the bound surer
RANDOM_STARTS = 200
POINTS_AT_ONCE = 100  # an interval comes from the joint covariance, whose cost grows with their square


@dataclass(frozen=True)
class Attitude:
    """How doubt counts, in SDs of the prediction: added to each goal, and kept clear of each limit."""

    optimism: float
    limit_margin: float
    accepted_risk: float = SAFE


CAUTIOUS = Attitude(optimism=-0.3, limit_margin=2.0)
"""A lower confidence bound, so that of two equal settings the surer one is recommended."""


class Landscape:
    """`surrogates` lacks a response that has fewer than two results, or that `only` leaves out."""

    def __init__(self, study: CampaignData, hill: bool = True, only: Sequence[str] = ()) -> None:
        self.responses = study.responses
        self.objectives = objectives(study.responses)
        if not self.objectives:
            raise LabtrioError("responses: give one a goal ('maximize' or 'minimize') or a target")
        self.space = Space(study.factors, study.constraints)
        self.formulas = {
            name: Formula(self.space, each) for name, each in study.responses.items() if each.terms
        }
        self.primary_name = study.primary
        tried = [each for each in study.observations if each.values or each.infeasible]
        widened = {name: _covering(name, factor, tried) for name, factor in study.factors.items()}
        for name, label in study.conditions.items():
            tried = [_with_condition(each, name) for each in tried]
            first_level = Factor.model_construct(levels=(str(label),))
            labels = _covering(name, first_level, tried)
            if len(labels.levels or ()) > 1:  # one that all these runs share has nothing to tell apart
                widened[name] = labels
        self._model_space = self.space if widened == study.factors else Space(widened)
        self.surrogates: dict[str, Surrogate] = {}
        tabular = self.space.is_finite and not self.space.categorical.all()
        self.primary_sources: tuple[Source, ...] = ()
        for name in only or measured(study.responses):
            response = study.responses[name]
            runs = [each for each in tried if name in each.values]
            peaked = hill and name in self.objectives and bool(response.goal)
            sources = sources_for(study.related, name, response, self._model_space)
            if name == self.primary_name:
                self.primary_sources = sources
            if len(runs) >= 2:
                self.surrogates[name] = Surrogate(
                    self._model_space, runs, name, response, peaked, sources, tabular
                )
        any_failed = any(each.infeasible for each in tried)
        self._failures = Failures(self._model_space, tried) if any_failed else None

    @property
    def ready(self) -> bool:
        needed = {self.primary_name, *self.objectives}
        return (
            self.primary_name in self.surrogates and needed <= self.surrogates.keys() | self.formulas.keys()
        )

    def require_results(self) -> None:
        if not self.ready:
            raise LabtrioError("there are too few results to fit a model; it takes at least two")

    @property
    def primary(self) -> Surrogate:
        return self.surrogates[self.primary_name]

    @property
    def deciding(self) -> dict[str, Surrogate]:
        """The surrogates that bear on which setting is best."""
        return {
            name: surrogate
            for name, surrogate in self.surrogates.items()
            if name in self.objectives or surrogate.response.limited
        }

    def model_points(self, points: Array) -> Array:
        """Place points in the model's own space, which holds every past run, and each condition."""
        if self._model_space is self.space:
            return points
        conditions = len(self._model_space.names) - len(self.space.names)
        values = np.pad(self.space.values(points), ((0, 0), (0, conditions)))
        return self._model_space.points(values)

    def features(self, points: Array) -> Features:
        return Features(self.model_points(points), self._model_space)

    def risk(self, at: Features) -> Array:
        """Rate the risk of getting no result, on the levels of `failures`."""
        return self._failures.risk(at) if self._failures else np.full(len(at.axes), SAFE)

    def utility(
        self, name: str, mean: Array, sd: Array | float = 0.0, attitude: Attitude = CAUTIOUS
    ) -> Array:
        """Say what one response adds to a setting's score, from a prediction on its ensemble's scale."""
        surrogate = self.surrogates[name]
        total = np.zeros_like(mean)
        if name in self.objectives:
            total += surrogate.response.weight * _gain(surrogate, mean, attitude.optimism * sd)
        if surrogate.response.limited:
            total -= LIMIT_PENALTY * self.missed(name, mean, sd, attitude)
        return total / surrogate.spread

    def missed(self, name: str, mean: Array, sd: Array | float, attitude: Attitude = CAUTIOUS) -> Array:
        """Say how far a prediction is from meeting a response's limits with a margin."""
        least, most = self.surrogates[name].limits
        margin = attitude.limit_margin * sd
        return np.asarray(np.maximum(least - mean + margin, 0) + np.maximum(mean - most + margin, 0))

    def predicted(self, points: Array) -> list[dict[str, Interval]]:
        """Give every response's mean and its interval at each point."""
        columns = {name: self.intervals(name, points) for name in (*self.surrogates, *self.formulas)}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def intervals(self, name: str, points: Array) -> list[Interval]:
        if formula := self.formulas.get(name):
            return [Interval.exact(rounded(value)) for value in formula.at(points).tolist()]
        surrogate = self.surrogates[name]
        parts = (points[start : start + POINTS_AT_ONCE] for start in range(0, len(points), POINTS_AT_ONCE))
        return [
            surrogate.interval(*each) for part in parts for each in surrogate.predict(self.features(part))
        ]

    def known_utilities(self, points: Array) -> dict[str, Array]:
        """Say what each formula adds to the points' scores. Any miss of its limits rules a point out."""
        utilities = {}
        for name, formula in self.formulas.items():
            merit = formula.response.weight * formula.merit(points) * (name in self.objectives)
            missed = formula.missed(points) if formula.response.limited else np.zeros(len(points))
            utilities[name] = merit - RISK_PENALTY * (missed + (missed > 0))
        return utilities

    def known_utility(self, points: Array) -> Array:
        return sum(self.known_utilities(points).values(), np.zeros(len(points)))

    def score(
        self, points: Array, attitude: Attitude = CAUTIOUS, known: Mapping[str, float] | None = None
    ) -> Array:
        """Score each point. `known` has values, on the ensembles' scales, that replace predictions."""
        at = self.features(points)
        total = -RISK_PENALTY * np.maximum(self.risk(at) - attitude.accepted_risk, 0)
        total += self.known_utility(points)
        for name, surrogate in self.deciding.items():
            mean, sd = surrogate.expected_and_sd(at)
            if known and name in known:
                mean = np.full(len(points), known[name])
            total += self.utility(name, mean, sd, attitude)
        return total

    def runnable(self, model_points: Array, rng: np.random.Generator) -> Array:
        """Move the points of past runs to the nearest that can be run now, and drop those with none."""
        space = self.space
        points = space.points(self._model_space.values(model_points)[:, : len(space.names)])
        level_is_allowed = (points < space.categories).all(axis=1, where=space.categorical)
        points = space.repair(points[level_is_allowed], rng)
        return points[space.feasible(points)]

    def best(self, rng: np.random.Generator, rounds: int = 9, tries: int = 30) -> Array:
        """Search for the point with the best cautious score."""
        if (points := self.space.every_point) is not None:
            return np.asarray(points[ranked(self.score(points))[0]])
        tried = self.runnable(self.primary.data.points, rng)
        starts = np.vstack([tried, self.space.sample(RANDOM_STARTS, rng)])
        return maximise(self.score, starts, self.space, rng, rounds, tries)


def _gain(surrogate: Surrogate, mean: Array, allowance: Array | float) -> Array:
    """Measure progress towards a response's goal or target."""
    if surrogate.response.target is not None:
        return allowance - np.abs(mean - surrogate.modelled(surrogate.response.target))
    hoped = mean + allowance
    possible = np.clip(hoped, *surrogate.bounds)
    # Taken from the centre, so that a large offset does not swamp the differences.
    return possible - surrogate.ensemble.likeliest.link.centre + BEYOND_A_BOUND * (hoped - possible)


def _with_condition(run: Observation, name: str) -> Observation:
    """Move a recorded column among the settings."""
    nuisance = dict(run.nuisance)
    label = str(nuisance.pop(name, NOT_RECORDED))
    return run.but(settings=run.settings | {name: label}, nuisance=nuisance)


def _covering(name: str, factor: Factor, runs: Sequence[Observation]) -> Factor:
    """Widen a factor to hold the runs made before its range was narrowed or a level dropped."""
    if any(name not in each.settings for each in runs):
        raise LabtrioError(f"observations: each one needs a setting for {name}")
    return covering(name, factor, [each.settings[name] for each in runs])
