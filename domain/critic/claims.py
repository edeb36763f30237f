"""Whether the design has the comparisons that its conclusions need: controls, causes and ranges."""

from dataclasses import replace

import numpy as np

from labtrio.domain.critic.evidence import cross_table, level_counts
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.words import listed, verb
from labtrio.stats.column import Column
from labtrio.stats.rounding import rough

_UNDERMINING = (
    "confounded",
    "simpson",
    "run_order",
    "lost_runs",
    "after_treatment",
    "no_control",
    "constant",
)


def controls(study: ReviewedStudy) -> list[Finding]:
    layout, control, found = study.layout, study.question.control, []
    absent = [name for name, level in control.items() if _level(layout.columns[name], level) is None]
    if fixed := [name for name in study.question.factors if name not in (*layout.factors, *absent)]:
        found.append(
            Finding(
                code="constant" if layout.factors else "no_control",
                severity="blocker",
                columns=fixed,
                message=f"{listed(fixed)} never {verb(fixed, 'changes', 'change')}, "
                "so there is nothing to compare with.",
                evidence={"table": level_counts(layout.columns[fixed[0]])},
                fix="Add runs at a control or at another level.",
            )
        )
    for name, level in control.items():
        column = layout.columns[name]
        if (code := _level(column, level)) is None:
            found.append(
                Finding(
                    code="no_control",
                    severity="warning" if name in layout.factors else "blocker",
                    columns=[name],
                    message=f"No run has the control, {name} = {level}, so there is no baseline.",
                    evidence={"table": level_counts(column)},
                    fix=f"Add runs with {name} = {level} to every block.",
                )
            )
            continue
        for block in (layout.columns[each] for each in layout.nuisance if each in layout.categorical):
            bare = np.flatnonzero(np.bincount(block.codes, column.codes == code) == 0)
            if len(bare):
                found.append(
                    Finding(
                        code="uneven_control",
                        severity="note",
                        columns=[name, block.name],
                        message=f"{block.name} {listed(map(block.label, bare.tolist()))} "
                        f"{verb(bare, 'has', 'have')} no control run ({name} = {level}).",
                        evidence={"table": cross_table(column, block)},
                        fix=f"Put a control in every {block.name} where there is room.",
                    )
                )
    return found


def claims(study: ReviewedStudy, findings: list[Finding]) -> list[Finding]:
    found = [_causal(study, claim.cause, findings) for claim in study.question.claims if claim.cause]
    found += [_reach(study, claim.at) for claim in study.question.claims if claim.at]
    return [finding for finding in found if finding]


def _causal(study: ReviewedStudy, factor: str, findings: list[Finding]) -> Finding | None:
    against = [
        each
        for each in findings
        if each.severity != "note"
        and factor in each.columns
        and (each.code in _UNDERMINING or each.evidence.get("biases_main_effects"))
    ]
    others = [
        name for name in dict.fromkeys(name for each in against for name in each.columns) if name != factor
    ]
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


def _reach(study: ReviewedStudy, at: dict[str, Level]) -> Finding | None:
    columns = {name: study.layout.columns[name] for name in at}
    amounts = {name: _amount(name, at[name]) for name, column in columns.items() if not column.categorical}
    outside = [
        name for name, x in amounts.items() if not columns[name].levels[0] <= x <= columns[name].levels[-1]
    ]
    outside += [name for name in at if name not in amounts and _level(columns[name], at[name]) is None]
    covered = {
        name: listed(map(each.label, range(len(each.levels))), 12)
        if each.categorical
        else f"{each.label(0)} to {each.label(-1)}"
        for name, each in columns.items()
    }
    where = f"outside what was run ({listed(f'{name}: {covered[name]}' for name in outside)})"
    if not outside:
        outside, where = list(at), "in a combination far from any that was run"
        if not _in_a_gap(columns, at, amounts):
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


def _in_a_gap(columns: dict[str, Column], at: dict[str, Level], amounts: dict[str, float]) -> bool:
    """Inside every range, yet with far more leverage than any run has."""
    parts = []
    for name, column in columns.items():
        if name in amounts:
            parts.append(np.append(column.values, amounts[name])[:, None])
        else:
            parts.append(
                replace(column, codes=np.append(column.codes, _level(column, at[name]) or 0)).coded()
            )
    matrix = np.hstack(parts).astype(float)
    matrix = (matrix - matrix[:-1].mean(axis=0)) / np.maximum(np.ptp(matrix, axis=0), 1e-300)
    spread = matrix[:-1].T @ matrix[:-1] + 1e-9 * np.eye(matrix.shape[1])
    distances = (matrix * np.linalg.solve(spread, matrix.T).T).sum(axis=1)
    return rough(distances[-1]) > 2 * rough(distances[:-1].max())


def _amount(name: str, value: Level) -> float:
    try:
        return float(value)
    except ValueError:
        raise LabtrioError(f"claims: {name} holds numbers, and {value!r} is not one") from None


def _level(column: Column, level: Level) -> int | None:
    """Which level this is, however it is capitalised or the number is written."""

    def plain(value: object) -> object:
        try:
            return float(str(value))
        except ValueError:
            return str(value).strip().casefold()

    return next((code for code, each in enumerate(column.levels) if plain(each) == plain(level)), None)
