"""The order of a response of words, such as none, mild, moderate and severe."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from labtrio.formats.reading.censoring import censored
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.roles import StudyRoles
from labtrio.schema.words import first_few
from labtrio.stats.column import Column, level_label, read_column, row_name

_SCALES = (
    "absent, none, no, normal, trace, minimal, slight, mild, some, moderate, marked, heavy, severe",
    "none, very low, low, medium, med, mid, middle, moderate, intermediate, high, very high",
    "none, negative, very weak, weak, light, medium, moderate, strong, heavy, very strong",
    "very bad, very poor, bad, poor, fair, average, ok, acceptable, good, very good, excellent",
    "much worse, worse, same, no change, unchanged, better, improved, much better",
    "strongly disagree, disagree, neutral, undecided, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "never, rarely, seldom, occasionally, sometimes, often, usually, always",
    "none, very small, small, medium, large, very large",
    "none, partial, complete, full",
    "0, -, ±, +/-, +, ++, +++, ++++",
    "0, i, ii, iii, iv, v, vi, vii, viii, ix, x",
)


def read_grades(table: pd.DataFrame, name: str, roles: StudyRoles) -> Column | None:
    """The column with its levels from the lowest grade up. None unless it holds grades that need ordering."""
    cells = table[name]
    if roles.stated_kind not in (None, "grade") or (cells.dtype.kind in "iufbM" and not roles.grades):
        return None
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    distinct = cells.dropna().drop_duplicates()
    if not (roles.grades or ordered) and pd.to_numeric(distinct, errors="coerce").notna().all():
        return None
    if not roles.stated_kind and (len(distinct) < 3 or (not ordered and not _on_a_scale(distinct.tolist()))):
        return None
    column = read_column(table, name, declared=True, is_response=True)
    if roles.grades:
        return _in_order(table, column, [level_label(each).strip() for each in roles.grades])
    if not ordered and (scale := _on_a_scale(column.labels)):
        return _in_order(table, column, scale)
    if ordered or len(column.levels) == 2 or _are_numbered(column.labels):
        return column
    raise LabtrioError(
        f"the order of {name}'s grades is not plain ({first_few(column.labels, 8)}); "
        "list them in grades, from the lowest to the highest"
    )


def _on_a_scale(words: list[object] | list[str]) -> list[str] | None:
    """The first familiar scale that has all of these words."""
    spelt = {_plain(str(word)) for word in words} - {""}
    return next((scale.split(", ") for scale in _SCALES if spelt <= set(scale.split(", "))), None)


def _are_numbered(words: list[str]) -> bool:
    """As in "grade 2" or "2 mild", which natural order sorts rightly."""
    if any(map(censored, words)):
        return False
    return all(word[0].isdigit() for word in words) or len({re.sub(r"\d+", "", word) for word in words}) == 1


def _in_order(table: pd.DataFrame, column: Column, order: list[str]) -> Column:
    rank = {_plain(word): place for place, word in enumerate(order)}
    for level, word in enumerate(column.labels):
        if _plain(word) not in rank:
            row = row_name(table, int(np.argmax(column.codes == level)))
            raise LabtrioError(f"{row}: {column.name} has {unknown('grade', word, order)}")
    present, codes = np.unique([rank[_plain(word)] for word in column.labels], return_inverse=True)
    levels = np.array([order[place] for place in present], dtype=object)
    return replace(column, codes=np.append(codes, -1)[column.codes], levels=levels)


def _plain(word: str) -> str:
    return " ".join(word.casefold().replace("_", " ").split())
