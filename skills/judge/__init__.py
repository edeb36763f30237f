"""An effect, an interval and a verdict for each hypothesis."""

import numpy as np
from pydantic import Field

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.space import Space
from labtrio.schema.base import Frozen, Interval, Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import Hypothesis, Stated, Verdict, verdict
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData, Observation
from labtrio.schema.responses import objectives
from labtrio.schema.spec import inoperable
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

FEWEST_RUNS = 4
DRAWS = 1000


class Input(CampaignData):
    hypotheses: tuple[Stated, ...]
    at: dict[str, Level] = Field({}, description="Where the factors are held that a hypothesis leaves open.")


class Output(Frozen):
    verdicts: list[Verdict]


class _Untestable(Exception):
    pass


def run(request: Input) -> Output:
    landscapes: dict[tuple[str, int | None], Landscape] = {}
    verdicts = []
    for stated in request.hypotheses:
        if problem := inoperable(stated.hypothesis, request.factors, request.responses):
            raise LabtrioError(f"hypotheses: {problem}")
        name = stated.hypothesis.response or next(iter(objectives(request.responses) or request.responses))
        first = stated.fresh_from
        runs = [
            each
            for each in request.observations
            if name in each.values and (first is None or each.block >= first)
        ]
        unjudged = Verdict(
            id=stated.id,
            statement=str(stated.hypothesis.but(response=name)),
            outcome="inconclusive",
            effect=None,
            smallest_effect=stated.hypothesis.smallest_effect or request.responses[name].smallest_effect,
            runs=len(runs),
        )
        try:
            if len(runs) < FEWEST_RUNS or len({each.values[name] for each in runs}) < 2:
                raise _Untestable(
                    "There are too few runs, or too little difference between them, to test it."
                )
            if (name, first) not in landscapes:
                # No hill is built in here: whether there is one is among the questions.
                landscapes[name, first] = Landscape(
                    request.but(observations=tuple(runs)), hill=False, only=[name]
                )
            verdicts.append(
                _judged(
                    unjudged, stated.hypothesis.but(response=name), runs, landscapes[name, first], request
                )
            )
        except _Untestable as reason:
            verdicts.append(unjudged.but(limits=(str(reason),)))
    return Output(verdicts=verdicts)


def _judged(
    blank: Verdict, claim: Hypothesis, runs: list[Observation], landscape: Landscape, request: Input
) -> Verdict:
    assert claim.response
    belief, space = landscape.beliefs[claim.response], landscape.space
    rng = stream(request.seed, "judge", blank.id)
    middle = space.records(space.repair(np.where(space.categorical, 0.0, 0.5)[None], rng))[0]
    held = {
        k: v for k, v in (middle | request.at | claim.held).items() if k not in (claim.factor, claim.other)
    }
    limits: list[str] = []
    ends = _ends(claim.factor, claim.between, space, runs)

    def sampled(changes: list[dict[str, Level]]) -> Array:
        points = space.encode([held | each for each in changes])
        if not space.feasible(points).all():
            fixed = [space.names.index(name) for name in (*changes[0], *claim.held)]
            moved = space.repair(points, rng, fixed)
            if not space.feasible(moved).all():
                raise _Untestable("The constraints rule out some of the settings that it compares.")
            moved[:, fixed] = points[:, fixed]
            points = moved
            limits.append("Where a constraint demanded it, the other factors moved as little as they could.")
        return belief.sample(landscape.features(points), DRAWS, rng)

    peak = None
    if claim.shape in ("peaks", "dips"):
        # Finer than the factor's steps, since a peak can lie between two of them.
        spacing = np.geomspace if space.factors[claim.factor].scale == "log" else np.linspace
        low, high = _ends(claim.factor, None, space, runs)
        grid = spacing(float(low), float(high), 41)
        curves = sampled([{claim.factor: value} for value in grid.tolist()]) * (
            1 if claim.shape == "peaks" else -1
        )
        inside = (grid >= min(map(float, ends)) - 1e-9) & (grid <= max(map(float, ends)) + 1e-9)
        effects, peak = _peak(curves, inside), _interval(grid[curves.argmax(axis=0)])
    elif claim.other:
        others = _ends(claim.other, None, space, runs)
        limits.append(f"{claim.other} is compared at {others[0]} and {others[1]}.")
        corners = sampled([{claim.factor: a, claim.other: b} for b in others for a in ends])
        effects = np.array([1, -1, -1, 1]) @ corners * (1 if claim.shape == "interacts" else -1)
    else:
        effects = np.array([-1, 1]) @ sampled([{claim.factor: end} for end in ends])
        effects *= 1 if claim.shape == "rises" else -1
    smallest = blank.smallest_effect or float(f"{np.ptp(belief.data.readings) / 10:.2g}")
    effect = _interval(effects)
    return blank.but(
        statement=str(claim.but(between=ends)),
        beyond_runs=_beyond(claim.factor, ends, space, runs),
        outcome=verdict(effect, smallest),
        effect=effect,
        smallest_effect=smallest,
        held=held,
        peak=peak,
        limits=tuple(limits),
    )


def _ends(
    name: str, stated: tuple[Level, Level] | None, space: Space, runs: list[Observation]
) -> tuple[Level, Level]:
    """The two settings compared: as stated, or else the lowest and highest that were run."""
    factor, seen = space.factors[name], {each.settings[name] for each in runs}
    if len(seen) < 2 or (factor.categorical and not seen.issuperset(stated or factor.ends)):
        raise _Untestable(f"The runs that may test it do not cover the settings of {name} that it compares.")
    if factor.categorical:
        return stated or factor.ends
    return stated or (min(seen, key=float), max(seen, key=float))


def _beyond(name: str, ends: tuple[Level, Level], space: Space, runs: list[Observation]) -> bool:
    if space.factors[name].categorical:
        return False
    (low, high), (first, last) = _ends(name, None, space, runs), sorted(map(float, ends))
    slack = 0.1 * (last - first)
    return first < float(low) - slack or last > float(high) + slack


def _peak(curves: Array, inside: np.ndarray) -> Array:
    """How far the highest value inside the stated range stands over both ends of the runs.

    It is zero or less whenever the highest value of all lies outside the range or at an end.
    """
    inside = inside & (np.arange(len(inside)) % (len(inside) - 1) > 0)
    if not inside.any():
        raise _Untestable("The range that it speaks of is too narrow, or lies outside the runs.")
    top, elsewhere = curves[inside].max(axis=0), curves[~inside].max(axis=0)
    return np.asarray(top - np.where(top > elsewhere, np.maximum(curves[0], curves[-1]), elsewhere))


def _interval(samples: Array) -> Interval:
    low, value, high = (rounded(each) for each in np.quantile(samples, [0.025, 0.5, 0.975]))
    return Interval(value=value, low=low, high=high)
