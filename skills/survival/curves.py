"""Kaplan-Meier curves and the log-rank test."""

import numpy as np
from scipy.special import chdtrc, ndtri

from labtrio.schema.base import Frozen
from labtrio.stats.matrix import Array, Codes, Mask

Z = float(ndtri(0.975))


class Curve(Frozen):
    """One entry for each time with an event. The 95% band is Greenwood's on the log-log scale.

    A median, or an end of its interval, is None where the curve or its band never falls to a half.
    """

    n: int
    events: int
    median: float | None
    median_low: float | None
    median_high: float | None
    last_seen: float
    times: list[float]
    at_risk: list[int]
    survival: list[float]
    low: list[float | None]
    high: list[float | None]


class Test(Frozen):
    chi2: float
    df: int
    p: float


def _risk_table(time: Array, event: Mask, at: Array) -> tuple[Array, Array]:
    """Those at risk at each of these times, and their events. One censored at a time is still at risk."""
    at_risk = len(time) - np.searchsorted(np.sort(time), at)
    events = np.bincount(np.searchsorted(at, time[event]), minlength=len(at))
    return at_risk.astype(float), events.astype(float)


def kaplan_meier(time: Array, event: Mask) -> Curve:
    times = np.unique(time[event])
    at_risk, events = _risk_table(time, event, times)
    survival = np.cumprod(1 - events / at_risk, dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(survival)
        low, high = (
            np.where(survival > 0, survival ** np.exp(side * Z * spread), np.nan) for side in (1, -1)
        )
    return Curve(
        n=len(time),
        events=int(event.sum()),
        median=_half_way(times, survival),
        median_low=_half_way(times, np.nan_to_num(low)),
        median_high=_half_way(times, high),
        last_seen=float(time.max()),
        times=times.tolist(),
        at_risk=at_risk.astype(int).tolist(),
        survival=survival.tolist(),
        low=np.where(survival > 0, low, None).tolist(),  # type: ignore[call-overload]
        high=np.where(survival > 0, high, None).tolist(),  # type: ignore[call-overload]
    )


def _half_way(times: Array, curve: Array) -> float | None:
    """Where a curve rests at exactly a half, the middle of that stretch."""
    reached, passed = times[curve <= 0.5 + 1e-9], times[curve < 0.5 - 1e-9]
    return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0]) if len(reached) else None


def log_rank(time: Array, event: Mask, groups: Codes) -> Test | None:
    """None where no event fell at a time when two groups were at risk.

    A group that is never at risk beside another costs a degree of freedom; statsmodels' test fails there.
    """
    times = np.unique(time[event])
    tables = [_risk_table(time[groups == g], event[groups == g], times) for g in range(groups.max() + 1)]
    at_risk, events = (np.array(part) for part in zip(*tables, strict=True))
    total, died = at_risk.sum(axis=0), events.sum(axis=0)
    share, weight = at_risk / total, died * (total - died) / np.maximum(total - 1, 1)
    excess = (events - share * died).sum(axis=1)
    sizes, directions = np.linalg.eigh(np.diag(share @ weight) - (share * weight) @ share.T)
    if not (kept := sizes > 1e-9 * max(sizes[-1], 1)).any():
        return None
    chi2 = float(((excess @ directions[:, kept]) ** 2 / sizes[kept]).sum())
    return Test(chi2=chi2, df=int(kept.sum()), p=float(chdtrc(kept.sum(), chi2)))
