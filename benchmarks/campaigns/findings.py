"""Scores what campaigns find out: verdicts, interactions, anomalies, confirmation and intervals."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from labtrio.agents.policy import Turn
from labtrio.benchmarks.campaigns.problems import SIMULATORS, load_problem
from labtrio.benchmarks.campaigns.processes import Process, Trap
from labtrio.domain.space import Space
from labtrio.experiments.campaign import Campaign
from labtrio.experiments.status import Status
from labtrio.formats.page import Block, Grid, Heading
from labtrio.schema.base import Frozen
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.messages import Reply, Review
from labtrio.stats.matrix import Array

BUDGET, BATCH = 48, 8
CASES: dict[str, Trap] = {
    "plain": "none",
    "a lot reverses an effect": "lot",
    "a lot cancels one": "weak lot",
    "a note goes with a setting": "note",
}
CAMPAIGNS_A_SEED = dict.fromkeys(CASES, 3) | {"plain": 10}
GRID = 41

Truth = Callable[[pd.DataFrame], Array]


class Findings(Frozen):
    """Shares, but for `campaigns` and `regret`; None where a case has nothing of the kind to count."""

    campaigns: int
    right_verdicts: float | None = None
    wrong_verdicts: float | None = None
    verdict_coverage: float | None = None
    interactions_found: float | None = None
    anomaly_named: float | None = None
    false_anomaly: float | None = None
    confirmed: float | None = None
    prediction_coverage: float | None = None
    plans_sent_back: float | None = None
    regret: float | None = None


def table(findings: dict[str, Findings]) -> list[Block]:
    rows = [
        [name.replace("_", " "), *(getattr(each, name) for each in findings.values())]
        for name in Findings.model_fields
    ]
    return [Heading("What was found out"), Grid(["", *findings], rows)] if findings else []


def jobs(family: str, seeds: int, without: Sequence[str]) -> list[dict[str, Any]]:
    counts = {case: seeds * count for case, count in CAMPAIGNS_A_SEED.items()} | dict.fromkeys(
        SIMULATORS, 2 * seeds
    )
    shared = {"family": family, "without": list(without)}
    return [
        shared | {"case": case, "number": number} for case, count in counts.items() for number in range(count)
    ]


def summary(done: Sequence[dict[str, Any]], results: Sequence[dict[str, list[float]]]) -> dict[str, Findings]:
    found = {}
    for case in dict.fromkeys(job["case"] for job in done):
        own = [each for job, each in zip(done, results, strict=True) if job["case"] == case]
        pooled = {name: [x for each in own for x in each.get(name, ())] for name in Findings.model_fields}
        means = {name: round(float(np.mean(values)), 3) for name, values in pooled.items() if values}
        found[case] = Findings(campaigns=len(own), **means)
    return found


class Lenient:
    """The critic, less its objections of some kinds, to measure what those buy."""

    def __init__(self, codes: Sequence[str]) -> None:
        self._codes = codes

    def decide(self, turn: Turn) -> Reply:
        review = turn.by_rules
        assert isinstance(review, Review)
        return review.but(
            objections=tuple(each for each in review.objections if each.code not in self._codes)
        )


def play(job: dict[str, Any]) -> dict[str, list[float]]:
    """One campaign's contributions to each of the `Findings`."""
    policies = {"critic": Lenient(job["without"])} if job["without"] else None
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        if job["case"] in SIMULATORS:
            campaign = Campaign.create(job["case"], folder, job["number"], policies=policies)
            scores = _on_a_simulator(job["case"], campaign.run())
        else:
            process = Process(job["family"], job["number"], CASES[job["case"]])
            spec = {
                "budget": BUDGET,
                "batch": BATCH,
                "factors": process.factors,
                "responses": {"y": {"goal": "maximize"}},
            }
            campaign = Campaign.create(spec, folder, job["number"], policies=policies)
            for batch in range(1, BUDGET // BATCH + 1):
                campaign.tell(process.measure(campaign.ask(), batch))
            scores = _on_a_process(process, campaign.status(), Space(campaign.spec.factors))
        scores["confirmed"] = [campaign.status().confirmed == "confirmed"]
        scores["plans_sent_back"] = [plan.revision > 0 for plan in campaign.record.state.plans]
    return {name: [float(each) for each in values] for name, values in scores.items()}


def _on_a_process(process: Process, status: Status, space: Space) -> dict[str, list[Any]]:
    named = [
        {process.trap.removeprefix("weak "), process.culprit} <= set(each.columns)
        for each in status.anomalies
    ]
    if process.trap != "none":
        return {"anomaly_named": [any(named)], "false_anomaly": [not all(named)]}
    supported = [each for each in status.verdicts if each.outcome == "supported"]
    shapes = {name: effect.shape for name, effect in process.effects.items()}
    pairs = [{each.factor, each.other} == set(process.pair) for each in supported if each.other]
    wrong = [each.shape != shapes[each.factor or ""] for each in supported if not each.other]
    best = process.truth(space.decode(space.sample(20_000, np.random.default_rng(0)).round(1))).max()
    scores = _against_the_truth(status, process.truth, space)
    return scores | {
        "right_verdicts": [
            any((v.factor, v.shape, v.other) == (*each, None) for v in supported) for each in shapes.items()
        ],
        "wrong_verdicts": wrong + [not each for each in pairs],
        "interactions_found": [any(pairs)] if process.pair else [],
        "false_anomaly": [bool(status.anomalies)],
        "regret": [max(best - scores["truth"][0], 0)],
    }


def _on_a_simulator(name: str, status: Status) -> dict[str, list[Any]]:
    """A simulator's factors have no one true shape, so a verdict is right if its own statement is true."""
    problem = load_problem(name)

    def truth(settings: pd.DataFrame) -> Array:
        return problem.truth(problem.space.encode(settings))

    supported = [each for each in status.verdicts if each.outcome == "supported" and not each.other]
    holds = [_holds(each, _true_effect(each, truth, problem.space)) for each in supported]
    right = {each.factor for each, is_true in zip(supported, holds, strict=True) if is_true}
    assert status.recommendation
    return _against_the_truth(status, truth, problem.space) | {
        "right_verdicts": [factor in right for factor in problem.space.names],
        "wrong_verdicts": [not each for each in holds],
        "anomaly_named": [any(each.columns[0] == "note" for each in status.anomalies)],
        "false_anomaly": [any(each.kind == "change" for each in status.anomalies)],
        "regret": [problem.regret(problem.space.encode([status.recommendation.settings])[0])],
    }


def _against_the_truth(status: Status, truth: Truth, space: Space) -> dict[str, list[Any]]:
    assert status.recommendation
    [value] = truth(pd.DataFrame([status.recommendation.settings]))
    [interval] = status.recommendation.predicted.values()
    return {
        "truth": [value],
        "prediction_coverage": [interval.low <= value <= interval.high],
        "verdict_coverage": list(_covered(status.verdicts, truth, space)),
    }


def _covered(verdicts: Sequence[Verdict], truth: Truth, space: Space) -> Iterator[bool]:
    for each in verdicts:
        if each.effect and not each.other:
            yield each.effect.low <= _true_effect(each, truth, space) <= each.effect.high


def _true_effect(verdict: Verdict, truth: Truth, space: Space) -> float:
    name = verdict.factor or ""
    factor = space.factors[name]
    first, last = verdict.between or factor.ends
    spacing = np.geomspace if factor.scale == "log" else np.linspace
    along = [first, last] if isinstance(first, str) else spacing(float(first), float(last), GRID).tolist()
    curve = truth(pd.DataFrame([verdict.held | {name: value} for value in along]))
    curve = curve if verdict.shape in ("rises", "peaks") else -curve
    if verdict.shape in ("peaks", "dips"):
        return float(curve[1:-1].max() - max(curve[0], curve[-1]))
    return float(np.ptp(curve) if verdict.shape == "none" else curve[-1] - curve[0])


def _holds(verdict: Verdict, effect: float) -> bool:
    return effect < (verdict.smallest_effect or 0) if verdict.shape == "none" else effect > 0
