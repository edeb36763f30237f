"""Samples dealt to batches, judged by scipy's own measures of association and by what is possible at best."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio
from labtrio import LabtrioError


def cohort(n, seed=0):
    """Listed cases first, and the cases are older."""
    rng = np.random.default_rng(seed)
    sick = np.arange(n) < 0.4 * n
    return pd.DataFrame(
        {
            "sample": [f"S{row:04}" for row in range(n)],
            "diagnosis": np.where(sick, "case", "control"),
            "sex": rng.choice(["F", "M"], n),
            "site": rng.choice(list("abcde"), n, p=[0.4, 0.3, 0.15, 0.1, 0.05]),
            "age": rng.normal(50 + 10 * sick, 10).round(),
            "crp": rng.lognormal(sick, 1).round(2),
        }
    )


def imbalance(cells, batches):
    if cells.dtype.kind not in "if":
        return stats.contingency.association(pd.crosstab(cells.fillna("gap"), batches).to_numpy()) ** 2
    groups = [group.dropna() for _, group in cells.groupby(batches)]
    between = stats.f_oneway(*groups).statistic * (len(groups) - 1)
    return between / (between + cells.count() - len(groups))


def spread(table, column):
    """The most by which two batches differ in their count of any category."""
    counts = pd.crosstab(table[column], table["batch"])
    return (counts.max(axis=1) - counts.min(axis=1)).max()


def test_categories_are_as_even_as_whole_samples_allow_and_numbers_nearly_equal():
    samples = cohort(240)
    result = labtrio.allocate(samples, batches=10)
    table = result.table
    pd.testing.assert_frame_equal(table.drop(columns="batch"), samples)
    assert table["batch"].value_counts().sort_index().to_dict() == dict.fromkeys(range(1, 11), 24)
    assert [spread(table, name) for name in ("diagnosis", "sex", "site")] == [1, 1, 1]
    assert imbalance(table["age"], table["batch"]) < 0.01 * 9 / 239
    assert result.notes == ["Not balanced, as names, notes or constants: sample."]


def test_the_figures_are_those_of_scipy_and_of_random_deals():
    samples = cohort(90)
    samples.loc[::7, "age"], samples.loc[::9, "site"] = np.nan, None
    result = labtrio.allocate(samples, batches=3, balance=["site", "age"])
    listed, rng = np.repeat([1, 2, 3], 30), np.random.default_rng(0)
    for each in result.balance:
        cells = samples[each.column]
        assert each.before == pytest.approx(imbalance(cells, listed), abs=1e-9)
        assert each.after == pytest.approx(imbalance(cells, result.table["batch"]), abs=1e-9)
        at_random = np.mean([imbalance(cells, rng.permutation(listed)) for _ in range(200)])
        assert each.by_chance == pytest.approx(at_random, rel=0.2)
    assert result.after == pytest.approx(np.mean([each.after for each in result.balance]))
    assert spread(result.table.assign(gap=samples["age"].isna()), "gap") <= 1


def test_a_small_deal_is_the_best_of_all():
    samples = cohort(12)[["age", "crp"]]
    scaled = ((samples - samples.mean()) / samples.std() / np.sqrt(11)).to_numpy()
    halves = itertools.combinations(range(12), 6)
    best = min((scaled[list(half)].sum(axis=0) ** 2 / 3).mean() for half in halves)
    assert labtrio.allocate(samples, batches=2).after <= 1.01 * best


def test_spreads_and_combinations_are_evener_than_by_chance():
    table = labtrio.allocate(cohort(400), batches=8).table
    assert imbalance((table["age"] - table["age"].mean()).abs(), table["batch"]) < 0.5 * 7 / 399
    assert spread(table.assign(both=table["diagnosis"] + table["sex"]), "both") <= 2


def test_uneven_batches_are_filled_in_proportion():
    table = labtrio.allocate(cohort(100), batches=[60, 30, 10, 100]).table
    assert pd.crosstab(table["diagnosis"], table["batch"]).values.tolist() == [[12, 6, 2, 20], [18, 9, 3, 30]]


@pytest.mark.parametrize("seed", range(3))
def test_subjects_stay_together_and_fill_the_batches_exactly(seed):
    subjects = cohort(70, seed).rename(columns={"sample": "subject"})
    visits = np.random.default_rng(seed).integers(1, 7, 70)
    samples = subjects.loc[subjects.index.repeat(visits)].iloc[:200]
    result = labtrio.allocate(samples, batches=4, batch_size=50, together="subject", seed=seed)
    assert result.table.groupby("subject")["batch"].nunique().max() == 1
    assert result.sizes == [50] * 4
    assert result.after < 0.25 * result.by_chance


def test_two_columns_link_samples_and_a_gap_links_none():
    samples = pd.DataFrame(
        {"family": ["a", "a", "b", "b", None, None, None, None], "tube": [1, 2, 2, 3, 4, 5, 6, 7]}
    )
    batches = labtrio.allocate(samples, batches=[4, 2, 2], together=["family", "tube"]).table["batch"]
    assert batches[:4].tolist() == [1] * 4 and sorted(batches[4:]) == [2, 2, 3, 3]


def test_batches_are_added_until_the_groups_fit():
    samples = pd.DataFrame({"litter": np.repeat(list("abcde"), 6)})
    assert labtrio.allocate(samples, batch_size=10, together="litter").sizes == [6] * 5
    with pytest.raises(LabtrioError, match="no way was found to fit the groups"):
        labtrio.allocate(samples, batches=3, batch_size=10, together="litter")


def test_a_trait_that_cannot_be_spread_is_named():
    samples = pd.DataFrame({"cage": np.repeat(list("abc"), 6), "diet": np.repeat(["fat", "lean", "lean"], 6)})
    assert "still differ in diet" in labtrio.allocate(samples, batches=3, together="cage").notes[0]


def test_wells_avoid_the_reserved_ones_and_go_with_no_trait():
    table = labtrio.allocate(cohort(250), plate=96, reserved=["column 12", "A1:B1", "h11"]).table
    assert table["batch"].max() == 3 and not table.duplicated(["batch", "well"]).any()
    rows, columns = table["well"].str[0], table["well"].str[1:].astype(int)
    assert columns.max() == 11 and {"A1", "B1", "H11"}.isdisjoint(table["well"])
    rim = rows.isin(["A", "H"]) | (columns == 1)
    for _, plate in table.groupby("batch"):
        sick = (plate["diagnosis"] == "case").astype(float)
        for trait, place in itertools.product([sick, plate["age"]], [rim, columns, rows.map(ord)]):
            assert abs(trait.corr(place.astype(float))) < 0.04  # by chance, about 0.11
        assert np.ptp(sick.groupby(rows).mean()) < 0.21


def test_a_seed_repeats_and_another_deals_anew():
    first, again, other = (
        labtrio.allocate(cohort(96), batches=4, plate=96, seed=seed).table for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first, again)
    assert (first["batch"] == other["batch"]).mean() < 0.5


def test_the_tables_own_batches_are_kept_and_compared_with():
    samples = cohort(40).assign(
        batch=lambda table: table["diagnosis"].map({"case": "May", "control": "June"})
    )
    result = labtrio.allocate(samples, batches=2)
    assert result.table["old batch"].equals(samples["batch"])
    assert (result.balance[0].before, result.balance[0].after) == (1, 0)
    assert "own column 'batch'" in result.summary and "100% of the variation in diagnosis" in result.summary


def test_every_kind_of_column_is_taken():
    n = 24
    samples = pd.DataFrame(
        {
            "drawn": pd.date_range("2026-01-01", periods=n),
            "smoker": [True, False] * (n // 2),
            "level": [*np.linspace(1, 9, n - 2), "<0.5", "<0.5"],
            "huge": np.linspace(-1e300, 1e300, n),
            "stage": pd.Categorical([1, 2, 3] * (n // 3)),
            "count": pd.array([*np.random.default_rng(0).permutation(n - 1), None], dtype="Int64"),
            "same": 1.0,
            "nothing": None,
        }
    )
    result = labtrio.allocate(samples, batches=2, balance=list(samples), plate=96)
    assert max(each.after for each in result.balance) < 0.002
    assert json.loads(result.model_dump_json())["table"][-1]["level"] == "<0.5"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "say how many batches"),
        ({"batches": 0}, "greater than 0"),
        ({"batches": []}, "do not fit 0 batches"),
        ({"batches": 201}, "200 samples cannot fill 201 batches"),
        ({"batches": 2, "plate": 96}, "200 samples do not fit 2 batches with 192 places"),
        ({"batches": [100, 100], "plate": 96}, "a batch of 100 is more than the 96 places"),
        ({"plate": 96, "together": "diagnosis"}, "120 samples must stay together, and a batch takes 96"),
        ({"batches": 2, "balance": ["agee"]}, "did you mean 'age'"),
        ({"batches": 2, "balance": ["site"], "together": "site"}, "cannot both stay together and be spread"),
        ({"batches": 2, "reserved": "A1"}, "reserved wells need a plate"),
        ({"plate": 96, "reserved": "I1"}, "'I1' is not on a plate of 96 wells"),
        ({"plate": 96, "reserved": "A1:H12"}, "every well is reserved"),
    ],
)
def test_what_cannot_be_done_is_refused(options, cause):
    with pytest.raises(LabtrioError, match=cause):
        labtrio.allocate(cohort(200), **options)


def test_the_command_changes_no_cell_and_draws_the_balance(command, tmp_path):
    rows = ["007,1.10,45,NA,2.9%,31.01.2026", "008,1.1,,n.d.,3%,01.02.2026", "009,2.50,50,Undetermined,4%,"]
    rows.append("010,1e3,55,21.5,5%,02.02.2026")
    (tmp_path / "samples.csv").write_text("\n".join(["id,lot,age,Cq,fat,drawn", *rows]))
    result = command(
        "allocate", "samples.csv", "--batches", "3,1", "--out", "dealt.csv", "--report", "a.html"
    )
    assert "Dealt 4 samples to 2 batches of 1 to 3" in result.stdout
    written = (tmp_path / "dealt.csv").read_text().splitlines()
    assert [line.rsplit(",", 1)[0] for line in written[1:]] == rows
    assert "data:image/svg+xml" in (tmp_path / "a.html").read_text()


def test_a_repair_deals_a_sample_sheet_evenly_in_every_trait():
    sheet = cohort(120).assign(plate=np.repeat(["P1", "P2", "P3"], [48, 48, 24]))
    sheet["well"] = [f"{'ABCDEFGH'[n % 8]}{n // 8 + 1}" for n in sheet.groupby("plate").cumcount()]
    repair = labtrio.load_skill("repair").execute(
        {"table": sheet, "factors": ["diagnosis"], "nuisance": ["plate"]}
    )
    table = repair.table
    assert not any("plate" in each.columns for each in repair.remaining)
    assert not table.duplicated(["plate", "well"]).any()
    pd.testing.assert_frame_equal(table.iloc[:, :6], sheet.iloc[:, :6])
    assert (
        table["plate"]
        .value_counts()
        .equals(sheet["plate"].value_counts().loc[table["plate"].value_counts().index])
    )
    for name in ("diagnosis", "sex", "age", "crp"):
        assert imbalance(table[name], table["plate"]) < 0.1 * 2 / 119
    assert "plate accounted for 100% of the variation in diagnosis" in " ".join(repair.actions)
