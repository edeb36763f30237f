"""Whether there is independent replication: true units, and degrees of freedom for error."""

from labtrio.domain.critic.associations import Association
from labtrio.domain.critic.evidence import cross_table
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.study.guessing import WHOLE_PLOT
from labtrio.schema.findings import Finding, Severity
from labtrio.schema.words import counted, listed, verb

_CLUSTERED = 0.3  # a correlation with the unit beyond chance; at less, the rows are nearly independent


def pseudoreplication(study: ReviewedStudy, clustered: list[Association]) -> list[Finding]:
    """Rows that pass for replicates but share a unit (Hurlbert 1984). In a declared split plot, a note.

    `clustered` are the factors that change within units far less often than chance would have it.
    """
    unit, whole = study.layout.unit, study.whole_unit_factors
    if not unit:
        return []
    declared = [name for name in whole if unit == WHOLE_PLOT or name in study.question.hard_to_change]
    never = [name for name in whole if name not in declared]
    seldom = [tie.factor for tie in clustered if tie.beyond_chance >= _CLUSTERED]
    findings = []
    if never or seldom:
        findings.append(_shared_units(study, never + seldom, "seldom" if seldom else "never", "warning"))
    if declared:
        findings.append(_shared_units(study, declared, "never", "note"))
    return findings


def _shared_units(study: ReviewedStudy, factors: list[str], how_often: str, severity: Severity) -> Finding:
    rows, unit = study.layout.n, study.column(str(study.layout.unit))
    return Finding(
        code="pseudoreplication",
        severity=severity,
        columns=[*factors, unit.name],
        message=f"{listed(factors)} {how_often} {verb(factors, 'changes', 'change')} within a {unit.name}, "
        f"so the {rows:,} rows are only {len(unit.levels):,} independent replicates.",
        evidence={
            "rows": rows,
            "units": len(unit.levels),
            "table": cross_table(study.column(factors[0]), unit),
        },
        fix=f"Analyse with {unit.name} as the unit, and add units, not readings.",
    )


def error_df(study: ReviewedStudy) -> list[Finding]:
    layout, model = study.layout, study.wanted_model
    whole = study.whole_unit_factors
    if whole and not model.df_between:
        units = len(model.sizes)
        return [
            Finding(
                code="no_error_df",
                severity="blocker",
                columns=[*whole, str(layout.unit)],
                message=f"The {units} values of {layout.unit} leave no degrees of freedom for error, so "
                f"{listed(whole)} cannot be told from the differences between them.",
                evidence={"rows": layout.n, "replicates": units, "df_error": 0},
                fix=f"Give each treatment at least two values of {layout.unit}.",
            )
        ]
    if model.df_within or len(whole) == len(layout.factors):
        return []
    return [
        Finding(
            code="no_error_df",
            severity="warning",
            columns=list(layout.factors),
            message=f"The model uses up all {counted(layout.n, 'run')}, so nothing is left to measure "
            "the noise and no effect can be tested.",
            evidence={"rows": layout.n, "replicates": layout.n, "df_error": 0},
            fix="Repeat a few runs, or fit fewer terms.",
        )
    ]
