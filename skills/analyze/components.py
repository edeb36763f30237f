"""Variance components with their intervals, and the summary of a gauge study."""

from math import sqrt

import numpy as np

from labtrio.domain.study.names import names_a_part
from labtrio.schema.base import Interval
from labtrio.skills.analyze.results import Gauge, Variance
from labtrio.stats.fitted import spanning
from labtrio.stats.gram import Gram
from labtrio.stats.mixed import Mixed
from labtrio.stats.variances import mean_squares, variance_bounds

RESIDUAL = "residual"


class Components:
    """The variances that the runs can tell apart, from the largest groups down to the residual."""

    def __init__(self, mixed: Mixed) -> None:
        fit, found = mixed.components, mixed.sources
        identified = Gram(fit.information, fit.information.diagonal()).identified
        order = [*sorted(range(1, len(found) + 1), key=lambda index: found[index - 1].count), 0]
        order = [index for index in order if identified[index] and fit.ss]
        self.names = [mixed.variance_names[index] for index in order]
        self._values = mixed.variances[order]
        ratios = np.append(1.0, fit.ratios)  # the information is for a residual variance of 1
        self._parts, self._df = mean_squares(ratios[order], fit.information[np.ix_(order, order)])
        self._parts *= fit.variances[0] * mixed.per_unit_of_slope[order][:, None]
        # A slope's variance is in other units, so its share is what it adds to a typical row.
        self._shares = fit.variances[order] / (fit.variances[order].sum() or 1.0)

    def sum_of(self, names: list[str]) -> Interval:
        among = np.isin(self.names, names)
        return spanning(
            float(self._values[among].sum()), *variance_bounds(self._parts[among].sum(axis=0), self._df)
        )

    def variances(self) -> dict[str, Variance]:
        intervals = [self.sum_of([name]) for name in self.names]
        return {
            name: Variance(**dict(each), sd=sqrt(each.value), share=share)
            for name, each, share in zip(self.names, intervals, self._shares.tolist(), strict=True)
        }

    def gauge(self, random: list[str], part: str | None) -> Gauge | None:
        """All that is not the parts themselves is the gauge's doing (AIAG's measurement systems analysis)."""
        part = part or next((name for name in random if ":" not in name and names_a_part(name)), None)
        if part not in self.names or RESIDUAL not in self.names:
            return None
        others = [name for name in self.names if name not in (part, RESIDUAL)]
        gauge, parts = self._sd([*others, RESIDUAL]), self._sd([part])
        return Gauge(
            part=part,
            repeatability=self._sd([RESIDUAL]),
            reproducibility=self._sd(others),
            gauge=gauge,
            parts=parts,
            percent=100 * gauge.value / self._sd(self.names).value,
            categories=max(int(sqrt(2) * parts.value / gauge.value), 1),
        )

    def _sd(self, names: list[str]) -> Interval:
        variance = self.sum_of(names)
        return spanning(sqrt(variance.value), sqrt(variance.low), sqrt(variance.high))
