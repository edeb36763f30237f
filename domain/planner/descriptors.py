"""A factor's descriptors as coordinates of its levels."""

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.packed import PackedTable
from labtrio.schema.words import first_few
from labtrio.stats.matrix import Array


def by_level(factor: Factor) -> Array:
    """A row for each level and a column for each descriptor. Raises unless every level has a row."""
    table = factor.descriptors
    if not isinstance(table, PackedTable):
        raise LabtrioError(f"descriptors = {table!r}: give a skill the columns themselves, and not a file")
    rows = {str(level): row for row, level in enumerate(table.column(table.columns[0]).tolist())}
    levels = [str(level) for level in factor.levels or ()]
    if missing := [level for level in levels if level not in rows]:
        raise LabtrioError(f"{table.name}: it has no row for {first_few(missing, 5)}")
    numbers = [cells for cells, labels in map(table.coded, table.columns[1:]) if not labels]
    return np.array(numbers).reshape(len(numbers), len(table)).T[[rows[level] for level in levels]]
