"""Worlds by number. The number fixes the process and the traps, and an episode's seed fixes the luck."""

import math
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.domain.space import Space
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import Hypothesis
from labtrio.schema.lab import Batch, stream
from labtrio.schema.responses import Response
from labtrio.schema.spec import Spec
from labtrio.simulators.worlds import Errors
from labtrio.simulators.worlds.levels import LEVELS, SMALLEST_EFFECT
from labtrio.simulators.worlds.process import draw_process
from labtrio.simulators.worlds.traps import READING_SD, Traps, lot_of, wells_for
from labtrio.stats.matrix import Array

NOISE_SHARE = (0.012, 0.02)  # of the typical response, which keeps every reading physically possible
EARLIER_RUNS = 12
APPARENT_EFFECT = 5.0  # in noise SDs: what the earlier runs seem to show


@cache
def _themes() -> list[dict[str, Any]]:
    return list(tomllib.loads(Path(__file__).with_name("themes.toml").read_text("utf-8"))["themes"])


class GeneratedWorld:
    """All that an agent is told comes from random streams that the process has no part in."""

    observed: tuple[str, ...] = ()

    def __init__(self, suite: str, number: int) -> None:
        self._level = level = LEVELS[number % len(LEVELS)]
        self.level, self.positions = level.name, wells_for(level.batch)
        rng = stream(number, suite, "brief")
        theme = _themes()[rng.integers(len(_themes()))]
        names = rng.permutation(list(theme["factors"]))[: rng.integers(*level.factors, endpoint=True)]
        factors = {name: Factor(**theme["factors"][name]) for name in names.tolist()}
        smallest = float(f"{SMALLEST_EFFECT * theme['typical'] * rng.uniform(*NOISE_SHARE):.2g}")
        self.space, self._response = Space(factors), theme["response"]
        self._typical, self.noise_sd = theme["typical"], smallest / SMALLEST_EFFECT
        self.process = draw_process(list(factors.values()), level, stream(number, suite, "process"))
        self.traps = Traps.draw(level, stream(number, suite, "traps"))

        self.history: pd.DataFrame | None = None
        beliefs: tuple[Hypothesis, ...] = ()
        if rng.random() < level.trap_chance:
            beliefs = (Hypothesis(factor=str(rng.choice(names)), shape=rng.choice(["rises", "falls"])),)
            self.history = self._earlier_runs(beliefs[0], stream(number, suite, "history"))
        self.features = (*self.process.features, *self.traps.features, *["history"] * len(beliefs))
        self.spec = Spec(
            name=theme["subject"],
            budget=level.budget,
            batch=level.batch,
            factors=factors,
            responses={
                self._response: Response(goal="maximize", unit=theme["unit"], smallest_effect=smallest)
            },
            hypotheses=beliefs,
        )

    def truth(self, points: Array) -> Array:
        return np.asarray(self._typical + self.noise_sd * self.process.at(points))

    def run(self, sheet: pd.DataFrame, batch: Batch, done: int) -> tuple[pd.DataFrame, Errors]:
        count = len(sheet)
        wells = sheet["position"].tolist() if "position" in sheet else list(self.positions[:count])
        in_sds = self.traps.errors(wells, batch, done, self._level)
        errors = Errors(**{cause: self.noise_sd * size for cause, size in vars(in_sds).items()})
        values = self.truth(self.space.encode(sheet)) + sum(vars(errors).values())
        lost = batch.rng("lost").random(count) < self.traps.lost_share

        # A lost run keeps one row, with nothing measured in it.
        row, reading = np.nonzero(~lost[:, None] | (np.arange(self.traps.readings) == 0))
        scatter = READING_SD * self.noise_sd * batch.rng("readings").normal(size=len(row))
        record = {
            "run": sheet["run"].to_numpy()[row],
            "reading": reading + 1,
            self._response: self._as_read(np.where(lost[row], np.nan, values[row] + scatter)),
            "status": np.where(lost[row], "lost", "ok"),
            "note": np.where(lost[row], "the sample was spilt", ""),
            "lot": lot_of(batch),
            "position": np.array(wells)[row],
        }
        return pd.DataFrame(record), errors

    def _as_read(self, values: Array) -> Array:
        """With the digits that an instrument would show: steps of a tenth of the noise or finer."""
        return values.round(1 - math.floor(math.log10(self.noise_sd)))

    def _earlier_runs(self, belief: Hypothesis, rng: np.random.Generator) -> pd.DataFrame:
        """Runs that seem to bear a belief out, since its factor changed together with the block and lot.

        The belief was drawn blind. Were it always false, being told of it would give the truth away.
        """
        space, later = self.space, np.arange(EARLIER_RUNS) >= EARLIER_RUNS // 2
        last = np.maximum(space.categories - 1, 1)  # each factor's last setting, as a coordinate
        points = rng.integers(2, size=(EARLIER_RUNS, len(last))) * last.astype(float)
        # Often a second factor changed at the same time.
        for column in (space.names.index(belief.factor), rng.integers(len(last))):
            points[:, column] = later * last[column]
        values = self.truth(points)
        wanted = APPARENT_EFFECT * self.noise_sd * (1 if belief.shape == "rises" else -1)
        shift = wanted - (values[later].mean() - values[~later].mean())
        values += shift * (later - 0.5) + rng.normal(0, self.noise_sd, EARLIER_RUNS)
        about = pd.DataFrame({"run": np.arange(EARLIER_RUNS) + 1, "block": later + 1})
        measured = {self._response: self._as_read(values), "lot": np.where(later, "K2", "K1")}
        return about.join(space.decode(points)).assign(**measured)
