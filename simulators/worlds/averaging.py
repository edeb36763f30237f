"""The truth of a lab that does not state it, estimated by running each setting many times."""

from collections.abc import Callable

import numpy as np

from labtrio.domain.space import Space
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import Batch, stream
from labtrio.stats.matrix import Array

Measure = Callable[[Array, Batch], Array]
"""One sheet's mean reading for each of its points."""

PAIRS = 32  # of runs for each setting, which leaves an eighth of the noise
SHEET = 1024  # runs; batches of the real size would take a hundred times as many calls
CHECK_DAYS = 48
_ALLOWED = 3  # times the disagreement that noise alone would give


class Average:
    """All sheets are of one length and one day, and each is also run backwards, which cancels a steady drift.

    What is left is one offset. Batches of the real size on many days measure it, and check the method.
    """

    def __init__(self, measure: Measure, space: Space, batch: int) -> None:
        self._measure, self._offset = measure, 0.0
        points = space.sample(batch, stream(0, "check"))
        days = np.empty((CHECK_DAYS, batch))
        for day in range(CHECK_DAYS):
            order = stream(day, "check").permutation(batch)
            days[day, order] = measure(points[order], Batch(-1 - day, day % 8 + 1))
        gaps = days - self(points)
        if not np.isfinite(gaps).any():
            return
        self._offset = float(np.nanmean(gaps))
        gaps = np.nan_to_num(gaps - self._offset)
        gaps -= gaps.mean(axis=1, keepdims=True)  # each day's own level
        by_noise = gaps.std(axis=0).mean() * (1 / CHECK_DAYS + 1 / (2 * PAIRS)) ** 0.5
        if gaps.mean(axis=0).std() > _ALLOWED * by_noise + 0.1 * np.nan_to_num(self(points)).std():
            raise LabtrioError(
                "the lab's mean response cannot be found from long sheets, as its drift depends on their "
                "length; give it a method truth(settings)"
            )

    def __call__(self, points: Array) -> Array:
        sheets = -(-len(points) * PAIRS // SHEET)
        which = stream(0, "average").permutation(np.resize(np.arange(len(points)), sheets * SHEET))
        pairs = np.concatenate([self._both_ways(points[rows]) for rows in which.reshape(sheets, SHEET)])
        read = np.isfinite(pairs)
        totals, counts = (np.bincount(which[read], each, len(points)) for each in (pairs[read], None))
        return np.asarray(np.where(counts > 0, totals / np.maximum(counts, 1), np.nan) + self._offset)

    def _both_ways(self, points: Array) -> Array:
        day = Batch(-1, 1)
        return (self._measure(points, day) + self._measure(points[::-1], day)[::-1]) / 2
