"""Slices through a campaign's model: each factor moved in turn, from one setting."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.space import Space
from labtrio.experiments.campaign import Campaign
from labtrio.schema.base import Level
from labtrio.schema.constraints import equalities
from labtrio.schema.lab import stream

Settings = dict[str, Level]
CURVE_POINTS = 25


def settings_along(state: State, name: str, count: int) -> list[Level]:
    """A factor's levels, or up to `count` settings that can be made, evenly spread on its scale."""
    factor = state.factors[name].stepped()
    if factor.levels:
        return list(factor.levels if factor.categorical else sorted(factor.levels))
    space = Space({name: factor})
    spread = (np.geomspace if factor.scale == "log" else np.linspace)(*factor.bounds, count)
    snapped = space.records(space.snap(space.points(spread[:, None])))
    return list(dict.fromkeys(each[name] for each in snapped))


def moved(state: State, at: Mapping[str, Level], name: str, values: Sequence[Level]) -> list[Settings]:
    """`at` with one factor at each of these values. The other parts of its mixture make room."""
    rows = [{**at, name: value} for value in values]
    if not (mixtures := [each for each in equalities(state.spec.constraints) if name in each.names]):
        return rows
    space = Space(state.factors, mixtures)
    held = [list(state.factors).index(name)]
    mended = space.records(space.repair(space.encode(rows), stream(state.seed, "profiler"), held))
    parts = {part for each in mixtures for part in each.names} - {name}
    return [row | {part: made[part] for part in parts} for row, made in zip(rows, mended, strict=True)]


def slices(campaign: Campaign, at: Settings) -> tuple[pd.Series, dict[str, pd.DataFrame]]:
    """The prediction at `at`, and those along each factor, as `Campaign.predict` gives them."""
    state = campaign.record.state
    along = {
        name: moved(state, at, name, settings_along(state, name, CURVE_POINTS)) for name in state.factors
    }
    found = campaign.predict([at, *(row for rows in along.values() for row in rows)])
    ends = np.cumsum([1, *map(len, along.values())])
    return found.iloc[0], {name: found[ends[place] : ends[place + 1]] for place, name in enumerate(along)}
