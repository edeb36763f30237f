"""What the runs say about one response, in its own units and within its bounds."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr, stdtrit

from labtrio.domain.planner.averaging import Ensemble
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.nuisance import gathered
from labtrio.domain.planner.outliers import FEWEST_OTHERS, Outlier, find_outliers
from labtrio.domain.planner.priors import Assumptions
from labtrio.domain.planner.scales import Z_95, scale_for
from labtrio.domain.planner.sources import Source
from labtrio.domain.space import Space
from labtrio.schema.base import Interval
from labtrio.schema.observations import Observation
from labtrio.schema.responses import Response
from labtrio.stats.matrix import Array

# Intervals are wider than the model's own, for what it gets wrong about a process's shape. That matters less
# as the noise's SD becomes a larger share of the readings'.
WIDENING = 1.2
NOISE_SHARES = (0.15, 0.25)
FEW_RUNS = (8, 32)  # between these, the noise comes to be known from the runs and not from the prior
FEWEST_PLOT_DF = 3  # about what the prior alone is worth
PER_BATCH_DF = 3  # that a level, a slope and a bend take, where each batch is one whole plot

_SIDES = {"above": 1.0, "below": -1.0, None: 0.0}


class Surrogate:
    """The model of response `name`, from runs that each have a result for it.

    `data` and `ensemble` are on the modelled scale, times `sign` so that higher is always better there.
    `hill` expects the ranges to hold a peak. The model is fitted when it is first needed.
    """

    def __init__(
        self,
        space: Space,
        runs: Sequence[Observation],
        name: str,
        response: Response,
        hill: bool = False,
        sources: tuple[Source, ...] = (),
        tabular: bool = False,
    ) -> None:
        self.runs = runs
        self.response = response
        self.sign = -1 if response.goal == "minimize" else 1
        results = [each.values[name] for each in runs]
        self.results = np.array(results, dtype=float)
        self.scale = scale_for(response, results)
        sides = np.array([_SIDES[each.censored.get(name)] for each in runs])
        readings, sides = self.scale.modelled(self.results, sides)
        data = gathered(space, runs, self.sign * readings, self.sign * sides)
        self._assumptions = Assumptions(self.scale.bends, hill, self.scale.noise_sd, sources, tabular)
        vouched = np.array([each.vouched for each in runs])
        self.outliers = find_outliers(data, self._assumptions, vouched, self.scale.least_sd)
        self.data = data.ignoring([each.row for each in self.outliers])

    @cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble(self.data, self._assumptions)

    @property
    def is_flat(self) -> bool:
        """Whether every result is the same, so that there is nothing to steer by."""
        return not np.ptp(self.data.used) and not np.ptp(self.data.sides)

    @property
    def rests_on_one_result(self) -> bool:
        """Whether one result is better than the others, which are all the same and so give no yardstick."""
        merit = self.sign * self.results
        better = np.flatnonzero(merit > merit.min())
        stands_alone = len(better) == 1 and len(merit) > FEWEST_OTHERS
        return bool(self.response.goal and stands_alone and not self.runs[better[0]].vouched)

    @property
    def spread(self) -> float:
        """The SD of the readings on the modelled scale."""
        return self.ensemble.likeliest.link.scale

    @cached_property
    def _scatter(self) -> float:
        return self.spread**2 * self.ensemble.likeliest.variances.scatter

    def modelled(self, mean: float) -> float:
        """Put a mean response on the ensemble's scale."""
        return self.sign * self.scale.from_mean(mean, self._scatter)

    def natural(self, modelled: Array) -> Array:
        """Turn values on the ensemble's scale into mean responses."""
        return self.scale.to_mean(self.sign * modelled, self._scatter)

    def natural_sd(self, variance: float) -> float:
        """Express one of the surface's variances as an SD in the response's units, at a typical result."""
        sd = self.spread * math.sqrt(variance)
        if not self.scale.is_transformed:
            return sd
        centre = self.modelled(float(self.results.mean()))
        low, high = self.natural(np.array([centre - sd, centre + sd]))
        return float(abs(high - low)) / 2

    def mean(self, at: Features) -> Array:
        if not self.scale.is_transformed:  # the SD would cost time and change nothing
            return self.natural(self.ensemble.mean(at))
        expected, _ = self.expected_and_sd(at)
        return self.natural(expected)

    def expected_and_sd(self, at: Features) -> tuple[Array, Array]:
        """Predict on the ensemble's scale, quickly enough for a search."""
        mean, sd = self.ensemble.mean_and_sd(at)
        return self.scale.expected(mean, WIDENING * sd, self._scatter), sd

    def joint(self, at: Features, across_plots: bool = True, widened: bool = True) -> tuple[Array, Array]:
        """Return the mean over days at these points and its covariance, on the ensemble's scale.

        Nothing is conditioned on which point came out best, so an interval holds at a setting that was
        picked for being the best. Only a comparison at one hard setting is not `across_plots`.
        """
        mean, covariance = self.ensemble.joint(at, self.scale.variances_in_doubt)
        noise_share = math.sqrt(self.ensemble.likeliest.variances.noise)
        widening = float(np.interp(noise_share, NOISE_SHARES, (WIDENING, 1.0))) if widened else 1.0
        widening *= self.for_few_plots() if across_plots else 1.0
        return mean, widening**2 * covariance

    def for_few_plots(self) -> float:
        """Return Student's quantile over the normal one, as few whole plots leave their error in doubt."""
        if self.data.plots is None:
            return 1.0
        plots, blocks = len(np.unique(self.data.plots)), len(np.unique(self.data.blocks))
        df = plots - blocks or blocks - PER_BATCH_DF
        return float(stdtrit(max(df, FEWEST_PLOT_DF), 0.975) / Z_95)

    def predict(self, at: Features) -> list[tuple[float, float]]:
        """Return the mean and its SD at each point, on the ensemble's scale."""
        means, covariance = self.joint(at)
        sds = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        return list(zip(means.tolist(), sds.tolist(), strict=True))

    def interval(self, mean: float, sd: float) -> Interval:
        """Turn a prediction on the ensemble's scale into a 95% interval for the mean response."""
        return self.scale.interval(self.sign * mean, sd, self._scatter)

    def range_of_repeats(self, mean: float, sd: float, repeats: int) -> Interval:
        """Give a 95% range for the mean of fresh runs at one setting, all made on one day."""
        variances = self.ensemble.likeliest.variances
        # With few runs the model cannot tell noise from shape, so some of its misses may be noise.
        from_the_others, _ = self.ensemble.leave_one_out
        misses = np.mean((self.data.readings - from_the_others)[~self.data.ignored] ** 2) / self.spread**2
        share = np.interp(len(self.runs), FEW_RUNS, (1, 0)) * (not self.data.sides.any())
        fresh = variances.block + variances.plot + max(variances.noise, share * misses) / repeats
        total_sd = math.sqrt(sd**2 + self.spread**2 * fresh)
        return self.scale.attainable(self.interval(mean, total_sd), repeats)

    def range_of_a_run(self, mean: float, sd: float) -> Interval:
        """Turn the prediction of one reading, with its noise, into a 95% range in the response's units."""
        return self.scale.attainable(self.interval(mean, sd), 1)

    def chance_within_limits(self, mean: float, sd: float) -> float:
        """Give the chance that a mean with this prediction meets the response's `min` and `max`."""
        least, most = self.limits
        return float(ndtr((most - mean) / sd) - ndtr((least - mean) / sd))

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The response's `min` and `max` on the ensemble's scale, the lower first; infinite where absent."""
        least, most = self.response.min, self.response.max
        ends = (
            -self.sign * math.inf if least is None else self.modelled(least),
            self.sign * math.inf if most is None else self.modelled(most),
        )
        return min(ends), max(ends)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """What the response is declared able to reach, on the ensemble's scale and with the lower first."""
        ends = [self.modelled(end) for end in self.response.possible]
        return min(ends), max(ends)

    def is_lone_hit(self, outlier: Outlier) -> bool:
        """Whether an outlier would be the best result of all, and no other run speaks against it."""
        is_best = self.data.readings[outlier.row] > self.data.used.max()
        return bool(self.response.goal and is_best and not outlier.contradicted)
