"""Keeps the planner away from settings that gave no result at all."""

from collections.abc import Sequence

import numpy as np

from labtrio.domain.planner.data import Data, positions
from labtrio.domain.planner.fitting import Fit
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.links import IDENTITY
from labtrio.domain.planner.priors import Assumptions
from labtrio.domain.planner.surface import Posterior
from labtrio.domain.space import Space
from labtrio.schema.observations import Observation
from labtrio.stats.matrix import Array

SAFE, AT_THE_EDGE, CERTAIN_FAILURE = 0.0, 1.0, 3.0  # the levels of risk
NOISE_SD = 0.2  # of working (1) or not (0), which lets a smooth surface fit a sharp edge
WELL_CLEAR = 0.5  # a quarter of the range of the factor that matters most
SURE_TO_WORK, LIKELY_TO_WORK = 0.8, 0.6


class Failures:
    """A surface through which runs worked, together with how far each setting is from those that did not."""

    def __init__(self, space: Space, runs: Sequence[Observation]) -> None:
        self.failed = np.array([each.infeasible for each in runs], dtype=bool)
        one_block = np.zeros(len(runs), dtype=np.intp)
        data = Data(
            space=space,
            points=space.encode([each.settings for each in runs]),
            readings=1.0 - self.failed,
            sides=np.zeros(len(runs)),
            ignored=np.zeros(len(runs), dtype=bool),
            blocks=one_block,
            along=positions(one_block),
        )
        self.surface = Fit(data, IDENTITY, Assumptions((IDENTITY,), noise_sd=NOISE_SD)).surface
        from_worked = self._distances(self.surface.runs)[~self.failed]
        self._clearance = from_worked[:, self.failed].min(axis=1)  # of each run that worked

    def _distances(self, at: Features) -> Array:
        """Measure the distance to each run, along the factors that decide whether a run works."""
        from scipy.spatial.distance import cdist

        weights = self.surface.kernel.relevance[at.owner] ** 2
        squares = cdist(at.axes, self.surface.runs.axes, "sqeuclidean", w=weights / weights.max())
        return np.asarray(np.sqrt(squares).round(9))

    def risk(self, at: Features) -> Array:
        """Rate each point as `SAFE`, `AT_THE_EDGE` of what has worked, or up to `CERTAIN_FAILURE`."""
        works = Posterior(self.surface, at)
        beyond_the_edge: Array = CERTAIN_FAILURE - works.mean.clip(0, 1)
        if self.failed.all():
            return beyond_the_edge
        distances = self._distances(at)
        to_failed = distances[:, self.failed].min(axis=1)
        to_worked = distances[:, ~self.failed]
        on_the_good_side = to_worked.min(axis=1) < to_failed
        as_clear_as_a_run_that_worked = to_failed >= self._clearance[to_worked.argmin(axis=1)] - 1e-3
        surely_works = (to_failed > WELL_CLEAR) & (works.mean - works.sd > SURE_TO_WORK)
        safe = on_the_good_side & (as_clear_as_a_run_that_worked | surely_works)
        at_the_edge = on_the_good_side & (works.mean > LIKELY_TO_WORK)
        return np.select([safe, at_the_edge], [SAFE, AT_THE_EDGE], beyond_the_edge)
