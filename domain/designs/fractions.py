"""Regular two-level fractions: minimum aberration to 15 factors, and a greedy choice beyond."""

from functools import cache

import numpy as np

from labtrio.domain.designs import catalogue
from labtrio.stats.matrix import Codes

TABLED_FACTORS = 15

# (factors, base factors): generators, each a bit mask of base factors. A half fraction needs no entry.
# Found by search on the word length pattern; pyDOE3's own search is too slow, and its shortcut is wrong.
_GENERATORS = {
    (5, 3): (3, 7),
    (6, 3): (3, 6, 7),
    (7, 3): (3, 5, 6, 7),
    (6, 4): (7, 14),
    (7, 4): (7, 11, 13),
    (8, 4): (7, 11, 13, 14),
    (9, 4): (7, 10, 11, 13, 14),
    (10, 4): (5, 6, 9, 10, 13, 14),
    (11, 4): (3, 5, 7, 9, 10, 12, 14),
    (12, 4): (5, 6, 7, 9, 10, 11, 12, 15),
    (13, 4): (3, 5, 6, 7, 9, 11, 13, 14, 15),
    (14, 4): (3, 5, 6, 7, 9, 10, 11, 13, 14, 15),
    (15, 4): (3, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15),
    (7, 5): (19, 30),
    (8, 5): (13, 14, 23),
    (9, 5): (7, 11, 19, 30),
    (10, 5): (11, 13, 23, 25, 30),
    (11, 5): (7, 11, 21, 25, 28, 31),
    (12, 5): (7, 14, 19, 21, 26, 28, 31),
    (13, 5): (7, 11, 13, 14, 21, 25, 26, 31),
    (14, 5): (7, 13, 14, 21, 22, 25, 26, 28, 31),
    (15, 5): (7, 11, 13, 14, 19, 21, 22, 25, 26, 31),
    (8, 6): (31, 53),
    (9, 6): (13, 57, 62),
    (10, 6): (15, 19, 43, 53),
    (11, 6): (7, 30, 51, 53, 56),
    (12, 6): (11, 23, 29, 46, 52, 58),
    (13, 6): (19, 26, 31, 39, 41, 42, 60),
    (14, 6): (11, 14, 28, 39, 45, 50, 56, 63),
    (15, 6): (7, 14, 22, 27, 38, 45, 51, 60, 63),
    (9, 7): (31, 117),
    (10, 7): (15, 93, 119),
    (11, 7): (27, 60, 119, 122),
    (12, 7): (23, 47, 92, 110, 117),
    (13, 7): (38, 57, 73, 85, 94, 106),
    (14, 7): (39, 62, 78, 86, 91, 98, 125),
    (15, 7): (11, 45, 50, 55, 78, 91, 93, 117),
    (10, 8): (63, 227),
    (11, 8): (155, 199, 241),
    (12, 8): (103, 157, 171, 211),
    (13, 8): (29, 118, 186, 207, 225),
    (14, 8): (15, 115, 147, 185, 221, 231),
    (15, 8): (55, 93, 153, 158, 180, 215, 239),
    (11, 9): (351, 441),
    (12, 9): (155, 431, 497),
    (13, 9): (183, 221, 395, 486),
    (14, 9): (118, 157, 365, 439, 462),
    (15, 9): (118, 155, 213, 331, 487, 506),
    (12, 10): (815, 1009),
    (13, 10): (249, 319, 948),
    (14, 10): (247, 350, 686, 819),
    (15, 10): (375, 473, 571, 719, 933),
    (13, 11): (831, 1261),
    (14, 11): (446, 971, 1906),
    (15, 11): (637, 986, 1342, 1961),
    (14, 12): (2983, 3931),
    (15, 12): (1510, 1883, 2678),
}


def fraction(factors: int, base: int) -> Codes:
    """`factors` columns in `2**base` runs, for `factors < 2**base`."""
    if base >= factors - 1:
        return catalogue.fraction(base, [2**base - 1] * (factors - base))
    if factors <= TABLED_FACTORS:
        return catalogue.fraction(base, _GENERATORS[factors, base])
    options = (_greedy(base, resolution) for resolution in range(base + 1, 2, -1))
    generators = next(each for each in options if len(each) >= factors - base)
    return catalogue.fraction(base, generators[: factors - base])


@cache
def _greedy(base: int, resolution: int) -> list[int]:
    """Generators in rising order, each taken unless it is a product of too few columns so far."""
    everything = np.arange(2**base)
    fewest = np.bitwise_count(everything)  # how many columns it takes to make each product
    generators: list[int] = []
    while len(open_ := np.flatnonzero(fewest > resolution - 2)) and len(generators) < 64:
        generators.append(int(open_[0]))
        fewest = np.minimum(fewest, fewest[everything ^ open_[0]] + 1)
    return generators
