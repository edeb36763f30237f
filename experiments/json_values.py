"""Looking inside JSON values: by a dotted path, and for the places where two differ."""

import math
import reprlib
from collections.abc import Iterator
from typing import Any

from labtrio.schema.words import first_few


def dig(value: Any, path: str) -> Any:
    """What a dotted path leads to. A key may itself hold dots."""
    while path:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        keys = value if isinstance(value, dict) else ()
        if not (fitting := [key for key in keys if f"{path}.".startswith(f"{key}.")]):
            raise LookupError(path)
        key = max(fitting, key=len)
        value, path = value[key], path[len(key) + 1 :]
    return value


def first_difference(old: Any, new: Any, tolerance: float, path: str = "") -> str | None:
    """Where two JSON values first part."""
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        found = (
            first_difference(old.get(key), new.get(key), tolerance, f"{path}.{key}") for key in old | new
        )
        return next(filter(None, found), None)
    if isinstance(old, float | int) and isinstance(new, float | int):
        if math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance * 1e-5):
            return None
    elif old == new:
        return None
    return f"{path.lstrip('.') or 'the result'} was {reprlib.repr(old)} and is now {reprlib.repr(new)}"


def differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, str, str]]:
    """Each place where two JSON values part, with both values in words. A list counts as one value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}")
    elif old != new:
        yield path.lstrip("."), _in_words(old), _in_words(new)


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        given = (f"{key} {_in_words(each)}" for key, each in value.items() if each not in (None, "", {}, []))
        return f"({', '.join(given)})"
    if isinstance(value, list) and value:
        return first_few(map(_in_words, value), 6)
    if value in (None, "", []):
        return "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value)
