"""Adjusting for a consequence of the treatment, which biases its effect (Rosenbaum 1984)."""

from pydantic import JsonValue

from labtrio.domain.critic.adjustment import compare, finished, fit_adjusted
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.study import read_study
from labtrio.schema.findings import Finding
from labtrio.schema.roles import StudyRoles
from labtrio.schema.words import listed, verb


def adjusted_consequences(study: ReviewedStudy) -> list[Finding]:
    question, table = study.question, study.table
    names = [name for name in question.after_treatment if name in (*question.nuisance, *question.factors)]
    if not names:
        return []
    factors = [name for name in study.layout.factors if name not in names]
    evidence: dict[str, JsonValue] = {}
    if factors and finished(study) and table[names].notna().any().all():
        roles = StudyRoles(factors=factors, nuisance=names, categorical=question.categorical)
        layout = read_study(table, roles, question.response).finished
        adjusted = fit_adjusted(layout, layout.nuisance)
        change = compare(study, factors[0], fit_adjusted(layout, ()), adjusted)
        evidence = change.evidence() if change else {}
    return [
        Finding(
            code="after_treatment",
            severity="warning",
            columns=[*factors, *names],
            message=f"{listed(names)} {verb(names, 'is', 'are')} measured after treatment, so adjusting for "
            f"{verb(names, 'it', 'them')} can remove part of the effect or invent one.",
            evidence=evidence,
            fix=f"Leave {listed(names)} out of the model, or make {verb(names, 'it', 'each')} a response.",
        )
    ]
