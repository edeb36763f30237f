"""A qPCR standard curve, and the quantities that are read off it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from labtrio.domain.bench.signals import Signal
from labtrio.schema.base import Interval
from labtrio.schema.plates import StandardCurve
from labtrio.stats.rounding import rounded

FEWEST_QUANTITIES = 3  # two lie on a line whatever the assay does
_FLATTEST = -0.5  # cycles a decade; a slope above this is no amplification curve at all


def standard_curve(quantities: Sequence[float], cq: Sequence[float]) -> StandardCurve | None:
    """By least squares over the wells that amplified. None if they are too few, or Cq does not fall."""
    if len(set(quantities)) < FEWEST_QUANTITIES:
        return None
    x, y = np.log10(quantities), np.array(cq)
    slope, intercept = np.polyfit(x, y, 1)
    if slope > _FLATTEST:
        return None
    left, df = float(((y - intercept - slope * x) ** 2).sum()), len(x) - 2
    margin = float(stdtrit(df, 0.975)) * np.sqrt(left / df / (x.var() * len(x)))
    low, value, high = (_efficiency(min(each, _FLATTEST)) for each in (slope - margin, slope, slope + margin))
    return StandardCurve(
        slope=rounded(slope),
        intercept=rounded(intercept),
        r_squared=rounded(1 - left / (y.var() * len(y))),
        efficiency=Interval(value=value, low=low, high=high),
        wells=len(x),
        low=min(quantities),
        high=max(quantities),
    )


def _efficiency(slope: float) -> float:
    """In percent: a doubling in each cycle takes 3.32 cycles a decade, and is 100."""
    return rounded(100 * (10 ** (-1 / slope) - 1))


def quantity(curve: StandardCurve, cq: Signal) -> Signal:
    """A later Cq is a smaller quantity, so a limit changes its side."""
    value = None if cq.value is None else rounded(10 ** ((cq.value - curve.intercept) / curve.slope))
    return Signal(value, cq.side and ("below" if cq.side == "above" else "above"))
