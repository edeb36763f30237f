"""The model behind verdicts: a classical response surface where it fits, and a Gaussian process where not.

The planner's model expects a peak and allows for any shape, which suits a search. For a verdict it would beg
the question, and be needlessly unsure of a plain process. So both kinds are fitted, without the peak, and
weighed by their evidence.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from labtrio.domain.inquiry.polynomial import DRAWS, Polynomial, Term, has_room
from labtrio.domain.planner.fitting import MOST_RUNS_TO_TUNE
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.surface import Posterior, normal_draws
from labtrio.domain.space import Space
from labtrio.schema.hypotheses import Stated
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData
from labtrio.schema.packed import BY_DIGEST
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

FEWEST_RUNS = 4

# The Gaussian process's evidence is taken at its best variances, which flatters it by about this much.
POLYNOMIAL_CREDIT = 7.0
# The noise's share of the readings' SD, and the polynomial's log odds. On each, the tuning set's curved
# processes mostly lie below the first figure, and its plain ones above the second.
PLAIN_NOISE_SHARES = (0.19, 0.26)
PLAIN_LOG_ODDS = (2.5, 4.0)
PLAIN_ERROR_DF = (7.0, 10.0)
RUNS_TO_SHOW_MISFIT = 32  # with fewer, a curved process can pass for a plain one, so more noise is asked for
LEAST_WEIGHT = 0.03  # a model with less is not worth its time

# Where nobody has said what difference matters.
SMALLEST_SHARE = 0.1  # of the range of the results
MARGIN_IN_SDS = 2.5  # a little under the 2.8 by which two repeats may differ (ISO 5725's repeatability limit)


class Untestable(Exception):
    """The runs cannot test a hypothesis, for the reason given."""


class Doubt(NamedTuple):
    """What readings at some candidates could tell about some targets, as variances and covariances."""

    among_targets: Array
    with_candidates: Array
    of_candidates: Array
    noise: float
    block: float


class Model:
    """Of one response. `tested` lists the pairs of factors whose interaction is claimed."""

    def __init__(self, study: CampaignData, response: str, tested: Sequence[tuple[str, ...]] = ()) -> None:
        runs = [each for each in study.observations if response in each.values]
        results = {(each.values[response], each.censored.get(response)) for each in runs}
        if len(runs) < FEWEST_RUNS or len(results) < 2:
            raise Untestable("There are too few runs, or too little difference between them, to test it.")
        self.study = study
        self.response = response
        # Related runs may mislead, so no verdict rests on them.
        constraints = tuple(Space(study.factors, study.constraints).without_list.constraints)
        own = study.but(observations=tuple(runs), constraints=constraints, related=())
        self.landscape = Landscape(own, hill=False, only=[response])
        self.space = self.landscape.space
        self.surrogate = self.landscape.surrogates[response]
        self.polynomial = self._polynomial(tested)
        evidence = self.polynomial.evidence if self.polynomial else -np.inf
        self.polynomial_log_odds = evidence + POLYNOMIAL_CREDIT - self.surrogate.ensemble.evidence
        weight = float(expit(self.polynomial_log_odds))
        self.polynomial_weight = round(weight, 3 if LEAST_WEIGHT < weight < 1 - LEAST_WEIGHT else 0)
        self._drawn: dict[tuple[bytes, bool], Array] = {}

    def _polynomial(self, tested: Sequence[tuple[str, ...]]) -> Polynomial | None:
        data = self.surrogate.data
        is_exact = not data.sides.any() and not self.surrogate.is_flat
        if not is_exact or len(data) > MOST_RUNS_TO_TUNE or not has_room(data.space):
            return None
        terms: list[Term] = [tuple(sorted(map(data.space.names.index, pair))) for pair in tested]
        return Polynomial(data, terms)

    def draws(self, points: Array, across_plots: bool) -> Array:
        """Draw the mean response at these points, in its own units and one draw a column."""
        key = points.tobytes(), across_plots
        if key not in self._drawn:
            self._drawn[key] = self.surrogate.natural(self._modelled_draws(points, across_plots))
        return self._drawn[key]

    def _modelled_draws(self, points: Array, across_plots: bool) -> Array:
        from_polynomial = round(DRAWS * self.polynomial_weight)
        parts = []
        if self.polynomial and from_polynomial:
            draws = self.polynomial.draws(self.landscape.model_points(points))[:, :from_polynomial]
            mean = draws.mean(axis=1, keepdims=True)
            widening = self.surrogate.for_few_plots() if across_plots else 1.0
            parts.append(mean + widening * (draws - mean))
        if from_polynomial < DRAWS:
            mean, covariance = self.surrogate.joint(self.landscape.features(points), across_plots)
            parts.append(
                normal_draws(mean, covariance, DRAWS - from_polynomial, stream(self.study.seed, "draws"))
            )
        return np.hstack(parts)

    def rough_draws(self, points: Array) -> Array:
        """Draw from the weightier model alone, at its likeliest variances, which will do for a screen."""
        if polynomial := self._leading_polynomial:
            return self.surrogate.natural(polynomial.draws(self.landscape.model_points(points)))
        posterior = Posterior(self.surrogate.ensemble.likeliest, self.landscape.features(points))
        rng = stream(self.study.seed, "rough draws")
        return self.surrogate.natural(normal_draws(posterior.mean, posterior.covariance(), DRAWS, rng))

    @property
    def _leading_polynomial(self) -> Polynomial | None:
        return self.polynomial if self.polynomial_weight >= 0.5 else None

    def doubt(self, targets: Array, candidates: Array) -> Doubt:
        """Ask the weightier of the two models alone, which is enough for choosing runs."""
        landscape = self.landscape
        if polynomial := self._leading_polynomial:
            at, there = (polynomial.loadings(landscape.model_points(each)) for each in (targets, candidates))
            noise = polynomial.noise_variance
            return Doubt(at @ at.T, at @ there.T, (there**2).sum(axis=1), noise, noise * polynomial.ratios[1])
        surface = self.surrogate.ensemble.likeliest
        first, second = (Posterior(surface, landscape.features(each)) for each in (targets, candidates))
        scale = surface.link.scale
        return Doubt(
            among_targets=first.covariance(),
            with_candidates=first.covariance(second),
            of_candidates=second.sd**2,
            noise=scale**2 * surface.variances.noise,
            block=scale**2 * surface.variances.block,
        )

    @property
    def _noise_variance(self) -> float:
        """As a share of the readings' variance."""
        if polynomial := self._leading_polynomial:
            return polynomial.noise_variance / self.surrogate.spread**2
        return self.surrogate.ensemble.likeliest.variances.noise

    @property
    def noise_sd(self) -> float:
        """In the response's own units."""
        return self.surrogate.natural_sd(self._noise_variance)

    @property
    def plainness(self) -> float:
        """From 0 to 1: how far a run at the ends of the ranges also tells about the optimum.

        It does where a classical surface fits, and where the noise leaves the broad effects in doubt.
        """
        noise_share = np.sqrt(self._noise_variance)
        if stated_sd := self.surrogate.scale.noise_sd:  # more scatter than that is misfit
            noise_share = min(noise_share, stated_sd / self.surrogate.spread)
        noise_share *= min(len(self.surrogate.runs) / RUNS_TO_SHOW_MISFIT, 1) ** 0.5
        fits = np.interp(self.polynomial_log_odds, PLAIN_LOG_ODDS, (0, 1))
        return float(fits * np.interp(noise_share, PLAIN_NOISE_SHARES, (0, 1)))

    def plainness_for(self, stated: Stated) -> float:
        """For a question that nobody asked, there also have to be runs enough to have shown any misfit."""
        if stated.is_asked_for or not self.polynomial:
            return self.plainness
        return self.plainness * float(np.interp(self.polynomial.error_df, PLAIN_ERROR_DF, (0, 1)))

    @property
    def smallest_effect(self) -> float:
        believed = self.surrogate.results[~self.surrogate.data.ignored]
        stated = self.study.responses[self.response].smallest_effect
        return stated or rounded(SMALLEST_SHARE * float(np.ptp(believed)), 2)

    @property
    def margin(self) -> float:
        """The difference that a factor has to stay within, to be said not to matter."""
        response = self.surrogate.response
        by_noise = 0.0 if response.kind == "pass-fail" or self.surrogate.data.sides.any() else self.noise_sd
        return response.smallest_effect or max(self.smallest_effect, rounded(MARGIN_IN_SDS * by_noise, 2))


def model_for(study: CampaignData, stated: Stated | None = None) -> Model:
    """The model that may judge this hypothesis; without one, that of the primary response and all runs."""
    response = study.primary
    tested: tuple[tuple[str, ...], ...] = ()
    study = CampaignData.model_construct(**study.as_fields())
    if stated:
        claim = stated.hypothesis
        response = claim.response or response
        tested = (claim.varied,) if claim.other else ()
        if (first := stated.fresh_from) is not None:
            study = study.but(observations=tuple(each for each in study.observations if each.block >= first))
    return _remembered(_Key(study), response, tested)


class _Key:
    """Makes a study hashable by its contents."""

    def __init__(self, study: CampaignData) -> None:
        self.study = study
        self._text = study.model_dump_json(context=BY_DIGEST)

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and self._text == other._text


@lru_cache(maxsize=3)  # the same runs are conjectured from, judged, planned from and priced in turn
def _remembered(key: _Key, response: str, tested: tuple[tuple[str, ...], ...]) -> Model:
    return Model(key.study, response, tested)
