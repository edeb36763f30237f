"""The critic. `check` reads a study and gives one finding for each thing that is wrong with it.

To add a check, write a function from the study to its findings under `checks/`, and list it in `CHECKS`.
"""

from collections.abc import Callable

from labtrio.domain.critic.associations import Family
from labtrio.domain.critic.balance import BalanceTests
from labtrio.domain.critic.checks.after_treatment import adjusted_consequences
from labtrio.domain.critic.checks.change_point import residual_shift
from labtrio.domain.critic.checks.claims import unsupported_claims
from labtrio.domain.critic.checks.confounding import confounding
from labtrio.domain.critic.checks.constraints import broken_constraints
from labtrio.domain.critic.checks.controls import constant_factors, missing_controls
from labtrio.domain.critic.checks.lost_runs import add_loss_tests, lost_runs
from labtrio.domain.critic.checks.plate import edge_and_gradient
from labtrio.domain.critic.checks.power import power
from labtrio.domain.critic.checks.readings import censored_results, mixtures
from labtrio.domain.critic.checks.replication import error_df, pseudoreplication
from labtrio.domain.critic.checks.spare_columns import tied_spare_columns
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.run_order import add_order_tests
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed

Check = Callable[[ReviewedStudy], list[Finding]]
_SEVERITIES = ("blocker", "warning", "note")
_FEW_RUNS = 24  # the benchmark finds many ties of correlation 0.6 at 32 runs, and few at 16


def failed_randomisation(study: ReviewedStudy) -> list[Finding]:
    """The checks that compare the runs with a random assignment, and so share one false alarm rate."""
    family = Family()
    balance = BalanceTests(study)
    balance.add_to(family)
    add_order_tests(study, balance.factors, family)
    add_loss_tests(study, balance.factors, family)
    replicates = len(study.wanted_model.sizes) if study.whole_unit_factors else study.layout.n
    significant = family.significant(replicates)
    return [
        *confounding(study, [each for each in significant if each.pattern not in ("unit", "lost")]),
        *pseudoreplication(study, [each for each in significant if each.pattern == "unit"]),
        *lost_runs(study, [each for each in significant if each.pattern == "lost"]),
    ]


CHECKS: tuple[Check, ...] = (
    failed_randomisation,
    broken_constraints,
    error_df,
    power,
    tied_spare_columns,
    residual_shift,
    edge_and_gradient,
    mixtures,
    censored_results,
    adjusted_consequences,
)
"""Each may take it that some factor varies."""


def check(study: ReviewedStudy) -> list[Finding]:
    """Blockers first, then warnings, then notes. What could not be checked is added to `study.unchecked`."""
    findings = constant_factors(study) + missing_controls(study)
    if study.layout.factors:
        for each in CHECKS:
            findings += each(study)
    findings += unsupported_claims(study, findings)
    study.unchecked.extend(_blind_spots(study))
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def alarming(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity != "note"]


def _blind_spots(study: ReviewedStudy) -> list[str]:
    question, n = study.question, study.layout.n
    groupings = [name for name in question.nuisance if name in study.layout.categorical - study.plates.keys()]
    row_labels = [name for name in groupings if len(study.column(name).levels) == n]
    has_power = question.effect and question.states_noise
    spots = {
        "Run order: no column was named, and the rows' own order is not taken for it.": not question.order,
        "Trends from block to block: the order restarts in each.": study.timing and study.timing.restarts,
        "Reversals, lost runs and shifts in the residuals: there are no results.": study.y is None,
        "Pseudoreplication: no unit was named, so each row counts as an independent run.": not question.unit,
        f"Power for the effect that matters: it needs effect and {question.noise_keyword}.": not has_power,
        "Controls: none was named.": not question.control,
        f"Ties to {listed(row_labels)}: every row has a value of its own.": row_labels,
        f"Partial ties: with {counted(n, 'run')}, only very strong ones stand out from chance.": n
        < _FEW_RUNS,
        "Anything that was not recorded: only random assignment protects against that.": True,
    }
    return [text for text, applies in spots.items() if applies]
