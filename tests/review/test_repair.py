from itertools import product

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio.benchmarks.critic.cases import Recipe
from labtrio.benchmarks.critic.planning import judge_repair

BY_DAY = pd.DataFrame(
    {"A": np.repeat(["old", "new"], 8), "day": np.repeat(["D1", "D2"], 8), "order": range(1, 17)}
)
ROLES = {"factors": ["A"], "nuisance": ["day"], "order": "order"}


def repair(table, **roles):
    return labtrio.load_skill("repair").execute(roles | {"table": table})


def rank(table, names):
    return np.linalg.matrix_rank(pd.get_dummies(table[names].astype(str)).to_numpy(dtype=float))


@pytest.mark.parametrize(
    "kind", ["batch", "covariate", "curved", "product", "factor", "alias", "hump", "same_order"]
)
def test_plans_pass_and_lose_their_bias(kind):
    result = judge_repair(Recipe(kind=kind, runs=48, strength=0.8, seed=9, repeat=0).model_dump())
    assert result["passed"] and not result["enlarged"]
    assert result["adjusted"] < 1 < result["before"]


def test_a_plan_keeps_its_runs_and_repeats_by_seed():
    table = BY_DAY.assign(sample=[f"s{i}" for i in range(16)])
    result = repair(table, **ROLES)
    assert (pd.crosstab(result.table["A"], result.table["day"]) == 4).all().all()
    assert sorted(zip(result.table["sample"], result.table["A"], strict=True)) == sorted(
        zip(table["sample"], table["A"], strict=True)
    )
    assert result.table.equals(repair(table, **ROLES).table)
    assert not result.table.equals(repair(table, seed=1, **ROLES).table)


def test_subjects_keep_their_traits_and_treatments_their_labels():
    table = pd.DataFrame(
        {"id": range(100, 124), "age": np.linspace(20, 70, 24), "dose": np.repeat([0, 5], 12)}
    )
    table["arm"] = table["dose"].map({0: "placebo", 5: "drug"})
    fixed = repair(table, factors=["dose"], nuisance=["age"]).table
    assert fixed[["id", "age"]].equals(table[["id", "age"]])
    assert ((fixed["dose"] == 0) == (fixed["arm"] == "placebo")).all()
    assert abs(fixed["dose"].corr(fixed["age"])) < 0.05


def test_an_observed_factor_is_not_reassigned():
    table = pd.DataFrame({"age": np.linspace(20, 70, 24), "smoker": np.repeat([0, 1], 12)})
    roles = {"factors": ["smoker"], "nuisance": ["age"], "observed": ["smoker"]}
    assert len(table.merge(repair(table, **roles).table).drop_duplicates()) == 24
    result = repair(table, max_runs=0, **roles)
    assert not result.passes and result.table.equals(table) and "observed" in result.why[0]


def test_a_plan_grows_to_its_power_within_the_limit(alarms):
    small = BY_DAY.iloc[5:11].reset_index(drop=True)
    result = repair(small, effect=1, sd=1, **ROLES)
    assert 34 <= len(result.table) <= 40 and alarms(result.table, effect=1, sd=1, **ROLES) == []
    capped = repair(small, effect=1, sd=1, max_runs=6, **ROLES)
    assert len(capped.table) == 12 and not capped.passes
    assert [each.code for each in capped.remaining] == ["underpowered"] and "6 more runs" in capped.why[0]


def test_a_fraction_grows_until_its_interactions_are_clear():
    table = pd.DataFrame(product([-1, 1], repeat=3), columns=list("ABC")).assign(D=lambda t: t.A * t.B)
    fixed = repair(table, factors=list("ABCD")).table
    pairs = np.column_stack(
        [fixed[a] * fixed[b] for a in "ABCD" for b in "ABCD"] + [fixed[a] for a in "ABCD"]
    )
    assert np.linalg.matrix_rank(pairs) == 11 and len(fixed) <= 16


@pytest.mark.parametrize("response", [None, "y"])
def test_centre_points_grow_into_a_surface(response, alarms):
    table = pd.DataFrame([*product([-1, 1], repeat=2), (0, 0), (0, 0)], columns=["A", "B"]).assign(
        y=[3, 1, 4, 1, 5, 9]
    )
    table = table if response else table.drop(columns="y")
    roles = {"factors": ["A", "B"], "model": "quadratic"}
    fixed = repair(table, response=response, **roles).table
    assert alarms(fixed, **roles) == [] and len(fixed) <= 8


def test_whole_plots_stay_whole(alarms):
    table = pd.DataFrame(
        {"plot": np.arange(32) // 2, "A": np.arange(32) // 16, "B": np.arange(32) % 2, "order": range(32)}
    )
    roles = {"factors": ["A", "B"], "unit": "plot", "hard_to_change": ["A"], "order": "order"}
    fixed = repair(table, **roles).table
    assert alarms(table, **roles) and alarms(fixed, **roles) == []
    assert (fixed.groupby("plot")[["A", "B"]].nunique() == [1, 2]).all().all()


def test_a_missing_control_is_added(alarms):
    roles = ROLES | {"control": {"A": "none"}}
    fixed = repair(BY_DAY, **roles).table
    assert (fixed["A"] == "none").sum() == 8 and alarms(fixed, **roles) == []


def test_finished_runs_get_the_fewest_that_separate(rng):
    table = pd.DataFrame(
        {"A": np.repeat(list("xyz"), 4), "day": np.repeat([1, 2, 3], 4), "y": rng.normal(size=12)}
    )
    result = repair(table, factors=["A"], nuisance=["day"], response="y")
    assert result.passes and result.table[:12].equals(table)
    extra = result.table[12:]
    # A new day costs one run, and each of the two lost comparisons another.
    assert sorted(extra["A"]) == list("xyz") and set(extra["day"]) == {4} and extra["y"].isna().all()
    assert rank(result.table, ["A", "day"]) == 6
    assert len(result.why) == len(result.remaining)


def test_a_new_day_with_one_run_separates_nothing():
    table = pd.DataFrame({"A": list("xxxyyy"), "day": [1, 1, 1, 2, 2, 2], "y": [1, 3, 2, 7, 8, 6]})
    assert repair(table, factors=["A"], nuisance=["day"], response="y").added == 2


def test_an_operator_can_be_had_again(alarms, rng):
    table = BY_DAY.rename(columns={"day": "operator"}).assign(y=rng.normal(size=16))
    roles = {"factors": ["A"], "nuisance": ["operator"]}
    fixed = repair(table, response="y", **roles).table
    assert set(fixed["operator"]) == {"D1", "D2"} and alarms(fixed, **roles) == []
    assert "D3" in set(repair(table, response="y", closed=["operator"], **roles).table["operator"])


def test_a_sound_plan_is_left_as_it_is():
    table = pd.DataFrame({"A": [0, 1, 1, 0, 1, 0, 0, 1]})
    result = repair(table, factors=["A"])
    assert result.passes and not result.actions and result.table.equals(table)
