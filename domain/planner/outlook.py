"""What more runs could still gain, and so whether to stop.

No number of runs can gain more than the gap between the true optimum and the best setting so far. The
posterior gives that gap's distribution, and stopping is advised once it is very likely small (Wilson 2024,
Stopping Bayesian Optimization with Probabilistic Regret Bounds).
"""

import numpy as np

from labtrio.domain.planner.draws import contenders, score_draws
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.screening import coefficients
from labtrio.schema.observations import Outlook
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rough

FEWEST_BATCHES, RUNS_A_COEFFICIENT = 3, 3  # before the model's own doubt can be trusted to be small
POSTERIOR_SCALE = 1.9  # the model is too sure of a peak; so widened, its 90% held on the tuning set
SURE = 0.9
WORTHWHILE_SHARE = 0.05  # of the range of the results, where nobody has said what difference matters


def outlook(landscape: Landscape, best: Array, rng: np.random.Generator) -> Outlook | None:
    """None while the runs are too few to say."""
    primary = landscape.primary
    batches = len(np.unique(primary.data.blocks))
    fewest_runs = RUNS_A_COEFFICIENT * (coefficients(landscape.space.factors) + 1)
    if batches < FEWEST_BATCHES or len(primary.runs) < fewest_runs or primary.is_flat:
        return None
    if landscape.primary_name not in landscape.objectives or primary.outliers:
        return None
    surfaces = {name: each.ensemble.likeliest for name, each in landscape.deciding.items()}
    points = np.vstack([best, contenders(landscape, best, rng)])
    scores, _ = score_draws(landscape, surfaces, points, POSTERIOR_SCALE, rng)
    in_units = primary.natural_sd(1.0) / primary.response.weight
    gain = in_units * float(np.quantile(scores.max(axis=0) - scores[0], SURE))
    by_range = WORTHWHILE_SHARE * float(np.ptp(primary.results))
    worthwhile = primary.response.smallest_effect or by_range
    return Outlook(response=landscape.primary_name, gain=rough(gain, 2), worthwhile=rough(worthwhile, 2))
