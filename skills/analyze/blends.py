"""What a mixture model says of each component on its own."""

import numpy as np

from labtrio.schema.base import Interval
from labtrio.skills.analyze.surface import predicted
from labtrio.stats.anova import Fit
from labtrio.stats.matrix import Array, term_columns
from labtrio.stats.mixture import Mixture

_NEAR_PURE = 0.6  # a component that never had this share of a blend is too far from pure to be predicted so
_ROWS_TO_AVERAGE = 4000


def pure_components(fit: Fit) -> dict[str, Interval]:
    """The response with one component alone, which is Scheffé's coefficient, averaged over all else."""
    model, found = fit.model, {}
    gram = model.total if model.between_terms else model.within
    for mixture in model.layout.mixtures:
        for name, weight in mixture.weights.items():
            largest = weight * model.layout.columns[name].levels[-1]
            if min(mixture.weights.values()) < 0 or not 0 < _NEAR_PURE * mixture.total <= largest:
                continue
            step = _step_to_pure(fit, mixture, name)
            estimable = np.allclose(step @ gram.inverse @ gram.products, step, atol=1e-6)
            if estimable and (df := fit.test((name,)).df_error):
                found[name] = predicted(fit, step, df)
    return found


def _step_to_pure(fit: Fit, mixture: Mixture, pure: str) -> Array:
    """How the mean of each of the model's columns changes, if every run has only this component."""
    model, layout = fit.model, fit.model.layout
    rows = slice(None, None, layout.n // _ROWS_TO_AVERAGE + 1)
    as_run = {name: layout.columns[name].coded(rows) for name in layout.factors}
    alone = dict(as_run)
    for name, weight in mixture.weights.items():
        column = layout.columns[name]
        amount = mixture.total / weight if name == pure else 0.0
        alone[name] = np.full_like(as_run[name], (amount - column.middle) / column.half_range)
    step = np.zeros(model.width)
    for term in model.factor_terms:
        step[model.spans[term]] = (term_columns(term, alone) - term_columns(term, as_run)).mean(axis=0)
    return step
