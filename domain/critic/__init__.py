"""The critic's checks. `check` reads a study and gives one finding for each thing that is wrong with it."""

from labtrio.domain.critic import claims, readings, replication, results
from labtrio.domain.critic.causes import gather
from labtrio.domain.critic.confounding import describe, unexpected_reversals
from labtrio.domain.critic.probes import Ledger, Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.screening import screen
from labtrio.domain.critic.separation import alias_groups, aliases, unsupported
from labtrio.domain.critic.sequence import sequence_tests
from labtrio.domain.critic.shift import residual_shift
from labtrio.domain.critic.ties import TieTests
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed


def check(study: ReviewedStudy) -> list[Finding]:
    """Blockers first, then warnings, then notes. What could not be checked is added to `study.unchecked`."""
    findings = claims.controls(study)
    if study.layout.factors:
        findings += _design(study) + screen(study) + residual_shift(study)
    findings += readings.mixtures(study) + readings.censored_results(study)
    findings += results.adjusted_consequences(study)
    findings += claims.claims(study, findings)
    study.unchecked.extend(_blind_spots(study))
    return sorted(findings, key=lambda finding: ("blocker", "warning", "note").index(finding.severity))


def alarming(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity != "note"]


def _design(study: ReviewedStudy) -> list[Finding]:
    model, groups, ledger = study.wanted_model, alias_groups(study), Ledger()
    ties = TieTests(study, ledger)
    ties.run()
    if study.timing:
        sequence_tests(study, study.timing, ties.factors, ledger)
    results.loss_tests(study, ties.factors, ledger)
    alarms = ledger.alarms(study.layout.n if not study.whole_unit_factors else len(model.sizes))
    alarms = [probe for probe in alarms if not _within_a_mixture(study, probe)]

    exact = aliases(study, {name for group in groups for name in group.factors} | study.layout.components)
    if not groups and all(finding.severity != "blocker" for finding in exact):
        exact = unsupported(model) or exact
    aliased = {name for finding in alarming(exact) for name in finding.columns}
    causes = gather(
        study, groups, [probe for probe in alarms if probe.shape not in ("unit", "lost")], aliased
    )
    return [
        *(describe(study, cause) for cause in causes),
        *unexpected_reversals(study, causes),
        *exact,
        *replication.pseudoreplication(study, [probe for probe in alarms if probe.shape == "unit"]),
        *replication.error_df(study, model),
        *results.lost_runs(study, [probe for probe in alarms if probe.shape == "lost"]),
        *replication.power(study, model),
    ]


def _within_a_mixture(study: ReviewedStudy, probe: Probe) -> bool:
    """Components have to move against one another."""
    return any(
        mixture.weights.keys() & probe.subject and mixture.weights.keys() & probe.partners
        for mixture in study.layout.mixtures
    )


def _blind_spots(study: ReviewedStudy) -> list[str]:
    question, n = study.question, study.layout.n
    labels = [
        name
        for name in question.nuisance
        if name in study.layout.categorical and len(study.column(name).levels) == n
    ]
    labels = [name for name in labels if name not in study.plates]
    spots = {
        "Run order: no column was named, and the rows' own order is not taken for it.": not question.order,
        "Trends from block to block: the order restarts in each.": study.timing and study.timing.restarts,
        "Reversals, lost runs and shifts in the residuals: there are no results.": study.y is None,
        "Pseudoreplication: no unit was named, so each row counts as an independent run.": not question.unit,
        "Power for the effect that matters: it needs effect and sd.": not (question.effect and question.sd),
        "Controls: none was named.": not question.control,
        f"Ties to {listed(labels)}: every row has a value of its own.": labels,
        f"Partial ties: with {counted(n, 'run')}, only very strong ones stand out from chance.": n < 24,
        "Anything that was not recorded: only random assignment protects against that.": True,
    }
    return [text for text, applies in spots.items() if applies]
