"""The model for a definitive screening design, after Jones and Nachtsheim (2017).

Its runs come in mirrored pairs. Differences within pairs hold the main effects, and sums hold the curves and
interactions. So the factors that matter can be picked from the one without spoiling the tests of the other.
"""

from dataclasses import replace

import numpy as np

from labtrio.stats.anova import Fit
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import model_terms

_ACTIVE_P = 0.1  # lenient, since few df are left for this error
_FEWEST_DF = 3
_MOST_RUNS = 250
_PAIR = "\0pair"  # a name that no table has


def screening_model(layout: Layout, y: Array) -> tuple[Model, list[str]] | None:
    """All main effects and a quadratic in the strongest factors, with their names; else None."""
    if (pairs := _mirrored_pairs(layout)) is None:
        return None
    mains = model_terms(layout.factors, "main")
    paired = replace(
        layout, columns=layout.columns | {_PAIR: Column.of(_PAIR, pairs, True)}, nuisance=(_PAIR,)
    )
    fit = Fit(Model(paired, mains), y)
    fit = fit if fit.model.df_within else Fit(Model(layout, mains), y)
    tested = {name: fit.test((name,)).p for name in layout.factors}
    p = {name: each for name, each in tested.items() if each is not None and each < _ACTIVE_P}
    ranked = sorted(p, key=p.__getitem__)
    straight = [name for name in layout.factors if len(layout.columns[name].levels) < 3]
    for count in range(len(ranked), 0, -1):
        active = [name for name in layout.factors if name in ranked[:count]]
        terms = [*mains, *model_terms(active, "quadratic", straight)[count:]]
        if len(terms) + _FEWEST_DF < layout.n and not (model := Model(layout, terms)).shortfalls:
            return model, active
    return None


def _mirrored_pairs(layout: Layout) -> Codes | None:
    """A number for each run and its mirror image, if all have one and the numbers are set at three levels."""
    columns = [layout.columns[name] for name in layout.factors]
    counts = {len(column.levels) for column in columns}
    suits = {3} <= counts <= {2, 3} and all(column.width == 1 for column in columns)
    if not suits or layout.n > _MOST_RUNS or layout.groupings:
        return None
    signs = np.column_stack([2 * column.codes // (len(column.levels) - 1) - 1 for column in columns])
    if sorted(signs.tolist()) != sorted((-signs).tolist()):
        return None
    leading = signs[np.arange(layout.n), (signs != 0).argmax(axis=1)]
    return np.unique(signs * leading[:, None], axis=0, return_inverse=True)[1]
