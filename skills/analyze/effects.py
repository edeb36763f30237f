"""Effects with their intervals and sizes, and comparisons between levels."""

from math import sqrt
from typing import Any

import numpy as np
from scipy.special import chdtri, fdtri, ndtri, stdtr, stdtrit

from labtrio.schema.base import Interval
from labtrio.schema.words import listed
from labtrio.skills.analyze.lines import Estimates, Line
from labtrio.skills.analyze.results import Comparison, Size, TermResult
from labtrio.stats.anova import Fit, f_test
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.terms import Term
from labtrio.stats.tukey import range_critical, range_p

_Z = 1.959963984540054
KNOWN = 1e9
"""The error degrees of freedom that stand for a known variance."""


def term_result(model: Model, term: Term, line: Line | None, smallest_effect: float | None) -> TermResult:
    role: Any = "factor" if term[0] in model.layout.factors else "nuisance"
    if line is None:
        reason = model.why_not(term, model.overall(term))
        return TermResult(role=role, estimable=False, df=0, note=f"cannot be estimated: {reason}")
    tested = line.tested
    fields = _effect(model.layout, term, line, smallest_effect)
    if line.logs is None:
        fields["ss"] = tested.ss
        if tested.df_error:
            fields["ss_error"] = tested.ms_error * tested.df_error
    if tested.F is not None and tested.df_error < KNOWN:
        fields["partial_eta_squared"] = _partial_eta_squared(tested.F, tested.df, tested.df_error)
    if model.absorbed and model.has_units:
        steady = all(model.layout.constant_within(name, model.absorbed.codes) for name in term)
        between = steady if line.logs else tested.between
        fields["stratum"] = "between units" if between else "within units"
    return TermResult(
        role=role,
        estimable=True,
        df=tested.df,
        df_error=tested.df_error if tested.df_error < KNOWN else None,
        F=tested.F,
        p=tested.p,
        note=_note(model, line),
        **fields,
    )


def _note(model: Model, line: Line) -> str:
    tested, notes = line.tested, [line.note]
    if tested.df < (width := line.contrasts.measure.shape[1]):
        why = model.why_not(tested.term, tested.adjusted)
        notes.append(f"only {tested.df} of its {width} df are tested: {why}")
    if tested.p is None and not line.note:
        lacking = "no degrees of freedom are left for error" + (" between units" if tested.between else "")
        notes.append("not tested: " + ("the model fits exactly" if tested.df_error else lacking))
    return "; ".join(filter(None, notes))


def absorbed_result(fit: Fit, smallest_effect: float | None) -> TermResult:
    """The units, or a block of many levels. Their effect is the SD between them."""
    model, ss = fit.model, fit.ss_absorbed
    role: Any = "unit" if model.has_units else "nuisance"
    df, df_error, within = model.df_between, model.df_within, fit.ms_within
    if not df:
        return TermResult(
            role=role, estimable=False, df=0, note="cannot be estimated: the other terms use it up"
        )
    ratio, p = f_test(ss, df, within, df_error)
    result = TermResult(role=role, estimable=True, df=df, df_error=df_error, F=ratio, p=p, ss=ss)
    if ratio is None:
        return result.but(note="not tested: there is no error to judge it by")

    # Modified large-sample bounds on a difference of two mean squares, and exact ones on their ratio.
    size = model.between(0.0).error_exposure
    (g1, h1), (g2, h2) = (np.abs(each / chdtri(each, [0.025, 0.975]) - 1) for each in (df, df_error))
    upper, lower = fdtri(df, df_error, [0.975, 0.025])
    g12 = ((upper - 1) ** 2 - (g1 * upper) ** 2 - h2**2) / upper
    h12 = ((1 - lower) ** 2 - (h1 * lower) ** 2 - g2**2) / lower
    down = sqrt(max((g1 * ratio) ** 2 + h2**2 + g12 * ratio, 0))
    up = sqrt(max((h1 * ratio) ** 2 + g2**2 + h12 * ratio, 0))

    def spread(excess: list[float], variance: float) -> Interval:
        value, low, high = (sqrt(max(each - 1, 0) * variance / size) for each in excess)
        return Interval(value=value, low=low, high=high)

    effect = spread([ratio, ratio - down, ratio + up], within)
    standardized = spread([ratio, ratio / upper, ratio / lower], 1.0)
    return result.but(
        ss_error=fit.ss_within,
        contrast="SD between its levels",
        estimate=effect.value,
        effect=effect,
        standardized=standardized,
        partial_eta_squared=_partial_eta_squared(ratio, df, df_error),
        size=_size(effect.value, standardized.value, smallest_effect),
    )


def comparisons(column: Column, line: Line, control: int | None) -> list[Comparison]:
    """Every pair of levels by Tukey's method, or each level against the control by Holm and Šidák's."""
    estimates, pairs = line.estimates, [pair for (pair,) in line.contrasts.pairs]
    usable = np.isfinite(estimates.values) & (estimates.errors > 0) & (estimates.df > 0)
    chosen = [
        index for index in np.flatnonzero(usable).tolist() if control is None or control in pairs[index]
    ]
    if not chosen:
        return []
    centres = estimates.values if estimates.centres is None else estimates.centres
    t, df = centres[chosen] / estimates.errors[chosen], estimates.df[chosen]
    if control is None:
        p, critical = np.zeros((2, len(chosen)))
        for each in np.unique(df).tolist():
            p[df == each] = range_p(t[df == each], len(column.levels), each)
            critical[df == each] = range_critical(len(column.levels), each)
    else:
        p = np.array(adjusted_p((2 * stdtr(df, -np.abs(t))).tolist(), "holm"))
        critical = stdtrit(df, 0.5 + 0.95 ** (1 / len(chosen)) / 2)
    found = []
    for index, each_p, reach in zip(chosen, p.tolist(), critical.tolist(), strict=True):
        low, high = pairs[index]
        difference = _interval(estimates, index, reach)
        if high == control:
            low, high = high, low
            difference = Interval(value=-difference.value, low=-difference.high, high=-difference.low)
        names = {"factor": column.name, "high": column.label(high), "low": column.label(low)}
        found.append(Comparison(**names, difference=difference, p=each_p))
    return found


def adjusted_p(p: list[float], how: str) -> list[float]:
    from statsmodels.stats.multitest import multipletests

    with np.errstate(divide="ignore"):
        adjusted: list[float] = multipletests(p, method={"holm": "holm-sidak", "fdr": "fdr_bh"}[how])[
            1
        ].tolist()
    return adjusted


def _effect(layout: Layout, term: Term, line: Line, smallest_effect: float | None) -> dict[str, Any]:
    """The term's largest contrast, with an interval that allows for its having been picked."""
    estimates, count = line.estimates, len(line.contrasts.pairs)
    sizes = np.abs(estimates.values)
    if np.isnan(sizes).all():
        return {}
    index = int(np.argmax(sizes >= np.nanmax(sizes) * (1 - 1e-9))) if count > 1 else 0
    value, error, df = (float(each[index]) for each in (estimates.values, estimates.errors, estimates.df))
    fields: dict[str, Any] = {
        "estimate": value,
        "contrast": _contrast(layout, term, line.contrasts.pairs[index]),
    }
    if not (error and df):
        return fields

    if line.critical or count == 1:
        critical, normal = line.critical or float(stdtrit(df, 0.975)), _Z
    elif len(term) == 1 and term[0] in layout.factors:
        critical, normal = (range_critical(len(layout.columns[term[0]].levels), each) for each in (df, KNOWN))
    else:  # the narrower of Bonferroni's and Scheffé's
        scheffe = sqrt(line.tested.df * fdtri(line.tested.df, df, 0.95))
        critical, normal = min(float(stdtrit(df, 1 - 0.025 / count)), scheffe), ndtri(1 - 0.025 / count)
    fields["effect"] = _interval(estimates, index, critical)
    measured = estimates
    if line.logs:
        logs = _interval(line.logs, index, critical)
        value_, low, high = np.exp(np.clip([logs.value, logs.low, logs.high], -700, 700)).tolist()
        fields["ratio"] = Interval(value=value_, low=low, high=high)
        measured = line.logs
    if line.sd:
        d = float(measured.values[index]) / line.sd
        unsure = 0.0 if line.logs else _Z * d / sqrt(2 * df)  # the SD is an estimate too
        margin = sqrt(
            ((critical if line.logs else normal) * measured.errors[index] / line.sd) ** 2 + unsure**2
        )
        fields["standardized"] = Interval(value=d, low=d - margin, high=d + margin)
        fields["size"] = _size(value, d, smallest_effect)
    return fields


def _interval(estimates: Estimates, index: int, critical: float) -> Interval:
    value, margin = float(estimates.values[index]), critical * float(estimates.errors[index])
    centre = value if estimates.centres is None else float(estimates.centres[index])
    return Interval(value=value, low=min(centre - margin, value), high=max(centre + margin, value))


def _contrast(layout: Layout, term: Term, pairs: tuple[tuple[int, int], ...]) -> str:
    if len(set(term)) < len(term):
        return "from the middle to the ends"
    columns = [layout.columns[name] for name in term]
    gaps = [f"{c.label(low)} to {c.label(high)}" for c, (low, high) in zip(columns, pairs, strict=True)]
    for mixture in layout.mixtures:
        others = [name for name in mixture.weights if name not in term]
        if len(term) == 1 and term[0] in mixture.weights:
            low, high = columns[0].levels[[0, -1]]
            return f"from {low:.4g} to {high:.4g}, in place of {listed(others)}"
        if set(term) <= set(mixture.weights):
            return "in an even blend, beyond the mean of its ends"
    if len(gaps) == 1:
        return f"from {gaps[0]}"
    return f"as 1/{2 ** (len(gaps) - 1)} of " + " by ".join(f"({gap})" for gap in gaps)


def _size(effect: float, standardized: float, smallest_effect: float | None) -> Size:
    """By Cohen's marks, unless the user has said how small is too small to matter."""
    if abs(effect) < smallest_effect if smallest_effect else abs(standardized) < 0.2:
        return "tiny"
    return "small" if abs(standardized) < 0.5 else "medium" if abs(standardized) < 0.8 else "large"


def _partial_eta_squared(ratio: float, df: float, df_error: float) -> float:
    return ratio * df / (ratio * df + df_error)
