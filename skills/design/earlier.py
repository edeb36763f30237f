"""Runs already made, read from a sheet that may have come back from the lab."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labtrio.domain.designs.properties import Runs
from labtrio.domain.space import Space
from labtrio.domain.study.results import lost_runs, marked_lost
from labtrio.formats.reading.censoring import with_censored_words
from labtrio.formats.table import require_columns
from labtrio.schema.errors import LabtrioError
from labtrio.schema.words import counted
from labtrio.skills.design.request import Input
from labtrio.stats.matrix import Codes, Mask


@dataclass(frozen=True)
class Earlier:
    runs: Runs | None
    last: dict[str, int]  # the highest run, block and whole_plot numbers in use
    notes: list[str]


def read_earlier(request: Input, space: Space) -> Earlier:
    table = request.existing
    if table is None:
        return Earlier(None, {"run": 0, "block": 0, "whole_plot": 0}, [])
    block = request.block_column or "block"
    planned = [*space.names, block, "run", "whole_plot", "reading"]
    missing = {name.casefold(): name for name in (*planned, "status") if name not in table.columns}
    table = table.rename(columns=lambda name: missing.pop(name.strip().casefold(), name))
    require_columns(table, [*space.names, request.block_column])
    made, pending = _made_or_pending(table, planned, block)
    kept = table[made]
    if {"run", "reading"} <= set(table.columns):
        kept = kept.drop_duplicates([name for name in (block, "run") if name in table.columns])
    if kept.empty:
        raise LabtrioError("none of the existing runs has a result; leave them out")
    points = space.encode(_settings(kept, space))
    blocks = _labels(kept, block) if block in table.columns else np.zeros(len(kept), dtype=np.intp)
    count = int(blocks.max()) + 1
    notes = [f"The design builds on {len(kept)} existing runs in {counted(count, 'block')}."]
    if pending.any():
        notes.append(f"That counts {counted(pending.sum(), 'row')} whose result is still pending.")
    if not made.all():
        notes.append(f"{(~made).sum()} existing rows have no result, and were not counted.")
    plots = None
    if request.hard:
        hard = points[:, [space.names.index(name) for name in request.hard]]
        if "whole_plot" in table.columns:
            marks = _labels(kept, "whole_plot")
        else:
            marks = np.concatenate([[0], np.diff(hard, axis=0).any(axis=1).cumsum()])
            notes.append("Existing runs in a row with the same hard settings were taken as one whole plot.")
        plots = np.unique(np.column_stack([blocks, marks]), axis=0, return_inverse=True)[1]
    last = {
        "run": _highest(table, "run", len(table)),
        "block": _highest(table, block, count),
        "whole_plot": _highest(table, "whole_plot", 0 if plots is None else plots.max() + 1),
    }
    return Earlier(Runs(points, blocks, plots, np.zeros(len(kept), dtype=bool)), last, notes)


def _made_or_pending(table: pd.DataFrame, planned: list[str], block: str) -> tuple[Mask, Mask]:
    """The rows that count, which are all but the lost ones, and those of them that await a result."""
    status = table["status"] if "status" in table.columns else None
    missing = _without_result(table.drop(columns=planned, errors="ignore"))
    blocks = [pd.factorize(table[block], use_na_sentinel=False)[0]] if block in table.columns else []
    runs = table["run"] if "run" in table.columns else pd.Series(range(len(table)))
    lost = lost_runs(missing, blocks, pd.to_numeric(runs, errors="coerce").to_numpy(dtype=float), status)
    if status is not None:
        lost |= marked_lost(status)
    return ~lost, missing & ~lost


def _without_result(recorded: pd.DataFrame) -> Mask:
    """The rows that lack a number that most rows have, or else the one that is filled in furthest."""
    present = with_censored_words(recorded).notna()[recorded.select_dtypes("number").columns]
    shares = present.mean()
    results = shares[(shares > 0) & (shares >= min(0.5, shares.max()))].index
    return np.asarray(~present[results].all(axis=1))


def _settings(table: pd.DataFrame, space: Space) -> pd.DataFrame:
    settings = table[space.names].copy()
    for name, factor in space.factors.items():
        if factor.categorical:
            continue
        settings[name] = numbers = pd.to_numeric(table[name], errors="coerce").astype(float)
        if (bad := ~np.isfinite(numbers) | ((numbers <= 0) & (factor.scale == "log"))).any():
            raise LabtrioError(
                f"existing runs: {name} = {table[name][bad].tolist()[0]!r} is no usable number"
            )
    return settings


def _labels(table: pd.DataFrame, name: str) -> Codes:
    if table[name].isna().any():
        raise LabtrioError(f"existing runs: {name} is empty in some rows; fill it in")
    return np.asarray(pd.factorize(table[name])[0], dtype=np.intp)


def _highest(table: pd.DataFrame, name: str, count: int) -> int:
    numbers = pd.to_numeric(table[name], errors="coerce") if name in table.columns else pd.Series([np.nan])
    return int(numbers.max() if np.isfinite(numbers.max()) else count)
