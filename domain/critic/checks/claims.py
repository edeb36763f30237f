"""Whether the design can carry what is claimed from it: a cause, or a result at some setting."""

from dataclasses import replace

import numpy as np

from labtrio.domain.critic.checks.controls import code_of
from labtrio.domain.critic.evidence import cross_table, level_counts
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.words import listed
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rough

_BIASING = ("confounded", "simpson", "run_order", "lost_runs", "after_treatment", "no_control", "constant")
_FAR_LEVERAGE = 2  # times the largest among the runs


def unsupported_claims(study: ReviewedStudy, findings: list[Finding]) -> list[Finding]:
    """`findings` are those of all the other checks, on which a claim of a cause may founder."""
    claims = study.question.claims
    found = [_causal_claim(study, claim.cause, findings) for claim in claims if claim.cause]
    found += [_extrapolation(study, claim.at) for claim in claims if claim.at]
    return [finding for finding in found if finding]


def _biases(finding: Finding, factor: str) -> bool:
    is_biasing = finding.code in _BIASING or bool(finding.evidence.get("biases_main_effects"))
    return is_biasing and finding.severity != "note" and factor in finding.columns


def _causal_claim(study: ReviewedStudy, factor: str, findings: list[Finding]) -> Finding | None:
    against = [each for each in findings if _biases(each, factor)]
    others = list(dict.fromkeys(name for each in against for name in each.columns if name != factor))
    if factor in study.question.observed:
        reason = "it was observed and not assigned, so anything unrecorded may drive both"
    elif against:
        reason = f"its effect is entangled with {listed(others)}" if others else "it has no comparison"
    else:
        return None
    return Finding(
        code="causal_claim",
        severity="blocker" if any(each.severity == "blocker" for each in against) else "warning",
        columns=[factor, *others],
        message=f"These runs cannot show that {factor} causes the change: {reason}.",
        evidence={"rests_on": [each.code for each in against]},
        fix=f"Call it an association, or assign {factor} at random in new runs.",
    )


def _extrapolation(study: ReviewedStudy, at: dict[str, Level]) -> Finding | None:
    columns = {name: study.layout.columns[name] for name in at}
    covered = {name: _covered(column) for name, column in columns.items()}
    if outside := [name for name, column in columns.items() if not _is_covered(column, at[name])]:
        where = f"outside what was run ({listed(f'{name}: {covered[name]}' for name in outside)})"
    elif _is_hidden_extrapolation(columns, at):
        outside, where = list(at), "in a combination far from any that was run"
    else:
        return None
    first, *rest = (columns[name] for name in outside)
    table = cross_table(first, rest[0]) if rest else level_counts(first)
    return Finding(
        code="extrapolation",
        severity="warning",
        columns=outside,
        message=f"The claim at {listed(f'{name} = {at[name]}' for name in outside)} lies {where}.",
        evidence={"claimed": {**at}, "covered": {**covered}, "table": table},
        fix="Make runs at those settings, or keep the claim to the region that was run.",
    )


def _covered(column: Column) -> str:
    return listed(column.labels, 12) if column.categorical else f"{column.label(0)} to {column.label(-1)}"


def _is_covered(column: Column, value: Level) -> bool:
    if column.categorical:
        return code_of(column, value) is not None
    return bool(column.levels[0] <= _amount(column.name, value) <= column.levels[-1])


def _is_hidden_extrapolation(columns: dict[str, Column], at: dict[str, Level]) -> bool:
    """Inside every range, yet with far more leverage than any run has (Cook 1979)."""
    matrix = np.hstack([_with_last_row(column, at[name]) for name, column in columns.items()]).astype(float)
    matrix = (matrix - matrix[:-1].mean(axis=0)) / np.maximum(np.ptp(matrix, axis=0), 1e-300)
    runs = matrix[:-1]
    information = runs.T @ runs + 1e-9 * np.eye(matrix.shape[1])
    leverages = (matrix * np.linalg.solve(information, matrix.T).T).sum(axis=1)
    return rough(leverages[-1]) > _FAR_LEVERAGE * rough(leverages[:-1].max())


def _with_last_row(column: Column, value: Level) -> Array:
    if column.categorical:
        return replace(column, codes=np.append(column.codes, code_of(column, value) or 0)).coded()
    return np.append(column.values, _amount(column.name, value))[:, None]


def _amount(name: str, value: Level) -> float:
    try:
        return float(value)
    except ValueError:
        raise LabtrioError(f"claims: {name} holds numbers, and {value!r} is not one") from None
