"""Which wells of a plate are used, and which of them can take which setting of a gradient.

A line is a row or a column, whichever the gradient's zones are made of and a pipette's tips lie across.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil

from labtrio.formats.wells import Well, row_letter
from labtrio.schema.base import Level
from labtrio.schema.bench import PLATES
from labtrio.schema.spec import Spec

Setting = Level | None
"""Of the gradient's factor, or None where there is no gradient."""


@dataclass(frozen=True)
class Slot:
    """The wells that one tube fills: a single one by hand, and one in each pass of a multichannel pipette."""

    wells: tuple[Well, ...]
    line: int = 0
    strip: int = 0


@dataclass(frozen=True)
class Region:
    """`settings` has the gradient's setting on each line that is used."""

    slots: list[Slot]
    settings: dict[int, Setting]


def region(spec: Spec, demand: Mapping[Setting, int]) -> Region | None:
    """The narrowest block that has as many slots as each setting needs, or None if the plate has none.

    The rim evaporates and runs cool, so it is used only where the inner wells will not do.
    """
    bench = spec.bench
    lines, across = PLATES[bench.places][:: 1 if bench.along == "rows" else -1]
    passes = bench.replicates if bench.channels else 1
    for line_rim, cross_rim in ((1, 1), (0, 1), (0, 0)):
        used = range(1 + line_rim, lines + 1 - line_rim)
        for depth in range(1, (across - 2 * cross_rim) // passes + 1):
            if settings := _zoned(spec, demand, used, lines, depth):
                turned = len(demand) == 1  # a strip that is turned round would cross the gradient
                slots = _slots(spec, sorted(settings), lines, depth, 1 + cross_rim, turned)
                return Region(list(slots), settings)
    return None


def sortable(level: Level) -> tuple[str, float]:
    """A key that orders numbers, and then names."""
    return (level, 0) if isinstance(level, str) else ("", level)


def line_name(spec: Spec, line: int) -> str:
    return row_letter(line) if spec.bench.along == "rows" else str(line)


def zone_settings(spec: Spec) -> tuple[Level, ...]:
    """A gradient block's own setting for each zone. Empty where the zones can be set one by one."""
    if not (gradient := spec.bench.gradient):
        return ()
    lines = PLATES[spec.bench.places][gradient.along == "columns"]
    levels = spec.factors[gradient.factor].levels or ()
    return levels if len(levels) == (gradient.zones or lines) else ()


def _zoned(
    spec: Spec, demand: Mapping[Setting, int], used: range, lines: int, depth: int
) -> dict[int, Setting]:
    """The setting of each line, if `depth` slots a line are enough. One setting takes the whole block."""
    gradient = spec.bench.gradient
    if not gradient or len(demand) == 1:
        settings: dict[int, Setting] = dict.fromkeys(used, next(iter(demand)))
    else:
        width = lines // (gradient.zones or lines)
        zone_of = {line: (line - 1) // width for line in used}
        by_zone = dict(enumerate(zone_settings(spec))) or _filled_zones(
            demand, Counter(zone_of.values()), depth
        )
        settings = {line: by_zone[zone] for line, zone in zone_of.items() if by_zone.get(zone) in demand}
    supply = Counter(settings.values())
    return settings if all(supply[each] * depth >= count for each, count in demand.items()) else {}


def _filled_zones(demand: Mapping[Setting, int], lines: Mapping[int, int], depth: int) -> dict[int, Level]:
    """Settings rise from zone to zone, since a block limits the step between neighbours."""
    zones, settings = iter(lines), {}
    for setting in sorted((each for each in demand if each is not None), key=sortable):
        lacking = ceil(demand[setting] / depth)
        while lacking > 0 and (zone := next(zones, None)) is not None:
            settings[zone] = setting
            lacking -= lines[zone]
    return settings


def _slots(spec: Spec, used: list[int], lines: int, depth: int, first: int, turned: bool) -> Iterator[Slot]:
    """Every other pass takes the strips in reverse and turned round, which cancels a steady gradient."""
    bench = spec.bench
    passes, pitch = (bench.replicates, lines // bench.channels) if bench.channels else (1, 1)
    for step in range(depth):
        for offset in range(pitch):  # on 384 wells, eight tips reach every other row
            tips = [line for line in used if line % pitch == offset]
            for line, opposite in zip(tips, reversed(tips), strict=True):
                forth = (line, step)
                back = (opposite if turned else line, depth - 1 - step)
                stops = [back if number % 2 else forth for number in range(passes)]
                wells = [(at, first + number * depth + shift) for number, (at, shift) in enumerate(stops)]
                upright = wells if bench.along == "rows" else [(row, column) for column, row in wells]
                yield Slot(tuple(upright), line, step * pitch + offset)
