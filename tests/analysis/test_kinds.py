"""Each kind of response and each new question, against a formula, another library or a change of units."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import labtrio
from labtrio.schema.responses import Kind
from labtrio.skills.analyze import Input
from labtrio.skills.analyze.page import page
from labtrio.skills.analyze.pictures import pictures
from labtrio.stats.families import FAMILIES

BASELINES = {"count": [4.0], "pass-fail": [0.4], "grade": [0.2, 0.3, 0.3, 0.2]}


@pytest.fixture
def random():
    return np.random.default_rng(3)


def ends(interval):
    return [interval.value, interval.low, interval.high]


def test_every_kind_has_a_family():
    assert {*FAMILIES, "measurement"} == set(Kind.__args__) == {*BASELINES, "measurement"}


@pytest.mark.parametrize("unit", [None, "cage"])
@pytest.mark.parametrize("kind", FAMILIES)
def test_a_family_finds_the_effect_that_it_drew(kind, unit, random):
    arm = np.arange(2000) % 2
    family, level, shape = FAMILIES[kind].planned(BASELINES[kind], np.ones(2000))
    y = family.drawn(random, level + 0.5 * arm, shape).y
    table = {"arm": np.where(arm, "new", "control"), "cage": np.arange(2000) // 10, "y": y}
    ratio = labtrio.analyze(table, "y", factors=["arm"], kind=kind, unit=unit).terms["arm"].ratio
    assert 1.2 < ratio.low < np.exp(0.5) < ratio.high < 2.3


def test_an_odds_ratio_is_that_of_the_table_beside_a_block_that_never_passes(random):
    table = pd.DataFrame(product(range(3), ["a", "b"], range(20)), columns=["day", "arm", "copy"])
    table["y"] = (random.random(120) < 0.3 + 0.4 * (table.arm == "b")) * (table.day > 0) * 1
    rest = table[table.day > 0]
    fit = sm.Logit(rest.y, sm.add_constant(np.column_stack([rest.arm == "b", rest.day]) * 1.0)).fit(disp=0)
    ratio = labtrio.analyze(table, "y", factors=["arm"], nuisance=["day"]).terms["arm"].ratio
    assert ends(ratio) == pytest.approx(np.exp([fit.params["x1"], *fit.conf_int().loc["x1"]]), rel=1e-4)


def test_a_limit_that_hides_nothing_gives_the_usual_test(random):
    """The one censored result is far beyond its limit's reach, so it says nothing."""
    table = pd.DataFrame({"arm": list("ab") * 30, "y": random.normal(size=60) + [0, 1] * 30})
    exact = labtrio.analyze(table, "y", "main", factors=["arm"]).terms["arm"]
    table = pd.concat([table, pd.DataFrame({"arm": ["a"], "y": ["<1000"]})], ignore_index=True)
    censored = labtrio.analyze(table, "y", "main", factors=["arm"]).terms["arm"]
    assert [censored.estimate, censored.F] == pytest.approx([exact.estimate, exact.F], rel=0.01)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_variances_have_the_intervals_of_their_mean_squares(scale, random):
    part = np.arange(40) // 4
    y = scale * (30 * random.normal(size=10)[part] + random.normal(size=40))
    result = labtrio.analyze({"part": part, "y": y}, "y", random=["part"])
    within, between = y.reshape(10, 4).var(axis=1, ddof=1).mean(), y.reshape(10, 4).mean(axis=1).var(ddof=1)
    for name, variance, df in (("residual", within, 30), ("part", between, 9)):
        bounds = df * variance / stats.chi2.ppf([0.975, 0.025], df)
        assert ends(result.variances[name]) == pytest.approx([variance, *bounds], rel=2e-3)
    assert result.gauge.percent == pytest.approx(100 * (within / (between + 0.75 * within)) ** 0.5)


def test_a_slope_is_tested_against_the_larger_units_slopes(random):
    table = pd.DataFrame(product(range(5), range(3), range(4)), columns=["litter", "pig", "week"])
    table["y"] = random.normal(1, 1, 5)[table.litter] * table.week + 0.1 * random.normal(size=60)
    term = labtrio.analyze(table, "y", "main", factors=["week"], unit=["litter", "pig"]).terms["week"]
    slopes = [np.polyfit(each.week, each.y, 1)[0] for _, each in table.groupby("litter")]
    assert (term.df_error, term.p) == pytest.approx((4, stats.ttest_1samp(slopes, 0).pvalue))


def test_a_split_split_plot_has_the_textbooks_three_errors(random):
    table = pd.DataFrame(product(range(4), "ab", "abc", "abcd"), columns=["block", *"ABC"])
    table = table.assign(plot=table.A, subplot=table.B, y=random.normal(size=96))
    terms = labtrio.analyze(table, "y", "full", factors=[*"ABC"], unit=["block", "plot", "subplot"]).terms
    assert [terms[name].df_error for name in ("A", "B", "A:B", "C")] == pytest.approx([3, 12, 12, 54])


def test_replicate_samples_do_not_replicate_a_donor(random):
    table = pd.DataFrame(product(range(5), "ab", range(3), range(2)), columns=["donor", "A", "copy", "well"])
    table = table.assign(sample=np.arange(60) // 2, y=random.normal(size=60))
    term = labtrio.analyze(table, "y", "main", factors=["A"], unit=["donor", "sample"]).terms["A"]
    means = table.groupby(["donor", "A"]).y.mean().unstack()
    assert term.p == pytest.approx(stats.ttest_rel(means.a, means.b).pvalue)


def test_a_significant_term_shows_a_clear_pair(random):
    """The group that lies furthest out is too noisy to be clear."""
    y = [*random.normal(0, 1, 12), *random.normal(5, 1, 12), -30, 10, 60]
    table = {"g": np.repeat(list("abc"), [12, 12, 3]), "y": y}
    term = labtrio.analyze(table, "y", "main", factors=["g"], method="welch").terms["g"]
    assert term.p < 0.05 and term.effect.low > 0 and term.contrast == "from a to b"


def test_sphericity_is_corrected_for_subjects_and_times_but_not_for_subplots(random):
    y = (random.normal(size=(12, 4)) * [1, 1, 1, 8]).ravel()
    for unit, factor, corrected in (("subject", "A", True), ("tray", "A", False), ("tray", "week", True)):
        table = {unit: np.arange(48) // 4, factor: list("abcd") * 12, "y": y}
        term = labtrio.analyze(table, "y", factors=[factor], unit=unit).terms[factor]
        assert ("sphericity" in term.note) == corrected


def test_plates_are_the_replicates_of_a_curve(random):
    table = pd.DataFrame(
        product(range(6), 2.0 ** np.arange(-4, 5), range(3)), columns=["plate", "dose", "well"]
    )
    logs = 0.3 * random.normal(size=6)
    table["y"] = expit(2 * (np.log(table.dose) - logs[table.plate])) + 0.005 * random.normal(size=len(table))
    ec50 = labtrio.analyze(table, "y", "dose-response", factors=["dose"], unit="plate").curves["all"].ec50
    expected = [logs.mean(), *stats.ttest_1samp(logs, 0).confidence_interval()]
    assert np.log(ends(ec50)) == pytest.approx(expected, abs=0.03)


def test_a_plateau_is_no_optimum(random):
    dose = np.repeat([1, 2, 4, 6, 8, 10, 12], 3)
    rising, turning = 1 - np.exp(-dose / 1.5), -((dose - 7) ** 2) / 30
    for y, kind in ((rising, "plateau"), (turning, "maximum")):
        table = {"dose": dose, "y": y + 0.02 * random.normal(size=21)}
        assert labtrio.analyze(table, "y", factors=["dose"]).optimum.kind == kind


def test_several_responses_share_one_allowance(random):
    table = pd.DataFrame(
        {"arm": list("ab") * 8, "u": random.normal(size=16) + [0, 2] * 8, "v": random.random(16)}
    )
    both = labtrio.analyze(table, ["u", "v"], factors=["arm"]).responses
    alone = labtrio.analyze(table, "u", factors=["arm"]).terms["arm"]
    assert both["u"].terms["arm"].p == alone.p
    assert both["u"].terms["arm"].p_adjusted == pytest.approx(2 * alone.p, rel=0.01)


@pytest.mark.parametrize(
    ("name", "word"),
    [("cage", "unit"), ("holders", "exposure"), ("status", "censored"), ("tested", "trials")],
)
def test_a_column_without_a_role_is_asked_about(name, word, random):
    size = np.round(np.geomspace(10, 900, 24)) + random.integers(5, size=24)
    cells = {"cage": np.arange(24) // 3, "status": [0, 1] * 12}.get(name, size)
    table = {"arm": np.repeat(["a", "b"], 12), name: cells, "y": random.binomial(size.astype(int), 0.3)}
    result = labtrio.analyze(table, "y", factors=["arm"])
    [question] = result.questions
    assert name in question and word in question and question in result.answer


def test_large_whole_numbers_are_counts_if_named_so(random):
    y = random.poisson(random.gamma(30, 10, 20))
    kinds = [
        labtrio.analyze({"arm": list("ab") * 10, n: y}, n, factors=["arm"]).kind for n in ("colonies", "y")
    ]
    assert kinds == ["count", "measurement"]


def test_unordered_words_are_refused_with_the_reason():
    table = {"arm": list("ab") * 6, "colour": ["red", "green", "blue"] * 4}
    with pytest.raises(labtrio.LabtrioError, match="list them in grades"):
        labtrio.analyze(table, "colour", factors=["arm"])


def shared_cases(shared):
    for case in json.loads((shared / "mixed/cases.json").read_text()):
        if case["file"]:
            yield labtrio.read_table(shared / "mixed" / case["file"]), case["call"]


def test_a_change_of_units_changes_no_conclusion(shared):
    """Nor does any interval contradict its test."""
    for table, call in shared_cases(shared):
        before = labtrio.analyze(table, **call)
        for term in (each for each in before.terms.values() if each.df == 1 and each.effect):
            assert (term.p < 0.05) == (term.effect.low * term.effect.high > 0)
        if before.kind != "measurement" or table[before.response].dtype.kind != "f":
            continue
        wider = {"margin": call["margin"] * 1000.3} if "margin" in call else {}
        after = labtrio.analyze(
            table.assign(**{before.response: table[before.response] * 1000.3}), **call | wider
        )
        assert [(t.p, t.equivalent) for t in after.terms.values()] == [
            (pytest.approx(t.p, rel=1e-4), t.equivalent) for t in before.terms.values()
        ]


@pytest.mark.slow
def test_every_page_has_a_picture_and_ends_with_the_methods(shared):
    for table, call in shared_cases(shared):
        result = labtrio.analyze(table, **call)
        html = page(result, pictures(Input(table=table, **call), result)).html()
        assert html.index("<img") < html.index("<table") < html.index("Methods") < html.index("fit &lt;-")
