"""The critic reviews hypotheses, plans, finished runs and conclusions.

The `review` skill finds; the critic decides what a finding means for a batch of this purpose.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pydantic import JsonValue

from labtrio.agents.audit import UNDERPOWERED, Audit, audit
from labtrio.agents.desk import Desk
from labtrio.agents.frames import review_input, slopes
from labtrio.agents.state import State
from labtrio.domain.designs.model import MAX_COLUMNS
from labtrio.domain.planner.screening import unlearnable
from labtrio.schema.anomalies import Anomaly
from labtrio.schema.base import Level
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Verdict, verdict
from labtrio.schema.messages import OWN_PLAN, Conclusion, Hypotheses, Plan, Review
from labtrio.schema.observations import Observation, recorded_nuisance, spelt
from labtrio.schema.words import joined
from labtrio.skills import falsify, review

MAX_REVISIONS = 2
ADAPTIVE = (
    "Later batches are placed by the model near the likely optimum, "
    "so their settings go partly with one another "
    "and with the batch, and predictions far from there lean on the model."
)
SPLIT_PLOT = "Hard-to-change factors are set only a few times a batch, so they go with the order within it."
ONCE_A_BATCH = (
    "{} takes one value a batch, so its effect is judged against the differences between batches, "
    "and anything else that changed from batch to batch could pass for it."
)
TIES = ("confounded", "simpson", "run_order")
OVERRIDABLE = (*TIES, "inestimable", UNDERPOWERED)


def review_hypotheses(desk: Desk) -> Review:
    state, draft = desk.state, desk.state.draft
    assert isinstance(draft, Hypotheses)
    # A conjecture that the runs suggested has been compared on them already, so it can be.
    untried = tuple(each for each in draft.stated if each.among == 1)
    request = falsify.Input(
        factors=state.settable,
        responses=state.spec.responses,
        constraints=state.constraints,
        hypotheses=untried,
        runs=state.left,
    )
    objections = desk.call(falsify.run, request).findings if untried else []
    findings = tuple(_on_a_change(each) for each in draft.anomalies if each.kind == "change")
    known = [each.columns for each in state.doubts]
    doubts = [f"{each.message} {each.fix}" for each in findings if each.columns not in known]
    refusals = [
        f'I refuse to take "{each.hypothesis}" from the earlier runs. {tie.message} It needs fresh runs.'
        for each in draft.stated
        if not state.batches and each.hypothesis.shape in ("rises", "falls")
        if (tie := _tie(state, state.findings, each.hypothesis.factor))
    ]
    return Review(
        subject="hypotheses", findings=findings, objections=tuple(objections), remarks=(*refusals, *doubts)
    )


def _on_a_change(anomaly: Anomaly) -> Finding:
    """No one answer holds across a change, and whatever else changed with it is a rival cause."""
    column, factor = anomaly.columns
    message = f"The effect of {factor} changed with {column}, so no one answer holds for all the runs."
    if anomaly.rivals:
        message += f" The runs cannot tell {column} from {joined(anomaly.rivals)} as the cause."
    fix = (
        f"Run each {column} side by side in one batch."
        if anomaly.recorded
        else "Find out what changed, and record it."
    )
    evidence: dict[str, JsonValue] = {"anomaly": anomaly.id}
    return Finding(
        code="effect_changed",
        severity="warning",
        columns=[factor, column],
        message=message,
        evidence=evidence,
        fix=fix,
    )


def review_plan(desk: Desk) -> Review:
    state, plan = desk.state, desk.state.draft
    assert isinstance(plan, Plan)
    findings, faults = _checked_plan(desk, plan)
    objections = [each for each in faults if each.code not in state.overrides]
    may_go_back = plan.strategy == OWN_PLAN or plan.revision < MAX_REVISIONS
    power = Audit([], []) if objections and may_go_back else audit(desk, plan)
    if UNDERPOWERED not in state.overrides:
        objections += power.objections
    if objections and may_go_back:
        return Review(subject="plan", findings=findings, objections=tuple(objections))
    left_over = [each for each in faults if each not in findings]
    return _passed(state, "plan", (*findings, *left_over, *power.marks), [*state.plans, plan])


def _checked_plan(desk: Desk, plan: Plan) -> tuple[tuple[Finding, ...], list[Finding]]:
    """The findings on all the runs with this plan's, and the faults that another plan could mend."""
    state = desk.state
    planned = [Observation(run=run.run, block=run.block, settings=run.settings) for run in plan.runs]
    is_classical = len(plan.runs) == state.left and not _is_adaptive([*state.plans, plan])
    findings = _findings(desk, [*state.measured, *planned], with_power=is_classical)
    findings += _warned_of(state, planned)
    ordered = _on_order(findings)
    if state.measured and (ordered or plan.strategy == OWN_PLAN):  # only this batch's order can still change
        ordered = _on_order(_findings(desk, planned))
    if not _separable(state, plan):
        return findings, ordered
    tied = [each for each in findings if each.code == "confounded" and each.severity == "blocker"]
    lost = _unlearnable(state, [*state.measured, *planned], tied)
    return findings + lost, [*ordered, *tied, *lost]


def _is_adaptive(plans: Iterable[Plan]) -> bool:
    return any(plan.purpose != "screen" for plan in plans)


def _on_order(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.code == "run_order" and each.severity != "note"]


def _unlearnable(state: State, runs: Sequence[Observation], tied: Sequence[Finding]) -> tuple[Finding, ...]:
    """A blocker on the factors that these runs cannot estimate, unless they are known to be `tied`."""
    if not slopes(state) < min(len(runs), MAX_COLUMNS):
        return ()
    explained = {name for each in tied for name in each.columns}
    lost = unlearnable(state.factors, state.constraints, [each.settings for each in runs])
    lost = [name for name in lost if name not in explained]
    if not lost:
        return ()
    frozen = [name for name in lost if len({each.settings[name] for each in runs}) == 1]
    if frozen:
        held = spelt({name: runs[0].settings[name] for name in frozen})
        message = f"Every run has {held}, so nothing can be learnt about {' or '.join(frozen)}."
    else:
        message = f"These runs cannot tell the effects of {' and '.join(lost)} from the others."
    fix = "Vary each factor on its own, within the constraints."
    return (
        Finding(code="inestimable", severity="blocker", columns=frozen or lost, message=message, fix=fix),
    )


def review_runs(desk: Desk) -> Review:
    state = desk.state
    runs = [each for each in state.observations if not each.infeasible]
    if len(state.measured) < 2:
        return Review(subject="runs")
    with_power = not state.left and not _is_adaptive(state.plans)
    findings = _findings(desk, runs, state.spec.primary, with_power=with_power)
    # A column that is constant in each block adds nothing to the block.
    recorded = [each for each in runs if each.nuisance]
    blocks = [each.block for each in recorded]
    others = {
        name: cells
        for name, cells in recorded_nuisance(recorded).items()
        if len(set(zip(blocks, cells, strict=True))) > len(set(blocks))
    }
    if others:
        again = _findings(desk, recorded, state.spec.primary, others)
        findings += tuple(each for each in again if others.keys() & set(each.columns))
    findings += tuple(finding for plate in state.plates for finding in plate.findings)
    best = [Observation(settings=state.best_settings)] if state.best_settings else []
    return _passed(state, "runs", findings + _warned_of(state, best), state.plans)


def review_conclusion(desk: Desk) -> Review:
    state, draft = desk.state, desk.state.draft
    assert isinstance(draft, Conclusion)
    findings: dict[int | None, Sequence[Finding]] = {None: state.findings}
    objections = []
    for each in draft.verdicts:
        if each.outcome == "inconclusive" or each in state.from_notebook:
            continue
        stated = state.claims[each.id]
        if stated.fresh_from is not None and stated.fresh_from not in findings:
            fresh = [run for run in state.measured if run.block >= stated.fresh_from]
            findings[stated.fresh_from] = _findings(desk, fresh)
        reason = _rival_explanation(state, each, findings[stated.fresh_from]) or _elsewhere(each, draft)
        if reason:
            objections.append(
                Finding(
                    code="unsupported_claim",
                    severity="blocker",
                    columns=[stated.hypothesis.factor],
                    message=f"These runs cannot make {each.id} {each.outcome}. {reason}",
                    evidence={"hypothesis": each.id},
                    fix="Call it inconclusive.",
                )
            )
    return Review(subject="conclusion", objections=tuple(objections))


def _rival_explanation(state: State, found: Verdict, findings: Sequence[Finding]) -> str | None:
    """Why the runs might look as they do without this verdict being right."""
    stated = state.claims[found.id]
    claim = stated.hypothesis
    for name in claim.varied:
        if tie := _tie(state, findings, name):
            return tie.message
    for anomaly in (each for each in state.anomalies if not each.recorded):
        if anomaly.columns[1] in claim.varied:
            return anomaly.statement
    if found.beyond_runs:
        return "It speaks of settings beyond those that were run."
    if not found.effect or verdict(found.effect, found.smallest_effect or 0, claim.shape) != found.outcome:
        return "Its interval does not give that verdict."
    return None


def _elsewhere(found: Verdict, conclusion: Conclusion) -> str | None:
    """A factor that does nothing at the best settings cannot be called idle if it acts at others."""
    for each in conclusion.verdicts if (found.shape, found.outcome) == ("none", "supported") else ():
        interacts = each.other and each.outcome == "supported" and each.response == found.response
        if interacts and found.factor in (each.factor, each.other):
            return f"It holds only near the best settings, as {each.id} shows."
    return None


def _findings(
    desk: Desk,
    runs: Sequence[Observation],
    measuring: str | None = None,
    others: Mapping[str, list[Level]] = {},
    with_power: bool = False,
) -> tuple[Finding, ...]:
    """A classical experiment's power is judged here. Where a model chooses runs, the audit does that."""
    state = desk.state
    if len(runs) < 2:
        return ()
    request = review_input(state, runs, others).but(response=measuring)
    response = state.spec.responses[state.spec.primary]
    sd = response.noise_sd or (state.analysis.noise_sd.get(state.spec.primary) if state.analysis else None)
    if with_power and response.smallest_effect and sd:
        request = request.but(effect=response.smallest_effect, sd=sd)
    return tuple(desk.call(review.run, request).findings)


def _warned_of(state: State, runs: Sequence[Observation]) -> tuple[Finding, ...]:
    """What the lab's rules expect at these settings. A run with no number stands for the best so far."""
    findings = []
    for rule in (each for each in state.rules if each.expect and each.when):
        if covered := [run.run for run in runs if rule.covers(state.spec.fixed | run.settings)]:
            which = f"run {', '.join(map(str, covered))}" if any(covered) else "the best setting"
            message = f"The lab's rule {rule.id} expects {rule.expect} {rule.when}, as for {which}."
            findings.append(
                Finding(
                    code=f"rule {rule.id}", severity="warning", columns=[], message=message, fix=rule.check
                )
            )
    return tuple(findings)


def _tie(state: State, findings: Iterable[Finding], factor: str | None) -> Finding | None:
    """The finding, if any, by which this factor's effect cannot be told from something else."""
    blocking = (
        f for f in findings if f.code in TIES and f.severity == "blocker" and f.code not in state.overrides
    )
    return next((finding for finding in blocking if factor in finding.columns), None)


def _separable(state: State, plan: Plan) -> bool:
    """Whether there are runs enough for any plan of this size to separate the factors and the blocks."""
    blocks = [run.block for run in state.measured] + [run.block for run in plan.runs]
    return plan.strategy == OWN_PLAN or len(blocks) >= slopes(state) + len(set(blocks))


def _from_the_bench(state: State) -> list[str]:
    """The limits that come with factors which cannot be set freely for each run."""
    is_hard = any(each.hard_to_change and not each.per_batch for each in state.spec.factors.values())
    return [SPLIT_PLOT] * is_hard + [ONCE_A_BATCH.format(name) for name in state.set_once_a_batch]


def _passed(
    state: State, subject: Literal["plan", "runs"], findings: Sequence[Finding], plans: Sequence[Plan]
) -> Review:
    """Approval, with what is left as limits. Only a new kind of fault is spoken of."""
    adaptive = _is_adaptive(plans)
    by_design = {*state.spec.factors, "block", "run"}
    marked = [each.evidence.get("hypothesis") for each in state.marks]
    limits, remarks = [], []
    for finding in findings:
        # A model crowds its runs together on purpose, so the ties that this makes are one limit, not many.
        chosen = finding.code in (*TIES, "aliased") and by_design.issuperset(finding.columns)
        if finding.severity == "note" or (adaptive and chosen and finding.severity == "warning"):
            continue
        if "hypothesis" in finding.evidence:  # its verdict will tell whether it did stay open
            remarks += [finding.message] if finding.evidence["hypothesis"] not in marked else []
            continue
        limits.append(finding.message)
        if finding.code not in state.noted:
            remarks.append(
                f"{finding.message} {finding.fix}" if finding.code == UNDERPOWERED else finding.message
            )
    limits += [
        f"A person overrode the critic on {code}: {reason}" for code, reason in state.overrides.items()
    ]
    for limit in ([ADAPTIVE] if adaptive else []) + (_from_the_bench(state) if plans else []):
        limits.append(limit)
        remarks += [] if limit in state.limits else [limit]
    return Review(
        subject=subject, findings=tuple(findings), limits=tuple(dict.fromkeys(limits)), remarks=tuple(remarks)
    )
