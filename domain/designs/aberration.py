"""Strength and aberration of any matrix of levels, from its generalised word length pattern."""

from math import comb, prod

import numpy as np

from labtrio.stats.matrix import Codes


def word_lengths(codes: Codes, longest: int) -> list[float]:
    """Xu and Wu's A1 to A`longest`. In a regular fraction, Aj counts the defining words of j letters."""
    rows, copies = np.unique(codes, axis=0, return_counts=True)
    levels = (codes.max(axis=0) + 1).tolist()
    if len(rows) == prod(levels) and np.ptp(copies) == 0:
        return [0.0] * longest
    kinds = sorted(set(levels))
    # Each pair of rows counts only through how many factors of each kind it agrees in.
    agreement = np.zeros((len(rows), len(rows)), dtype=np.int64)
    for kind in kinds:
        marks = (
            (rows[:, np.equal(levels, kind), None] == np.arange(kind)).reshape(len(rows), -1).astype(float)
        )
        agreement = agreement * (levels.count(kind) + 1) + (marks @ marks.T).astype(np.int64)
    pairs = np.bincount(agreement.ravel(), np.outer(copies, copies).ravel())
    total = np.zeros(longest + 1, dtype=object)  # Python's integers, so that a zero is exact
    for key in np.flatnonzero(pairs).tolist():
        polynomial = np.array([int(pairs[key])], dtype=object)
        for kind in reversed(kinds):
            key, same = divmod(key, levels.count(kind) + 1)
            for power, slope in ((same, kind - 1), (levels.count(kind) - same, -1)):
                binomial = np.array([comb(power, j) * slope**j for j in range(longest + 1)], dtype=object)
                polynomial = np.convolve(polynomial, binomial)[: longest + 1]
        total += polynomial
    return [each / len(codes) ** 2 for each in total[1:]]


def strength(codes: Codes) -> int:
    """The most columns in which every choice shows all combinations of levels equally often."""
    longest = min(codes.shape[1], len(codes).bit_length())
    return next((at for at, words in enumerate(word_lengths(codes, longest)) if words), longest)
