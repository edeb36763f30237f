"""Each term's test, with its effect, the effect's interval and its size."""

from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np
from scipy.special import fdtri, ndtri, stdtrit

from labtrio.schema.base import Interval
from labtrio.schema.words import listed
from labtrio.skills.analyze.blends import pure_components
from labtrio.skills.analyze.methods import Worked
from labtrio.skills.analyze.request import Input
from labtrio.skills.analyze.results import Size, TermResult
from labtrio.stats.anova import Fit
from labtrio.stats.column import Column
from labtrio.stats.differences import Differences
from labtrio.stats.fitted import KNOWN, Tested, bounded_exp, f_test, spanning
from labtrio.stats.layout import Layout
from labtrio.stats.likelihood import Likelihood
from labtrio.stats.strata import units_of
from labtrio.stats.terms import Term, term_name
from labtrio.stats.tukey import range_critical
from labtrio.stats.variances import variance_bounds

_Z = float(ndtri(0.975))
_MOST_PAIRS_TRIED = 30  # each may have df of its own, and then costs a quadrature


def term_results(worked: Worked, request: Input) -> dict[str, TermResult]:
    """A unit is a term of its own only where no other term is judged against it."""
    model, terms = worked.fitted.model, {}
    alone = not (model.between_terms or model.layout.random or model.layout.other_units)
    if model.absorbed and alone and not isinstance(worked.fitted, Likelihood):
        terms[model.absorbed.name] = _absorbed_result(worked.plain, request.smallest_effect)
    for term in model.terms:
        terms[term_name(term)] = _term_result(worked, term, request)
    return terms | {name: terms[name].but(pure=pure) for name, pure in pure_components(worked.fitted).items()}


def _term_result(worked: Worked, term: Term, request: Input) -> TermResult:
    model, fitted = worked.fitted.model, worked.judge(term)
    role: Any = "factor" if term[0] in model.layout.factors else "nuisance"
    tested = fitted.test(term)
    if not tested.df:
        reason = model.why_not(term, model.overall(term))
        return TermResult(role=role, estimable=False, df=0, note=f"cannot be estimated: {reason}")
    if outer := worked.between_units.get(term):
        tested = replace(tested, ss=None, ms_error=None, note=f"by {outer.method.title()}'s method")
    differences = Differences(fitted, term)
    fields = _effect(differences, tested, worked.fitted.sd(term), request.smallest_effect)
    if request.margin and role == "factor":
        fields["equivalent"] = _equivalent(differences, request.margin)
    if tested.ms_error is not None and tested.df_error:
        fields["ss_error"] = tested.ms_error * tested.df_error
    if tested.F is not None and tested.df_error < KNOWN:
        fields["partial_eta_squared"] = _partial_eta_squared(tested.F, tested.df, tested.df_error)
    between = bool(units_of(model, term))
    if between or model.has_units or worked.mixed:
        fields["stratum"] = "between units" if between else "within units"
    return TermResult(
        role=role,
        estimable=True,
        df=tested.df,
        df_error=tested.df_error if tested.df_error < KNOWN else None,
        F=tested.F,
        p=tested.p,
        ss=tested.ss,
        note=_note(differences, tested, between),
        **fields,
    )


def _note(differences: Differences, tested: Tested, between: bool) -> str:
    fitted, term, notes = differences.fitted, differences.term, [tested.note]
    if tested.df < (width := fitted.model.layout.width([term])):
        why = fitted.model.why_not(term, fitted.adjusted(term))
        notes.append(f"only {tested.df} of its {width} df are tested: {why}")
    if tested.p is None and not tested.note:
        lacking = "no degrees of freedom are left for error" + (" between units" if between else "")
        notes.append("not tested: " + ("the model fits exactly" if tested.df_error else lacking))
    elif isinstance(fitted, Likelihood) and not differences.contrasts.errors.all():
        notes.append("some groups are censored whole, so effects against them have only a least size")
    return "; ".join(filter(None, notes))


def _effect(
    differences: Differences, tested: Tested, sd: float, smallest_effect: float | None
) -> dict[str, Any]:
    """The term's largest contrast, with an interval that allows for its having been picked."""
    contrasts, layout = differences.contrasts, differences.fitted.model.layout
    if np.isnan(differences.values).all():
        return {}
    index = _largest_clear(differences, tested)
    fields: dict[str, Any] = {
        "estimate": float(differences.values[index]),
        "contrast": _contrast(layout, differences.term, differences.pairs[index]),
    }
    if not differences.has_interval(index):
        return fields
    df = float(contrasts.df[index])
    critical, strength = _critical(differences, tested.df, df), _strength(tested, df)
    # Without a test to follow, a difference under a link still has to agree with its own ratio.
    own_strength = float(abs(contrasts.values[index]) / (critical * contrasts.errors[index]))
    fields["effect"] = agreeing(
        differences.interval(index, critical), own_strength if strength is None else strength
    )
    linear = agreeing(contrasts.interval(index, critical), strength)
    if differences.fitted.link.ratio:
        fields["ratio"] = exponential(linear)
    if not sd:
        return fields
    if isinstance(differences.fitted, Likelihood):
        standardized = spanning(linear.value / sd, linear.low / sd, linear.high / sd)
    else:  # the SD is an estimate too (Hedges and Olkin 1985)
        d, error = linear.value / sd, _critical(differences, tested.df, KNOWN) * contrasts.errors[index] / sd
        margin = sqrt(error**2 + (_Z * d) ** 2 / (2 * df))
        standardized = agreeing(spanning(d, d - margin, d + margin), strength)
    return fields | {
        "standardized": standardized,
        "size": _size(fields["estimate"], standardized.value, smallest_effect),
    }


def _largest_clear(differences: Differences, tested: Tested) -> int:
    """Where a term is significant, a pair that a small or noisy group leaves in doubt gives way."""
    sizes, contrasts = np.nan_to_num(np.abs(differences.values), nan=-1), differences.contrasts
    ranked = np.argsort(-(sizes / (sizes.max() or 1.0)).round(9), kind="stable").tolist()
    for index in ranked[:_MOST_PAIRS_TRIED] if tested.p is not None and tested.p < 0.05 else ():
        if not differences.has_interval(index):
            break
        margin = _critical(differences, tested.df, float(contrasts.df[index])) * contrasts.errors[index]
        if abs(contrasts.values[index]) > margin:
            return int(index)
    return int(ranked[0])


def _critical(differences: Differences, df: int, df_error: float) -> float:
    """How many standard errors an interval reaches, for it to hold among all of the term's contrasts."""
    layout, term, count = differences.fitted.model.layout, differences.term, len(differences.pairs)
    if count == 1:
        return float(stdtrit(df_error, 0.975))
    if len(term) == 1 and term[0] in layout.factors:
        return range_critical(len(layout.columns[term[0]].levels), df_error)
    bonferroni, scheffe = stdtrit(df_error, 1 - 0.025 / count), sqrt(df * fdtri(df, min(df_error, 1e6), 0.95))
    return float(min(bonferroni, scheffe))


def _strength(tested: Tested, df_error: float) -> float | None:
    """The test's statistic over its critical value, on the scale of t.

    None where it need not agree with one contrast: several together can be clear where none is alone.
    """
    if tested.p is None or (tested.df > 1 and tested.p < 0.05):
        return None
    if tested.df == 1:
        return float(stdtrit(df_error, max(tested.p, 1e-100) / 2) / stdtrit(df_error, 0.025))
    observed, critical = fdtri(tested.df, min(df_error, 1e6), [1 - tested.p, 0.95])
    return sqrt(observed / critical)


def agreeing(interval: Interval, strength: float | None) -> Interval:
    """The interval, unless it and its test disagree about zero, as a Wald interval and a score test can.

    The end that is nearer to zero is then the test-based one (Miettinen 1976).
    """
    if strength is None or (strength > 1) == (interval.low > 0 or interval.high < 0):
        return interval
    near = interval.value * (1 - 1 / max(strength, 0.5))
    return interval.but(low=near) if interval.value > 0 else interval.but(high=near)


def exponential(logs: Interval) -> Interval:
    return spanning(*bounded_exp(np.array([logs.value, logs.low, logs.high])).tolist())


def _equivalent(differences: Differences, margin: float) -> bool | None:
    """Two one-sided tests at 5% (Schuirmann 1987). Every pair has to pass, so none needs an allowance."""
    pairs = range(len(differences.pairs))
    if not all(map(differences.has_interval, pairs)):
        return None
    intervals = (
        differences.interval(index, stdtrit(differences.contrasts.df[index], 0.95)) for index in pairs
    )
    return all(-margin < each.low and each.high < margin for each in intervals)


def _absorbed_result(fit: Fit, smallest_effect: float | None) -> TermResult:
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
    excess = np.array([ratio - 1, *variance_bounds(np.array([ratio, -1.0]), np.array([df, df_error]))])
    exact = ratio / np.append(1, fdtri(df, df_error, [0.975, 0.025])) - 1
    standardized = spanning(*np.sqrt(exact.clip(min=0) / model.typical_size).tolist())
    result = result.but(ss_error=fit.ss_within, partial_eta_squared=_partial_eta_squared(ratio, df, df_error))
    if fit.link.ratio:  # an SD of logs is not in the response's units
        return result
    effect = spanning(*np.sqrt(excess.clip(min=0) * within / model.typical_size).tolist())
    return result.but(
        contrast="SD between its levels",
        estimate=effect.value,
        effect=effect,
        standardized=standardized,
        size=_size(effect.value, standardized.value, smallest_effect),
    )


def _contrast(layout: Layout, term: Term, pairs: tuple[tuple[int, int], ...]) -> str:
    if len(set(term)) < len(term):
        return "for the two ends against the middle"
    columns = [layout.columns[name] for name in term]
    gaps = [_gap(column, pair) for column, pair in zip(columns, pairs, strict=True)]
    for mixture in layout.mixtures:
        others = [name for name in mixture.weights if name not in term]
        if len(term) == 1 and term[0] in mixture.weights:
            low, high = columns[0].levels[[0, -1]]
            return f"from {low:.4g} to {high:.4g}, in place of {listed(others)}"
        if set(term) <= set(mixture.weights):
            return "in an even blend, beyond the mean of its ends"
    if len(gaps) == 1:
        return f"from {gaps[0]}"
    share = "half" if len(gaps) == 2 else f"1/{2 ** (len(gaps) - 1)} of"
    rest = " and ".join(f"{name} from {gap}" for name, gap in zip(term[1:], gaps[1:], strict=True))
    return f"for {share} the change in the effect of {term[0]} ({gaps[0]}) with {rest}"


def _gap(column: Column, pair: tuple[int, int]) -> str:
    """A measured setting is cut to six digits, unless its ends would then look alike."""
    ends = [column.label(level) for level in pair]
    if not column.categorical:
        short = [f"{float(end):.6g}" if "." in end else end for end in ends]
        ends = short if short[0] != short[1] else ends
    return " to ".join(ends)


def _size(effect: float, standardized: float, smallest_effect: float | None) -> Size:
    """By Cohen's marks, unless the user has said how small is too small to matter."""
    if abs(effect) < smallest_effect if smallest_effect else abs(standardized) < 0.2:
        return "tiny"
    return "small" if abs(standardized) < 0.5 else "medium" if abs(standardized) < 0.8 else "large"


def _partial_eta_squared(ratio: float, df: float, df_error: float) -> float:
    return ratio * df / (ratio * df + df_error)
