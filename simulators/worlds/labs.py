"""A simulated lab, built in or a user's own, as a world."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.domain.space import Space
from labtrio.formats.table import as_table, require_columns
from labtrio.schema.errors import LabtrioError, described
from labtrio.schema.lab import Batch, Lab, LabResult
from labtrio.schema.spec import Spec
from labtrio.simulators.nuisance import Nuisance
from labtrio.simulators.worlds import Errors
from labtrio.simulators.worlds.averaging import Average
from labtrio.stats.matrix import Array


class LabWorld:
    """`folder` is where the campaign's paths start."""

    level = "lab"
    positions: tuple[str, ...] = ()

    def __init__(self, lab: Lab, spec: Spec, folder: Path) -> None:
        self._lab, self.spec = lab, spec
        self.space = Space(spec.factors, spec.constraints)
        self.history = as_table(folder / spec.history) if spec.history else None
        self.features: tuple[str, ...] = ("history",) if spec.history else ()
        recorded = dict.fromkeys([*spec.measured, *spec.observed, *getattr(lab, "observed", ())])
        self.observed = tuple(name for name in recorded if name != spec.primary)

    def truth(self, points: Array) -> Array:
        if not (stated := getattr(self._lab, "truth", None)):
            return self._average(points)
        expected = self._asked(stated, self._settings(points))
        if isinstance(expected, pd.DataFrame | dict):
            require_columns(as_table(expected), [self.spec.primary])
            expected = expected[self.spec.primary]
        if np.shape(expected) != (len(points),):
            raise LabtrioError("the lab's truth(settings) should give one number for each row")
        return np.asarray(expected, dtype=float)

    @cached_property
    def _average(self) -> Average:
        return Average(self._measure, self.space, self.spec.batch)

    def run(self, sheet: pd.DataFrame, batch: Batch, done: int) -> tuple[pd.DataFrame, Errors]:
        record = self._record(sheet.assign(**self.spec.fixed), batch)
        truth = self.truth(self.space.encode(sheet))
        total = np.nan_to_num(self._run_means(record, sheet) - truth)
        nuisance = getattr(self._lab, "nuisance", None)
        if isinstance(nuisance, Nuisance):
            gain = nuisance.gain(batch, len(sheet))
            offset, drift = truth * (gain.mean() - 1), truth * (gain - gain.mean())
        else:
            offset, drift = _level_and_trend(total)
        return record, Errors(drift, offset, np.zeros(len(sheet)), total - offset - drift)

    def _settings(self, points: Array) -> pd.DataFrame:
        distinct, rows = np.unique(points, axis=0, return_inverse=True)
        return self.space.decode(distinct).take(rows).reset_index(drop=True).assign(**self.spec.fixed)

    def _measure(self, points: Array, batch: Batch) -> Array:
        sheet = self._settings(points)
        sheet.insert(0, "run", np.arange(len(sheet)) + 1)
        return self._run_means(self._record(sheet, batch), sheet)

    def _record(self, sheet: pd.DataFrame, batch: Batch) -> pd.DataFrame:
        result = self._asked(self._lab.run, sheet.copy(), batch)
        record = as_table(result.readings if isinstance(result, LabResult) else result)
        require_columns(record, ["run", self.spec.primary])
        return record

    def _run_means(self, record: pd.DataFrame, sheet: pd.DataFrame) -> Array:
        values = pd.to_numeric(record[self.spec.primary], errors="coerce")
        return values.groupby(record["run"]).mean().reindex(sheet["run"]).to_numpy(dtype=float)

    def _asked(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception as error:  # a user's code can raise anything
            raise LabtrioError(f"the lab failed: {described(error)}") from error


def _level_and_trend(errors: Array) -> tuple[Array, Array]:
    """For a lab that does not say what it added: the errors' mean, and their line along the run order."""
    place = np.arange(len(errors)) - (len(errors) - 1) / 2
    slope = errors @ place / (place @ place) if len(errors) > 1 else 0.0
    return np.full(len(errors), errors.mean()), slope * place
