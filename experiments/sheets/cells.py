"""One cell as people and spreadsheets write it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from labtrio.formats.reading import dates
from labtrio.formats.reading.numbers import number
from labtrio.schema.base import Level

_RATIO = re.compile(r"(\d+):(\d\d?)")
_FRACTION = re.compile(r"(\d\d?)[/-](\d\d?)")
_DAY = re.compile(r"\d{4}-(\d\d)-(\d\d)")


def label(cell: Any) -> Level:
    """A cell as a plain value that is the same whichever kind of file it came from."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, int | float) and math.isfinite(cell):
        return int(cell) if cell % 1 == 0 and abs(cell) < 1e15 else cell
    return str(cell).strip().removesuffix(" 00:00:00")


def folded(name: object) -> str:
    """A name without its case, brackets and spacing, or the apostrophe that kept it from being a formula."""
    return re.sub(r"[\s_()\[\]]+", " ", _spelling(str(name))).strip()


def same(first: Level, second: Level) -> bool:
    """Whether two cells agree, but for a spreadsheet's rounding."""
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    return math.isclose(first, second, rel_tol=1e-7)


def fitting_levels(cell: Level, levels: Sequence[Level]) -> list[Level]:
    """The levels that can have come back from a spreadsheet as this cell."""
    forms: set[Level] = {_spelling(cell) if isinstance(cell, str) else cell}
    if day := _DAY.fullmatch(str(cell)):
        forms.add(_day_of_any_year(day))
    known = _forms(tuple(str(level).strip() for level in levels))
    return [level for level, its_forms in zip(levels, known, strict=True) if forms & its_forms]


def _spelling(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold().removeprefix("'")


def _day_of_any_year(parts: re.Match[str]) -> str:
    """The day and the month, whichever came first."""
    return "day {} {}".format(*sorted(map(int, parts.groups())))


@lru_cache(maxsize=1000)
def _forms(levels: tuple[str, ...]) -> list[set[Level]]:
    orders = dates.proven_orders(list(levels)) or {"dmy", "mdy"}
    return [{_spelling(text), *_as_numbers(text), *_as_moments(text, orders)} for text in levels]


def _as_numbers(text: str) -> list[float]:
    """`007` comes back as 7, and `5%` as 5 or 0.05."""
    found = number(text)
    numbers = list(found.readings.values()) if found else []
    shares = [round(each / 100, 12) for each in numbers if text.endswith("%")]
    return numbers + shares


def _as_moments(text: str, orders: set[str]) -> list[str]:
    """`5 Jan 2024` comes back as that date, `1:20` as a time of day, and `3/4` as a day of this year."""
    if ratio := _RATIO.fullmatch(text):
        hours, minutes = map(int, ratio.groups())
        clock = f"{hours % 24}:{minutes:02}:00"
        if hours >= 24:
            return [f"{hours}:{minutes:02}:00", f"{hours // 24} day{'s' * (hours >= 48)}, {clock}"]
        return [clock, clock.zfill(8), f"{clock.zfill(8)} am"]
    if fraction := _FRACTION.fullmatch(text):
        return [_day_of_any_year(fraction)]
    if not dates.is_date(text):
        return []
    moments = (dates.parsed([text], order) for order in orders)
    return [_spelling(str(label(each[0]))) for each in moments if each is not None]
