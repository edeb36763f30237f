"""Runs of related processes. Each source is modelled alone, and its prediction is then a regressor.

How far that regressor carries over is learnt from the campaign's own runs, so a source that misleads loses
its say. This is the autoregressive model of Kennedy and O'Hagan (2000, Biometrika 87:1), with a slope for each
source.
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
from labtrio.stats.matrix import Array

MOST_RUNS = 1000  # of a source, drawn at random; each prediction costs in proportion to them
FEWEST_RUNS = 2
ASSUMPTIONS = Assumptions(BENDS)


class Source:
    """One response in one table, on those of the `target` space's factors that the table has."""

    def __init__(self, table: PackedTable, response: str, sign: int, target: Space) -> None:
        self.name = table.name
        self._target = target
        results = table.column(response)
        if results.dtype == object:
            raise LabtrioError(f"related {table.name}: {response} should be numbers")
        shared = {name: each for name, each in target.factors.items() if name in table.columns}
        usable = ~np.isnan(results)
        for name in (name for name, each in shared.items() if each.scale == "log"):
            usable &= table.column(name) > 0
        rows = stream(0, "source").permutation(np.flatnonzero(usable))[:MOST_RUNS]
        self.runs = len(rows)
        cells = {name: table.column(name)[rows].tolist() for name in shared}
        self._space = Space({name: covering(name, each, cells[name]) for name, each in shared.items()})
        self._columns = [target.names.index(name) for name in shared]
        settings = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        blocks = table.coded("block")[0][rows] if "block" in table.columns else np.zeros(len(rows))
        self._data = Data(
            space=self._space,
            points=self._space.encode(settings) if shared else np.empty((len(rows), 0)),
            readings=sign * results[rows],
            sides=np.zeros(len(rows)),
            ignored=np.zeros(len(rows), dtype=bool),
            blocks=np.unique(blocks, return_inverse=True)[1],
            along=np.zeros(len(rows)),  # nothing says that the rows are in run order
        )
        self._surfaces: dict[int, Surface] = {}
        self._features: WeakKeyDictionary[Features, Features] = WeakKeyDictionary()

    @property
    def is_informative(self) -> bool:
        return self.runs >= FEWEST_RUNS and bool(self._columns) and bool(np.ptp(self._data.readings))

    @cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble(self._data, ASSUMPTIONS)

    def features(self, at: Features) -> Features:
        """The same settings in the source's own space."""
        if at not in self._features:
            values = self._target.values(at.points)[:, self._columns]
            self._features[at] = Features(self._space.points(values), self._space)
        return self._features[at]

    def latent(self, at: Features, bend: int) -> Array:
        """Predict under a link of this bend, as a departure from the source's own mean."""
        if bend not in self._surfaces:
            self._surfaces[bend] = Fit(self._data, bend, ASSUMPTIONS).surface
        surface = self._surfaces[bend]
        if not hasattr(self, f"_c{bend}"):
            setattr(self, f"_c{bend}", Posterior(surface, surface.runs).latent.mean())
        return Posterior(surface, self.features(at)).latent - getattr(self, f"_c{bend}")

    def mean(self, at: Features) -> Array:
        """Predict in SDs of its results from their mean."""
        readings = self._data.readings
        return np.asarray((self.ensemble.mean(self.features(at)) - readings.mean()) / readings.std())

    def draws(self, at: Features, count: int, rng: np.random.Generator) -> Array:
        """Draw from the source's posterior, on the scale of `mean` and one draw a column."""
        covariance = Posterior(self.ensemble.likeliest, self.features(at)).covariance()
        return normal_draws(self.mean(at), covariance / self._data.readings.var(), count, rng)


def sources_for(tables: tuple[PackedTable, ...], response: str, sign: int, target: Space) -> tuple[Source, ...]:
    """The tables that say something about this response."""
    factors = tuple(target.factors.items())
    found = (_source(table, response, sign, factors) for table in tables if response in table.columns)
    return tuple(each for each in found if each.is_informative)


@lru_cache(maxsize=48)  # a source stays as it is through a campaign
def _source(table: PackedTable, response: str, sign: int, factors: tuple[tuple[str, Factor], ...]) -> Source:
    return Source(table, response, sign, Space(dict(factors)))
