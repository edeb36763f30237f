"""Finds what a technician would remark on in instruments' traces: a second peak or a further band."""

from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.schema.base import Level
from labtrio.stats.matrix import Array, Mask

LEAST_SHARE = 0.15  # of the usual main peak's height; a smaller one passes for a shoulder
MOST_BANDS = 8  # a trace with no more points than this is a list of bands, and no curve
LEAST_MONOTONE = 0.7  # of a curve's travel; such a curve, as of a melt, shows its peaks in its slope
SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9
_NO_READINGS = ("run", "reading")


def extra_peaks(trace: Mapping[str, Sequence[Level | None]]) -> dict[str, list[int]]:
    """Name each extra feature, with the runs that show it. A trace has `run` and a column a point."""
    places = [name for name in trace if name not in _NO_READINGS]
    is_numeric = all(not isinstance(cell, str) for cells in trace.values() for cell in cells)
    if "run" not in trace or len(places) < 2 or not is_numeric or not trace["run"]:
        return {}
    runs, rows = np.unique(np.array(trace["run"], dtype=float), return_inverse=True)
    values = np.array([trace[name] for name in places], dtype=float).T
    is_sample = np.array(trace.get("reading", [1] * len(rows))) != 0  # reading 0 is a run's control
    values = np.where(np.isfinite(values).all(axis=0) & is_sample[:, None], values, 0.0)
    summed = np.eye(len(runs))[rows].T @ values
    if len(places) <= MOST_BANDS:
        return _further_bands(summed, places, runs)
    curves = _as_peaks(summed[:, summed.any(axis=0)])
    return {"a second peak": runs[_has_two_peaks(curves)].astype(int).tolist()} if curves.size else {}


def _further_bands(heights: Array, places: list[str], runs: Array) -> dict[str, list[int]]:
    main = int(heights.sum(axis=0).argmax())
    shows = heights > LEAST_SHARE * np.median(heights.max(axis=1))
    return {
        f"a band at {name}": runs[shows[:, place]].astype(int).tolist()
        for place, name in enumerate(places)
        if place != main
    }


def _as_peaks(curves: Array) -> Array:
    if curves.shape[1] <= len(SMOOTHING):
        return curves[:0]
    steps = np.diff(curves, axis=1)
    overall = steps.sum(axis=0)
    if abs(overall.sum()) > LEAST_MONOTONE * np.abs(overall).sum():
        curves = np.sign(overall.sum()) * steps
    smooth = np.array([np.convolve(curve, SMOOTHING, mode="valid") for curve in curves])
    return np.asarray(smooth - np.median(smooth, axis=1, keepdims=True))


def _has_two_peaks(curves: Array) -> Mask:
    """Whether some valley lies well below a peak on each side of it."""
    to_the_left = np.maximum.accumulate(curves, axis=1)
    to_the_right = np.maximum.accumulate(curves[:, ::-1], axis=1)[:, ::-1]
    depths = np.minimum(to_the_left, to_the_right) - curves
    return np.asarray(depths.max(axis=1) > LEAST_SHARE * np.median(curves.max(axis=1)))
