"""`review`, `analyze` and `power` read a table alike, and look at the columns that have no role."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import labtrio


def random_study(rng):
    """A small table with blocks, units and gaps in its design, which often cannot carry its model."""
    n = int(rng.integers(6, 25))
    table, roles = pd.DataFrame({"y": rng.normal(size=n)}), {"factors": [], "nuisance": []}
    units = np.arange(n) // rng.integers(2, 4)
    for name in "ABC"[: rng.integers(1, 4)]:
        codes = rng.integers(rng.integers(2, 4), size=n)
        codes = codes[units] if rng.random() < 0.3 else codes
        table[name] = codes * 10.0 if rng.random() < 0.5 else np.array(list("uvw"))[codes]
        roles["factors"].append(name)
    if rng.random() < 0.2:
        table[["P", "Q", "R"]] = 25 * rng.multinomial(4, [1 / 3] * 3, n)
        roles["factors"] += list("PQR")
    nuisance = {
        "day": pd.factorize(table["A"])[0] * 2 + (rng.random(n) < 0.2) + rng.choice([1, 40]),
        "operator": rng.choice(["Ann", "Bo", "Cy"], n),
        "age": rng.normal(50, 9, n),
        "well": [f"A{row}" for row in range(n)],
    }
    for name, cells in nuisance.items():
        if rng.random() < 0.3:
            table[name] = cells
            roles["nuisance"].append(name)
    if rng.random() < 0.4:
        table["subject"] = units
        roles |= {"unit": "subject"} if rng.random() < 0.7 else {}
    return table, roles | {"model": rng.choice(["main", "interactions", "quadratic", "full"]).item()}


def is_beyond(term):
    return not term.estimable or "df are tested" in term.note


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]
)
def test_review_blocks_exactly_what_analyze_cannot_estimate(seed):
    rng, outcomes = np.random.default_rng(seed), set()
    for _ in range(60):
        table, roles = random_study(rng)
        terms = {n: t for n, t in labtrio.analyze(table, "y", **roles).terms.items() if t.role == "factor"}
        blockers = {
            each.code for each in labtrio.review(table, "y", **roles).findings if each.severity == "blocker"
        }
        beyond = any(map(is_beyond, terms.values()))
        assert bool(blockers - {"no_error_df"}) == beyond, (table, roles)
        if "no_error_df" in blockers:
            assert any(term.p is None for term in terms.values()), (table, roles)
        for name, term in labtrio.power(table, 1, 1, **roles).terms.items():
            assert term.df == terms[name].df, (table, roles)
            assert bool(term.df_error) == bool(terms[name].df_error) or not term.df, (table, roles)
            if term.df and term.stratum == "rows":  # with units, the df follow the estimated variances
                assert term.df_error == pytest.approx(terms[name].df_error), (table, roles)
        outcomes.add(beyond)
    assert outcomes == {True, False}


@pytest.mark.parametrize("first_day", [1, 17])
def test_unevenly_filled_days_are_blocks_for_every_skill(first_day):
    table = pd.DataFrame(
        {"coat": list("ooonnnon"), "day": [0, 0, 0, 1, 1, 1, 2, 3], "y": [1, 3, 2, 9, 8, 7, 2, 9]}
    )
    table["day"] += first_day
    roles = {"factors": ["coat"], "nuisance": ["day"]}
    assert labtrio.review(table, "y", **roles).blocked
    assert "coat" in labtrio.analyze(table, "y", **roles).not_estimable
    assert labtrio.power(table, 1, 1, **roles).terms["coat"].power is None
    as_a_line = {"factors": ["coat"], "covariates": ["day"]}
    assert not labtrio.review(table, "y", **as_a_line).blocked
    assert not labtrio.analyze(table, "y", **as_a_line).not_estimable


def test_a_curve_through_two_levels_is_blocked(alarms):
    table = {"temp": [60, 80] * 4, "y": [1, 5, 2, 6, 1, 7, 3, 5]}
    assert alarms(table, response="y", factors=["temp"], model="quadratic") == [
        ("aliased", "blocker", ["temp"])
    ]


@pytest.fixture
def runs(rng):
    table = pd.DataFrame(list(product([60, 80], "uv")) * 6, columns=["temp", "resin"])
    return table.assign(y=table["temp"] / 5 + rng.normal(size=24))


@pytest.mark.parametrize(
    ("name", "values"),
    [("catalyst", ["A", "B"]), ("pressure", [1.5, 3.0]), ("batch", [7, 8]), ("催化剂", ["甲", "乙"])],
)
def test_a_column_with_no_role_that_goes_with_a_factor_is_found(alarms, runs, name, values):
    runs[name] = runs["temp"].map(dict(zip([60, 80], values, strict=True)))
    assert alarms(runs, response="y", factors=["temp", "resin"]) == [
        ("confounded", "warning", ["temp", name])
    ]


def test_partial_ties_and_nested_groups_with_no_role_are_found(alarms, runs, rng):
    hot = runs["temp"] == 80
    runs.insert(0, "supplier", np.where(hot ^ (runs.index == 0), "north", "south"))
    runs["humidity"] = 40 + 20 * hot + rng.normal(0, 3, 24)
    runs["cage"] = 10 * hot + runs.index // 8
    found = alarms(runs, response="y", factors=["temp", "resin"])
    assert sorted(columns for _, _, columns in found) == [
        ["temp", n] for n in ("cage", "humidity", "supplier")
    ]


@pytest.mark.parametrize("seed", range(20))
def test_outcomes_and_labels_with_no_role_raise_no_alarm(alarms, runs, seed):
    rng, hot = np.random.default_rng(seed), runs["temp"] == 80
    spare = {
        "purity": (97 - 3 * hot + rng.normal(0, 0.3, 24)).round(1),
        "blisters": rng.poisson(1 + 8 * hot),
        "cracked": hot.astype(int),
        "qc": np.where(hot, "fail", "pass"),
        "colour": np.where(hot ^ (np.arange(24) == seed), "brown", "clear"),
        "notes": np.where(hot, "smelled burnt", ""),
        "temp_F": runs["temp"] * 1.8 + 32,
        "setting": np.where(hot, "high", "low"),
        "recipe": runs["resin"] + runs["temp"].astype(str),
        "row number": range(24),
    }
    table = runs.assign(**spare).sort_values("temp") if seed % 2 else runs.assign(**spare)
    assert alarms(table, response="y", factors=["temp", "resin"]) == []


def test_columns_with_no_role_that_were_randomised_seldom_raise_an_alarm(alarms, runs, rng):
    def shuffled():
        return runs.assign(
            operator=rng.choice(list("abc"), 24), age=rng.normal(size=24), lot=rng.integers(2, size=24)
        )

    assert sum(bool(alarms(shuffled(), factors=["temp", "resin"])) for _ in range(100)) <= 5


@pytest.mark.parametrize("subject", ["Chick", "tree", "beast"])
def test_numbered_subjects_are_guessed_to_be_the_unit(rng, subject):
    table = pd.DataFrame(product(range(1, 31), [0, 2, 4, 6]), columns=[subject, "Time"])
    table.insert(0, "weight", (40 + 9 * table["Time"] + rng.normal(0, 9, 120)).round())
    table["Diet"] = table[subject] // 11
    assumed = labtrio.review(table).assumed
    assert assumed == {"unit": subject, "response": "weight", "factors": ["Time", "Diet"]}


@pytest.mark.parametrize("heading", ['""', "Unnamed: 0", "rownames"])
def test_row_names_are_ignored(alarms, rng, tmp_path, heading):
    rows = [f'"{row + 1}",{rng.normal(5):.2f},"{"abc"[row // 10]}"' for row in range(30)]
    (tmp_path / "t.csv").write_text("\n".join([f'{heading},"weight","group"', *rows]))
    assert labtrio.review(tmp_path / "t.csv").assumed == {"response": "weight", "factors": ["group"]}
    assert alarms(tmp_path / "t.csv") == alarms(tmp_path / "t.csv", factors=["group"]) == []


def test_a_label_is_not_guessed_to_be_a_second_factor(alarms, rng):
    table = pd.DataFrame({"group": ["control", "low", "high"] * 2, "dose": [0, 5, 10] * 2})
    table["growth"] = rng.normal(size=6)
    assert alarms(table) == []
    assert alarms(table, factors=["group", "dose"])[0][1] == "blocker"
    unknown = table.drop(columns="group").assign(solvent=["THF", "DMF", "DCM"] * 2)
    assert alarms(unknown) == [("confounded", "warning", ["dose", "solvent"])]


@pytest.mark.parametrize("low", [-1, 0])
def test_two_coded_factors_that_never_differ_are_still_blocked(low):
    table = pd.DataFrame(list(product([low, 1], repeat=2)) * 2, columns=["A", "B"])
    assert labtrio.review(table.assign(C=table["A"])).blocked


def test_samples_beside_nothing_but_results_are_the_factor(rng):
    table = pd.DataFrame({"sample": list("abc") * 4, "hardness": rng.normal(size=12)})
    assert labtrio.review(table).assumed == {"response": "hardness", "factors": ["sample"]}


def test_more_real_cases(shared, alarms):
    folder = shared / "reference" / "more"
    for case in json.loads((folder / "cases.json").read_text()):
        roles = {
            role: case[role] for role in ("response", "factors", "nuisance", "unit", "order", "categorical")
        }
        codes = {code for code, _, _ in alarms(folder / case["file"], **roles)}
        assert not codes & set(case["forbid"]), case["file"]
        assert codes >= {wanted["code"] for wanted in case["expect"]}, case["file"]


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        ("power t.csv --factor a --response y --response z", "--response"),
        ("review t.csv --order=a --order y", "--order"),
        ("skills run compare --set metric=y --set metric=z", "--set metric"),
        ("bench critic --seed 1 --seed 2", "--seed"),
        ("review t.csv --factor a --control a=1 --control a=2", "a"),
    ],
)
def test_a_flag_of_one_value_is_refused_if_given_twice(command, tmp_path, words, flag):
    (tmp_path / "t.csv").write_text("a,y,z\n1,2,3\n2,3,5\n1,4,4\n2,9,1\n")
    done = command(*words.split())
    assert done.returncode == 2 and f"{flag} takes one value" in done.stderr


def test_review_and_power_assume_the_same_scatter_between_units():
    table = pd.DataFrame({"mouse": np.arange(60) // 10, "dose": np.arange(60) // 30})
    roles = {"factors": ["dose"], "unit": "mouse", "effect": 1.5, "sd": 1}
    [finding] = [each for each in labtrio.review(table, **roles).findings if each.code == "underpowered"]
    power = labtrio.power(table, **roles).terms["dose"].power
    assert finding.evidence["power"]["dose"] == pytest.approx(power, abs=1e-3) and power < 0.3


def test_in_a_time_course_the_time_is_the_factor_and_a_subjects_weight_is_not():
    rng, subject = np.random.default_rng(0), np.arange(12).repeat(6)
    weight = rng.normal(70, 9, 12).round(1)[subject]
    table = {"Subject": subject, "Wt": weight, "Dose": (320 / weight).round(2)}
    table |= {"Time": np.tile(range(6), 12) + rng.random(72).round(2) / 5, "conc": rng.random(72)}
    expected = {"unit": "Subject", "response": "conc", "nuisance": ["Wt", "Dose"], "factors": ["Time"]}
    assert labtrio.review(table).assumed == expected


def test_each_factor_is_replicated_by_its_own_unit():
    table = pd.DataFrame(product(range(4), range(4), range(2)), columns=["litter", "pig", "reading"])
    table = table.assign(diet=table.litter % 2, drug=(table.pig + table.litter // 2) % 2)
    roles = {"factors": ["diet", "drug"], "unit": ["litter", "pig"]}
    findings = labtrio.review(table, **roles).findings
    units = {each.columns[0]: each.evidence["units"] for each in findings if each.code == "pseudoreplication"}
    assert units == {"diet": 4, "drug": 16}
    blocker = labtrio.review(table[table.litter < 2], **roles).findings[0]
    assert (blocker.code, blocker.columns) == ("no_error_df", ["diet", "litter"])
