"""Repeated measures whose levels are not equally correlated, as near times are more alike than far ones."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from labtrio.stats.anova import Fit
from labtrio.stats.fitted import Amended, Fitted, Tested
from labtrio.stats.matrix import Array
from labtrio.stats.strata import inner_terms
from labtrio.stats.terms import Term

SPHERICAL = 0.9  # an epsilon above this moves the error rate too little to matter
_CLEARLY_NOT_SPHERICAL = 0.75  # Huynh and Feldt's own limit for their milder correction
_NEARLY_COMPLETE = 0.7  # the share of a term's levels that a unit has to meet, on average
_MOST_CELLS = 20_000_000  # rows times the quantities that are estimated at once


@dataclass(frozen=True)
class _Stratum:
    """`units` counts the units by what they say of the `inner` term, and `df` is what the terms leave."""

    inner: Term
    units: float
    df: float
    epsilon: float


class Sphericity(Amended):
    """Tests with both df times epsilon, and a variance of its own for each pair of levels.

    `within` is the fit within units. Only terms that hold one of the `repeated` factors are corrected.
    """

    def __init__(self, base: Fitted, within: Fit, repeated: Collection[str]) -> None:
        super().__init__(base)
        self._within = within
        self._strata: dict[Term, _Stratum] = {}
        self.epsilons: dict[Term, float] = {}
        for inner, terms in inner_terms(self.model, (str(self.model.layout.unit),)).items():
            if set(inner) & set(repeated) and (stratum := self._stratum(inner, terms)):
                self.epsilons[inner] = stratum.epsilon
                self._strata |= dict.fromkeys(terms if stratum.epsilon < SPHERICAL else (), stratum)

    def test(self, term: Term) -> Tested:
        tested, stratum = self.base.test(term), self._strata.get(term)
        if not stratum or tested.F is None:
            return tested
        p = fdtrc(tested.df * stratum.epsilon, tested.df_error * stratum.epsilon, tested.F)
        return replace(tested, p=float(p), note=f"p is for both df times {stratum.epsilon:.2f} (sphericity)")

    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        errors, df = self.base.errors(rows, term)
        if not term or not (stratum := self._strata.get(term)):
            return errors, df
        if term != stratum.inner or len(rows) * self.model.layout.n > _MOST_CELLS:
            return errors, df * stratum.epsilon
        departures = self._departures(self.model.row_weights(rows))
        if rows[:, 0].any():  # a mean also moves with each unit's own level
            assert self.model.absorbed
            levels = self.model.group_means(self._within.y - self.model.times(self.coefficients))
            departures += np.outer(rows[:, 0], levels / len(levels))
        own = np.sqrt((departures**2).sum(axis=1) * stratum.units / stratum.df)
        return own, np.full(len(rows), stratum.df)

    def _departures(self, weights: Array) -> Array:
        """How far each unit's part in each estimate lies from the fit."""
        assert self.model.absorbed
        units, residuals = self.model.absorbed.codes, self._within.residuals
        return np.array([np.bincount(units, column * residuals) for column in weights.T])

    def _stratum(self, inner: Term, terms: list[Term]) -> _Stratum | None:
        model, df = self.model, self._within.adjusted(inner).df
        levels_met = (model.layout.cells([str(model.layout.unit), *inner]).max() + 1) / len(model.sizes)
        complete = levels_met >= _NEARLY_COMPLETE * (model.layout.cells(inner).max() + 1)
        if df < 2 or not complete or df * model.layout.n > _MOST_CELLS:
            return None
        assert model.absorbed
        weights = model.row_weights(self._within.hypothesis(inner))
        shares = np.bincount(model.absorbed.codes, (weights**2).sum(axis=1)) / df
        units = round(float(1 / (shares @ shares)), 9)  # Kish's effective number
        df_units = units - sum(self._within.adjusted(term).df for term in terms) / df
        departures = self._departures(weights)
        spread = departures @ departures.T
        if df_units < 2 or np.trace(spread) <= 1e-12 * self._within.ms_within:
            return None
        return _Stratum(inner, units, df_units, _epsilon(spread, df_units))


def _epsilon(spread: Array, df_units: float) -> float:
    """Greenhouse and Geisser's where sphericity clearly fails; else Huynh and Feldt's, which is milder."""
    df = len(spread)
    effective_df = float(np.trace(spread) ** 2 / (spread**2).sum())
    if df_units <= effective_df * (1 + 1e-9):
        return 1.0
    greenhouse_geisser = effective_df / df
    huynh_feldt = ((df_units + 1) * effective_df - 2) / (df_units - effective_df) / df
    if greenhouse_geisser < _CLEARLY_NOT_SPHERICAL and huynh_feldt < SPHERICAL:
        return greenhouse_geisser
    return float(np.clip(huynh_feldt, 1 / df, 1))
