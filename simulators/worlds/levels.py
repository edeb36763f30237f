"""The levels of difficulty. Sizes are in SDs of the noise between runs, and a pair is a range to draw from.

The test suite's worlds are drawn from these, so a change here needs a new suite beside the old one.
"""

from dataclasses import dataclass

SMALLEST_EFFECT = 1.5  # every real effect is clearly above this, and every other is exactly zero


@dataclass(frozen=True)
class Level:
    name: str
    factors: tuple[int, int]
    budget: int
    batch: int  # with fewer than 12, a shuffled batch would too often come out sorted by luck
    effect: tuple[float, float]
    drift: tuple[float, float]  # from the first run of a batch to the last
    day_sd: float
    trap_chance: float  # of each further trap
    interaction_chance: float
    cliff_chance: float  # that a peak ends in one


LEVELS = (
    Level("easy", (3, 4), 48, 12, (4.0, 6.0), (1.0, 2.0), 1.0, 0.2, 0.3, 0.0),
    Level("standard", (5, 6), 48, 12, (3.0, 4.0), (2.0, 3.0), 2.0, 0.45, 0.6, 0.3),
    Level("hard", (7, 8), 64, 16, (2.0, 3.0), (3.0, 4.0), 3.0, 0.7, 0.8, 0.5),
)
