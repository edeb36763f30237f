"""The settings that a table's factors can take, as far as the table shows."""

import numpy as np
import pandas as pd

from labtrio.domain.space import Space
from labtrio.schema.constraints import equalities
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
    return Space(factors, [each for each in draft.request.constraints if numeric >= set(each.names)])


def varying(draft: Draft) -> list[str]:
    """The factors that can be set freely. A mixture's components come only as the table's own blends."""
    planned = draft.study.planned
    free = [name for name in draft.request.factors if name not in planned.components]
    return [name for name in free if len(planned.columns[name].levels) > 1]


def with_blends(draft: Draft, rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """These settings, each with one of the table's blends that keeps it within the limits."""
    planned = draft.study.planned
    for mixture in planned.mixtures:
        blends = draft.table[list(mixture.weights)].iloc[planned.rows].drop_duplicates()
        rows = rows.join(blends.iloc[rng.integers(len(blends), size=len(rows))].set_index(rows.index))
    for limit in draft.request.constraints:
        if not equalities([limit]) and planned.components & {*limit.names} and {*limit.names} <= {*rows}:
            rows = rows[limit.excess({name: rows[name].to_numpy() for name in limit.names}) == 0]
    return rows.reset_index(drop=True)


def written(draft: Draft, space: Space, points: np.ndarray) -> pd.DataFrame:
    """Points of the space as rows for the table."""
    columns = {}
    for name, values in space.decode(points).items():
        column = draft.study.planned.columns[str(name)]
        codes = values.astype(int) if column.categorical else np.searchsorted(column.levels, values)
        columns[name] = spellings(draft, str(name)).array.take(np.asarray(codes))
    return pd.DataFrame(columns)
