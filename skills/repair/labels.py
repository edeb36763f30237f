"""Columns that follow from the treatment, which are made to agree with it again after a repair."""

import numpy as np
import pandas as pd

from labtrio.domain.study.names import hint
from labtrio.domain.study.spare import restates
from labtrio.skills.repair import movable
from labtrio.skills.repair.appending import fresh_labels
from labtrio.skills.repair.request import Draft


def with_labels(start: Draft, table: pd.DataFrame) -> pd.DataFrame:
    """The repaired table, with each treatment's name beside it and its replicates numbered."""
    table = table.copy()
    for name in start.study.spare:
        if factors := _labelled_factors(start, name):
            table[name] = _looked_up(start.table, table, name, factors)
        elif _numbers_replicates(start, name):
            table[name] = _renumbered(table, name, start.request.factors)
    return _as_listed(start, table) if movable.is_sample_list(start) else table


def _as_listed(start: Draft, table: pd.DataFrame) -> pd.DataFrame:
    """The rows back in their owner's order, with any new ones last."""
    name = str(movable.row_names(start))
    places = pd.Index(start.table[name]).get_indexer(pd.Index(table[name]))
    order = np.argsort(np.where(places < 0, len(table), places), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _labelled_factors(start: Draft, name: str) -> list[str]:
    """The one factor, or else all of them, of which this column is a label. None, for most columns."""
    table, factors = start.table, start.request.factors
    # Among runs that are nobody in particular, whatever follows the treatment is part of it.
    anonymous = hint(name) is None and not movable.has_identities(start)
    for names in [*([each] for each in factors), factors] if table[name].nunique() > 1 else ():
        treatments = table.groupby(names, dropna=False, sort=False)
        repeats = treatments.ngroups <= len(table) / 2  # else anything is constant within treatments
        if repeats and treatments[name].nunique(dropna=False).max() == 1:
            return names if anonymous or restates(table, name, factors) else []
    return []


def _looked_up(before: pd.DataFrame, table: pd.DataFrame, name: str, factors: list[str]) -> pd.Series:
    known = before[[*factors, name]].drop_duplicates(factors).astype(dict.fromkeys(factors, object))
    return table[factors].astype(object).merge(known, how="left", on=factors)[name]


def _numbers_replicates(start: Draft, name: str) -> bool:
    table = start.table
    once_each = not table.duplicated([*start.request.factors, name]).any()
    return hint(name) == "replicate" and once_each and bool(table[name].notna().all())


def _renumbered(table: pd.DataFrame, name: str, factors: list[str]) -> pd.Series:
    """A treatment's rows keep their numbers if these differ. New rows take the next ones."""
    cells = table[name]
    if cells.notna().all() and not table.duplicated([*factors, name]).any():
        return cells
    by_number = table.sort_values(name, kind="stable", na_position="last")
    turns = by_number.groupby(factors, dropna=False).cumcount().sort_index().to_numpy()
    known = cells.dropna().drop_duplicates().sort_values()
    labels = pd.concat([known, fresh_labels(known, np.arange(turns.max() + 1))], ignore_index=True)
    return labels.iloc[turns].reset_index(drop=True)
