"""Descriptive statistics of one column of numbers, whole or by group."""

import numpy as np
from scipy.special import stdtrit

from labtrio.schema.base import Frozen
from labtrio.stats.column import Column
from labtrio.stats.magnitude import binary_unit
from labtrio.stats.matrix import Array, Codes

MAX_GROUPS = 30


class Summary(Frozen):
    """`mean_low` and `mean_high` bound the mean at 95%, if the rows are independent."""

    n: int
    mean: float
    sd: float | None
    mean_low: float | None
    mean_high: float | None
    min: float
    q1: float
    median: float
    q3: float
    max: float


def summarise(values: Array) -> Summary:
    return _summaries(values, np.zeros(len(values), dtype=np.intp))[0]


def has_groups(column: Column) -> bool:
    """Whether its values are few enough, and repeat enough, to list one by one."""
    most = MAX_GROUPS if column.categorical else min(8, len(column.codes) // 2)
    return len(column.levels) <= most


def group_labels(column: Column) -> list[str] | None:
    return column.labels if has_groups(column) else None


def summarise_by(values: Array, column: Column) -> dict[str, Summary]:
    return {column.label(level): each for level, each in enumerate(_summaries(values, column.codes))}


def _summaries(values: Array, codes: Codes) -> list[Summary]:
    counts = np.bincount(codes)
    means = values[0] + np.bincount(codes, values - values[0]) / counts
    df = np.maximum(counts - 1, 1)
    unit = binary_unit(values)
    sds = unit * np.sqrt(np.bincount(codes, ((values - means[codes]) / unit) ** 2) / df)
    margins = stdtrit(df, 0.975) * sds / np.sqrt(counts)
    grouped = np.split(values[np.argsort(codes.astype(np.int16), kind="stable")], counts.cumsum()[:-1])
    places = (counts.cumsum() - counts)[:, None] + (counts - 1)[:, None] * np.array([0, 0.25, 0.5, 0.75, 1])
    quartiles = np.interp(places, np.arange(len(values)), np.concatenate([np.sort(g) for g in grouped]))
    rows = np.column_stack([means, sds, means - margins, means + margins, quartiles]).tolist()
    names = list(Summary.model_fields)
    return [
        Summary(**dict(zip(names, [n, row[0], *(row[1:4] if n > 1 else [None] * 3), *row[4:]], strict=True)))
        for n, row in zip(counts.tolist(), rows, strict=True)
    ]
