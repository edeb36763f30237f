"""Descriptors and related runs, and what a user can ask of the model."""

import json

import numpy as np
import pandas as pd
import pytest

from labtrio import Campaign, LabtrioError
from labtrio.benchmarks.campaigns.functions import HELD_OUT
from labtrio.benchmarks.campaigns.problems import load_problem
from labtrio.experiments.replay import replay

RANGES = {name: {"low": 0, "high": 1} for name in "abc"}
GOAL = {"y": {"goal": "maximize"}}


def finish(campaign, process, sd=0.0, seed=0):
    rng, sheets = np.random.default_rng(seed), []
    while len(sheet := campaign.ask()):
        results = process(sheet)
        results = results if isinstance(results, dict) else {"y": results}
        sheets.append(
            sheet.assign(**{name: each + rng.normal(0, sd, len(sheet)) for name, each in results.items()})
        )
        campaign.tell(sheets[-1])
    return pd.concat(sheets, ignore_index=True)


def ligands(seed):
    """Sixty ligands, of whose five descriptors only the cone angle matters."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(60, 5)), columns=["cone", "homo", "lumo", "mass", "logp"])
    table["homo"] += table["cone"] * 3
    table.insert(0, "ligand", [f"L{number}" for number in range(60)])
    return table, dict(zip(table.ligand, -((table.cone - 1) ** 2), strict=True))


def test_descriptors_find_a_good_ligand_among_many_that_were_never_run(tmp_path):
    shortfalls = {True: [], False: []}
    for seed in range(4):
        table, truth = ligands(seed)
        table.to_csv(tmp_path / "ligands.csv", index=False)
        for is_told, found in shortfalls.items():
            ligand = {"levels": list(truth)} | (
                {"descriptors": str(tmp_path / "ligands.csv")} if is_told else {}
            )
            spec = {"budget": 16, "batch": 4, "factors": {"ligand": ligand}, "responses": GOAL}
            runs = finish(
                Campaign.create(spec, tmp_path / f"{seed}{is_told}", seed),
                lambda s, truth=truth: s.ligand.map(truth),
            )
            found.append(-runs.y[8:].median())
    assert np.mean(shortfalls[True]) < 0.4 * np.mean(shortfalls[False])
    assert replay(tmp_path / "0True").matches
    assert Campaign.open(tmp_path / "0True").report().is_file()


SOLVENTS = "solvent,smiles\nwater,O\nethanol,CCO\nhexane,CCCCCC\ntoluene,Cc1ccccc1\n"


def solvent_campaign(tmp_path, text):
    (tmp_path / "solvents.csv").write_text(text)
    solvent = {"levels": ["water", "ethanol", "toluene"], "descriptors": str(tmp_path / "solvents.csv")}
    return Campaign.create({"budget": 8, "factors": {"solvent": solvent}, "responses": GOAL}, tmp_path / "c")


def test_the_levels_need_not_stand_first_among_the_descriptors(tmp_path):
    campaign = solvent_campaign(tmp_path, "bp,Solvent\n111,toluene\n100,water\n78,ethanol\n")
    table = campaign.record.state.attachments.descriptors["solvent"]
    assert dict(zip(*map(table.column, table.columns), strict=True))["water"] == 100


def test_descriptors_come_from_smiles(tmp_path):
    pytest.importorskip("rdkit")
    table = solvent_campaign(tmp_path, SOLVENTS).record.state.attachments.descriptors["solvent"]
    assert table.column("MolWt") == pytest.approx([18.015, 46.069, 92.141])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("solvent,bp\nwater,100\nethanol,78\n", "solvents.csv: it has no row for toluene"),
        ("solvent,bp\nwater,100\nethanol,78\ntoluene,111\nWater,99\n", "describes 'water' twice"),
        ("solvent,bp\n", "it has no rows"),
        ("solvent,smell\nwater,none\nethanol,sweet\ntoluene,sharp\n", "needs columns of numbers"),
        (SOLVENTS.replace("CCO", "C(CO"), r"'C\(CO' is not the SMILES of a molecule|rdkit is not installed"),
    ],
)
def test_unusable_descriptors_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(LabtrioError, match=message):
        solvent_campaign(tmp_path, text)


def hill(sheet):
    return 80 * np.exp(-6 * ((sheet.a - 0.8) ** 2 + (sheet.b - 0.2) ** 2 + (sheet.c - 0.7) ** 2))


def related_campaign(tmp_path, name, source, seed, budget=12):
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame(rng.random((60, 3)), columns=list("abc"))
    spec = {"budget": budget, "batch": 4, "factors": RANGES, "responses": GOAL}
    if source:
        runs.assign(y=source(runs) + rng.normal(0, 1, 60)).to_csv(tmp_path / f"{name}.csv", index=False)
        spec["related"] = [str(tmp_path / f"{name}.csv")]
    return Campaign.create(spec, tmp_path / f"{name}{seed}", seed)


def test_related_runs_steer_the_first_batch_and_the_report_says_that_they_carry_over(tmp_path):
    for seed in range(3):
        campaign = related_campaign(tmp_path, "similar", lambda runs: 10 + 0.5 * hill(runs), seed)
        runs = finish(campaign, hill, sd=1)
        assert runs.y[:4].max() > 55  # one random run in 25 is as good
        assert hill(pd.DataFrame([campaign.recommendation().settings]))[0] > 68
    [source] = campaign.status().carry_over
    assert source.correlation.low > 0 and source.share > 0.5
    assert "similar.csv (60 runs) carries over" in campaign.report().read_text()
    assert replay(campaign.directory).matches


def test_a_source_that_points_the_wrong_way_is_found_out(tmp_path):
    for seed in range(3):
        campaign = related_campaign(tmp_path, "reversed", lambda runs: 80 - hill(runs), seed, budget=28)
        finish(campaign, hill, sd=1)
        assert hill(pd.DataFrame([campaign.recommendation().settings]))[0] > 68
        assert "points the wrong way" in str(campaign.status().carry_over[0])


def test_no_verdict_rests_on_related_runs(tmp_path):
    campaign = related_campaign(tmp_path, "steep", lambda runs: 50 * runs.a + 50 * runs.b, seed=0)
    finish(campaign, lambda sheet: 5 + 0 * sheet.a, sd=1)
    assert not [
        each for each in campaign.status().verdicts if each.outcome == "supported" and each.shape != "none"
    ]


def test_a_source_may_lack_a_factor_and_have_other_levels(tmp_path):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"A": rng.uniform(-0.5, 1.5, 40), "base": rng.choice(["KOH", "NaH", "LDA"], 40)})
    runs.assign(Y=-((runs.A - 0.9) ** 2) + (runs.base == "NaH"), note="old").to_csv(
        tmp_path / "old.csv", index=False
    )
    factors = {"a": RANGES["a"], "b": RANGES["b"], "base": {"levels": ["KOH", "NaH", "DBU"]}}
    spec = {
        "budget": 8,
        "batch": 4,
        "factors": factors,
        "responses": GOAL,
        "related": [str(tmp_path / "old.csv")],
    }
    sheet = Campaign.create(spec, tmp_path / "c").ask()
    assert (sheet.base == "NaH").sum() >= 2 and sheet.a.median() > 0.6


def test_every_unusable_table_is_named_at_once(tmp_path):
    (tmp_path / "other.csv").write_text("a,b,c,yield\n0,0,0,1\n1,1,1,2\n")
    (tmp_path / "list.csv").write_text("a,b,c\n0,0,0\n1,high,1\n")
    told = {"related": [str(tmp_path / "other.csv")], "candidates": str(tmp_path / "list.csv")}
    with pytest.raises(
        LabtrioError, match=r"2 problems.*'high' is not a number.*other.csv: it has no column 'y'"
    ):
        Campaign.create({"budget": 8, "factors": RANGES, "responses": GOAL} | told, tmp_path / "c")


def test_a_list_of_blends_gets_verdicts_only_as_the_other_parts_give_way(tmp_path):
    blends = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(3), 300), columns=list("abc")).round(3)
    blends.to_csv(tmp_path / "blends.csv", index=False)
    spec = {"budget": 24, "factors": RANGES, "responses": GOAL, "candidates": str(tmp_path / "blends.csv")}
    campaign = Campaign.create(spec, tmp_path / "c")
    finish(campaign, lambda sheet: 10 * sheet.a, sd=0.2)
    verdicts = [each for each in campaign.status().verdicts if each.effect]
    assert all("give way" in each.statement for each in verdicts)
    assert ("a", "rises", "supported") in [(each.factor, each.shape, each.outcome) for each in verdicts]


@pytest.fixture(scope="module")
def two_goals(tmp_path_factory):
    """The true front is at b = 0.5, where strength = 10 a and flex = 10 (1 - a squared)."""
    responses = {"strength": {"goal": "maximize"}, "flex": {"goal": "maximize"}}
    spec = {"budget": 32, "factors": {name: RANGES[name] for name in "ab"}, "responses": responses}
    campaign = Campaign.create(spec, tmp_path_factory.mktemp("two"), seed=1)

    def process(sheet):
        loss = 8 * (sheet.b - 0.5) ** 2
        return {"strength": 10 * sheet.a - loss, "flex": 10 * (1 - sheet.a**2) - loss}

    return campaign, finish(campaign, process, sd=0.1)


def test_the_trade_off_lies_along_the_true_front(two_goals):
    campaign, _ = two_goals
    options = campaign.trade_off()
    assert len(options) >= 8 and options.a.max() > 0.95 and options.a.min() < 0.15
    assert options.strength.is_monotonic_decreasing and (options.b - 0.5).abs().max() < 0.12
    assert options.flex.to_numpy() == pytest.approx(10 * (1 - options.a**2), abs=0.4)
    assert "one response can gain only if another loses" in campaign.report().read_text()


def test_predictions_agree_with_the_recommendation_and_mark_what_cannot_be_run(two_goals, tmp_path, command):
    campaign, _ = two_goals
    best = campaign.recommendation()
    found = campaign.predict([best.settings, {"a": 1.5, "b": 0.5}])
    assert found["flex low"][0] == pytest.approx(best.predicted["flex"].low)
    assert found.allowed.tolist() == [True, False]
    with pytest.raises(LabtrioError, match="no column 'b'"):
        campaign.predict([{"a": 1}])
    (tmp_path / "at.csv").write_text("A;B\n0,5;0,5\n")
    [row] = json.loads(command("predict", campaign.directory, "at.csv", "--json").stdout)["table"]
    assert row["strength low"] < 5 < row["strength high"]


def test_leaving_a_run_out_predicts_a_smooth_process_and_not_noise(two_goals, tmp_path):
    campaign, runs = two_goals
    checked = campaign.leave_one_out()
    assert checked.result.tolist() == pytest.approx(runs.strength.tolist())
    assert checked.result.between(checked["predicted low"], checked["predicted high"]).mean() >= 0.85
    assert "predicts poorly" not in campaign.report().read_text()
    noise = Campaign.create({"budget": 32, "factors": RANGES, "responses": GOAL}, tmp_path)
    finish(noise, lambda sheet: 5 + 0 * sheet.a, sd=1)
    assert "predicts poorly" in noise.report().read_text()


def test_stopping_is_advised_once_the_optimum_is_known_and_the_advice_can_be_followed(tmp_path):
    responses = {"y": {"goal": "maximize", "smallest_effect": 3}}
    campaign = Campaign.create({"budget": 200, "factors": RANGES, "responses": responses}, tmp_path)
    rng = np.random.default_rng(0)
    while not (status := campaign.status()).advice:
        sheet = campaign.ask()
        campaign.tell(sheet.assign(y=hill(sheet) + rng.normal(0, 1, len(sheet))))
    assert 24 <= status.used <= 64
    assert hill(pd.DataFrame([status.recommendation.settings]))[0] > 80 - 3
    assert f"set budget = {status.used + 8}" in status.advice
    campaign.amend({"budget": status.used + 8}, "as advised")
    finish(campaign, hill, sd=1)
    assert campaign.status().confirmed and not campaign.status().advice


def advice_on(problem, seed, folder):
    """The runs made when stopping was first advised, the true shortfall then, and the outlook."""
    spec = {"budget": 96, "factors": problem.space.factors, "responses": GOAL}
    campaign = Campaign.create(spec, folder, seed, listener=lambda message: None)
    for batch in range(1, 11):
        sheet = campaign.ask()
        campaign.tell(sheet.assign(y=problem.measure(sheet, seed, batch, drifting=False)))
        if (status := campaign.status()).advice:
            [point] = problem.space.encode([status.recommendation.settings])
            return status.used, problem.regret(point) * problem.span, status.outlook
    return None


@pytest.mark.slow
def test_advice_to_stop_is_mostly_right_on_functions_that_it_was_not_tuned_on(tmp_path):
    cases = [(name, seed) for name in HELD_OUT for seed in range(6)]
    found = [advice_on(load_problem(name), seed, tmp_path / f"{name}{seed}") for name, seed in cases]
    advised = [each for each in found if each]
    right = np.mean([shortfall < outlook.worthwhile for _, shortfall, outlook in advised])
    runs = np.median([used for used, _, _ in advised])
    print(f"\nadvised in {len(advised)} of {len(cases)}, after a median of {runs} runs; right in {right:.0%}")
    assert len(advised) >= len(cases) / 4 and right >= 0.8


@pytest.mark.slow
def test_differences_between_days_seldom_pass_for_the_effect_of_a_factor_that_a_batch_shares(tmp_path):
    factors = RANGES | {"oven": {"low": 0, "high": 1, "per_batch": True}}
    fooled = 0
    for seed in range(40):
        days = np.random.default_rng([seed, 1])
        campaign = Campaign.create(
            {"budget": 48, "factors": factors, "responses": GOAL}, tmp_path / str(seed), seed
        )
        finish(campaign, lambda sheet, days=days: 5 * sheet.a + days.normal(0, 3), sd=1, seed=seed)
        claims = (
            each for each in campaign.status().verdicts if each.factor == "oven" and each.shape != "none"
        )
        fooled += any(each.outcome == "supported" for each in claims)
    print(f"\nfooled in {fooled} of 40")
    assert fooled <= 4
