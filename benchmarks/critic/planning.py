"""Are the power warnings right, and do the repairs work? Both are judged without the critic's own numbers."""

from collections.abc import Sequence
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
    style, size = rng.choice(["plain", "uneven", "blocked", "paired", "nested"]), 2 * int(rng.integers(3, 33))
    dose = np.arange(size) % (3 if style == "uneven" else 2) == 0
    groups = (
        np.arange(size) // (2 if style == "paired" else 6)
        if style in ("blocked", "paired")
        else np.zeros(size, int)
    )
    readings, unit_sd = (3, rng.uniform(0, 1.5)) if style == "nested" else (1, 0.0)
    effect = rng.uniform(1.5, 4.5) * 2 * np.hypot(unit_sd, readings**-0.5) / np.sqrt(size)

    table = pd.DataFrame({"A": dose, "group": np.arange(size) if style == "nested" else groups}).astype(int)
    roles: dict[str, Any] = {"factors": ["A"], "effect": effect, "sd": 1.0, "unit_sd": unit_sd}
    roles |= (
        {"unit": "group"}
        if style in ("paired", "nested")
        else {"nuisance": ["group"], "categorical": ["group"]}
    )
    review = load_skill("review").execute(roles | {"table": table.loc[table.index.repeat(readings)]})

    matrix = np.column_stack([dose, np.eye(groups.max() + 1)[groups]])
    noise = rng.normal(size=(size, _SIMULATED, readings)).mean(axis=2) + unit_sd * rng.normal(
        size=(size, _SIMULATED)
    )
    coefficients, squares, *_ = np.linalg.lstsq(matrix, effect * dose[:, None] + noise)
    df = size - matrix.shape[1]
    errors = np.sqrt(squares / df * np.linalg.inv(matrix.T @ matrix)[0, 0])
    power = float((np.abs(coefficients[0]) > stdtrit(df, 0.975) * errors).mean())
    return {"power": power, "flagged": any(each.code == "underpowered" for each in review.findings)}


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
    driver = (
        draft.driver if draft.driver and draft.driver(draft.table).any() else lambda table: table["order"]
    )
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
