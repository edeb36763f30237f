"""Runs of related processes. Each source is modelled alone, and its prediction is then a regressor.

How far that regressor carries over is learnt from the campaign's own runs, so a source that misleads loses
its say. This is the autoregressive model of Kennedy and O'Hagan (2000, Biometrika 87:1), with a slope for
each source.
"""

from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from labtrio.domain.planner.averaging import Ensemble
from labtrio.domain.planner.data import Data
from labtrio.domain.planner.fitting import Fit
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.links import BENDS
from labtrio.domain.planner.priors import Assumptions
from labtrio.domain.planner.surface import Posterior, Surface, normal_draws
from labtrio.domain.space import Space, covering
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.lab import stream
from labtrio.schema.packed import PackedTable
from labtrio.schema.responses import Response
from labtrio.stats.matrix import Array, Codes

MOST_RUNS = 1000  # of a source, drawn at random; each prediction costs in proportion to them
ASSUMPTIONS = Assumptions(BENDS)


class Source:
    """One response in some `rows` of a table, on the factors that it shares with the `target` space.

    Like a surrogate, it works on results that are signed so that a goal is always a maximum.
    """

    def __init__(self, table: PackedTable, rows: Codes, name: str, response: Response, target: Space) -> None:
        self.name, self.runs = table.name, len(rows)
        self._response, self._target = response, target
        cells = {each: table.column(each)[rows].tolist() for each in target.names if each in table.columns}
        self._columns = [target.names.index(each) for each in cells]
        space = Space({each: covering(each, target.factors[each], seen) for each, seen in cells.items()})
        blocks = table.coded("block")[0][rows] if "block" in table.columns else np.zeros(len(rows))
        self._data = Data(
            space=space,
            points=space.encode(
                [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
            ),
            readings=table.column(name)[rows] * (-1 if response.goal == "minimize" else 1),
            sides=np.zeros(len(rows)),
            ignored=np.zeros(len(rows), dtype=bool),
            blocks=np.unique(blocks, return_inverse=True)[1],
            along=np.zeros(len(rows)),  # nothing says that the rows are in run order
        )
        self._by_bend: dict[int, tuple[Surface, float]] = {}
        self._features: WeakKeyDictionary[Features, Features] = WeakKeyDictionary()

    @cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble(self._data, ASSUMPTIONS)

    def _own(self, at: Features) -> Features:
        """The same settings in the source's own space."""
        if at not in self._features:
            space = self._data.space
            self._features[at] = Features(
                space.points(self._target.values(at.points)[:, self._columns]), space
            )
        return self._features[at]

    def latent(self, at: Features, bend: int) -> Array:
        """Predict under a link of this bend, as a departure from the mean over the source's own runs."""
        if bend not in self._by_bend:
            surface = Fit(self._data, bend, ASSUMPTIONS).surface
            self._by_bend[bend] = surface, float(Posterior(surface, surface.runs).latent.mean())
        surface, centre = self._by_bend[bend]
        return Posterior(surface, self._own(at)).latent - centre

    def mean(self, at: Features) -> Array:
        return self._ensemble.mean(self._own(at))

    def draws(self, at: Features, count: int, rng: np.random.Generator) -> Array:
        """Draw from its posterior, one draw a column."""
        covariance = Posterior(self._ensemble.likeliest, self._own(at)).covariance()
        return normal_draws(self.mean(at), covariance, count, rng)

    def merit(self, results: Array) -> Array:
        """Say how good such results would be, in SDs of the source's own."""
        readings, response = self._data.readings, self._response
        if response.target is not None:
            return np.asarray(-np.abs(results - response.target) / readings.std())
        direction = 1 if response.goal else response.direction
        return np.asarray(direction * (results - readings.mean()) / readings.std())


def sources_for(
    tables: tuple[PackedTable, ...], name: str, response: Response, target: Space
) -> tuple[Source, ...]:
    """The tables that say something about this response."""
    factors = tuple(target.factors.items())
    found = (
        _source(table, name, response.model_dump_json(), factors) for table in tables if name in table.columns
    )
    return tuple(each for each in found if each)


@lru_cache(maxsize=48)  # a source stays as it is through a campaign
def _source(
    table: PackedTable, name: str, response: str, factors: tuple[tuple[str, Factor], ...]
) -> Source | None:
    """`response` is given as JSON, which can be a key."""
    results = table.column(name)
    if results.dtype == object:
        raise LabtrioError(f"related {table.name}: {name} should be numbers")
    shared = {each: factor for each, factor in factors if each in table.columns}
    usable = ~np.isnan(results)
    for each in (each for each, factor in shared.items() if factor.scale == "log"):
        usable &= table.column(each) > 0
    rows = stream(0, "source").permutation(np.flatnonzero(usable))[:MOST_RUNS]
    if not shared or len(np.unique(results[rows])) < 2:
        return None
    return Source(table, rows, name, Response.model_validate_json(response), Space(dict(factors)))
