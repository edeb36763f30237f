"""Settles conflicting advice by priority, whatever order it came in."""

from collections.abc import Iterable
from itertools import groupby
from typing import get_args

from labtrio.schema.advice import Advice, Priority, Ruling

_RANK = {priority: rank for rank, priority in enumerate(get_args(Priority))}
_NAMES = {
    "safety": "safety",
    "knowledge": "knowledge of the experiment",
    "method": "statistical method",
    "cleaning": "routine cleaning",
}
KEEP = "keep"
# Routine cleaning alone never takes a row out of the model.
_NO_CAUSE = {
    "exclude": "with no cause on record, that is no reason to leave it out",
    "query": "until then it counts",
}


def arbitrate(advice: Iterable[Advice]) -> list[Ruling]:
    """One ruling for each subject."""
    ordered = sorted(
        set(advice),
        key=lambda a: (a.subject.kind, a.subject.name, _RANK[a.priority], a.action, a.source, a.reason),
    )
    return [_rule(list(group)) for _, group in groupby(ordered, key=lambda each: each.subject)]


def _rule(advice: list[Advice]) -> Ruling:
    action, why, needs_review = _decision(advice)
    return Ruling(
        subject=advice[0].subject,
        action=action,
        why=why,
        upheld=tuple(each for each in advice if each.action == action),
        overruled=tuple(each for each in advice if each.action != action),
        needs_review=needs_review,
    )


def _decision(advice: list[Advice]) -> tuple[str, str, bool]:
    """The action, the reason, and whether a person has to look. `advice` begins with the highest priority."""
    first = advice[0]
    rival = next((each for each in advice if each.action != first.action), None)
    if rival and rival.priority == first.priority:
        why = f"{first.reason}, but {rival.reason}; these weigh the same, so a person has to decide"
        return KEEP, why, True
    if first.subject.kind == "row" and first.priority == "cleaning" and first.action in _NO_CAUSE:
        return KEEP, f"{first.reason.rstrip('.')}; {_NO_CAUSE[first.action]}", True
    outranks = f"; {_NAMES[first.priority]} outranks {_NAMES[rival.priority]}" if rival else ""
    return first.action, first.reason + outranks, first.action == "query"
