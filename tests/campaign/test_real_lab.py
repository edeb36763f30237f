import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio import LabtrioError
from labtrio.experiments.real_lab import next_sheet


def test_results_in_parts_reordered_and_twice(bench):
    campaign = bench.start()
    sheet = bench.measure(campaign.ask())
    receipt = campaign.tell(sheet.iloc[[6, 1, 3]])
    assert receipt.pending == list(campaign.ask().run) == [1, 3, 5, 6, 8]
    assert campaign.tell(sheet.iloc[::-1]).recorded == [1, 3, 5, 6, 8]
    digest = campaign.digest
    assert campaign.tell(sheet).recorded == [] and campaign.digest == digest
    assert list(labtrio.Campaign.open(campaign.directory).ask().run) == list(range(9, 17))


def test_a_lost_run_is_repeated_in_a_new_block(bench):
    campaign = bench.start()
    first = bench.measure(campaign.ask())
    first.loc[2, "y"] = np.nan
    campaign.tell(first)
    campaign.ask()
    [again] = [run for run in campaign.record.state.pending if run.repeats]
    assert (again.repeats, again.block, again.settings) == (3, 2, {"a": first.a[2], "b": first.b[2]})


def test_settings_that_give_no_result_are_avoided(bench):
    def measure(sheet):
        dead = sheet.b > 80
        return sheet.assign(
            y=(sheet.b / 10 - (sheet.a - 3) ** 2 / 9).mask(dead), status=np.where(dead, "infeasible", "ok")
        )

    campaign = bench.start(budget=40)
    later = pd.concat(bench.drive(campaign, measure)[2:])
    assert (later.b > 80).mean() < 0.2
    assert 72 <= campaign.recommendation().settings["b"] <= 80


def test_the_actual_setting_is_analysed_and_the_planned_one_kept(bench):
    campaign = bench.start()
    sheet = campaign.ask()
    campaign.tell(bench.measure(sheet.assign(b=sheet.b + 2)))
    state = campaign.record.state
    assert [run.settings["b"] for run in state.runs.values()] == list(sheet.b)
    assert [each.settings["b"] for each in state.observations] == list(sheet.b + 2)
    assert "runs" in [each.subject for each in campaign.record.messages if each.kind == "review"]


@pytest.mark.parametrize("batch", [0, 1, 2])
def test_a_slipped_decimal_point_is_queried_and_steers_nothing(bench, batch):
    campaign = bench.start()
    for number in range(3):
        sheet = bench.measure(campaign.ask())
        if number != batch:
            campaign.tell(sheet)
            continue
        worst = sheet.y.idxmin()
        sheet.loc[worst, "y"] *= 100
        with pytest.warns(UserWarning, match=f"run {sheet.run[worst]}: .*decimal point"):
            campaign.tell(sheet)
    assert bench.shortfall(campaign) < 0.1
    assert any("decimal point" in each for each in campaign.status().to_check)


def test_a_real_leap_is_let_in_once_its_repeat_agrees(bench):
    def measure(sheet):
        at_the_leap = (sheet[list("abcde")] == leap[list("abcde")]).all(axis=1)
        return sheet.assign(y=1 + bench.rng.random(len(sheet)) + 200 * at_the_leap)

    campaign = bench.start(factors={name: {"low": 0, "high": 10} for name in "abcde"})
    first = campaign.ask()
    leap = first.iloc[0]
    with pytest.warns(UserWarning, match="run 1: .*stays out of the model"):
        campaign.tell(measure(first))
    campaign.tell(measure(campaign.ask()))
    assert campaign.recommendation().runs == 16


def test_corrections_and_withdrawals_are_new_entries(bench):
    campaign = bench.start()
    sheet = bench.measure(campaign.ask())
    campaign.tell(sheet)
    campaign.correct(2, {"y": 7.5}, "misread")
    campaign.withdraw(5, "wrong bottle")
    assert campaign.tell(sheet).recorded == []  # the old sheet undoes neither
    values = {each.run: each.values.get("y") for each in campaign.record.state.observations}
    assert (values[2], values[5]) == (7.5, None)
    campaign.report()
    raw = pd.read_csv(campaign.directory / "data" / "readings.csv")
    assert list(raw[raw.run == 2].y) == pytest.approx([sheet.y[1], 7.5])


def test_bounds_constraints_and_budget_change_midway(bench):
    campaign = bench.start(budget=16)
    campaign.tell(bench.measure(campaign.ask()))
    before = campaign.ask()
    changes = {
        "budget": 28,
        "factors": {"a": {"low": 4, "high": 6}},
        "constraints": [{"terms": {"b": 1}, "min": 72}],
    }
    campaign.amend(changes, "a new supplier")
    sheets = pd.concat(bench.drive(campaign))
    assert sheets.a.between(4, 6).all() and (sheets.b >= 72).all() and len(sheets) == 20
    assert set(before[(before.a < 4) | (before.b < 72)].run).isdisjoint(sheets.run)
    best = campaign.recommendation()
    assert best.runs == 28 and best.settings["a"] < 4.5 and best.settings["b"] < 76


def test_a_finished_campaign_goes_on_when_the_budget_grows(bench):
    campaign = bench.start(budget=8)
    bench.drive(campaign)
    campaign.amend({"budget": 12}, "more funds")
    assert [len(sheet) for sheet in bench.drive(campaign)] == [4]
    assert campaign.status().finished


def test_old_data_warm_starts(bench):
    old = pd.DataFrame({"a": bench.rng.uniform(0, 10, 20), "b": bench.rng.integers(50, 100, 20)})
    bench.measure(old).to_csv(bench.folder / "old.csv", sep=";", decimal=",", index=False)
    campaign = bench.start(history=str(bench.folder / "old.csv"), budget=8)
    assert bench.shortfall(campaign) < 0.2
    campaign.ask()
    assert campaign.record.state.plans[0].purpose != "screen"


def test_an_extra_column_becomes_a_nuisance_variable(bench):
    def measure(sheet):
        operator = np.where(bench.rng.random(len(sheet)) < 0.5, "Ann", "Bo")
        measured = bench.measure(sheet)
        return measured.assign(y=measured.y + 2 * (operator == "Bo"), operator=operator)

    campaign = bench.start(budget=32)
    bench.drive(campaign, measure)
    assert campaign.record.state.analysis.noise_sd["y"] < 0.3
    assert bench.shortfall(campaign) < 0.1


def test_the_best_of_one_response_within_a_limit_on_another(bench):
    responses = {"y": {"goal": "maximize"}, "defects": {"goal": "minimize", "max": 5}}
    campaign = bench.start(budget=32, responses=responses)
    bench.drive(
        campaign,
        lambda s: bench.measure(s).assign(
            defects=5 * np.exp((s.b - 62) / 10) + bench.rng.normal(0, 0.1, len(s))
        ),
    )
    best = campaign.recommendation()
    assert 59 <= best.settings["b"] <= 62 and abs(best.settings["a"] - 3) < 1
    campaign.report()
    assert (campaign.directory / "figures" / "trade-offs.svg").exists()


@pytest.mark.parametrize(
    ("response", "sign", "wanted"), [({"goal": "minimize"}, -1, -10), ({"target": 8}, 1, 8)]
)
def test_other_goals(bench, response, sign, wanted):
    campaign = bench.start(responses={"y": response})
    bench.drive(campaign, lambda sheet: sheet.assign(y=sign * bench.measure(sheet).y))
    assert sign * bench.truth(campaign.recommendation().settings) == pytest.approx(wanted, abs=0.25)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda s: s.assign(y=[*s.y[:7], "1o.2"]), "row 8, column 'y': '1o.2' is not a usable number"),
        (lambda s: s.assign(y=[np.inf, *s.y[1:]]), "row 1, column 'y'"),
        (lambda s: s.assign(run=s.run + 1), "row 8, column 'run': run 9 was never asked for"),
        (
            lambda s: s.assign(run=[1, 1, 3, 4, 5, 6, 7, 8])[["run", "y"]],
            "row 2, column 'y': run 1 already has",
        ),
        (lambda s: s.assign(b=s.b * 10), "row 1, column 'b'"),
        (lambda s: s.assign(status="maybe"), "row 1, column 'status'"),
        (lambda s: s.rename(columns={"y": "yy"}), "no column 'y'; did you mean 'yy'"),
        (lambda s: s.drop(columns="run"), "no column 'run'"),
    ],
)
def test_a_bad_sheet_is_refused_whole(bench, spoil, words):
    campaign = bench.start()
    sheet, digest = bench.measure(campaign.ask()), campaign.digest
    with pytest.raises(LabtrioError, match=words):
        campaign.tell(spoil(sheet))
    assert labtrio.Campaign.open(campaign.directory).digest == campaign.digest == digest


def test_a_person_can_override_the_critic(bench):
    campaign = bench.start()
    plan = pd.DataFrame({"a": [2, 8, 8, 2, 8, 2, 2, 8], "b": [60, 90, 90, 60, 90, 60, 60, 90]})
    with pytest.raises(LabtrioError, match="override confounded"):
        campaign.ask(plan)
    assert campaign.status().used == 0
    campaign.override("confounded", "the rig couples them")
    assert campaign.ask(plan)[["a", "b"]].equals(plan)
    assert any("the rig couples them" in limit for limit in campaign.status().limits)


def test_the_commands_from_init_to_report(command, tmp_path):
    assert command("init", "lab").returncode == 0
    assert command("init", "lab").returncode == 2
    file = tmp_path / "lab" / "campaign.toml"
    file.write_text(file.read_text(encoding="utf-8").replace("budget = 32", "budget = 8"), encoding="utf-8")
    made = json.loads(command("next", "lab", "--format", "xlsx", "--json").stdout)
    assert "Quality controls" in (tmp_path / "lab" / "batch-01.html").read_text(encoding="utf-8")

    sheet = labtrio.read_table(made["sheet"]).assign(strength=lambda s: s.temperature / 10 + s.run % 3)
    for name, rows in (("first", sheet.index < 4), ("second", sheet.index >= 4)):
        half = sheet.assign(strength=sheet.strength.where(rows)).rename(
            columns={"strength": "Strength (MPa)"}
        )
        half.to_csv(tmp_path / f"{name}.csv", index=False, sep=";", decimal=",")
    at_once = [
        subprocess.Popen(
            [sys.executable, "-m", "labtrio", "record", "lab", f"{name}.csv", "--json"], cwd=tmp_path
        )
        for name in ("first", "second")
    ]
    assert [each.wait() for each in at_once] == [0, 0]
    status = json.loads(command("status", "lab", "--json").stdout)
    assert status["finished"] and status["recommendation"]["runs"] == 8

    file.write_text(file.read_text(encoding="utf-8").replace("budget = 8", "budget = 12"), encoding="utf-8")
    assert [run["run"] for run in json.loads(command("next", "lab", "--json").stdout)["runs"]] == [
        9,
        10,
        11,
        12,
    ]
    twice = command("correct", "lab", 2, "strength=9.5", "strength=5.9", "--reason", "misread")
    assert twice.returncode == 2 and "given 9.5 and 5.9" in twice.stderr
    assert command("correct", "lab", 2, "strength=9.5", "--reason", "misread").returncode == 0
    assert command("report", "lab").returncode == 0
    assert command("replay", "lab").returncode == 0


def test_an_extra_column_that_is_an_outcome_is_not_adjusted_for(bench):
    campaign = bench.start()
    bench.drive(campaign, lambda sheet: bench.measure(sheet).assign(gloss=lambda each: 3 * each.y + 1))
    predicted = campaign.recommendation().predicted["y"]
    assert predicted.low < 10 - bench.shortfall(campaign) < predicted.high
    assert campaign.status().verdicts[0].outcome == "supported"


def test_a_response_far_from_zero_loses_nothing(bench):
    campaign = bench.start(factors=bench.spec()["factors"] | {"c": {"levels": ["none", 1, 2.5]}})
    bench.drive(campaign, lambda sheet: sheet.assign(y=1e10 + bench.measure(sheet).y))
    assert bench.shortfall(campaign) < 0.1
    assert campaign.recommendation().predicted["y"].value - 1e10 == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n"), ("utf-8", "\r")]
)
def test_a_campaign_file_as_editors_save_it(tmp_path, encoding, newline):
    text = 'budget = 8\nresponses.y.goal = "maximize"\nfactors."Höhe" = {low = 0, high = 1, unit = "µm"}\n'
    digests = []
    for name, options in (
        ("plain", {"encoding": "utf-8"}),
        ("other", {"encoding": encoding, "newline": newline}),
    ):
        (tmp_path / f"{name}.toml").write_text(text, **options)
        digests.append(labtrio.Campaign.create(tmp_path / f"{name}.toml", tmp_path / name).digest)
    assert digests[0] == digests[1]


@pytest.mark.parametrize(
    "lots", [["2024-1-5", "2024-11-5"], ["5 Jan 2024", "6 Jan 2024"], ["1/2/2024", "2/1/2024", "13/1/2024"]]
)
def test_levels_that_look_like_dates_come_back_as_themselves(bench, lots):
    campaign = bench.start(factors=bench.spec()["factors"] | {"lot": {"levels": lots}})
    sheet = bench.measure(campaign.ask())
    sheet.to_csv(path := bench.folder / "filled.csv", index=False)
    assert not campaign.tell(path).pending
    assert [each.settings["lot"] for each in campaign.record.state.observations] == list(sheet["lot"])


def test_a_factor_may_be_called_position(bench):
    factors = bench.spec()["factors"] | {"position": {"levels": ["top", "bottom"]}}
    campaign = bench.start(factors=factors)
    written = labtrio.read_table(next_sheet(campaign).sheet)
    assert list(written["position"]) == list(campaign.ask()["position"])
    assert not campaign.tell(bench.measure(written)).pending


@pytest.mark.parametrize(("sign", "beyond"), [(1, True), (-1, False)])
def test_nothing_is_said_to_lie_beyond_zero(bench, sign, beyond):
    campaign = bench.start()
    bench.drive(campaign, lambda sheet: bench.measure(sheet).eval(f"y = y + {sign * 20} * a"))
    [said] = [each for each in campaign.status().to_check if each.startswith("a is at")]
    assert ("beyond" in said) == beyond
