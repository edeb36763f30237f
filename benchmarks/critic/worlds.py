"""Where results come from: a causal model, or one of the simulated labs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.schema.lab import Batch
from labtrio.simulators.registry import load_lab
from labtrio.stats.matrix import Array


@dataclass(frozen=True)
class World:
    """A lab, with two of its inputs as the levers: one for the factor, one for whatever lurks.

    Each is (name, middle, step), where a step moves the response by about one SD of the noise, `sd`.
    """

    lab: str | None = None
    response: str = "y"
    sd: float = 1.0
    factor: tuple[str, float, float] = ("factor", 0.0, 1.0)
    lurker: tuple[str, float, float] = ("lurker", 0.0, 1.0)

    def settings(self, signal: Array, lurking: Array) -> pd.DataFrame:
        levers = ((self.factor, signal), (self.lurker, lurking))
        if self.lab is None:
            return pd.DataFrame({name: steps for (name, _, _), steps in levers})
        # Steps are proportional, so that no setting can fall below zero.
        columns = {
            name: middle * np.exp(step * steps.clip(-12, 12)) for (name, middle, step), steps in levers
        }
        return pd.DataFrame({"run": np.arange(len(signal)) + 1} | columns)

    def mean(self, signal: Array, lurking: Array) -> Array:
        """The expected response, in SDs of the noise."""
        if self.lab is None:
            return signal + lurking
        return np.asarray(_lab(self.lab).truth(self.settings(signal, lurking))[self.response] / self.sd)

    def measure(self, signal: Array, lurking: Array, batch: Batch) -> Array:
        """Each run's result, in SDs of the noise, with the batch's own offset and drift, and lost runs."""
        if self.lab is None:
            day, drift = batch.rng("day").normal(size=2)
            along = np.linspace(-0.5, 0.5, len(signal))
            return np.asarray(signal + lurking + day + drift * along + batch.rng().normal(size=len(signal)))
        readings = _lab(self.lab).run(self.settings(signal, lurking), batch).readings
        if "failure_mode" in readings:
            readings = readings.assign(adhesion=readings["adhesion"].mask(readings["failure_mode"] == "glue"))
        return np.asarray(readings.groupby("run")[self.response].mean() / self.sd)


@cache
def _lab(name: str) -> Any:
    return load_lab(name, Path())


WORLDS = {
    "causal": World(),
    "coating": World("coating", "adhesion", 0.7, ("cure_time", 0.7, 0.04), ("cure_temp", 80, 0.009)),
    "pcr": World("pcr", "specific_yield", 0.7, ("primer", 200, 0.085), ("enzyme", 1.0, 0.17)),
}
