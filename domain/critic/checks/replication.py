"""Whether there is independent replication: true units, and degrees of freedom for error."""

from labtrio.domain.critic.associations import Association
from labtrio.domain.critic.evidence import cross_table
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.study.guessing import STRIPS, WHOLE_PLOT
from labtrio.schema.findings import Finding, Severity
from labtrio.schema.words import counted, listed, verb
from labtrio.stats.layout import Layout

_CLUSTERED = 0.3  # a correlation with the unit beyond chance; at less, the rows are nearly independent


def pseudoreplication(study: ReviewedStudy, clustered: list[Association]) -> list[Finding]:
    """Rows that pass for replicates but share a unit (Hurlbert 1984). In a declared split plot, a note.

    `clustered` are the factors that change within units far less often than chance would have it.
    """
    unit = study.layout.unit
    findings = []
    for name, whole in _factors_by_unit(study.layout).items():
        by_design = name in (WHOLE_PLOT, *STRIPS)
        declared = [factor for factor in whole if by_design or factor in study.question.hard_to_change]
        never = [factor for factor in whole if factor not in declared]
        seldom = [tie.factor for tie in clustered if tie.beyond_chance >= _CLUSTERED and name == unit]
        if never or seldom:
            how_often = "seldom" if seldom else "never"
            findings.append(_shared_units(study, name, never + seldom, how_often, "warning"))
        if declared:
            findings.append(_shared_units(study, name, declared, "never", "note"))
    return findings


def _factors_by_unit(layout: Layout) -> dict[str, list[str]]:
    """Each unit, with the factors for which it is the largest that they never change in."""
    units = [layout.columns[unit[0]] for unit in layout.units if len(unit) == 1]
    found: dict[str, list[str]] = {}
    left = list(layout.factors)
    for unit in sorted(units, key=lambda each: len(each.levels)):
        found[unit.name] = [name for name in left if layout.constant_within(name, unit.codes)]
        left = [name for name in left if name not in found[unit.name]]
    return found


def _shared_units(
    study: ReviewedStudy, name: str, factors: list[str], how_often: str, severity: Severity
) -> Finding:
    rows, unit = study.layout.n, study.column(name)
    return Finding(
        code="pseudoreplication",
        severity=severity,
        columns=[*factors, unit.name],
        message=f"{listed(factors)} {how_often} {verb(factors, 'changes', 'change')} within one {unit.name}, "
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
        return [_unreplicated_units(layout, str(layout.unit), whole)]
    for unit, factors in _factors_by_unit(layout).items() if layout.other_units else ():
        terms = [term for term in model.factor_terms if set(term) <= set(factors)]
        if factors and sum(model.overall(term).df for term in terms) >= layout.columns[unit].width:
            return [_unreplicated_units(layout, unit, factors)]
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


def _unreplicated_units(layout: Layout, unit: str, factors: list[str]) -> Finding:
    count = len(layout.columns[unit].levels)
    return Finding(
        code="no_error_df",
        severity="blocker",
        columns=[*factors, unit],
        message=f"The {count} values of {unit} leave no degrees of freedom for error, so "
        f"{listed(factors)} cannot be told from the differences between them.",
        evidence={"rows": layout.n, "replicates": count, "df_error": 0},
        fix=f"Give each treatment at least two values of {unit}.",
    )
