"""The setting to recommend, and what to expect there."""

import math
from collections.abc import Mapping

import numpy as np

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.outliers import Outlier
from labtrio.domain.planner.surrogate import Surrogate
from labtrio.schema.base import Interval, Level
from labtrio.schema.observations import Recommendation
from labtrio.stats.matrix import Array

# A confirmed setting gives way only to one that is predicted better by all of these. In a precise process of
# 48 runs that keeps it in half of the tuning set's campaigns, for a twentieth more regret than always moving.
NOISE_SHARES, GAINS_IN_NOISE_SDS = (0.15, 0.25), (0.15, 0.5)  # more where the noise leaves less to resolve
FEW_RUNS, GAINS_IN_SPREADS = (16, 22), (0.25, 0.0)  # so few runs cannot show how noisy they are
GAIN_IN_SMALLEST_EFFECTS = 1 / 3


def recommend(
    landscape: Landscape, confirmed: Mapping[str, Level], rng: np.random.Generator
) -> Recommendation:
    """Recommend the best setting, a `confirmed` one that is about as good, or a lone hit that beats both."""
    point, hit = landscape.best(rng), None
    primary = landscape.primary
    score = landscape.score(point[None])[0]
    if confirmed.keys() == landscape.space.factors.keys() and landscape.space.allows(confirmed):
        [proven] = landscape.space.encode([confirmed])
        if landscape.score(proven[None])[0] > score - _negligible_gain(primary):
            point = proven
    for outlier in filter(primary.is_lone_hit, primary.outliers):
        reading = {landscape.primary_name: float(primary.data.readings[outlier.row])}
        for there in landscape.runnable(primary.data.points[[outlier.row]], rng):
            if (its_score := landscape.score(there[None], known=reading)[0]) > score:
                point, hit, score = there, outlier, its_score
    return _described(landscape, point, hit)


def _negligible_gain(surrogate: Surrogate) -> float:
    """In SDs of the readings, as scores are."""
    noise = math.sqrt(surrogate.ensemble.likeliest.variances.noise)
    by_noise = noise * float(np.interp(noise, NOISE_SHARES, GAINS_IN_NOISE_SDS))
    by_runs = float(np.interp(len(surrogate.runs), FEW_RUNS, GAINS_IN_SPREADS))
    by_importance = GAIN_IN_SMALLEST_EFFECTS * (surrogate.response.smallest_effect or 0)
    return max(by_noise, by_runs, by_importance / (surrogate.natural_sd(1.0) or math.inf))


def _described(landscape: Landscape, point: Array, hit: Outlier | None) -> Recommendation:
    primary, at = landscape.primary, landscape.features(point[None])
    [predicted] = landscape.predicted(point[None])
    if hit:
        predicted[landscape.primary_name] = _true_or_not(primary, hit, predicted[landscape.primary_name])
    limited = (each for each in landscape.surrogates.values() if each.response.limited)
    chances = [each.chance_within_limits(*each.predict(at)[0]) for each in limited]
    chances += [
        float(not each.missed(point[None])[0])
        for each in landscape.formulas.values()
        if each.response.limited
    ]
    return Recommendation(
        settings=landscape.space.records(point[None])[0],
        predicted=predicted,
        chance_within_limits=round(math.prod(chances), 3) if chances else None,
        runs=len(primary.runs),
        unconfirmed=hit is not None or primary.rests_on_one_result,
    )


def _true_or_not(surrogate: Surrogate, hit: Outlier, if_wild: Interval) -> Interval:
    """Give a lone hit's own reading, with an interval that holds whether it is true or wild."""
    if_true = surrogate.interval(float(surrogate.data.readings[hit.row]), hit.sd)
    return if_true.but(low=min(if_true.low, if_wild.low), high=max(if_true.high, if_wild.high))


def expected_of_repeats(landscape: Landscape, point: Array, repeats: int) -> Recommendation:
    """Say beforehand what the mean of some repeats at this point should be."""
    at, predicted = landscape.features(point[None]), {}
    for name, surrogate in landscape.surrogates.items():
        [(mean, sd)] = surrogate.predict(at)
        predicted[name] = surrogate.range_of_repeats(mean, sd, repeats)
    settings = landscape.space.records(point[None])[0]
    return Recommendation(settings=settings, predicted=predicted, runs=len(landscape.primary.runs))
