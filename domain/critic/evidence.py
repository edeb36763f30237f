"""Tables that let a reader see a tie."""

import numpy as np
from pydantic import JsonValue

from labtrio.domain.critic.coding import ranks
from labtrio.domain.critic.timing import Timing
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes

_MOST = 12  # rows or columns of a table that is still easy to read
_MOST_RUNS, _MOST_BLOCKS = 200, 50  # in a picture


def cross_table(rows: Column, columns: Column) -> dict[str, JsonValue]:
    """Counts of runs. Amounts with many values are cut into quarters, and long lists of levels cut short."""
    (down, down_labels), (across, across_labels) = _classes(rows), _classes(columns)
    counts = np.zeros((len(down_labels), len(across_labels)), dtype=int)
    np.add.at(counts, (down, across), 1)
    return {
        "rows": rows.name,
        "columns": columns.name,
        "row_labels": [*down_labels],
        "column_labels": [*across_labels],
        "counts": [*counts.tolist()],
    }


def crossed(first: Column, second: Column) -> Column:
    """The combinations of two columns, amounts being cut in halves."""
    (a, a_labels), (b, b_labels) = _classes(first, 4, 2), _classes(second, 4, 2)
    labels = np.array([f"{x} & {y}" for x in a_labels for y in b_labels], dtype=object)
    return Column(f"{first.name} & {second.name}", a * len(b_labels) + b, labels, True).take(slice(None))


def level_counts(column: Column) -> dict[str, JsonValue]:
    return cross_table(Column("", np.zeros_like(column.codes), np.array(["runs"]), True), column)


def run_sequence(column: Column, timing: Timing) -> dict[str, JsonValue]:
    """The factor's class run by run, for runs spread over the study, and where blocks begin."""
    classes, labels = _classes(column, cuts=6)
    blocks = timing.blocks if timing.restarts else np.zeros_like(timing.blocks)
    order = np.lexsort((classes, timing.times.codes, blocks))
    shown = np.unique(np.linspace(0, len(order) - 1, _MOST_RUNS).round().astype(int))
    starts = np.flatnonzero(np.diff(timing.blocks[order])) + 2
    return {
        "labels": [*labels],
        "runs": (shown + 1).tolist(),
        "classes": classes[order[shown]].tolist(),
        "block_starts": starts.tolist() if len(starts) < _MOST_BLOCKS else [],
    }


def _classes(column: Column, most: int = _MOST, cuts: int = 4) -> tuple[Codes, list[str]]:
    levels = len(column.levels)
    if levels <= (most if column.categorical else most // 2):
        return column.codes, [column.label(level) for level in range(levels)]
    if column.categorical:
        labels = [*map(column.label, range(most - 1)), f"{levels - most + 1} others"]
        return np.minimum(column.codes, most - 1), labels
    quantiles = ((ranks(column)[:, 0] + 1) / 2 * cuts).astype(int)
    classes = np.unique(quantiles, return_inverse=True)[1]
    return classes, [_span(column.values[classes == each]) for each in range(classes.max() + 1)]


def _span(values: Array) -> str:
    low, high = f"{values.min():.6g}", f"{values.max():.6g}"
    return low if low == high else f"{low} to {high}"
