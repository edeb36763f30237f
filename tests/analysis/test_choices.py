"""What `analyze` chooses, refuses and says."""

import json
import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio


@pytest.fixture
def random():
    return np.random.default_rng(11)


def cube(count, copies=1):
    return pd.DataFrame(list(product([-1, 1], repeat=count)) * copies, columns=list("ABCDE")[:count])


@pytest.mark.parametrize("roles", [{"unit": "patient id"}, {}])
def test_a_subject_measured_twice_gets_a_paired_test(random, roles):
    before = random.normal(50, 10, 12)
    after = before + random.normal(1, 1, 12)
    table = {"patient id": [*range(12)] * 2, "when": ["before"] * 12 + ["after"] * 12, "y": [*before, *after]}
    term = labtrio.analyze(table, "y", factors=["when"], **roles).terms["when"]
    assert term.p == pytest.approx(stats.ttest_rel(after, before).pvalue)
    assert term.effect.value == pytest.approx((after - before).mean())


@pytest.mark.parametrize("model", ["auto", "main"])
def test_subsamples_are_judged_by_their_units(random, model):
    tank = np.repeat(range(6), 10)
    table = pd.DataFrame(
        {"tank": tank, "A": tank % 2, "y": random.normal(size=6)[tank] + random.normal(size=60)}
    )
    means = table.groupby("tank").y.mean()
    term = labtrio.analyze(table, "y", model, factors=["A"], unit="tank").terms["A"]
    assert (term.df_error, term.p) == pytest.approx((4, stats.ttest_ind(means[::2], means[1::2]).pvalue))


@pytest.mark.parametrize("model", ["auto", "main"])
def test_one_unit_for_each_treatment_gives_no_test(random, model):
    table = {"tank": [1] * 8 + [2] * 8, "A": ["a"] * 8 + ["b"] * 8, "y": random.normal(size=16)}
    term = labtrio.analyze(table, "y", model, factors=["A"], unit="tank").terms["A"]
    assert (term.p, term.effect) == (None, None)
    assert "no degrees of freedom" in term.note


def test_aliased_terms_are_named_and_get_no_numbers(random):
    table = cube(3, 2).assign(D=lambda t: t.A * t.B * t.C, y=random.normal(size=16))
    result = labtrio.analyze(table, "y", "interactions", factors=list("ABCD"))
    assert result.not_estimable == ["A:B", "A:C", "A:D", "B:C", "B:D", "C:D"]
    term = result.terms["A:B"]
    assert (term.F, term.p, term.ss, term.estimate, term.effect) == (None,) * 5
    assert "C:D" in term.note
    assert result.terms["A"].df_error == 8


def test_too_few_rows_are_reported_not_raised(random):
    table = pd.DataFrame(random.uniform(size=(8, 6)), columns=list("ABCDEy")).assign(block=1)
    result = labtrio.analyze(table, "y", "quadratic", factors=list("ABCDE"), nuisance=["block"])
    assert len(result.not_estimable) == 21
    assert "too few" in result.terms["A"].note
    assert result.stationary_point is None


def test_an_empty_cell_costs_the_interaction_one_df(random):
    table = pd.DataFrame(list(product("abc", "uvw"))[1:] * 3, columns=["A", "B"]).assign(
        y=random.normal(size=24)
    )
    term = labtrio.analyze(table, "y", "interactions", factors=["A", "B"]).terms["A:B"]
    assert (term.df, term.df_error) == (3, 16)
    assert "never run" in term.note


def test_an_unreplicated_fraction_is_not_swamped_by_its_interactions(random):
    table = cube(3).assign(D=lambda t: t.A * t.B * t.C)
    table["y"] = 5 * table.A + 6 * table.B * table.C + random.normal(0, 0.3, 8)
    result = labtrio.analyze(table, "y", factors=list("ABCD"))
    assert result.method == "lenth"
    assert result.terms["A"].p < 0.01
    assert "A:D = B:C" in result.notes[0]
    assert labtrio.analyze(table, "y", "main", factors=list("ABCD")).terms["A"].p > 0.2


def test_a_saturated_explicit_model_has_intervals_but_no_p(random):
    table = cube(4).assign(y=lambda t: 4 * t.A + random.normal(size=16))
    term = labtrio.analyze(table, "y", "full", factors=list("ABCD")).terms["A"]
    assert (term.p, term.df_error) == (None, 0)
    assert 0 < term.effect.low < 8 < term.effect.high


def test_a_gross_outlier_does_not_hide_an_effect(random):
    table = cube(1, 15).assign(y=lambda t: t.A + random.normal(size=30))
    table.loc[0, "y"] = 60
    result = labtrio.analyze(table, "y", factors=["A"])
    assert (result.method, result.n) == ("huber", 30)
    assert result.terms["A"].p < 0.01 < 0.3 < labtrio.analyze(table, "y", "main", factors=["A"]).terms["A"].p


def test_a_significant_but_tiny_effect_is_called_tiny(random):
    table = cube(1, 20_000).assign(y=lambda t: 0.03 * t.A + random.normal(size=40_000))
    result = labtrio.analyze(table, "y", factors=["A"])
    assert "significant but tiny" in result.answer[0]
    assert labtrio.analyze(table, "y", "main", factors=["A"], smallest_effect=0.01).terms["A"].size == "small"


def test_a_group_that_always_passes_still_gets_a_test_and_intervals():
    table = {"A": ["new"] * 12 + ["control"] * 12, "y": ["pass"] * 16 + ["fail"] * 8}
    term = labtrio.analyze(table, "y", factors=["A"]).terms["A"]
    pearson = stats.chi2_contingency([[12, 0], [4, 8]], correction=False).statistic
    assert pytest.approx(pearson * 23 / 24) == term.F
    assert term.effect.value == pytest.approx(2 / 3, abs=1e-4)
    assert 1 < term.ratio.low < term.ratio.high < 1e4


def test_passes_out_of_trials_equal_the_same_runs_one_by_one():
    short = labtrio.analyze({"A": [0, 1], "y": [10, 22], "n": [40, 40]}, "y", factors=["A"], trials="n")
    long = labtrio.analyze(
        {"A": [0] * 40 + [1] * 40, "y": [1] * 10 + [0] * 48 + [1] * 22}, "y", factors=["A"]
    )
    assert short.terms["A"].p == pytest.approx(long.terms["A"].p)
    assert short.terms["A"].effect.low == pytest.approx(long.terms["A"].effect.low)


def test_counts_get_a_glm_and_rounded_measurements_do_not(random):
    table = cube(1, 20)
    counts = random.poisson(4 + 2 * table.A)
    result = labtrio.analyze(table.assign(y=counts), "y", factors=["A"])
    assert result.method == "counts"
    assert result.terms["A"].ratio.value == pytest.approx(counts[1::2].mean() / counts[::2].mean())
    assert (
        labtrio.analyze(table.assign(y=random.normal(500, 3, 40).round()), "y", factors=["A"]).method
        != "counts"
    )


def test_a_mixture_has_a_term_for_each_component(random):
    table = pd.DataFrame(random.dirichlet([1, 1, 1], 30).round(3), columns=list("ABC"))
    table["y"] = table @ [1, 5, 2] + random.normal(0, 0.05, 30)
    result = labtrio.analyze(table, "y", factors=list("ABC"))
    assert result.terms["B"].estimate == pytest.approx(3.5 * np.ptp(table.B), rel=0.15)
    assert [result.terms[name].pure.value for name in "ABC"] == pytest.approx([1, 5, 2], abs=0.2)


def test_a_control_is_compared_with_each_other_level(random):
    table = {"A": list("abcd") * 5, "y": random.normal(size=20) + np.tile([0, 0, 5, 0], 5)}
    found = labtrio.analyze(table, "y", "main", factors=["A"], control="c").comparisons
    assert [(each.high, each.low) for each in found] == [("a", "c"), ("b", "c"), ("d", "c")]
    assert all(each.difference.high < -2 and each.p < 0.001 for each in found)


def test_block_numbers_are_categories_and_covariates_are_not(random):
    table = cube(1, 12).assign(
        day=np.repeat([1, 2, 3, 4], 6), age=random.integers(20, 80, 24), y=random.normal(size=24)
    )
    terms = labtrio.analyze(table, "y", "main", factors=["A"], nuisance=["day", "age"]).terms
    assert (terms["day"].df, terms["age"].df) == (3, 1)
    assert labtrio.analyze(table, "y", "main", factors=["A"], covariates=["day"]).terms["day"].df == 1


def test_ten_thousand_subjects_take_little_memory(random):
    subject = np.repeat(range(10_000), 2)
    table = cube(1, 10_000).assign(
        S=subject, y=5 * random.normal(size=10_000)[subject] + random.normal(size=20_000)
    )
    expected = stats.ttest_rel(table.y[::2], table.y[1::2]).pvalue
    for roles in ({"unit": "S"}, {"nuisance": ["S"]}):
        tracemalloc.start()
        assert labtrio.analyze(table, "y", "main", factors=["A"], **roles).terms["A"].p == pytest.approx(
            expected
        )
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 50e6


@pytest.mark.parametrize(
    ("rows", "roles", "message"),
    [
        ("a,1 b,2 a,3 b,4", {"factors": ["Grop"]}, "did you mean 'group'"),
        ("a,1 b,2 a,3.1 b,4O a,5 b,6", {"factors": ["group"]}, "line 5: y = '4O' is not a number"),
        ("1,1 2,2 1,3 2,4 l,5 2,6", {"factors": ["group"]}, "line 6: group = 'l' is not a number"),
        (
            "ctrl,1 drug,2 ctrl,3 drug,4 Ctrl,5",
            {"factors": ["group"]},
            "line 6: group = 'Ctrl' is 'ctrl' elsewhere",
        ),
        ("a,1 b,2", {"factors": ["group"], "unit": "group"}, "given twice"),
        ("a, b,", {"factors": ["group"]}, "no row is complete"),
        ("a,1 b,1", {"factors": ["group"]}, "same in every row"),
        ("a,1 b,2", {}, "at least one factor"),
    ],
)
def test_bad_input_is_named(tmp_path, rows, roles, message):
    (tmp_path / "t.csv").write_text("\n".join(["group,y", *rows.split()]))
    with pytest.raises(labtrio.LabtrioError, match=message):
        labtrio.analyze(tmp_path / "t.csv", "y", **roles)


def test_the_command_names_lost_rows_and_keeps_odd_names_as_text(command, tmp_path):
    name = "温度 <b>$µ^2$ __import__('os')"
    rows = [
        f"{a},{y}" for a, y in zip([1, 2, 3] * 3, [1.1, 4.2, 3.0, 0.9, "NA", 3.1, 1.0, 3.9, 2.8], strict=True)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["Trial 5", "", f"{name},y", *rows]), encoding="utf-8")
    done = command("analyze", "t.csv", "--response", "y", "--factor", name, "--report", "r.html", "--json")
    result = json.loads(done.stdout)
    assert (result["rows"], result["n"], result["dropped"][0]["row"]) == (9, 8, "line 8")
    assert result["optimum"]["kind"] == "maximum"
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "温度 &lt;b&gt;" in page
    assert page.count("<img") == 3


def test_describe_agrees_with_pandas(random, tmp_path):
    table = pd.DataFrame({"g": list("abc") * 7, "x": random.normal(size=21), "y": random.normal(size=21)})
    table.loc[4, "y"] = None
    inputs = {"table": table, "response": "y", "factors": ["g", "x"], "report": str(tmp_path / "d.html")}
    result = labtrio.load_skill("describe").execute(inputs)
    b = result.groups["g"]["b"]
    assert [b.n, b.mean, b.sd, b.min, b.q1, b.median, b.q3, b.max] == pytest.approx(
        table.y[1::3].describe().tolist()
    )
    assert result.correlations["x"] == pytest.approx(table.x.corr(table.y))
    assert (result.columns["y"].missing, result.columns["g"].commonest) == (1, dict.fromkeys("abc", 7))
    assert (tmp_path / "d.html").read_text().count("<img") == 2


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.1, 0), (24, 0.5), (1, 2023)])
def test_blocks_and_covariates_stay_so_in_any_units(random, scale, shift):
    table = cube(1, 12).assign(day=np.repeat([1, 2, 3, 4], 6), age=random.permutation(24) + 30)
    table = table.assign(y=random.normal(size=24), day=table.day * scale + shift, age=table.age * scale)
    terms = labtrio.analyze(table, "y", "main", factors=["A"], nuisance=["day", "age"]).terms
    assert (terms["day"].df, terms["age"].df) == (3, 1)


def test_a_subjects_age_is_no_block_for_being_on_each_of_its_rows(random):
    subjects = pd.DataFrame({"id": range(10), "arm": ["a", "b"] * 5, "age": [31, 45, 28, 60, 52] * 2})
    subjects["age"] += subjects["id"] // 5
    table = subjects.loc[subjects.index.repeat(3)].assign(y=random.normal(size=30))
    terms = labtrio.analyze(table, "y", "main", factors=["arm"], nuisance=["age"], unit="id").terms
    assert terms["age"].df == 1 and terms["arm"].p is not None


def test_a_curve_that_is_not_clear_neither_leads_the_answer_nor_is_said_to_level_off():
    x = np.repeat([1.0, 2, 3, 4, 5], 4)
    table = {"x": x, "y": 20 - 0.31 * (x - 4.4) ** 2 + np.tile([-1.5, -0.5, 0.5, 1.5], 5)}
    result = labtrio.analyze(table, "y", factors=["x"])
    assert result.optimum.kind == "plateau" and result.terms["x^2"].p > 0.05
    assert result.answer[0].startswith("x has")
    assert not any("optimum" in sentence for sentence in result.answer)
    asked = labtrio.analyze(table, "y", "quadratic", factors=["x"])
    assert asked.answer[-1] == "No optimum was found: the runs show no clear curve in x."


def test_units_whose_labels_restart_keep_their_sd(random):
    table = pd.DataFrame(product(range(20), range(3), range(2)), columns=["lot", "wafer", "site"])
    own = random.normal(size=(20, 3))
    y = 5 * (own - own.mean(axis=0))[table.lot, table.wafer] + random.normal(size=120)
    table, roles = table.assign(A=table.lot % 2, y=y), {"factors": ["A"], "unit": ["lot", "wafer"]}
    restarting = labtrio.analyze(table, "y", **roles)
    unique = labtrio.analyze(table.assign(wafer=3 * table.lot + table.wafer), "y", **roles)
    assert restarting.unit_sd == pytest.approx(unique.unit_sd, rel=0.01)
    assert any("labels of wafer recur in each lot" in note for note in restarting.notes)
    assert not any("recur" in note for note in unique.notes)


def test_a_guess_at_counts_is_stated_and_needs_their_scatter():
    def analysed(y, **roles):
        return labtrio.analyze({"A": np.repeat(["a", "b"], 30), "y": y}, "y", factors=["A"], **roles)

    scores = np.tile(stats.norm.ppf((np.arange(30) + 0.5) / 30), 2)
    like_counts, more_even = ((60 + sd * scores).round() for sd in (60**0.5, 6.3))
    assert any("y is read as counts" in note for note in analysed(like_counts).notes)
    assert not any("read as counts" in note for note in analysed(like_counts, kind="count").notes)
    assert analysed(more_even).kind == "measurement"


def test_interactions_that_an_empty_cell_rules_out_are_mentioned(random):
    table = pd.DataFrame(list(product(["25-29", ">29", "<25"], "ab", "cd")) * 3, columns=["age", "B", "C"])
    table = table.assign(y=random.normal(size=36)).query("age != '>29' or B != 'b'")
    result = labtrio.analyze(table, "y", factors=["age", "B", "C"])
    assert any("in age:B, since some combinations were never run" in note for note in result.notes)
    assert {"age:C", "B:C"} < set(result.terms) and "age:B" not in result.terms
    assert "interactions of age, B and C except age:B" in result.methods
    assert list(result.means["age"]) == ["<25", "25-29", ">29"]
