"""Responses that a formula gives, such as a cost. They are computed, and have no doubt."""

from functools import cached_property

import numpy as np

from labtrio.domain.space import Space
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.responses import Response
from labtrio.stats.matrix import Array

POINTS_FOR_A_SPREAD = 200
DUST = 1e-9  # in SDs; a value that floating point puts this far past its limit still meets it


class Formula:
    """The sum of each number times its price, and of each category's own price."""

    def __init__(self, space: Space, response: Response) -> None:
        for problem in response.unpriced(space.factors):
            raise LabtrioError(f"terms: {problem}")
        self.space, self.response = space, response

    def at(self, points: Array) -> Array:
        values, total = self.space.values(points), np.zeros(len(points))
        for name, price in self.response.terms.items():
            column = values[:, self.space.names.index(name)]
            if isinstance(price, dict):
                by_level = np.array([price[str(level)] for level in self.space.factors[name].levels or ()])
                total += by_level[column.round().astype(np.intp)]
            else:
                total += price * column
        return total

    @cached_property
    def spread(self) -> float:
        """Its SD over the settings that can be run, which puts it on a footing with a measured response."""
        return float(self.at(self.space.sample(POINTS_FOR_A_SPREAD, stream(0, "formula"))).std()) or 1.0

    def merit(self, points: Array) -> Array:
        """Progress towards its goal or target, in SDs."""
        values, response = self.at(points), self.response
        if response.target is not None:
            return -np.abs(values - response.target) / self.spread
        return (-values if response.goal == "minimize" else values) / self.spread

    def missed(self, points: Array) -> Array:
        """How far each point is outside its limits, in SDs."""
        values = self.at(points)
        gaps = np.abs(values - np.clip(values, self.response.min, self.response.max)) / self.spread
        return np.where(gaps > DUST, gaps, 0.0)
