"""Facts cut to a length. Each cut is marked, with how to get the rest."""

import json
from itertools import accumulate
from typing import Any

# In characters.
_MARK_LENGTH = 80
_SHORTEST_TEXT = 40
_NOT_WORTH_CUTTING = _SHORTEST_TEXT + _MARK_LENGTH
_USEFUL_PART = 300


def as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Excerpts:
    """Remembers what it cut, by the label that the mark gives."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.rest: dict[str, Any] = {}

    def of(self, value: Any) -> str:
        return as_text(self._cut(value, self.limit))

    def _cut(self, value: Any, room: int) -> Any:
        if len(as_text(value)) <= max(room, _NOT_WORTH_CUTTING):
            return value
        return self._cut_text(value, room) if isinstance(value, str) else self._cut_items(value, room)

    def _cut_text(self, text: str, room: int) -> str:
        kept = text[: max(room - _MARK_LENGTH, _SHORTEST_TEXT)]
        kept = kept.rpartition(" ")[0] or kept  # not in the middle of a number
        return f"{kept} {self._mark(text[len(kept) :], 'characters')}"

    def _cut_items(self, value: dict[str, Any] | list[Any], room: int) -> Any:
        """As many items as fit, each cut to its share of the room."""
        items: list[tuple[Any, Any]] = list(value.items() if isinstance(value, dict) else enumerate(value))
        sizes = [len(as_text(each)) + _overhead(key) for key, each in items]
        share = _fair_share(sizes, room)
        used = accumulate(min(size, share) for size in sizes)
        count = max(sum(total <= room for total in used), 1)
        shown = {key: self._cut(each, share - _overhead(str(key))) for key, each in items[:count]}
        if count < len(items):
            rest = dict(items[count:]) if isinstance(value, dict) else value[count:]
            shown["…"] = self._mark(rest, "items")
        return shown if isinstance(value, dict) else list(shown.values())

    def _mark(self, rest: Any, noun: str) -> str:
        label = f"cut{len(self.rest) + 1}"
        self.rest[label] = rest
        return f"[CUT: {len(rest)} more {noun}; to read them, reply with more = {label}]"


def _overhead(key: str | int) -> int:
    """What JSON adds to an item: a comma, and in an object also the key, its quotes and a colon."""
    return len(f'"{key}":,') if isinstance(key, str) else len(",")


def _fair_share(sizes: list[int], room: int) -> int:
    """Short parts stay whole, and long ones share what is left, down to a useful length."""
    share = left = room
    for done, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - done)
        if size > share:
            break
        left -= size
    return max(share, min(room, _USEFUL_PART))
