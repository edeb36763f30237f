"""The critic reviews hypotheses, plans, finished runs and conclusions.

The `review` skill finds; the critic decides what a finding means for a batch of this purpose.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from labtrio.agents.desk import Desk
from labtrio.agents.frames import measured, slopes, table_and_roles
from labtrio.agents.planning import OWN_PLAN
from labtrio.agents.state import State
from labtrio.domain.designs.model import MAX_COLUMNS
from labtrio.domain.planner.screening import unlearnable
from labtrio.schema.base import Level
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import verdict
from labtrio.schema.messages import Conclusion, Hypotheses, Plan, Review
from labtrio.schema.observations import Observation, recorded_nuisance, spelt

MAX_REVISIONS = 2
ADAPTIVE = (
    "Later batches are placed by the model near the likely optimum, "
    "so their settings go partly with one another "
    "and with the batch, and predictions far from there lean on the model."
)
SPLIT_PLOT = "Hard-to-change factors are set only a few times a batch, so they go with the order within it."
TIES = ("confounded", "simpson", "run_order")


def review_hypotheses(desk: Desk) -> Review:
    state, draft = desk.state, desk.state.draft
    assert isinstance(draft, Hypotheses)
    checked = desk.use("falsify", **state.study(), hypotheses=draft.stated, runs=state.left)
    refusals = [
        f'I refuse to take "{each.hypothesis}" from the earlier runs. {tie.message} It needs fresh runs.'
        for each in draft.stated
        if not state.batches and each.hypothesis.shape in ("rises", "falls")
        if (tie := _tie(state, state.findings, each.hypothesis.factor))
    ]
    return Review(subject="hypotheses", objections=tuple(checked.findings), remarks=tuple(refusals))


def review_plan(desk: Desk) -> Review:
    state, plan = desk.state, desk.state.draft
    assert isinstance(plan, Plan)
    planned = [Observation(run=run.run, block=run.block, settings=run.settings) for run in plan.runs]
    findings = _findings(desk, [*measured(state), *planned])
    findings += _warned_of(state, planned)
    own = plan.strategy == OWN_PLAN
    ordered = _on_order(findings)
    if measured(state) and (ordered or own):  # only this batch's order can still be changed
        ordered = _on_order(_findings(desk, planned))
    tied = [each for each in findings if each.code == "confounded" and each.severity == "blocker"]
    faults = list(ordered)
    if _separable(state, plan):
        lost = _unlearnable(state, [*measured(state), *planned], tied)
        findings += lost
        faults += [*tied, *lost]
    objections = tuple(each for each in faults if each.code not in state.overrides)
    if objections and (own or plan.revision < MAX_REVISIONS):
        return Review(subject="plan", findings=findings, objections=objections)
    return _passed(
        state, "plan", (*findings, *(each for each in ordered if each not in findings)), [*state.plans, plan]
    )


def _on_order(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.code == "run_order" and each.severity != "note"]


def _unlearnable(state: State, runs: Sequence[Observation], tied: Sequence[Finding]) -> tuple[Finding, ...]:
    """A blocker on the factors that these runs cannot estimate, unless they are known to be `tied`."""
    if not slopes(state) < min(len(runs), MAX_COLUMNS):
        return ()
    explained = {name for each in tied for name in each.columns}
    lost = unlearnable(state.factors, state.spec.constraints, [each.settings for each in runs])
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
    if len(measured(state)) < 2:
        return Review(subject="runs")
    findings = _findings(desk, runs, state.spec.primary)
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
    best = (
        [Observation(settings=state.analysis.best.settings)] if state.analysis and state.analysis.best else []
    )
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
            fresh = [run for run in measured(state) if run.block >= stated.fresh_from]
            findings[stated.fresh_from] = _findings(desk, fresh)
        reason = None
        if not each.effect or verdict(each.effect, each.smallest_effect or 0) != each.outcome:
            reason = "Its interval does not give that verdict."
        if each.beyond_runs:
            reason = "It speaks of settings beyond those that were run."
        for name in (stated.hypothesis.factor, stated.hypothesis.other):
            if tie := _tie(state, findings[stated.fresh_from], name):
                reason = tie.message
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


def _findings(
    desk: Desk,
    runs: Sequence[Observation],
    measuring: str | None = None,
    others: Mapping[str, list[Level]] = {},
) -> tuple[Finding, ...]:
    state = desk.state
    if len(runs) < 2:
        return ()
    response = state.spec.responses[state.spec.primary]
    sd = response.noise_sd or (state.analysis.noise_sd.get(state.spec.primary) if state.analysis else None)
    result = desk.use(
        "review",
        **table_and_roles(state, runs, others),
        response=measuring,
        after_treatment=list(state.spec.responses),  # so that no result is screened as a confounder
        order="run" if runs[-1].run > 0 and not _hard(state) else None,
        **({"effect": response.smallest_effect, "sd": sd} if response.smallest_effect and sd else {}),
    )
    return tuple(result.findings)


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
    blocks = [run.block for run in measured(state)] + [run.block for run in plan.runs]
    return plan.strategy == OWN_PLAN or len(blocks) >= slopes(state) + len(set(blocks))


def _hard(state: State) -> bool:
    """Runs that share a hard setting stand together on purpose, so their order is no fault."""
    return any(factor.hard_to_change for factor in state.spec.factors.values())


def _passed(
    state: State, subject: Literal["plan", "runs"], findings: Sequence[Finding], plans: Sequence[Plan]
) -> Review:
    """Approval, with what is left as limits. Only a new kind of fault is spoken of."""
    adaptive = any(plan.purpose != "screen" for plan in plans)
    by_design = {*state.spec.factors, "block", "run"}
    limits, remarks = [], []
    for finding in findings:
        # A model crowds its runs together on purpose, so the ties that this makes are one limit, not many.
        chosen = finding.code in (*TIES, "aliased") and by_design.issuperset(finding.columns)
        if finding.severity == "note" or (adaptive and chosen and finding.severity == "warning"):
            continue
        limits.append(finding.message)
        if finding.code not in state.noted:
            remarks.append(finding.message)
    limits += [
        f"A person overrode the critic on {code}: {reason}" for code, reason in state.overrides.items()
    ]
    for limit in ([ADAPTIVE] if adaptive else []) + ([SPLIT_PLOT] if _hard(state) and bool(plans) else []):
        limits.append(limit)
        remarks += [] if limit in state.limits else [limit]
    return Review(
        subject=subject, findings=tuple(findings), limits=tuple(dict.fromkeys(limits)), remarks=tuple(remarks)
    )
