"""Agreement with R on public data, and with statsmodels and scipy on made-up data."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import labtrio
from labtrio.stats.tukey import range_critical, range_p


def model_name(formula):
    return (
        "quadratic"
        if "I(" in formula
        else "interactions"
        if "^2" in formula
        else "full"
        if "*" in formula
        else "main"
    )


def unbalanced(seed, rows=60):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "A": random.choice(list("abc"), rows),
            "B": random.choice(list("uv"), rows),
            "x": random.normal(size=rows),
        }
    )
    return table.assign(y=(table.A == "b") + table.x + random.normal(size=rows))


@pytest.mark.parametrize("folder", ["reference", "reference/more"])
@pytest.mark.parametrize("index", range(11))
def test_the_type_two_tables_match_r(shared, folder, index):
    case = json.loads((shared / folder / "analysis.json").read_text())[index]
    roles = {key: case[key] for key in ("factors", "nuisance", "unit", "categorical")}
    result = labtrio.analyze(
        shared / folder / case["file"], case["response"], model_name(case["model"]), **roles
    )
    assert set(result.terms) == set(case["terms"])
    for name, expected in case["terms"].items():
        assert {key: getattr(result.terms[name], key) for key in expected} == pytest.approx(
            expected, rel=1e-8
        )
    if difference := case.get("difference"):
        effect = result.terms[difference["term"]].effect
        assert [effect.value, effect.low, effect.high] == pytest.approx(
            [difference["estimate"], *difference["ci95"]]
        )
    if "stationary_point" in case:
        assert result.stationary_point == pytest.approx(case["stationary_point"])
        assert result.optimum.kind == case["stationary_kind"]
        assert result.optimum.outside_data != case["stationary_within_tested_range"]
    if certified := case.get("certified"):
        assert [result.r_squared, result.residual_sd] == pytest.approx(
            [certified["r_squared"], certified["residual_sd"]]
        )
    assert type(result).model_validate_json(result.model_dump_json()) == result


def test_an_unbalanced_full_model_matches_statsmodels():
    table = unbalanced(1)
    expected = sm.stats.anova_lm(smf.ols("y ~ A * B * x", table).fit(), typ=2).drop("Residual")
    terms = labtrio.analyze(table, "y", "full", factors=["A", "B", "x"]).terms
    assert {name: term.p for name, term in terms.items()} == pytest.approx(expected["PR(>F)"].to_dict())


def test_a_block_of_many_levels_is_absorbed_with_the_same_answer():
    table = unbalanced(2, 200).assign(lot=np.random.default_rng(0).integers(1, 41, 200))
    expected = sm.stats.anova_lm(smf.ols("y ~ C(lot) + A + x", table).fit(), typ=2).F
    terms = labtrio.analyze(table, "y", "main", factors=["A", "x"], nuisance=["lot"]).terms
    assert [terms[name].F for name in ("lot", "A", "x")] == pytest.approx(expected[:3].tolist())


def test_tukey_comparisons_match_scipy():
    table = unbalanced(3)
    expected = stats.tukey_hsd(*(group for _, group in table.groupby("A").y))
    bounds = expected.confidence_interval()
    found = labtrio.analyze(table, "y", "main", factors=["A"]).comparisons
    assert len(found) == 3
    for each in found:
        pair = "abc".index(each.high), "abc".index(each.low)
        assert each.p == pytest.approx(expected.pvalue[pair], rel=1e-3)
        assert [each.difference.low, each.difference.high] == pytest.approx(
            [bounds.low[pair], bounds.high[pair]], abs=1e-3
        )


@pytest.mark.parametrize(
    ("levels", "df", "q"), [(3, 2, 8.331), (3, 10, 3.877), (10, 20, 5.008), (20, 120, 5.126)]
)
def test_the_studentised_range_matches_its_published_table(levels, df, q):
    assert range_critical(levels, df) * 2**0.5 == pytest.approx(q, abs=2e-3)
    assert range_p(np.array([q / 2**0.5]), levels, df)[0] == pytest.approx(0.05, abs=1e-4)


def test_welch_matches_the_one_way_tests():
    table = unbalanced(4)
    table["y"] *= np.where(table.A == "a", 5, 1)
    result = labtrio.analyze(table, "y", factors=["A"])
    expected, term = anova_oneway(table.y, table.A), result.terms["A"]
    assert result.method == "welch"
    assert [term.F, term.df_error, term.p] == pytest.approx(
        [expected.statistic, expected.df_denom, expected.pvalue]
    )
    two = labtrio.analyze(table, "y", method="welch", factors=["B"]).terms["B"]
    t = stats.ttest_ind(table.y[table.B == "v"], table.y[table.B == "u"], equal_var=False)
    assert [two.p, two.effect.low, two.effect.high] == pytest.approx([t.pvalue, *t.confidence_interval()])


def test_two_factors_within_subjects_match_a_repeated_measures_anova():
    random = np.random.default_rng(5)
    table = pd.DataFrame([(s, a, b) for s in range(9) for a in "pq" for b in "uv"], columns=["S", "A", "B"])
    table["y"] = random.normal(size=36) + random.normal(size=9)[table.S] * (1 + (table.A == "p"))
    expected = sm.stats.AnovaRM(table, "y", "S", within=["A", "B"]).fit().anova_table
    terms = labtrio.analyze(table, "y", factors=["A", "B"], unit="S").terms
    assert [terms[name].p for name in expected.index] == pytest.approx(expected["Pr > F"].tolist())


def test_pass_fail_matches_logistic_regression(shared):
    table = labtrio.read_table(shared / "reference/ucb_admissions.csv")
    result = labtrio.analyze(table, "admitted", factors=["Gender"], nuisance=["Dept"])
    expected, term = smf.logit("admitted ~ Gender + Dept", table).fit(disp=0), result.terms["Gender"]
    assert result.method == "logistic"
    assert term.ratio.value == pytest.approx(np.exp(expected.params["Gender[T.Male]"]))
    assert term.p == pytest.approx(expected.pvalues["Gender[T.Male]"], abs=2e-3)
    male, female = (expected.predict(table.assign(Gender=each)).mean() for each in ("Male", "Female"))
    assert term.effect.value == pytest.approx(male - female)


def test_lack_of_fit_is_the_test_against_cell_means(shared):
    table = labtrio.read_table(shared / "reference/trebuchet.csv")
    small, cells = (
        smf.ols(formula, table).fit() for formula in ("y ~ x1 + x2 + x3", "y ~ C(9 * x1 + 3 * x2 + x3)")
    )
    result = labtrio.analyze(table, "y", "main", factors=["x1", "x2", "x3"])
    assert (result.lack_of_fit.F, result.lack_of_fit.p, result.lack_of_fit.df) == pytest.approx(
        cells.compare_f_test(small)
    )
    assert any("lack of fit" in note for note in result.notes)


def test_an_explicit_model_imports_nothing_heavy():
    code = (
        "import sys, labtrio\n"
        "table = {'A': list('abcabcabc'), 'x': sorted([1, 2, 3] * 3), 'y': [1, 3, 2, 5, 4, 7, 3, 2, 4.5]}\n"
        "labtrio.analyze(table, 'y', 'quadratic', factors=['A', 'x'])\n"
        "labtrio.power(table, 1, 1, factors=['A', 'x'])\n"
        "labtrio.load_skill('clean').execute({'table': table, 'response': 'y', 'factors': ['A']})\n"
        "print([name for name in ('statsmodels', 'scipy.stats', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"
