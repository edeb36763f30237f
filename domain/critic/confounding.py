"""Each cause as one finding, with its evidence and its fix."""

from pydantic import JsonValue

from labtrio.domain.critic.causes import Cause
from labtrio.domain.critic.effects import Adjustment, adjustments, compare, finished, fit_adjusted
from labtrio.domain.critic.evidence import cross_table, crossed, run_sequence
from labtrio.domain.critic.excuses import excuse, share_between
from labtrio.domain.critic.probes import Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed, verb
from labtrio.stats.column import Column
from labtrio.stats.terms import term_name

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
    "streaks": "{} is run in streaks",
}


def describe(study: ReviewedStudy, cause: Cause) -> Finding:
    if cause.group:
        return _inseparable(study, cause)
    lead = cause.probes[0]
    if cause.kind in ("nuisance", "factors"):
        lead = next(
            (probe for probe in cause.probes if probe.shape == "joint" and len(probe.partners) > 1), lead
        )
    factor = lead.subject[0]
    evidence: dict[str, JsonValue] = {"pattern": lead.shape, "correlation": lead.strength, "p": lead.p}
    evidence["table"] = cross_table(*_sides(study, lead))
    why = excuse(study, cause)
    for name, partners, change in adjustments(study, cause) if cause.kind != "alias" else ():
        if change.reverses(both_clear=bool(why) or cause.kind == "time"):
            return _simpson(name, partners, cause.columns, change, evidence)
        evidence |= change.evidence() if name == factor else {}
    if why:
        factors, others = listed(cause.factors), listed(cause.partners)
        return Finding(
            code="imbalance",
            severity="note",
            columns=cause.columns,
            message=f"{factors} {verb(cause.factors, 'goes', 'go')} with {others}, {why}.",
            evidence=evidence,
            fix=f"Keep {others} in the model.",
        )
    if cause.kind == "alias":
        return _partly_aliased(cause, lead, evidence)
    if cause.kind == "time":
        return _run_order(study, cause, lead, evidence)
    together = " together" if lead.shape == "joint" and len(lead.partners) > 1 else ""
    tie = f"{_HOW.get(lead.shape, 'to')} {listed(lead.partners)}{together}"
    fix = f"Spread the levels of {listed(cause.factors)} evenly over {listed(cause.partners)}, at random"
    if cause.kind == "factors":
        fix = f"Vary {listed(cause.columns)} independently"
    return Finding(
        code="confounded",
        severity="warning",
        columns=cause.columns,
        message=f"{factor} is tied {tie} (correlation {lead.strength:.2f}){_likewise(cause, lead)}, "
        "so the effect of one can pass for that of the other.",
        evidence=evidence,
        fix=f"{fix}; for runs already made, fit them together.",
    )


def unexpected_reversals(study: ReviewedStudy, causes: list[Cause]) -> list[Finding]:
    """A tie too weak to stand out can still reverse an effect, if the nuisance is strong enough."""
    named = {name for cause in causes for name in cause.columns}
    factors = [name for name in study.layout.factors if name not in named]
    if not (factors and study.layout.nuisance and (layout := finished(study))):
        return []
    before, after, found = fit_adjusted(layout, ()), fit_adjusted(layout, layout.nuisance), []
    for name in factors:
        if (change := compare(study, name, before, after)) and change.reverses(both_clear=True):
            singly = {
                each: compare(study, name, before, fit_adjusted(layout, [each])) for each in layout.nuisance
            }
            alone = [each for each, one in singly.items() if one and one.reverses()]
            partners = alone or list(layout.nuisance)
            table = cross_table(study.column(name), study.column(partners[0]))
            found.append(_simpson(name, partners, partners, change, {"table": table}))
    return found


def _inseparable(study: ReviewedStudy, cause: Cause) -> Finding:
    assert cause.group
    group = cause.group
    factor, *others = [*group.factors, *group.partners]
    evidence: dict[str, JsonValue] = {"pattern": "exact", "degrees_of_freedom_lost": group.lost}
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
    factor: str, partners: list[str], columns: list[str], change: Adjustment, evidence: dict[str, JsonValue]
) -> Finding:
    return Finding(
        code="simpson",
        severity="warning",
        columns=list(dict.fromkeys([factor, *columns])),
        message=f"The effect of {factor} ({change.comparison}) reverses from {change.before:+.3g} "
        f"to {change.after:+.3g} once {listed(partners)} {verb(partners, 'is', 'are')} taken into account.",
        evidence=evidence | change.evidence(),
        fix=f"Report the adjusted effect, and balance {factor} over {listed(partners)} in further runs.",
    )


def _run_order(study: ReviewedStudy, cause: Cause, lead: Probe, evidence: dict[str, JsonValue]) -> Finding:
    assert study.timing
    blocks = listed(study.timing.block_names)
    where = f" within each {blocks}" if lead.within and lead.shape not in ("identical", "repeats") else ""
    measure = f" (correlation {lead.strength:.2f})" if lead.shape not in ("sorted", "identical") else ""
    return Finding(
        code="run_order",
        severity="warning",
        columns=cause.columns,
        message=f"{_PATTERNS[lead.shape].format(lead.subject[0])}{where}{measure}{_likewise(cause, lead)}, "
        "so any drift over time passes for an effect.",
        evidence=evidence | {"sequence": run_sequence(study.column(lead.subject[0]), study.timing)},
        fix=f"Randomise the run order{f' afresh within each {blocks}' if blocks else ''}; "
        "for runs already made, add a randomised block.",
    )


def _partly_aliased(cause: Cause, lead: Probe, evidence: dict[str, JsonValue]) -> Finding:
    spelt = [f"{term_name(probe.subject)} ~ {term_name(probe.partners)}" for probe in cause.probes]
    return Finding(
        code="aliased",
        severity="warning",
        columns=cause.columns,
        message=f"{term_name(lead.subject)} is partly aliased with {term_name(lead.partners)} "
        f"(correlation {lead.strength:.2f}), so the effect of one can pass for that of the other.",
        evidence=evidence | {"aliases": [*spelt]},
        fix=f"Run every combination of {listed(cause.columns)} about equally often.",
    )


def _likewise(cause: Cause, lead: Probe) -> str:
    others = [name for name in cause.factors if name not in lead.columns]
    return f", and likewise {listed(others)}" if others else ""


def _sides(study: ReviewedStudy, probe: Probe) -> tuple[Column, Column]:
    def side(names: tuple[str, ...]) -> Column:
        columns = [study.column(name) for name in dict.fromkeys(names)]
        return crossed(*columns[:2]) if len(columns) > 1 else columns[0]

    left = side(probe.subject)
    if axes := study.plates.get(probe.partners[0]):
        return left, max(
            axes.values(), key=lambda axis: round(share_between(left, axis) / len(axis.levels), 9)
        )
    return left, side(probe.partners)
