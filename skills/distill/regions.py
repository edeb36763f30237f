"""Finds the part of a factor's range where an anomaly gathers, allowing for every cut that was tried."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from labtrio.schema.rules import Case, Condition
from labtrio.stats.matrix import Mask

FEWEST = 4
ALPHA = 0.01  # the chance of any rule at all from records of pure noise


class Region(NamedTuple):
    """`counts` are the cases inside with the anomaly, all inside, and the same two outside."""

    anomaly: str
    when: Condition
    counts: tuple[int, int, int, int]


def regions(cases: Sequence[Case]) -> Iterator[Region]:
    """The clearest region of each anomaly, where there is one."""
    from scipy.stats import hypergeom

    anomalies = [
        name
        for name, count in Counter(a for case in cases for a in case.anomalies).items()
        if count >= FEWEST
    ]
    cuts = list(_cuts(cases))
    blocks = np.unique([case.block for case in cases], return_inverse=True)[1]
    for anomaly in anomalies:
        hit = np.array([anomaly in case.anomalies for case in cases])
        best = (ALPHA / len(anomalies) / max(len(cuts), 1), 0.0)
        found = None
        for when, inside, known in cuts:
            counts = [
                int(mask.sum()) for mask in (hit & inside, inside, hit & known & ~inside, known & ~inside)
            ]
            hits, size, other_hits, others = counts
            if hits < FEWEST or hits < 0.3 * size or not others or hits / size < 3 * other_hits / others:
                continue
            # Exact for the pooled runs; and within batches, so that a few bad days cannot make a rule.
            pooled = float(hypergeom.logsf(hits - 1, size + others, hits + other_hits, size))
            p = max(np.exp(pooled), _within_blocks(hit[known], inside[known], blocks[known]))
            if p < best[0] and pooled < best[1]:
                best, found = (best[0], pooled), Region(anomaly, when, (hits, size, other_hits, others))
        if found:
            yield found


def _cuts(cases: Sequence[Case]) -> Iterator[tuple[Condition, Mask, Mask]]:
    """Each condition to try, with the cases that meet it and those that have its factor."""
    for factor in dict.fromkeys(name for case in cases for name in case.settings):
        cells = [case.settings.get(factor) for case in cases]
        known = np.array([cell is not None for cell in cells])
        for level, count in Counter(cell for cell in cells if isinstance(cell, str)).items():
            if count >= FEWEST:
                yield (
                    Condition(factor=factor, equals=level),
                    np.array([cell == level for cell in cells]),
                    known,
                )
        numbers = np.array([cell if isinstance(cell, int | float) else np.nan for cell in cells])
        if (numeric := ~np.isnan(numbers)).any():
            for cut in np.unique(
                np.quantile(numbers[numeric], np.linspace(0, 1, 21), method="lower")
            ).tolist():
                yield Condition(factor=factor, above=cut), numbers > cut, numeric
                yield Condition(factor=factor, below=cut), numbers < cut, numeric


def _within_blocks(hit: Mask, inside: Mask, blocks: NDArray[np.intp]) -> float:
    """The one-sided Cochran-Mantel-Haenszel p value."""
    size, hits, insiders = (np.bincount(blocks, weights) for weights in (np.ones(len(hit)), hit, inside))
    size = np.maximum(size, 1)
    variance = (hits * (size - hits) * insiders * (size - insiders) / size**2 / np.maximum(size - 1, 1)).sum()
    excess = (hit & inside).sum() - (hits * insiders / size).sum() - 0.5
    return float(ndtr(-excess / np.sqrt(variance))) if variance else 1.0
