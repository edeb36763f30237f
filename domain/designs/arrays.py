"""Orthogonal arrays for any mix of levels, and Plackett-Burman designs."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import isqrt, lcm, prod

import numpy as np

from labtrio.domain.designs import catalogue
from labtrio.domain.designs.aberration import strength
from labtrio.domain.designs.exchange import optimal_runs
from labtrio.domain.space import Space
from labtrio.schema.factors import Factor
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Codes

MOST_RUNS, MOST_SEARCHED_RUNS = 200, 60


def plackett_burman(factors: int, runs: int) -> Codes | None:
    """Of the ways tried to choose columns, the one that ties main effects least to interactions."""
    matrix = catalogue.hadamard(runs)
    if matrix is None or factors >= runs:
        return None
    rng, columns = stream(0, "design", "columns"), np.arange(runs - 1)
    # The last columns of a doubled design are a foldover, which frees main effects of interactions.
    choices = np.array([columns, columns[::-1], *rng.permuted(np.tile(columns, (30, 1)), axis=1)])[
        :, :factors
    ]
    signs = 2.0 * matrix.T[choices] - 1
    likeness = signs.mT @ signs
    # These moments rank designs as words of three and then four letters do.
    best: Codes = matrix[:, choices[np.lexsort([(likeness**power).sum(axis=(1, 2)) for power in (4, 3)])[0]]]
    return best


def sizes(levels: Sequence[int]) -> range:
    """The run counts below the full factorial's in which an array could exist."""
    step = lcm(*(first * second for first, second in combinations(levels, 2)))
    fewest = 1 + sum(levels) - len(levels)
    return (
        range(-(-fewest // step) * step, min(prod(levels), MOST_RUNS + 1), step)
        if len(levels) > 2
        else range(0)
    )


def orthogonal_array(levels: Sequence[int], runs: int, search: bool) -> Codes | None:
    """An array in which every two columns show all pairs of levels equally often, if one is found."""
    if set(levels) == {2}:
        return plackett_burman(len(levels), runs)
    for parent in _parents(runs):
        if (array := _carved(parent, levels)) is not None:
            return array
    return _searched(levels, runs) if search and runs <= MOST_SEARCHED_RUNS else _crossed(levels, runs)


def _parents(runs: int) -> Iterator[Codes]:
    yield from (array for array in catalogue.taguchi_arrays() if len(array) == runs)
    if runs % 2 == 0 and (half := catalogue.hadamard(runs // 2)) is not None:
        # A design and its mirror image, with one more column that numbers the mirrored pairs.
        columns = np.insert(half, 0, 1, axis=1)
        yield np.column_stack([np.tile(np.arange(len(half)), 2), np.vstack([columns, 1 - columns])])
    if (side := isqrt(runs)) ** 2 == runs:  # rows, columns and orthogonal Latin squares
        row, column = np.divmod(np.arange(runs), side)
        squares = [(row + slope * column) % side for slope in range(_smallest_divisor(side))]
        yield np.column_stack([column, *squares])


def _smallest_divisor(number: int) -> int:
    return next(divisor for divisor in range(2, number + 1) if number % divisor == 0)


def _carved(parent: Codes, levels: Sequence[int]) -> Codes | None:
    """Give each factor a column. A column of s levels can be replaced by any array of s runs."""
    spare = [(int(column.max()) + 1, column) for column in parent.T]
    taken = {}
    for factor in sorted(range(len(levels)), key=lambda at: -levels[at]):
        wanted = levels[factor]
        fitting = [at for at, (size, _) in enumerate(spare) if size % wanted == 0]
        if not fitting:
            return None
        size, column = spare.pop(min(fitting, key=lambda at: spare[at][0]))
        taken[factor], *rest = _split(size, wanted)[column].T
        spare += [(int(each.max()) + 1, each) for each in rest if each.any()]
    return np.column_stack([taken[factor] for factor in range(len(levels))])


def _split(size: int, wanted: int) -> Codes:
    """An array of `size` runs whose first column has `wanted` levels, with as many others as is easy."""
    if wanted == 2 and (two_level := catalogue.hadamard(size)) is not None:
        return two_level
    for parent in _parents(size):
        if parent[:, 0].max() + 1 == wanted:
            return parent
    return np.column_stack(np.divmod(np.arange(size), wanted)[::-1])


def _crossed(levels: Sequence[int], runs: int) -> Codes | None:
    """An array for all factors but one, run at each level of that one."""
    for odd in sorted(set(levels), reverse=True):
        at = levels.index(odd)
        rest = [*levels[:at], *levels[at + 1 :]]
        if runs % odd == 0 and runs // odd in sizes(rest):
            inner = orthogonal_array(rest, runs // odd, search=False)
            if inner is not None:
                return np.insert(np.tile(inner, (odd, 1)), at, np.arange(odd).repeat(len(inner)), axis=1)
    return None


def _searched(levels: Sequence[int], runs: int) -> Codes | None:
    """An orthogonal array is D-optimal for main effects, so the exchange search finds the small ones."""
    space = Space({str(at): Factor(levels=tuple(map(str, range(size)))) for at, size in enumerate(levels)})
    found = optimal_runs(space, [(name,) for name in space.names], runs, stream(0, "design", "array"))
    codes = found.round().astype(np.intp)
    whole = (codes.max(axis=0) + 1).tolist() == list(levels) and strength(codes) >= 2
    return codes if whole else _crossed(levels, runs)
