"""A change of level along the run order, in what the recorded columns leave unexplained."""

from dataclasses import replace
from math import exp, log, pi, sqrt

import numpy as np
from pydantic import JsonValue
from scipy.special import fdtrc, ndtri

from labtrio.domain.critic.effects import finished
from labtrio.domain.critic.overlap import group_means, ranks
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.findings import Finding
from labtrio.stats.anova import Fit
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rough
from labtrio.stats.terms import Term, model_terms

_EDGE = 0.1  # of the runs, at either end, where no step is looked for
_ABRUPT = 10  # twice the log likelihood by which a step must beat a smooth drift
_STEP = "\0step"  # a name that no table has


def residual_shift(study: ReviewedStudy) -> list[Finding]:
    """A large, abrupt step is a warning. A drift is a note, since a random order keeps it from biasing."""
    if not (timing := study.timing) or not (layout := finished(study)):
        return []
    y, terms, time = np.asarray(layout.y), _terms(layout), layout.columns[timing.name]
    layout = replace(layout, unit=None) if study.whole_unit_factors else layout
    fit = Fit(Model(layout, terms), y)
    points = np.column_stack([time.values, fit.residuals])
    if study.whole_unit_factors:
        points = group_means(points, layout.columns[str(study.layout.unit)].codes)
    times, n = Column.of(timing.name, points[:, 0].round(12), False), len(points)
    df = fit.model.df_within - (layout.n - n) - 1
    if df < 7 or points[:, 1].var() <= 1e-18 * y.var():
        return []
    residuals = (points[:, 1] / points[:, 1].std()).round(8)
    # Ranks go first, so that an outlier near either end cannot pass for a step.
    by_rank = _step_correlations(times, ranks(Column.of("", residuals, False))[:, 0])
    if _largest_of_all(float(by_rank.max()) * sqrt(n - 1)) > 0.1:
        return []

    last = int(_step_correlations(times, residuals).round(9).argmax())
    step = Column.of(_STEP, time.values.round(12) > times.levels[last], True)
    layout = replace(layout, columns=layout.columns | {_STEP: step})
    stepped = Fit(Model(layout, [*terms, (_STEP,)]), y)
    smooth = Fit(Model(layout, [*terms, (timing.name,), (timing.name,) * 2]), y)
    share = min(1 - stepped.ss_within / fit.ss_within, 1 - 1e-12)
    tail = _largest_of_all(-ndtri(max(fdtrc(1, df, max(df * share / (1 - share), 0)) / 2, 1e-300)))
    if tail > 0.01 or share < 0.02:
        return []
    abrupt = df * log(max(smooth.ss_within / fit.ss_within, 1e-12) / (1 - share)) > _ABRUPT
    size, early = 2 * float(stepped.coefficients[-1]), int(times.counts[: last + 1].sum())
    evidence: dict[str, JsonValue] = {"after_run": early, "shift": rough(size), "p": rough(tail, 3)}
    place = " by place in the block" if timing.restarts else ""
    return [
        Finding(
            code="residual_shift",
            severity="warning" if abrupt and tail < 0.001 and share > 0.25 and not place else "note",
            columns=[str(study.question.response), timing.name],
            message=f"What the model leaves unexplained {'jumps' if abrupt else 'moves'} by {size:+.3g} "
            f"after {early:,} of {n:,} runs{place}, which hints at a change that was not recorded.",
            evidence=evidence | {"residuals": _along(times, residuals * points[:, 1].std())},
            fix="Look in the lab record for what changed then, and add it as a nuisance column.",
        )
    ]


def _terms(layout: Layout) -> list[Term]:
    straight = {name for name in layout.factors if len(layout.columns[name].levels) < 3}
    terms = model_terms(layout.factors, "quadratic", layout.categorical | layout.components | straight)
    return terms if layout.width(terms) <= min(layout.n / 3, 100) else model_terms(layout.factors, "main")


def _step_correlations(times: Column, values: Array) -> Array:
    """With a step after each of the times."""
    early, n = np.cumsum(times.counts), len(values)
    sums = np.cumsum(np.bincount(times.codes, values - values.mean()))
    sizes = np.abs(sums) / np.sqrt(early * np.maximum(n - early, 1)) / values.std()
    return np.where(np.minimum(early, n - early) >= max(3, _EDGE * n), sizes, 0.0)


def _largest_of_all(z: float) -> float:
    """The chance that some place gives a step of `z` standard errors (Miller and Siegmund 1982)."""
    return 2 * log(1 / _EDGE - 1) * z * exp(-(z**2) / 2) / sqrt(2 * pi) if z > 1.5 else 1.0


def _along(times: Column, residuals: Array) -> JsonValue:
    """Pairs of run number and residual; means of stretches, where the runs are many or share a time."""
    runs = (np.cumsum(times.counts) - (times.counts - 1) / 2)[times.codes]
    stretch = np.unique(runs * 200 // len(runs), return_inverse=True)[1]
    return [[rough(x, 8), rough(y)] for x, y in group_means(np.column_stack([runs, residuals]), stretch)]
