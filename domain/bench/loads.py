"""Splits a batch into plates or oven loads, and gives each its replicates and controls."""

from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.domain.bench.layout import arranged
from labtrio.domain.bench.slots import sortable, zone_settings
from labtrio.domain.bench.zones import middle_zone
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.bench import Control
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.plates import Load, Place
from labtrio.schema.runs import Run
from labtrio.schema.spec import Spec


def laid_out(
    spec: Spec, runs: Sequence[Run], seed: int, first: int = 1, own: Mapping[int, str] = {}
) -> tuple[Load, ...]:
    """The fewest loads that hold one batch, numbered from `first`. `own` has a person's places, by run."""
    rng = stream(seed, "positions", runs[0].block)
    groups: dict[tuple[Level, ...], list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(run.settings[name] for name in spec.bench.shared), []).append(run)
    loads = [load for group in groups.values() for load in _split(spec, group, own, rng)]
    return tuple(load.but(number=number) for number, load in enumerate(loads, first))


def _split(spec: Spec, runs: list[Run], own: Mapping[int, str], rng: np.random.Generator) -> list[Load]:
    """Runs are dealt in the order of their settings, so that the loads are alike."""
    gradient = spec.bench.gradient
    names = [*([gradient.factor] if gradient else []), *spec.factors]
    by_settings = sorted(runs, key=lambda run: [sortable(run.settings[name]) for name in names])
    fewest = -(-len(runs) // spec.bench.runs_a_load) if spec.bench.places else 1
    for count in range(fewest, len(runs) + 1):
        parts = [sorted(by_settings[start::count], key=lambda run: run.run) for start in range(count)]
        loads = [_load(spec, part, own, rng) for part in parts]
        if all(loads):
            return list(filter(None, loads))
    raise LabtrioError(
        "not even one run fits on a plate with its replicates and controls, as the gradient's zones and "
        "the pipette's strips divide it; use fewer wells"
    )


def _load(spec: Spec, runs: list[Run], own: Mapping[int, str], rng: np.random.Generator) -> Load | None:
    bench, shared = spec.bench, _shared_settings(spec, runs[0])
    places = []
    for run in runs:
        places += [
            Place(run=run.run, reading=number, position=own.get(run.run, "") if number == 1 else "")
            for number in range(1, bench.replicates + 1)
        ]
        for name, control in bench.controls.items():
            places += _control_places(spec, name, control, run=run.run) if control.each_run else []
    for name, control in bench.controls.items():
        if not control.each_run:
            settings = _usual_settings(spec, runs) | shared | control.settings
            _refuse_unfit_control(spec, name, settings)
            places += _control_places(spec, name, control, settings=settings)
    load = Load(number=0, block=runs[0].block, places=tuple(places), shared=shared)
    return arranged(spec, load, {run.run: run.settings for run in runs}, rng)


def _shared_settings(spec: Spec, run: Run) -> dict[str, Level]:
    whole_batch = [name for name, each in spec.factors.items() if each.per_batch == 1]
    return {name: run.settings[name] for name in (*whole_batch, *spec.bench.shared)}


def _control_places(
    spec: Spec, name: str, control: Control, run: int | None = None, settings: Mapping[str, Level] = {}
) -> list[Place]:
    like = Place(
        run=run,
        control=name,
        kind=control.kind,
        replaces=spec.bench.replaced_by(control),
        settings=dict(settings),
    )
    quantities: Sequence[float | None] = control.quantities or [None]
    numbers = range(1, spec.bench.wells_of(control) + 1)
    return [like.but(quantity=quantity, reading=number) for quantity in quantities for number in numbers]


def _usual_settings(spec: Spec, runs: list[Run]) -> dict[str, Level]:
    """The allowed setting nearest the middle of the ranges, on a zone that the plate has anyway."""
    space = Space(spec.factors, spec.constraints)
    middle = space.snap(np.where(space.categorical, 0, 0.5)[None, :])
    [settings] = space.records(middle)
    if not (space.allows(settings) and _is_safe(spec, settings)):
        points = space.encode([run.settings for run in runs])
        settings = dict(runs[int(space.distances(points, middle[0]).round(9).argmin())].settings)
    if gradient := spec.bench.gradient:
        settings[gradient.factor] = middle_zone(space, gradient.factor, [run.settings for run in runs])
    return settings


def _is_safe(spec: Spec, settings: Mapping[str, Level]) -> bool:
    return not any(
        (limit.min is not None and float(settings[limit.factor]) < limit.min)
        or (limit.max is not None and float(settings[limit.factor]) > limit.max)
        for limit in spec.safety
    )


def _refuse_unfit_control(spec: Spec, control: str, settings: Mapping[str, Level]) -> None:
    if not _is_safe(spec, settings):
        raise LabtrioError(f"bench.controls.{control}.settings lie outside a safety limit")
    gradient, zones = spec.bench.gradient, zone_settings(spec)
    if gradient and zones and settings[gradient.factor] not in zones:
        raise LabtrioError(
            f"bench.controls.{control}: no zone of the gradient has {gradient.factor} "
            f"{settings[gradient.factor]}; choose one of its levels"
        )
