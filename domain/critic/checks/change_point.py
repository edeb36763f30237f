"""A change of level along the run order, in what the recorded columns leave unexplained."""

from dataclasses import replace
from math import exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue
from scipy.special import fdtrc, ndtri

from labtrio.domain.critic.adjustment import finished
from labtrio.domain.critic.coding import group_means, ranks
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.timing import Timing
from labtrio.schema.findings import Finding
from labtrio.stats.anova import Fit
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rough
from labtrio.stats.terms import Term, model_terms

_EDGE = 0.1  # of the runs, at either end, where no step is looked for
_FEWEST_DF = 7  # with fewer, the residuals mostly show the design
_RANK_ALPHA = 0.1  # lenient, as the ranks only have to rule out a lone outlier
# A note takes a significant step that explains something. A warning takes far more, and abruptness.
_NOTE_ALPHA, _NOTE_SHARE = 0.01, 0.02
_WARNING_ALPHA, _WARNING_SHARE = 0.001, 0.25
_ABRUPT = 10  # twice the log likelihood by which a step beats a smooth drift: very strong evidence
_MOST_COEFFICIENTS, _MOST_POINTS = 100, 200
_STEP = "\0step"  # a name that no table has


class _Step(NamedTuple):
    size: float
    share: float  # of the residual sum of squares
    p: float
    abrupt: bool


def residual_shift(study: ReviewedStudy) -> list[Finding]:
    """A large, abrupt step is a warning. A drift is a note, since a random order keeps it from biasing."""
    if not (timing := study.timing) or not (layout := finished(study)):
        return []
    if study.whole_unit_factors:
        layout = replace(layout, unit=None)
    y = np.asarray(layout.y)
    fit = Fit(Model(layout, _terms(layout)), y)
    points = np.column_stack([layout.columns[timing.name].values, fit.residuals])
    if study.whole_unit_factors:
        points = group_means(points, layout.columns[str(study.layout.unit)].codes)
    times, residuals = Column.of(timing.name, points[:, 0].round(12), False), points[:, 1]
    df = fit.model.df_within - (layout.n - len(points)) - 1
    if df < _FEWEST_DF or residuals.var() <= 1e-18 * y.var():
        return []
    standard = (residuals / residuals.std()).round(8)
    if not _ranks_step(times, standard):
        return []
    last = int(_step_correlations(times, standard).round(9).argmax())
    step = _fit_step(layout, fit, timing.name, times.levels[last], df)
    if step.p > _NOTE_ALPHA or step.share < _NOTE_SHARE:
        return []
    early = int(times.counts[: last + 1].sum())
    return [_finding(study, timing, step, early, len(points), _along(times, standard * residuals.std()))]


def _ranks_step(times: Column, residuals: Array) -> bool:
    """Ranks go first (Pettitt 1979), so that an outlier near either end cannot pass for a step."""
    correlations = _step_correlations(times, ranks(Column.of("", residuals, False))[:, 0])
    return _largest_of_all(float(correlations.max()) * sqrt(len(residuals) - 1)) <= _RANK_ALPHA


def _fit_step(layout: Layout, plain: Fit, time: str, after: float, df: int) -> _Step:
    y, terms = np.asarray(layout.y), _terms(layout)
    is_late = Column.of(_STEP, layout.columns[time].values.round(12) > after, True)
    layout = replace(layout, columns=layout.columns | {_STEP: is_late})
    stepped = Fit(Model(layout, [*terms, (_STEP,)]), y)
    smooth = Fit(Model(layout, [*terms, (time,), (time, time)]), y)
    share = min(1 - stepped.ss_within / plain.ss_within, 1 - 1e-12)
    f_ratio = max(df * share / (1 - share), 0)
    z = -ndtri(max(fdtrc(1, df, f_ratio) / 2, 1e-300))
    left_by_drift = max(smooth.ss_within / plain.ss_within, 1e-12)
    abrupt = df * log(left_by_drift / (1 - share)) > _ABRUPT
    return _Step(2 * float(stepped.coefficients[-1]), share, _largest_of_all(z), abrupt)


def _finding(
    study: ReviewedStudy, timing: Timing, step: _Step, early: int, n: int, points: JsonValue
) -> Finding:
    is_large = step.abrupt and step.p < _WARNING_ALPHA and step.share > _WARNING_SHARE
    moves = "jumps" if step.abrupt else "moves"
    place = " by place in the block" if timing.restarts else ""
    return Finding(
        code="residual_shift",
        severity="warning" if is_large and not timing.restarts else "note",
        columns=[str(study.question.response), timing.name],
        message=f"What the model leaves unexplained {moves} by {step.size:+.3g} "
        f"after {early:,} of {n:,} runs{place}, which hints at a change that was not recorded.",
        evidence={"after_run": early, "shift": rough(step.size), "p": rough(step.p, 3), "residuals": points},
        fix="Look in the lab record for what changed then, and add it as a nuisance column.",
    )


def _terms(layout: Layout) -> list[Term]:
    """A quadratic if there are three runs for each coefficient, and else the main effects."""
    straight = {name for name in layout.factors if len(layout.columns[name].levels) < 3}
    terms = model_terms(layout.factors, "quadratic", layout.categorical | layout.components | straight)
    return (
        terms
        if layout.width(terms) <= min(layout.n / 3, _MOST_COEFFICIENTS)
        else model_terms(layout.factors, "main")
    )


def _step_correlations(times: Column, values: Array) -> Array:
    """The values' correlation with a step after each of the times, from their cumulative sum."""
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
    stretch = np.unique(runs * _MOST_POINTS // len(runs), return_inverse=True)[1]
    return [[rough(x, 8), rough(y)] for x, y in group_means(np.column_stack([runs, residuals]), stretch)]
