"""From a run's raw readings to the one observation that a model sees."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from labtrio.schema.base import Level
from labtrio.schema.observations import Observation
from labtrio.schema.responses import Side
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import Spec

Extremes = dict[tuple[str, Side], float]


def extremes(readings: Iterable[Reading]) -> Extremes:
    """The highest and lowest number of each response. A result with no number lies beyond these."""
    numbers: dict[str, list[float]] = {}
    for reading in readings:
        for name, value in reading.values.items():
            numbers.setdefault(name, []).append(value)
    highest: Extremes = {(name, "above"): max(values) for name, values in numbers.items()}
    return highest | {(name, "below"): min(values) for name, values in numbers.items()}


def settings_as_done(run: Run, readings: Sequence[Reading]) -> dict[str, Level]:
    """A run has one setting, on whichever of its rows that was written."""
    settings = dict(run.settings)
    for name in settings:
        written = [reading.actual[name] for reading in readings if name in reading.actual]
        numbers = [value for value in written if not isinstance(value, str)]
        if written:
            settings[name] = fmean(numbers) if len(set(numbers)) > 1 else written[0]
    return settings


def observation(
    run: Run, readings: Sequence[Reading], kept: Sequence[Reading], spec: Spec, limits: Extremes
) -> Observation:
    """The values are means over the `kept` readings. With a limit among them, the mean is a limit too."""
    values: dict[str, float] = {}
    censored: dict[str, Side] = {}
    for name in spec.responses:
        numbers = [number for each in kept if (number := _number(each, name, limits)) is not None]
        if not numbers:
            continue
        values[name] = fmean(numbers)
        sides = {each.censored[name] for each in kept if name in each.censored}
        if len(sides) == 1:
            censored[name] = sides.pop()
    settings = settings_as_done(run, readings)
    return Observation.model_construct(
        run=run.run,
        settings=settings,
        planned={name: value for name, value in run.settings.items() if settings[name] != value},
        values=values,
        censored=censored,
        block=run.block,
        nuisance=_nuisance(readings, spec.outcomes | {name.strip().casefold() for name in spec.factors}),
        infeasible=readings[0].status == "infeasible",
    )


def _nuisance(readings: Sequence[Reading], no_nuisance: set[str]) -> dict[str, Level]:
    """Each extra column's first entry among the run's rows. One may have been made a factor since."""
    nuisance: dict[str, Level] = {}
    for reading in readings:
        for name, cell in reading.nuisance.items():
            if name not in no_nuisance:
                nuisance.setdefault(name, cell)
    return nuisance


def _number(reading: Reading, name: str, limits: Extremes) -> float | None:
    if name in reading.censored and name not in reading.values:
        return limits.get((name, reading.censored[name]))
    return reading.values.get(name)
