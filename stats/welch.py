"""Tests that hold their error rate where groups have unequal variances."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from labtrio.stats.anova import Fit
from labtrio.stats.fitted import Amended, Tested
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term
from labtrio.stats.variances import moderated, too_small_for_welch

_MOST_CELLS = 20_000_000  # rows times the quantities that are estimated at once
_MOST_TIED_ROWS = 200  # with more, the ties between residuals hardly change the df
_FEWEST_FOR_INTERACTION = 3  # df in each cell, for an interaction of several df to be corrected


@dataclass(frozen=True)
class _RowVariances:
    """`own` is each row's estimate of its variance (HC2), which rests on `df` degrees of freedom.

    `smooth` leans on the row's neighbours, and says how far that estimate can be off.
    """

    own: Array
    smooth: Array
    df: Array


class Welch(Amended):
    """HC2 standard errors with Welch-James degrees of freedom.

    For two groups this is Welch's t test, and for several it is Welch's ANOVA with Games-Howell pairs.
    With `moderate`, the variances of small groups are drawn towards one another first.
    """

    def __init__(self, fit: Fit, moderate: bool = True) -> None:
        super().__init__(fit)
        self._fit, self._moderate = fit, moderate
        self._free = 1 - fit.model.leverages()
        pinned = self._free < 1e-8  # a row that is fitted exactly says nothing of its own variance
        df = np.where(pinned, 1, self._free)
        own = np.where(pinned, fit.ms_within, fit.residuals**2 / df)
        self._rows = _RowVariances(own, _smooth_variances(fit, own), df)
        self._ties: Array | None = None
        if fit.model.layout.n <= _MOST_TIED_ROWS and not fit.model.absorbed:
            hat = fit.model.row_weights(fit.model.matrix())
            self._ties = (np.eye(len(hat)) - hat) ** 2 + np.diag(pinned)
        self._chosen: dict[Term | None, _RowVariances | str] = {None: self._rows}

    def test(self, term: Term) -> Tested:
        """Johansen's (1980) form of the test, for any term of a linear model."""
        pooled = self.base.test(term)
        if pooled.p is None:
            return pooled
        if isinstance(variances := self._variances(term), str):
            return replace(pooled, note=f"by the classical test, since {variances}")
        weights, scores, df = self.model.row_weights(self.hypothesis(term)), self._fit.scores(term), pooled.df
        reach = ((weights @ np.linalg.pinv((weights.T * variances.smooth) @ weights)) * weights).sum(axis=1)
        unsure = float(self._doubt(reach[:, None], variances)[0])
        wald = float(scores @ np.linalg.solve((weights.T * variances.own) @ weights, scores))
        df_error = float(np.clip((df + 2) * df / (3 * unsure), 1, self.model.df_within))
        ratio = wald / (df + 2 * unsure * (df - 1) / (df + 2))
        return replace(pooled, F=ratio, p=float(fdtrc(df, df_error, ratio)), df_error=df_error)

    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        if not self._fit.ms_within or isinstance(variances := self._variances(term), str):
            return self.base.errors(rows, term)
        errors, df = np.zeros((2, len(rows)))
        step = max(_MOST_CELLS // self.model.layout.n, 1)
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            squares = self.model.row_weights(rows[some]) ** 2
            errors[some] = np.sqrt(variances.own @ squares)
            shares = squares / np.maximum(variances.smooth @ squares, 1e-300)
            df[some] = 1 / np.maximum(self._doubt(shares, variances), 1e-300)  # Satterthwaite's
        return errors, df.clip(1, self.model.df_within)

    def _doubt(self, shares: Array, variances: _RowVariances) -> Array:
        """One over the df of each variance, of which a column has the rows' `shares`.

        This is Bell and McCaffrey's (2002) sum over pairs of residuals, or for many rows its upper bound.
        """
        parts = shares * (variances.smooth / variances.df)[:, None]
        tied = variances.df[:, None] * parts if self._ties is None else self._ties @ parts
        return np.asarray((parts * tied).sum(axis=0))

    def _variances(self, term: Term | None) -> _RowVariances | str:
        """The variances to use for this term, or why its groups cannot give their own."""
        if term and term not in self._chosen:
            self._chosen[term] = self._choose(term)
        return self._chosen[term]

    def _choose(self, term: Term) -> _RowVariances | str:
        if not 0 < self.adjusted(term).df * self.model.layout.n <= _MOST_CELLS:
            return "it has too many levels to correct"
        variances = self._for_small_groups(term) if self._moderate else self._rows
        if variances is None:
            return "its cells are too small to correct"
        weights = self.model.row_weights(self.hypothesis(term))
        if np.linalg.eigvalsh((weights.T * variances.own) @ weights)[0] <= 1e-12 * self._fit.ms_within:
            return "some groups do not vary at all"
        return variances

    def _for_small_groups(self, term: Term) -> _RowVariances | None:
        layout = self.model.layout
        if layout.width([term]) == 1 and (len(term) > 1 or len(layout.columns[term[0]].levels) > 2):
            return self._rows
        groups = layout.cells(name for name in term if name in layout.categorical or len(term) == 1)
        df = np.bincount(groups, self._free).astype(float)
        if len(term) > 1:
            return self._rows if df.min() >= _FEWEST_FOR_INTERACTION - 1e-6 else None
        if not too_small_for_welch(df + 1e-6):
            return self._rows
        variances = moderated(np.bincount(groups, self._fit.residuals**2) / df.clip(min=1e-8), df)[groups]
        return _RowVariances(variances, variances, self._rows.df)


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
