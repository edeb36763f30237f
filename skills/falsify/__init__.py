"""Whether any feasible experiment could refute a hypothesis."""

import math

import numpy as np
from pydantic import Field

from labtrio.domain.space import Space
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.constraints import Constraint
from labtrio.schema.factors import Factor
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Hypothesis, Stated
from labtrio.schema.lab import stream
from labtrio.schema.responses import Response
from labtrio.schema.spec import inoperable


class Input(Typed):
    factors: dict[str, Factor] = Field(min_length=1, description="The operable pool.")
    responses: dict[str, Response] = Field(min_length=1)
    constraints: tuple[Constraint, ...] = ()
    hypotheses: tuple[Stated, ...]
    runs: int = Field(ge=0, description="How many runs there are to spend.")


class Output(Frozen):
    findings: list[Finding]


def run(request: Input) -> Output:
    findings = []
    for stated in request.hypotheses:
        each = stated.hypothesis
        reason = inoperable(each, request.factors, request.responses) or _unreachable(each, request)
        resolvable = None if reason else _resolvable(each, request)
        if resolvable:
            reason = (
                f"{request.runs} runs cannot rule out an effect of {each.smallest_effect:g}, "
                f"only one of {resolvable:g}"
            )
        if reason:
            findings.append(
                Finding(
                    code="unfalsifiable",
                    severity="blocker",
                    columns=[each.factor],
                    message=f"No feasible experiment could refute {stated.id}: {reason}.",
                    evidence={"hypothesis": stated.id, "resolvable": resolvable},
                    fix="State it for a larger effect, or add runs."
                    if resolvable
                    else "Restate it, or withdraw it.",
                )
            )
    return Output(findings=findings)


def _unreachable(hypothesis: Hypothesis, request: Input) -> str | None:
    name, factor = hypothesis.factor, request.factors[hypothesis.factor]
    first, last = hypothesis.between or factor.ends
    if first == last:
        return f"it compares {name} = {first} with itself"
    if request.runs < 2:
        return "a comparison takes at least two runs"
    if hypothesis.turns and len(factor.levels or "any") < 3:
        return f"{name} has two settings, and a peak takes three"
    space, rng = Space(request.factors, request.constraints).without_list, stream(0, "falsify")
    for end in (first, last):
        wanted = hypothesis.held | {name: end}
        for key, value in wanted.items():
            if request.factors[key].categorical:
                continue
            low, high = request.factors[key].bounds
            if not low <= float(value) <= high:
                return f"{key} can be set from {low:g} to {high:g}, not to {float(value):g}"
        # A range's own ends are read as the furthest that the constraints allow.
        fixed = wanted if (first, last) != factor.ends else hypothesis.held
        if request.constraints and fixed:
            points = space.encode([each | fixed for each in space.records(space.sample(32, rng))])
            if not np.any(
                space.feasible(space.repair(points, rng, [space.names.index(key) for key in fixed]))
            ):
                return (
                    f"the constraints allow no run with {', '.join(f'{k} = {v}' for k, v in fixed.items())}"
                )
    return None


def _resolvable(hypothesis: Hypothesis, request: Input) -> float | None:
    """The least effect that all the runs could rule out, if that is more than the one stated."""
    noise = request.responses[hypothesis.response or next(iter(request.responses))].noise_sd
    if not noise or not hypothesis.smallest_effect:
        return None
    half_width = 1.96 * noise * (4 if hypothesis.other else 2) / math.sqrt(request.runs)
    return float(f"{1.05 * half_width:.2g}") if half_width > hypothesis.smallest_effect else None
