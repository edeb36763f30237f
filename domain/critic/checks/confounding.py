"""Confounding, exact or partial: one finding for each cause, with its evidence and its fix."""

from pydantic import JsonValue

from labtrio.domain.critic.adjustment import Adjustment, adjustments, compare, finished, fit_adjusted
from labtrio.domain.critic.associations import Association
from labtrio.domain.critic.causes import AliasGroup, Cause, gather
from labtrio.domain.critic.checks.aliasing import alias_groups, aliased_terms
from labtrio.domain.critic.coding import share_between
from labtrio.domain.critic.evidence import cross_table, crossed, run_sequence
from labtrio.domain.critic.harmless import why_harmless
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed, verb
from labtrio.stats.anova import Fit
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.terms import term_name

Evidence = dict[str, JsonValue]

_HOW = {
    "curved": "along a curve to",
    "irregular": "in an irregular way to",
    "product": "to the combination of",
}
_PATTERNS = {
    "sorted": "{} is run in sorted order",
    "identical": "{} is run in the same order in every block",
    "repeats": "{} tends to come at the same places in every block",
    "trend": "{} trends with the run order",
    "hump": "{} differs between the middle and the ends of the run order",
    "waves": "{} changes in waves along the run order",
    "grouped": "{} is run in groups of back-to-back replicates",
    "streaks": "{} is run in streaks",
}


def confounding(study: ReviewedStudy, ties: list[Association]) -> list[Finding]:
    groups = alias_groups(study)
    aliases = aliased_terms(study, groups)
    reported = {name for finding in aliases if finding.severity != "note" for name in finding.columns}
    ties = [tie for tie in ties if not (tie.pattern == "alias" and reported.issuperset(tie.columns))]
    causes = gather(study, groups, [tie for tie in ties if not _within_a_mixture(study, tie)])
    return [*(_finding(study, cause) for cause in causes), *_other_reversals(study, causes), *aliases]


def _within_a_mixture(study: ReviewedStudy, tie: Association) -> bool:
    """Components have to move against one another."""
    mixtures = [mixture.weights.keys() for mixture in study.layout.mixtures]
    return any(components & tie.term and components & tie.partners for components in mixtures)


def _finding(study: ReviewedStudy, cause: Cause) -> Finding:
    if cause.aliased:
        return _inseparable(study, cause, cause.aliased)
    lead = _lead(cause)
    evidence: Evidence = {"pattern": lead.pattern, "correlation": lead.correlation, "p": lead.p}
    evidence["table"] = cross_table(*_sides(study, lead))
    harmless = why_harmless(study, cause)
    for name, partners, change in adjustments(study, cause) if cause.kind != "alias" else ():
        if change.reverses(both_clear=bool(harmless) or cause.kind == "time"):
            return _simpson(name, partners, cause.columns, change, evidence)
        if name == lead.factor:
            evidence |= change.evidence()
    if harmless:
        return _imbalance(cause, harmless, evidence)
    if cause.kind == "alias":
        return _partly_aliased(cause, lead, evidence)
    if cause.kind == "time":
        return _run_order(study, cause, lead, evidence)
    return _partly_confounded(cause, lead, evidence)


def _lead(cause: Cause) -> Association:
    """The tie that the finding speaks of. One through several columns together says more than any alone."""
    joint = [tie for tie in cause.ties if _is_joint(tie)]
    return joint[0] if joint and cause.kind in ("nuisance", "factors") else cause.ties[0]


def _is_joint(tie: Association) -> bool:
    return tie.pattern == "joint" and len(tie.partners) > 1


def _imbalance(cause: Cause, harmless: str, evidence: Evidence) -> Finding:
    factors, others = listed(cause.factors), listed(cause.partners)
    return Finding(
        code="imbalance",
        severity="note",
        columns=cause.columns,
        message=f"{factors} {verb(cause.factors, 'goes', 'go')} with {others}, {harmless}.",
        evidence=evidence,
        fix=f"Keep {others} in the model.",
    )


def _partly_confounded(cause: Cause, lead: Association, evidence: Evidence) -> Finding:
    how = f"{_HOW.get(lead.pattern, 'to')} {listed(lead.partners)}{' together' if _is_joint(lead) else ''}"
    fix = f"Spread the levels of {listed(cause.factors)} evenly over {listed(cause.partners)}, at random"
    if cause.kind == "factors":
        fix = f"Vary {listed(cause.columns)} independently"
    return Finding(
        code="confounded",
        severity="warning",
        columns=cause.columns,
        message=f"{lead.factor} is tied {how} (correlation {lead.correlation:.2f}){_likewise(cause, lead)}, "
        "so the effect of one can pass for that of the other.",
        evidence=evidence,
        fix=f"{fix}; for runs already made, fit them together.",
    )


def _other_reversals(study: ReviewedStudy, causes: list[Cause]) -> list[Finding]:
    """A tie too weak to stand out can still reverse an effect, if the nuisance is strong enough."""
    named = {name for cause in causes for name in cause.columns}
    factors = [name for name in study.layout.factors if name not in named]
    if not (factors and study.layout.nuisance and (layout := finished(study))):
        return []
    before, after = fit_adjusted(layout, ()), fit_adjusted(layout, layout.nuisance)
    findings = []
    for name in factors:
        change = compare(study, name, before, after)
        if change and change.reverses(both_clear=True):
            partners = _reversing(study, layout, name, before)
            table = cross_table(study.column(name), study.column(partners[0]))
            findings.append(_simpson(name, partners, partners, change, {"table": table}))
    return findings


def _reversing(study: ReviewedStudy, layout: Layout, factor: str, before: Fit) -> list[str]:
    """The nuisance columns that reverse the effect each on their own, or else all of them."""
    changes = {name: compare(study, factor, before, fit_adjusted(layout, [name])) for name in layout.nuisance}
    return [name for name, change in changes.items() if change and change.reverses()] or list(layout.nuisance)


def _inseparable(study: ReviewedStudy, cause: Cause, group: AliasGroup) -> Finding:
    factor, *others = [*group.factors, *group.partners]
    evidence: Evidence = {"pattern": "exact", "degrees_of_freedom_lost": group.lost}
    partner = (group.partners or others or [factor])[0]
    evidence["table"] = cross_table(study.column(factor), study.column(partner))
    fix = f"Add runs in which {listed([factor, *others])} vary independently."
    which = "The effect" if study.column(factor).width == 1 else "Part or all of the effect"
    mixed, rivals = (group.factors, group.partners) if group.partners else ([factor], others)
    message = f"{which} of {listed(mixed)} cannot be separated from {listed(rivals)}, whatever the analysis."
    if group.partners:
        fix = f"Run different levels of {listed(mixed)} at the same {listed(rivals)}."
    if study.main_effects.width > study.layout.n and len(others) > 2:
        message = f"{counted(study.layout.n, 'run')} are too few to separate {listed([factor, *others])}."
        fix = f"Add at least {counted(study.main_effects.width - study.layout.n, 'run')}, or drop factors."
    return Finding(
        code="confounded",
        severity="blocker",
        columns=cause.columns,
        message=message,
        evidence=evidence,
        fix=fix,
    )


def _simpson(
    factor: str, partners: list[str], columns: list[str], change: Adjustment, evidence: Evidence
) -> Finding:
    return Finding(
        code="simpson",
        severity="warning",
        columns=list(dict.fromkeys([factor, *columns])),
        message=f"The effect of {factor} ({change.comparison}) reverses from {change.before.value:+.3g} to "
        f"{change.after.value:+.3g} once {listed(partners)} {verb(partners, 'is', 'are')} taken into "
        "account.",
        evidence=evidence | change.evidence(),
        fix=f"Report the adjusted effect, and balance {factor} over {listed(partners)} in further runs.",
    )


def _run_order(study: ReviewedStudy, cause: Cause, lead: Association, evidence: Evidence) -> Finding:
    assert study.timing
    blocks = listed(study.timing.block_names)
    where = (
        f" within each {blocks}"
        if lead.within_blocks and lead.pattern not in ("identical", "repeats")
        else ""
    )
    measure = (
        "" if lead.pattern in ("sorted", "identical", "grouped") else f" (correlation {lead.correlation:.2f})"
    )
    return Finding(
        code="run_order",
        severity="warning",
        columns=cause.columns,
        message=f"{_PATTERNS[lead.pattern].format(lead.factor)}{where}{measure}{_likewise(cause, lead)}, "
        "so any drift over time passes for an effect.",
        evidence=evidence | {"sequence": run_sequence(study.column(lead.factor), study.timing)},
        fix=f"Randomise the run order{f' afresh within each {blocks}' if blocks else ''}; "
        "for runs already made, add a randomised block.",
    )


def _partly_aliased(cause: Cause, lead: Association, evidence: Evidence) -> Finding:
    spelt = [f"{term_name(tie.term)} ~ {term_name(tie.partners)}" for tie in cause.ties]
    return Finding(
        code="aliased",
        severity="warning",
        columns=cause.columns,
        message=f"{term_name(lead.term)} is partly aliased with {term_name(lead.partners)} "
        f"(correlation {lead.correlation:.2f}), so the effect of one can pass for that of the other.",
        evidence=evidence | {"aliases": [*spelt]},
        fix=f"Run every combination of {listed(cause.columns)} about equally often.",
    )


def _likewise(cause: Cause, lead: Association) -> str:
    others = [name for name in cause.factors if name not in lead.columns]
    return f", and likewise {listed(others)}" if others else ""


def _sides(study: ReviewedStudy, tie: Association) -> tuple[Column, Column]:
    """The rows and the columns of the table that shows the tie. Of a plate, the axis that shows it best."""

    def side(names: tuple[str, ...]) -> Column:
        columns = [study.column(name) for name in dict.fromkeys(names)]
        return crossed(*columns[:2]) if len(columns) > 1 else columns[0]

    left = side(tie.term)
    if axes := study.plates.get(tie.partners[0]):
        return left, max(
            axes.values(), key=lambda axis: round(share_between(left, axis) / len(axis.levels), 9)
        )
    return left, side(tie.partners)
