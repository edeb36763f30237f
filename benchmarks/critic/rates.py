"""A share with its interval."""

from collections.abc import Iterable
from typing import Self

from statsmodels.stats.proportion import proportion_confint

from labtrio.schema.base import Frozen


class Rate(Frozen):
    """`hits` out of `total`, with Wilson's 95% interval. With no cases there is no value."""

    hits: int
    total: int
    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, outcomes: Iterable[object]) -> Self:
        flags = [bool(outcome) for outcome in outcomes]
        hits, n = sum(flags), len(flags)
        if not n:
            return cls(hits=0, total=0)
        low, high = proportion_confint(hits, n, method="wilson")
        return cls(hits=hits, total=n, value=hits / n, low=low, high=high)

    def __str__(self) -> str:
        if self.value is None or self.low is None or self.high is None:
            return "-"
        return f"{self.value:.1%} ({100 * self.low:.1f}-{100 * self.high:.1f})"
