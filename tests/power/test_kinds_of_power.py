"""Power and sample size for counts, passes, grades, logs and several units."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio

ARMS = pd.DataFrame({"A": list("ab") * 20})


def power(table=ARMS, **given):
    return labtrio.power(table, factors=["A"], simulations=400, **given).terms["A"].power


def test_simulated_power_for_passes_is_that_of_the_chi_squared_test():
    passes = np.arange(21)
    first, second = passes[:, None] / 20, passes / 20
    pooled = (first + second) / 2
    rejects = (first - second) ** 2 > stats.chi2.isf(0.05, 1) * pooled * (1 - pooled) / 10
    exact = stats.binom.pmf(passes, 20, 0.3) @ rejects @ stats.binom.pmf(passes, 20, 0.7)
    assert power(kind="pass-fail", baseline=0.3, effect=0.4) == pytest.approx(exact, abs=0.07)


def test_a_pilots_clumping_lowers_the_power_for_counts():
    random = np.random.default_rng(0)
    pilot = ARMS.assign(y=random.poisson(random.gamma(2, 3, 40)))
    by_chance = power(kind="count", baseline=pilot.y.mean(), effect=3)
    assert by_chance > 0.85 and power(pilot, kind="count", response="y", effect=3) < 0.6


def test_under_a_log_the_effect_is_a_ratio():
    assert power(transform="log", baseline=10, effect=5, sd=0.6) == pytest.approx(
        power(effect=np.log(1.5), sd=0.6)
    )


def test_a_factor_of_the_largest_unit_has_the_power_of_a_t_test_on_those_units():
    table = pd.DataFrame(product(range(8), range(3), range(2)), columns=["litter", "pig", "reading"])
    sd_of_mean = (4 + 4 / 3 + 1 / 6) ** 0.5
    expected = power(pd.DataFrame({"A": list("ab") * 4}), effect=4, sd=sd_of_mean)
    found = power(table.assign(A=table.litter % 2), unit=["litter", "pig"], effect=4, sd=1, unit_sd=2)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "given",
    [
        {"kind": "count", "baseline": 3, "effect": 1},
        {"kind": "grade", "baseline": [0.3, 0.4, 0.3], "effect": 0.5},
        {"transform": "log", "baseline": 10, "effect": 5, "sd": 0.6},
    ],
)
def test_review_judges_the_same_power(given):
    [finding] = labtrio.review(ARMS, factors=["A"], **given).findings
    assert finding.code == "underpowered"
    assert finding.evidence["power"]["A"] == pytest.approx(power(**given), abs=0.07)


def test_the_size_for_equivalence_reaches_its_power():
    size = labtrio.sample_size(effect=0.2, sd=1, margin=1)
    first, second = np.random.default_rng(0).normal(size=(2, size.per_group, 20_000))
    low, high = stats.ttest_ind(second + 0.2, first).confidence_interval(0.9)
    assert np.mean((low > -1) & (high < 1)) == pytest.approx(size.power, abs=0.01)
    assert 0.8 <= size.power < 0.83
