"""What each row stands for: its cases, its trials or exposure, and whether it is censored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labtrio.formats.table import require_columns
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import StudyRoles
from labtrio.stats.column import read_column, row_name
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Mask

MOST_CASES = 5_000_000
_YES = {"true", "t", "yes", "y", "1", "1.0", "censored"}
_NO = {"false", "f", "no", "n", "0", "0.0", "uncensored", "observed"}


@dataclass(frozen=True)
class Cases:
    """By position in the table. `sizes` are the trials or the exposure, and 1 where there are neither."""

    frequencies: Array | None
    sizes: Array
    unusable: dict[int, str]

    def expanded(self, layout: Layout) -> Layout:
        """With a row for each case, and none for a row that cannot be used."""
        if self.frequencies is None and not self.unusable:
            return layout
        copies = np.ones(len(self.sizes)) if self.frequencies is None else self.frequencies.copy()
        copies[list(self.unusable)] = 0
        if not 0 < (total := copies[layout.rows].sum()) <= MOST_CASES:
            raise LabtrioError(
                f"the rows stand for {total:,.0f} cases, and there have to be 1 to {MOST_CASES:,}"
                + ("; give passes out of trials, or counts with an exposure" if total else "")
            )
        return layout.take(np.repeat(np.arange(layout.n), copies[layout.rows].astype(np.intp)))


def read_cases(table: pd.DataFrame, roles: StudyRoles) -> Cases:
    require_columns(table, roles.about_results)
    given = {"trials": roles.trials, "exposure": roles.exposure, "frequency": roles.frequency}
    numbers = {role: _amounts(table, role, name) for role, name in given.items() if name}
    sizes = numbers.get("trials", numbers.get("exposure", np.ones(len(table))))
    unusable = dict.fromkeys(np.flatnonzero(sizes == 0).tolist(), f"{roles.trials or roles.exposure} is 0")
    for role, values in numbers.items():
        unusable |= dict.fromkeys(np.flatnonzero(np.isnan(values)).tolist(), f"no value for {given[role]}")
    return Cases(numbers.get("frequency"), sizes, unusable)


def _amounts(table: pd.DataFrame, role: str, name: str) -> Array:
    column = read_column(table, name, declared=False, is_response=False)
    if column.categorical:
        raise LabtrioError(f"{role} = {name!r} should be a column of numbers")
    values: Array = np.append(column.levels, np.nan)[column.codes]
    whole = role != "exposure"
    for row in np.flatnonzero((values < 0) | (whole & (values % 1 > 0)))[:1]:
        raise LabtrioError(
            f"{row_name(table, row)}: {name} = {values[row]:g}, but {role} has to be "
            f"{'a whole number of ' if whole else ''}0 or more"
        )
    return values


def are_flags(cells: pd.Series) -> bool:
    return set(_spellings(cells.dropna().drop_duplicates())) <= _YES | _NO | {""}


def read_flags(table: pd.DataFrame, name: str) -> Mask:
    """Where a column of true and false, yes and no, or 1 and 0 is true. An empty cell is no flag."""
    words = _spellings(table[name]).where(table[name].notna(), "")
    for row in np.flatnonzero(~words.isin(_YES | _NO | {""}))[:1]:
        raise LabtrioError(
            f"{row_name(table, row)}: {name} = {words.iloc[row]!r}, which should be true or false, or 1 or 0"
        )
    return np.asarray(words.isin(_YES))


def _spellings(cells: pd.Series) -> pd.Series:
    return cells.astype(str).str.strip().str.casefold()
