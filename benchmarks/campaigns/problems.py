"""The problems of the race, each with its true best and median, and the noisy bench around them."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from labtrio.benchmarks.campaigns.functions import HELD_OUT, TUNING, Function
from labtrio.domain.search import maximise
from labtrio.domain.space import Space
from labtrio.formats.table import as_table
from labtrio.formats.toml_file import read_toml
from labtrio.schema.factors import Factor
from labtrio.schema.lab import stream
from labtrio.schema.spec import Spec
from labtrio.stats.matrix import Array

NOISE, BATCH_OFFSET, SLOPE = 0.05, 0.20, 0.10  # SDs, as shares of best minus median
WILD_SIZES = (7, 200)  # in noise SDs: from a plain outlier to a slipped decimal point
SIMULATORS = ("coating", "pcr")
ARYLATION = "arylation"


class Problem:
    """`truth` gives the noise-free value of each point; higher is better."""

    def __init__(self, name: str, space: Space, truth: Callable[[Array], Array]) -> None:
        self.name, self.space, self.truth = name, space, truth
        rng = stream(0, "problem", name)
        points = space.sample(20_000, rng)
        values = truth(points)
        self.median = float(np.median(values))
        top = points[np.argsort(-values)[:12]]
        peaks = [maximise(truth, top[start::3], space, rng, rounds=24, tries=60) for start in range(3)]
        self.best = float(truth(np.array(peaks)).max())
        self.span = self.best - self.median

    def regret(self, point: Array) -> float:
        return max(0.0, (self.best - float(self.truth(point[None])[0])) / self.span)

    def measure(self, sheet: pd.DataFrame, seed: int, batch: int, drifting: bool) -> Array:
        """One batch's readings. Every contender meets the same offsets and noise for the same seed."""
        rng = stream(seed, "bench", self.name, batch)
        offset, slope = rng.normal(0, [BATCH_OFFSET, SLOPE]) * drifting
        error = offset + slope * np.linspace(-0.5, 0.5, len(sheet)) + rng.normal(0, NOISE, len(sheet))
        readings: Array = self.truth(self.space.encode(sheet)) + self.span * error
        return readings

    def wild_errors(self, budget: int, seed: int, side: str | None) -> Array:
        """An error for each run of a campaign: none, or a `"high"` or `"low"` one at one random run."""
        errors = np.zeros(budget)
        if side:
            rng = stream(seed, "wild", self.name)
            size = self.span * NOISE * np.exp(rng.uniform(*np.log(WILD_SIZES)))
            errors[rng.integers(budget)] = size if side == "high" else -size
        return errors


@cache
def load_problem(name: str, arylation: str | None = None) -> Problem:
    if name == ARYLATION:
        return _look_up(as_table(arylation))
    return _simulator(name) if name in SIMULATORS else _function(name, (HELD_OUT | TUNING)[name])


def _function(name: str, function: Function) -> Problem:
    factors = {f"x{index}": Factor(low=0, high=1) for index in range(function.numeric)}
    for index, count in enumerate(function.categories):
        factors[f"kind{index}"] = Factor(levels=tuple("ABCDEFGHIJKL"[:count]))
    return Problem(name, Space(factors), lambda points: function.value(*points.T))


def _simulator(name: str) -> Problem:

    from labtrio.simulators.registry import CAMPAIGNS, load_lab

    path = CAMPAIGNS / f"{name}.toml"
    spec = read_toml(path, Spec)
    lab, space = load_lab(name, path.parent), Space(spec.factors, spec.constraints)

    def truth(points: Array) -> Array:
        expected = lab.truth(space.decode(points).assign(**spec.fixed))  # type: ignore[attr-defined]
        return np.asarray(expected[spec.primary], dtype=float)

    return Problem(name, space, truth)


def _look_up(table: pd.DataFrame) -> Problem:
    """Every combination was measured once; the last column is the result."""
    space = Space({name: Factor(levels=tuple(sorted(set(table[name])))) for name in table.columns[:-1]})
    results = dict(zip(map(tuple, space.encode(table).round(6)), table.iloc[:, -1], strict=True))
    return Problem(ARYLATION, space, lambda points: np.array([results[tuple(p)] for p in points.round(6)]))
