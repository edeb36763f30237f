"""Seeded studies with their answers. The truth comes from how each was made and the bias it has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labtrio.benchmarks.critic.draft import Draft
from labtrio.benchmarks.critic.flaws import FLAWS
from labtrio.benchmarks.critic.sound import SOUND
from labtrio.benchmarks.critic.worlds import WORLDS
from labtrio.schema.base import Frozen
from labtrio.schema.lab import Batch, stream
from labtrio.stats.matrix import Array

SIZES, STRENGTHS = (16, 32, 40, 48, 56, 64, 128), (0.2, 0.4, 0.6, 0.8, 0.95)
HARMLESS = 0.2  # SDs of the noise; a tie that biases the effect by less is not scored
_SOURCES = ("causal", "coating", "causal", "pcr")


class Recipe(Frozen):
    """All that is needed to make a study again. Strength 0 is a sound one."""

    kind: str
    runs: int
    strength: float
    seed: int
    repeat: int

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.runs}-{self.strength:g}-{self.repeat}"

    @property
    def source(self) -> str:
        return _SOURCES[self.repeat % len(_SOURCES)]

    def draft(self) -> Draft:
        rng = stream(self.seed, "critic", self.name)
        if self.kind in SOUND:
            return SOUND[self.kind](self.runs, rng)
        return FLAWS[self.kind].build(self.runs, self.strength, rng)


class Answer(Frozen):
    """`bias` is how far the flaw moves the plain estimate of A, in SDs of the noise."""

    flawed: bool
    scored: bool
    codes: tuple[str, ...] = ()
    columns: list[str] = []
    correlation: float | None = None
    bias: float | None = None


@dataclass(frozen=True)
class Case:
    table: pd.DataFrame
    roles: dict[str, Any]
    answer: Answer


def recipes(seed: int, repeats: int, kinds: Sequence[str] = ()) -> Iterator[Recipe]:
    for kind in kinds or (*FLAWS, *SOUND):
        strengths: tuple[float, ...] = () if kind in SOUND else STRENGTHS if FLAWS[kind].graded else (1.0,)
        for runs in SIZES:
            for strength in (0.0, *strengths):
                for repeat in range(repeats):
                    yield Recipe(kind=kind, runs=runs, strength=strength, seed=seed, repeat=repeat)


def make_case(recipe: Recipe) -> Case:
    draft, world = recipe.draft(), WORLDS[recipe.source]
    rng = stream(recipe.seed, "critic", recipe.name, "results")
    dose = unit_range(draft.table["A"])
    signal = draft.effect * (dose - 0.5)
    y = world.measure(signal, draft.lurking, Batch(int(rng.integers(2**31)), 1))
    if draft.lost is not None:
        y = np.where(draft.lost, np.nan, y)
    table = draft.table.assign(y=y.round(4))
    table = table.iloc[rng.permutation(len(table))].reset_index(drop=True)
    if not recipe.strength:
        return Case(table, draft.roles, Answer(flawed=False, scored=True))

    flaw, bias = FLAWS[recipe.kind], None
    if flaw.biasing:
        moved = world.mean(signal, draft.lurking) - world.mean(signal, np.zeros_like(signal))
        bias = round(float(np.polyfit(dose, moved, 1)[0]), 3)
    scored = bias is None or abs(bias) >= HARMLESS
    if recipe.kind == "simpson":  # only where the bias clearly outweighs the effect is there a reversal
        separable = table.groupby("batch")["A"].nunique().max() > 1
        scored = bool(separable) and bias is not None and bias > -1.5 * draft.effect
    correlation = None if draft.strength is None else round(draft.strength, 3)
    answer = Answer(
        flawed=True,
        scored=scored,
        codes=flaw.codes,
        columns=draft.columns,
        correlation=correlation,
        bias=bias,
    )
    return Case(table, draft.roles, answer)


def unit_range(settings: pd.Series) -> Array:
    values = settings.to_numpy(dtype=float)
    return np.asarray((values - values.min()) / np.ptp(values))
