"""The researcher's plans: screen, optimise, confirm. It picks the strategy, and skills build the matrix."""

from collections.abc import Sequence
from functools import partial
from itertools import count

from labtrio.agents.batches import in_batches
from labtrio.agents.desk import Desk
from labtrio.agents.frames import measured
from labtrio.agents.state import State
from labtrio.domain.planner import screening
from labtrio.domain.space import Space
from labtrio.formats.table import to_records
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import GIVEN, Hypothesis
from labtrio.schema.lab import stream
from labtrio.schema.messages import Plan, Review
from labtrio.schema.observations import PLAUSIBILITY, Recommendation
from labtrio.schema.runs import Run
from labtrio.schema.words import counted

Settings = dict[str, Level]
OWN_PLAN = "the person's own"
RUNS_A_TERM = 3  # earlier runs that it takes, for each term of a main-effects model, to replace a screen
SCREENS_TRIED = 2  # after the critic has sent back this many, the runs are spread out instead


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
    screen = _screen(desk, seed, strategy) if needs_screen(state) and revision < SCREENS_TRIED else None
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
    too_few = len(measured(state)) < RUNS_A_TERM * (len(state.spec.factors) + 1)
    return not state.batches and (flawed or too_few)


def _screen(desk: Desk, seed: int, strategy: str) -> Plan | None:
    """A factorial or orthogonal array inside the ranges, or None where none fits the batch."""
    state, size = desk.state, _size(desk.state)
    space = Space(state.settable, state.spec.constraints)
    if size <= screening.coefficients(space.factors):
        return None
    factors = screening.inner_factors(space, size)
    rng = stream(seed, "fraction")
    try:
        design = desk.use(
            "design",
            # Their order decides which of the equivalent fractions is run.
            factors={name: factors[name] for name in rng.permutation(list(factors)).tolist()},
            constraints=state.spec.constraints,
            runs=size,
            whole_plots=screening.whole_plots(factors, size),
            seed=seed,
            strategy=strategy,
        )
    except LabtrioError:
        return None  # no design of this size fits; the journal has the reason
    settings = screening.mirrored(to_records(design.table), Space(factors, space.constraints), rng)
    settings = screening.moved_inwards(settings, space, factors, rng)
    tied = next((f.columns for f in state.findings if f.code == "confounded" and f.severity == "blocker"), ())
    aim = f" It varies {' and '.join(tied)} separately, which the earlier runs did not." if tied else ""
    runs = _numbered(state, settings)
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
    """Repeats take at most half of a batch, and confirmation a quarter of the last one."""
    state, size = desk.state, _size(desk.state)
    repeats = _to_repeat(state)[: max(size // 2, 1)]
    best = state.analysis.best if state.analysis else None
    confirming, tests = 0, []
    if best and size == state.left:
        confirming = min(max(size // 4, 1), size - len(repeats))
    if best and state.left <= 2 * size:
        free = size - len(repeats) - confirming
        tests = _tests(state, best)[: free * 3 // 4]
    objections = state.last.objections if isinstance(state.last, Review) else ()
    chosen = desk.use(
        state.spec.planner,
        **state.study() | {"seed": seed},
        size=size,
        include=[*(run.settings for run in repeats), *tests],
        confirm=confirming,
        spread=explore or any(each.code in ("confounded", "inestimable") for each in objections),
    )
    runs = _marked_as_repeats(_numbered(state, chosen.runs), repeats)
    named = [f"run {run.run}" if run.run > 0 else f"earlier run {-run.run}" for run in repeats]
    again = f" It repeats {', '.join(named)}." if repeats else ""
    if not best:
        why = (
            f"No orthogonal design fits {counted(size, 'run')}, so they are spread as widely as they can be."
        )
        return Plan(purpose="screen", strategy="space-filling", why=why + again, runs=runs)
    return Plan(
        purpose="confirm" if chosen.expected else "optimise",
        strategy="model-guided",
        why=_why_guided(explore, len(tests), chosen.expected) + again,
        runs=runs,
        expected=chosen.expected,
    )


def _marked_as_repeats(runs: Sequence[Run], originals: Sequence[Run]) -> tuple[Run, ...]:
    marked = list(runs)
    for original in originals:
        for index, run in enumerate(marked):
            if run.settings == original.settings and not run.repeats:
                marked[index] = run.but(repeats=original.run)
                break
    return tuple(marked)


def _why_guided(explore: bool, tests: int, expected: Recommendation | None) -> str:
    why = "The runs are those that best tell apart the settings that could still be best."
    if explore:
        why += " Half of them are spread over the whole space instead."
    if tests:
        why += f" {tests} of them test hypotheses from the campaign file head on."
    if expected:
        why += f" Some confirm the best so far; their mean should be as here: {expected}."
    return why


def _tests(state: State, best: Recommendation) -> list[Settings]:
    """Runs at the ends of the lab's own hypotheses, where an optimiser would never go. Each is made once."""
    space = Space(state.settable, state.spec.constraints)
    rng = stream(state.seed, "tests")
    done = [run.settings for run in state.runs.values() if run.block > 1]
    tests: list[Settings] = []
    for stated in state.hypotheses.values():
        if not stated.basis.startswith(GIVEN):
            continue
        wanted = _compared(state, stated.hypothesis)
        points = space.encode([best.settings | each for each in wanted])
        points = space.repair(points, rng, [space.names.index(name) for name in wanted[0]])
        if not all(_is_among(each, done) for each in wanted):
            tests += space.records(points[space.feasible(points)])
    return tests


def _compared(state: State, claim: Hypothesis) -> list[Settings]:
    """The settings that a hypothesis compares, of just the factors that it names."""
    ends = state.factors[claim.factor].ends
    if claim.between and claim.shape not in ("peaks", "dips"):
        ends = claim.between
    others = [{claim.other: end} for end in state.factors[claim.other].ends] if claim.other else [{}]
    return [claim.held | other | {claim.factor: end} for other in others for end in ends]


def _is_among(part: Settings, runs: Sequence[Settings]) -> bool:
    return any(part.items() <= settings.items() for settings in runs)


def _to_repeat(state: State) -> list[Run]:
    """Runs lost to bad luck, or whose result is in question. Each gets one more try."""
    space = Space(state.factors, state.spec.constraints)
    repeated = {run.repeats for run in state.runs.values()}
    wanted = []
    for observation in state.observations:
        run, rows = state.runs[observation.run], state.by_run[observation.run]
        if run.repeats or run.run in repeated or rows[0].status == "withdrawn":
            continue
        is_lost = run.run > 0 and not observation.values and not observation.infeasible
        is_queried = all(_is_implausible(state, row.label) for row in rows)
        if (is_lost or is_queried) and space.allows(run.settings):
            wanted.append(run)
    return wanted


def _is_implausible(state: State, row: str) -> bool:
    """Whether the model has queried this row, and nothing that is known of it has settled the question."""
    ruling = state.rulings.get(("row", row))
    if not ruling or not ruling.needs_review:
        return False
    return any(each.source == PLAUSIBILITY for each in (*ruling.upheld, *ruling.overruled))
