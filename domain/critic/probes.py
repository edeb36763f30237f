"""Every tie that a review looks for, and the one budget of false alarms that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from labtrio.domain.critic.chance import normal_tail, permutation_tail
from labtrio.domain.critic.overlap import NOTHING, Feature, Overlap
from labtrio.stats.rounding import rough
from labtrio.stats.terms import Term

FALSE_ALARMS = 0.014
"""For a whole review of up to 48 runs. With more, a real tie stands out anyway, so it shrinks to a third."""

Shape = Literal[
    "direct", "curved", "irregular", "joint", "product", "alias", "unit", "lost",
    "trend", "hump", "waves", "streaks", "repeats", "identical", "sorted",
]  # fmt: skip
TIME_SHAPES = ("trend", "hump", "waves", "streaks", "repeats", "identical", "sorted")

# A test's claim on the budget. Counts in a cross-table are coarse, so direct ties need the most.
_WEIGHTS: dict[Shape, float] = {
    "direct": 1.6, "curved": 0.9, "irregular": 0.15, "joint": 1.2, "product": 2.4, "alias": 2.2, "unit": 0.5,
    "lost": 2, "trend": 1, "hump": 0.7, "waves": 0.15, "streaks": 0.8, "repeats": 1.6,
}  # fmt: skip
_PAIRWISE = ("product", "alias")  # their number grows so fast that they would crowd out the rest
_WORTH_A_LOOK = 0.05
_PLAIN_AS_DAY = 1e-30  # no correction brings such a tail anywhere near the budget


@dataclass(frozen=True)
class Probe:
    """A tie between a factor, or an interaction, and other columns.

    `strength` is the largest canonical correlation, and `excess` the part of it beyond what chance gives.
    `within` marks a tie to the place within a block, as opposed to the whole study.
    """

    subject: Term
    partners: tuple[str, ...]
    shape: Shape
    strength: float
    excess: float
    p: float
    within: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.subject, *self.partners)


@dataclass(frozen=True)
class Pair:
    """A test that is still to be made."""

    shape: Shape
    left: Feature
    right: Feature
    subject: Term
    partners: tuple[str, ...]


@dataclass
class Ledger:
    """Counts the tests made, and keeps those that may turn out to matter."""

    made: Counter[Shape] = field(default_factory=Counter)
    kept: list[Probe] = field(default_factory=list)

    def add(self, probe: Probe) -> None:
        self.made[probe.shape] += 1
        if probe.p < _WORTH_A_LOOK:
            self.kept.append(probe)

    def test(self, overlap: Overlap, pairs: Sequence[Pair], within: bool = False) -> None:
        """Columns that the design balanced exactly could never raise an alarm, so they cost nothing."""
        if not pairs or overlap.df < 2:
            return
        left, right = np.array([(overlap.features[p.left], overlap.features[p.right]) for p in pairs]).T
        share, p, q = overlap.shares[left, right], overlap.widths[left], overlap.widths[right]
        live = np.flatnonzero((share > NOTHING) & (np.maximum(p, q) < overlap.df))
        tails = normal_tail(share[live], p[live], q[live], overlap.df)
        self.made.update(pairs[index].shape for index in live.tolist())
        for index, tail in zip(live.tolist(), tails, strict=True):
            pair = pairs[index]
            if tail * self.made[pair.shape] > _WORTH_A_LOOK:
                continue
            if tail > _PLAIN_AS_DAY or overlap.n < 2000:
                bases = overlap.basis(pair.left), overlap.basis(pair.right)
                tail = permutation_tail(share[index], *bases, overlap.strata)
            strength = overlap.strength(pair.left, pair.right)
            excess = np.sqrt(max(share[index] - p[index] * q[index] / overlap.df, 0))
            numbers = rough(strength, 3), rough(excess, 3), rough(tail, 3)
            self.kept.append(Probe(pair.subject, pair.partners, pair.shape, *numbers, within))

    def alarms(self, runs: int) -> list[Probe]:
        """The ties that chance does not explain, clearest first. Perfect patterns have their own bound."""
        budget = FALSE_ALARMS * min(max(48 / runs, 1 / 3), 1)
        weights = {
            shape: _WEIGHTS[shape] / (made**0.5 if shape in _PAIRWISE else 1)
            for shape, made in self.made.items()
        }
        whole = sum(weights[shape] * made for shape, made in self.made.items())
        # Many tests of one table overlap, so together they raise fewer alarms than their bounds add up to.
        budget *= min(max(self.made.total() / 10, 1) ** 0.5, 1.35)
        bounds = {shape: budget * weight / whole for shape, weight in weights.items()}
        found = [probe for probe in self.kept if probe.p <= bounds.get(probe.shape, 1)]
        return sorted(found, key=lambda probe: (probe.p, -probe.strength))
