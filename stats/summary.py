"""Descriptive statistics of one column of numbers, whole or by group."""

from math import sqrt

import numpy as np
from scipy.special import stdtrit

from labtrio.schema.base import Frozen
from labtrio.stats.column import Column
from labtrio.stats.magnitude import binary_unit
from labtrio.stats.matrix import Array, Codes

MAX_GROUPS = 30
_QUANTILES = ("min", "q1", "median", "q3", "max")


class Summary(Frozen):
    """`mean_low` and `mean_high` bound the mean at 95%, if the rows are independent.

    `censored` counts the results that are known only by a limit. A figure that depends on them is None,
    and where they all lie on one side, the mean is known to be `mean_at_least` or `mean_at_most`.
    """

    n: int
    mean: float | None
    sd: float | None = None
    mean_low: float | None = None
    mean_high: float | None = None
    min: float | None
    q1: float | None
    median: float | None
    q3: float | None
    max: float | None
    censored: int = 0
    mean_at_least: float | None = None
    mean_at_most: float | None = None

    @property
    def shown_mean(self) -> float | str | None:
        """The mean, or its bound with a sign."""
        for sign, bound in (("≥", self.mean_at_least), ("≤", self.mean_at_most)):
            if bound is not None:
                return f"{sign} {bound:.4g}"
        return self.mean


def summarise(values: Array, sides: Codes | None = None) -> Summary:
    """`sides` is +1 where the truth lies above the value, -1 where below, and 0 where it was measured."""
    count, unit = len(values), binary_unit(values)
    mean = float(values[0] + (values - values[0]).mean())
    if sides is not None and sides.any():
        return _of_censored(values, sides, mean)
    quantiles = dict(zip(_QUANTILES, _quantiles(values).tolist(), strict=True))
    if count == 1:
        return Summary(n=1, mean=mean, **quantiles)
    sd = unit * sqrt((((values - mean) / unit) ** 2).sum() / (count - 1))
    margin = float(stdtrit(count - 1, 0.975)) * sd / sqrt(count)
    return Summary(n=count, mean=mean, sd=sd, mean_low=mean - margin, mean_high=mean + margin, **quantiles)


def _of_censored(values: Array, sides: Codes, mean_at_limits: float) -> Summary:
    """A quantile is known if it is the same with the censored results at their limits and far beyond."""
    far = 2 * np.abs(values).max() + 1
    lowest, highest = (_quantiles(np.where(sides == side, side * far, values)) for side in (-1, 1))
    known = [low if low == high else None for low, high in zip(lowest.tolist(), highest, strict=True)]
    return Summary(
        n=len(values),
        mean=None,
        censored=int(np.count_nonzero(sides)),
        mean_at_least=mean_at_limits if sides.min() >= 0 else None,
        mean_at_most=mean_at_limits if sides.max() <= 0 else None,
        **dict(zip(_QUANTILES, known, strict=True)),
    )


def _quantiles(values: Array) -> Array:
    places = (len(values) - 1) * np.linspace(0, 1, len(_QUANTILES))
    return np.asarray(np.interp(places, np.arange(len(values)), np.sort(values)))


def has_groups(column: Column) -> bool:
    """Whether its values are few enough, and repeat enough, to list one by one."""
    most = MAX_GROUPS if column.categorical else min(8, len(column.codes) // 2)
    return len(column.levels) <= most


def group_labels(column: Column) -> list[str] | None:
    return column.labels if has_groups(column) else None


def summarise_by(values: Array, column: Column, sides: Codes | None = None) -> dict[str, Summary]:
    members = {label: column.codes == level for level, label in enumerate(column.labels)}
    return {
        label: summarise(values[rows], None if sides is None else sides[rows])
        for label, rows in members.items()
    }
