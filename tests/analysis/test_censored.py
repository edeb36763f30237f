"""`Undetermined`, `<0.5` and `>40` are results, and no skill drops them without a word."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import labtrio
from labtrio.formats.reading.censoring import censored, with_censored_words

CQ = [
    "old,24.1",
    "old,Undetermined",
    "old,24.5",
    "old,Undetermined",
    "new,24.9",
    "new,25.2",
    "new,24.8",
    "new,25.1",
]


@pytest.fixture
def wells(tmp_path):
    (tmp_path / "cq.csv").write_text("\n".join(["primer,Cq", *CQ]))
    return labtrio.read_table(tmp_path / "cq.csv")


@pytest.mark.parametrize("model", ["auto", "main"])
def test_failed_wells_count_against_their_primer(wells, model):
    result = labtrio.analyze(wells, "Cq", model, factors=["primer"])
    assert (result.n, result.dropped, result.method) == (8, [], "censored")
    assert [(each.row, each.side, each.limit) for each in result.censored] == [
        ("line 3", "above", 25.2),
        ("line 5", "above", 25.2),
    ]
    assert result.terms["primer"].p > 0.5 and "line 3: Undetermined" in result.notes[0]


def test_they_survive_sorting_and_filtering(wells):
    for table in (wells.iloc[::-1], wells.iloc[1:], wells.sort_values("Cq").reset_index(drop=True)):
        assert len(labtrio.analyze(table, "Cq", factors=["primer"]).censored) == 2


def test_the_effect_is_that_of_the_censored_likelihood():
    rng, group = np.random.default_rng(0), np.repeat([0, 1], 200)
    y = 1.5 * group + rng.normal(size=400)
    below = y < 0.5

    def deviance(parameters):
        normal = stats.norm(parameters[0] + parameters[1] * group, np.exp(parameters[2]))
        return -np.where(below, normal.logcdf(0.5), normal.logpdf(y)).sum()

    best = optimize.minimize(deviance, [0, 1, 0])
    cells = np.where(below, "<0.5", y.astype(object))
    effect = labtrio.analyze({"A": group, "y": cells}, "y", factors=["A"]).terms["A"].effect
    assert effect.value == pytest.approx(best.x[1], rel=0.005)
    assert effect.high - effect.low == pytest.approx(2 * 1.96 * best.hess_inv[1, 1] ** 0.5, rel=0.05)


def test_a_group_that_is_censored_whole_has_a_test_and_a_least_effect():
    table = {"A": list("aaaabbbb"), "y": [20.1, 20.6, 19.7, 20.4, *[">40"] * 4]}
    result = labtrio.analyze(table, "y", factors=["A"])
    term = result.terms["A"]
    assert term.p < 0.001 and term.effect is None and term.estimate == pytest.approx(19.8)
    assert "+19.8 or more" in result.answer[0]


@pytest.mark.parametrize(
    ("cells", "limit"),
    [
        (["2,5", "<0,5", "3,1", "4,2"], 0.5),
        (["2,5", "<1,500", "3,1", "4,2"], 1.5),
        (["900,5", ">1.500", "1100,2", "1320,7"], 1500),
        (["2,75", "<1,250", "<1,250", "<1,250"], 1.25),
        (["900.5", ">1,500", "1100.2", "1320.7"], 1500),
    ],
)
def test_a_limit_follows_its_columns_decimal_mark(tmp_path, cells, limit):
    (tmp_path / "t.csv").write_text(
        "\n".join(["A;y", *(f"{a};{y}" for a, y in zip("aabb", cells, strict=True))])
    )
    assert labtrio.analyze(tmp_path / "t.csv", "y", factors=["A"]).censored[0].limit == limit
    assert censored(with_censored_words(labtrio.read_table(tmp_path / "t.csv"))["y"][1]).limit == limit


def test_not_detected_beside_detected_is_an_outcome():
    table = {"A": list("ab") * 6, "y": ["detected", "not detected"] * 5 + ["not detected", "detected"]}
    assert labtrio.analyze(table, "y", factors=["A"]).method == "logistic"


def test_review_clean_and_describe_name_them(wells):
    inputs = {"table": wells, "response": "Cq", "factors": ["primer"]}
    review, clean, describe = (
        labtrio.load_skill(name).execute(inputs) for name in ("review", "clean", "describe")
    )
    assert review.runs == 8 and {each.code for each in review.findings} == {"censored", "power"}
    assert not clean.problems and not clean.missing and "line 3: Undetermined" in clean.notes[0]
    assert describe.groups["primer"]["old"].n == 4 and describe.columns["Cq"].missing == 0
    assert "line 3: Undetermined" in describe.notes[0]


@pytest.mark.parametrize(
    ("skill", "inputs"),
    [
        ("compare", {"metric": "Cq", "by": "primer"}),
        ("power", {"response": "Cq", "factors": ["primer"]}),
        ("survival", {"time": "Cq", "event": "primer", "event_value": "new"}),
        ("clean", {"response": "Cq", "factors": ["primer"], "impute": "median"}),
        ("analyze", {"response": "Cq", "factors": ["primer"], "method": "welch"}),
    ],
)
def test_what_cannot_use_them_refuses(wells, skill, inputs):
    with pytest.raises(labtrio.LabtrioError, match=r"known only by a limit \(line 3: Undetermined"):
        labtrio.load_skill(skill).execute(inputs | {"table": wells})


def test_pairs_stay_paired():
    rng, subject = np.random.default_rng(3), np.repeat(range(12), 2)
    y = 3 * rng.normal(size=12)[subject] + np.tile([0, 1], 12) + rng.normal(0, 0.3, 24)
    table = pd.DataFrame({"U": subject, "A": [0, 1] * 12, "y": np.where(y < -2, "<-2", y.astype(object))})
    term = labtrio.analyze(table, "y", factors=["A"], unit="U").terms["A"]
    assert term.df_error == 11 and term.p < 0.01 and term.effect.low < 1 < term.effect.high


@pytest.mark.parametrize("seed", range(3))
def test_skewed_amounts_below_a_limit_are_not_taken_to_be_negative(seed):
    group = np.repeat([0, 1], 25)
    y = np.random.default_rng(seed).lognormal(2 + 3 * group, 0.8)
    table = {"A": group, "y": np.where(y < 10, "<10", y.astype(object))}
    result = labtrio.analyze(table, "y", factors=["A"])
    truth = [stats.gmean(y[:25]), stats.gmean(y[25:])]
    assert result.transform == "log"
    assert [mean.value for mean in result.means["A"].values()] == pytest.approx(truth, abs=2)
    assert result.terms["A"].effect.value == pytest.approx(truth[1] - truth[0], abs=2)


def test_a_group_with_censored_results_has_only_a_bound_for_its_mean():
    table = {
        "primer": ["old"] * 4 + ["new"] * 4,
        "Cq": [24.1, "Undetermined", 24.5, "Undetermined", 24.9, 25.2, 24.8, 25.1],
    }
    described = labtrio.load_skill("describe").execute(
        {"table": table, "response": "Cq", "factors": ["primer"]}
    )
    analysed = labtrio.analyze(table, "Cq", factors=["primer"])
    for result in (described, analysed):
        old, new = (result.groups["primer"][name] for name in ("old", "new"))
        assert (old.censored, old.mean, old.median, old.min, old.shown_mean) == (
            2,
            None,
            None,
            24.1,
            "≥ 24.75",
        )
        assert (new.censored, new.mean) == (0, pytest.approx(25))
    assert described.columns["Cq"].summary == analysed.summary
    assert "may lie far above 25.2" in analysed.answer[-1]
