"""Gathers a response's runs, and decides which of the lab's extra columns the model adjusts for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from labtrio.domain.planner.data import Data, positions
from labtrio.domain.planner.fitting import Fit
from labtrio.domain.planner.links import IDENTITY
from labtrio.domain.planner.priors import Assumptions
from labtrio.domain.planner.whole_plots import plot_labels
from labtrio.domain.space import Space
from labtrio.formats.wells import well_of
from labtrio.schema.base import Level
from labtrio.schema.observations import MOST_LABELS_A_RUN, Observation, recorded_nuisance
from labtrio.stats.matrix import Array

MOST_NUISANCES = 6  # each has a variance to learn, from runs that are meant for the factors
FEWEST_RUNS_TO_SCREEN = 6
FEWEST_WELLS = 6  # fewer labels such as A1 and B2 may as well be lots
OUTCOME_SCATTER = 0.25  # a column is an outcome if the settings leave less than this share of its variance


def gathered(space: Space, runs: Sequence[Observation], readings: Array, sides: Array) -> Data:
    """Put runs and their readings together with their blocks, whole plots and recorded nuisance."""
    _, blocks = np.unique([each.block for each in runs], return_inverse=True)
    data = Data(
        space=space,
        points=space.encode([each.settings for each in runs]),
        readings=readings,
        sides=sides,
        ignored=np.zeros(len(runs), dtype=bool),
        blocks=blocks,
        along=positions(blocks),
        plots=plot_labels(space.factors, runs),
    )
    randomised = np.flatnonzero([each.run >= 0 for each in runs])
    groups, covariates = [], []
    for cells in [*_on_the_rim(runs), *recorded_nuisance(runs).values()][:MOST_NUISANCES]:
        levels, codes = np.unique(cells, return_inverse=True)
        if levels.dtype.kind == "U":
            values = (codes == np.bincount(codes).argmax()).astype(float)  # the usual label against the rest
        else:
            values = levels[codes].astype(float)
        column = replace(data, readings=values, sides=np.zeros(len(runs)))
        if _follows_settings(column.take(randomised)):
            continue
        if levels.dtype.kind != "f" and len(levels) <= MOST_LABELS_A_RUN * len(runs):
            groups.append(codes)
        else:
            covariates.append((values - values.mean()) / values.std())
    return replace(data, groups=tuple(groups), covariates=tuple(covariates))


def _on_the_rim(runs: Sequence[Observation]) -> Iterator[list[Level]]:
    """For a column of wells such as B7, whether each is on the rim, which evaporates and runs cool."""
    for name in dict.fromkeys(name for each in runs for name in each.nuisance):
        cells = {each.run: str(each.nuisance[name]) for each in runs if name in each.nuisance}
        wells = {run: place for run, cell in cells.items() if (place := well_of(cell))}
        if len(wells) < len(cells) or len(set(wells.values())) < FEWEST_WELLS:
            continue
        is_384 = any(row > 8 or column > 12 for row, column in wells.values())
        rows, columns = (16, 24) if is_384 else (8, 12)
        rim = {run for run, (row, column) in wells.items() if row in (1, rows) or column in (1, columns)}
        if 0 < len(rim) < len(runs):
            yield ["rim" if each.run in rim else "inner" for each in runs]


def _follows_settings(column: Data) -> bool:
    """In randomised runs only an outcome follows the settings, and adjusting for it hides their effect."""
    pairs = set(zip(column.blocks, column.readings, strict=True))
    varies_within_blocks = len(pairs) > len(set(column.blocks))
    if len(column) < FEWEST_RUNS_TO_SCREEN or not varies_within_blocks:
        return False
    variances = Fit(column, IDENTITY, Assumptions(bends=(IDENTITY,))).surface.variances
    return variances.scatter < OUTCOME_SCATTER
