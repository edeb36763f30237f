"""The next batch: runs that must be in it, repeats to confirm the best, and the most informative rest."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from labtrio.domain.designs.order import run_order
from labtrio.domain.planner.acquisition import OPTIMUM, Questions, informative_runs
from labtrio.domain.planner.borrowing import where_sources_point
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.per_batch import SharedValues
from labtrio.domain.planner.recommending import expected_of_repeats
from labtrio.domain.planner.spreading import spread_out
from labtrio.domain.planner.whole_plots import settings_shared
from labtrio.schema.base import Level
from labtrio.schema.observations import Recommendation

Settings = dict[str, Level]
CONFIRMATION, EXPLORATION = "the confirmation", "exploration"
FEWEST_RUNS_TO_STEER = 3
HEDGE = 0.25  # of a first batch goes elsewhere than related runs point, in case they mislead
ROUGH_SEARCH = {"rounds": 4, "tries": 24}  # enough where the best point is only a place to look around


class Batch(NamedTuple):
    """The runs in run order, what each serves, and what the repeats of the best setting should give."""

    runs: list[Settings]
    serves: list[tuple[str, ...]]
    expected: Recommendation | None


class Wishes(NamedTuple):
    """`confirm` counts repeats of the best setting. `explore` spreads half of the free runs widely."""

    size: int
    include: Sequence[Settings]
    confirm: int
    explore: bool


def next_batch(
    landscape: Landscape, wishes: Wishes, questions: Questions | None, rng: np.random.Generator
) -> Batch:
    """A run to `include` is left out where it does not fit what the batch shares."""
    size, include, confirm, explore = wishes
    space, include = landscape.space, include[:size]
    shared = SharedValues(space)
    if landscape.ready:
        best = landscape.best(rng) if confirm else landscape.best(rng, **ROUGH_SEARCH)
        shared.admit(best[None][: bool(confirm)])
    points = space.encode(include).reshape(-1, len(space.names))
    fits = shared.admit(points, spare=1)  # so that a repeat never takes the batch's only value
    points, include = points[fits], list(compress(include, fits))
    serves: list[tuple[str, ...]] = [()] * len(points)
    expected = None
    if landscape.ready and (repeats := min(confirm, size - len(points))):
        points = np.vstack([points, np.tile(best, (repeats, 1))])
        serves += [(CONFIRMATION,)] * repeats
        expected = expected_of_repeats(landscape, best, repeats)

    free = size - len(points)
    spread = (free + 1) // 2 if explore else 0
    if not _can_steer(landscape):
        # Once there are results and still nothing to steer by, the sources have had their chance.
        follows_sources = landscape.primary_sources and not landscape.ready
        borrowed = free - max(spread, int(HEDGE * free)) if follows_sources else 0
        points = where_sources_point(landscape, points, borrowed, shared, rng) if borrowed else points
        serves += [(OPTIMUM,)] * borrowed
        spread = free - borrowed
    points = spread_out(landscape, points, spread, shared, rng)
    serves += [(EXPLORATION,)] * spread
    if len(points) < size:
        points, served = informative_runs(landscape, best, points, size, confirm > 0, questions, shared, rng)
        serves += served

    settings = [*include, *space.records(points[len(include) :])]
    plots = settings_shared(points, space) if space.hard else None
    order = run_order(points, rng, plots=plots, categorical=space.categorical)
    return Batch([settings[index] for index in order], [serves[index] for index in order], expected)


def _can_steer(landscape: Landscape) -> bool:
    if not landscape.ready:
        return False
    return len(landscape.primary.runs) >= FEWEST_RUNS_TO_STEER and not landscape.primary.is_flat
