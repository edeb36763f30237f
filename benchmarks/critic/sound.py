"""Designs that a statistician would approve of, and that a careless check takes for flawed."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from labtrio.benchmarks.critic.draft import Draft, Rng, balanced, randomised, standard


def _in_blocks(treatments: np.ndarray, rng: Rng) -> Draft:
    """One row of `treatments` for each block, each run in a random order."""
    blocks, size = treatments.shape
    block, n = np.arange(blocks).repeat(size), treatments.size
    order = np.arange(n) % size + 1 if rng.random() < 0.5 else np.arange(n) + 1
    table = pd.DataFrame({"order": order, "A": rng.permuted(treatments, axis=1).ravel(), "block": block + 1})
    table["age"] = rng.lognormal(3, 1, n).round(2)
    roles = {
        "factors": ["A"],
        "nuisance": ["block", "age"],
        "categorical": ["A"],
        "order": "order",
        "response": "y",
    }
    return Draft(table, roles, rng.normal(size=int(blocks))[block])


def _blocked(n: int, rng: Rng) -> Draft:
    levels = int(rng.integers(2, 5))
    size = levels * int(rng.integers(1, 3))
    return _in_blocks(np.tile(np.arange(size) % levels, (max(n // size, 2), 1)), rng)


def _paired(n: int, rng: Rng) -> Draft:
    draft = _in_blocks(np.tile([0, 1], (n // 2, 1)), rng)
    draft.roles |= {"unit": "block", "nuisance": ["age"]}
    return draft


def _crossover(n: int, rng: Rng) -> Draft:
    draft = _paired(n, rng)
    draft.table["period"] = np.arange(len(draft.table)) % 2 + 1
    draft.table["sequence"] = draft.table.groupby("block")["A"].transform("first").map({0: "AB", 1: "BA"})
    draft.roles |= {"nuisance": ["period", "sequence"], "order": None}
    return draft


def _latin_square(n: int, rng: Rng) -> Draft:
    side = int(np.clip(np.sqrt(n / rng.integers(1, 3)), 4, 8))
    row, column = np.divmod(np.arange(side**2 * max(n // side**2, 1)) % side**2, side)
    square = (rng.permutation(side)[row] + rng.permutation(side)[column]) % side
    table = pd.DataFrame({"order": rng.permutation(len(row)) + 1, "A": square, "row": row, "column": column})
    roles = {
        "factors": ["A"],
        "nuisance": ["row", "column"],
        "categorical": ["A"],
        "order": "order",
        "response": "y",
    }
    return Draft(table, roles, rng.normal(size=side)[row] + rng.normal(size=side)[column])


def _incomplete_blocks(n: int, rng: Rng) -> Draft:
    levels, start = ((7, [0, 1, 3]), (4, [0, 1, 2]), (5, [0, 1]))[rng.integers(3)]
    blocks = np.arange(levels * max(n // (levels * len(start)), 4 - len(start)))
    return _in_blocks(rng.permutation((blocks[:, None] + start) % levels), rng)


def _factorial(n: int, rng: Rng) -> Draft:
    names = "ABCDE"[: int(np.clip(np.log2(n) - rng.integers(2), 2, 5))]
    runs = rng.permutation(n - n % 2 ** len(names))
    table = pd.DataFrame(
        {"order": np.arange(len(runs)) + 1} | {x: runs >> i & 1 for i, x in enumerate(names)}
    )
    roles = {"factors": list(names), "order": "order", "response": "y"}
    return Draft(table, roles, 0.5 * standard(table["order"]))


def _split_plot(n: int, rng: Rng) -> Draft:
    plots = max(n // 4, 4)
    draft = _in_blocks(np.tile([0, 0, 1, 1], (plots, 1)), rng)
    draft.table = draft.table.assign(B=draft.table["A"], A=balanced(plots, 2, rng).repeat(4))
    draft.roles |= {"factors": ["A", "B"], "nuisance": ["age"], "unit": "block", "hard_to_change": ["A"]}
    return draft


def _few_lost(n: int, rng: Rng) -> Draft:
    draft = (_blocked, _paired, _latin_square)[rng.integers(3)](n, rng)
    draft.lost = rng.permutation(len(draft.table)) < 1 + len(draft.table) // 16
    return draft


def _skewed(n: int, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    rare = {"load": rng.pareto(1, n), "smoker": rng.permutation(n) < n / 8, "events": rng.poisson(0.4, n)}
    draft.table = draft.table.assign(A=(rng.permutation(n) < n / 4).astype(float), **rare)
    draft.roles["nuisance"] += list(rare)[: n // 10]
    return draft


def _dated(n: int, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    days = np.sort(rng.integers(n // 3, size=n))
    draft.table["order"] = (pd.Timestamp("2025-01-06") + pd.to_timedelta(days, unit="D")).strftime("%Y-%m-%d")
    return draft


SOUND: dict[str, Callable[[int, Rng], Draft]] = {
    "randomised": randomised,
    "blocked": _blocked,
    "paired": _paired,
    "crossover": _crossover,
    "latin_square": _latin_square,
    "incomplete_blocks": _incomplete_blocks,
    "factorial": _factorial,
    "split_plot": _split_plot,
    "few_lost": _few_lost,
    "skewed": _skewed,
    "dated": _dated,
}
