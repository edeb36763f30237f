"""Factors that add up to a constant, and the directions in which they can still change.

With no squares, a polynomial in such factors spans Scheffé's mixture model (Scheffé 1958).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import copysign, prod

from labtrio.stats.terms import Term


@dataclass(frozen=True)
class Mixture:
    """In every run, the components times their `weights` add up to `total`."""

    weights: dict[str, float]
    total: float

    def giving_way(self, name: str, half_ranges: Mapping[str, float]) -> dict[str, float]:
        """How far each other component falls as this one rises, all on their coded scales of -1 to +1.

        They give way in proportion to their ranges, which is Piepel's (1982) direction for equal ranges.
        """
        reach = {each: weight * half_ranges[each] for each, weight in self.weights.items()}
        own = reach.pop(name)
        room = sum(map(abs, reach.values())) or 1.0
        return {other: own * copysign(1, each) / room for other, each in reach.items()}

    def blending_scale(self, term: Term, half_ranges: Mapping[str, float]) -> float:
        """What turns the usual effect of a product into its components' gain from being blended evenly."""
        reach = [abs(self.weights[name]) * half_ranges[name] for name in term if name in self.weights]
        if len(reach) < 2 or not min(reach):
            return 1.0
        even_share = 2 * min(reach) / len(reach)
        sign = prod(copysign(1, self.weights[name]) for name in term if name in self.weights)
        # The usual effect is twice the coefficient.
        return sign * prod(even_share / each for each in reach) / 2
