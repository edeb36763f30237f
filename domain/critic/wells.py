"""Wells such as B7. Each is unique, but rows, columns and the rim are what a factor can be tied to."""

import numpy as np

from labtrio.formats.wells import well_of
from labtrio.stats.column import Column

FEWEST_WELLS = 12  # fewer labels such as A1 and B2 may as well be names
MOST_WELLS = 1536


def plate_axes(column: Column) -> dict[str, Column]:
    """The row, the column and the distance from the rim; empty unless the labels are wells."""
    if not (column.categorical and FEWEST_WELLS <= len(column.levels) <= MOST_WELLS):
        return {}
    wells = [well_of(str(level)) for level in column.levels]
    if not all(wells):
        return {}
    places = np.array(wells, dtype=float)
    if np.ptp(places, axis=0).min() == 0:
        return {}
    inward = np.minimum(places - places.min(axis=0), places.max(axis=0) - places).min(axis=1)
    axes = {"row": places[:, 0], "column": places[:, 1], "distance from the rim": inward}
    return {
        axis: Column.of(f"{column.name} ({axis})", values[column.codes], False)
        for axis, values in axes.items()
        if np.ptp(values)
    }
