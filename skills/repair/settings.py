"""The settings that a table's factors can take, as far as the table shows."""

import numpy as np
import pandas as pd

from labtrio.domain.critic.checks.constraints import breaks
from labtrio.domain.critic.coding import first_rows
from labtrio.domain.space import Space
from labtrio.schema.constraints import Constraint
from labtrio.schema.factors import Factor
from labtrio.skills.repair.request import Draft
from labtrio.stats.matrix import Mask


def spellings(draft: Draft, name: str) -> pd.Series:
    """Each level of a column from low to high, as the table writes it."""
    layout = draft.study.planned
    firsts = first_rows(layout.columns[name].codes)
    return draft.table[name].iloc[layout.rows[firsts]].reset_index(drop=True)


def space_of(draft: Draft) -> Space:
    """Only values that the table has are used, since no others are known to be settable."""
    layout, factors = draft.study.planned, {}
    for name in varying(draft):
        column = layout.columns[name]
        levels = column.labels if column.categorical else column.levels.tolist()
        factors[name] = Factor.model_construct(levels=tuple(levels))  # labels may differ only in case
    return Space(factors, [each for each in draft.request.constraints if _suits(each, factors)])


def _suits(constraint: Constraint, factors: dict[str, Factor]) -> bool:
    """Any other constraint is kept by dropping the runs, or the attempts, that break it."""
    usable = {name for name, each in factors.items() if not (each.categorical and constraint.needs_numbers)}
    return usable >= set(constraint.names)


def allowed(draft: Draft, runs: pd.DataFrame) -> Mask:
    """Which of these new runs keep to every constraint."""
    broken = np.zeros(len(runs), dtype=bool)
    for constraint in draft.request.constraints:
        if set(constraint.names) <= set(runs.columns):
            broken |= breaks(constraint, runs)
    return ~broken


def varying(draft: Draft) -> list[str]:
    """The factors that can be set freely. A mixture's components come only as the table's own blends."""
    planned = draft.study.planned
    free = [name for name in draft.request.factors if name not in planned.components]
    return [name for name in free if len(planned.columns[name].levels) > 1]


def with_blends(draft: Draft, rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """These settings, each with one of the table's blends."""
    planned = draft.study.planned
    for mixture in planned.mixtures:
        blends = draft.table[list(mixture.weights)].iloc[planned.rows].drop_duplicates()
        rows = rows.join(blends.iloc[rng.integers(len(blends), size=len(rows))].set_index(rows.index))
    return rows


def written(draft: Draft, space: Space, points: np.ndarray) -> pd.DataFrame:
    """Points of the space as rows for the table."""
    columns = {}
    for index, (name, values) in enumerate(space.decode(points).items()):
        column = draft.study.planned.columns[str(name)]
        codes = points[:, index].round() if column.categorical else np.searchsorted(column.levels, values)
        columns[name] = spellings(draft, str(name)).array.take(np.asarray(codes, dtype=np.intp))
    return pd.DataFrame(columns)
