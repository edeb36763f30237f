"""Attrition: whether the runs that were lost follow a factor, which leaves a biased sample."""

import numpy as np

from labtrio.domain.critic.associations import Association, Family, Test
from labtrio.domain.critic.canonical import Canonical, main_effects
from labtrio.domain.critic.coding import Part, coded_parts
from labtrio.domain.critic.evidence import cross_table, level_counts
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array

_SLIGHT = 0.05  # half of that for other ties, since a few selective losses bias much
_LOST: Part = ("result", "lost")


def _fates(study: ReviewedStudy) -> Column:
    is_lost = ~np.isin(study.planned.rows, study.layout.rows)
    return Column("result", is_lost.astype(np.intp), np.array(["present", "lost"], dtype=object), True)


def add_loss_tests(study: ReviewedStudy, factors: list[str], family: Family) -> None:
    planned = study.planned
    if planned.n == study.layout.n:
        return
    family.stakes["lost"] = 1 - study.layout.n / planned.n
    left_with_one_level = [name for name in planned.factors if name not in study.layout.factors]
    for name in [*factors, *left_with_one_level]:
        if len(planned.columns[name].levels) > 1:
            _test_losses(study, planned.columns[name], family)


def _test_losses(study: ReviewedStudy, factor: Column, family: Family) -> None:
    """Losses may rise along the factor, or lie at both its ends."""
    planned, name = study.planned, factor.name
    units = planned.columns[planned.unit].codes if planned.unit else None
    if units is not None and not planned.constant_within(name, units):
        units = None
    parts: dict[Part, Array] = {_LOST: _fates(study).coded(), **coded_parts(factor, not factor.categorical)}
    tested = [part for part in (name, (name, "bend")) if part in parts]
    tests = [Test("lost", main_effects(part), main_effects(_LOST), (name,), ()) for part in tested]
    family.test(Canonical(parts, map(main_effects, parts), units), tests)


def lost_runs(study: ReviewedStudy, ties: list[Association]) -> list[Finding]:
    if not (lost := study.planned.n - study.layout.n):
        return []
    response = str(study.question.response)
    gone = f"{lost:,} of {counted(study.planned.n, 'run')} {'has' if lost == 1 else 'have'} no result"
    factors = list(dict.fromkeys(tie.factor for tie in ties if tie.beyond_chance >= _SLIGHT))
    if not factors:
        return [
            Finding(
                code="missing",
                severity="note",
                columns=[response],
                message=f"{gone}, with no clear link to a factor.",
                evidence={"table": level_counts(_fates(study))},
                fix="Record why.",
            )
        ]
    table = cross_table(_fates(study), study.planned.columns[factors[0]])
    return [
        Finding(
            code="lost_runs",
            severity="warning",
            columns=[*factors, response],
            message=f"{gone}, and the losses follow {listed(factors)}, so the rest are a biased sample.",
            evidence={"correlation": ties[0].correlation, "p": ties[0].p, "table": table},
            fix="Find out why, report the loss as a result of its own, and repeat them in a new block.",
        )
    ]
