"""One response's runs as arrays, with all that can move a reading besides the factors."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from labtrio.domain.space import Space
from labtrio.stats.matrix import Array, Codes, Mask

SHARED_DRIFT = 0.3  # the variance of a drift that every block has, as a share of that of a block's own


@dataclass(frozen=True, eq=False)
class Data:
    """The runs in run order. Two are equal when their contents are, so that a fit can be remembered.

    `sides` is +1 where the truth lies above the reading, -1 where it lies below, and 0 where it is exact.
    `ignored` marks readings that a fit is to predict but not learn from. `along` runs from -0.5 to 0.5
    through each block. `plots` labels whole plots. Each of `groups` and `covariates` is a recorded nuisance.
    """

    space: Space
    points: Array
    readings: Array
    sides: Array
    ignored: Mask
    blocks: Codes
    along: Array
    plots: Codes | None = None
    groups: tuple[Codes, ...] = ()
    covariates: tuple[Array, ...] = ()

    def __len__(self) -> int:
        return len(self.readings)

    def __hash__(self) -> int:
        return hash(self._contents)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Data) and self._contents == other._contents

    @cached_property
    def _contents(self) -> tuple[Any, ...]:
        arrays = [self.space.categories, *self._columns().values(), *self.groups, *self.covariates]
        descriptors = tuple(
            (each.descriptors, each.levels)
            for each in self.space.factors.values()
            if each.descriptors is not None
        )
        return len(self.groups), descriptors, *(array.tobytes() for array in arrays)

    def _columns(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @property
    def used(self) -> Array:
        """The readings that a fit learns from."""
        return self.readings[~self.ignored]

    def take(self, rows: Codes) -> Self:
        columns = {name: column[rows] for name, column in self._columns().items()}
        groups = tuple(each[rows] for each in self.groups)
        covariates = tuple(each[rows] for each in self.covariates)
        return replace(self, **columns, groups=groups, covariates=covariates)

    def ignoring(self, rows: Codes | list[int]) -> Self:
        ignored = self.ignored.copy()
        ignored[rows] = True
        return replace(self, ignored=ignored)

    def nuisance(self, rows: slice = slice(None)) -> list[Array]:
        """List the covariance patterns of noise, block offsets, drift, whole plots and recorded nuisance.

        Each has these `rows`, and a column for every run.
        """

        def same(labels: Codes) -> Array:
            return np.asarray(labels[rows, None] == labels, dtype=float)

        same_block = same(self.blocks)
        drift = (same_block + SHARED_DRIFT) * np.outer(self.along[rows], self.along)
        patterns = [same(np.arange(len(self))), same_block, drift]
        patterns += [same(self.plots)] if self.plots is not None else []
        patterns += [same(labels) for labels in self.groups]
        patterns += [np.outer(values[rows], values) for values in self.covariates]
        return patterns


def positions(blocks: Codes) -> Array:
    """Place each run from -0.5 to 0.5 along its block."""
    along = np.zeros(len(blocks))
    for block in np.unique(blocks):
        members = np.flatnonzero(blocks == block)
        if len(members) > 1:
            along[members] = np.linspace(-0.5, 0.5, len(members))
    return along
