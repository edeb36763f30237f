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


def arbitrate(advice: Iterable[Advice]) -> list[Ruling]:
    """One ruling for each subject."""
    ordered = sorted(
        set(advice),
        key=lambda a: (a.subject.kind, a.subject.name, _RANK[a.priority], a.action, a.source, a.reason),
    )
    return [_rule(list(group)) for _, group in groupby(ordered, key=lambda each: each.subject)]


def _rule(advice: list[Advice]) -> Ruling:
    first = advice[0]
    rivals = [each for each in advice if each.priority == first.priority and each.action != first.action]
    action, needs_review = KEEP, True
    if rivals:
        why = f"{first.reason}, but {rivals[0].reason}; these weigh the same, so a person has to decide"
    elif first.subject.kind == "row" and first.action == "exclude" and first.priority == "cleaning":
        why = f"{first.reason.rstrip('.')}; with no cause on record, that is no reason to leave it out"
    elif first.action == "query" and first.priority == "cleaning":
        why = f"{first.reason}; until then it counts"
    else:
        action, needs_review, why = first.action, first.action == "query", first.reason
        if loser := next((each for each in advice if each.action != action), None):
            why += f"; {_NAMES[first.priority]} outranks {_NAMES[loser.priority]}"
    return Ruling(
        subject=first.subject,
        action=action,
        why=why,
        upheld=tuple(each for each in advice if each.action == action),
        overruled=tuple(each for each in advice if each.action != action),
        needs_review=needs_review,
    )
