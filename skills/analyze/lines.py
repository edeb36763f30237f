"""What every method hands back for a term, before it is worded."""

from dataclasses import dataclass, field

import numpy as np

from labtrio.skills.analyze.results import Evidence, Method
from labtrio.stats.anova import Fit, Tested
from labtrio.stats.contrasts import Contrasts, term_contrasts
from labtrio.stats.matrix import Array
from labtrio.stats.terms import Term


@dataclass(frozen=True)
class Estimates:
    """One entry for each of a term's contrasts. Intervals lie around `centres`, where given."""

    values: Array
    errors: Array
    df: Array
    centres: Array | None = None

    @classmethod
    def of(cls, tested: Tested, contrasts: Contrasts) -> "Estimates":
        weights = contrasts.measure @ tested.to_coefficients
        values = weights @ tested.scores
        if tested.df < contrasts.measure.shape[1]:  # only some contrasts of such a term can be estimated
            missed = np.abs(weights @ tested.adjusted.root - contrasts.measure).max(axis=1) > 1e-6
            values[missed] = np.nan
        errors = np.sqrt(((weights @ tested.spread) * weights).sum(axis=1).clip(min=0))
        return cls(values, errors, np.full(len(values), tested.df_error))


@dataclass(frozen=True)
class Line:
    """`sd` standardises the effect. `critical` replaces the t quantile; `logs` are a GLM's log ratios."""

    tested: Tested
    contrasts: Contrasts
    estimates: Estimates
    sd: float
    critical: float | None = None
    logs: Estimates | None = None
    note: str = ""


@dataclass(frozen=True)
class Worked:
    """A method's lines, one for each term that can be estimated, and the least-squares fit behind them."""

    method: Method
    fit: Fit
    lines: dict[Term, Line]
    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def classical(fit: Fit) -> Worked:
    """The type II table. An effect between units is standardised by the SD of a single reading."""
    lines = {}
    for term in fit.model.terms:
        tested = fit.test(term)
        if tested.df:
            contrasts = term_contrasts(fit.model.layout, term)
            sd = float(np.sqrt(fit.ms_within + (fit.unit_variance if tested.between else 0.0)))
            lines[term] = Line(tested, contrasts, Estimates.of(tested, contrasts), sd)
    return Worked("classical", fit, lines)
