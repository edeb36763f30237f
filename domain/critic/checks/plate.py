"""Edge effects and gradients, in a table that says which well each result came from."""

import re

import numpy as np

from labtrio.domain.critic.adjustment import finished
from labtrio.domain.critic.plate_effects import FEWEST_DF, plate_effects
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.wells import FEWEST_WELLS
from labtrio.formats.wells import Well, patterns_of, plate_size, wells_of
from labtrio.schema.findings import Finding
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Codes

_NAMES_WELLS = re.compile(r"well|position", re.IGNORECASE)
_MOST_COVARIATES = 100
_FEW_LEVELS = 12  # a number with no more levels than this may have any shape
_ORDERLY = 0.5  # a layout whose factors explain more of a well's row or column was not left to chance


def edge_and_gradient(study: ReviewedStudy) -> list[Finding]:
    """Replicates show them in any layout. Without replicates, only a shuffled layout can."""
    spare = (name for name in study.spare if _NAMES_WELLS.search(name))
    name = next(iter([*study.plates, *spare]), None)
    if not name or not (layout := finished(study)):
        return []
    wells = wells_of(study.table[name].iloc[layout.rows].astype(str).str.strip().fillna(""))
    if len(set(wells)) < FEWEST_WELLS:
        return []
    groups, covariates = _contents(study, layout, name, wells)
    if groups is None or covariates.shape[1] > _MOST_COVARIATES:
        study.unchecked.append("Edge effects and gradients: they need replicate wells, or a shuffled layout.")
        return []
    response = str(study.question.response)
    found = plate_effects(wells, plate_size(wells), np.asarray(layout.y), groups, covariates, response, name)
    return [each.but(evidence=each.evidence | {"plate": dict(found.residuals)}) for each in found.findings]


def _contents(
    study: ReviewedStudy, layout: Layout, name: str, wells: list[Well]
) -> tuple[Codes | None, Array]:
    """The groups of replicates, and what else is allowed for."""
    others = [layout.columns[each] for each in layout.nuisance if each != name]
    others += [
        Column.of(each, study.table[each].iloc[layout.rows].astype(str).fillna("").to_numpy(), True)
        for each in study.spare
        if each.casefold().startswith("plate") and each != name
    ]
    unit = [layout.unit] if layout.unit and layout.unit != name else []
    groups = layout.cells([*layout.factors, *unit])
    if layout.n - (groups.max() + 1) >= FEWEST_DF:
        return groups, _coded(others, layout.n, curved=False)
    factors = _coded([layout.columns[each] for each in layout.factors], layout.n, curved=True)
    if unit or factors.shape[1] > min(_MOST_COVARIATES, layout.n / 3) or _is_orderly(factors, wells):
        return None, factors
    return np.zeros_like(groups), np.hstack([factors, _coded(others, layout.n, curved=False)])


def _coded(columns: list[Column], rows: int, curved: bool) -> Array:
    parts = [np.zeros((rows, 0))]
    for column in columns:
        if column.categorical or (curved and len(column.levels) <= _FEW_LEVELS):
            parts.append(column.codes[:, None] == np.arange(1, min(len(column.levels), _MOST_COVARIATES + 2)))
        else:
            standard = (column.values - column.values.mean()) / (column.values.std() or 1)
            parts.append(standard[:, None] ** np.arange(1, 2 + curved))
    return np.hstack(parts)


def _is_orderly(factors: Array, wells: list[Well]) -> bool:
    """In such a layout an interaction or a curve would pass for a pattern of the plate."""
    patterns = patterns_of(wells, plate_size(wells))
    places = np.column_stack([patterns["rows"], patterns["columns"]])
    matrix = np.column_stack([np.ones(len(wells)), factors])
    left = places - matrix @ np.linalg.lstsq(matrix, places)[0]
    return bool((left.var(axis=0) < (1 - _ORDERLY) * places.var(axis=0)).any())
