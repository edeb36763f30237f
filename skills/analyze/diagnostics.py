"""Checks on the residuals, and the method for a measured response that they lead to."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from labtrio.skills.analyze.lines import Worked, classical
from labtrio.skills.analyze.results import Evidence
from labtrio.skills.analyze.robust import huber, huber_residuals, repeated, replicated_cells, welch
from labtrio.stats.anova import Fit
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Codes, Mask
from labtrio.stats.summary import has_groups

_FEWEST_DF = 6  # with fewer, residuals say next to nothing about their distribution
_FEWEST_FOR_HUBER = 9  # error df
_MANY_ROWS = 5000  # with more, means are normal whatever the tails


def measured(fit: Fit) -> Worked:
    """Classical tests, unless the tails, the spreads or the group sizes call for something sturdier."""
    model = fit.model
    if model.df_within < _FEWEST_DF or not fit.ms_within:
        finding = (
            f"{model.df_within} df for error are too few to check"
            if fit.ms_within
            else "no residuals to check"
        )
        evidence = [Evidence(check=check, finding=finding) for check in ("normality", "equal variances")]
        return _with_units(replace(classical(fit), evidence=evidence))

    free = 1 - model.leverages()
    usable = free > 1e-8
    if model.absorbed and model.sizes.max() == 2:  # a pair's residuals mirror each other, so one will do
        order = np.lexsort((model.layout.cells(model.layout.factors), model.absorbed.codes))
        usable[order[model.sizes.cumsum() - 1]] = False
    normality, heavy = _normality(fit.residuals[usable] / np.sqrt(free[usable]), model.layout.n)
    # Among repeated measures, what looks like heavy tails is usually one level that varies more.
    heavy = (
        heavy
        and model.df_within >= _FEWEST_FOR_HUBER
        and not model.between_terms
        and not (model.has_units and model.sizes.max() > 2)
    )
    residuals, scale = huber_residuals(fit) if heavy else (fit.residuals, 0.0)
    if model.has_units:
        finding = "not needed: each unit is compared with itself, or as a whole with other units"
        variances, unequal, uneven = Evidence(check="equal variances", finding=finding), False, False
    else:
        variances, unequal = _equal_variances(
            fit, residuals / np.sqrt(free.clip(min=1e-8)), free > 1e-8, heavy
        )
        uneven = _uneven(model.layout)
    evidence = [normality, variances]
    if uneven and not unequal:
        finding = "they differ, so even a difference in spread too small to detect would bias a pooled test"
        evidence.append(Evidence(check="group sizes", finding=finding))

    if scale and not unequal:
        worked = huber(fit, residuals, scale)
        if not model.has_units and replicated_cells(fit, 5) is not None:
            worked = replace(welch(worked), method="huber")
    else:
        worked = welch(classical(fit)) if unequal or uneven else classical(fit)
    return _with_units(replace(worked, evidence=evidence))


def _with_units(worked: Worked) -> Worked:
    if not worked.fit.model.has_units:
        return worked
    refined = repeated(worked)
    return replace(refined, method="huber") if worked.method == "huber" else refined


def _normality(residuals: Array, rows: int) -> tuple[Evidence, bool]:
    """The moments are taken here, since importing a library's would take longer than a large analysis."""
    if len(residuals) < 3 or np.ptp(residuals) <= 1e-9 * np.abs(residuals).max():
        return Evidence(check="normality", finding="the residuals are too much alike to check"), False
    residuals = residuals / np.abs(residuals).max()
    scores = (residuals - residuals.mean()) / residuals.std()
    skew, kurtosis = float(np.mean(scores**3)), float(np.mean(scores**4))
    test, p = "Jarque-Bera", float(chdtrc(2, len(scores) * (skew**2 / 6 + (kurtosis - 3) ** 2 / 24)))
    if len(residuals) <= _MANY_ROWS:
        from scipy.stats import shapiro

        test, p = "Shapiro-Wilk", float(shapiro(residuals).pvalue)
    heavy = p < 0.01 and kurtosis > 4 and rows <= _MANY_ROWS
    verdict = "heavy tails" if heavy else "no clear departure"
    if p < 0.01 and not heavy:
        verdict = "not normal, but " + (
            "the rows are too many for it to matter" if rows > _MANY_ROWS else "without heavy tails"
        )
    finding = f"{verdict} ({test}; skew {skew:.2f}, excess kurtosis {kurtosis - 3:.2f})"
    return Evidence(check="normality", finding=finding, value=kurtosis - 3, p=p), heavy


def _equal_variances(fit: Fit, residuals: Array, usable: Mask, heavy: bool) -> tuple[Evidence, bool]:
    """Levene's idea for any model: do the residuals' sizes follow the factors?"""
    layout = fit.model.layout
    columns = [layout.columns[name] for name in layout.factors]
    cells = replicated_cells(fit, 4)
    if cells is not None and cells.max() < 30:
        groupings, suspects = [cells], np.eye(cells.max() + 1)[cells][:, 1:]
    else:
        groupings = [c.codes if has_groups(c) else _thirds(c.codes) for c in columns]
        suspects = np.hstack(
            [c.coded() for c in columns if c.width <= 30] or [fit.y[:, None] - residuals[:, None]]
        )
    if not suspects.size or not np.ptp(suspects[usable]):
        return Evidence(check="equal variances", finding="there are no groups to compare"), False
    with np.errstate(all="ignore"):
        # Absolute sizes are less at the mercy of one outlier than squares.
        sizes = np.abs(residuals[usable]) / np.sqrt(fit.ms_within)
        regressors = np.column_stack([np.ones(layout.n), suspects])[usable]
        explained = 1 - np.var(sizes - regressors @ np.linalg.lstsq(regressors, sizes)[0]) / np.var(sizes)
        # A large model ties its residuals together, so they count only as many as its error df.
        df, df_error = suspects.shape[1], max(fit.model.df_within - 1, 1)
        p = float(fdtrc(df, df_error, max(explained, 0) / (1 - explained) * df_error / df))
    if not np.isfinite(p):
        return Evidence(check="equal variances", finding="the residuals are too few to check"), False
    ratio = max(_sd_ratio(codes[usable], residuals[usable]) for codes in groupings)
    # The test has little power in small groups, and a needless correction costs less than a missed one.
    unequal = (p < 0.05 and ratio > 1.2) or (cells is not None and ratio > 2 and p < (0.25 if heavy else 1))
    verdict = ("unequal" if p < 0.05 else "possibly unequal") if unequal else "no clear difference"
    finding = f"{verdict} (largest SD {ratio:.3g} times the smallest)"
    return Evidence(check="equal variances", finding=finding, value=ratio, p=p), unequal


def _thirds(codes: Codes) -> Codes:
    return codes * 3 // (int(codes.max()) + 1)


def _sd_ratio(codes: Codes, residuals: Array) -> float:
    counts = np.bincount(codes)
    sds = np.sqrt(np.bincount(codes, residuals**2)[counts > 0] / counts[counts > 0])
    return float(sds.max() / max(sds.min(), sds.max() * 1e-6))


def _uneven(layout: Layout) -> bool:
    """Groups of clearly different sizes, each large enough to give a variance of its own."""
    columns = [layout.columns[name] for name in layout.factors]
    counts = [column.counts for column in columns if column.categorical or len(column.levels) == 2]
    return any(each.min() >= 3 and each.max() >= 1.4 * each.min() for each in counts)
