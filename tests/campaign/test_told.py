"""What a campaign can be told: candidates, shared settings, formulas and new factors."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio import Campaign, LabtrioError
from labtrio.experiments.replay import replay

FACTORS = {
    "temp": {"low": 20, "high": 80},
    "time": {"low": 1, "high": 9},
    "solvent": {"levels": ["water", "DMF", "THF"]},
}
SPEC = {"budget": 16, "batch": 4, "factors": FACTORS, "responses": {"y": {"goal": "maximize"}}}
NAMES = list(FACTORS)


def process(sheet):
    bonus = sheet["solvent"].map({"water": 0, "DMF": 6, "THF": 2})
    return 60 - (sheet["temp"] - 58) ** 2 / 60 - (sheet["time"] - 6) ** 2 + bonus


def finish(campaign, measure=process, sd=0.3):
    rng, sheets = np.random.default_rng(1), []
    while len(sheet := campaign.ask()):
        sheets.append(sheet)
        campaign.tell(sheet.assign(y=measure(sheet) + rng.normal(0, sd, len(sheet))))
    return sheets


def rows_of(table, names=NAMES):
    return set(table[names].itertuples(index=False, name=None))


@pytest.fixture
def allowed(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "temp": rng.uniform(20, 80, 150).round(3),
            "time": rng.uniform(1, 9, 150).round(4),
            "solvent": rng.choice(["water", "DMF", "THF"], 150),
        }
    )
    table.to_csv(tmp_path / "allowed.csv", index=False)
    return table


def test_every_run_and_the_recommendation_are_candidates_that_meet_the_other_limits(tmp_path, allowed):
    limits = {
        "candidates": str(tmp_path / "allowed.csv"),
        "constraints": [{"forbid": {"solvent": "DMF", "temp": {"min": 60}}}],
        "safety": [{"factor": "time", "max": 8}],
    }
    campaign = Campaign.create(SPEC | limits | {"budget": 24}, tmp_path / "c", seed=1)
    runs = pd.concat([*finish(campaign), pd.DataFrame([campaign.recommendation().settings])])
    usable = allowed[~((allowed.solvent == "DMF") & (allowed.temp >= 60)) & (allowed.time <= 8)]
    assert rows_of(runs) <= rows_of(usable)
    assert process(runs).iloc[-1] >= process(usable).nlargest(3).min()
    (tmp_path / "allowed.csv").unlink()  # the record has its own copy
    replayed = replay(tmp_path / "c")
    assert replayed.matches and not replayed.not_rerun
    assert campaign.report().is_file()


def test_a_list_may_cover_some_factors_and_be_spelt_otherwise(tmp_path):
    (tmp_path / "pairs.csv").write_text(
        "Stock list\n\nSolvent;Temp;Shelf\ndmf;40,5;a\nWATER;70;b\nthf;55;c\nDMSO;30;d\n"
    )
    campaign = Campaign.create(SPEC | {"candidates": str(tmp_path / "pairs.csv")}, tmp_path / "c")
    runs = pd.concat(finish(campaign))
    assert rows_of(runs, ["solvent", "temp"]) == {("DMF", 40.5), ("water", 70), ("THF", 55)}
    assert runs["time"].nunique() > 4


@pytest.mark.parametrize("strategy", ["auto", "d-optimal", "i-optimal"])
def test_a_design_keeps_to_the_candidates(allowed, strategy):
    made = labtrio.design(FACTORS, strategy=strategy, model="interactions", runs=16, candidates=allowed)
    assert rows_of(made.table) <= rows_of(allowed) and not made.inestimable


def test_an_own_plan_off_the_list_is_refused(tmp_path, allowed):
    campaign = Campaign.create(SPEC | {"candidates": str(tmp_path / "allowed.csv")}, tmp_path / "c")
    with pytest.raises(LabtrioError, match="outside the campaign's"):
        campaign.ask(allowed[:4].assign(temp=50))


def test_a_contradiction_with_the_list_is_named_at_once(tmp_path, allowed):
    allowed[allowed.temp > 50].to_csv(tmp_path / "hot.csv", index=False)
    limits = [{"terms": {"time": 1}, "min": 2}, {"terms": {"temp": 1}, "max": 45}]
    with pytest.raises(LabtrioError, match=r"'temp <= 45' together with 'one of the \d+ rows of hot.csv'"):
        Campaign.create(
            SPEC | {"candidates": str(tmp_path / "hot.csv"), "constraints": limits}, tmp_path / "c"
        )


def test_an_edited_list_is_taken_in_and_runs_that_left_it_are_recalled(tmp_path, allowed):
    import tomlkit

    (tmp_path / "campaign.toml").write_text(tomlkit.dumps({"candidates": "allowed.csv"} | SPEC))
    campaign = Campaign.create(tmp_path / "campaign.toml", tmp_path)
    first = campaign.ask()
    gone = first["solvent"].iloc[0]
    allowed[allowed.solvent != gone].to_csv(tmp_path / "allowed.csv", index=False)
    assert gone not in set(pd.concat(finish(campaign))["solvent"])
    assert replay(tmp_path).matches


def test_all_of_a_files_errors_come_together(tmp_path):
    factors = {"a": {"low": 5, "high": 1}, "b": {"low": 0, "hihg": 1, "step": -1}}
    with pytest.raises(LabtrioError) as refusal:
        Campaign.create(SPEC | {"factors": factors, "budget": 0, "bacth": 4}, tmp_path)
    said = str(refusal.value)
    assert said.startswith("there are 5 problems") and "\n" not in said
    for part in (
        "did you mean 'batch'",
        "budget = 0",
        "low = 5 should be below",
        "did you mean 'high'",
        "step = -1",
    ):
        assert part in said
    parts = {"constraints": [{"terms": {"tempp": 1}, "max": 1}], "safety": [{"factor": "solvent", "max": 1}]}
    with pytest.raises(LabtrioError, match=r"2 problems.*did you mean 'temp'.*safety.0.factor"):
        Campaign.create(SPEC | parts, tmp_path)


@pytest.mark.parametrize(("name", "most"), [("temp", True), ("temp", 3), ("solvent", True), ("solvent", 2)])
def test_a_batch_shares_what_it_has_to_and_the_optimum_is_still_found(tmp_path, name, most):
    factors = FACTORS | {name: FACTORS[name] | {"per_batch": most}}
    campaign = Campaign.create(SPEC | {"factors": factors, "budget": 48, "batch": 8}, tmp_path, seed=2)
    sheets = finish(campaign)
    assert all(len(each) == 8 and each[name].nunique() <= most for each in sheets)
    assert pd.concat(sheets)[name].nunique() > 1
    assert process(pd.DataFrame([campaign.recommendation().settings]))[0] > 64.5  # the best is 66
    assert not [each for each in campaign.status().findings if each.severity == "blocker"]
    assert campaign.report().is_file()


def test_what_a_batch_shares_holds_with_a_list_a_lost_run_and_an_own_plan(tmp_path):
    grid = pd.DataFrame(product([30, 50, 70], [2, 4, 6, 8], ["water", "DMF"]), columns=NAMES)
    grid = grid[(grid.temp < 70) | (grid.time < 8)]
    grid.to_csv(tmp_path / "grid.csv", index=False)
    factors = FACTORS | {"temp": FACTORS["temp"] | {"per_batch": True}}
    campaign = Campaign.create(
        SPEC | {"factors": factors, "candidates": str(tmp_path / "grid.csv")}, tmp_path / "c"
    )
    with pytest.raises(LabtrioError, match="temp takes 2 values in one batch"):
        campaign.ask(grid.iloc[[0, 1, 10, 11]])
    for sheet in finish(campaign, lambda sheet: process(sheet).where(sheet["run"] != 2)):
        assert sheet["temp"].nunique() == 1 and rows_of(sheet) <= rows_of(grid)


@pytest.mark.parametrize(("most", "model"), [(True, "main"), (True, "quadratic"), (2, "quadratic")])
def test_a_design_keeps_to_what_a_batch_shares(most, model):
    factors = FACTORS | {"temp": FACTORS["temp"] | {"per_batch": most}}
    made = labtrio.design(factors, model=model, runs=24, blocks=4)
    assert made.table.groupby("block")["temp"].nunique().max() <= most
    assert made.table["block"].nunique() == 4 and not made.inestimable


COST = {"terms": {"time": 2, "solvent": {"water": 0, "DMF": 5, "THF": 1}}}


def cost_of(settings):
    return 2 * settings["time"] + COST["terms"]["solvent"][settings["solvent"]]


def test_a_known_cost_is_computed_and_its_limit_is_met_exactly(tmp_path):
    responses = {"y": {"goal": "maximize"}, "cost": COST | {"max": 13}}
    campaign = Campaign.create(SPEC | {"responses": responses, "budget": 32, "batch": 8}, tmp_path)
    finish(campaign)
    best = campaign.recommendation()
    cost = best.predicted["cost"]
    assert cost.low == cost.value == cost.high == pytest.approx(cost_of(best.settings))
    assert cost.value <= 13 + 1e-9
    assert process(pd.DataFrame([best.settings]))[0] > 61.5  # 62 by DMF at 4, or by THF at 6
    assert campaign.report().is_file()


def test_the_cheapest_setting_that_is_good_enough(tmp_path):
    responses = {"cost": COST | {"goal": "minimize"}, "y": {"min": 55}}
    campaign = Campaign.create(SPEC | {"responses": responses, "budget": 40, "batch": 8}, tmp_path)
    finish(campaign)
    best = campaign.recommendation().settings
    assert process(pd.DataFrame([best]))[0] >= 55
    assert cost_of(best) < 8.5  # the least is 7.5, in water at a time of 3.76
    assert campaign.report().is_file()


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ({"cost": {"goal": "minimize", "terms": {"time": 1}}}, "a formula needs no runs"),
        ({"y": {"goal": "maximize"}, "cost": {"terms": {"solvent": 2}}}, "give each level's number"),
        ({"y": {"goal": "maximize"}, "cost": {"terms": {"solvent": {"DMF": 2}}}}, "no number for water"),
    ],
)
def test_a_formula_that_cannot_be_worked_out_is_refused(tmp_path, responses, message):
    with pytest.raises(LabtrioError, match=message):
        Campaign.create(SPEC | {"responses": responses}, tmp_path)


def with_stirring(sheet):
    return process(sheet) + 0.01 * sheet.get("stir", 200)


@pytest.mark.parametrize("how", ["stated", "fixed", "recorded"])
def test_a_factor_is_added_in_place(tmp_path, how):
    fixed = {"fixed": {"stir": 200}} if how == "fixed" else {}
    campaign = Campaign.create(SPEC | {"budget": 40, "batch": 8} | fixed, tmp_path, seed=3)
    for _ in range(2):
        sheet = campaign.ask()
        sheet = sheet.assign(stir=200) if how == "recorded" else sheet
        campaign.tell(sheet.assign(y=with_stirring(sheet)))
    stir = {"low": 100, "high": 800}
    if how == "stated":
        with pytest.raises(LabtrioError, match="say what it was in the runs so far"):
            campaign.amend({"factors": {"stir": stir}}, "mixing may matter")
        stir["earlier"] = 200
    campaign.amend({"factors": {"stir": stir}}, "mixing may matter")
    finish(Campaign.open(tmp_path), with_stirring)
    assert campaign.recommendation().settings["stir"] > 600
    campaign.report()
    assert set(pd.read_csv(tmp_path / "data" / "runs.csv")["stir"][:16]) == {200}
    assert replay(tmp_path).matches


def test_a_sheet_that_went_out_before_a_factor_was_added_is_still_taken(tmp_path):
    campaign = Campaign.create(SPEC | {"budget": 24, "batch": 8}, tmp_path)
    sheet = campaign.ask()
    campaign.amend({"factors": {"stir": {"low": 100, "high": 800, "earlier": 200}}}, "mixing may matter")
    campaign.tell(sheet.assign(y=process(sheet)))
    assert campaign.ask()["stir"].nunique() > 1


def test_a_draft_says_what_the_campaign_was_told(tmp_path, allowed, command):
    allowed.assign(y=process(allowed))[:30].to_csv(tmp_path / "similar.csv", index=False)
    (tmp_path / "solvents.csv").write_text("solvent,polarity\nwater,80\nDMF,37\nTHF,8\n")
    solvent = FACTORS["solvent"] | {"descriptors": str(tmp_path / "solvents.csv"), "per_batch": 2}
    told = {
        "factors": FACTORS | {"solvent": solvent},
        "responses": {"y": {"goal": "maximize"}, "cost": COST | {"goal": "minimize"}},
        "candidates": str(tmp_path / "allowed.csv"),
        "related": [str(tmp_path / "similar.csv")],
    }
    finish(Campaign.create(SPEC | told, tmp_path / "c"))
    drafted = command("draft", "c")
    assert drafted.returncode == 0, drafted.stderr
    text = " ".join(path.read_text() for path in (tmp_path / "c").rglob("*.md"))
    for words in (
        "150 candidates",
        "up to 2 values of solvent",
        "We computed cost",
        "30 runs of 1 related process",
    ):
        assert words in text
