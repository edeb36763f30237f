"""Fit a classical design to a request: the one that was named, or the best one for `auto`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from labtrio.domain.designs.properties import Runs, estimability
from labtrio.schema.errors import LabtrioError
from labtrio.schema.spec import MAX_RUNS
from labtrio.schema.words import counted
from labtrio.skills.design.bases import SURFACES, Base, bases
from labtrio.skills.design.problem import ERROR_DF, Plan, Problem, listed

USUAL_CENTRES, MOST_FILLING_CENTRES = 3, 6


@dataclass(frozen=True)
class Filled:
    base: Base
    replicates: int
    centres: int

    @property
    def size(self) -> int:
        return len(self.base.points) * self.replicates + self.centres

    @property
    def rank(self) -> tuple[int, int, int]:
        """Less is better: little aliasing, then few runs spent as filling, then many different runs."""
        filling = 0 if self.base.strategy in SURFACES else self.centres
        return -min(self.base.resolution, 5), filling, -len(np.unique(self.base.points, axis=0))

    def __str__(self) -> str:
        repeated = f", run {self.replicates} times" if self.replicates > 1 else ""
        centred = f", with {counted(self.centres, 'centre point')}" if self.centres else ""
        return self.base.title + repeated + centred


def named(problem: Problem, strategy: str) -> Plan:
    """The smallest design of this kind that meets the request, or the best one in exactly `runs`."""
    request = problem.request
    if request.runs and (plan := _of_exact_size(problem, strategy, request.runs)):
        return plan
    reason = f"none in up to {MAX_RUNS:,} runs suits these factors; use 'd-optimal'"
    sizes: set[int] = set()
    unsized = problem if not request.runs else Problem(request.but(runs=None))
    for base in _resolved(unsized, strategy, MAX_RUNS):
        if not (smallest := _filled(unsized, base)) or smallest.size > MAX_RUNS:
            reason = f"its replicates would pass the limit of {MAX_RUNS:,} runs"
            break
        if isinstance(runs := _attempt(unsized, smallest), str):
            reason = runs
            if strategy == "plackett-burman" and problem.model_name != "main":
                reason += "; use 'fractional' or 'd-optimal' for that"
                break
        elif not request.runs:
            return Plan(runs, base.strategy, f"As asked: {smallest}.")
        else:
            sizes.add(smallest.size)
            if not request.replicates:
                below = smallest.size + (request.runs - smallest.size) // len(base.points) * len(base.points)
                sizes |= {size for size in (below, below + len(base.points)) if size > smallest.size}
            if smallest.size >= request.runs:
                break
    if request.runs and (sizes := sizes - {request.runs}):
        nearest = sorted(sorted(sizes, key=lambda size: (abs(size - (request.runs or 0)), size))[:2])
        raise LabtrioError(
            f"no {strategy!r} design for {_aim(problem)} has exactly {request.runs} runs; "
            f"ask for {' or '.join(map(str, nearest))}, or use strategy 'd-optimal'"
        )
    raise LabtrioError(f"strategy {strategy!r} cannot meet this request: {reason}")


def _of_exact_size(problem: Problem, strategy: str, size: int) -> Plan | None:
    """The design in exactly so many runs that needs the fewest centre points to fill them."""
    fitting = (_filled(problem, base) for base in _resolved(problem, strategy, size))
    for filled in sorted(filter(None, fitting), key=lambda each: (each.centres, *each.rank)):
        if isinstance(runs := _attempt(problem, filled), Runs):
            return Plan(runs, filled.base.strategy, f"As asked: {filled}.")
    return None


def automatic(problem: Problem) -> Plan | None:
    """The best classical design, unless it would be much larger or weaker than an optimal one."""
    request, needed = problem.request, problem.fewest_runs + ERROR_DF
    kinds = {
        "main": ["fractional", "plackett-burman" if problem.two_level else "orthogonal"],
        # Beyond four factors a Box-Behnken design has half the efficiency of an optimal one.
        "quadratic": SURFACES if len(request.factors) <= 4 else SURFACES[:1],
    }.get(problem.model_name, ["fractional"])
    most = request.runs or min(round(1.5 * needed) + 4, MAX_RUNS)
    # Arrays come in many sizes, so only those that need no unasked replicates are worth building.
    single = (most - (request.center_points or 0)) // (request.replicates or 1)
    near = range(single - MOST_FILLING_CENTRES, single + 1) if request.runs else range(most + 1)
    options = []
    for kind in ["full", *kinds]:
        with suppress(LabtrioError):  # a kind that does not suit these factors
            sizes = near if kind in ("plackett-burman", "orthogonal") else range(most + 1)
            found = [_filled(problem, base, needed) for base in bases(kind, request, problem.space, sizes)]
            options += [each for each in found if each and each.size <= MAX_RUNS and _thrifty(problem, each)]
    options = [each for each in options if len(each.base.points) + each.centres >= problem.model.size]
    least = min((each.size for each in options), default=0)
    for filled in sorted(options, key=lambda each: (each.size > 1.35 * least, *each.rank)):
        with suppress(LabtrioError):
            runs = _attempt(problem, filled)
            if isinstance(runs, Runs) and _kept_by_blocks(problem, runs) > 0.95:
                room = f"fills {request.runs} runs" if request.runs else "leaves runs to estimate the error"
                why = f"Chose {filled}: the best classical design for {_aim(problem)} that {room}."
                return Plan(runs, filled.base.strategy, why)
    return None


def _aim(problem: Problem) -> str:
    request = problem.request
    aim = f"resolution {request.resolution}" if request.resolution else f"model {problem.model_name!r}"
    return aim + (f" in {request.blocks} blocks" if request.blocks > 1 else "")


def _resolved(problem: Problem, strategy: str, most: int) -> Iterator[Base]:
    found = bases(strategy, problem.request, problem.space, range(most + 1))
    return (base for base in found if base.resolution >= (problem.request.resolution or 0))


def _filled(problem: Problem, base: Base, needed: int = 0) -> Filled | None:
    """Replicates and centre points that make exactly `runs` or, with no such count, at least `needed`."""
    request, size, kinds = problem.request, len(base.points), problem.centre_kinds
    surface = base.strategy in SURFACES
    centres = request.center_points
    if request.runs:
        replicates = request.replicates or (request.runs - (surface if centres is None else centres)) // size
        left = request.runs - replicates * size
        possible = replicates > 0 and left >= 0 and centres in (None, left) and (kinds or not left)
        return Filled(base, replicates, left) if possible else None
    replicates = request.replicates or 1
    short = needed - replicates * size
    if centres is None and kinds and (surface or 0 < short <= USUAL_CENTRES + 1):
        step = max(request.blocks, kinds if kinds <= 4 else 1)
        centres = -(-max(USUAL_CENTRES, short) // step) * step
    centres = centres or 0
    return Filled(base, request.replicates or max(-(-(needed - centres) // size), 1), centres)


def _thrifty(problem: Problem, filled: Filled) -> bool:
    """Whether runs that nobody asked to repeat or centre could not be put to much better use."""
    request = problem.request
    repeats_aliasing = filled.replicates > 1 and filled.base.resolution < 5 and not request.replicates
    many_centres = filled.centres > np.clip(filled.size // 3, USUAL_CENTRES + 1, MOST_FILLING_CENTRES)
    return not repeats_aliasing and (request.center_points is not None or not many_centres)


def _attempt(problem: Problem, filled: Filled) -> Runs | str:
    """The runs, or why they will not do."""
    request, space = problem.request, problem.space
    if not space.feasible(filled.base.points).all():
        limits = "; ".join(map(str, space.constraints))
        raise LabtrioError(f"{filled.base.title} has runs that break {limits}; use strategy 'd-optimal'")
    if filled.size < 2 * request.blocks:
        return f"{filled.size} runs are too few for {request.blocks} blocks; add replicates"
    runs = problem.laid_out(filled.base.points, filled.replicates, filled.centres)
    lost = problem.lost(runs)
    if request.resolution:  # the aliasing was asked for, and only a main effect lost to blocks is a fault
        lost = Problem(request.but(model="main")).lost(runs) if lost else []
    elif request.blocks > 1 and request.strategy != "auto":  # blocks are paid for with high-order terms
        lost = [term for term in lost if len(term) <= 2]
    if not lost:
        return runs
    remedy = "use fewer blocks or more replicates" if request.blocks > 1 else "add runs"
    return f"{filled} cannot estimate {listed(lost)}; {remedy}, or choose a simpler model"


def _kept_by_blocks(problem: Problem, runs: Runs) -> float:
    if problem.request.blocks == 1:
        return 1.0
    unblocked = estimability(problem.model, replace(runs, blocks=np.zeros_like(runs.blocks)))[2]
    return estimability(problem.model, runs)[2] / unblocked
