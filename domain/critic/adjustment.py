"""A factor's effect on the response, before and after adjusting for other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue
from scipy.special import stdtrit

from labtrio.domain.critic.causes import Cause
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.stats.anova import Fit
from labtrio.stats.contrasts import term_contrasts
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rough
from labtrio.stats.terms import Term

_MOST_ADJUSTED = 6  # factors of one cause, as each may take a fit of its own
_FEWEST_RESULTS = 4
_LEAST_T = 0.5  # an estimate nearer zero than this has no sign to reverse
_CURVES = ("curved", "hump", "irregular", "waves")


class Estimate(NamedTuple):
    value: float
    error: float

    @property
    def t(self) -> float:
        return abs(self.value) / self.error


@dataclass(frozen=True)
class Adjustment:
    """The comparison of two levels that adjusting changes most."""

    comparison: str
    before: Estimate
    after: Estimate
    df: int
    flips: bool

    def reverses(self, both_clear: bool = False) -> bool:
        """The sign flips, and the two estimates together are clear of zero at 5%, or else each at 1%."""
        if not self.flips:
            return False
        weaker = min(self.before.t, self.after.t)
        if both_clear:
            return weaker > float(stdtrit(self.df, 0.995))
        return weaker > _LEAST_T and hypot(self.before.t, self.after.t) > float(stdtrit(self.df, 0.975))

    def evidence(self) -> dict[str, JsonValue]:
        before, after = self._interval(self.before), self._interval(self.after)
        return {"comparison": self.comparison, "effect_before": before, "effect_after": after}

    def _interval(self, estimate: Estimate) -> dict[str, JsonValue]:
        value, margin = estimate.value, float(stdtrit(self.df, 0.975)) * estimate.error
        return {"value": rough(value), "low": rough(value - margin), "high": rough(value + margin)}


def finished(study: ReviewedStudy) -> Layout | None:
    """The runs that have a result, with the run order as one more column."""
    if study.y is None:
        return None
    done = ~np.isnan(study.y)
    if done.sum() < _FEWEST_RESULTS or np.ptp(study.y[done]) == 0:
        return None
    columns = dict(study.layout.columns)
    if timing := study.timing:
        columns[timing.name] = timing.evenly
    layout = replace(study.layout, columns=columns, y=study.y)
    return layout if done.all() else layout.take(np.flatnonzero(done))


def fit_adjusted(
    layout: Layout, partners: Sequence[str], without: Sequence[str] = (), extra: Sequence[Term] = ()
) -> Fit:
    nuisance = tuple(name for name in partners if name not in layout.factors)
    terms = [(name,) for name in layout.factors if name not in without]
    return Fit(Model(replace(layout, nuisance=nuisance, unit=None), [*terms, *extra]), np.asarray(layout.y))


def adjustments(study: ReviewedStudy, cause: Cause) -> Iterator[tuple[str, list[str], Adjustment]]:
    """Each factor of the cause, with what it is adjusted for. The other factors are fitted both times."""
    if (layout := finished(study)) is None:
        return
    factors = [name for name in cause.columns if name in layout.factors]
    nuisance = [name for name in cause.columns if name not in layout.factors]
    after = fit_adjusted(layout, nuisance, extra=_nonlinear_terms(layout, cause))
    unadjusted = None if cause.kind == "factors" else fit_adjusted(layout, ())
    for name in factors[:_MOST_ADJUSTED]:
        partners = nuisance if unadjusted else [each for each in cause.columns if each != name]
        before = unadjusted or fit_adjusted(layout, (), without=partners)
        if change := compare(study, name, before, after):
            yield name, partners, change


def _nonlinear_terms(layout: Layout, cause: Cause) -> list[Term]:
    """The products and squares of the partners through which the factors are tied to them."""
    products: list[Term] = [tie.partners for tie in cause.ties if tie.pattern == "product"]
    curved = [tie.partners[0] for tie in cause.ties if tie.pattern in _CURVES]
    squares = [(name, name) for name in curved if name not in (*layout.categorical, *layout.factors)]
    return list(dict.fromkeys([*products, *squares]))


def compare(study: ReviewedStudy, factor: str, before: Fit, after: Fit) -> Adjustment | None:
    first, second = _differences(before, factor), _differences(after, factor)
    if first is None or second is None:
        return None
    (old, old_errors), (new, new_errors) = first, second
    flips = float(old @ new) < 0  # the levels' ranking as a whole, not some near-tied pair
    change = -(old / old_errors) * (new / new_errors) if flips else np.abs(old - new) / old_errors
    pair = np.argmax(np.round(change, 6))

    # Rows of one unit may say no more than one of them does.
    units = study.assigned_units(factor)
    inflation = 1.0 if units is None else sqrt(len(units) / (units.max() + 1))
    layout = after.model.layout
    [(low, high)], column = term_contrasts(layout, (factor,)).pairs[pair], layout.columns[factor]
    return Adjustment(
        comparison=f"{column.label(high)} minus {column.label(low)}",
        before=Estimate(float(old[pair]), float(old_errors[pair] * inflation)),
        after=Estimate(float(new[pair]), float(new_errors[pair] * inflation)),
        df=after.model.df_within,
        flips=flips,
    )


def _differences(fit: Fit, factor: str) -> tuple[Array, Array] | None:
    """The difference for each pair of levels, and its standard error; None if it cannot be estimated."""
    span, gram = fit.model.spans[factor,], fit.model.within
    if not (fit.model.df_within and span.stop > span.start and gram.identified[span].all()):
        return None
    contrasts = term_contrasts(fit.model.layout, (factor,)).measure
    variances = ((contrasts @ gram.inverse[span, span]) * contrasts).sum(axis=1)
    noise = max(fit.ms_within, 1e-12 * fit.ss_total)  # rounding dust in an exact fit is no signal
    return contrasts @ fit.coefficients[span], np.sqrt(variances * noise)
