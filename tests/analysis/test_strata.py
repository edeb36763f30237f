"""An explicit model fixes the terms, and each is still tested in its own error stratum."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import labtrio


@pytest.mark.parametrize(
    "name",
    [
        "machines_three_readings",
        "sleep_deprivation_slopes",
        "cake_batches_restart",
    ],
)
def test_real_repeated_measures_agree_with_r(shared, name):
    case = next(
        each for each in json.loads((shared / "mixed/cases.json").read_text()) if each["name"] == name
    )
    result = labtrio.analyze(shared / "mixed" / case["file"], **case["call"]).model_dump()
    for expected in (each for each in case["expect"] if each["path"][0] == "terms"):
        value = result
        for key in expected["path"]:
            value = value[key]
        assert expected["low"] <= value <= expected["high"], expected["path"]


@pytest.mark.parametrize("readings", [1, 3])
def test_two_factors_within_units_match_a_repeated_measures_anova(readings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(list(product(range(6), "pqr", "uv")) * readings, columns=["S", "A", "B"])
    table["y"] = rng.normal(size=len(table)) + rng.normal(size=6)[table.S] * (table.A == "p")
    expected = sm.stats.AnovaRM(table, "y", "S", within=["A", "B"], aggregate_func="mean").fit().anova_table
    roles = {"factors": ["A", "B"], "unit": "S", "model": "interactions"}
    terms, powers = labtrio.analyze(table, "y", **roles).terms, labtrio.power(table, 1, 1, **roles).terms
    assert [terms[name].p for name in expected.index] == pytest.approx(expected["Pr > F"].tolist())
    assert [powers[name].df_error for name in expected.index] == expected["Den DF"].tolist()


def test_a_number_within_units_is_judged_by_the_units_own_slopes():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(product(range(7), range(6)), columns=["S", "day"])
    table["y"] = rng.normal(1, 1, 7)[table.S] * table.day + rng.normal(0, 0.3, 42)
    slopes = [np.polyfit(each.day, each.y, 1)[0] for _, each in table.groupby("S")]
    term = labtrio.analyze(table, "y", "main", factors=["day"], unit="S").terms["day"]
    assert (term.df_error, term.p) == pytest.approx((6, stats.ttest_1samp(slopes, 0).pvalue))
