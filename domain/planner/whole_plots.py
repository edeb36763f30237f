"""Split plots: runs that share one setting of the hard-to-change factors form a whole plot."""

from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.domain.space import Space
from labtrio.schema.factors import Factor
from labtrio.schema.observations import Observation
from labtrio.stats.matrix import Array, Codes

RUNS_A_PLOT = 12  # in a large batch, the hard factors are set once for this many runs


def plot_count(size: int) -> int:
    """Count a batch's whole plots: two wherever there is room, as one could not be told from the day."""
    wanted = max(2, size // RUNS_A_PLOT)
    return max(1, min(wanted, size // 2))


def plot_labels(factors: Mapping[str, Factor], runs: Sequence[Observation]) -> Codes | None:
    """Number each run's whole plot, or return None if no factor is hard to change.

    A plot ends where the block or the planned hard settings change. Earlier runs may be listed in any
    order, so those of one block and one setting are taken as one plot.
    """
    hard = [name for name, factor in factors.items() if factor.is_whole_plot]
    if not hard:
        return None
    numbers: dict[object, int] = {}
    labels, previous, changes = [], None, 0
    for run in runs:
        planned = run.settings | run.planned
        setting = (run.block, *(planned[name] for name in hard))
        changes += run.run >= 0 and setting != previous
        previous = setting
        labels.append(numbers.setdefault((setting, changes), len(numbers)))
    return np.array(labels, dtype=np.intp)


def settings_shared(points: Array, space: Space) -> Codes:
    """Label the points by their hard settings."""
    _, labels = np.unique(points[:, space.hard].round(9), axis=0, return_inverse=True)
    return labels.ravel()


def first_of_each_plot(points: Array, space: Space) -> Array:
    """Return the first point at each hard setting, in the order given."""
    _, firsts = np.unique(settings_shared(points, space), return_index=True)
    return points[np.sort(firsts)]


def onto_plots(points: Array, plots: Array, space: Space, rng: np.random.Generator) -> Array:
    """Deal the points in turn to the hard settings of `plots`. One that cannot move becomes that point."""
    dealt = plots[np.arange(len(points)) % len(plots)]
    moved = points.copy()
    moved[:, space.hard] = dealt[:, space.hard]
    moved = space.repair(moved, rng, [*space.hard, *space.per_batch])
    return np.where(space.feasible(moved)[:, None], moved, dealt)
