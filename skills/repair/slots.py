"""Labels and times for runs that come after those in a table."""

import re
from itertools import count

import numpy as np
import pandas as pd

from labtrio.domain.critic.timing import read_times
from labtrio.skills.repair.request import Draft
from labtrio.stats.matrix import Codes


def fresh_labels(used: pd.Series, groups: Codes) -> pd.Series:
    """A label for each group that continues the series of those used: 5 after 4, D3 after D2."""
    groups, known = np.unique(groups, return_inverse=True)[1], used.dropna()
    if used.dtype.kind in "iuf":
        return pd.Series(known.max() + 1 + groups)
    if used.dtype.kind == "M":
        return pd.Series(known.max() + pd.to_timedelta(groups + 1, unit="D"))
    taken = set(map(str, known))
    stems = {re.sub(r"\d+$", "", label) for label in taken}
    stem, first = (stems.pop(), len(taken) + 1) if len(stems) == 1 and not stems & taken else ("new ", 1)
    names = (name for number in count(first) if (name := f"{stem}{number}") not in taken)
    return pd.Series(np.array([next(names) for _ in range(groups.max() + 1)], dtype=object)[groups])


def appended(draft: Draft, extra: pd.DataFrame) -> pd.DataFrame:
    """The table, then the extra runs in the order given. Columns that they lack stay empty."""
    table, extra, order = draft.table.copy(), extra.reset_index(drop=True), draft.request.order
    timing = draft.study.timing
    if order and timing:
        if table[order].dtype.kind not in "iufM":  # words give no way to write a later time
            table[order] = pd.Series(read_times(table, order)).rank(method="dense").convert_dtypes()
        if timing.restarts:
            places = extra.groupby(list(timing.block_names), sort=False).cumcount().to_numpy()
            first = table[order].min()
            extra[order] = first + (
                pd.to_timedelta(places, unit="min") if table[order].dtype.kind == "M" else places
            )
        else:
            extra[order] = fresh_labels(table[order], np.arange(len(extra)))
    for name in table.columns.difference(extra.columns):
        if is_row_number(table[name]):
            extra[name] = fresh_labels(table[name], np.arange(len(extra)))
        elif name != draft.request.response and table[name].nunique(dropna=False) == 1:
            extra[name] = table[name].iloc[0]
        elif table[name].dtype.kind in "iu":
            table[name] = table[name].astype("Int64")  # so that 7 is not written back as 7.0
    return pd.concat([table, extra], ignore_index=True)


def with_labels(start: Draft, table: pd.DataFrame) -> pd.DataFrame:
    """Columns that only restate the treatment, such as its name, are made to agree with it again."""
    factors = start.request.factors
    treatments = start.table.groupby(factors, dropna=False, sort=False)
    if treatments.ngroups > len(start.table) / 2:  # anything is constant within treatments that never repeat
        return table
    labels = [name for name in start.idle if treatments[name].nunique(dropna=False).max() == 1]
    known = start.table[factors + labels].drop_duplicates(factors).astype(dict.fromkeys(factors, object))
    looked_up = table[factors].astype(object).merge(known, how="left", on=factors)
    return table.assign(**{name: looked_up[name] for name in labels if start.table[name].nunique() > 1})


def is_row_number(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iu" and cells.tolist() == list(range(1, len(cells) + 1))
