"""Worlds for the arena: a process whose truth is known, on a bench that can mislead."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from labtrio.domain.space import Space
from labtrio.schema.lab import Batch
from labtrio.schema.spec import Spec
from labtrio.stats.matrix import Array


@dataclass(frozen=True)
class Errors:
    """What the bench added to each run's true value, by its cause, in the response's units."""

    drift: Array
    batch: Array  # the day and the lot
    edge: Array
    noise: Array  # shared by all readings of a run


class World(Hashable, Protocol):
    """An agent is told of `spec`, `history`, `positions`, `observed` and `level`, and of nothing else."""

    spec: Spec
    space: Space
    history: pd.DataFrame | None
    positions: tuple[str, ...]  # that a sheet may choose from; none where the lab places the samples
    observed: tuple[str, ...]  # results that are recorded beside the response
    level: str
    features: tuple[str, ...]  # its traps, and what is awkward about its process

    def truth(self, points: Array) -> Array:
        """The response's mean over days."""
        ...

    def run(self, sheet: pd.DataFrame, batch: Batch, done: int) -> tuple[pd.DataFrame, Errors]:
        """The lab's record of a sheet (`run`, the factors, any `position`) that follows `done` runs."""
        ...
