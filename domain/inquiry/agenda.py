"""The open hypotheses that a batch should serve, as the planner takes them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from labtrio.domain.inquiry.information import Information, compared_points
from labtrio.domain.inquiry.model import Model, Untestable, model_for
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.hypotheses import OpenQuestion
from labtrio.schema.observations import CampaignData
from labtrio.stats.matrix import Array

MIXED_CANDIDATES = 200  # runs that serve the optimum, each moved to serve some questions too
LEAST_WEIGHT = 0.02  # a lighter question would change no pick
MOVE_CHANCE = 0.6  # that such a run is moved for any one question


class Agenda:
    """Meets the planner's `Questions` protocol. A question whose runs are too few for a model is left out."""

    def __init__(self, study: CampaignData, questions: Sequence[OpenQuestion]) -> None:
        self._space = Space(study.factors, study.constraints)
        self._by_model: dict[Model, list[OpenQuestion]] = {}
        for question in questions:
            with suppress(Untestable):
                model = model_for(study, question.stated)
                weight = question.weight * (
                    1.0 if question.insisted else model.plainness_for(question.stated)
                )
                if weight > LEAST_WEIGHT:
                    self._by_model.setdefault(model, []).append(question.but(weight=weight))
        self._questions = [each for group in self._by_model.values() for each in group]
        self.ids = [each.stated.id for each in self._questions]
        self._weights = np.array([each.weight for each in self._questions])
        self._at: Mapping[str, Level] = {}
        self._trackers: list[Information] = []

    def candidates(self, best: Array, near_optimum: Array, rng: np.random.Generator) -> Array:
        space = self._space
        self._at = space.records(best[None])[0]
        mixed = near_optimum[rng.integers(len(near_optimum), size=MIXED_CANDIDATES)]
        head_on = []
        for question in self._questions:
            claim = question.stated.hypothesis
            head_on.append(points := compared_points(space, claim, self._at))
            columns = [space.names.index(name) for name in claim.varied]
            rows = np.flatnonzero(rng.random(len(mixed)) < MOVE_CHANCE)
            mixed[rows[:, None], columns] = points[rng.integers(len(points), size=len(rows))][:, columns]
        points = space.repair(np.vstack([*head_on, mixed]), rng)
        return points[space.feasible(points)]

    def start(self, candidates: Array) -> None:
        self._trackers = [
            Information(model, [each.stated.hypothesis for each in group], self._at, candidates)
            for model, group in self._by_model.items()
        ]
        self._unpaid = np.array([each.runs or np.inf for each in self._questions], dtype=float)
        self._gains = np.vstack([each.gains() for each in self._trackers])

    def gains(self) -> Array:
        weights = self._weights * (self._unpaid >= 0.5)
        return np.asarray(weights[:, None] * self._gains)

    def condition_on(self, pick: int) -> None:
        self._unpaid -= self._gains[:, pick] / np.maximum(self._gains.max(axis=1), 1e-300)
        for tracker in self._trackers:
            tracker.condition_on(pick)
        self._gains = np.vstack([each.gains() for each in self._trackers])
