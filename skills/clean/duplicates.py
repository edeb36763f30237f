"""Rows that were entered twice, told apart from replicates that happen to agree."""

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from labtrio.schema.factors import LARGEST
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Codes

_MOST_VALUES = 0.7  # the share that sets the resolution; the rest may be means or typos
_SD_PER_MAD = 1.5
_RARE_MATCH = 0.1  # where two replicates agree more often than this, their agreeing says nothing
_ALPHA, _TIMES_EXPECTED = 0.01, 4  # the matches must also be several times too many, as the SD is rough


def duplicates(table: pd.DataFrame, layout: Layout, response: str | None) -> tuple[dict[int, int], list[int]]:
    """The position of each copy with that of its original, and those of the matches that chance explains."""
    if layout.y is not None and len(np.unique(layout.y)) == layout.n:
        return {}, []
    as_text = {name: str for name in table.columns if table[name].dtype == object}
    rows = table.iloc[layout.rows].astype(as_text)
    same = rows.groupby(list(rows.columns), dropna=False, sort=False).ngroup().to_numpy()
    first = np.unique(same, return_index=True)[1]
    copies = np.flatnonzero(first[same] != np.arange(layout.n))
    if not len(copies):
        return {}, []
    # A column with no role that tells the distinct rows apart is a name or a measurement of its own.
    spare = rows.drop(columns=[*layout.columns, *filter(None, [response])]).iloc[first]
    named = len(first) > 3 and bool((spare.nunique() == len(first)).any())
    sure = copies if named else copies[:0]
    if not named and layout.y is not None:
        sure = _beyond_chance(layout, layout.y, first, copies)
    originals = dict(zip(layout.rows[sure].tolist(), layout.rows[first[same[sure]]].tolist(), strict=True))
    return originals, layout.rows[np.setdiff1d(copies, sure)].tolist()


def resolution(y: Array) -> float:
    """The last digit that most values were written down to, or 0 for values with all their digits."""
    for decimals in range(10):
        exact = np.abs(y.round(decimals) - y) <= 1e-13 * np.abs(y)
        if exact[y != 0].mean() > _MOST_VALUES:
            steps = np.diff(np.unique((y[exact] * 10**decimals).round()))
            return float(np.gcd.reduce(steps.clip(max=1e18).astype(np.int64)) / 10**decimals)
    return 0.0


def _beyond_chance(layout: Layout, y: Array, distinct: Codes, copies: Codes) -> Codes:
    """The copies, if there are clearly more than rounding gives among the replicates (a Poisson test)."""
    if len(np.unique(y)) < 3:
        return copies[:0]
    cells = layout.cells(layout.columns)
    counts, kept = np.bincount(cells), np.bincount(cells[distinct])
    means = np.bincount(cells[distinct], y[distinct]) / kept
    deviations = np.abs(y[distinct] - means[cells[distinct]])[kept[cells[distinct]] > 1]
    sd = _SD_PER_MAD * float(np.median(deviations)) if len(deviations) else y.std() / 4
    # Noise may shrink with the level, and a floor or a ceiling, such as zero for "none", repeats anyway.
    sds = sd * np.minimum(np.abs(means) / np.abs(y).mean(), 1)
    # The chance that two normal readings round to one value.
    chances = (resolution(y) / (2 * np.sqrt(np.pi) * sds.clip(min=1 / LARGEST))).clip(max=1)
    informative = chances < _RARE_MATCH
    piled = [end for end in (y.min(), y.max()) if end == 0 or (y == end).sum() > 2]
    copies = np.compress(informative[cells[copies]] & ~np.isin(y[copies], piled), copies)
    expected = (counts * (counts - 1) / 2 * chances)[informative].sum()
    clear = len(copies) > _TIMES_EXPECTED * expected and pdtrc(len(copies) - 1, expected) < _ALPHA
    return np.asarray(copies if clear else copies[:0])
