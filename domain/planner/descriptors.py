"""A factor's descriptors as coordinates of its levels."""

from functools import lru_cache

import numpy as np
import pandas as pd

from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.packed import PackedTable
from labtrio.stats.matrix import Array

MOST_COMPONENTS = 24


def by_level(factor: Factor) -> Array:
    """A row for each level and a column for each descriptor. A level that the table lacks has gaps."""
    table = factor.descriptors
    if not isinstance(table, PackedTable):
        raise LabtrioError(f"descriptors = {table!r}: give a skill the columns themselves, and not a file")
    rows = {str(level): row for row, level in enumerate(table.column(table.columns[0]).tolist())}
    numbers = [cells for cells, labels in map(table.coded, table.columns[1:]) if not labels]
    padded = np.vstack([np.reshape(numbers, (len(numbers), len(table))).T, np.full(len(numbers), np.nan)])
    return np.asarray(padded[[rows.get(str(level), -1) for level in factor.levels or ()]])


@lru_cache(maxsize=64)
def coordinates(factor: Factor) -> Array:
    """Place the levels so that those with like descriptors are near, and on average as far apart as any two.

    Descriptors count by their ranks, so that neither their units nor one odd molecule decides the distances.
    A gap takes the middle rank. Many descriptors are cut down to their first principal components.
    """
    ranks = pd.DataFrame(by_level(factor)).replace([np.inf, -np.inf], np.nan).rank()
    scores = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy()
    left, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    components = (left * sizes)[:, :MOST_COMPONENTS]
    levels = len(components)
    spread = np.sqrt((components**2).sum() / (levels - 1))
    return np.asarray(components / spread if spread else components)
