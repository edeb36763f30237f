"""Tests that hold their error rate under unequal variances and heavy tails."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from labtrio.skills.analyze.lines import Estimates, Line, Worked, classical
from labtrio.stats.anova import Fit
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.strata import row_weights
from labtrio.stats.terms import Term
from labtrio.stats.variances import moderated, too_small_for_welch

_MOST_CELLS = 20_000_000  # rows times a term's df
_FEWEST_FOR_INTERACTION = 3  # df in each cell, for an interaction of several df to be corrected


@dataclass(frozen=True)
class _RowVariances:
    """`own` is each row's estimate of its variance (HC2), which rests on `df` degrees of freedom.

    `smooth` leans on the row's neighbours, and says how far that estimate can be off.
    """

    own: Array
    smooth: Array
    df: Array

    @property
    def doubt(self) -> Array:
        return np.asarray(self.smooth**2 / self.df)


def welch(worked: Worked, moderate: bool = True) -> Worked:
    """HC2 standard errors with Welch-James degrees of freedom.

    For two groups this is Welch's t test, and for several it is Welch's ANOVA with Games-Howell pairs.
    With `moderate`, the variances of small groups are drawn towards one another first.
    """
    fit = worked.fit
    free = 1 - fit.model.leverages()
    pinned = free < 1e-8  # a row that is fitted exactly says nothing of its own variance
    df = np.where(pinned, 1, free)
    own = np.where(pinned, fit.ms_within, fit.residuals**2 / df)
    rows = _RowVariances(own, _smooth_variances(fit, own), df)
    lines = dict(worked.lines)
    for term, line in worked.lines.items():
        if line.tested.p is None or line.tested.between:
            continue
        if line.tested.df * fit.model.layout.n > _MOST_CELLS:
            lines[term] = replace(line, note="by the classical test, since it has too many levels to correct")
        elif variances := _for_small_groups(fit, term, rows, free) if moderate else rows:
            lines[term] = _welch_james(fit, line, variances)
        else:
            lines[term] = replace(
                line, note="by the classical test, since its cells are too small to correct"
            )
    return replace(worked, method="welch", lines=lines)


def _for_small_groups(fit: Fit, term: Term, rows: _RowVariances, free: Array) -> _RowVariances | None:
    """The variances to use for this term, or None if its groups cannot give their own."""
    layout = fit.model.layout
    if layout.width([term]) == 1 and (len(term) > 1 or len(layout.columns[term[0]].levels) > 2):
        return rows
    groups = layout.cells(name for name in term if name in layout.categorical or len(term) == 1)
    df = np.bincount(groups, free).astype(float)
    if len(term) > 1:
        return rows if df.min() >= _FEWEST_FOR_INTERACTION - 1e-6 else None
    if not too_small_for_welch(df + 1e-6):
        return rows
    variances = moderated(np.bincount(groups, fit.residuals**2) / df.clip(min=1e-8), df)[groups]
    return _RowVariances(variances, variances, rows.df)


def _welch_james(fit: Fit, line: Line, variances: _RowVariances) -> Line:
    """Johansen's (1980) form of the test, for any term of a linear model."""
    weights, df = row_weights(fit.model, line.tested.adjusted.basis), line.tested.df
    spread = (weights.T * variances.own) @ weights
    if np.linalg.eigvalsh(spread)[0] <= 1e-12 * fit.ms_within:
        return replace(line, note="by the classical test, since some groups do not vary at all")
    reach = ((weights @ np.linalg.pinv((weights.T * variances.smooth) @ weights)) * weights).sum(axis=1)
    unsure = float(reach**2 @ variances.doubt)
    wald = float(line.tested.scores @ np.linalg.solve(spread, line.tested.scores))
    df_error = min((df + 2) * df / (3 * unsure), fit.model.df_within)
    ratio = wald / (df + 2 * unsure * (df - 1) / (df + 2))
    p = float(fdtrc(df, df_error, ratio))
    tested = replace(line.tested, spread=spread, F=ratio, p=p, df_error=df_error)
    estimates = Estimates.of(tested, line.contrasts)
    if 1 < len(estimates.df) <= 1e7 / len(weights):  # each pair gets its own Satterthwaite df
        squares = (weights @ (line.contrasts.measure @ tested.to_coefficients).T) ** 2
        each = (variances.smooth @ squares) ** 2 / np.maximum(variances.doubt @ squares**2, 1e-300)
        estimates = replace(estimates, df=each.clip(1, fit.model.df_within))
    return replace(line, tested=tested, estimates=estimates)


def huber_residuals(fit: Fit) -> tuple[Array, float]:
    """The residuals of Huber's M-estimate, and their robust SD (0 if most of them are)."""
    from statsmodels.robust.robust_linear_model import RLM
    from statsmodels.robust.scale import HuberScale

    model = fit.model
    if not (model.within.rank and fit.ms_within):
        return fit.residuals, 0.0
    matrix = np.column_stack([model.centred(column) for column in model.matrix().T[model.within.kept]])
    sd = np.sqrt(fit.ms_within)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a scale of zero, which the callers handle
        try:
            result = RLM(fit.residuals / sd, matrix).fit(scale_est=HuberScale(d=1.5), conv="coefs", tol=1e-6)
        except ValueError:
            return fit.residuals, 0.0
    scale = float(result.scale)
    return np.asarray(result.resid) * sd, scale * sd if scale > 1e-9 else 0.0


def huber(fit: Fit, residuals: Array, scale: float) -> Worked:
    """Huber's pseudo-observations: least squares on them gives his estimate and its corrected tests."""
    model, limit = fit.model, 1.345 * scale
    inside = (np.abs(residuals) <= limit).astype(float)
    share = np.full(len(inside), inside.mean())
    if (cells := replicated_cells(fit, 5)) is not None:  # a wider group has more of its rows pulled in
        share = (np.bincount(cells, inside).clip(min=1) / np.bincount(cells))[cells]
    correction = 1 + model.within.rank / (model.within.rank + model.df_within) * (1 - share) / share
    pulled_in = correction * residuals.clip(-limit, limit) / share
    worked = classical(Fit(model, fit.y - residuals + pulled_in))
    note = (
        f"Huber's method gave {int((1 - inside).sum())} of {len(inside)} rows less weight and dropped none. "
        "Its effects compare typical values, which are not the means where the response is skewed."
    )
    return replace(worked, method="huber", notes=[note])


def replicated_cells(fit: Fit, fewest: int) -> Codes | None:
    """Each row's combination of the factors, if every one has this many rows."""
    cells = fit.model.layout.cells(fit.model.layout.factors)
    return cells if np.bincount(cells).min() >= fewest else None


def _smooth_variances(fit: Fit, variances: Array) -> Array:
    if (cells := replicated_cells(fit, 2)) is not None:
        smooth: Array = (np.bincount(cells, variances) / np.bincount(cells))[cells]
        return smooth
    sizes = np.sqrt(variances)
    return np.asarray((sizes - Fit(fit.model, sizes).residuals).clip(min=sizes.mean() / 4) ** 2)
