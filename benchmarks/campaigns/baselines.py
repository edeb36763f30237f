"""Random search, and the classical plan: a factorial, then a response surface where it points."""

import math

import numpy as np
import pandas as pd

from labtrio.benchmarks.campaigns.contender import Contender
from labtrio.domain.designs.model import DesignModel
from labtrio.domain.search import maximise
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.roles import ModelName
from labtrio.skills import load_skill
from labtrio.stats.matrix import Array
from labtrio.stats.terms import model_terms


class Random(Contender):
    def ask(self, size: int) -> pd.DataFrame:
        return self.space.decode(self.space.sample(size, self.rng))

    def tell(self, sheet: pd.DataFrame, readings: Array) -> None:
        """It learns nothing."""

    def answers(self, tried: Array, readings: Array) -> dict[str, Array]:
        return {"best run": tried[readings.argmax()]}


class Classical(Contender):
    """A third of the runs screen. The rest fit a quadratic in the four strongest numeric factors, over the
    better two thirds of each range, with the categories at their best levels."""

    def start(self) -> None:
        self.region = self.space
        self.held: dict[str, Level] = {}
        self.queue = self._planned(self.batch * math.ceil(self.budget / 3 / self.batch), "main")

    def _planned(self, runs: int, model: ModelName) -> pd.DataFrame:
        self.model = model
        self.done: list[tuple[Array, Array]] = []
        request = {"factors": self.region.factors, "model": model, "runs": runs, "seed": self.seed}
        try:
            table: pd.DataFrame = (
                load_skill("design").execute(request | {"blocks": math.ceil(runs / self.batch)}).table
            )
        except LabtrioError:  # too few runs for the model
            table = self.region.decode(self.region.sample(runs, self.rng))
        return table

    def ask(self, size: int) -> pd.DataFrame:
        if self.queue.empty:
            self._narrow()
        sheet, self.queue = self.queue[:size], self.queue[size:]
        return sheet.assign(**self.held)[self.space.names]

    def tell(self, sheet: pd.DataFrame, readings: Array) -> None:
        self.done.append((self.region.encode(sheet), readings))

    def _fitted_best(self) -> tuple[Array, Array]:
        """The least-squares optimum, with an offset for each batch; and each factor's swing."""
        region = self.region
        categories = [name for name, factor in region.factors.items() if factor.categorical]
        model = DesignModel(region, model_terms(region.names, self.model, categories))
        points, readings = (np.concatenate(part) for part in zip(*self.done, strict=True))
        blocks = np.repeat(np.eye(len(self.done)), [len(each) for _, each in self.done], axis=0)
        fit = np.linalg.lstsq(np.hstack([model.matrix(points), blocks]), readings)[0][: -len(self.done)]
        best = maximise(lambda at: model.matrix(at) @ fit, region.sample(2000, self.rng), region, self.rng)
        ends = [np.where(np.eye(len(best), dtype=bool) & ~region.categorical, end, best) for end in (0, 1)]
        return best, np.abs((model.matrix(ends[1]) - model.matrix(ends[0])) @ fit)

    def _narrow(self) -> None:
        space, left = self.space, self.budget - sum(len(each) for _, each in self.done)
        best, swings = self._fitted_best()
        kept = [column for column in np.argsort(-swings)[:4] if not space.categorical[column]]
        kept = kept or list(range(len(best)))  # with only categories, there is nothing to narrow
        self.held = space.records(space.snap(np.where(space.categorical, best, 0.5)[None]))[0]
        low, high = (
            space.records(space.snap((best / 3 + end)[None] * ~space.categorical))[0] for end in (0, 2 / 3)
        )
        factors: dict[str, Factor] = {}
        for name in (space.names[column] for column in kept):
            factor = space.factors[name]
            factors[name] = factor if factor.levels else factor.but(low=low[name], high=high[name])
            del self.held[name]
        self.region = Space(factors)
        self.queue = self._planned(left, "quadratic")

    def answers(self, tried: Array, readings: Array) -> dict[str, Array]:
        best = self.region.records(self._fitted_best()[0][None])[0]
        return {"optimum": self.space.encode([self.held | best])[0], "best run": tried[readings.argmax()]}
