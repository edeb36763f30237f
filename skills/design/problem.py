"""A request with its model worked out, and the steps that every strategy shares."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from labtrio.domain.designs.blocking import split
from labtrio.domain.designs.model import DesignModel
from labtrio.domain.designs.properties import Runs, estimability
from labtrio.domain.designs.region import axis, middle
from labtrio.domain.space import Space
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.words import first_few
from labtrio.skills.design.bases import SURFACES, has_middle
from labtrio.skills.design.earlier import read_earlier
from labtrio.skills.design.request import Input
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term, model_terms, term_name

ERROR_DF = 3
"""The least that is left for error when the number of runs is ours to choose."""


@dataclass(frozen=True)
class Plan:
    runs: Runs
    strategy: str
    why: str


class Problem:
    def __init__(self, request: Input) -> None:
        self.request = request
        self.space = Space(request.factors, request.constraints)
        self.model_name = "quadratic" if request.strategy in SURFACES else request.model
        categorical = [name for name, factor in request.factors.items() if factor.categorical]
        self.terms = model_terms(self.space.names, self.model_name, categorical)
        self.model = DesignModel(self.space, self.terms)
        self.earlier = read_earlier(request, self.space)
        self.hard = np.isin(self.space.names, request.hard)
        self.rng = stream(request.seed, "design", "build")
        if self.model.size == 1:
            raise LabtrioError("the constraints leave only one setting; loosen a limit or use finer steps")

    @cached_property
    def fewest_runs(self) -> int:
        """One for each coefficient that earlier runs leave open, and one for each new block."""
        known = 1 if self.earlier.runs is None else estimability(self.model, self.earlier.runs)[0]
        return max(self.model.size - known + self.request.blocks, 2 * self.request.blocks)

    @property
    def two_level(self) -> bool:
        return all(len(factor.levels or ()) <= 2 for factor in self.request.factors.values())

    def lost(self, runs: Runs) -> list[Term]:
        """The terms that these runs and the earlier ones cannot estimate."""
        return estimability(self.model, runs.after(self.earlier.runs))[1]

    @cached_property
    def centre_kinds(self) -> int:
        """How many different centre points there are: one for each combination of factors with no middle."""
        flat = np.flatnonzero(~has_middle(self.space))
        combinations = np.prod([float(len(axis(self.space, int(column), 2))) for column in flat])
        return 0 if len(flat) == len(self.space.names) else int(combinations)

    def centres(self, count: int) -> Array:
        space, flat = self.space, np.flatnonzero(~has_middle(self.space))
        if not count:
            return np.empty((0, len(space.names)))
        if not self.centre_kinds:
            raise LabtrioError("center_points needs a numeric factor that can be set between its ends")
        points = np.tile(middle(space, stream(0, "design", "centre")), (count, 1))
        flat = flat[~space.tied[:, flat].any(axis=0)]
        axes = [axis(space, int(column), 2) for column in flat]
        if self.centre_kinds <= count:
            points[:, flat] = np.resize(list(product(*axes)), (count, len(flat)))
        else:  # too few to show every combination, so each factor is balanced on its own
            for column, settings in zip(flat, axes, strict=True):
                points[:, column] = self.rng.permutation(np.resize(settings, count))
        return points

    def laid_out(self, base: Array, replicates: int, centres: int) -> Runs:
        """A design with its replicates and centre points, in blocks and whole plots."""
        points = np.vstack([np.tile(base, (replicates, 1)), self.centres(centres)])
        if len(points) < 2 * self.request.blocks:
            raise LabtrioError(
                f"{len(points)} runs are too few for {self.request.blocks} blocks; add replicates"
            )
        blocks = split(self.model, points, self.request.blocks, self.rng, centres)
        plots = self._plots(points, blocks) if self.hard.any() else None
        return Runs(points, blocks, plots, np.arange(len(points)) >= len(points) - centres)

    @cached_property
    def fewest_plots(self) -> int:
        """One for each new block and each coefficient that involves hard-to-change factors alone."""
        between = sum(bool(term) and set(term) <= set(self.request.hard) for term in self.model.owners)
        return self.request.blocks + between

    def _plots(self, points: Array, blocks: Codes) -> Codes:
        """Each hard setting in each block is a plot. Large ones are halved to give plots an error term."""
        cells = np.column_stack([blocks, points[:, self.hard].round(9)])
        plots: Codes = np.unique(cells, axis=0, return_inverse=True)[1]
        cell_count, asked = int(plots.max()) + 1, self.request.whole_plots
        if asked and not cell_count <= asked <= len(points):
            raise LabtrioError(
                f"this design needs {cell_count} to {len(points)} whole plots, not {asked}; "
                "change whole_plots, or use strategy 'd-optimal'"
            )
        rounds = -(-(self.fewest_plots + 2) // cell_count)
        sizes, pieces = np.bincount(plots), np.ones(cell_count, dtype=np.intp)
        for _ in range((asked or min(rounds * cell_count, len(points))) - cell_count):
            pieces[(sizes / pieces).argmax()] += 1
        result = np.empty_like(plots)
        for cell, first in enumerate(np.cumsum(pieces) - pieces):
            rows = plots == cell
            result[rows] = first + split(self.model, points[rows], int(pieces[cell]), self.rng)
        return result


def listed(terms: list[Term]) -> str:
    return first_few(map(term_name, terms), 4)
