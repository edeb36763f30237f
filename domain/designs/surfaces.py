"""Response surface designs on -1 to +1, without their centre points."""

from itertools import combinations

import numpy as np

from labtrio.domain.designs import catalogue
from labtrio.domain.designs.aberration import strength
from labtrio.domain.designs.fractions import fraction
from labtrio.stats.matrix import Array

# Box and Behnken's plans vary three factors at a time here; pyDOE3 pairs them and needs more runs.
_TRIPLES = {
    6: [(start, (start + 1) % 6, (start + 3) % 6) for start in range(6)],
    7: [(start, (start + 1) % 7, (start + 3) % 7) for start in range(7)],
}


def central_composite(factors: int, rotatable: bool) -> Array:
    """The smallest cube of resolution V, and a star that reaches the ends of each range.

    A rotatable design shrinks its cube to keep the star inside; otherwise the star sits on the faces.
    """
    cubes = (fraction(factors, base) for base in range(factors.bit_length(), factors + 1))
    cube = 2.0 * next(each for each in cubes if strength(each) >= min(factors, 4)) - 1
    return np.vstack([cube / (len(cube) ** 0.25 if rotatable else 1), -np.eye(factors), np.eye(factors)])


def box_behnken(factors: int) -> Array:
    """Small factorials in a few factors at a time, with the others in the middle."""
    parts = []
    for varied in _TRIPLES.get(factors) or combinations(range(factors), 2):
        part = np.zeros((2 ** len(varied), factors))
        part[:, varied] = 2 * catalogue.factorial([2] * len(varied)) - 1
        parts.append(part)
    return np.vstack(parts)
