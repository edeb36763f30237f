"""Kinds of table on which a newcomer's first call once gave a wrong or a baffling answer."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio
from labtrio.domain.study.guessing import guess_roles
from labtrio.schema.base import Interval


@pytest.fixture
def random():
    return np.random.default_rng(3)


def crossed(copies, **levels):
    return pd.DataFrame(list(product(*levels.values())) * copies, columns=list(levels))


def test_on_logs_an_interaction_is_between_two_geometric_means(random):
    table = crossed(4, A=[0, 1], B=[0, 1])
    logs = 2 * table.A + 2 * table.B - 0.6 * table.A * table.B + 0.1 * random.normal(size=16)
    term = labtrio.analyze(table.assign(y=np.exp(logs)), "y", factors=["A", "B"], transform="log").terms[
        "A:B"
    ]
    unlike, alike = np.exp(logs.groupby(table.A == table.B).mean())
    assert term.ratio.value == pytest.approx(alike / unlike) and term.ratio.high < 1
    assert term.effect.value == pytest.approx(alike - unlike) and term.effect.high < 0


@pytest.mark.parametrize("roles", [{"transform": "log"}, {"kind": "count"}])
def test_every_effect_points_the_way_of_its_ratio(random, roles):
    table = crossed(2, A=[0, 1], B=["a", "b", "c"], x=[0.5, 1, 1.5])
    for _ in range(10):
        cells = random.normal(3, 1, (2, 3, 3))[table.A, pd.factorize(table.B)[0], pd.factorize(table.x)[0]]
        results = table.assign(y=random.poisson(np.exp(cells)) + 1)
        result = labtrio.analyze(results, "y", "quadratic", factors=list(table), **roles)
        terms = [term for term in result.terms.values() if term.estimable]
        assert len(terms) == 7 and all((term.effect.value > 0) == (term.ratio.value > 1) for term in terms)


def test_a_blank_of_zeros_does_not_shrink_the_other_groups_scatter(random):
    table = pd.DataFrame({"A": np.repeat(["a", "b", "blank"], [4, 4, 8])})
    table["y"] = [20, 24, 17, 22, 27, 22, 30, 25, *[0] * 8]
    result = labtrio.analyze(table, "y", factors=["A"], kind="count")
    means = table.y[:8].groupby(table.A).transform("mean")
    dispersion = ((table.y[:8] - means) ** 2 / means).sum() / 6
    assert result.terms["A"].df_error == 6
    assert f"The variance is {dispersion:.3g} times" in " ".join(result.notes)


def test_numbered_diets_are_categories_to_every_skill_and_doses_are_not(random):
    table = crossed(5, diet=[1, 2, 3, 4]).assign(y=random.normal(size=20))
    result = labtrio.analyze(table, "y", "main", factors=["diet"])
    assert result.terms["diet"].p == pytest.approx(
        stats.f_oneway(*(y for _, y in table.groupby("diet").y))[1]
    )
    assert "The numbers of diet are taken to be labels." in result.notes
    assert labtrio.power(table, effect=1, sd=1, factors=["diet"]).terms["diet"].df == 3
    for name in ("dose", "diet (g)"):
        assert labtrio.analyze(table.rename(columns={"diet": name}), "y", factors=[name]).terms[name].df == 1


def test_a_sharp_peak_gets_no_parabolas_optimum(random):
    hours = np.sort(random.uniform(0, 24, 90))
    noise = 0.3 * random.normal(size=90)
    peaked = {"hours": hours, "y": 10 * (np.exp(-hours / 6) - np.exp(-hours)) + noise - 1}
    answer = " ".join(labtrio.analyze(peaked, "y", factors=["hours"]).answer)
    assert "do not follow a parabola in hours" in answer and "surface" not in answer
    smooth = labtrio.analyze({"hours": hours, "y": noise - (hours / 6 - 2) ** 2}, "y", factors=["hours"])
    assert smooth.answer[0].startswith("The fitted surface has a maximum")


def test_an_effect_that_varies_between_subjects_is_no_lack_of_fit(random):
    table = crossed(4, subject=range(8), A=[0, 1])
    y = 3 * random.normal(size=(8, 2))[table.subject, table.A] + random.normal(size=64)
    result = labtrio.analyze(table.assign(y=y), "y", factors=["A"], unit="subject")
    assert "subject:A" in result.variances and result.lack_of_fit is None


def test_ratings_and_scores_are_not_counts(random):
    table = crossed(30, A=["a", "b"])
    table = table.assign(sure=random.integers(1, 7, 60), y=random.poisson(4, 60), score=random.poisson(4, 60))
    kinds = [labtrio.analyze(table, name, factors=["A"]).kind for name in ("sure", "score", "y")]
    assert kinds == ["measurement", "measurement", "count"]


def test_welchs_df_are_bell_and_mccaffreys_where_a_few_rows_pull_hard(random):
    """Each row has a twin, so that the working variances are all 1 and the df have a closed form."""
    x = np.repeat([0, 0.1, 0.2, 0.3, 0.5, 5], 2)
    result = labtrio.analyze(
        {"x": x, "y": x + np.tile([-1, 1], 6)}, "y", "main", factors=["x"], method="welch"
    )
    matrix = np.column_stack([np.ones(12), x])
    residual = np.eye(12) - matrix @ np.linalg.pinv(matrix)
    variances = np.diag(1 / residual.diagonal())
    root = residual * np.sqrt(variances.diagonal()) * np.linalg.pinv(matrix)[1] / np.sqrt(residual.diagonal())
    sizes = np.linalg.eigvalsh(root.T @ root)
    assert result.terms["x"].df_error == pytest.approx(sizes.sum() ** 2 / (sizes**2).sum())


def test_an_interval_that_excludes_zero_is_not_rounded_down_to_it():
    assert str(Interval(value=3835, low=418, high=35177)) == "3800 (95% interval 420 to 35000)"
    assert str(Interval(value=428.7, low=63.4, high=2896)) == "430 (95% interval 63 to 2900)"


def test_matched_sets_are_named(random):
    table = crossed(1, pair=range(20), y=[0, 1]).assign(A=random.integers(0, 2, 40))
    notes = labtrio.analyze(table, "y", factors=["A"], nuisance=["pair"]).notes
    assert any(note.startswith("Each pair has exactly one case") for note in notes)


def test_the_questions_suit_the_response(random):
    table = crossed(10, A=["a", "b"]).assign(years=random.integers(1, 30, 20))
    pay = labtrio.analyze(table.assign(pay=random.integers(30_000, 90_000, 20)), "pay", factors=["A"])
    assert not pay.questions
    deaths = table.drop(columns="years").assign(n_dead=random.poisson(4, 20), n_alive=random.poisson(9, 20))
    [question] = labtrio.analyze(deaths, "n_dead", factors=["A"]).questions
    assert question.startswith("Do n_dead and n_alive count the two outcomes")


def test_a_duplicate_beside_a_larger_group_is_named():
    table = {"A": list("aabbbbbb"), "y": [9.1, 9.3, 5.0, 5.2, 4.7, 5.1, 4.9, 5.3]}
    assert any(
        note.startswith("Two runs at A = a") for note in labtrio.analyze(table, "y", factors=["A"]).notes
    )


def test_without_factors_the_likely_ones_are_named(random):
    table = crossed(5, spray=["a", "b"]).assign(y=random.normal(size=10))
    for call in (lambda: labtrio.analyze(table, "y"), lambda: labtrio.power(table, response="y")):
        with pytest.raises(labtrio.LabtrioError, match="the columns suggest spray"):
            call()


def test_columns_about_the_results_are_not_guessed_to_be_factors(random):
    table = crossed(10, heat=[150, 170])
    times = table.assign(time=random.exponential(size=20), cens=[0, 1, 1, 1] * 5, size=random.normal(size=20))
    assert guess_roles(times, {}) == {"response": "time", "factors": ["heat"]}
    tallies = crossed(1, deck=list("abc"), survived=["no", "yes"]).assign(freq=[5, 9, 14, 2, 30, 7])
    assumed = labtrio.review(tallies).assumed
    assert assumed == {"response": "survived", "factors": ["deck"], "frequency": "freq"}


def test_a_group_is_no_mere_label_of_columns_that_never_repeat(random):
    table = crossed(20, group=list("abc")).assign(y=random.normal(size=60))
    table[["u", "v", "w"]] = random.integers(0, 12, (60, 3))
    assert "group" in guess_roles(table, {})["factors"]
