"""The next batch: runs that must be in it, repeats to confirm the best, and the most informative rest."""

from collections.abc import Sequence

import numpy as np

from labtrio.domain.designs.order import run_order
from labtrio.domain.planner.acquisition import informative_runs
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.recommending import expected_of_repeats
from labtrio.domain.planner.spreading import spread_out
from labtrio.domain.planner.whole_plots import settings_shared
from labtrio.schema.base import Level
from labtrio.schema.observations import Recommendation

Settings = dict[str, Level]
FEWEST_RUNS_TO_STEER = 3
ROUGH_SEARCH = {"rounds": 4, "tries": 24}  # enough where the best point is only a place to look around


def next_batch(
    landscape: Landscape,
    size: int,
    include: Sequence[Settings],
    confirm: int,
    explore: bool,
    rng: np.random.Generator,
) -> tuple[list[Settings], Recommendation | None]:
    """Return the runs in run order, and what the `confirm` repeats of the best setting should give.

    `explore` spends half of the free runs on filling the space.
    """
    space, include = landscape.space, include[:size]
    points = space.encode(include).reshape(-1, len(space.names))
    expected = None
    if landscape.ready:
        best = landscape.best(rng) if confirm else landscape.best(rng, **ROUGH_SEARCH)
        if repeats := min(confirm, size - len(points)):
            points = np.vstack([points, np.tile(best, (repeats, 1))])
            expected = expected_of_repeats(landscape, best, repeats, rng)

    free = size - len(points)
    if not _can_steer(landscape):
        points = spread_out(landscape, points, free, rng)
    elif explore:
        points = spread_out(landscape, points, (free + 1) // 2, rng)
    if len(points) < size:
        points = informative_runs(landscape, best, points, size, confirm > 0, rng)

    settings = [*include, *space.records(points[len(include) :])]
    plots = settings_shared(points, space) if space.hard else None
    order = run_order(points, rng, plots=plots, categorical=space.categorical)
    return [settings[index] for index in order], expected


def _can_steer(landscape: Landscape) -> bool:
    if not landscape.ready:
        return False
    return len(landscape.primary.runs) >= FEWEST_RUNS_TO_STEER and not landscape.primary.is_flat
