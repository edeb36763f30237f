"""Whether there is anything to compare with: a second level of each factor, and the controls."""

import numpy as np

from labtrio.domain.critic.evidence import cross_table, level_counts
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.base import Level, comparable
from labtrio.schema.findings import Finding
from labtrio.schema.words import listed, verb
from labtrio.stats.column import Column


def constant_factors(study: ReviewedStudy) -> list[Finding]:
    layout, control = study.layout, study.question.control
    reported = [name for name, level in control.items() if code_of(layout.columns[name], level) is None]
    constant = [name for name in study.question.factors if name not in (*layout.factors, *reported)]
    if not constant:
        return []
    return [
        Finding(
            code="constant" if layout.factors else "no_control",
            severity="blocker",
            columns=constant,
            message=f"{listed(constant)} never {verb(constant, 'changes', 'change')}, "
            "so there is nothing to compare with.",
            evidence={"table": level_counts(layout.columns[constant[0]])},
            fix="Add runs at a control or at another level.",
        )
    ]


def missing_controls(study: ReviewedStudy) -> list[Finding]:
    layout, findings = study.layout, []
    blocks = [layout.columns[name] for name in layout.nuisance if name in layout.categorical]
    for name, level in study.question.control.items():
        factor = layout.columns[name]
        if (code := code_of(factor, level)) is None:
            findings.append(_no_control(study, factor, level))
            continue
        for block in blocks:
            without = np.flatnonzero(np.bincount(block.codes, factor.codes == code) == 0).tolist()
            if without:
                findings.append(_uneven_control(factor, level, block, without))
    return findings


def _no_control(study: ReviewedStudy, factor: Column, level: Level) -> Finding:
    return Finding(
        code="no_control",
        severity="warning" if factor.name in study.layout.factors else "blocker",
        columns=[factor.name],
        message=f"No run has the control, {factor.name} = {level}, so there is no baseline.",
        evidence={"table": level_counts(factor)},
        fix=f"Add runs with {factor.name} = {level} to every block.",
    )


def _uneven_control(factor: Column, level: Level, block: Column, without: list[int]) -> Finding:
    return Finding(
        code="uneven_control",
        severity="note",
        columns=[factor.name, block.name],
        message=f"{block.name} {listed(map(block.label, without))} "
        f"{verb(without, 'has', 'have')} no control run ({factor.name} = {level}).",
        evidence={"table": cross_table(factor, block)},
        fix=f"Put a control in every {block.name} where there is room.",
    )


def code_of(column: Column, level: Level) -> int | None:
    """Which level this is, however it is capitalised or the number is written."""
    wanted = comparable(level)
    return next((code for code, each in enumerate(column.levels) if comparable(each) == wanted), None)
