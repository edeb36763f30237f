"""How far each related source has carried over, for a person to read."""

import numpy as np

from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.scales import Z_95
from labtrio.domain.planner.surface import Posterior
from labtrio.domain.planner.surrogate import Surrogate
from labtrio.schema.base import Interval
from labtrio.schema.observations import CarryOver
from labtrio.stats.matrix import Array

POINTS = 300  # at which the model's predictions are traced to the sources
FEWEST_RUNS = 5  # for Fisher's interval to mean something


def carry_over(landscape: Landscape, rng: np.random.Generator) -> list[CarryOver]:
    primary, sources = landscape.primary, landscape.primary_sources
    if not sources:
        return []
    shares = _shares(primary, landscape.features(landscape.space.sample(POINTS, rng)))
    data = primary.data
    runs = Features(data.points[~data.ignored], data.space)
    return [
        CarryOver(
            source=each.name,
            runs=each.runs,
            correlation=_correlation(each.mean(runs), data.used),
            share=round(share, 2),
        )
        for each, share in zip(sources, shares.tolist(), strict=True)
    ]


def _shares(surrogate: Surrogate, at: Features) -> Array:
    """Split the variance of the predictions by each part's covariance with the whole."""
    shares = []
    for surface in surrogate.ensemble.surfaces:
        kernel = surface.kernel
        slopes = kernel.carried + kernel.slopes * kernel.regressors(surface.runs).T @ (
            surface.slopes * surface.weights
        )
        whole = Posterior(surface, at).latent
        whole -= whole.mean()
        shares.append(whole @ (kernel.regressors(at) * slopes) / max(whole @ whole, 1e-300))
    return np.asarray(np.clip(surrogate.ensemble.weights @ np.array(shares), 0, 1))


def _correlation(predicted: Array, results: Array) -> Interval | None:
    """Pearson's, with the interval from Fisher's z."""
    if len(results) < FEWEST_RUNS or not (np.ptp(predicted) and np.ptp(results)):
        return None
    z = np.arctanh(np.clip(np.corrcoef(predicted, results)[0, 1], -0.999, 0.999))
    value, low, high = np.tanh(z + np.array([0, -1, 1]) * Z_95 / np.sqrt(len(results) - 3)).round(3).tolist()
    return Interval(value=value, low=low, high=high)
