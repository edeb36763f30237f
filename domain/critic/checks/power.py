"""Power, from the stated noise only. Noise estimated from the results would just restate their p-values."""

import numpy as np

from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.study.scales import Scale, read_scale
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted
from labtrio.stats.power import Sensitivity, sensitivities
from labtrio.stats.rounding import rough
from labtrio.stats.terms import Term, term_name

TARGET_POWER = 0.8
_CURVE_POINTS = 12


def power(study: ReviewedStudy) -> list[Finding]:
    question = study.question
    scale = _scale(study)
    every = sensitivities(study.wanted_model, scale.unit_ratio if scale else _unit_sd_ratio(study))
    terms = {term: each for term, each in every.items() if each.testable and not each.problem}
    if not terms:
        return []
    if question.effect and scale:
        return _underpowered(study.layout.n, terms, question.effect, scale)
    return [_detectable(study, terms, scale)]


def _scale(study: ReviewedStudy) -> Scale | None:
    """None unless the noise follows from what was stated."""
    question = study.question
    if not question.states_noise:
        return None
    if question.baseline is not None:
        return read_scale(question.but(response=None), study, study.wanted_model)
    sd = question.sd
    assert sd
    size = question.effect and question.effect / sd
    return Scale(size, lambda size: size * sd, _unit_sd_ratio(study), sd, question.unit_sd, [])


def _unit_sd_ratio(study: ReviewedStudy) -> float:
    """By default 1, as in the `power` skill. With 0, more readings would do as well as more units."""
    question = study.question
    if question.sd and question.unit_sd is not None:
        return question.unit_sd / question.sd
    if study.whole_unit_factors:
        study.unchecked.append(
            f"Power takes one {question.unit} to differ from the next by one sd: give sd and unit_sd."
        )
    return 1.0


def _underpowered(n: int, terms: dict[Term, Sensitivity], effect: float, scale: Scale) -> list[Finding]:
    size = scale.size or 0.0
    powers = {term: rough(each.power(size)) for term, each in terms.items()}
    weak = sorted((term for term in terms if powers[term] < TARGET_POWER), key=powers.__getitem__)
    if not weak:
        return []
    needs = [terms[term].runs_needed(size) for term in weak]
    needed = None if None in needs else max(filter(None, needs))
    weakest = terms[weak[0]]
    detectable = rough(scale.effect_of(weakest.detectable() or 0.0))
    return [
        Finding(
            code="underpowered",
            severity="warning",
            columns=list(dict.fromkeys(name for term in weak for name in term)),
            message=f"These {counted(n, 'run')} have a {powers[weak[0]]:.0%} chance of detecting "
            f"an effect of {effect:g} for {term_name(weak[0])}, short of {TARGET_POWER:.0%}.",
            evidence={
                "power": {term_name(term): value for term, value in powers.items()},
                "runs_needed": needed,
                "detectable_effect": detectable,
                "curve": [[runs, rough(weakest.power(size, runs=runs))] for runs in _curve_runs(n, needed)],
            },
            fix=f"Use {f'{needed:,}' if needed else 'far more'} runs in all, lower the noise, "
            f"or settle for effects of {detectable:.3g} and up.",
        )
    ]


def _curve_runs(n: int, needed: int | None) -> list[int]:
    """From the plan's own size to somewhat past the size that is needed."""
    last = max(1.3 * (needed or 4 * n), n + 8)
    return list(np.unique(np.linspace(n, last, _CURVE_POINTS).astype(int)).tolist())


def _detectable(study: ReviewedStudy, terms: dict[Term, Sensitivity], scale: Scale | None) -> Finding:
    sizes = {term_name(term): rough(each.detectable() or 0.0) for term, each in terms.items()}
    worst = max(sizes, key=sizes.__getitem__)
    size = f"{sizes[worst]:.2g} SDs" + (f" ({scale.effect_of(sizes[worst]):.3g})" if scale else "")
    return Finding(
        code="power",
        severity="note",
        columns=list(study.layout.factors),
        message=f"These runs can detect an effect of {size} for {worst} with {TARGET_POWER:.0%} power"
        f"{', and no larger one is needed for any other term' if len(sizes) > 1 else ''}.",
        evidence={"detectable_in_sds": {**sizes}},
        fix=f"Give effect and {study.question.noise_keyword} to have the power judged.",
    )
