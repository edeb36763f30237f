"""Made-up processes whose every effect is known, for scoring what a campaign finds out.

Each has four to six factors, with effects of 3 to 4 noise SDs or none. The team's settings were chosen on the
family `tuning`. The family `held-out` has other draws, and two forms of curve that the first lacks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from labtrio.schema.hypotheses import Shape
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array

Trap = Literal["none", "lot", "weak lot", "note"]
Curve = Callable[[Array], Array]

SHAPE_CHANCES: dict[Shape, float] = {"rises": 0.22, "falls": 0.22, "peaks": 0.28, "none": 0.28}
EFFECTS = (3.0, 4.0)  # in noise SDs
CATEGORY_CHANCE, INTERACTION_CHANCE = 0.3, 0.4
DAY_SDS, DRIFT_SDS = (0.0, 0.5, 1.5), (0.0, 0.7)
STRAY_NOTE_RATE = 0.05  # of a remark that has nothing to do with the settings
NOTE_RATE = 0.9  # where its cause is present
NOTE, STRAY_NOTE = "film blistered", "surface rough"

# Each goes from 0 to 1.
RISES: list[Curve] = [
    lambda x: x,
    lambda x: x,
    lambda x: np.expm1(-2.5 * x) / np.expm1(-2.5),
    lambda x: x**2,
    lambda x: (expit(8 * x - 4) - expit(-4)) / (expit(4) - expit(-4)),
]
# Each is a function of the distance from the peak, and falls by about 1 at a distance of a half.
PEAKS: list[Curve] = [
    lambda d: -4 * d**2,
    lambda d: -4 * d**2,
    lambda d: 1.1 * np.exp(-12.5 * d**2),
    lambda d: -4 * d**2 * np.exp(0.6 * d),
]


@dataclass(frozen=True)
class Effect:
    shape: Shape
    size: float
    form: int
    centre: float

    def __call__(self, x: Array) -> Array:
        if self.shape == "peaks":
            return self.size * PEAKS[self.form % len(PEAKS)](x - self.centre)
        sign = {"rises": 1, "falls": -1}.get(self.shape, 0)
        return sign * self.size * RISES[self.form](x)


class Process:
    """Every process has lots and stray notes. Only with a `trap` does one of them go with a factor."""

    def __init__(self, family: str, number: int, trap: Trap) -> None:
        self._key = (family, number, trap)
        self.trap = trap
        rng = stream(number, "process", family, trap)
        names = list("abcdef")[: rng.integers(4, 7)]
        self.factors: dict[str, dict[str, object]] = {name: {"low": 0, "high": 10} for name in names}
        self.effects = {name: _effect(rng, family) for name in names}
        if rng.random() < CATEGORY_CHANCE and self.effects[names[-1]].shape != "peaks":
            self.factors[names[-1]] = {"levels": ["A", "B"]}
        monotone = [name for name in names if self.effects[name].shape in ("rises", "falls")]
        interacts = len(monotone) > 1 and trap == "none" and rng.random() < INTERACTION_CHANCE
        self.pair = monotone[:2] if interacts else []
        self._interaction = rng.uniform(*EFFECTS) * rng.choice([1, 1.6])
        self._day_sd, self._drift_sd = rng.choice(DAY_SDS), rng.choice(DRIFT_SDS)
        self._new_lot_from = int(rng.integers(3, 6))
        self.culprit = names[0]
        self._reversal = rng.uniform(*EFFECTS) * (
            2 if trap == "lot" else 1
        )  # to reverse a slope, or cancel it
        self._cut, self._above = rng.uniform(0.6, 0.8), rng.random() < 0.5

    def _share(self, sheet: pd.DataFrame, name: str) -> Array:
        cells = sheet[name].to_numpy()
        return np.asarray(cells == "B" if "levels" in self.factors[name] else cells / 10, dtype=float)

    def truth(self, sheet: pd.DataFrame) -> Array:
        """With the first lot."""
        total = 50 + np.sum(
            [effect(self._share(sheet, name)) for name, effect in self.effects.items()], axis=0
        )
        if self.pair:
            signs = [1 if self.effects[name].shape == "rises" else -1 for name in self.pair]
            first, second = (
                sign * (self._share(sheet, name) - 0.5) for sign, name in zip(signs, self.pair, strict=True)
            )
            total += self._interaction * first * second
        return np.asarray(total)

    def measure(self, sheet: pd.DataFrame, batch: int) -> pd.DataFrame:
        rng, runs = stream(batch, "measure", *self._key), len(sheet)
        drift = rng.normal(0, self._drift_sd) * np.linspace(-0.5, 0.5, runs)
        y = self.truth(sheet) + rng.normal(0, self._day_sd) + drift + rng.normal(size=runs)
        is_new, x = batch >= self._new_lot_from, self._share(sheet, self.culprit)
        if self.trap.endswith("lot") and is_new:
            y += self._reversal * (x - 0.5) * (-1 if self.effects[self.culprit].shape == "rises" else 1)
        notes = np.where(rng.random(runs) < STRAY_NOTE_RATE, STRAY_NOTE, "")
        if self.trap == "note":
            is_beyond = (x if self._above else 1 - x) > self._cut
            notes = np.where(is_beyond & (rng.random(runs) < NOTE_RATE), NOTE, notes)
        return sheet.assign(y=y, lot="L2" if is_new else "L1", note=notes)


def _effect(rng: np.random.Generator, family: str) -> Effect:
    shape = list(SHAPE_CHANCES)[rng.choice(len(SHAPE_CHANCES), p=list(SHAPE_CHANCES.values()))]
    forms = len(PEAKS if shape == "peaks" else RISES) - (family == "tuning")
    return Effect(shape, rng.uniform(*EFFECTS), int(rng.integers(forms)), rng.uniform(0.35, 0.65))
