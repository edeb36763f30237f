"""Gives each replicate and control of one load its position."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement, groupby

import numpy as np

from labtrio.domain.bench.balancing import balanced, group_traits, standardised, well_traits
from labtrio.domain.bench.slots import Region, Setting, Slot, line_name, region
from labtrio.domain.space import Space
from labtrio.formats.wells import Well, plate_size, well_name, well_of, wells_of
from labtrio.schema.base import Level
from labtrio.schema.bench import PLATES
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Load, Place
from labtrio.schema.spec import Spec
from labtrio.stats.matrix import Array

Settings = Mapping[int, Mapping[str, Level]]
"""Each run's, by its number."""

# Main effects are what a plate must not bias. Next, a run's replicates should lie apart. Curves and
# interactions have a weight of 1.
_MAIN_EFFECT_WEIGHT, _RUN_WEIGHT = 12.0, 8.0
_MOST_CROSSED = 12  # with more columns than this, their products would swamp all else


def arranged(spec: Spec, load: Load, settings: Settings, rng: np.random.Generator) -> Load | None:
    """The load with its positions, or None if it does not fit. A place that has a position keeps it."""
    if any(place.position for place in load.places):
        return _around_own_places(spec, load, settings, rng)
    bench = spec.bench
    tube = bench.replicates if bench.channels else 1
    firsts = load.places[::tube]
    wanted = [_gradient_setting(spec, place, settings) for place in firsts]
    if bench.plate:
        found = region(spec, Counter(wanted))
    elif (wells := wells_of(_named_positions(spec))) and len(set(wells)) == len(wells):
        found = Region([Slot((well,)) for well in wells], {0: None})
    else:
        return _at_random(load, _named_positions(spec), rng)
    if not found:
        return None
    size = bench.plate or plate_size(slot.wells[0] for slot in found.slots)
    slots = _dealt(_sample_traits(spec, firsts, settings), wanted, found, size, rng)
    wells = [well for slot in slots for well in slot.wells]
    zones = {line_name(spec, line): each for line, each in found.settings.items() if each is not None}
    return _with_positions(load, list(map(well_name, wells))).but(
        size=size,
        zones={bench.gradient.factor: zones} if bench.gradient else {},
        strips=_strips(found.slots, slots) if bench.channels else (),
    )


def settings_of(place: Place, settings: Settings) -> Mapping[str, Level]:
    return place.settings if place.run is None else settings[place.run]


def _gradient_setting(spec: Spec, place: Place, settings: Settings) -> Setting:
    return settings_of(place, settings)[spec.bench.gradient.factor] if spec.bench.gradient else None


def _named_positions(spec: Spec) -> list[str]:
    return [] if isinstance(spec.bench.positions, int) else list(spec.bench.positions)


def _with_positions(load: Load, positions: Sequence[str]) -> Load:
    pairs = zip(load.places, positions, strict=True)
    return load.but(places=tuple(place.but(position=position) for place, position in pairs))


def _at_random(load: Load, positions: list[str], rng: np.random.Generator) -> Load:
    """Nothing is known of how named places lie, so chance alone keeps them from going with a factor."""
    count = len(load.places)
    positions = positions or [str(number) for number in range(1, count + 1)]
    return _with_positions(load, [positions[index] for index in rng.permutation(len(positions))[:count]])


def _dealt(
    samples: Array, wanted: list[Setting], found: Region, size: int, rng: np.random.Generator
) -> list[Slot]:
    """A slot of its own setting for each sample. Slots that are left over get empty samples."""
    offered = [found.settings[slot.line] for slot in found.slots]
    spare = list((Counter(offered) - Counter(wanted)).elements())
    code = {setting: number for number, setting in enumerate(dict.fromkeys(offered))}
    needs, has = (np.array([code[each] for each in side]) for side in ([*wanted, *spare], offered))
    traits = well_traits([well for slot in found.slots for well in slot.wells], size)
    slots = traits.reshape(len(offered), -1, traits.shape[1]).sum(axis=1)
    chosen = balanced(np.pad(samples, ((0, len(spare)), (0, 0))), slots, needs, has, rng)
    return [found.slots[index] for index in chosen[: len(wanted)]]


def _sample_traits(spec: Spec, places: Sequence[Place], settings: Settings) -> Array:
    """What must not go with position: the runs' factors, each run as such, and each control."""
    is_run = np.array([not place.control for place in places])
    space = Space(spec.factors)
    main = space.coded(space.encode([settings_of(place, settings) for place in places if not place.control]))
    pairs = combinations_with_replacement(main.T, 2) if main.shape[1] <= _MOST_CROSSED else ()
    columns = [_MAIN_EFFECT_WEIGHT * standardised(main), *(standardised((a * b)[:, None]) for a, b in pairs)]
    effects = np.zeros((len(places), sum(each.shape[1] for each in columns)))
    effects[is_run] = np.hstack(columns)
    groups = _RUN_WEIGHT * group_traits([place.label for place in places])
    return np.hstack([effects, groups, group_traits([place.control for place in places])])


def _strips(offered: list[Slot], filled: list[Slot]) -> tuple[tuple[tuple[str, ...], ...], ...]:
    strips = (list(slots) for _, slots in groupby(offered, lambda slot: slot.strip))
    return tuple(
        tuple(tuple(map(well_name, wells)) for wells in zip(*(slot.wells for slot in slots), strict=True))
        for slots in strips
        if not set(slots).isdisjoint(filled)
    )


def _around_own_places(spec: Spec, load: Load, settings: Settings, rng: np.random.Generator) -> Load:
    """A person's own plan says where its runs go. Replicates and controls take the nearest free places."""
    own = [place.position for place in load.places if place.position]
    lacking, wells = len(load.places) - len(own), wells_of(own)
    if not wells or len(set(wells)) < len(wells):
        unused = [each for each in _named_positions(spec) if each not in own]
        free = iter([unused[index] for index in rng.permutation(len(unused))] + [""] * lacking)
        return _with_positions(load, [place.position or next(free) for place in load.places])
    if spec.bench.gradient and lacking:
        raise LabtrioError("replicates and controls cannot be put on a gradient around a plan's own wells")
    size = max(spec.bench.plate or 0, plate_size(wells))
    free = map(well_name, _free_wells(wells, size))
    named = [well_name(well) if (well := well_of(each.position)) else next(free, "") for each in load.places]
    if not all(named):
        raise LabtrioError(f"the plan's replicates and controls do not fit on a plate of {size} wells")
    zones = _own_zones(spec, load, wells, settings)
    return _with_positions(load, named).but(size=size, zones=zones)


def _free_wells(taken: list[Well], size: int) -> list[Well]:
    rows, columns = PLATES[size]
    free = {(row + 1, column + 1) for row in range(rows) for column in range(columns)} - set(taken)
    return sorted(free, key=lambda well: (min(abs(well[0] - r) + abs(well[1] - c) for r, c in taken), well))


def _own_zones(spec: Spec, load: Load, wells: list[Well], settings: Settings) -> dict[str, dict[str, Level]]:
    if not (gradient := spec.bench.gradient):
        return {}
    zones: dict[str, Level] = {}
    for place, well in zip(load.places, wells, strict=True):
        line, setting = line_name(spec, well[gradient.along == "columns"]), settings_of(place, settings)
        if zones.setdefault(line, setting[gradient.factor]) != setting[gradient.factor]:
            raise LabtrioError(
                f"the plan has two settings of {gradient.factor} in {gradient.along[:-1]} {line}, "
                "where the gradient gives one"
            )
    return {gradient.factor: zones}
