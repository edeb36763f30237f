"""What a row is never changes: a repair moves only what can be assigned."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import labtrio


def repair(table, **roles):
    return labtrio.load_skill("repair").execute(roles | {"table": table})


def rows_of(table, names):
    return sorted(map(tuple, table[names].astype(str).to_numpy()))


def cohort(rng, trait):
    """Samples of subjects, of which each kind has a plate of its own."""
    subjects, visits = 4 * rng.integers(1, 5), rng.integers(2, 4)
    table = pd.DataFrame(product(range(subjects), range(visits)), columns=["subject_id", "visit"])
    second_half = table["subject_id"] >= subjects / 2
    table[trait] = np.where(second_half, "kind B", "kind A")
    table["age"] = rng.integers(20, 80, subjects)[table["subject_id"]]
    table["plate"] = 1 + second_half
    table["subject_id"] = "P" + table["subject_id"].astype(str)
    table.insert(0, "sample_id", [f"S{row}" for row in range(len(table))])
    return table


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("given", ["all", "observed", "factors", "none"])
def test_samples_keep_everything_but_their_plate(seed, given):
    trait = ["diagnosis", "group", "habitat", "诊断"][seed % 4]
    table = cohort(np.random.default_rng(seed), trait)
    roles = {"factors": [trait, "visit"], "unit": "subject_id", "nuisance": ["plate"]}
    choices = {"all": roles, "observed": roles | {"observed": [trait]}, "factors": {"factors": [trait]}}
    result = repair(table, seed=seed, max_runs=0, **choices.get(given, {}))
    assert result.table.drop(columns="plate").equals(table.drop(columns="plate"))
    assert sorted(result.table["plate"]) == sorted(table["plate"])
    assert (pd.crosstab(result.table[trait], result.table["plate"]) > 0).all(axis=None)


@pytest.mark.parametrize("factor", ["smoker", "habitat"])
def test_a_subjects_factor_is_not_dealt_against_its_age_unless_it_is_assigned(factor):
    table = pd.DataFrame(
        {"patient": range(101, 125), "age": np.linspace(20, 70, 24), factor: np.repeat([0, 1], 12)}
    )
    roles = {"factors": [factor], "nuisance": ["age"], "max_runs": 0}
    refused = repair(table, **roles)
    assert refused.table.equals(table) and not refused.passes and "name it as assigned" in refused.why[0]
    dealt = repair(table, assigned=[factor], **roles)
    assert dealt.passes and dealt.table[["patient", "age"]].equals(table[["patient", "age"]])


def test_a_treatment_is_dealt_again_where_it_follows_a_trait():
    table = pd.DataFrame({"mouse": [f"m{n}" for n in range(16)], "sex": np.repeat(["F", "M"], 8)})
    table["drug"] = np.repeat(["vehicle", "X"], 8)
    fixed = repair(table, factors=["sex", "drug"]).table
    assert fixed[["mouse", "sex"]].equals(table[["mouse", "sex"]])
    assert (pd.crosstab(fixed["sex"], fixed["drug"]) == 4).all(axis=None)


def sorted_plan(rng):
    paints, metals, copies = rng.integers(2, 5), rng.integers(2, 4), rng.integers(2, 5)
    rows = product("pqrs"[:paints], "xyz"[:metals], range(1, copies + 1))
    table = pd.DataFrame(rows, columns=["paint", "metal", "replicate"])
    table.insert(0, "run", range(1, len(table) + 1))
    return table


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("roles", [{"factors": ["paint", "metal"], "order": "run"}, {}])
@pytest.mark.parametrize("power", [{}, {"effect": 0.8, "sd": 1}])
def test_each_treatment_keeps_each_replicate_once(seed, roles, power):
    table = sorted_plan(np.random.default_rng(seed))
    result = repair(table, seed=seed, **roles, **power)
    assert result.passes and result.actions and result.added >= bool(power)
    assert result.table["run"].tolist() == list(range(1, len(result.table) + 1))
    replicates = result.table.groupby(["paint", "metal"])["replicate"].agg(lambda cells: tuple(sorted(cells)))
    assert set(replicates) == {tuple(range(1, len(result.table) // len(replicates) + 1))}


@pytest.mark.parametrize(("levels", "runs"), [((3, 2), 30), ((5, 3), 60), ((3, 3, 2), 36)])
def test_a_balanced_plan_grows_by_whole_replicates(levels, runs):
    table = pd.DataFrame(product(*("abcde"[:count] for count in levels))).add_prefix("x")
    fixed = repair(table, factors=list(table), effect=1.5, sd=1).table
    assert len(fixed) == runs and fixed.value_counts().nunique() == 1
    capped = repair(table, factors=list(table), effect=0.5, sd=1, max_runs=len(table) + 2).table
    assert len(capped) == 2 * len(table)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("roles", [{"factors": ["paint", "metal"], "order": "run"}, {}])
def test_the_users_wells_stay_with_their_rows_or_are_all_still_used(seed, roles):
    table = sorted_plan(np.random.default_rng(seed))
    table["well"] = [
        f"{'ABCDEFGH'[row % 8]}{row // 8 + 1}" for row in np.random.default_rng(seed).permutation(len(table))
    ]
    names = ["paint", "metal", "replicate", "well"]
    assert rows_of(repair(table, **roles).table, names) == rows_of(table, names)
    grown = repair(table, effect=0.9, sd=1, **roles).table["well"].dropna()
    assert grown.is_unique and set(grown) >= set(table["well"])


def test_no_well_is_taken_twice_when_rows_change_plates():
    table = pd.DataFrame(product([1, 2], [f"A{n}" for n in range(1, 9)]), columns=["plate", "well"])
    table["coat"] = np.repeat(["old", "new"], 8)
    fixed = repair(table, factors=["coat"], nuisance=["plate"]).table
    assert rows_of(fixed, ["plate", "well"]) == rows_of(table, ["plate", "well"])
    assert (pd.crosstab(fixed["coat"], fixed["plate"]) == 4).all(axis=None)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_every_blend_of_a_repair_is_one_of_the_tables(seed, finished, named):
    rng, parts = np.random.default_rng(seed), ["resin", "filler", "solvent"]
    table = pd.DataFrame(np.tile(20.0 * rng.multinomial(5, [1 / 3] * 3, 8), (2, 1)), columns=parts)
    table += (table > 0) * rng.normal(0, 0.2 * (seed % 2), table.shape).round(1)
    table = table.sort_values("resin", ignore_index=True).assign(temp=np.repeat([60, 80], 8))
    table["day"] = np.repeat(["Mon", "Tue"], 8)
    roles = {"factors": [*parts, "temp"], "nuisance": ["day"]} if named else {}
    if finished:
        table, roles = table.assign(y=rng.normal(size=16)), roles | {"response": "y"}
    result = repair(table, seed=seed, max_runs=200, **roles)
    assert result.actions and all(each.severity != "blocker" for each in result.remaining)
    assert set(rows_of(result.table, parts)) == set(rows_of(table, parts))


def test_a_tie_to_a_column_of_unknown_meaning_is_left_to_the_user():
    table = pd.DataFrame({"temp": [60, 80] * 4, "catalyst": ["A", "B"] * 4})
    result = repair(table, factors=["temp"])
    assert result.table.equals(table) and not result.passes and "catalyst has no role" in result.why[0]


def test_censored_results_are_written_back_as_they_were(tmp_path):
    rows = ["old,1,24.1", "old,1,Undetermined", "old,1,24.4", "new,2,25.0", "new,2,>40", "new,2,25.2"]
    (tmp_path / "t.csv").write_text("\n".join(["primer,day,Cq", *rows]))
    result = repair(tmp_path / "t.csv", factors=["primer"], nuisance=["day"], response="Cq")
    assert result.added and result.table["Cq"][:6].tolist() == [24.1, "Undetermined", 24.4, 25, ">40", 25.2]


@pytest.mark.parametrize("names", [[f"Z{n}" for n in range(12)], range(1, 13), np.arange(12) * 7919 + 10**6])
def test_names_in_any_language_protect_their_rows(names):
    table = pd.DataFrame(
        {"Probe": names, "Befund": np.repeat(["krank", "gesund"], 6), "Platte": np.repeat([1, 2], 6)}
    )
    roles = {"factors": ["Befund"], "nuisance": ["Platte"], "max_runs": 0}
    refused = repair(table, **roles)
    assert refused.table.equals(table) and "name that as closed" in refused.why[0]
    moved = repair(table, closed=["Platte"], **roles)
    assert moved.passes and rows_of(moved.table, ["Probe", "Befund"]) == rows_of(table, ["Probe", "Befund"])


def test_results_that_nobody_named_keep_their_settings():
    table = pd.DataFrame(
        {"temp": [60, 80] * 4, "time": [1, 2] * 4, "yield": [51, 72, 50, 75, 49, 71, 53, 74]}
    )
    result = repair(table, factors=["temp", "time"])
    assert result.table.equals(table) and "name it as the response" in result.why[0]
