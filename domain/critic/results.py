"""Checks that need results: lost runs, and adjusting for a consequence."""

import numpy as np
from pydantic import JsonValue

from labtrio.domain.critic.effects import compare, finished, fit_adjusted
from labtrio.domain.critic.evidence import cross_table, level_counts
from labtrio.domain.critic.overlap import Overlap, Part
from labtrio.domain.critic.probes import Ledger, Pair, Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.ties import coded_parts, one
from labtrio.domain.study import read_study
from labtrio.schema.findings import Finding
from labtrio.schema.roles import StudyRoles
from labtrio.schema.words import counted, listed, verb
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array


def _lost(study: ReviewedStudy) -> Column:
    kept = np.isin(study.planned.rows, study.layout.rows)
    return Column("result", (~kept).astype(np.intp), np.array(["present", "lost"], dtype=object), True)


def loss_tests(study: ReviewedStudy, factors: list[str], ledger: Ledger) -> None:
    planned = study.planned
    if planned.n == study.layout.n:
        return
    # A factor that is left with one level has lost the most.
    for name in [*factors, *(each for each in planned.factors if each not in study.layout.factors)]:
        column = planned.columns[name]
        if len(column.levels) > 1:
            units = planned.columns[planned.unit].codes if planned.unit else None
            cells = units if units is not None and planned.constant_within(name, units) else None
            parts: dict[Part, Array] = {
                0: _lost(study).coded(),
                **coded_parts(column, not column.categorical),
            }
            pairs = [
                Pair("lost", one(part), one(0), (name,), ())
                for part in (name, (name, "bend"))
                if part in parts
            ]
            ledger.test(Overlap(parts, map(one, parts), cells, None), pairs)


def lost_runs(study: ReviewedStudy, alarms: list[Probe]) -> list[Finding]:
    if not (lost := study.planned.n - study.layout.n):
        return []
    response = str(study.question.response)
    gone = f"{lost:,} of {counted(study.planned.n, 'run')} {'has' if lost == 1 else 'have'} no result"
    if not (factors := list(dict.fromkeys(probe.subject[0] for probe in alarms if probe.excess >= 0.05))):
        message = f"{gone}, with no clear link to a factor."
        return [
            Finding(
                code="missing",
                severity="note",
                columns=[response],
                evidence={"table": level_counts(_lost(study))},
                message=message,
                fix="Record why.",
            )
        ]
    table = cross_table(_lost(study), study.planned.columns[factors[0]])
    return [
        Finding(
            code="lost_runs",
            severity="warning",
            columns=[*factors, response],
            message=f"{gone}, and the losses follow {listed(factors)}, so the rest are a biased sample.",
            evidence={"correlation": alarms[0].strength, "p": alarms[0].p, "table": table},
            fix="Find out why, report the loss as a result of its own, and repeat them in a new block.",
        )
    ]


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
