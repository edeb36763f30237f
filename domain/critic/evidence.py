"""Tables that let a reader see a tie."""

import numpy as np
from pydantic import JsonValue

from labtrio.domain.critic.overlap import ranks
from labtrio.domain.critic.timing import Timing
from labtrio.stats.column import Column
from labtrio.stats.matrix import Codes

_MOST = 12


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
    """The factor's class run by run, for up to 200 runs spread over the study, and where blocks begin."""
    classes, labels = _classes(column, cuts=6)
    blocks = timing.blocks if timing.restarts else np.zeros_like(timing.blocks)
    order = np.lexsort((classes, timing.times.codes, blocks))
    shown = np.unique(np.linspace(0, len(order) - 1, 200).round().astype(int))
    starts = np.flatnonzero(np.diff(timing.blocks[order])) + 2
    return {
        "labels": [*labels],
        "runs": (shown + 1).tolist(),
        "classes": classes[order[shown]].tolist(),
        "block_starts": starts.tolist() if len(starts) < 50 else [],
    }


def _classes(column: Column, most: int = _MOST, cuts: int = 4) -> tuple[Codes, list[str]]:
    levels = len(column.levels)
    if levels <= (most if column.categorical else most // 2):
        return column.codes, [column.label(level) for level in range(levels)]
    if column.categorical:
        return np.minimum(column.codes, most - 1), [
            *map(column.label, range(most - 1)),
            f"{levels - most + 1} others",
        ]
    classes = np.unique(((ranks(column)[:, 0] + 1) / 2 * cuts).astype(int), return_inverse=True)[1]
    members = [column.levels[column.codes[classes == each]] for each in range(classes.max() + 1)]
    return classes, [
        " to ".join(dict.fromkeys(f"{end:.6g}" for end in (each.min(), each.max()))) for each in members
    ]
