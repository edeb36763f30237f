"""Checks on the residuals, and the method for a measured response that they lead to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from labtrio.skills.analyze.results import Evidence
from labtrio.stats.anova import Fit
from labtrio.stats.column import Column
from labtrio.stats.huber import Huber, huber
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes, Mask
from labtrio.stats.summary import has_groups
from labtrio.stats.variances import bartlett_p
from labtrio.stats.welch import replicated_cells

_FEWEST_DF = 6  # with fewer, residuals say next to nothing about their distribution
_FEWEST_FOR_HUBER = 9  # error df
_MANY_ROWS = 5000  # with more, means are normal whatever the tails
# A test of spread has little power in small groups, and a missed difference triples the false positives
# among several groups. So their variances are pooled only where they look more alike than chance makes
# them half of the time, or for duplicates a quarter of the time.
_POOLING_P, _POOLING_P_DUPLICATES = 0.5, 0.75
_CLEAR_P = 0.05
_SMALL_GROUP = 4  # rows; among such groups, a fourfold SD often goes unseen
_SLIGHT_RATIO = 1.2  # of SDs; less than this biases no test


@dataclass(frozen=True)
class Remedies:
    """What the residuals call for: Huber's method, a variance for each group, both or neither."""

    evidence: list[Evidence]
    huber: Huber | None = None
    welch: bool = False


def remedies(fit: Fit, of_units: bool = False) -> Remedies:
    """None, unless the tails, the spreads or the group sizes call for something sturdier.

    The means `of_units` keep the mixed model's one variance, however few they are.
    """
    model = fit.model
    if fit.ms_within and not of_units and _small_groups(model):
        finding = "too small to show whether their spreads are equal, or to tell a wide one from an outlier"
        return Remedies([Evidence(check="group sizes", finding=finding)], welch=True)
    sizes = _uneven_sizes(model) if fit.ms_within else []
    if model.df_within < _FEWEST_DF or not fit.ms_within:
        finding = f"{model.df_within} df for error are too few to check"
        finding = finding if fit.ms_within else "no residuals to check"
        evidence = [Evidence(check=check, finding=finding) for check in ("normality", "equal variances")]
        return Remedies(evidence + sizes, welch=bool(sizes))

    free = 1 - model.leverages()
    normality, heavy = _tails(fit, free)
    robust = huber(fit) if heavy else None
    variances, unequal = _spreads(fit, robust.residuals if robust else fit.residuals, free, heavy)
    if unequal:
        return Remedies([normality, variances], welch=True)
    evidence = [normality, variances, *sizes]
    if not robust:
        return Remedies(evidence, welch=bool(sizes))
    # Among several small groups, what looks like an outlier may be one group that varies more.
    several = any(column.width > 1 for column in _factors(model.layout))
    apart = bool(sizes) or several or replicated_cells(fit, 5) is not None
    return Remedies(evidence, robust, welch=apart and not model.layout.groupings)


def _tails(fit: Fit, free: Array) -> tuple[Evidence, bool]:
    """What the residuals look like, and whether Huber's method should be used for their heavy tails."""
    model, usable = fit.model, free > 1e-8
    if model.absorbed and model.sizes.max() == 2:  # a pair's residuals mirror each other, so one will do
        order = np.lexsort((model.layout.cells(model.layout.factors), model.absorbed.codes))
        usable[order[model.sizes.cumsum() - 1]] = False
    evidence, heavy = _normality(fit.residuals[usable] / np.sqrt(free[usable]), model.layout.n)
    # Among repeated measures, what looks like heavy tails is usually one level that varies more.
    repeated = bool(model.between_terms or model.layout.groupings[model.has_units :]) or (
        model.has_units and model.sizes.max() > 2
    )
    return evidence, heavy and model.df_within >= _FEWEST_FOR_HUBER and not repeated


def _spreads(fit: Fit, residuals: Array, free: Array, heavy: bool) -> tuple[Evidence, bool]:
    """What the groups' spreads look like, and whether they should be kept apart."""
    if fit.model.layout.groupings:
        finding = "not needed: each unit is compared with itself, or as a whole with other units"
        return Evidence(check="equal variances", finding=finding), False
    among_groups = _among_several_groups(fit, free)
    if among_groups and min(column.counts.max() for column in _factors(fit.model.layout)) <= 2:
        return among_groups  # a duplicate's two residuals are of one size, which defeats Levene's test
    evidence, unequal = _equal_variances(fit, residuals / np.sqrt(free.clip(min=1e-8)), free > 1e-8, heavy)
    if among_groups and among_groups[1] and not (unequal or heavy):
        return among_groups
    return evidence, unequal


def _tightly_blocked(layout: Layout) -> bool:
    """As a Latin square or incomplete blocks are, whose residuals mix the groups' variances.

    There a variance for each group costs most of the error df, so it takes clear evidence.
    """
    blocks = [layout.columns[name] for name in layout.nuisance if name in layout.categorical]
    levels = max((column.width + 1 for column in _factors(layout)), default=0)
    return len(blocks) > 1 or any(block.counts.max() < levels for block in blocks)


def _among_several_groups(fit: Fit, free: Array) -> tuple[Evidence, bool] | None:
    """Bartlett's test for the factor of three or more categories whose spreads differ most clearly."""
    layout, found = fit.model.layout, []
    for column in (layout.columns[name] for name in layout.factors):
        df = np.bincount(column.codes, free).astype(float)
        if column.width > 1 and (varies := df > 0.5).sum() > 1:
            variances = np.bincount(column.codes, fit.residuals**2)[varies] / df[varies]
            bound = _POOLING_P_DUPLICATES if df.max() < 1.5 else _POOLING_P
            bound = _CLEAR_P if _tightly_blocked(layout) else bound
            found.append((bartlett_p(variances, df[varies]), bound, _sd_ratio(column.codes, fit.residuals)))
    if not found:
        return None
    p, bound, ratio = min(found)
    unequal = p * len(found) < bound and ratio > _SLIGHT_RATIO
    return _spread_evidence(unequal, p, ratio), unequal


def _spread_evidence(unequal: bool, p: float, ratio: float) -> Evidence:
    verdict = ("unequal" if p < 0.05 else "possibly unequal") if unequal else "no clear difference"
    finding = f"{verdict} (largest SD {ratio:.3g} times the smallest)"
    return Evidence(check="equal variances", finding=finding, value=ratio, p=p)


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
    verdict = "heavy tails" if heavy else "a slight departure" if p < _CLEAR_P else "no clear departure"
    if p < 0.01 and not heavy:
        verdict = "not normal, but " + (
            "the rows are too many for it to matter" if rows > _MANY_ROWS else "without heavy tails"
        )
    finding = f"{verdict} ({test}; skew {skew:.2f}, excess kurtosis {kurtosis - 3:.2f})"
    return Evidence(check="normality", finding=finding, value=kurtosis - 3, p=p), heavy


def _equal_variances(fit: Fit, residuals: Array, usable: Mask, heavy: bool) -> tuple[Evidence, bool]:
    """Levene's idea for any model: do the residuals' sizes follow the factors?"""
    layout = fit.model.layout
    columns = _factors(layout)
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
    doubled = cells is not None and ratio > 2 and p < (0.25 if heavy else 1) and not _tightly_blocked(layout)
    unequal = (p < _CLEAR_P and ratio > _SLIGHT_RATIO) or doubled
    return _spread_evidence(unequal, p, ratio), unequal


def _thirds(codes: Codes) -> Codes:
    return codes * 3 // (int(codes.max()) + 1)


def _sd_ratio(codes: Codes, residuals: Array) -> float:
    counts = np.bincount(codes)
    sds = np.sqrt(np.bincount(codes, residuals**2)[counts > 0] / counts[counts > 0])
    return float(sds.max() / max(sds.min(), sds.max() * 1e-6))


def _small_groups(model: Model) -> bool:
    """Whether the design is nothing but the groups of one factor, each with a few replicates."""
    layout, sizes = model.layout, _group_sizes(model.layout)
    one_way = bool(sizes) and len(layout.factors) == 1 and not layout.nuisance
    return one_way and sizes[0].max() <= _SMALL_GROUP


def _uneven_sizes(model: Model) -> list[Evidence]:
    """Evidence of groups of clearly different sizes, each with a variance of its own; empty if none."""
    # One run more than a duplicate is too little to give up the pooled variance for.
    uneven = any(counts.max() >= max(1.4 * counts.min(), 4) for counts in _group_sizes(model.layout))
    finding = "they differ, so even a difference in spread too small to detect would bias a pooled test"
    return [Evidence(check="group sizes", finding=finding)] if uneven else []


def _group_sizes(layout: Layout) -> list[Codes]:
    """For each factor whose groups are of independent rows, and could each give a variance."""
    sizes = [each.counts for each in _factors(layout) if each.categorical or len(each.levels) == 2]
    return [counts for counts in sizes if counts.min() >= 2 and not layout.groupings]


def _factors(layout: Layout) -> list[Column]:
    return [layout.columns[name] for name in layout.factors]
