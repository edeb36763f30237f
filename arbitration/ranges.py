"""Advice on factors' ranges, and the factors that result from the rulings."""

import math
from collections.abc import Iterable

from labtrio.schema.advice import Advice, Ruling, Subject
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.spec import Spec

_DUST = 1e-9  # of a step: what floating point adds to a limit that lies exactly on one


def range_advice(spec: Spec) -> list[Advice]:
    """The planner wants each whole range; safety wants what is left inside all of that factor's limits."""
    advice = []
    for name, factor in spec.factors.items():
        safe = _safe(spec, name)
        if safe != factor:
            subject = Subject(kind="range", name=name)
            reasons = "; ".join(limit.reason for limit in spec.safety if limit.factor == name)
            whole = "the best setting could lie anywhere in the range"
            advice += [
                Advice(
                    subject=subject, action=_action(factor), priority="method", reason=whole, source="planner"
                ),
                Advice(
                    subject=subject, action=_action(safe), priority="safety", reason=reasons, source="safety"
                ),
            ]
    return advice


def ruled_factors(spec: Spec, rulings: Iterable[Ruling]) -> dict[str, Factor]:
    factors = dict(spec.factors)
    for ruling in (each for each in rulings if each.subject.kind == "range"):
        safe = _safe(spec, ruling.subject.name)
        if ruling.action == _action(safe):
            factors[ruling.subject.name] = safe
    return factors


def _action(factor: Factor) -> str:
    return "use {:g} to {:g}".format(*factor.bounds)


def _safe(spec: Spec, name: str) -> Factor:
    """What is left of a factor inside all of its safety limits."""
    factor, limits = spec.factors[name], [limit for limit in spec.safety if limit.factor == name]
    if not limits:
        return factor
    start, end = factor.bounds
    low = max([start, *(limit.min for limit in limits if limit.min is not None)])
    high = min([end, *(limit.max for limit in limits if limit.max is not None)])
    if narrowed := _narrowed(factor, low, high):
        return narrowed
    raise LabtrioError(f"safety: the limits on {name} leave fewer than two settings of {start:g} to {end:g}")


def _narrowed(factor: Factor, low: float, high: float) -> Factor | None:
    """On the same steps or levels as before. None if fewer than two settings are left."""
    if factor.levels:
        levels = tuple(level for level in factor.levels if low <= float(level) <= high)
        return factor.but(levels=levels) if len(levels) > 1 else None
    if factor.step:
        start = factor.bounds[0]
        steps = math.ceil((low - start) / factor.step - _DUST)
        places = 10 - math.floor(math.log10(factor.step))  # ten digits finer than a step
        low = round(start + factor.step * steps, places)
    has_room = high > low and high - low >= (factor.step or 0) * (1 - _DUST)
    return factor.but(low=low, high=high) if has_room else None
