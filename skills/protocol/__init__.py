"""A work order for one batch: amounts, order, positions, quality controls and what to do when one fails."""

from pydantic import Field

from labtrio.schema.base import Frozen, Level, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.rules import Rule
from labtrio.schema.runs import Run
from labtrio.schema.spec import Spec


class Input(Typed):
    campaign: Spec
    runs: tuple[Run, ...] = Field(min_length=1, description="One batch, in run order.")
    rules: tuple[Rule, ...] = ()
    seed: int = 0
    positions: dict[int, str] = Field({}, description="By run, where a person's own plan puts it.")


class Line(Frozen):
    run: int
    position: str
    settings: dict[str, Level]
    amounts: dict[str, float]


class Control(Frozen):
    check: str
    if_it_fails: str


class Output(Frozen):
    lines: list[Line]
    steps: list[str]
    controls: list[Control]


def run(request: Input) -> Output:
    spec = request.campaign
    places = request.positions or _drawn_positions(request)
    lines = [
        Line(
            run=each.run,
            position=places.get(each.run, ""),
            settings=each.settings,
            amounts=_amounts(spec, each),
        )
        for each in request.runs
    ]
    steps, controls = _steps(spec, drawn=not request.positions), _controls(spec)
    for rule in request.rules:
        if covered := [str(each.run) for each in request.runs if rule.covers(spec.fixed | each.settings)]:
            where = f"For run {', '.join(covered)}, {rule.when}: " if rule.when else ""
            steps += [where + rule.step] if rule.step else []
            controls += (
                [Control(check=where + rule.check, if_it_fails=rule.if_it_fails)] if rule.check else []
            )
    return Output(lines=lines, steps=steps, controls=controls)


def _drawn_positions(request: Input) -> dict[int, str]:
    places = _positions(request.campaign, len(request.runs))
    drawn = stream(request.seed, "positions", request.runs[0].block).permutation(len(places))
    return {each.run: places[index] for each, index in zip(request.runs, drawn, strict=False)}


def _positions(spec: Spec, runs: int) -> list[str]:
    """A plate's rim evaporates and runs cool, so it is used only when the inner wells are too few."""
    if isinstance(wells := spec.bench.positions, tuple):
        return list(wells) if len(wells) >= runs else [str(place + 1) for place in range(runs)]
    rows, columns = (8, 12) if wells == 96 else (16, 24)
    rim = int(runs <= (rows - 2) * (columns - 2))
    return [
        f"{chr(65 + row)}{column + 1}"
        for row in range(rim, rows - rim)
        for column in range(rim, columns - rim)
    ]


def _amounts(spec: Spec, run: Run) -> dict[str, float]:
    """How much of each stock gives these settings, and what is left to make up."""
    total, settings = spec.bench.amount, spec.fixed | run.settings
    if not total or not spec.bench.stocks:
        return {}
    amounts = {name: total * float(settings[name]) / stock for name, stock in spec.bench.stocks.items()}
    if (rest := round(total - sum(amounts.values()), 9)) < 0:
        raise LabtrioError(
            f"run {run.run} takes {total - rest:g} of stocks, "
            f"more than bench.amount = {total:g}; use stronger stocks"
        )
    return {name: float(f"{amount:.4g}") for name, amount in (amounts | {"make up with": rest}).items()}


def _steps(spec: Spec, drawn: bool) -> list[str]:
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
    return [
        *steps,
        f"Put each run in the position given{', which was drawn at random' if drawn else ''}.",
        f"Write down {', '.join(spec.measured)} as read. "
        "For several readings of a run, copy its row and number "
        "the copies in a column named reading.",
    ]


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
    controls += [
        (
            f"Readings of {name} from one run lie within {4 * response.noise_sd:.3g} of each other.",
            "Take another, and keep them all.",
        )
        for name, response in spec.measured.items()
        if response.noise_sd
    ]
    return [Control(check=check, if_it_fails=remedy) for check, remedy in controls]
