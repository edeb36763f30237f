"""What the results say about where a tie would do harm.

A tie biases an effect by its strength times the partner's own effect on the result. So each factor is also
tested against that effect as fitted, which is known as a prognostic score. A score has one degree of freedom
however many levels are behind it, and few columns have a clear one, so a weaker tie stands out. The scores
are fitted beside the factors, so that a factor's own effect cannot lead its test.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from labtrio.domain.critic.associations import Association, Family, Test
from labtrio.domain.critic.canonical import NEGLIGIBLE, Canonical, Feature, main_effects
from labtrio.domain.critic.coding import Part, scores
from labtrio.domain.critic.permutation import normal_tail, permutation_tail
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rough

RESULT: Part = ("\0result",)  # a name that no table has
MOST_COEFFICIENTS = 50  # of the main effects, since the search for a model refits them many times
_FEWEST_RESULTS, _MOST_RUNS = 12, 1000  # beyond that, any tie worth a warning stands out unaided
_FEWEST_DF = 6
_P_TO_ENTER, _P_TO_STAY = 0.01, 0.2  # many terms get a try, but few columns are named as a nuisance
_MOST_ADDED = 4
_DOMINANT = 0.75  # of a joint score's variance; a column with more is better tested alone
_LEAST_SHARE = 0.12  # of a joint tie's bias, for a column to be named in it


class _Residual(NamedTuple):
    """The share of the result's variance that a model leaves, and its degrees of freedom."""

    share: float
    df: int


class _Gain(NamedTuple):
    """What some terms add to the rest of a model: the adjusted partial R squared, and its F test."""

    share: float
    p: float


def result_part(study: ReviewedStudy) -> dict[Part, Array]:
    """The results with outliers drawn in, if they can help. A pending run gets what its factors predict."""
    y, factors = study.weighing_y, [study.column(name) for name in study.layout.factors]
    if y is None or len(y) > _MOST_RUNS or sum(each.width for each in factors) > MOST_COEFFICIENTS:
        return {}
    done = ~np.isnan(y)
    if done.sum() < _FEWEST_RESULTS or np.ptp(y[done]) == 0:
        return {}
    values = np.zeros((len(done), 1))
    values[done] = scores(Column.of("", y[done], False))
    if not done.all():
        model = np.hstack([np.ones_like(values), *(each.coded() for each in factors)])
        values[~done] = model[~done] @ np.linalg.lstsq(model[done], values[done])[0]
    return {RESULT: values}


def add_score_tests(
    canonical: Canonical,
    tests: Sequence[Test],
    factors: Sequence[str],
    family: Family,
    within_blocks: bool = False,
) -> None:
    """Make those of the tests whose `right` moves the result. `canonical` has that, and the `factors`."""
    if not tests or not canonical.weights(main_effects(RESULT)).size:  # it may vary only between the strata
        return
    together = [product for test in tests if test.pattern == "joint" for product in test.right]
    singly = [test.right[0] for test in tests if test.pattern != "joint"]
    model = _stepwise(canonical, main_effects(*factors), tuple(together), tuple(dict.fromkeys(singly)))
    coefficients = canonical.correlations(model, main_effects(RESULT))
    effects = dict(zip(model, canonical.fitted(model, coefficients).T, strict=True))
    for test in tests:
        kept = tuple(product for product in test.right if product in model)
        is_kept = bool(kept) if test.pattern == "joint" else test.right[0] in model
        if not is_kept or (gain := _gain(canonical, model, kept)).p > _P_TO_STAY:
            continue
        own = np.column_stack([effects[product] for product in kept])
        if test.pattern == "joint":
            if own.var(axis=0).max() > _DOMINANT * own.sum(axis=1).var():
                continue
            test = _narrowed(test, [product in kept for product in test.right])
        if tie := _tie(canonical, replace(test, right=kept), own):
            family.scored.append((replace(tie, within_blocks=within_blocks), gain.share))


def _stepwise(canonical: Canonical, fixed: Feature, start: Feature, others: Feature) -> Feature:
    """Forward selection from `start`, and then backward elimination. The `fixed` terms always stay."""
    model = tuple(dict.fromkeys(fixed + start))
    for _ in range(_MOST_ADDED):
        tails = {each: _gain(canonical, (*model, each), (each,)).p for each in others if each not in model}
        if min(tails.values(), default=1) > _P_TO_ENTER:
            break
        model += (min(tails, key=tails.__getitem__),)
    while tails := {each: _gain(canonical, model, (each,)).p for each in model if each not in fixed}:
        weakest = max(tails, key=tails.__getitem__)
        if tails[weakest] <= _P_TO_STAY:
            break
        model = tuple(each for each in model if each != weakest)
    return model


def _gain(canonical: Canonical, model: Feature, terms: Feature) -> _Gain:
    before = _residual(canonical, tuple(product for product in model if product not in terms))
    after = _residual(canonical, model)
    df = before.df - after.df
    if df < 1 or after.df < _FEWEST_DF:
        return _Gain(0.0, 1.0)
    noise = after.share / after.df
    f_ratio = max(before.share - after.share, 0) / df / noise
    return _Gain(rough(1 - noise * before.df / before.share), rough(fdtrc(df, after.df, f_ratio)))


def _residual(canonical: Canonical, model: Feature) -> _Residual:
    if not model:
        return _Residual(1.0, canonical.df)
    correlations = canonical.correlations(model, main_effects(RESULT))
    return _Residual(max(1 - float((correlations**2).sum()), NEGLIGIBLE), canonical.df - len(correlations))


def _tie(canonical: Canonical, test: Test, effects: Array) -> Association | None:
    """`effects` has a column for each product of `test.right`. None if the design balanced them exactly."""
    factor, effects = canonical.basis(test.left), effects / np.linalg.norm(effects.sum(axis=1))
    biases = factor.T @ effects
    bias = biases.sum(axis=1)
    if (trace := float(bias @ bias)) < NEGLIGIBLE:
        return None
    p = permutation_tail(trace, factor, effects.sum(axis=1, keepdims=True), canonical.strata)
    p = _with_the_rest(p, trace, canonical.correlations(test.left, test.right), canonical.df)
    if test.pattern == "joint":
        shares = bias @ biases / trace
        test = _narrowed(test, list(shares >= min(_LEAST_SHARE, shares.max())))
    correlation = canonical.largest(test.left, test.right)
    beyond = sqrt(max(trace - len(bias) / canonical.df, 0))
    return Association(test.term, test.partners, test.pattern, correlation, beyond, p)


def _narrowed(joint: Test, stays: list[bool]) -> Test:
    return replace(
        joint, right=tuple(compress(joint.right, stays)), partners=tuple(compress(joint.partners, stays))
    )


def _with_the_rest(p: float, trace: float, correlations: Array, df: int) -> float:
    """A fitted score is a little off, so the partner's other degrees of freedom count too, at half weight.

    For two independent p-values, the chance that p * sqrt(rest) is under x is 2x - x^2.
    """
    left_df, right_df = correlations.shape
    if right_df == 1:
        return p
    remainder = (float((correlations**2).sum()) - trace) / max(1 - trace / left_df, NEGLIGIBLE)
    rest = float(normal_tail(np.array(remainder), np.array(left_df), np.array(right_df - 1), df - 1))
    product = p * sqrt(max(rest, NEGLIGIBLE))
    return 2 * product - product**2
