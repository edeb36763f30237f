"""Whether there is enough independent replication: units, error degrees of freedom and power."""

import numpy as np
from pydantic import JsonValue

from labtrio.domain.critic.evidence import cross_table
from labtrio.domain.critic.probes import Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.study.guessing import WHOLE_PLOT
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed, verb
from labtrio.stats.linear import Model
from labtrio.stats.power import Sensitivity, sensitivities
from labtrio.stats.rounding import rough
from labtrio.stats.terms import term_name

TARGET_POWER = 0.8


def pseudoreplication(study: ReviewedStudy, clumped: list[Probe]) -> list[Finding]:
    """`clumped` are factors that change within units far less often than chance would have it."""
    layout, found = study.layout, []
    if not layout.unit:
        return []
    planned = study.whole_unit_factors if layout.unit == WHOLE_PLOT else study.question.hard_to_change
    declared = [name for name in study.whole_unit_factors if name in planned]
    hidden = [name for name in study.whole_unit_factors if name not in declared]
    mostly = [probe.subject[0] for probe in clumped if probe.excess >= 0.3]
    units = len(layout.columns[layout.unit].levels)
    evidence: dict[str, JsonValue] = {"rows": layout.n, "units": units}
    for names in filter(None, (hidden + mostly, declared)):
        changes = f"{'seldom' if set(names) & set(mostly) else 'never'} {verb(names, 'changes', 'change')}"
        fix = f"Analyse with {layout.unit} as the unit, and add units, not readings."
        found.append(
            Finding(
                code="pseudoreplication",
                severity="note" if names is declared else "warning",
                columns=[*names, layout.unit],
                message=f"{listed(names)} {changes} within a {layout.unit}, so the {layout.n:,} rows "
                f"are only {units:,} independent replicates.",
                evidence=evidence
                | {"table": cross_table(layout.columns[names[0]], layout.columns[layout.unit])},
                fix=fix,
            )
        )
    return found


def error_df(study: ReviewedStudy, model: Model) -> list[Finding]:
    layout = study.layout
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


def power(study: ReviewedStudy, model: Model) -> list[Finding]:
    """From the stated noise only. Noise estimated from the same results would just restate their p-values."""
    question = study.question
    within, between = question.sd or 1.0, question.unit_sd
    if question.sd and between is None and study.whole_unit_factors:
        study.unchecked.append(
            f"Power allows for no variation between values of {question.unit}: give unit_sd."
        )
    ratio = (between or 0.0) / within if question.sd else 0.0
    terms = {
        term: each for term, each in sensitivities(model, ratio).items() if each.testable and not each.problem
    }
    if not terms:
        return []
    if not (question.effect and question.sd):
        return [_detectable(study, {term_name(term): each for term, each in terms.items()})]

    size = question.effect / question.sd
    powers = {term: rough(each.power(size)) for term, each in terms.items()}
    weak = sorted((term for term in terms if powers[term] < TARGET_POWER), key=powers.__getitem__)
    if not weak:
        return []
    needs = [terms[term].runs_needed(size) for term in weak]
    needed = None if None in needs else max(filter(None, needs))
    worst, n = terms[weak[0]], study.layout.n
    curve = np.unique(np.linspace(n, max(1.3 * (needed or 4 * n), n + 8), 12).astype(int)).tolist()
    detectable = rough(question.sd * (worst.detectable() or 0.0))
    return [
        Finding(
            code="underpowered",
            severity="warning",
            columns=list(dict.fromkeys(name for term in weak for name in term)),
            message=f"These {counted(n, 'run')} have a {powers[weak[0]]:.0%} chance of detecting "
            f"an effect of {question.effect:g} for {term_name(weak[0])}, short of {TARGET_POWER:.0%}.",
            evidence={
                "power": {term_name(term): value for term, value in powers.items()},
                "runs_needed": needed,
                "detectable_effect": detectable,
                "curve": [[runs, rough(worst.power(size, runs=runs))] for runs in curve],
            },
            fix=f"Use {f'{needed:,}' if needed else 'far more'} runs in all, lower the noise, "
            f"or settle for effects of {detectable:.3g} and up.",
        )
    ]


def _detectable(study: ReviewedStudy, terms: dict[str, Sensitivity]) -> Finding:
    sizes = {name: rough(each.detectable() or 0.0) for name, each in terms.items()}
    worst, sd = max(sizes, key=sizes.__getitem__), study.question.sd
    size = f"{sizes[worst]:.2g} SDs" + (f" ({sizes[worst] * sd:.3g})" if sd else "")
    return Finding(
        code="power",
        severity="note",
        columns=list(study.layout.factors),
        message=f"These runs can detect an effect of {size} for {worst} with {TARGET_POWER:.0%} power"
        f"{', and no larger one is needed for any other term' if len(sizes) > 1 else ''}.",
        evidence={"detectable_in_sds": {**sizes}},
        fix="Give effect and sd to have the power judged.",
    )
