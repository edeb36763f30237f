"""Cells that say on which side of a limit a result lies: `<0.5`, `>40`, `Undetermined`, `not detected`."""

import re
from typing import Any, NamedTuple

import pandas as pd

from labtrio.formats.reading.numbers import number
from labtrio.schema.responses import Side

# A well that never amplifies has a Cq above the last cycle. An analyte that is not seen is below the limit.
_TOO_HIGH = ("undetermined", "undet", "undet.", "no cq", "no ct", "no amplification", "tntc")
_TOO_LOW = ("not detected", "undetected", "bdl", "blq", "bql", "bloq")
_WORDS: dict[str, Side] = {**dict.fromkeys(_TOO_HIGH, "above"), **dict.fromkeys(_TOO_LOW, "below")}
_SIGNS: dict[str, Side] = {**dict.fromkeys(">≥＞", "above"), **dict.fromkeys("<≤＜", "below")}
_NAMED_LIMIT = re.compile(r"[lu]?l?o[dq]|m?dl|max|min", re.IGNORECASE)


class Censored(NamedTuple):
    """The true result lies on this `side` of `limit`, which is None where the cell gives no number."""

    side: Side
    limit: float | None


def censored(cell: Any) -> Censored | None:
    """What one cell says, if it speaks of a limit."""
    if not isinstance(cell, str):
        return None
    text = cell.strip().casefold()
    if text in _WORDS:
        return Censored(_WORDS[text], None)
    if not (side := _SIGNS.get(text[:1])):
        return None
    limit = text[1:].lstrip("= ")
    if _NAMED_LIMIT.fullmatch(limit):
        return Censored(side, None)
    found = number(limit)
    return Censored(side, found.value(".")) if found else None


def with_censored_words(table: pd.DataFrame) -> pd.DataFrame:
    """The table with words such as `Undetermined` back in the cells that `read_table` gave as missing."""
    restored = table.copy(deep=False)
    for name, words in table.attrs.get("censored", {}).items():
        if name not in table.columns:
            continue
        cells = table[name].to_numpy(dtype=object, copy=True)
        for row, word in words.items():
            if row < len(cells) and pd.isna(cells[row]):
                cells[row] = word
        restored[name] = cells
    return restored
