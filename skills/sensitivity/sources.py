"""Where the response's values come from: a simulator's runs, or a fitted model and its doubts."""

import numpy as np
import pandas as pd

from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.surrogate import WIDENING, Surrogate
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.lab import Batch, Lab, LabResult, stream
from labtrio.schema.words import one_line
from labtrio.stats.matrix import Array

BATCH, PAIRS = 48, 64
SIGNAL_TO_DOUBT = 1.5  # in variances; above 1, as every factor has its own chance to pass


def from_lab(
    lab: Lab, space: Space, points: Array, response: str, fixed: dict[str, Level], seed: int
) -> Array:
    """Each run's mean reading, or NaN. The order is random, so that days and drift count as noise."""
    flat = points.reshape(-1, points.shape[-1])
    order, values = stream(seed, "sensitivity", "order").permutation(len(flat)), np.full(len(flat), np.nan)
    for number, start in enumerate(range(0, len(flat), BATCH), start=1):
        rows = order[start : start + BATCH]
        sheet = space.decode(flat[rows]).assign(**fixed)
        sheet.insert(0, "run", runs := np.arange(start, start + len(rows)) + 1)
        try:
            result = lab.run(sheet, Batch(seed, number))
            readings = pd.DataFrame(result.readings if isinstance(result, LabResult) else result)
            for name in ("run", response):
                if name not in readings:
                    raise LabtrioError(unknown("column", name, readings.columns))
            measured = pd.to_numeric(readings[response]).astype(float)
            if "status" in readings:
                measured = measured.where(readings["status"].fillna("ok").isin(["ok", ""]))
            values[rows] = measured.groupby(readings["run"]).mean().reindex(runs).to_numpy()
        except Exception as error:  # a user's code can raise anything
            reason = one_line(error)
            raise LabtrioError(
                f"the lab failed on batch {number}: {type(error).__name__}: {reason}"
            ) from error
    if not np.isfinite(values).any():
        raise LabtrioError(f"no run gave a value for {response}")
    return np.where(np.isfinite(values), values, np.nan).reshape(points.shape[:2])


def resolved(landscape: Landscape, surrogate: Surrogate, points: Array) -> list[bool]:
    """For each factor, whether the change that the model predicts exceeds the model's doubt about it.

    A model fitted to pure noise still has a shape, and its shares still add up to one.
    """
    found = []
    for column, mixed in enumerate(points[2:]):
        pairs = np.array([points[0, :PAIRS], mixed[:PAIRS]])
        at = landscape.features(np.vstack(list(pairs)))
        mean, covariance = surrogate.joint(
            at,
            across_plots=landscape.space.factors[landscape.space.names[column]].is_whole_plot,
            widened=False,
        )
        contrast = np.hstack([np.eye(pairs.shape[1]), -np.eye(pairs.shape[1])])
        predicted = ((contrast @ mean) ** 2).sum()
        doubt = WIDENING**2 * np.trace(contrast @ covariance @ contrast.T)
        found.append(bool(predicted > SIGNAL_TO_DOUBT * doubt))
    return found
