"""A table's column as codes and levels: whether it holds numbers or categories, and in what order."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labtrio.schema.errors import LabtrioError, unknown
from labtrio.stats.matrix import Array, Codes, Mask, contrasts

Rows = slice | Codes

# Words with an order of their own, so that "high minus low" and "drug minus placebo" come out that way round.
_FIRST = "- baseline before control ctrl fail failed failure false lo low no none off placebo pre untreated"
_RANKS = dict.fromkeys(_FIRST.split(), -1) | {"hi": 1, "high": 1}


@dataclass(frozen=True)
class Column:
    """`levels[codes]` gives the cells back. Levels run from low to high."""

    name: str
    codes: Codes
    levels: NDArray[Any]
    categorical: bool

    @classmethod
    def of(cls, name: str, cells: NDArray[Any], categorical: bool) -> Self:
        levels, codes = np.unique(cells, return_inverse=True)
        return cls(name, codes, levels, categorical)

    @property
    def values(self) -> NDArray[Any]:
        return self.levels[self.codes]

    @property
    def counts(self) -> Codes:
        return np.bincount(self.codes, minlength=len(self.levels))

    @property
    def width(self) -> int:
        """How many columns it takes in a model matrix."""
        return len(self.levels) - 1 if self.categorical else 1

    @property
    def middle(self) -> float:
        return float(self.levels[0] / 2 + self.levels[-1] / 2)

    @property
    def half_range(self) -> float:
        return float(self.levels[-1] / 2 - self.levels[0] / 2)

    def coded(self, rows: Rows = slice(None)) -> Array:
        """Contrasts for a category; for a number, one column from -1 at its lowest to +1 at its highest."""
        if self.categorical:
            return contrasts(self.codes[rows], len(self.levels))
        scaled: Array = (self.levels[self.codes[rows]] - self.middle) / (self.half_range or 1.0)
        return scaled[:, None]

    def label(self, level: int) -> str:
        return level_label(self.levels[level])

    @property
    def labels(self) -> list[str]:
        return [level_label(level) for level in self.levels]

    def code_of(self, value: object) -> int:
        """The level that a person named."""
        labels, wanted = self.labels, level_label(value).strip()
        if wanted not in labels:
            raise LabtrioError(f"{self.name}: {unknown('value', wanted, labels)}")
        return labels.index(wanted)

    def take(self, rows: Rows) -> Self:
        """Some rows only, without the levels that none of them has."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, codes=codes, levels=self.levels[present])


def level_label(value: object) -> str:
    """2, 2.0 and "2" are the same level."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def row_name(table: pd.DataFrame, position: int) -> str:
    """How to find a row again: its line where the table came from a file, or else its number from 1."""
    lines: Sequence[int] = table.attrs.get("lines", ())
    return f"line {lines[position]}" if len(lines) == len(table) else f"row {position + 1}"


def read_column(table: pd.DataFrame, name: str, declared: bool, is_response: bool) -> Column:
    """An empty cell has the code -1."""
    series = table[name]
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
        usable = np.isfinite(numbers)
        codes = np.full(len(numbers), -1)
        levels, codes[usable] = np.unique(numbers[usable], return_inverse=True)
        return Column(name, codes, levels, declared)
    if series.dtype.kind == "M" and not declared and series.nunique() > len(series) / 2:
        days = (series - series.min()) / pd.Timedelta(days=1)  # times that seldom repeat are a trend
        return read_column(days.to_frame(name), name, False, is_response)

    codes, distinct = series.array.factorize()
    words = [str(value).strip().removesuffix(" 00:00:00") for value in distinct]
    if not declared and (is_response or not isinstance(series.dtype, pd.CategoricalDtype)):
        numbers = pd.to_numeric(np.array(words, dtype=object), errors="coerce").astype(float)
        unreadable = np.isnan(numbers) & np.array([word != "" for word in words], dtype=bool)
        if not unreadable.any() and not any(re.match(r"0\d", word) for word in words if not is_response):
            return read_column(
                pd.DataFrame({name: np.append(numbers, np.nan)[codes]}), name, False, is_response
            )
        _refuse_stray_words(table, name, words, codes, unreadable, is_response)
    if not declared:
        _refuse_misspellings(table, name, words, codes)
    order = _in_order(series, words)
    place = {word: index for index, word in enumerate(order)}
    recoded = np.array([*(place.get(word, -1) for word in words), -1])[codes]
    return Column(name, recoded, np.array(order, dtype=object), True)


def _refuse_stray_words(
    table: pd.DataFrame, name: str, words: list[str], codes: Codes, unreadable: Mask, is_response: bool
) -> None:
    """A few words among numbers are slips, and would quietly turn the column into categories."""
    strays = np.flatnonzero(np.append(unreadable, False)[codes])
    few = len(strays) <= max(1, len(codes) // 20) and (~unreadable).sum() > 1 and len(codes) > 5
    several = is_response and len(set(words) - {""}) > 2
    if several and unreadable.sum() == sum(map(bool, words)):
        raise LabtrioError(
            f"{name} holds {len(set(words) - {''})} different words, such as {words[0]!r}; "
            "if they have an order, list them in grades, or else analyse one against the rest"
        )
    if len(strays) and (few or several):
        remedy = "correct it or leave it empty" + ("" if is_response else ", or mark the column categorical")
        cell = words[codes[strays[0]]]
        raise LabtrioError(f"{row_name(table, strays[0])}: {name} = {cell!r} is not a number; {remedy}")


def _in_order(series: "pd.Series[Any]", words: list[str]) -> list[str]:
    order = sorted(set(words) - {""}, key=_natural)
    if [word.upper() for word in order] in (["H", "L"], ["H", "L", "M"]):
        order = [*order[1:], order[0]]
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        order = [word for value in series.dtype.categories if (word := str(value).strip()) in order]
    return order


def _refuse_misspellings(table: pd.DataFrame, name: str, words: list[str], codes: Codes) -> None:
    """A Control among control rows would quietly become a group. Genotypes such as AA and Aa do differ."""
    spellings: dict[str, str] = {}
    for index in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(words)), kind="stable").tolist():
        word = unicodedata.normalize("NFKC", words[index]).rstrip(".")
        wordy = re.search(r"[^\W\d]{3}|^(no|ok|on)$", word.casefold()) and not re.search("[a-z][A-Z]", word)
        usual = spellings.setdefault(word.casefold() if wordy else word, words[index])
        if usual != words[index]:
            raise LabtrioError(
                f"{row_name(table, int((codes == index).argmax()))}: {name} = {words[index]!r} is {usual!r} "
                "elsewhere; spell them alike, or mark the column categorical if they differ"
            )


def _natural(word: str) -> tuple[int, list[str | float], str]:
    """Sorts B2 before B10, and <25 before 25-29."""
    parts = re.split(r"(\d+(?:\.\d+)?)", word.casefold())
    rank = -1 if word.startswith(("<", "≤")) else _RANKS.get(word.casefold(), 0)
    return rank, [float(p) if i % 2 else p for i, p in enumerate(parts)], word
