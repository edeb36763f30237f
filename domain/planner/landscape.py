"""A whole study's beliefs together: how good each setting is for its goals and limits, and which to avoid."""

from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.domain.planner.belief import Belief
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.surface import View
from labtrio.domain.search import maximise
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.observations import CampaignData, Observation
from labtrio.schema.responses import objectives
from labtrio.stats.matrix import Array

PENALTY = 30.0  # on each SD of the readings by which a limit is missed
CAUTION = 0.3  # SDs taken off a prediction, so that of two equal settings the surer one wins
UNSURE = 1.0
LIMIT_MARGIN = 2.0  # the model's SDs that a recommendation keeps from a limit


class Landscape:
    """`beliefs` lacks a response that has fewer than two results."""

    def __init__(self, study: CampaignData, hill: bool = True, only: Sequence[str] = ()) -> None:
        self.responses, self.objectives = study.responses, objectives(study.responses)
        if not self.objectives:
            raise LabtrioError("responses: give one a goal ('maximize' or 'minimize') or a target")
        self.space = Space(study.factors, study.constraints)
        tried = [each for each in study.observations if each.values or each.infeasible]
        covering = {name: _covering(name, factor, tried) for name, factor in study.factors.items()}
        self.model_space = self.space if covering == study.factors else Space(covering)
        self.beliefs: dict[str, Belief] = {}
        for name, response in study.responses.items():
            runs = [each for each in tried if name in each.values]
            if len(runs) >= 2 and (name in only or not only):
                self.beliefs[name] = Belief(
                    self.model_space,
                    runs,
                    [each.values[name] for each in runs],
                    sign=-1 if response.goal == "minimize" else 1,
                    hill=hill and name in self.objectives and bool(response.goal),
                    noise_sd=response.noise_sd,
                )
        self._works, self._failed = None, np.array([each.infeasible for each in tried], dtype=bool)
        if self._failed.any():
            alike = [each.but(block=1, nuisance={}) for each in tried]
            self._works = Belief(self.model_space, alike, list(1.0 - self._failed), noise_sd=0.2, bends=(0,))

    @property
    def ready(self) -> bool:
        return all(name in self.beliefs for name in self.objectives)

    def features(self, points: Array) -> Features:
        if self.model_space is not self.space:
            points = self.model_space.points(self.space.values(points))
        return Features(points, self.model_space)

    def risk(self, at: Features) -> Array:
        """Of getting no result: 0 where it is safe, `UNSURE` at the edge of what has worked, more beyond."""
        if not self._works:
            return np.zeros(len(at.axes))
        from scipy.spatial.distance import cdist

        surface = self._works.main
        weights, view = surface.kernel.relevance[at.owner] ** 2, View(surface, at)
        apart = np.sqrt(cdist(at.axes, surface.runs.axes, "sqeuclidean", w=weights / weights.max())).round(9)
        to_failed, to_worked = (
            apart[:, kind].min(axis=1, initial=1e9) for kind in (self._failed, ~self._failed)
        )
        runs = surface.runs.axes
        room = np.sqrt(
            cdist(runs[~self._failed], runs[self._failed], "sqeuclidean", w=weights / weights.max())
        ).min(axis=1)
        no_nearer = to_failed >= room[apart[:, ~self._failed].argmin(axis=1)] - 1e-3 if len(room) else False
        safe = (no_nearer | (to_failed > 0.5) & (view.mean - view.sd > 0.8)) & (to_worked < to_failed)
        unsure = (view.mean > 0.6) & (to_worked < to_failed)
        return np.where(safe, 0.0, np.where(unsure, UNSURE, 3 - view.mean.clip(0, 1)))

    def worth(
        self,
        means: Mapping[str, Array],
        sds: Mapping[str, Array] | None = None,
        hope: float = 0.0,
        margin: float = 0.0,
    ) -> Array:
        """How good these values are, in SDs of the readings. `hope` and `margin` count in `sds`."""
        total = np.zeros(())
        for name, mean in means.items():
            response, belief, scale = self.responses[name], self.beliefs[name], self.beliefs[name].scale
            sd = sds[name] if sds else 0.0
            if name in self.objectives:
                gain = (
                    belief.sign * mean - belief.main.centre
                    if response.target is None
                    else -np.abs(mean - response.target)
                )
                total = total + response.weight * (gain + hope * sd) / scale
            for limit, side in ((response.min, -1), (response.max, 1)):
                if limit is not None:
                    total = total - PENALTY * np.maximum(side * (mean - limit) + margin * sd, 0) / scale
        return total

    def score(
        self, points: Array, hope: float = -CAUTION, margin: float = LIMIT_MARGIN, risk: float = 0.0
    ) -> Array:
        at, means, sds = self.features(points), {}, {}
        for name, belief in self.beliefs.items():
            if name in self.objectives or self.responses[name].limited:
                views = [View(surface, at) for surface in belief.surfaces]
                means[name] = belief.sign * (belief.shares @ np.array([view.mean for view in views]))
                sds[name] = views[int(belief.shares.argmax())].sd
        return self.worth(means, sds, hope, margin) - 10 * PENALTY * np.maximum(self.risk(at) - risk, 0)

    def best(self, rng: np.random.Generator, rounds: int = 9, tries: int = 30) -> Array:
        """The point to recommend."""
        tried = self.space.points(self.model_space.values(self.beliefs[self.objectives[0]].data.points))
        tried = self.space.snap(
            tried[(tried < self.space.categories).all(axis=1, where=self.space.categorical)]
        )
        starts = np.vstack([tried[self.space.feasible(tried)], self.space.sample(200, rng)])
        return maximise(self.score, starts, self.space, rng, rounds, tries)


def _covering(name: str, factor: Factor, runs: Sequence[Observation]) -> Factor:
    """The factor, widened to hold runs made before its range was narrowed or a level dropped."""
    if any(name not in each.settings for each in runs):
        raise LabtrioError(f"observations: each one needs a setting for {name}")
    seen: list[Level] = [each.settings[name] for each in runs]
    if factor.categorical:
        known = {str(level) for level in factor.levels or ()}
        return factor.but(
            levels=(*(factor.levels or ()), *dict.fromkeys(x for x in seen if str(x) not in known))
        )
    if words := [value for value in seen if isinstance(value, str)]:
        raise LabtrioError(f"observations: {name} = {words[0]!r} should be a number")
    values = [*factor.bounds, *map(float, seen)]
    if (min(values), max(values)) == factor.bounds:
        return factor
    return factor.but(low=min(values), high=max(values), step=None, levels=None)
