"""Tests of association, held together to one family-wise false alarm rate.

The correction is a weighted Bonferroni one (Rosenthal and Rubin 1983). Where there are results, much of the
rate moves to the ties that would cost the estimate most. The rates and the weights were tuned on seeds
0 and 1 of `labtrio bench critic`, which weighs recall against false alarms.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from labtrio.domain.critic.canonical import NEGLIGIBLE, Canonical, Feature
from labtrio.domain.critic.permutation import normal_tail, permutation_tail
from labtrio.stats.rounding import rough
from labtrio.stats.terms import Term

Pattern = Literal[
    "direct", "curved", "irregular", "joint", "product", "alias", "unit", "lost",
    "trend", "hump", "waves", "streaks", "repeats", "identical", "sorted", "grouped",
]  # fmt: skip
TIME_PATTERNS = ("sorted", "identical", "trend", "hump", "repeats", "grouped", "streaks", "waves")
"""From the one that says most to the one that says least: a sorted order also trends, and a trend streaks."""

FAMILY_ALPHA = 0.014
SLIGHT = 0.1  # a correlation beyond chance that is too weak to bias an effect much
MANY_ROWS = 2000  # from here on, a second look at a tie costs more time than it is worth

# Each test's share of the rate. Counts in a cross-table are coarse, so direct ties need much of it.
_WEIGHTS: dict[Pattern, float] = {
    "direct": 1.6, "curved": 0.9, "irregular": 0.15, "joint": 1.2, "product": 2.4, "alias": 2.2, "unit": 0.5,
    "lost": 2, "trend": 0.8, "hump": 0.7, "waves": 0.15, "streaks": 1.4, "repeats": 1.6,
}  # fmt: skip
_PAIRWISE = ("product", "alias")  # their number grows so fast that they would crowd out the rest
# With more runs than these a real tie stands out, so the rates can shrink.
_FULL_ALPHA_RUNS, _FULL_SCORED_RUNS, _LEAST_ALPHA_SHARE = 48, 32, 1 / 3
_INDEPENDENT_TESTS, _MOST_SLACK = 10, 1.35  # more tests than this overlap, which makes Bonferroni too strict
_SCREENING_P = 0.05  # a test that cannot reach this is not worked out exactly
_CERTAIN_P = 1e-30  # no correction brings such a tail anywhere near alpha

# A tie's stake is its partner's share of the unexplained variance, or else the share of the runs lost.
_SCORED_ALPHA = 0.012  # for all the ties to prognostic scores, which are weighted by the cube of their stakes
_SMALL_STAKE = 0.15  # a lone score with this stake gets half of that rate
_MOST_MOVED = 0.7  # of the other tests' rate, to pay for it; less will do, as both often flag the same study
_STAKED_ALPHA, _FULL_STAKE = 0.014, 0.42  # for streaks where the results drift, and for heavy losses


@dataclass(frozen=True)
class Association:
    """A tie between a `term`, which is a factor or an interaction, and other columns.

    `correlation` is the first canonical one, and `beyond_chance` is what is left of it once the part that
    chance gives is taken off. `within_blocks` marks a tie to the place in a block, not in the whole study.
    """

    term: Term
    partners: tuple[str, ...]
    pattern: Pattern
    correlation: float
    beyond_chance: float
    p: float
    within_blocks: bool = False

    def __post_init__(self) -> None:
        for name in ("correlation", "beyond_chance", "p"):  # so that rounding dust decides nothing
            object.__setattr__(self, name, rough(getattr(self, name), 3))

    @property
    def factor(self) -> str:
        return self.term[0]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.term, *self.partners)


@dataclass(frozen=True)
class Test:
    """Whether `left`, which codes the `term`, goes with `right`, which codes the `partners`."""

    pattern: Pattern
    left: Feature
    right: Feature
    term: Term
    partners: tuple[str, ...]


@dataclass
class Family:
    """Counts the tests made, and keeps the associations that may turn out significant.

    `scored` has the ties to prognostic scores, each with its stake. `stakes` has those of whole patterns.
    """

    counts: Counter[Pattern] = field(default_factory=Counter)
    candidates: list[Association] = field(default_factory=list)
    scored: list[tuple[Association, float]] = field(default_factory=list)
    stakes: dict[Pattern, float] = field(default_factory=dict)

    def add(self, association: Association) -> None:
        """Count a test that was worked out elsewhere."""
        self.counts[association.pattern] += 1
        if association.p < _SCREENING_P:
            self.candidates.append(association)

    def test(self, canonical: Canonical, tests: Sequence[Test], within_blocks: bool = False) -> None:
        """Columns that the design balanced exactly could never raise an alarm, so they are not counted."""
        if not tests or canonical.df < 2:
            return
        left = [canonical.index[each.left] for each in tests]
        right = [canonical.index[each.right] for each in tests]
        traces, p, q = canonical.traces[left, right], canonical.widths[left], canonical.widths[right]
        made = np.flatnonzero((traces > NEGLIGIBLE) & (np.maximum(p, q) < canonical.df))
        tails = normal_tail(traces[made], p[made], q[made], canonical.df)
        self.counts.update(tests[index].pattern for index in made.tolist())
        for index, tail in zip(made.tolist(), tails, strict=True):
            test = tests[index]
            if tail * self.counts[test.pattern] > _SCREENING_P:
                continue
            if tail > _CERTAIN_P or canonical.n < MANY_ROWS:
                bases = canonical.basis(test.left), canonical.basis(test.right)
                tail = permutation_tail(traces[index], *bases, canonical.strata)
            correlation = canonical.largest(test.left, test.right)
            expected = p[index] * q[index] / canonical.df
            beyond = np.sqrt(max(traces[index] - expected, 0))
            self.candidates.append(
                Association(test.term, test.partners, test.pattern, correlation, beyond, tail, within_blocks)
            )

    def significant(self, runs: int) -> list[Association]:
        """The ties that chance does not explain, clearest first. Perfect orders have met their own bound."""
        scale, scored_scale = np.clip(
            [_FULL_ALPHA_RUNS / runs, _FULL_SCORED_RUNS / runs], _LEAST_ALPHA_SHARE, 1
        )
        total = sum(stake**3 for _, stake in self.scored) + _SMALL_STAKE**3
        moved = _MOST_MOVED * (1 - _SMALL_STAKE**3 / total)
        thresholds = self._thresholds(FAMILY_ALPHA * (1 - moved))
        found = [
            tie
            for tie in self.candidates
            if tie.pattern not in thresholds or tie.p <= scale * thresholds[tie.pattern]
        ]
        for tie, stake in sorted(self.scored, key=lambda each: each[0].p):
            known = [other for other in found if other.pattern not in _PAIRWISE]
            is_new = all(len({*tie.columns} & {*other.columns}) < 2 for other in known)
            if is_new and tie.p <= scored_scale * _SCORED_ALPHA * stake**3 / total:
                found.append(tie)
        return sorted(found, key=lambda each: (each.p, -each.correlation))

    def _thresholds(self, alpha: float) -> dict[Pattern, float]:
        alpha *= min(max(self.counts.total() / _INDEPENDENT_TESTS, 1) ** 0.5, _MOST_SLACK)
        total = sum(self._weight(pattern) * count for pattern, count in self.counts.items())
        thresholds = {}
        for pattern, count in self.counts.items():
            staked = _STAKED_ALPHA * min(self.stakes.get(pattern, 0) / _FULL_STAKE, 1) / count
            thresholds[pattern] = max(alpha * self._weight(pattern) / total, staked)
        return thresholds

    def _weight(self, pattern: Pattern) -> float:
        return _WEIGHTS[pattern] / (self.counts[pattern] ** 0.5 if pattern in _PAIRWISE else 1)
