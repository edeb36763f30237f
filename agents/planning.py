"""The researcher's plans: screen, optimise, confirm. It picks the strategy, and skills build the matrix."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import count

from labtrio.agents.batches import in_batches
from labtrio.agents.desk import Desk
from labtrio.agents.frames import measured
from labtrio.agents.state import State
from labtrio.domain.space import Space, inner_levels
from labtrio.formats.table import to_records
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import GIVEN
from labtrio.schema.lab import stream
from labtrio.schema.messages import Plan, Review
from labtrio.schema.runs import Run
from labtrio.schema.words import counted

Settings = dict[str, Level]
OWN_PLAN = "the person's own"


def plan(desk: Desk, strategy: str = "auto") -> Plan:
    """`strategy` is a design's for a screen, and may be `explore` for a later batch."""
    state = desk.state
    revision = state.draft.revision + 1 if isinstance(state.draft, Plan) else 0
    seed = int(stream(state.seed, "plan", state.batches + 1, revision).integers(2**31))
    if state.request and state.request.own_plan:
        runs = _numbered(state, state.request.own_plan)
        return Plan(purpose="screen", strategy=OWN_PLAN, why="", runs=runs)
    if state.spec.design and not state.batches:
        return _fixed_design(desk, seed).but(revision=revision)
    screen = _screen(desk, seed, strategy) if needs_screen(state) and revision < 2 else None
    return (screen or _adaptive(desk, seed, strategy == "explore")).but(revision=revision)


def _size(state: State) -> int:
    return min(state.spec.batch, state.left)


def _numbered(state: State, settings: Sequence[Settings], blocks: Sequence[int] = ()) -> tuple[Run, ...]:
    numbers, names = count(max([0, *state.runs]) + 1), state.spec.factors
    return tuple(
        Run(run=next(numbers), block=state.batches + block, settings={name: each[name] for name in names})
        for each, block in zip(settings, blocks or [1] * len(settings), strict=True)
    )


def needs_screen(state: State) -> bool:
    """Earlier runs stand in for a screen only where they are many and the critic found them sound."""
    flawed = any(finding.severity == "blocker" for finding in state.findings)
    return not state.batches and (flawed or len(measured(state)) < 3 * (len(state.spec.factors) + 1))


def _screen(desk: Desk, seed: int, strategy: str) -> Plan | None:
    """A factorial or orthogonal array inside the ranges, or None where none fits the batch."""
    state, size = desk.state, _size(desk.state)
    factors = dict(state.settable)
    numeric = [name for name, factor in factors.items() if not factor.categorical]
    categories = [len(factor.levels or ()) for factor in factors.values() if factor.categorical]
    if size <= len(numeric) + sum(categories) - len(categories):
        return None
    levels = max(2, int((size / math.prod(categories)) ** (1 / max(len(numeric), 1)) + 1e-9))
    mixed = {name for each in state.spec.constraints if each.equals is not None for name in each.terms}
    factors |= {name: inner_levels(factors[name], levels) for name in numeric if name not in mixed}
    # Which of the equivalent fractions is run is drawn too, so that no process always meets its worst.
    rng = stream(seed, "fraction")
    narrowed = {name: factors[name] for name in rng.permutation(list(factors)).tolist()}
    try:
        design = desk.use(
            "design",
            factors=narrowed,
            constraints=state.spec.constraints,
            runs=size,
            seed=seed,
            strategy=strategy,
        )
    except LabtrioError:
        return None  # the constraints leave too little of the grid; the journal has the reason
    tied = next((f.columns for f in state.findings if f.code == "confounded" and f.severity == "blocker"), ())
    aim = f" It varies {' and '.join(tied)} separately, which the earlier runs did not." if tied else ""
    records = to_records(design.table)
    for name, factor in factors.items():
        if (
            factor.levels
            and not any(name in each.terms for each in state.spec.constraints)
            and rng.random() < 0.5
        ):
            mirror = dict(zip(factor.levels, reversed(factor.levels), strict=True))
            records = [each | {name: mirror[each[name]]} for each in records]
    runs = _numbered(state, records)
    return Plan(purpose="screen", strategy=design.strategy, why=design.why + aim, runs=runs)


def _fixed_design(desk: Desk, seed: int) -> Plan:
    state = desk.state
    assert state.spec.design
    request = {"factors": state.factors, "constraints": state.spec.constraints, "seed": seed}
    request |= state.spec.design.model_dump(exclude_none=True)
    design, batch = in_batches(partial(desk.use, "design"), request, state.spec.batch), state.spec.batch
    if len(design.table) > state.left:
        raise LabtrioError(
            f"design: it takes {len(design.table)} runs, more than budget = {state.spec.budget}"
        )
    records = to_records(design.table)
    runs = _numbered(
        state, records, [each.get("block", index // batch + 1) for index, each in enumerate(records)]
    )
    return Plan(purpose="screen", strategy=design.strategy, why=design.why, runs=runs)


def _adaptive(desk: Desk, seed: int, explore: bool) -> Plan:
    state, size = desk.state, _size(desk.state)
    repeats = _to_repeat(state)[: max(size // 2, 1)]
    modelled = bool(state.analysis and state.analysis.best)
    last = modelled and size == state.left
    confirming = min(max(size // 4, 1), size - len(repeats)) if last else 0
    tests = (
        _tests(state)[: (size - len(repeats) - confirming) * 3 // 4]
        if modelled and state.left <= 2 * size
        else []
    )
    objections = state.last.objections if isinstance(state.last, Review) else ()
    chosen = desk.use(
        state.spec.planner,
        **state.study() | {"seed": seed},
        size=size,
        include=[*(run.settings for run in repeats), *tests],
        confirm=confirming,
        spread=explore or any(each.code == "confounded" for each in objections),
    )
    runs = list(_numbered(state, chosen.runs))
    for lost in repeats:
        index = next(i for i, run in enumerate(runs) if run.settings == lost.settings and not run.repeats)
        runs[index] = runs[index].but(repeats=lost.run)
    again = f" It repeats run {', '.join(str(run.run) for run in repeats)}." if repeats else ""
    if not modelled:
        why = (
            f"No orthogonal design fits {counted(size, 'run')}, so they are spread as widely as they can be."
        )
        return Plan(purpose="screen", strategy="space-filling", why=why + again, runs=tuple(runs))
    why = "The runs are those that best tell apart the settings that could still be best."
    if explore:
        why += " Half of them are spread over the whole space instead."
    if tests:
        why += f" {len(tests)} of them test hypotheses from the campaign file head on."
    if chosen.expected:
        why += f" Some confirm the best so far; their mean should be as here: {chosen.expected}."
    purpose = "confirm" if chosen.expected else "optimise"
    return Plan(
        purpose=purpose, strategy="model-guided", why=why + again, runs=tuple(runs), expected=chosen.expected
    )


def _tests(state: State) -> list[Settings]:
    """Runs at the ends of the lab's own hypotheses, where an optimiser would never go. Each is made once."""
    assert state.analysis and state.analysis.best
    space, rng = Space(state.settable, state.spec.constraints), stream(state.seed, "tests")
    tests: list[Settings] = []
    for claim in (each.hypothesis for each in state.hypotheses.values() if each.basis.startswith(GIVEN)):
        factor = state.factors[claim.factor]
        ends = factor.ends if claim.shape in ("peaks", "dips") else claim.between or factor.ends
        others = [{claim.other: end} for end in state.factors[claim.other].ends] if claim.other else [{}]
        wanted = [claim.held | other | {claim.factor: end} for other in others for end in ends]
        points = space.encode([state.analysis.best.settings | each for each in wanted])
        points = space.repair(points, rng, [space.names.index(name) for name in wanted[0]])
        later = [run.settings for run in state.runs.values() if run.block > 1]
        if not all(any(each.items() <= settings.items() for settings in later) for each in wanted):
            tests += space.records(points[space.feasible(points)])
    return tests


def _to_repeat(state: State) -> list[Run]:
    """Runs lost to bad luck, or whose result is in question. Each gets one more try."""
    space = Space(state.factors, state.spec.constraints)
    repeated = {run.repeats for run in state.runs.values()}
    empty = [state.runs[each.run] for each in state.observations if not each.values and not each.infeasible]
    return [
        run
        for run in empty
        if run.run > 0
        and not run.repeats
        and run.run not in repeated
        and space.allows(run.settings)
        and state.by_run[run.run][0].status != "withdrawn"
    ]
