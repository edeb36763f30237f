"""A factor's effect on the response, before and after adjusting for other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import hypot, sqrt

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

_MOST_ADJUSTED = 6


@dataclass(frozen=True)
class Adjustment:
    """The comparison of two levels that adjusting changes most."""

    comparison: str
    before: float
    after: float
    errors: tuple[float, float]
    df: int
    flips: bool

    @property
    def scores(self) -> tuple[float, float]:
        return abs(self.before) / self.errors[0], abs(self.after) / self.errors[1]

    def reverses(self, both_clear: bool = False) -> bool:
        """The sign flips and the two estimates together, or else each of them, are clear of zero."""
        if not self.flips:
            return False
        if both_clear:
            return min(self.scores) > float(stdtrit(self.df, 0.995))
        return min(self.scores) > 0.5 and hypot(*self.scores) > float(stdtrit(self.df, 0.975))

    def evidence(self) -> dict[str, JsonValue]:
        width = float(stdtrit(self.df, 0.975))
        both = zip(("before", "after"), (self.before, self.after), self.errors, strict=True)
        return {"comparison": self.comparison} | {
            f"effect_{when}": {
                "value": rough(x),
                "low": rough(x - width * se),
                "high": rough(x + width * se),
            }
            for when, x, se in both
        }


def finished(study: ReviewedStudy) -> Layout | None:
    """The runs that have a result, with the run order as one more column."""
    if study.y is None or (done := ~np.isnan(study.y)).sum() < 4 or np.ptp(study.y[done]) == 0:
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
    extra: list[Term] = [probe.partners for probe in cause.probes if probe.shape == "product"]
    bent = [
        each.partners[0] for each in cause.probes if each.shape in ("curved", "hump", "irregular", "waves")
    ]
    extra += [(name, name) for name in bent if name not in (*layout.categorical, *layout.factors)]
    others = [name for name in cause.columns if name not in layout.factors]
    after, plain = fit_adjusted(layout, others, extra=[*dict.fromkeys(extra)]), None
    for name in [name for name in cause.columns if name in layout.factors][:_MOST_ADJUSTED]:
        if cause.kind == "factors":
            partners = [each for each in cause.columns if each != name]
            before = fit_adjusted(layout, (), without=partners)
        else:
            partners, before = others, (plain := plain or fit_adjusted(layout, ()))
        if change := compare(study, name, before, after):
            yield name, partners, change


def compare(study: ReviewedStudy, factor: str, before: Fit, after: Fit) -> Adjustment | None:
    first, second = _effects(before, factor), _effects(after, factor)
    if first is None or second is None:
        return None
    layout, cells = after.model.layout, study.cells(factor)
    # Rows of one unit may say no more than one of them does.
    inflation = 1.0 if cells is None else sqrt(len(cells) / (cells.max() + 1))
    scores = first[0] / first[1], second[0] / second[1]
    flips = float(first[0] @ second[0]) < 0  # the levels' ranking as a whole, not some near-tied pair
    pick = np.argmax(
        np.round(-scores[0] * scores[1] if flips else np.abs(first[0] - second[0]) / first[1], 6)
    )
    ((low, high),), column = term_contrasts(layout, (factor,)).pairs[pick], layout.columns[factor]
    errors = float(first[1][pick] * inflation), float(second[1][pick] * inflation)
    comparison = f"{column.label(high)} minus {column.label(low)}"
    return Adjustment(
        comparison, float(first[0][pick]), float(second[0][pick]), errors, after.model.df_within, flips
    )


def _effects(fit: Fit, factor: str) -> tuple[Array, Array] | None:
    """The difference for each pair of levels, and its standard error; None if it cannot be estimated."""
    span, gram = fit.model.spans[factor,], fit.model.within
    if not (fit.model.df_within and span.stop > span.start and gram.identified[span].all()):
        return None
    measure = term_contrasts(fit.model.layout, (factor,)).measure
    spread = ((measure @ gram.inverse[span, span]) * measure).sum(axis=1)
    noise = max(fit.ms_within, 1e-12 * fit.ss_total)  # rounding dust in an exact fit is no signal
    return measure @ fit.coefficients[span], np.sqrt(spread * noise)
