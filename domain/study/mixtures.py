"""Which factors form a mixture: by a stated equality, or because their sum never changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from labtrio.schema.constraints import Constraint, equalities
from labtrio.schema.roles import Roles
from labtrio.schema.words import listed
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout, lay_out
from labtrio.stats.matrix import Array, Mask
from labtrio.stats.mixture import Mixture

_WEIGHING = 0.05  # a row further than this share from its total was mistyped, or is another recipe
_USUAL_TOTALS = (1.0, 100.0)
# The scatter of the totals, as a share of a typical component's range. More is forgiven around a round total.
_SCATTER, _SCATTER_IF_ROUND = 0.015, 0.05
_FEWEST_ON_TOTAL = 0.8  # as a share of the rows, where nobody has said that they are a mixture
_ROWS_TO_SEARCH = 2000


def with_mixtures(layout: Layout, constraints: Sequence[Constraint]) -> tuple[Layout, dict[int, str]]:
    """The layout with each blend scaled to its total, and why the rows far from that total are left out."""
    amounts = [name for name in layout.factors if name not in layout.categorical]
    free = [name for name in amounts if layout.columns[name].half_range]
    mixtures = []
    for mixture in (*_stated(layout, constraints, amounts), *_found(layout, free)):
        if set(mixture.weights) <= set(free):
            mixtures.append(mixture)
            free = [name for name in free if name not in mixture.weights]
    off_total: dict[int, str] = {}
    for mixture in mixtures:
        totals = _totals(layout, mixture)
        fits = _on_total(layout, mixture)
        for row, total in zip(layout.rows[~fits].tolist(), totals[~fits], strict=True):
            off_total[row] = f"{listed(mixture.weights)} add up to {total:.4g}, not {mixture.total:.4g}"
        layout = _scaled(layout if fits.all() else layout.take(np.flatnonzero(fits)), mixture)
    return replace(layout, mixtures=tuple(mixtures)), off_total


def components_among(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of these columns that add up to a constant, and so were set, however many values they have."""
    amounts = [name for name in names if table[name].dtype.kind in "iuf" and np.isfinite(table[name]).all()]
    amounts = [name for name in amounts if table[name].nunique() > 1]
    if len(amounts) < 2:
        return []
    layout, _ = with_mixtures(lay_out(table, Roles(factors=amounts)), ())
    return [name for name in amounts if name in layout.components]


def _stated(layout: Layout, constraints: Sequence[Constraint], amounts: list[str]) -> Iterator[Mixture]:
    """A component that never changes only lowers the total that the others share."""
    for constraint in equalities(constraints):
        if not set(constraint.terms) <= set(amounts):
            continue
        weights, total = {}, constraint.limits[0]
        for name in filter(constraint.terms.get, amounts):
            if layout.columns[name].half_range:
                weights[name] = constraint.terms[name]
            else:
                total -= constraint.terms[name] * layout.columns[name].middle
        if len(weights) > 1 and _on_total(layout, Mixture(weights, total)).mean() >= 0.5:
            yield Mixture(weights, total)


def _found(layout: Layout, names: list[str]) -> Iterator[Mixture]:
    """Regressed on the other factors, a component has a slope of -1 on each of its fellows."""
    names = [name for name in names if layout.columns[name].levels[0] >= 0]
    if len(names) < 2:
        return
    values = np.column_stack([layout.columns[name].values[:_ROWS_TO_SEARCH] for name in names])
    sizes = np.array([layout.columns[name].half_range for name in names])
    scaled = (values - values.mean(axis=0)) / sizes
    precision = np.linalg.inv(scaled.T @ scaled + 1e-8 * np.eye(len(names)))
    minus_slopes = precision / precision.diagonal()[:, None] * (sizes[:, None] / sizes)
    groups = [tuple(np.compress(np.abs(row - 1) < 0.5, names).tolist()) for row in minus_slopes]
    for group in dict.fromkeys([*sorted(groups, key=len, reverse=True), tuple(names)]):
        if 2 <= len(group) <= layout.n and (mixture := _as_mixture(layout, group)):
            yield mixture


def _as_mixture(layout: Layout, names: Sequence[str]) -> Mixture | None:
    columns = [layout.columns[name] for name in names]
    totals = np.sum([column.values for column in columns], axis=0)
    middle = float(np.median(totals))
    round_total = float(f"{middle:.1g}")
    is_round = abs(middle - round_total) <= 0.01 * middle
    mixture = Mixture(dict.fromkeys(names, 1.0), round_total if is_round else middle)
    fits = _on_total(layout, mixture)
    if fits.mean() < _FEWEST_ON_TOTAL or middle <= 0:
        return None
    typical_range = 2 * np.median([column.half_range for column in columns])
    if totals[fits].std() > typical_range * (_SCATTER_IF_ROUND if is_round else _SCATTER):
        return None
    # Two settings that are merely confounded also have a constant sum, as do most rows of a two-level array.
    graded = any(len(column.levels) > 2 for column in columns)
    signs = [graded, mixture.total in _USUAL_TOTALS, len(names) > 2 and bool(fits.all())]
    return mixture if sum(signs) >= 2 else None


def _totals(layout: Layout, mixture: Mixture) -> Array:
    parts = [weight * layout.columns[name].values for name, weight in mixture.weights.items()]
    return np.asarray(np.sum(parts, axis=0))


def _is_weighed(mixture: Mixture) -> bool:
    """Whether the components are shares of a whole, which can be scaled to it."""
    return mixture.total > 0 and min(mixture.weights.values()) > 0


def _on_total(layout: Layout, mixture: Mixture) -> Mask:
    rounding = 1e-9 * max(layout.columns[name].half_range for name in mixture.weights)
    tolerance = _WEIGHING * mixture.total if _is_weighed(mixture) else rounding
    return np.abs(_totals(layout, mixture) - mixture.total) <= tolerance


def _scaled(layout: Layout, mixture: Mixture) -> Layout:
    """Weighing scatter in the total would otherwise pass for a factor with an absurd effect."""
    if not _is_weighed(mixture):
        return layout
    scale = (mixture.total / _totals(layout, mixture)).round(12)
    columns = {name: Column.of(name, layout.columns[name].values * scale, False) for name in mixture.weights}
    return replace(layout, columns=layout.columns | columns)
