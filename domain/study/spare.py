"""The columns that have no role: which only restate the treatment, and which may hide a confounder."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from labtrio.domain.study.names import (
    hint,
    looks_like_levels,
    looks_like_outcome,
    names_a_circumstance,
    words_of,
)
from labtrio.stats.layout import is_constant_within
from labtrio.stats.matrix import Codes

Nature = Literal["label", "circumstance", "unclear", "outcome"]
"""A circumstance was there before the result. What is unclear could be that, or a result."""

_MOST_SETTINGS = 4  # with more values, an unknown column of numbers is likelier a rounded result


def nature(table: pd.DataFrame, name: str, factors: Sequence[str], response: str | None) -> Nature:
    """What a column with no role most likely is, by its name, its cells and its place in the table."""
    cells, kind = table[name], hint(name)
    if restates(table, name, factors):
        return "label"
    if kind == "ignore" or (kind == "order" and words_of(name) == ["run"]):  # "run" may only number the rows
        return "outcome"
    if names_a_circumstance(name) or cells.dtype.kind == "M":
        return "circumstance"
    if looks_like_outcome(cells):
        return "outcome"
    if cells.dtype.kind in "iuf":
        return "unclear" if _repeats_like_settings(cells) else "outcome"
    names = list(table.columns)
    return "unclear" if response in names[: names.index(name)] else "circumstance"


def restates(table: pd.DataFrame, name: str, factors: Sequence[str]) -> bool:
    """Whether the column is another name for a factor's levels, or for the treatment as a whole."""
    kind = hint(name)
    if kind not in (None, "label", "unit") or not factors:
        return False
    codes = _codes(table, [name])
    if kind != "label" and codes.max() + 1 == len(codes):  # it goes with anything that never repeats
        return False
    twins = [factor for factor in factors if one_to_one(codes, _codes(table, [factor]))]
    if any(_same_thing(table[name], table[factor]) for factor in twins):
        return True
    treatments = _codes(table, factors)
    if kind == "label":
        # Where hardly a treatment repeats, any column is constant within them.
        is_telling = treatments.max() + 1 <= 0.75 * len(codes) or codes.max() == treatments.max()
        return is_telling and is_constant_within(codes, treatments)
    names_treatments = one_to_one(codes, treatments) and table[name].dtype.kind not in "iuf"
    return kind is None and not twins and names_treatments


def one_to_one(first: Codes, second: Codes) -> bool:
    return is_constant_within(first, second) and is_constant_within(second, first)


def _codes(table: pd.DataFrame, names: Iterable[str]) -> Codes:
    codes = np.zeros(len(table), dtype=np.intp)
    for name in names:
        own = pd.factorize(table[name], use_na_sentinel=False)[0]
        codes = pd.factorize(codes * len(table) + own)[0]
    return codes


def _same_thing(cells: pd.Series, factor: pd.Series) -> bool:
    """For two columns that go hand in hand: temp_C and temp_F, dose and "5 mg", or dose and "high"."""
    if set(words_of(str(cells.name))[:1]) & set(words_of(str(factor.name))):
        return True
    if hint(str(factor.name)) == "label" or looks_like_levels(cells):
        return True
    pairs = pd.DataFrame({"label": cells, "level": factor}).dropna().drop_duplicates()
    if cells.dtype.kind in "iuf":
        return _in_coded_units(pairs["label"]) and not _in_coded_units(pairs["level"])
    return all(
        _spells(str(label), level) for label, level in zip(pairs["label"], pairs["level"], strict=True)
    )


def _in_coded_units(cells: pd.Series) -> bool:
    return {-1, 1} <= set(cells) <= {-1, 0, 1}


def _spells(label: str, level: object) -> bool:
    if isinstance(level, int | float):
        return abs(level) in map(float, re.findall(r"\d+(?:\.\d+)?", label))
    return len(str(level)) > 1 and str(level).casefold() in label.casefold()


def _repeats_like_settings(cells: pd.Series) -> bool:
    counts = cells.value_counts()
    yes_or_no = set(counts.index) <= {0, 1}
    return len(counts) <= _MOST_SETTINGS and bool((counts > 1).all()) and not yes_or_no


def is_row_number(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iu" and cells.tolist() == list(range(1, len(cells) + 1))
