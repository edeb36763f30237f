"""Factors that add up to a constant get Scheffé's model, with a term for each component."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import labtrio

PARTS = ["a", "b", "c"]
TOTAL = [{"terms": dict.fromkeys(PARTS, 1), "equals": 100}]


def lattice(copies=2):
    blends = [each for each in product([0.0, 50.0, 100.0], repeat=3) if sum(each) == 100]
    return pd.DataFrame(blends * copies, columns=PARTS)


@pytest.mark.parametrize("scatter", [0, 0.3])
@pytest.mark.parametrize("constraints", [[], TOTAL])
@pytest.mark.parametrize("model", ["auto", "main", "quadratic"])
def test_pure_components_are_recovered_with_no_blending(scatter, constraints, model):
    rng, table = np.random.default_rng(0), lattice(4)
    y = table @ [0.1, 0.06, 0.02] + rng.normal(0, 0.2, len(table))
    weighed = table + (table > 0) * rng.normal(0, scatter, table.shape).round(1)
    result = labtrio.analyze(weighed.assign(y=y), "y", model, factors=PARTS, constraints=constraints)
    assert not result.not_estimable
    assert [result.terms[name].pure.value for name in PARTS] == pytest.approx([10, 6, 2], abs=0.3)
    assert [result.terms[name].effect.value for name in PARTS] == pytest.approx([6, 0, -6], abs=0.3)
    blending = [term.effect for name, term in result.terms.items() if name not in PARTS]
    assert len(blending) == (0 if model == "main" else 3)
    assert all(-0.7 < effect.low < effect.high < 0.7 for effect in blending)


def test_the_fit_is_scheffes_regression_without_an_intercept():
    rng = np.random.default_rng(1)
    table = pd.concat(
        [lattice() / 100, pd.DataFrame(rng.dirichlet([1] * 3, 9), columns=PARTS)], ignore_index=True
    )
    products = {f"{one}:{other}": table[one] * table[other] for one, other in combinations(PARTS, 2)}
    y = table @ [3, 1, 2] + 8 * products["a:b"] + rng.normal(0, 0.3, len(table))
    expected = sm.OLS(y, table.assign(**products)).fit()
    terms = labtrio.analyze(table.assign(y=y), "y", "quadratic", factors=PARTS).terms
    for name in PARTS:
        assert [terms[name].pure.low, terms[name].pure.high] == pytest.approx(
            expected.conf_int().loc[name].tolist()
        )
    for name in products:
        assert (terms[name].p, 4 * terms[name].effect.value) == pytest.approx(
            (expected.pvalues[name], expected.params[name])
        )
    swap = sm.OLS(y, table).fit().t_test([1, -0.5, -0.5])
    linear = labtrio.analyze(table.assign(y=y), "y", "main", factors=PARTS).terms["a"]
    assert (linear.effect.value, linear.p) == pytest.approx((swap.effect[0], float(swap.pvalue)))


@pytest.mark.parametrize("seed", range(5))
def test_results_ignore_the_order_and_the_units_of_the_components(seed):
    rng, names = np.random.default_rng(seed), ["a", "b", "c", "d"]
    table = pd.DataFrame(0.1 + 0.6 * rng.dirichlet([1, 2, 3, 4], 40), columns=names)
    table = table.assign(oven=["hot", "cold"] * 20, day=np.arange(40) // 10, y=rng.normal(size=40))
    first = labtrio.analyze(table, "y", "interactions", factors=[*names, "oven"], nuisance=["day"])
    table["a"] *= 1000
    weighted = [{"terms": {"a": 0.001, "b": 1, "c": 1, "d": 1}, "equals": 1}]
    roles = {"factors": ["oven", *names[::-1]], "nuisance": ["day"], "constraints": weighted}
    second = labtrio.analyze(table, "y", "interactions", **roles)
    assert not first.not_estimable
    for name, term in first.terms.items():
        other = second.terms[":".join(name.split(":")[::-1])]
        assert (term.p, term.estimate) == pytest.approx((other.p, other.estimate))


def test_a_row_far_from_the_total_is_left_out_and_named():
    table = lattice().assign(y=lambda t: t @ [0.1, 0.06, 0.02] + np.sin(t.index) / 10)
    table.loc[1, "a"] += 30
    result = labtrio.analyze(table, "y", "main", factors=PARTS)
    assert [(each.position, each.reason) for each in result.dropped] == [
        (1, "a, b and c add up to 130, not 100")
    ]
    assert result.terms["a"].pure.value == pytest.approx(10, abs=0.2)
    assert labtrio.review(table, "y", factors=PARTS).findings[0].code == "off_total"


def test_pass_and_fail_get_a_test_for_each_component():
    rng, table = np.random.default_rng(2), lattice(30)
    table["y"] = np.where(rng.random(len(table)) < table @ [0.009, 0.005, 0.001], "pass", "fail")
    result = labtrio.analyze(table, "y", "main", method="logistic", factors=PARTS)
    assert result.terms["a"].p < 1e-4 < 0.05 < result.terms["b"].p
    assert result.terms["a"].effect.low < 0.6 < result.terms["a"].effect.high


@pytest.mark.parametrize(
    "rows",
    [
        [(60, 40), (80, 20)] * 4,  # two settings that are merely confounded
        [(0,) * 5, *map(tuple, np.eye(5))] * 2,  # one factor at a time
        list(product([10, 20, 30], repeat=3)),
    ],
)
def test_other_designs_are_not_taken_for_mixtures(rows):
    table = pd.DataFrame(rows).add_prefix("x")
    assert "mixture" not in [each.code for each in labtrio.review(table, factors=list(table)).findings]
