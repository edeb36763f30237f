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
            days.append(
                runs.assign(
                    y=self.world.measure(signal, self.other_effect * b, Batch(self.seed, int(str(day))))
                )
            )
        return pd.concat(days, ignore_index=True)


def campaign(job: dict[str, Any]) -> dict[str, Any]:
    habit, rng = (
        job["habit"],
        stream(job["seed"], "critic", "worth", job["habit"], job["source"], job["repeat"]),
    )
    effect, (interaction, other_effect) = TRUE_EFFECT * (job["repeat"] % 2), rng.normal(size=2)
    interaction *= 0.5 * (habit == "one factor at a time")
    bench = Bench(WORLDS[job["source"]], int(rng.integers(2**31)), effect, interaction, other_effect)
    truth, row = "supported" if effect else "refuted", dict(job)
    for arm in ("off", "on"):
        outcome, runs = _investigate(habit, bench, arm == "on")
        row[arm] = {"right": outcome == truth, "wrong": outcome not in (truth, "inconclusive"), "runs": runs}
    return row


def _plan(a: Sequence[int], b: Sequence[int], days: Sequence[int], each: int) -> pd.DataFrame:
    plan = pd.DataFrame({"A": a, "B": b, "day": days})
    return plan.loc[plan.index.repeat(each)].assign(order=np.arange(len(a) * each) + 1).reset_index(drop=True)


def _investigate(habit: str, bench: Bench, critic: bool) -> tuple[Outcome, int]:
    """The verdict, and the runs that it took."""
    history = None
    if habit == "sorted order":
        plan = _plan([0, 1], [0, 0], [1, 1], BUDGET // 2)
    elif habit == "one treatment a day":
        plan = _plan([0, 1], [0, 0], [1, 2], BUDGET // 2)
    elif habit == "one factor at a time":
        plan = _plan([0, 1, 0], [0, 0, 1], [1, 1, 1], BUDGET // 3)
    elif habit == "n = 3":
        plan = _plan([0, 1], [0, 0], [1, 1], 3)
    else:  # B went up together with A, and the follow-up compares two days as before
        history = bench.run(_plan([0, 1], [0, 1], [1, 2], 6))
        plan = _plan([0, 1], [0, 0], [3, 4], BUDGET // 2)

    factors = ["A", "B"] if plan["B"].any() else ["A"]
    roles: dict[str, Any] = {
        "factors": factors,
        "nuisance": ["day"],
        "categorical": ["day"],
        "order": "order",
    }
    if not critic:
        # A small study that settles nothing is done again on the next day, while the budget lasts.
        for attempt in range(BUDGET // len(plan)):
            results = pd.concat([history, bench.run(plan.assign(day=plan["day"] + attempt))])
            if (outcome := _verdict(results, factors, [])) != "inconclusive":
                break
        return outcome, (attempt + 1) * len(plan)

    wishes = {
        "table": plan,
        "effect": SMALLEST,
        "sd": 1.0,
        "max_runs": BUDGET - len(plan),
        "seed": bench.seed,
    }
    results = bench.run(load_skill("repair").execute(roles | wishes).table)
    runs = len(results)
    if history is not None:
        past = load_skill("review").execute(
            roles | {"table": history, "factors": ["A", "B"], "response": "y"}
        )
        results = results if past.blocked else pd.concat([history, results])
    return _verdict(results, factors, (["day"] if results["day"].nunique() > 1 else [])), runs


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
