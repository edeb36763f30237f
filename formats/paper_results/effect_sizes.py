"""The effects that a sentence reports."""

import re
from collections.abc import Iterator

from labtrio.formats.paper_results.attribution import Origin, Sentence
from labtrio.formats.paper_results.notation import (
    AFTER_MEASURE,
    CHANGE,
    MEASURE,
    MEASURES,
    UNIT,
    WITH_INTERVAL,
    number,
)
from labtrio.schema.base import Frozen

_REACH = 90  # characters before a number within which its measure is named, with room for the groups compared


class Effect(Frozen):
    """`level` is the interval's stated percentage. A fall is negative."""

    measure: str
    value: float
    unit: str = ""
    low: float | None = None
    high: float | None = None
    level: float | None = None
    quote: str
    origin: Origin
    problem: str = ""


def effects(sentence: Sentence) -> Iterator[Effect]:
    """Each number is read once, by the first pattern that finds it, so the fullest pattern comes first."""
    taken: set[int] = set()
    for pattern in (WITH_INTERVAL, AFTER_MEASURE, CHANGE):
        for found in pattern.finditer(sentence.text):
            start = found.start("value")
            if start in taken or (pattern is AFTER_MEASURE and _counts_something(found)):
                continue
            yield _effect(sentence, found, _measure_before(sentence.text, start, taken))
            taken.add(start)


def _counts_something(found: re.Match[str]) -> bool:
    """In "the difference of 2 groups was small", the number is no effect."""
    if found["low"] is not None or "ifference" not in found[0]:
        return False
    return not re.match(rf"\s?(?:{UNIT})?\s*(?:[(\[;,.)\]]|between\b|$)", found.string[found.end() :])


def _measure_before(text: str, start: int, taken: set[int]) -> str:
    """The last measure that is named before a number, and after any earlier effect."""
    since = max([0, start - _REACH, *(each for each in taken if each < start)])
    named = list(MEASURE.finditer(text, since, start))
    if not named:
        return "estimate"
    group = named[-1].lastindex or 1  # the pattern has a group for each measure, in their order
    return list(MEASURES)[group - 1]


def _effect(sentence: Sentence, found: re.Match[str], measure: str) -> Effect:
    start, parts = found.start("value"), found.groupdict()
    figures = {key: number(parts[key]) for key in ("value", "low", "high", "level") if parts.get(key)}
    effect = Effect(
        measure=measure,
        unit="" if "ratio" in measure else parts["unit"] or "",
        quote=sentence.text,
        origin=sentence.origin(start),
        **figures,
    )
    for change in CHANGE.finditer(sentence.text):
        if change.start("value") == start:
            effect = _as_change(effect, is_fall=bool(change["down"]))
    return effect if _is_inside(effect) else effect.but(problem="the estimate lies outside its own interval")


def _as_change(effect: Effect, is_fall: bool) -> Effect:
    """A fall "by 5" is -5. Papers give its interval as either 3 to 7 or -7 to -3."""
    change = effect.but(measure="change")
    if not is_fall or effect.value <= 0:
        return change
    if effect.low is not None and effect.high is not None and _is_inside(effect):
        change = change.but(low=-effect.high, high=-effect.low)
    return change.but(value=-effect.value)


def _is_inside(effect: Effect) -> bool:
    return effect.low is None or effect.high is None or effect.low <= effect.value <= effect.high
