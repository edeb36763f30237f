"""What takes part in the race."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import pandas as pd

from labtrio.domain.search import maximise, ranked
from labtrio.domain.space import Space
from labtrio.schema.base import Interval
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array


class Contender(ABC):
    interval: Interval | None = None  # for the mean response at its answer, if it gives one

    def __init__(self, space: Space, budget: int, batch: int, seed: int) -> None:
        self.space, self.budget, self.batch, self.seed = space, budget, batch, seed
        self.rng = stream(seed, "contender")
        self.start()

    def start(self) -> None:  # noqa: B027  (optional)
        """Set up; this is timed."""

    @abstractmethod
    def ask(self, size: int) -> pd.DataFrame: ...

    @abstractmethod
    def tell(self, sheet: pd.DataFrame, readings: Array) -> None: ...

    @abstractmethod
    def answers(self, tried: Array, readings: Array) -> dict[str, Array]:
        """The recommended point under each way of choosing one. A contender is scored by its best way."""

    def model_answers(self, predict: Callable[[Array], Array], tried: Array) -> dict[str, Array]:
        """Where a model's mean is highest: among the runs made, and anywhere."""
        starts = np.vstack([tried, self.space.sample(500, self.rng)])
        return {
            "best run": tried[ranked(predict(tried))[0]],
            "optimum": maximise(predict, starts, self.space, self.rng),
        }
