"""A work order for one batch: amounts, order, positions, quality controls and what to do when one fails."""

from pydantic import Field

from labtrio.domain.bench.layout import settings_of
from labtrio.domain.bench.loads import laid_out
from labtrio.domain.bench.mixtures import contents, recipe, refuse_small_well
from labtrio.domain.bench.pipetting import Pipetting, Transfer, measured
from labtrio.schema.base import Frozen, Level, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Load, Place
from labtrio.schema.rules import Rule
from labtrio.schema.runs import Run
from labtrio.schema.spec import Spec


class Input(Typed):
    campaign: Spec
    runs: tuple[Run, ...] = Field(min_length=1, description="In run order. Each block is laid out alone.")
    rules: tuple[Rule, ...] = ()
    seed: int = 0
    positions: dict[int, str] = Field({}, description="By run, where a person's own plan puts it.")
    loads: tuple[Load, ...] = Field((), description="A layout to keep. Places of other runs are left out.")


class Line(Frozen):
    """One well or place. `control` is empty for a run's own."""

    run: int | None
    position: str
    settings: dict[str, Level]
    amounts: dict[str, float]
    reading: int = 1
    control: str = ""
    load: int = 1


class Control(Frozen):
    check: str
    if_it_fails: str


class Output(Frozen):
    lines: list[Line]
    steps: list[str]
    controls: list[Control]
    loads: list[Load] = Field(description="The plates or oven loads.")
    transfers: list[Transfer] = Field(description="All that is measured out, in order.")
    cautions: list[str] = Field(description="Amounts that are too small to measure out, and what is done.")


def run(request: Input) -> Output:
    spec, settings = request.campaign, {each.run: each.settings for each in request.runs}
    refuse_small_well(spec.bench)
    for each in request.runs:
        if lacking := [name for name in spec.factors if name not in each.settings]:
            raise LabtrioError(f"run {each.run} has no setting of {lacking[0]}")
    loads = _kept(request.loads, set(settings)) if request.loads else _new_loads(request)
    lines = [
        _line(spec, load, place, dict(settings_of(place, settings)))
        for load in loads
        for place in load.places
    ]
    pipetting = [Pipetting(spec, load, settings) for load in loads]
    steps, controls = _steps(spec, loads, drawn=not request.positions), _controls(spec)
    for rule in request.rules:
        if covered := [str(each.run) for each in request.runs if rule.covers(spec.fixed | each.settings)]:
            where = f"For run {', '.join(covered)}, {rule.when}: " if rule.when else ""
            steps += [where + rule.step] if rule.step else []
            controls += (
                [Control(check=where + rule.check, if_it_fails=rule.if_it_fails)] if rule.check else []
            )
    return Output(
        lines=lines,
        steps=steps,
        controls=controls,
        loads=loads,
        transfers=[transfer for each in pipetting for transfer in each.transfers],
        cautions=[caution for each in pipetting for caution in each.cautions],
    )


def _new_loads(request: Input) -> list[Load]:
    blocks: dict[int, list[Run]] = {}
    for each in request.runs:
        blocks.setdefault(each.block, []).append(each)
    loads: list[Load] = []
    for runs in blocks.values():
        loads += laid_out(request.campaign, runs, request.seed, len(loads) + 1, request.positions)
    return loads


def _kept(loads: tuple[Load, ...], runs: set[int]) -> list[Load]:
    wanted = {None, *runs}
    left = (load.but(places=tuple(each for each in load.places if each.run in wanted)) for load in loads)
    return [load for load in left if load.runs]


def _line(spec: Spec, load: Load, place: Place, settings: dict[str, Level]) -> Line:
    amounts = contents(recipe(spec, settings, place.label), place)
    return Line(
        run=place.run,
        position=place.position,
        settings=settings,
        amounts={name: measured(amount) for name, amount in amounts.items()},
        reading=place.reading,
        control=place.control and place.label,
        load=load.number,
    )


def _steps(spec: Spec, loads: list[Load], drawn: bool) -> list[str]:
    hard = [name for name, factor in spec.factors.items() if factor.hard_to_change]
    steps = [
        "Do the whole batch in one sitting, with one lot of each material, from the top of the sheet down."
    ]
    if spec.fixed:
        steps.append(
            "Hold fixed: " + ", ".join(f"{name} {value}" for name, value in spec.fixed.items()) + "."
        )
    if hard:
        steps.append(f"Runs that share {', '.join(hard)} stand together. Set it afresh for each such group.")
    for limit in spec.safety:
        ends = [
            f"{word} {end:g}" for word, end in (("below", limit.min), ("above", limit.max)) if end is not None
        ]
        steps.append(f"Safety: never take {limit.factor} {' or '.join(ends)} ({limit.reason}).")
    return [*steps, *_placing_and_reading(spec, loads, drawn)]


def _placing_and_reading(spec: Spec, loads: list[Load], drawn: bool) -> list[str]:
    responses, is_plate = ", ".join(spec.measured), any(load.size for load in loads)
    how = "balanced against the plate's rows, columns and rim" if is_plate else "drawn at random"
    steps = [f"Put each run in the position given{f', which was {how}' if drawn else ''}."]
    if drawn and not (spec.bench.needs_layout or is_plate):  # the sheet then has no column for it
        places = ", ".join(f"{each.label} in {each.position}" for load in loads for each in load.places)
        steps = [f"Where runs stand side by side, number the places and keep to this random draw: {places}."]
    if spec.bench.amount_columns and (is_plate or spec.bench.replicates > 1):
        steps.append(f"Every mix has {spec.bench.overage:.0%} to spare. Stir it before you draw from it.")
    if is_plate:
        is_derived = spec.bench.readings or any(each.kind == "blank" for each in spec.bench.controls.values())
        typed = "worked out in full, with any blank taken off" if is_derived else "as read"
        steps.append(f"Export the instrument's readings as they are, or write down {responses} {typed}.")
    elif spec.bench.replicates > 1:
        steps.append(f"Write down {responses} as read.")
    else:
        steps.append(
            f"Write down {responses} as read. For several readings of a run, copy its row and number "
            "the copies in a column named reading."
        )
    return steps


def _controls(spec: Spec) -> list[Control]:
    controls = [
        ("Before the first run, each instrument reads a known standard correctly.", "Stop and recalibrate."),
        (
            "After the last run, it still does.",
            "Record the results all the same, and note when the standard was last right.",
        ),
        ("Each setting is reached.", "Write the actual value over the planned one; both are kept."),
        (
            "The operator and the lots stay the same.",
            "Add a column, such as operator or lot, and fill it in.",
        ),
        (
            "The sample and its measurement are sound.",
            "Say what happened under mishap, in any language. The reading is set aside, "
            "and a run with no other is repeated in the next batch.",
        ),
        (
            "The setting gives something to measure.",
            "Set status to infeasible; later batches stay away from it.",
        ),
    ]
    if spec.bench.controls:
        controls.append(
            ("The controls read as they should.", "Record them as they are; they are judged then.")
        )
    controls += [
        (
            f"Readings of {name} from one run lie within {4 * response.noise_sd:.3g} of each other.",
            "Take another, and keep them all.",
        )
        for name, response in spec.measured.items()
        if response.noise_sd
    ]
    return [Control(check=check, if_it_fails=remedy) for check, remedy in controls]
