"""Keeps a batch on one plate of a gradient block, whose zones have fixed settings and only so many wells."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labtrio.domain.bench.slots import zone_settings
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.spec import Spec

Settings = dict[str, Level]


def within_zones(
    spec: Spec, space: Space, batch: Sequence[Settings], movable: Sequence[int]
) -> list[Settings]:
    """Move each run that its zone has no room for to the nearest zone that has, where that is allowed.

    Only the runs at the indices in `movable` may move, and the last of them first.
    """
    runs = list(batch)
    if not (spec.bench.gradient and zone_settings(spec)):
        return runs
    name = spec.bench.gradient.factor
    for index in reversed(movable):
        level = runs[index][name]
        if _room(spec, space, runs)[level] >= 0:
            continue
        for other in sorted(
            space.factors[name].levels or (), key=lambda each: _gap(space, runs[index], name, each)
        ):
            moved = [*runs[:index], runs[index] | {name: other}, *runs[index + 1 :]]
            if _room(spec, space, moved)[other] >= 0 and space.allows(moved[index]):
                runs = moved
                break
    return runs


def most_alike(spec: Spec) -> int:
    """How many runs of one setting are sure to fit a batch's plates beside the controls."""
    bench = spec.bench
    if not (zones := zone_settings(spec)):
        return spec.batch
    plates = -(-spec.batch // bench.runs_a_load)
    return plates * max((bench.places // len(zones) - bench.common_wells) // bench.wells_a_run, 1)


def _gap(space: Space, run: Settings, name: str, level: Level) -> float:
    here, there = space.encode([run, run | {name: level}])
    return round(float(np.abs(here - there).sum()), 9)


def _room(spec: Spec, space: Space, runs: Sequence[Settings]) -> dict[Level, int]:
    """How many wells each zone has to spare, on the fewest plates that could hold these runs."""
    bench, zones = spec.bench, zone_settings(spec)
    assert bench.gradient
    name, plates = bench.gradient.factor, -(-len(runs) // bench.runs_a_load)
    used = Counter(each[name] for each in runs)
    wells = {level: -(-used[level] // plates) * bench.wells_a_run for level in zones}
    middle = middle_zone(space, name, runs)
    for control in (each for each in bench.controls.values() if not each.each_run):
        wells[control.settings.get(name, middle)] += bench.wells_of(control) * (len(control.quantities) or 1)
    return {level: bench.places // len(zones) - taken for level, taken in wells.items()}


def middle_zone(space: Space, name: str, runs: Sequence[Settings]) -> Level:
    """Of the zones that these runs use, the one nearest the middle of the range, which the controls share."""
    column = space.names.index(name)
    middle = space.snap(np.where(space.categorical, 0, 0.5)[None])[0, column]
    gaps = np.abs(space.encode(runs)[:, column] - middle).round(9)
    return min(
        zip(gaps.tolist(), (each[name] for each in runs), strict=True),
        key=lambda pair: (pair[0], str(pair[1])),
    )[1]
