"""What the critic is worth: the same small campaigns from the same habits, with the critic on and off.

Each asks whether A raises the response by at least one SD. It does so by 1.5 SDs or not at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labtrio.benchmarks.critic.rates import Rate
from labtrio.benchmarks.critic.worlds import WORLDS, World
from labtrio.schema.base import Frozen
from labtrio.schema.hypotheses import Outcome, verdict
from labtrio.schema.lab import Batch, stream
from labtrio.skills import load_skill

BUDGET, SMALLEST, TRUE_EFFECT = 36, 1.0, 1.5
HABITS = ("sorted order", "one treatment a day", "one factor at a time", "n = 3", "confounded history")


class Arm(Frozen):
    wrong: Rate
    right: Rate
    mean_runs: float


class Worth(Frozen):
    """`right` verdicts are also decisive; the rest are inconclusive."""

    off: Arm
    on: Arm


@dataclass(frozen=True)
class Bench:
    """One campaign's truth, which is the same in both arms, as are the lab's days."""

    world: World
    seed: int
    effect: float
    interaction: float
    other_effect: float

    def run(self, plan: pd.DataFrame) -> pd.DataFrame:
        days = []
        for day, runs in plan.sort_values("order").groupby("day"):
            a, b = runs["A"].to_numpy() - 0.5, runs["B"].to_numpy() - 0.5
            signal = a * (self.effect + 2 * self.interaction * b)
            y = self.world.measure(signal, self.other_effect * b, Batch(self.seed, int(str(day))))
            days.append(runs.assign(y=y))
        return pd.concat(days, ignore_index=True)


def campaign(job: dict[str, Any]) -> dict[str, Any]:
    habit = job["habit"]
    rng = stream(job["seed"], "critic", "worth", habit, job["source"], job["repeat"])
    effect = TRUE_EFFECT * (job["repeat"] % 2)
    interaction, other_effect = rng.normal(size=2)
    interaction *= 0.5 * (habit == "one factor at a time")  # only that habit is blind to one
    bench = Bench(WORLDS[job["source"]], int(rng.integers(2**31)), effect, interaction, other_effect)
    truth, row = "supported" if effect else "refuted", dict(job)
    for arm, investigate in (("off", _unadvised), ("on", _advised)):
        outcome, runs = investigate(bench, *_habitual(habit, bench))
        row[arm] = {"right": outcome == truth, "wrong": outcome not in (truth, "inconclusive"), "runs": runs}
    return row


def _plan(a: Sequence[int], b: Sequence[int], days: Sequence[int], each: int) -> pd.DataFrame:
    plan = pd.DataFrame({"A": a, "B": b, "day": days})
    return plan.loc[plan.index.repeat(each)].assign(order=np.arange(len(a) * each) + 1).reset_index(drop=True)


def _habitual(habit: str, bench: Bench) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The plan that a habit leads to, and any results from before."""
    if habit == "confounded history":  # B went up together with A, and the follow-up compares two days again
        return _plan([0, 1], [0, 0], [3, 4], BUDGET // 2), bench.run(_plan([0, 1], [0, 1], [1, 2], 6))
    plans = {
        "sorted order": _plan([0, 1], [0, 0], [1, 1], BUDGET // 2),
        "one treatment a day": _plan([0, 1], [0, 0], [1, 2], BUDGET // 2),
        "one factor at a time": _plan([0, 1, 0], [0, 0, 1], [1, 1, 1], BUDGET // 3),
        "n = 3": _plan([0, 1], [0, 0], [1, 1], 3),
    }
    return plans[habit], None


def _factors(plan: pd.DataFrame) -> list[str]:
    return ["A", "B"] if plan["B"].any() else ["A"]


def _unadvised(bench: Bench, plan: pd.DataFrame, history: pd.DataFrame | None) -> tuple[Outcome, int]:
    """The verdict and the runs taken. A study that settles nothing is done again while the budget lasts."""
    for attempt in range(BUDGET // len(plan)):
        results = pd.concat([history, bench.run(plan.assign(day=plan["day"] + attempt))])
        if (outcome := _verdict(results, _factors(plan), [])) != "inconclusive":
            break
    return outcome, (attempt + 1) * len(plan)


def _advised(bench: Bench, plan: pd.DataFrame, history: pd.DataFrame | None) -> tuple[Outcome, int]:
    """The same, with the plan repaired first, and the history used only if it passes review."""
    roles = {"factors": _factors(plan), "nuisance": ["day"], "categorical": ["day"], "order": "order"}
    wishes = {"effect": SMALLEST, "sd": 1.0, "max_runs": BUDGET - len(plan), "seed": bench.seed}
    results = bench.run(load_skill("repair").execute({"table": plan, **roles, **wishes}).table)
    runs = len(results)
    if history is not None:
        past = {**roles, "table": history, "factors": ["A", "B"], "response": "y"}
        if not load_skill("review").execute(past).blocked:
            results = pd.concat([history, results])
    nuisance = ["day"] if results["day"].nunique() > 1 else []
    return _verdict(results, _factors(plan), nuisance), runs


def _verdict(results: pd.DataFrame, factors: list[str], nuisance: list[str]) -> Outcome:
    request = {
        "table": results,
        "response": "y",
        "factors": factors,
        "nuisance": nuisance,
        "categorical": nuisance,
    }
    effect = load_skill("analyze").execute(request | {"model": "main"}).terms["A"].effect
    return verdict(effect, SMALLEST) if effect else "inconclusive"


def worth_score(rows: Sequence[dict[str, Any]]) -> dict[str, Worth]:
    """In all, then by habit and by source."""

    def arm(chosen: list[dict[str, Any]], name: str) -> Arm:
        wrong, right, runs = ([row[name][key] for row in chosen] for key in ("wrong", "right", "runs"))
        return Arm(wrong=Rate.of(wrong), right=Rate.of(right), mean_runs=round(float(np.mean(runs)), 1))

    groups = {
        name: [row for row in rows if name in ("all", row["habit"], row["source"])]
        for name in ("all", *HABITS, *WORLDS)
    }
    return {
        name: Worth(off=arm(chosen, "off"), on=arm(chosen, "on")) for name, chosen in groups.items() if chosen
    }
