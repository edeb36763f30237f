"""What a mixture model says of each component on its own."""

import numpy as np
from scipy.special import stdtrit

from labtrio.schema.base import Interval
from labtrio.stats.fitted import Fitted

_NEAR_PURE = 0.6  # a component that never had this share of a blend is too far from pure to be predicted so


def pure_components(fitted: Fitted) -> dict[str, Interval]:
    """The response with one component alone, which is Scheffé's coefficient, averaged over all else."""
    layout, found = fitted.model.layout, {}
    for mixture in layout.mixtures:
        for name, weight in mixture.weights.items():
            largest = weight * layout.columns[name].levels[-1]
            if min(mixture.weights.values()) < 0 or not 0 < _NEAR_PURE * mixture.total <= largest:
                continue
            amounts = dict.fromkeys(mixture.weights, 0.0) | {name: mixture.total / weight}
            columns = (layout.columns[each] for each in amounts)
            alone = fitted.predict(
                {c.name: np.array([[(amounts[c.name] - c.middle) / c.half_range]]) for c in columns}
            )
            if np.isfinite(alone.values[0]) and alone.df[0]:
                found[name] = alone.interval(0, stdtrit(alone.df[0], 0.975), fitted.link.mean)
    return found
