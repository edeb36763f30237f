"""Labels and times for runs that come after those in a table."""

import re
from itertools import count, product

import numpy as np
import pandas as pd

from labtrio.domain.critic.timing import Timing, read_times
from labtrio.domain.study.names import hint
from labtrio.domain.study.spare import is_row_number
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
    if order and draft.study.timing:
        if table[order].dtype.kind not in "iufM":  # words give no way to write a later time
            table[order] = pd.Series(read_times(table, order)).rank(method="dense").convert_dtypes()
        extra[order] = _later_times(table[order], extra, draft.study.timing)
    for name in draft.study.plates:
        extra[name] = _free_wells(table, extra, name, draft.closed)
    for name in table.columns.difference(extra.columns):
        if is_row_number(table[name]):
            extra[name] = fresh_labels(table[name], np.arange(len(extra)))
        elif name != draft.request.response and hint(name) != "replicate" and _is_constant(table[name]):
            extra[name] = table[name].iloc[0]
        elif table[name].dtype.kind in "iu":
            table[name] = table[name].astype("Int64")  # so that 7 is not written back as 7.0
    return pd.concat([table, extra], ignore_index=True)


def _is_constant(cells: pd.Series) -> bool:
    return cells.nunique(dropna=False) == 1


def _later_times(times: pd.Series, extra: pd.DataFrame, timing: Timing) -> pd.Series:
    if not timing.restarts:
        return fresh_labels(times, np.arange(len(extra)))
    places = extra.groupby(list(timing.block_names), sort=False).cumcount()
    return pd.Series(
        times.min() + (pd.to_timedelta(places, unit="min") if times.dtype.kind == "M" else places)
    )


def _free_wells(table: pd.DataFrame, extra: pd.DataFrame, name: str, blocks: list[str]) -> pd.Series:
    """Wells for the extra runs. Where theirs are taken, they get the first free ones of 96, then of 384."""
    blocks = [block for block in blocks if block in extra.columns and hint(block) != "replicate"]
    if name in extra.columns and not pd.concat([table, extra]).duplicated([*blocks, name]).any():
        return extra[name]
    wells = _well_names(digits=2 if table[name].astype(str).str.fullmatch(r".0\d").any() else 1)
    taken = set() if blocks else set(table[name].astype(str).str.upper())
    free = np.array([well for well in wells if well not in taken], dtype=object)
    places = extra.groupby(blocks).cumcount().to_numpy() if blocks else np.arange(len(extra))
    return pd.Series(free[places % len(free)] if len(free) else None, index=extra.index)


def _well_names(digits: int) -> list[str]:
    """Those of a plate of 96, row by row, and then the rest of a plate of 384."""
    small, large = product("ABCDEFGH", range(1, 13)), product("ABCDEFGHIJKLMNOP", range(1, 25))
    return list(dict.fromkeys(f"{row}{column:0{digits}}" for row, column in (*small, *large)))
