"""The comparisons that give a term its effect in the response's units."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product
from math import prod

import numpy as np

from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, contrasts
from labtrio.stats.terms import Term

_MAX_PAIRS = 5000


@dataclass(frozen=True)
class Contrasts:
    """For each choice of a low and a high level of every factor in a term, one row of each matrix.

    `measure @ coefficients` is the effect. `pattern` holds the coefficients of an effect of 1 between
    those levels, with all other levels midway.
    """

    pairs: list[tuple[tuple[int, int], ...]]
    measure: Array
    pattern: Array


def term_contrasts(layout: Layout, term: Term) -> Contrasts:
    """The comparisons of a term. A product of a mixture's components is measured at their even blend."""
    plain = _between_ends(layout, term)
    scale = prod(mixture.blending_scale(term, layout.half_ranges) for mixture in layout.mixtures)
    return plain if scale == 1 else Contrasts(plain.pairs, plain.measure * scale, plain.pattern / scale)


def _between_ends(layout: Layout, term: Term) -> Contrasts:
    """High minus low. An interaction halves the difference of differences; a square is ends minus middle."""
    if len(set(term)) < len(term):
        return Contrasts([((0, -1),)], np.ones((1, 1)), np.ones((1, 1)))
    columns = [layout.columns[name] for name in term]
    if all(column.width == 1 for column in columns):
        return Contrasts([((0, -1),) * len(term)], np.full((1, 1), 2.0), np.full((1, 1), 0.5))
    most = int(_MAX_PAIRS ** (1 / max(sum(column.width > 1 for column in columns), 1)))
    pairs, gaps = zip(*(_gaps(column, most) for column in columns), strict=True)
    patterns = [gap / (column.width + 1) for gap, column in zip(gaps, columns, strict=True)]
    measure = reduce(np.kron, gaps) / 2 ** (len(term) - 1)
    return Contrasts(list(product(*pairs)), measure, reduce(np.kron, patterns) / 2)


def _gaps(column: Column, most: int) -> tuple[list[tuple[int, int]], Array]:
    if not column.categorical:
        return [(0, -1)], np.full((1, 1), 2.0)
    # Where the pairs are too many, those of the rarest levels stand in: they are the hardest to tell apart.
    count = len(column.levels)
    levels = sorted(np.argsort(column.counts, kind="stable")[: max(int((2 * most) ** 0.5) + 1, 2)].tolist())
    pairs = list(combinations(levels, 2))
    low, high = np.array(pairs).T
    return pairs, contrasts(high, count) - contrasts(low, count)
