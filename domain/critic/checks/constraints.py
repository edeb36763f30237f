"""Runs that are still to be made, and that a stated constraint rules out."""

import numpy as np
import pandas as pd

from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.constraints import Constraint, equalities
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, first_few, verb
from labtrio.stats.column import row_name
from labtrio.stats.matrix import Codes, Mask


def broken_constraints(study: ReviewedStudy) -> list[Finding]:
    if not study.question.constraints:
        return []
    pending, findings = _still_to_make(study), []
    for constraint in study.question.constraints:
        if rows := pending[breaks(constraint, study.table.iloc[pending])].tolist():
            which = first_few((row_name(study.table, row) for row in rows), 5)
            findings.append(
                Finding(
                    code="ruled_out",
                    severity="warning",
                    columns=list(constraint.names),
                    message=f"{counted(len(rows), 'planned run')} {verb(rows, 'breaks', 'break')} "
                    f"the constraint '{constraint}' ({which}).",
                    evidence={"count": len(rows)},
                    fix="Change those settings, or loosen the constraint.",
                )
            )
    return findings


def _still_to_make(study: ReviewedStudy) -> Codes:
    """The rows in which nothing has been measured. A run that is over is data, whatever it broke."""
    rows = study.layout.rows
    is_measured = study.table[study.question.after_treatment].iloc[rows].notna().any(axis=1).to_numpy()
    if study.y is not None:
        is_measured = is_measured | ~np.isnan(study.y)
    return np.asarray(rows[~is_measured])


def breaks(constraint: Constraint, runs: pd.DataFrame) -> Mask:
    """Which rows break it. A mixture's total is weighed, so it is judged elsewhere, with a tolerance."""
    if equalities([constraint]):
        return np.zeros(len(runs), dtype=bool)
    try:
        return constraint.excess({name: runs[name].to_numpy() for name in constraint.names}) > 0
    except (TypeError, ValueError):
        raise LabtrioError(f"the constraint '{constraint}' needs numbers where the table has text") from None
