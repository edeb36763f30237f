"""Rerandomisation: a random assignment of treatments to places, improved by swaps until they are unrelated.

This is the greedy pair switching of Krieger, Azriel and Kapelner (2019). It stops at a local optimum, so the
assignment stays very nearly random.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

import numpy as np

from labtrio.domain.critic.canonical import whitening
from labtrio.domain.critic.coding import coded_parts, group_means
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes, term_columns

_SECOND_ORDER = 0.2  # curves and products count for less than main effects
_TRIES_TIMES_ROWS, _MOST_TRIES = 200, 6  # a small plan has poor local optima, and is quick to try again
_PASSES = 6  # over the rows; the search nearly always stops sooner
_MOST_CELLS, _MOST_SWAPS, _MOST_RIVALS = 3_000_000, 1500, 256  # these bound the time for a large plan


def features(
    columns: Sequence[Column], units: Codes, tied: Collection[str], extra: Sequence[Array] = ()
) -> Array:
    """For each unit: the columns, their curves and their products, each scaled by how much it matters.

    Curves and products matter most among the columns that the review found to be `tied`.
    """
    widest = _MOST_CELLS // len(units)
    columns = [column for column in columns if column.width < widest]
    mains = {column.name: column.coded() - column.coded().mean(axis=0) for column in columns}
    weighted = [(1.0, part) for part in (*mains.values(), *extra)]
    weighted += [*_curves(columns, tied), *_products(mains, len(units), tied)]
    blocks = [weight * _orthonormal(group_means(part, units)) for weight, part in weighted]
    return np.hstack([np.zeros((units.max() + 1, 0)), *blocks])


def _curves(columns: Sequence[Column], tied: Collection[str]) -> Iterator[tuple[float, Array]]:
    for column in columns:
        if not column.categorical and len(column.levels) > 2:
            for key, part in coded_parts(column, ordered=True).items():
                matters = column.name in tied and key != (column.name, "waves")
                yield 1.0 if matters else _SECOND_ORDER, part


def _products(mains: dict[str, Array], rows: int, tied: Collection[str]) -> Iterator[tuple[float, Array]]:
    room = _MOST_CELLS // rows
    for first, second in combinations(mains, 2):
        width = mains[first].shape[1] * mains[second].shape[1]
        if width > rows / 3:
            continue
        room -= width
        if room > 0:
            matters = first in tied and second in tied
            yield 1.0 if matters else _SECOND_ORDER, term_columns((first, second), mains)


def assignment(treatments: Array, places: Array, strata: Codes, rng: np.random.Generator) -> Codes:
    """For each place, which treatment of its own stratum goes there."""

    def imbalance(chosen: Codes) -> float:
        return round(float(((treatments[chosen].T @ places) ** 2).sum()), 9)

    tries = int(np.clip(_TRIES_TIMES_ROWS // len(strata), 1, _MOST_TRIES))
    return min((_switched(treatments, places, strata, rng) for _ in range(tries)), key=imbalance)


def _switched(treatments: Array, places: Array, strata: Codes, rng: np.random.Generator) -> Codes:
    """Shuffle within the strata. Then let each row in turn make the swap that most lowers the imbalance."""
    n, by_stratum = len(strata), np.argsort(strata, kind="stable")
    chosen = np.empty(n, dtype=np.intp)
    chosen[by_stratum] = np.lexsort((rng.random(n), strata))
    members = np.split(by_stratum, np.cumsum(np.bincount(strata))[:-1])
    x = treatments[chosen]
    cross_products, turns_without_gain = x.T @ places, 0
    for row in np.resize(rng.permutation(n), min(_PASSES * n, _MOST_SWAPS)):
        rivals = members[strata[row]]
        if len(rivals) > _MOST_RIVALS:
            rivals = rng.choice(rivals, _MOST_RIVALS)
        # A swap adds the outer product of these two differences to the cross-products.
        dx, dz = x[rivals] - x[row], places[row] - places[rivals]
        change = 2 * ((dx @ cross_products) * dz).sum(axis=1) + (dx**2).sum(axis=1) * (dz**2).sum(axis=1)
        change = change.round(9)
        best = int(change.argmin())
        turns_without_gain += 1
        if change[best] < 0:
            pair, swapped = [row, rivals[best]], [rivals[best], row]
            cross_products += np.outer(dx[best], dz[best])
            x[pair], chosen[pair] = x[swapped], chosen[swapped]
            turns_without_gain = 0
        if turns_without_gain >= n:
            break
    return chosen


def _orthonormal(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    return np.asarray(centred @ whitening(centred.T @ centred) if centred.size else centred)
