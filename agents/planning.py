"""The researcher's plans: screen, optimise, confirm. It picks the strategy, and skills build the matrix."""

from functools import partial

from labtrio.agents.batches import in_batches
from labtrio.agents.desk import Desk
from labtrio.agents.guided import SPACE_FILLING, guided_plan
from labtrio.agents.state import State
from labtrio.domain.bench.zones import within_zones
from labtrio.domain.planner import screening
from labtrio.domain.planner.batch import CONFIRMATION
from labtrio.domain.planner.per_batch import too_many_values
from labtrio.domain.space import Space
from labtrio.formats.table import to_records
from labtrio.schema.base import Level, validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.messages import OWN_PLAN, Plan
from labtrio.skills import design

Settings = dict[str, Level]
RUNS_A_TERM = 3  # earlier runs that it takes, for each term of a main-effects model, to replace a screen
SCREENS_TRIED = 2  # after the critic has sent back this many, the runs are spread out instead


def plan(desk: Desk, strategy: str = "auto") -> Plan:
    """`strategy` is a design's for a screen, and one of `guided.STRATEGIES` for a later batch."""
    state = desk.state
    revision = 0
    if isinstance(state.draft, Plan):
        revision, strategy = state.draft.revision + 1, state.draft.emphasis
    seed = int(stream(state.seed, "plan", state.batches + 1, revision).integers(2**31))
    if state.request and state.request.own_plan:
        runs = state.numbered(state.request.own_plan)
        return Plan(purpose="screen", strategy=OWN_PLAN, why="", runs=runs)
    if state.spec.design and not state.batches:
        return _fixed_design(desk, seed).but(revision=revision)
    is_screen = needs_screen(state) and revision < SCREENS_TRIED and strategy != SPACE_FILLING
    screen = _screen(desk, seed, strategy) if is_screen else None
    return _fitting_the_plate(state, screen or guided_plan(desk, seed, strategy)).but(revision=revision)


def _fitting_the_plate(state: State, planned: Plan) -> Plan:
    """A repeat or a confirmation has to stay as it is, and any other run can take a neighbouring zone."""
    runs = planned.runs
    movable = [index for index, run in enumerate(runs) if not (run.repeats or CONFIRMATION in run.serves)]
    space = Space(state.factors, state.constraints)
    settings = within_zones(state.spec, space, [run.settings for run in runs], movable)
    if too_many_values(state.factors, settings):
        return planned
    return planned.but(runs=tuple(run.but(settings=each) for run, each in zip(runs, settings, strict=True)))


def needs_screen(state: State) -> bool:
    """Earlier runs stand in for a screen only where they are many and the critic found them sound.

    Related runs always do, as the first batch then goes where they point.
    """
    flawed = any(finding.severity == "blocker" for finding in state.findings)
    too_few = len(state.measured) < RUNS_A_TERM * (len(state.spec.factors) + 1)
    return not state.batches and (flawed or too_few) and not state.has_related_runs


def _screen(desk: Desk, seed: int, strategy: str) -> Plan | None:
    """A factorial or orthogonal array inside the ranges, or None where none fits the batch."""
    state, size = desk.state, desk.state.next_size
    held = screening.held_in_first_batch(state.settable)
    varied = {name: each for name, each in state.settable.items() if name not in held}
    if not varied or any(held.keys() & each.names for each in state.constraints):
        return None
    space = Space(varied, state.constraints)
    if size <= screening.coefficients(space.factors):
        return None
    factors = screening.inner_factors(space, size)
    rng = stream(seed, "fraction")
    request = {
        # Their order decides which of the equivalent fractions is run.
        "factors": {name: factors[name] for name in rng.permutation(list(factors)).tolist()},
        "constraints": state.constraints,
        "runs": size,
        "whole_plots": screening.whole_plots(factors, size),
        "seed": seed,
        "strategy": strategy,
    }
    try:
        made = desk.call(design.run, validated(design.Input, request))
    except LabtrioError:
        return None  # no design of this size fits; the journal has the reason
    settings = screening.mirrored(to_records(made.table), Space(factors, space.constraints), rng)
    settings = [each | held for each in screening.moved_inwards(settings, space, factors, rng)]
    if too_many_values(state.factors, settings):
        return None
    tied = next((f.columns for f in state.findings if f.code == "confounded" and f.severity == "blocker"), ())
    aim = f" It varies {' and '.join(tied)} separately, which the earlier runs did not." if tied else ""
    return Plan(purpose="screen", strategy=made.strategy, why=made.why + aim, runs=state.numbered(settings))


def _fixed_design(desk: Desk, seed: int) -> Plan:
    state, batch = desk.state, desk.state.spec.batch
    assert state.spec.design
    request = {"factors": state.factors, "constraints": state.constraints, "seed": seed}
    request |= state.spec.design.model_dump(exclude_none=True)
    made = in_batches(partial(desk.call, design.run), validated(design.Input, request), batch)
    if len(made.table) > state.left:
        raise LabtrioError(f"design: it takes {len(made.table)} runs, more than budget = {state.spec.budget}")
    records = to_records(made.table)
    blocks = [each.get("block", index // batch + 1) for index, each in enumerate(records)]
    return Plan(purpose="screen", strategy=made.strategy, why=made.why, runs=state.numbered(records, blocks))
