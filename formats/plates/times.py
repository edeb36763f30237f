"""Times since the start of a run: `0:04:48`, `1 h 5 min`, `600s`, or a number under `Time [s]`."""

import math
import re

from labtrio.formats.reading.numbers import number

SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}

_UNIT = r"(?:ms|msec|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])"
_AMOUNT = re.compile(rf"(-?\d[\d.,]*(?:e[-+]?\d+)?) ?({_UNIT})", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+)[. ])?(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_SHORT_CLOCK = re.compile(r"(\d+):([0-5]\d(?:[.,]\d+)?)")
DURATION = re.compile(rf"{_CLOCK.pattern}|(?:{_AMOUNT.pattern} ?)+", re.IGNORECASE)
TIME_NAME = re.compile(
    rf"((avg|average|elapsed|kinetic|relative|meas\w*)\W* ?)?(time|zeit|temps|tiempo|elapsed|t(?= ?[\[(]))"
    rf"( ?points?)?[\W_]*(in )?(?P<unit>{_UNIT})?(?P<clock>[hms:]{{4,8}})?\W*"
    r"|(?P<alone>seconds|minutes|hours)",
    re.IGNORECASE,
)


def is_time(text: str) -> bool:
    return bool(DURATION.fullmatch(text) or _SHORT_CLOCK.fullmatch(text))


def _unit(word: str) -> str:
    word = word.lower()
    return "ms" if word.startswith("ms") else "min" if word[0] == "m" else word[0]


def with_unit(text: str, name: str) -> str:
    """A time's cell, completed by what the name of its column says: "900" under "Time [s]" is "900 s"."""
    named = TIME_NAME.fullmatch(name)
    if not text or not named or DURATION.fullmatch(text):
        return text
    unit = named["unit"] or named["alone"] or (named["clock"] or "")[:1]
    if _SHORT_CLOCK.fullmatch(text):
        return {"h": f"{text}:00", "min": _from_minutes(text)}.get(_unit(unit), text) if unit else text
    return f"{text} {_unit(unit)}" if unit and not named["clock"] else text


def _from_minutes(text: str) -> str:
    minutes, seconds = text.split(":")
    return f"{minutes} min {seconds} s"


def seconds(text: str, mark: str, unit: str | None) -> float:
    """NaN if neither the text nor `unit` says what it counts. `mark` is the decimal mark."""
    if unit:
        text = with_unit(text, f"time [{unit}]")
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, rest = (float((part or "0").replace(",", ".")) for part in clock.groups())
        return ((24 * days + hours) * 60 + minutes) * 60 + rest
    if not DURATION.fullmatch(text):
        return math.nan
    amounts = [(number(digits), _unit(word)) for digits, word in _AMOUNT.findall(text)]
    return sum(amount.value(mark) * SECONDS[each] if amount else math.nan for amount, each in amounts)
