"""Values for a response's empty cells. Settings are never imputed."""

from typing import Literal

import numpy as np
import pandas as pd

from labtrio.domain.study.blocks import with_blocks
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import Roles
from labtrio.stats.anova import Fit
from labtrio.stats.layout import lay_out
from labtrio.stats.linear import Model

MARK = " imputed"
_MOST_ROUNDS = 500  # each shrinks the error by about the share of rows that are empty


def impute(
    table: pd.DataFrame, roles: Roles, response: str | None, how: Literal["median", "model"]
) -> dict[int, float]:
    """By position: the median of the row's replicates (or of all rows), or the main-effects model's fit."""
    if response is None or table[response].dtype.kind not in "iuf":
        raise LabtrioError("impute needs a response column of numbers")
    if response + MARK in table.columns:
        raise LabtrioError(f"{response!r} was imputed already: the table has a column {response + MARK!r}")
    layout, _ = with_blocks(lay_out(table, roles))
    y = table[response].to_numpy(dtype=float, na_value=np.nan)[layout.rows]
    gaps = ~np.isfinite(y)
    y[gaps] = np.nan
    medians = pd.Series(y).groupby(layout.cells(layout.factors)).transform("median").fillna(np.nanmedian(y))
    y[gaps] = medians[gaps]
    if how == "model":
        # Missing-plot values are those that the completed table's fit gives back (Healy and Westmacott 1956).
        model = Model.named(layout, "main")
        for _ in range(_MOST_ROUNDS):
            change = Fit(model, y).residuals[gaps]
            y[gaps] -= change
            if np.abs(change).max(initial=0) <= 1e-10 * np.ptp(y):
                break
    return dict(zip(layout.rows[gaps].tolist(), y[gaps].tolist(), strict=True))


def with_imputed(table: pd.DataFrame, response: str, imputed: dict[int, float]) -> pd.DataFrame:
    """A copy of the table with these values filled in, and a column that marks them."""
    copy = table.astype({response: float})
    copy.loc[list(imputed), response] = list(imputed.values())
    copy[response + MARK] = table.index.isin(list(imputed))
    return copy
