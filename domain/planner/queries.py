"""Readings to put to a person: those that are far from what the model of all the other runs predicts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.outliers import Outlier
from labtrio.domain.planner.surrogate import Surrogate
from labtrio.schema.base import Interval
from labtrio.schema.runs import Reading


@dataclass(frozen=True)
class Query:
    """A reading that is not `held_out` stays in as a lone hit, which may be recommended as unconfirmed."""

    reading: Reading
    reason: str
    held_out: bool


def queries(landscape: Landscape, by_run: Mapping[int, Sequence[Reading]], can_repeat: bool) -> list[Query]:
    """Query the readings behind each run that is far out. `can_repeat` says that there are runs left."""
    found: list[Query] = []
    for name, surrogate in landscape.surrogates.items():
        for outlier in surrogate.outliers:
            if outlier.queried:
                readings = by_run[surrogate.runs[outlier.row].run]
                found += _about(name, surrogate, outlier, readings, can_repeat)
    return found


def _about(
    name: str, surrogate: Surrogate, outlier: Outlier, readings: Sequence[Reading], can_repeat: bool
) -> Iterator[Query]:
    expected = surrogate.interval(outlier.expected, outlier.sd)
    readings = [each for each in readings if name in each.values]
    gaps = [abs(each.values[name] - expected.value) for each in readings]
    # Of a run's several readings, those to blame are the ones nearer to the worst than to the prediction.
    wild = [each for each, gap in zip(readings, gaps, strict=True) if gap >= max(gaps) / 2]
    is_hit = surrogate.is_lone_hit(outlier) and len(wild) == len(readings)
    # A slip is commoner than a hit, so one that looks like either waits for its repeat, if it can have one.
    held_out = not is_hit or (can_repeat and not outlier.first_signal)
    if held_out:
        fate = "it stays out of the model until a person or a repeat bears it out"
    else:
        fate = "no run contradicts it, so a person or a repeat has to settle it"
    for each in wild:
        value = each.values[name]
        hint = ", as if the decimal point had slipped" if held_out and _shifts_into(value, expected) else ""
        reason = f"{name} is {value:g} where the other runs suggest {expected.digits()[1]}{hint}; {fate}"
        yield Query(each, reason, held_out)


def _shifts_into(value: float, expected: Interval) -> bool:
    """Whether a power of ten would put a value about where it was expected. This only words the query."""
    slack = (expected.high - expected.low) / 2
    low, high = expected.low - slack, expected.high + slack
    return low * high > 0 and any(low <= value * 10.0**power <= high for power in (-3, -2, -1, 1, 2, 3))
