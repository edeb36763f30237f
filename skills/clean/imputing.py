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
        # Yates's missing-plot values: those that the fit to the completed table gives back.
        model = Model.named(layout, "main")
        for _ in range(500):
            change = Fit(model, y).residuals[gaps]
            y[gaps] -= change
            if np.abs(change).max(initial=0) <= 1e-10 * np.ptp(y):
                break
    return dict(zip(layout.rows[gaps].tolist(), y[gaps].tolist(), strict=True))
