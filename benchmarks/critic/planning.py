"""Are the power warnings right, and do the repairs work? Both are judged without the critic's own numbers."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from labtrio.benchmarks.critic.cases import Recipe, unit_range
from labtrio.benchmarks.critic.draft import DRIVER_SDS, Driver, standard
from labtrio.benchmarks.critic.rates import Rate
from labtrio.schema.base import Frozen
from labtrio.schema.lab import stream
from labtrio.skills import load_skill
from labtrio.stats.matrix import Array

_SIMULATED = 2000


class PowerScore(Frozen):
    """The share of plans flagged `underpowered`, by their simulated power."""

    under_70: Rate
    over_90: Rate


class RepairScore(Frozen):
    """A bias, in standard errors of the estimate, is that of the model with all factors and nuisance columns.

    `sound` plans pass a fresh review and have a bias under 1. The medians are of the plain estimate's bias.
    """

    passed: Rate
    sound: Rate
    enlarged: Rate
    median_bias_before: float | None
    median_bias_after: float | None


def judge_power(job: dict[str, int]) -> dict[str, Any]:
    """A two-level plan with or without blocks, pairs or subsamples, whose true power is simulated."""
    rng = stream(job["seed"], "critic", "power", job["repeat"])
    style = rng.choice(["plain", "uneven", "blocked", "paired", "nested"])
    size = 2 * int(rng.integers(3, 33))
    unit = np.arange(size)
    dose = unit % (3 if style == "uneven" else 2) == 0
    block = unit // {"paired": 2, "blocked": 6}.get(style, size)
    readings, unit_sd = (3, rng.uniform(0, 1.5)) if style == "nested" else (1, 0.0)
    # From 1.5 to 4.5 standard errors, which puts the power on both sides of 0.8.
    effect = rng.uniform(1.5, 4.5) * 2 * np.hypot(unit_sd, readings**-0.5) / np.sqrt(size)

    table = pd.DataFrame({"A": dose, "group": unit if style == "nested" else block}).astype(int)
    request: dict[str, Any] = {"factors": ["A"], "effect": effect, "sd": 1.0, "unit_sd": unit_sd}
    if style in ("paired", "nested"):
        request["unit"] = "group"
    else:
        request |= {"nuisance": ["group"], "categorical": ["group"]}
    review = load_skill("review").execute(request | {"table": table.loc[table.index.repeat(readings)]})

    noise = rng.normal(size=(size, _SIMULATED, readings)).mean(axis=2)
    noise += unit_sd * rng.normal(size=(size, _SIMULATED))
    power = _share_significant(dose, block, effect * dose[:, None] + noise)
    return {"power": power, "flagged": any(each.code == "underpowered" for each in review.findings)}


def _share_significant(dose: np.ndarray, block: np.ndarray, results: Array) -> float:
    """By the t test within blocks, at 5%. Each column of `results` is one simulated experiment."""
    matrix = np.column_stack([dose, np.eye(block.max() + 1)[block]])
    coefficients, squares, *_ = np.linalg.lstsq(matrix, results)
    df = len(matrix) - matrix.shape[1]
    errors = np.sqrt(squares / df * np.linalg.inv(matrix.T @ matrix)[0, 0])
    return float((np.abs(coefficients[0]) > stdtrit(df, 0.975) * errors).mean())


def power_score(rows: Sequence[dict[str, Any]]) -> PowerScore:
    return PowerScore(
        under_70=Rate.of(row["flagged"] for row in rows if row["power"] < 0.7),
        over_90=Rate.of(row["flagged"] for row in rows if row["power"] > 0.9),
    )


def judge_repair(job: dict[str, Any]) -> dict[str, Any] | None:
    """None where the review finds nothing to repair: that is a miss, and counts against recall."""
    draft = Recipe(**job).draft()
    roles: dict[str, Any] = draft.roles | {"response": None}
    repaired = load_skill("repair").execute(roles | {"table": draft.table, "seed": job["repeat"]})
    if not (repaired.actions or repaired.remaining):
        return None
    findings = load_skill("review").execute(roles | {"table": repaired.table}).findings
    # A flaw that follows no column, such as streaks, is judged against a steady drift.
    driver = draft.driver if draft.driver and draft.driver(draft.table).any() else itemgetter("order")
    return {
        "passed": all(each.severity == "note" for each in findings),
        "enlarged": repaired.added > 0,
        "before": _bias(draft.table, driver, []),
        "after": _bias(repaired.table, driver, []),
        "adjusted": _bias(repaired.table, driver, [*roles["factors"][1:], *roles["nuisance"]]),
    }


def _bias(table: pd.DataFrame, driver: Driver, beside: list[str]) -> float:
    others = pd.get_dummies(table[beside]).to_numpy(dtype=float) if beside else np.zeros((len(table), 0))
    weights: Array = np.linalg.pinv(np.column_stack([unit_range(table["A"]), np.ones(len(table)), others]))[0]
    return abs(float(weights @ (DRIVER_SDS * standard(driver(table))) / np.linalg.norm(weights)))


def repair_score(results: Sequence[dict[str, Any] | None]) -> RepairScore:
    rows = [row for row in results if row]
    before, after = (
        round(float(np.median([row[key] for row in rows])), 3) if rows else None
        for key in ("before", "after")
    )
    return RepairScore(
        passed=Rate.of(row["passed"] for row in rows),
        sound=Rate.of(row["passed"] and row["adjusted"] < 1 for row in rows),
        enlarged=Rate.of(row["enlarged"] for row in rows),
        median_bias_before=before,
        median_bias_after=after,
    )
