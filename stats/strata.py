"""The error strata within units: an effect is judged by how that very effect varies from unit to unit.

With complete data these are the strata of R's `aov(... + Error(unit / (A * B)))`.
"""

from dataclasses import dataclass

import numpy as np

from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.terms import Term

_MOST_CELLS = 20_000_000  # rows times coefficients
_NEARLY_COMPLETE = 0.7  # the share of the conditions that a unit has to meet, on average


@dataclass(frozen=True)
class Stratum:
    """The `terms` that are made of `inner`, whose factors change within units, and of factors that do not.

    `weights` gives each row's part in the scores of `inner`. `units` counts the units by what they say of
    it, and `df_units` is what the terms leave of them. `is_residual` says that the stratum cannot be told
    from the residual, as with one reading of each level in each unit.
    """

    inner: Term
    terms: list[Term]
    weights: Array
    units: float
    df_units: float
    is_residual: bool

    @property
    def df_error(self) -> float:
        return self.df_units * int(self.weights.shape[1])


def row_weights(model: Model, basis: Array) -> Array:
    """Each row's weight in each of a term's scores."""
    return np.column_stack([model.centred(column) for column in model.times(basis).T])


def strata_within_units(model: Model) -> list[Stratum]:
    """Empty unless a unit has rows enough to show the effects by itself."""
    layout = model.layout
    if not model.has_units:
        return []
    steady = layout.whole_unit_factors
    families: dict[Term, list[Term]] = {}
    for term in model.factor_terms:
        if term not in model.between_terms and model.adjusted(term).df:
            families.setdefault(tuple(name for name in term if name not in steady), []).append(term)
    conditions = layout.cells(name for name in layout.factors if name not in steady).max() + 1
    coefficients = 1 + layout.width(families)
    rows_per_unit = model.sizes.mean()
    if rows_per_unit < min(_NEARLY_COMPLETE * conditions, 2 * coefficients):
        return []
    if coefficients * layout.n > _MOST_CELLS:
        return []
    strata = [_stratum(model, inner, terms) for inner, terms in families.items() if inner in terms]
    return [stratum for stratum in strata if stratum.df_units >= 1]


def _stratum(model: Model, inner: Term, terms: list[Term]) -> Stratum:
    assert model.absorbed
    weights = row_weights(model, model.adjusted(inner).basis)
    df = weights.shape[1]
    shares = np.bincount(model.absorbed.codes, (weights**2).sum(axis=1)) / df
    units = round(float(1 / (shares @ shares)), 9)  # Kish's effective number
    used = sum(model.adjusted(term).df for term in terms) / df
    is_residual = (np.count_nonzero(shares > 1e-12) - used) * df >= model.df_within
    return Stratum(inner, terms, weights, units, units - used, bool(is_residual))
