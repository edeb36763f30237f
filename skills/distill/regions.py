"""Finds the part of a factor's range where an anomaly gathers, allowing for every cut that was tried."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from labtrio.schema.rules import Case, Condition
from labtrio.stats.matrix import Mask

FEWEST = 4  # runs with an anomaly; fewer could not pass the exact test after its correction
ALPHA = 0.01  # the chance of any rule at all from records of pure noise
# To be worth a line on a work order, an anomaly has to be common in its region and rare outside it.
LEAST_RATE, LEAST_RISK_RATIO = 0.3, 3
CUTS_PER_FACTOR = 21  # every fifth percentile


class Counts(NamedTuple):
    """The cases inside a region that have the anomaly, all inside, and the same two outside."""

    hits: int
    inside: int
    other_hits: int
    outside: int

    @property
    def striking(self) -> bool:
        if self.hits < FEWEST or not self.outside:
            return False
        rate = self.hits / self.inside
        return rate >= LEAST_RATE and rate >= LEAST_RISK_RATIO * self.other_hits / self.outside


class Region(NamedTuple):
    anomaly: str
    when: Condition
    counts: Counts


class _Cut(NamedTuple):
    """A condition to try, with the cases that meet it and those that have its factor."""

    when: Condition
    inside: Mask
    known: Mask


def regions(cases: Sequence[Case]) -> Iterator[Region]:
    """The clearest region of each anomaly, after Bonferroni's correction for all that were tried."""
    counted = Counter(anomaly for case in cases for anomaly in case.anomalies)
    anomalies = [name for name, count in counted.items() if count >= FEWEST]
    factors = dict.fromkeys(name for case in cases for name in case.settings)
    cuts = [cut for factor in factors for cut in _cuts(factor, cases)]
    blocks = np.unique([case.block for case in cases], return_inverse=True)[1]
    for anomaly in anomalies:
        hit = np.array([anomaly in case.anomalies for case in cases])
        alpha = ALPHA / len(anomalies) / max(len(cuts), 1)
        if found := _clearest(hit, cuts, blocks, alpha):
            yield Region(anomaly, *found)


def _clearest(
    hit: Mask, cuts: list[_Cut], blocks: NDArray[np.intp], alpha: float
) -> tuple[Condition, Counts] | None:
    """By Fisher's exact test. It has to hold within batches too, so that a few bad days make no rule."""
    from scipy.stats import hypergeom

    found, least_log_p = None, np.log(alpha)
    for when, inside, known in cuts:
        outside = known & ~inside
        counts = Counts(*(int(mask.sum()) for mask in (hit & inside, inside, hit & outside, outside)))
        if not counts.striking:
            continue
        cases, hits = counts.inside + counts.outside, counts.hits + counts.other_hits
        log_p = hypergeom.logsf(counts.hits - 1, cases, hits, counts.inside)
        if log_p < least_log_p and _within_blocks(hit[known], inside[known], blocks[known]) < alpha:
            found, least_log_p = (when, counts), log_p
    return found


def _cuts(factor: str, cases: Sequence[Case]) -> Iterator[_Cut]:
    cells = [case.settings.get(factor) for case in cases]
    known = np.array([cell is not None for cell in cells])
    for level, count in Counter(cells).items():
        if isinstance(level, str) and count >= FEWEST:
            yield _Cut(
                Condition(factor=factor, equals=level), np.array([cell == level for cell in cells]), known
            )
    numbers = np.array([cell if isinstance(cell, int | float) else np.nan for cell in cells])
    numeric = ~np.isnan(numbers)
    if not numeric.any():
        return
    percentiles = np.quantile(numbers[numeric], np.linspace(0, 1, CUTS_PER_FACTOR), method="lower")
    for cut in np.unique(percentiles).tolist():
        yield _Cut(Condition(factor=factor, above=cut), numbers > cut, numeric)
        yield _Cut(Condition(factor=factor, below=cut), numbers < cut, numeric)


def _within_blocks(hit: Mask, inside: Mask, blocks: NDArray[np.intp]) -> float:
    """The one-sided Cochran-Mantel-Haenszel p value."""
    size = np.maximum(np.bincount(blocks), 1)
    hits, insiders = np.bincount(blocks, hit), np.bincount(blocks, inside)
    expected = hits * insiders / size
    variance = (expected * (size - hits) * (size - insiders) / size / np.maximum(size - 1, 1)).sum()
    excess = (hit & inside).sum() - expected.sum() - 0.5  # with the continuity correction
    return float(ndtr(-excess / np.sqrt(variance))) if variance else 1.0
