"""EC50 and ED50: a curve for each level of the second factor, and the comparisons between them."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import fdtrc, stdtrit

from labtrio.schema.base import Interval, Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.words import listed
from labtrio.skills.analyze.effects import agreeing, exponential
from labtrio.skills.analyze.levels import control_levels, facing_control, simultaneous
from labtrio.skills.analyze.response import Response
from labtrio.skills.analyze.results import Comparison, Curve, TermResult
from labtrio.stats.column import Column
from labtrio.stats.curves import Logistic, measured_curve, quantal_curve
from labtrio.stats.fitted import KNOWN, spanning
from labtrio.stats.layout import Layout, is_constant_within, renumbered
from labtrio.stats.matrix import Array, Mask

_MOST_CURVES = 400  # a plate of 384 wells has fewer
_MOST_COMPARED = 30  # curves
_FEWEST_DOSES = {"measurement": 4, "pass-fail": 2}  # one for each parameter
_MOST_FOLDS = 30  # more units are left out several at a time
_WIDEST_LOG = 20.0  # an interval for the EC50 that reaches further each way says nothing


@dataclass(frozen=True)
class Doses:
    """`fits` has each level's curve, or why it has none. `by` is the second factor, or just "all"."""

    dose: Column
    by: Column
    fits: list[Logistic | str]
    repeated_in: str | None

    def curves(self) -> dict[str, Curve]:
        return {
            self.by.label(level): Curve(note=fit) if isinstance(fit, str) else self._worded(fit, level)
            for level, fit in enumerate(self.fits)
        }

    def _worded(self, fit: Logistic, level: int) -> Curve:
        if fit.p is not None and fit.p >= 0.05:
            return Curve(p=fit.p, note="the response does not clearly change with the dose")
        if not _has_ec50(fit):
            return Curve(p=fit.p, note="the doses do not show both plateaus and the way between them")
        margins = stdtrit(fit.df, 0.975) * fit.errors
        start, end, log_ec50, slope = map(spanning, fit.values, fit.values - margins, fit.values + margins)
        if start.value > end.value:
            start, end, slope = end, start, spanning(-slope.value, -slope.high, -slope.low)
        doses, notes = self.dose.values[self.by.codes == level], []
        if not doses[doses > 0].min() <= np.exp(log_ec50.value) <= doses.max():
            notes.append("the EC50 lies outside the doses that were tried")
        if fit.misfit_p is not None and fit.misfit_p < 0.05:
            notes.append("the results scatter around the curve more than their noise explains")
        return Curve(
            ec50=exponential(log_ec50), slope=slope, bottom=start, top=end, p=fit.p, note="; ".join(notes)
        )

    @property
    def _usable(self) -> dict[int, Logistic]:
        return {
            level: fit for level, fit in enumerate(self.fits) if not isinstance(fit, str) and _has_ec50(fit)
        }

    def comparisons(self, layout: Layout, control: Level | None) -> list[Comparison]:
        """Ratios of EC50s. Each curve has its own error, so the df are Welch's."""
        fits, reference = self._usable, control_levels(layout, control).get(self.by.name)
        pairs = [pair for pair in combinations(fits, 2) if reference in (None, *pair)]
        if not pairs or (reference is None and len(fits) > _MOST_COMPARED):
            return []
        potencies = np.array([[_potency(fits[level]) for level in pair] for pair in pairs])
        logs, variances, df = np.moveaxis(potencies, -1, 0)
        gaps, errors = logs[:, 1] - logs[:, 0], np.sqrt(variances.sum(axis=1))
        t, welch_df = np.abs(gaps) / errors, errors**4 / (variances**2 / df).sum(axis=1)
        p, critical = simultaneous(t, welch_df, len(fits), reference is not None)
        found = []
        for i, pair in enumerate(pairs):
            margin = critical[i] * errors[i]
            ratio = exponential(spanning(gaps[i], gaps[i] - margin, gaps[i] + margin))
            difference = _difference(logs[i], critical[i] * np.sqrt(variances[i]))
            difference = agreeing(difference, t[i] / critical[i])
            found.append(facing_control(self.by, pair, difference, ratio, float(p[i]), reference))
        return found

    def terms(self, comparisons: list[Comparison]) -> dict[str, TermResult]:
        """The second factor's term asks whether the EC50s differ, by Welch's test on their logs."""
        if (count := len(self._usable)) < 2:
            return {}
        logs, variances, df = np.transpose([_potency(fit) for fit in self._usable.values()])
        weights = 1 / variances
        unsure = float(((1 - weights / weights.sum()) ** 2 / df).sum())
        ratio = weights @ (logs - np.average(logs, weights=weights)) ** 2 / (count - 1)
        ratio /= 1 + 2 * (count - 2) * unsure / (count**2 - 1)
        df_error = (count**2 - 1) / (3 * unsure)
        term = TermResult(
            role="factor",
            estimable=True,
            df=count - 1,
            df_error=df_error if df.min() < KNOWN else None,
            F=ratio,
            p=fdtrc(count - 1, df_error, ratio),
            note="whether the EC50s differ",
        )
        if count == 2 and comparisons:
            only = comparisons[0]
            contrast = f"in the EC50, from {only.low} to {only.high}"
            term = term.but(
                contrast=contrast, estimate=only.difference.value, effect=only.difference, ratio=only.ratio
            )
        return {self.by.name: term}


def fit_curves(layout: Layout, response: Response) -> Doses:
    """`layout` has its second factor as a category."""
    _refuse_other_designs(layout, response)
    dose, everything = layout.columns[layout.factors[0]], Column.of("", np.full(layout.n, "all"), True)
    by = layout.columns[layout.factors[1]] if layout.factors[1:] else everything
    if len(by.levels) > _MOST_CURVES:
        raise LabtrioError(f"{by.name} has {len(by.levels):,} levels, and the limit is {_MOST_CURVES} curves")
    group = layout.columns[name] if (name := layout.unit or next(iter(layout.nuisance), None)) else None
    fits = [_of_level(dose.values, response, by.codes == level, group) for level in range(len(by.levels))]
    if all(isinstance(fit, str) for fit in fits):
        raise LabtrioError(f"no curve can be fitted: {fits[0]}")
    return Doses(dose, by, fits, name)


def _refuse_other_designs(layout: Layout, response: Response) -> None:
    start, dose = "model 'dose-response'", layout.columns[layout.factors[0]]
    if response.kind not in _FEWEST_DOSES or response.logs:
        raise LabtrioError(f"{start} takes a measurement as it stands, or pass/fail")
    if len(layout.factors) > 2:
        raise LabtrioError(f"{start} takes the dose and one more factor, not {listed(layout.factors)}")
    if dose.levels.dtype.kind != "f" or dose.levels[0] < 0:
        raise LabtrioError(
            f"{start} needs doses of 0 or more, not their logs, in its first factor, {dose.name}"
        )
    groups = [*layout.nuisance, *layout.groupings]
    if len(groups) > 1 or layout.random or not layout.categorical >= set(layout.nuisance):
        raise LabtrioError(f"{start} can allow for one unit or block, such as the plate, and no covariate")


def _of_level(doses: Array, response: Response, rows: Mask, group: Column | None) -> Logistic | str:
    """Where the rows come in units or blocks, those are the replicates."""
    trials = response.family.sizes if response.family else np.ones(len(doses))
    doses, y, trials = doses[rows], response.values[rows], trials[rows]
    groups = renumbered(group.codes[rows]) if group else np.zeros(len(y), dtype=np.intp)
    if groups.any() and is_constant_within(np.unique(doses, return_inverse=True)[1], groups):
        sizes = np.bincount(groups, trials).astype(float)  # readings of one sample count as one
        sample_doses = doses[np.unique(groups, return_index=True)[1]]
        return _single(sample_doses, np.bincount(groups, y * trials) / sizes, sizes, response.kind)
    whole = _single(doses, y, trials, response.kind)
    if isinstance(whole, str) or not groups.any():
        return whole
    folds = groups % _MOST_FOLDS
    others = [folds != fold for fold in range(folds.max() + 1)]
    return _jackknifed(whole, [_single(doses[each], y[each], trials[each], response.kind) for each in others])


def _single(doses: Array, y: Array, trials: Array, kind: str) -> Logistic | str:
    used = doses > 0 if kind == "pass-fail" else doses >= 0
    if (count := len(np.unique(doses[used]))) < _FEWEST_DOSES[kind]:
        return f"a curve needs {_FEWEST_DOSES[kind]} different doses, and there are {count}"
    if kind == "pass-fail":
        return quantal_curve(doses[used], (y * trials)[used], trials[used])
    return measured_curve(doses, y)


def _jackknifed(whole: Logistic, partial: list[Logistic | str]) -> Logistic:
    """With errors from how far the fit moves when each group in turn is left out (Tukey 1958)."""
    values = np.array([np.full(4, np.nan) if isinstance(fit, str) else fit.values for fit in partial])
    df = len(partial) - 1
    errors = np.where(np.isnan(whole.errors), np.nan, np.sqrt(df) * values.std(axis=0))
    return replace(whole, errors=errors, df=df, misfit_p=None)


def _has_ec50(fit: Logistic) -> bool:
    return bool(fit.df and 0 <= fit.errors[2] < _WIDEST_LOG and (fit.p is None or fit.p < 0.05))


def _potency(fit: Logistic) -> tuple[float, float, float]:
    """The log of the EC50, its variance and that variance's df."""
    return fit.values[2], max(fit.errors[2] ** 2, 1e-24), fit.df


def _difference(logs: Array, margins: Array) -> Interval:
    """Of two EC50s, from their own intervals (Zou and Donner 2008)."""
    values = np.exp(logs)
    down, up = values * -np.expm1(-margins), values * np.expm1(margins.clip(max=300))
    gap = values[1] - values[0]
    return spanning(gap, gap - np.hypot(down[1], up[0]), gap + np.hypot(up[1], down[0]))
