"""Cells that say on which side of a limit a result lies: `<0.5`, `>40`, `Undetermined`, `not detected`."""

import math
import re
from typing import Any, NamedTuple

import pandas as pd

from labtrio.formats.reading.numbers import Number, number
from labtrio.schema.errors import LabtrioError
from labtrio.schema.responses import Side

# A well that never amplifies has a Cq above the last cycle. An analyte that is not seen is below the limit.
_TOO_HIGH = ("undetermined", "undet", "undet.", "no cq", "no ct", "no amplification", "tntc")
_TOO_LOW = ("not detected", "undetected", "bdl", "blq", "bql", "bloq")
_WORDS: dict[str, Side] = {**dict.fromkeys(_TOO_HIGH, "above"), **dict.fromkeys(_TOO_LOW, "below")}
# Lab reports write these for "not detected", and others for "not determined". Only their author knows.
_TWO_MEANINGS = ("ND", "N.D.", "N.D")
ASK_WHICH = "which can mean two things; write 'not detected', or leave the cell empty if it was not measured"
_CYCLE_NUMBER = re.compile(r"(?<![a-z])c[qtp](?![a-z])")
_SIGNS: dict[str, Side] = {**dict.fromkeys(">≥＞", "above"), **dict.fromkeys("<≤＜", "below")}
_LIMIT_SIGN = re.compile(f"^[{''.join(_SIGNS)}][= ]*")
_NAMED_LIMIT = re.compile(r"[lu]?l?o[dq]|m?dl|max|min", re.IGNORECASE)


class Censored(NamedTuple):
    """The true result lies on this `side` of `limit`, which is None where the cell gives no number."""

    side: Side
    limit: float | None


def censored(cell: Any, column: str = "") -> Censored | None:
    """What one cell of this column says, if it speaks of a limit."""
    if not isinstance(cell, str):
        return None
    text = cell.strip().casefold()
    if text in _WORDS:
        return Censored("above" if is_cycle_number(column) else _WORDS[text], None)
    if not (side := _SIGNS.get(text[:1])):
        return None
    limit = text[1:].lstrip("= ")
    if _NAMED_LIMIT.fullmatch(limit):
        return Censored(side, None)
    found = number(limit)
    return Censored(side, found.value(".")) if found else None


def is_cycle_number(name: str) -> bool:
    """Whether the column holds a Cq, which is higher the less there is to detect."""
    return bool(_CYCLE_NUMBER.search(name.casefold()))


def has_two_meanings(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip() in _TWO_MEANINGS


def refuse_two_meanings(results: pd.Series) -> None:
    """Among numbers, "ND" is either the lowest result or none at all, and a wrong guess biases the answer."""
    cells = [] if results.dtype.kind in "iufbM" else results.dropna().unique().tolist()
    word = next(filter(has_two_meanings, cells), None)
    if word and any(number(str(cell)) for cell in cells):
        raise LabtrioError(f"{results.name} has {word!r}, {ASK_WHICH}")


def may_be_a_result(word: Any) -> bool:
    """Whether a word that reads as missing has to be remembered."""
    return bool(censored(word)) or has_two_meanings(word)


def with_censored_words(table: pd.DataFrame) -> pd.DataFrame:
    """The table with words such as `Undetermined` back in the cells that `read_table` gave as missing.

    A limit such as `<1,500`, which either decimal mark can read, is written so that only one can.
    """
    restored = table.copy(deep=False)
    for name in table.columns:
        if has_censored(table, name):
            restored[name] = results_in(table, name)
    return restored


def has_censored(table: pd.DataFrame, name: str) -> bool:
    if table.attrs.get("censored", {}).get(name):
        return True
    return table[name].dtype.kind not in "iufbM" and any(map(censored, table[name].unique()))


def results_in(table: pd.DataFrame, name: str) -> pd.Series:
    """One column with its censored words back. Beside censored cells, numbers in text become numbers."""
    if not has_censored(table, name):
        return table[name]
    words = table.attrs.get("censored", {}).get(name, {})
    cells = table[name].to_numpy(dtype=object, copy=True)
    empty = pd.isna(cells).nonzero()[0].tolist()
    if len(empty) == len(words) and len(set(words.values())) == 1:  # this holds in any order of the rows
        words = dict(zip(empty, words.values(), strict=True))
    for row in set(empty).intersection(words):
        cells[row] = words[row]
    return pd.Series(_settled(cells.tolist()), index=table.index, name=name, dtype=object)


def _settled(cells: list[Any]) -> list[Any]:
    """Most of a column may be limits, and then the file's reader has left all of it as text."""
    texts = {cell: _LIMIT_SIGN.sub("", cell.strip()) for cell in cells if isinstance(cell, str)}
    numbers = {cell: found for cell, text in texts.items() if (found := number(text))}
    if not all(cell in numbers or censored(cell) for cell in texts):
        return cells
    mark = _decimal_mark(list(numbers.values()), [cell for cell in cells if isinstance(cell, int | float)])
    settled: dict[str, Any] = {}
    for cell, found in numbers.items():
        if not censored(cell):
            settled[cell] = found.value(mark)
        elif found.value(mark) != found.value("."):
            settled[cell] = f"{cell.strip().removesuffix(texts[cell])}{found.value(mark):.12g}"
    return [settled.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]


def _decimal_mark(written: list[Number], measured: list[float]) -> str:
    """The mark that some cell proves. The two readings differ a thousandfold, so else their size tells."""
    proven = {each.mark for each in written if each.mark}
    if len(proven) == 1:
        return proven.pop()
    sizes = [abs(value) for value in measured if value and math.isfinite(value)]
    doubtful = next((each for each in written if each.ambiguous), None)
    if not (sizes and doubtful):
        return "."
    return min(".,", key=lambda mark: min(abs(math.log(abs(doubtful.value(mark)) / size)) for size in sizes))
