"""Ties that are no accident and yet do no harm, because they are slight or part of a classical design."""

from labtrio.domain.critic.associations import SLIGHT, Association
from labtrio.domain.critic.causes import Cause
from labtrio.domain.critic.coding import share_between
from labtrio.domain.critic.reviewed import ReviewedStudy

_SLIGHT_ALIAS = 0.45  # Plackett-Burman arrays have partial aliases of 1/3 by design
_NEARLY_SORTED = 0.8  # two levels in sorted order have a correlation of 0.87 with it
_NEARLY_EXACT = 0.95
# Shares of a factor's variance between blocks. Both are 0 by design, and these allow for a lost run.
_SQUARE_IMBALANCE, _COMPOSITE_IMBALANCE = 0.06, 0.02


def why_harmless(study: ReviewedStudy, cause: Cause) -> str:
    """The end of a sentence that says why this is only a note; empty if it is more."""
    strongest = max(tie.beyond_chance for tie in cause.ties)
    if strongest < (_SLIGHT_ALIAS if cause.kind == "alias" else SLIGHT):
        return "but too weakly to matter much"
    if cause.kind == "time":
        return "as a factor that is hard to change will" if _is_split_plot(study, cause) else ""
    if study.constrains(cause.columns):
        return "as their constraint requires"
    if cause.kind == "factors":
        return ""
    if all(_is_square_or_crossover(study, tie) for tie in cause.ties):
        return "but only with their combination, as in any Latin square or crossover"
    if len(cause.factors) > 1 and all(_is_blocked_composite(study, tie) for tie in cause.ties):
        return "but only in curvature, as in a blocked composite design"
    return ""


def _is_split_plot(study: ReviewedStudy, cause: Cause) -> bool:
    """Without a column for the whole plots, their streaks look like any pattern short of a sorted order."""
    if study.layout.unit or not set(cause.factors) <= set(study.question.hard_to_change):
        return False
    return all(tie.pattern != "sorted" and tie.correlation < _NEARLY_SORTED for tie in cause.ties)


def _is_square_or_crossover(study: ReviewedStudy, tie: Association) -> bool:
    layout, factor = study.layout, study.column(tie.factor)
    if tie.pattern != "product" or not layout.categorical >= set(tie.partners):
        return False
    if layout.unit and factor.name not in study.whole_unit_factors:
        subjects = layout.columns[layout.unit].codes
        return any(layout.constant_within(name, subjects) for name in tie.partners)
    return len(factor.levels) > 2 and all(
        len(block.levels) >= len(factor.levels) and share_between(factor, block) < _SQUARE_IMBALANCE
        for block in map(study.column, tie.partners)
    )


def _is_blocked_composite(study: ReviewedStudy, tie: Association) -> bool:
    """The axial runs form a block of their own, which goes with each square and with no main effect."""
    factor, block = study.column(tie.factor), study.column(tie.partners[0])
    if tie.term != (factor.name, factor.name) or not block.categorical:
        return False
    return tie.correlation < _NEARLY_EXACT and share_between(factor, block) < _COMPOSITE_IMBALANCE
