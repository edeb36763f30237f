"""Joint draws of the settings' scores from the posterior, at the settings that could be best."""

import numpy as np

from labtrio.domain.designs.region import distinct
from labtrio.domain.planner.failures import AT_THE_EDGE
from labtrio.domain.planner.landscape import RISK_PENALTY, Attitude, Landscape
from labtrio.domain.planner.surface import Posterior, Surface, normal_draws
from labtrio.domain.search import neighbours, ranked
from labtrio.stats.matrix import Array

# The figures here were chosen on the benchmark's tuning set.
UPPER_BOUND = Attitude(optimism=2.3, limit_margin=-1.0, accepted_risk=AT_THE_EDGE)
DRAWS = 256

# Joint draws cost the cube of their points, so only the best of two larger pools are drawn at.
POOL = 400
KEPT_FROM_ANYWHERE, KEPT_FROM_NEAR_THE_BEST = 50, 110
POOL_WIDTHS = (0.03, 0.35)  # of moves from the best point, in ranges of the factors


def contenders(landscape: Landscape, best: Array, rng: np.random.Generator) -> Array:
    """Choose the points at which to draw: the best, and those with the highest upper confidence bounds."""
    if (points := landscape.space.every_point) is not None:
        kept = ranked(landscape.score(points, UPPER_BOUND))[: KEPT_FROM_ANYWHERE + KEPT_FROM_NEAR_THE_BEST]
        return distinct(np.vstack([best, points[kept]]))
    anywhere = landscape.space.sample(POOL, rng)
    widths = rng.uniform(*POOL_WIDTHS, (POOL, 1))
    near = neighbours(np.tile(best, (POOL, 1)), widths, landscape.space, rng)
    anywhere = anywhere[ranked(landscape.score(anywhere, UPPER_BOUND))]
    near = near[ranked(landscape.score(near, UPPER_BOUND))]
    return np.vstack([best, anywhere[:KEPT_FROM_ANYWHERE], near[:KEPT_FROM_NEAR_THE_BEST]])


def score_draws(
    landscape: Landscape,
    surfaces: dict[str, Surface],
    points: Array,
    scale: float,
    rng: np.random.Generator,
    vary_weights: bool = False,
) -> tuple[Array, dict[str, Array]]:
    """Draw each point's score, one draw a column, and what each response adds to it.

    `scale` multiplies the posterior's SD. With `vary_weights`, each draw weighs several goals in its own way,
    so that the whole trade-off is learnt (random scalarisation: Paria, Kandasamy and Póczos 2019).
    """
    at = landscape.features(points)
    utilities = {name: each[:, None] for name, each in landscape.known_utilities(points).items()}
    for name, surface in surfaces.items():
        posterior = Posterior(surface, at)
        covariance = scale**2 * posterior.latent_covariance(posterior)
        latent = normal_draws(posterior.latent, covariance, DRAWS, rng)
        utilities[name] = landscape.utility(name, surface.response(latent))
    if vary_weights and len(goals := landscape.objectives) > 1:
        shares = len(goals) * rng.dirichlet(np.ones(len(goals)), DRAWS).T
        utilities |= {name: share * utilities[name] for name, share in zip(goals, shares, strict=True)}
    excess_risk = np.maximum(landscape.risk(at) - AT_THE_EDGE, 0)
    return sum(utilities.values(), -RISK_PENALTY * excess_risk[:, None]), utilities
