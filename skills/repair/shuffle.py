"""A random assignment of treatments to places, improved by swaps until the two are unrelated."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from labtrio.domain.critic.overlap import group_means, whitening
from labtrio.domain.critic.ties import coded_parts
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes, term_columns

_SECOND_ORDER = 0.2  # curves and products count for less than main effects
_MAX_CELLS, _MAX_SWAPS, _RIVALS = 3_000_000, 1500, 256


def features(
    columns: Sequence[Column], cells: Codes, suspects: Collection[str], extra: Sequence[Array] = ()
) -> Array:
    """For each cell: the columns, their curves and their products, each scaled by how much it matters.

    Curves and products matter most among the `suspects`, which the review found to be tied.
    """
    budget = _MAX_CELLS // len(cells)
    columns = [column for column in columns if column.width < budget]
    mains = {column.name: column.coded() - column.coded().mean(axis=0) for column in columns}
    weighted = [(1.0, part) for part in (*mains.values(), *extra)]
    for column in columns:
        if not column.categorical and len(column.levels) > 2:
            parts = coded_parts(column, True)
            weight = 1.0 if column.name in suspects else _SECOND_ORDER
            weighted += [
                (_SECOND_ORDER if key == (column.name, "waves") else weight, part)
                for key, part in parts.items()
            ]
    for pair in combinations(mains, 2):
        width = mains[pair[0]].shape[1] * mains[pair[1]].shape[1]
        if width <= len(cells) / 3 and (budget := budget - width) > 0:
            weighted.append((1.0 if set(pair) <= set(suspects) else _SECOND_ORDER, term_columns(pair, mains)))
    blocks = [weight * _orthonormal(group_means(part, cells)) for weight, part in weighted]
    return np.hstack([np.zeros((cells.max() + 1, 0)), *blocks])


def assignment(treatments: Array, places: Array, strata: Codes, rng: np.random.Generator) -> Codes:
    """For each place, which treatment of its own stratum goes there. A small plan gets the best of a few."""
    tries = [
        _improved(treatments, places, strata, rng) for _ in range(int(np.clip(200 // len(strata), 1, 6)))
    ]
    return min(tries, key=lambda chosen: round(float(((treatments[chosen].T @ places) ** 2).sum()), 9))


def _improved(treatments: Array, places: Array, strata: Codes, rng: np.random.Generator) -> Codes:
    n = len(strata)
    chosen = np.empty(n, dtype=np.intp)
    chosen[np.argsort(strata, kind="stable")] = np.lexsort((rng.random(n), strata))
    members = np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1])
    x = treatments[chosen]
    ties, idle = x.T @ places, 0
    for row in np.resize(rng.permutation(n), min(6 * n, _MAX_SWAPS)):
        rivals = members[strata[row]]
        rivals = rng.choice(rivals, _RIVALS) if len(rivals) > _RIVALS else rivals
        dx, dz = x[rivals] - x[row], places[row] - places[rivals]
        change = (2 * ((dx @ ties) * dz).sum(axis=1) + (dx**2).sum(axis=1) * (dz**2).sum(axis=1)).round(9)
        best, idle = int(change.argmin()), idle + 1
        if change[best] < 0:
            pair = [row, rivals[best]]
            ties += np.outer(dx[best], dz[best])
            x[pair], chosen[pair], idle = x[pair[::-1]], chosen[pair[::-1]], 0
        if idle >= n:
            break
    return chosen


def _orthonormal(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    return np.asarray(centred @ whitening(centred.T @ centred) if centred.size else centred)
