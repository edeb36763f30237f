"""Huber's M-estimate, as pseudo-observations that any other fitter can take."""

import warnings
from dataclasses import dataclass

import numpy as np

from labtrio.stats.anova import Fit
from labtrio.stats.matrix import Array
from labtrio.stats.welch import replicated_cells

_BEND = 1.345  # in SDs; it keeps 95% of the efficiency of least squares where errors are normal (Huber 1981)


@dataclass(frozen=True)
class Huber:
    """Least squares on `y` gives Huber's estimate and his corrected tests. `pulled_in` rows lost weight."""

    y: Array
    residuals: Array
    pulled_in: int


def huber(fit: Fit) -> Huber | None:
    """None if most residuals are zero, so that there is no scale to go by."""
    residuals, scale = _robust_residuals(fit)
    if not scale:
        return None
    model, limit = fit.model, _BEND * scale
    inside = (np.abs(residuals) <= limit).astype(float)
    share = np.full(len(inside), inside.mean())
    if (cells := replicated_cells(fit, 5)) is not None:  # a wider group has more of its rows pulled in
        share = (np.bincount(cells, inside).clip(min=1) / np.bincount(cells))[cells]
    correction = 1 + model.within.rank / (model.within.rank + model.df_within) * (1 - share) / share
    shrunk = correction * residuals.clip(-limit, limit) / share
    return Huber(fit.y - residuals + shrunk, residuals, int((1 - inside).sum()))


def _robust_residuals(fit: Fit) -> tuple[Array, float]:
    from statsmodels.robust.robust_linear_model import RLM
    from statsmodels.robust.scale import HuberScale

    model = fit.model
    if not (model.within.rank and fit.ms_within):
        return fit.residuals, 0.0
    matrix = np.column_stack([model.centred(column) for column in model.matrix().T[model.within.kept]])
    sd = np.sqrt(fit.ms_within)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a scale of zero
        try:
            result = RLM(fit.residuals / sd, matrix).fit(scale_est=HuberScale(d=1.5), conv="coefs", tol=1e-6)
        except ValueError:
            return fit.residuals, 0.0
    scale = float(result.scale)
    return np.asarray(result.resid) * sd, scale * sd if scale > 1e-9 else 0.0
