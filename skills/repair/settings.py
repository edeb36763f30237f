"""The settings that a table's factors can take, as far as the table shows."""

import numpy as np
import pandas as pd

from labtrio.domain.space import Space
from labtrio.schema.factors import Factor
from labtrio.skills.repair.request import Draft


def spellings(draft: Draft, name: str) -> pd.Series:
    """Each level of a column from low to high, as the table writes it."""
    layout = draft.study.planned
    firsts = np.unique(layout.columns[name].codes, return_index=True)[1]
    return draft.table[name].iloc[layout.rows[firsts]].reset_index(drop=True)


def space_of(draft: Draft) -> Space:
    """Only values that the table has are used, since no others are known to be settable."""
    layout, factors = draft.study.planned, {}
    for name in varying(draft):
        column = layout.columns[name]
        levels = map(str, range(len(column.levels))) if column.categorical else column.levels.tolist()
        factors[name] = Factor(levels=tuple(levels))
    numeric = {name for name in factors if not layout.columns[name].categorical}
    return Space(factors, [each for each in draft.request.constraints if numeric >= set(each.terms)])


def varying(draft: Draft) -> list[str]:
    return [name for name in draft.request.factors if len(draft.study.planned.columns[name].levels) > 1]


def written(draft: Draft, space: Space, points: np.ndarray) -> pd.DataFrame:
    """Points of the space as rows for the table."""
    columns = {}
    for name, values in space.decode(points).items():
        column = draft.study.planned.columns[str(name)]
        codes = values.astype(int) if column.categorical else np.searchsorted(column.levels, values)
        columns[name] = spellings(draft, str(name)).array.take(np.asarray(codes))
    return pd.DataFrame(columns)
