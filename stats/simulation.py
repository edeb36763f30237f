"""Power by simulation, for responses whose tests have no formula for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.stats.contrasts import term_contrasts
from labtrio.stats.families import Family
from labtrio.stats.likelihood import Likelihood
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(21)  # for averaging over a normal distribution
_HALVINGS = 60
_FARTHEST = 30.0  # on the scale of the link, in SDs of one row


@dataclass(frozen=True)
class Planned:
    """Runs yet to be made, whose response is near `level` on the scale of the family's link.

    `unit_sd` is the SD of each grouping on that scale, and `row_sd` what a row scatters beyond chance.
    """

    model: Model
    family: Family
    level: float
    shape: Array
    unit_sd: float = 0.0
    row_sd: float = 0.0

    def mean(self, linear: float) -> float:
        """In the response's units, over all units and rows."""
        spread = np.sqrt(len(self.model.layout.groupings) * self.unit_sd**2 + self.row_sd**2)
        means = self.family.link(self.shape).mean(linear + spread * _NODES)
        return float(np.average(means, weights=_NODE_WEIGHTS))

    def linear(self, mean: float) -> float:
        """The inverse of `mean`, by bisection."""
        low, high = self.level + _FARTHEST * max(self.sd(self.level), 1.0) * np.array([-1, 1])
        if not self.mean(low) < mean < self.mean(high):
            raise LabtrioError(
                f"baseline and effect give a mean of {mean:g}, which such a response cannot have"
            )
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.mean(middle) < mean else (low, middle)
        return float(low)

    def sd(self, linear: float) -> float:
        """What a measurement's SD would be, if it said as much as one of these rows."""
        rows = len(self.family.y)
        weights = self.family.expected_weights(np.full(rows, linear), self.shape, np.ones((rows, 1)))
        return float(np.sqrt(1 / weights.mean() + self.row_sd**2))

    @cached_property
    def _groups(self) -> list[Codes]:
        return [self.model.layout.cells(group) for group in self.model.layout.groupings]

    def power(
        self,
        term: Term,
        pair: int,
        ends: tuple[float, float],
        alpha: float,
        repeats: int,
        random: np.random.Generator,
    ) -> float:
        """How often the test rejects, if this `pair` of levels lies at these `ends`."""
        pattern = (
            self.model.matrix()[:, self.model.spans[term]]
            @ term_contrasts(self.model.layout, term).pattern[pair]
        )
        fixed, rejections = ends[0] + (ends[1] - ends[0]) * (pattern - pattern.min()), 0
        for _ in range(repeats):
            linear = random.normal(fixed, self.row_sd)
            for codes in self._groups:
                linear += random.normal(0, self.unit_sd, codes.max() + 1)[codes]
            drawn = self.family.drawn(random, linear, self.shape)
            if np.ptp(drawn.y / drawn.sizes):
                p = Likelihood(self.model, drawn).test(term).p
                rejections += p is not None and p < alpha
        return rejections / repeats
