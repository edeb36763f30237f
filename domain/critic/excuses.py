"""Ties that are no accident and yet do no harm, because they are slight or part of a classical design."""

import numpy as np

from labtrio.domain.critic.causes import Cause
from labtrio.domain.critic.overlap import group_means, indicators, ranks
from labtrio.domain.critic.probes import Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.stats.column import Column

# Correlations. Plackett-Burman arrays have partial aliases of 1/3 by design.
_SLIGHT, _SLIGHT_ALIAS = 0.1, 0.45


def excuse(study: ReviewedStudy, cause: Cause) -> str:
    """The end of a sentence that says why this is only a note; empty if it is more."""
    question, probes = study.question, cause.probes
    if max(probe.excess for probe in probes) < (_SLIGHT_ALIAS if cause.kind == "alias" else _SLIGHT):
        return "but too weakly to matter much"
    if cause.kind == "time":
        declared = not study.layout.unit and set(cause.factors) <= set(question.hard_to_change)
        # Without the whole plots, their streaks look like any pattern at all, short of a sorted order.
        excused = declared and all(probe.shape != "sorted" and probe.strength < 0.8 for probe in probes)
        return "as a factor that is hard to change will" if excused else ""
    if cause.kind == "factors":
        return (
            "as their constraint requires"
            if any({*cause.columns} <= {*c.names} for c in question.constraints)
            else ""
        )
    if all(_is_square_or_crossover(study, probe) for probe in probes):
        return "but only with their combination, as in any Latin square or crossover"
    if len(cause.factors) > 1 and all(_is_curvature(study, probe) for probe in probes):
        return "but only in curvature, as in a blocked composite design"
    return ""


def _is_square_or_crossover(study: ReviewedStudy, probe: Probe) -> bool:
    layout, factor = study.layout, study.column(probe.subject[0])
    blocks = [layout.columns[name] for name in probe.partners]
    if probe.shape != "product" or not all(block.categorical for block in blocks):
        return False
    if layout.unit and factor.name not in study.whole_unit_factors:
        return any(layout.constant_within(block.name, layout.columns[layout.unit].codes) for block in blocks)
    return len(factor.levels) > 2 and all(
        len(block.levels) >= len(factor.levels) and share_between(factor, block) < 0.06 for block in blocks
    )


def _is_curvature(study: ReviewedStudy, probe: Probe) -> bool:
    factor, block = study.column(probe.subject[0]), study.column(probe.partners[0])
    bend = probe.subject == (factor.name, factor.name) and block.categorical
    return bend and probe.strength < 0.95 and share_between(factor, block) < 0.02


def share_between(factor: Column, block: Column) -> float:
    """How much of the factor's variation lies between blocks."""
    coded = indicators(factor) if factor.categorical else ranks(factor)
    return float(np.var(group_means(coded, block.codes)[block.codes], axis=0).sum() / coded.var(axis=0).sum())
