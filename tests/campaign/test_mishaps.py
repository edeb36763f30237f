"""What goes wrong between a person and a campaign: odd sheets, changes of mind, and folders reused."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio import LabtrioError
from labtrio.experiments import real_lab
from labtrio.experiments.notebook import Notebook
from labtrio.formats.writing import write_table

WITH_UNITS = {
    "factors": {"a": {"low": 0, "high": 10}, "b": {"low": 50, "high": 100, "step": 1, "unit": "°C"}},
    "responses": {"y": {"goal": "maximize", "unit": "MPa"}, "defects": {"max": 5}},
}
LEVELS = [["5%", "10%"], ["-1", "+1"], ["1e3", "$5"], ["none", 1.5], ["e\u0301", "NA"], ["1.10", "1.1"]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheets_own_levels_come_back_as_they_went_out(bench, suffix):
    campaign = bench.start(factors={f"f{index}": {"levels": each} for index, each in enumerate(LEVELS)})
    write_table(campaign.ask().assign(y=1.5), file := bench.folder / f"filled.{suffix}")
    campaign.tell(file)
    assert [each.actual for each in campaign.record.state.readings.values()] == [{}] * 8


def test_a_level_that_a_spreadsheet_made_a_number_is_known(bench):
    campaign = bench.start(
        factors={"dose": {"levels": ["7%", "10%"]}, "lot": {"levels": ["1.1", "1.10", "x"]}}
    )
    sheet = campaign.ask().assign(y=1.5)
    with pytest.raises(LabtrioError, match=r"could be the level '1\.1' or '1\.10'"):
        campaign.tell(sheet.assign(lot=1.1))
    campaign.tell(sheet.assign(dose=0.07))
    assert {each.settings["dose"] for each in campaign.record.state.observations} == {"7%"}


@pytest.mark.parametrize(
    ("renamed", "words"),
    [
        ({"y": "y (kPa)"}, r"'y \(kPa\)' is not the campaign's 'y \(MPa\)'"),
        ({"b": "b [°F]"}, r"is not the campaign's 'b \(°C\)'"),
        ({"b": "actual b (K)"}, r"is not the campaign's 'actual b \(°C\)'"),
        ({"defects": "defcts"}, "no column 'defects'; rename 'defcts'"),
        ({"y": "result", "defects": "flaws"}, "no column 'y'"),
    ],
)
def test_results_under_a_wrong_name_or_unit_are_refused(bench, renamed, words):
    campaign = bench.start(**WITH_UNITS)
    sheet = bench.measure(campaign.ask()).assign(defects=1, status="ok")
    with pytest.raises(LabtrioError, match=words):
        campaign.tell(sheet.rename(columns=renamed))
    assert len(campaign.status().pending) == 8


def test_actual_settings_count_with_their_units_and_in_earlier_runs(bench):
    campaign = bench.start(**WITH_UNITS)
    sheet = bench.measure(campaign.ask())
    sheet = sheet.assign(**{"Actual b (°C)": sheet.b + 1}).rename(columns={"a": "a (g)"})
    campaign.tell(sheet)
    sheet.to_csv(bench.folder / "old.csv", index=False)
    later = bench.start("later", history=str(bench.folder / "old.csv"), **WITH_UNITS)
    for each in (campaign, later):
        assert [run.settings["b"] for run in each.record.state.observations] == list(sheet.b + 1)


def test_empty_rows_of_a_file_stay_pending_when_it_is_sorted(bench):
    campaign = bench.start()
    sheet = bench.measure(campaign.ask())
    write_table(sheet.assign(y=sheet.y.where(sheet.run < 4)), file := bench.folder / "part.csv")
    assert campaign.tell(labtrio.read_table(file).iloc[::-1]).pending == [4, 5, 6, 7, 8]


def test_correcting_a_setting_does_not_vouch_for_the_result(bench):
    campaign = bench.start()
    sheet = bench.measure(campaign.ask())
    campaign.tell(sheet.assign(note=np.where(sheet.run == 2, "glue failed", "")))
    campaign.correct(2, {"b": int(sheet.b[1]) + 1}, "the oven's log")
    assert campaign.recommendation().runs == 7
    campaign.correct(2, {}, "the glue held after all")
    assert campaign.recommendation().runs == 8


def test_a_chosen_design_outlasts_a_change_of_budget(bench):
    campaign = bench.start(budget=16, design={"strategy": "full", "replicates": 4})
    campaign.tell(bench.measure(campaign.ask()))
    rest = [run.settings for run in campaign.record.state.queue]
    campaign.amend({"budget": 24}, "more funds")
    assert len(rest) == 8 and campaign.ask()[["a", "b"]].to_dict("records") == rest


def test_the_report_follows_a_new_goal_and_its_runs_start_a_new_campaign(bench):
    campaign = bench.start()
    sheet = bench.measure(campaign.ask()).assign(lot=["p", "q"] * 4)
    campaign.tell(sheet.assign(y=sheet.y.where(sheet.run > 1), status=["infeasible", *["ok"] * 7]))
    with pytest.raises(LabtrioError, match="factors = 3"):
        campaign.amend({"factors": 3}, "a slip")
    campaign.amend({"responses": {"y": {}, "z": {"goal": "minimize"}}}, "cost matters more")
    campaign.tell(bench.measure(campaign.ask()).assign(z=lambda each: each.a))
    assert "z" in campaign.recommendation().predicted and campaign.report().exists()
    later = bench.start("later", history=str(campaign.directory / "data" / "runs.csv"))
    first, second = later.record.state.observations[:2]
    assert first.infeasible and second.nuisance["lot"] == "q"


def test_a_safety_limit_holds_on_a_tiny_scale(bench):
    factors = {"dose": {"low": 1e-15, "high": 9e-15, "step": 1e-15}}
    sheet = bench.start(factors=factors, safety=[{"factor": "dose", "min": 3.5e-15}]).ask()
    assert sheet.dose.min() >= 4e-15


def test_a_look_does_not_start_the_campaign(tmp_path):
    file = tmp_path / "campaign.toml"
    real_lab.init(tmp_path)
    assert real_lab.look_into(tmp_path).status().used == 0
    assert real_lab.look_into(tmp_path).report() == tmp_path / "report.html"
    file.write_bytes(file.read_bytes().replace(b"[factors.catalyst]", b"[factors.hardener]"))
    assert "hardener" in real_lab.open_folder(tmp_path, seed=5).ask()


def test_old_sheets_are_not_handed_out_once_their_journal_is_gone(tmp_path):
    real_lab.init(tmp_path)
    real_lab.next_sheet(real_lab.open_folder(tmp_path))
    (tmp_path / "journal.sqlite").write_bytes(b"")
    with pytest.raises(LabtrioError, match=r"batch-01\.csv but no record"):
        real_lab.open_folder(tmp_path)


def test_a_workflows_folder_takes_no_campaign(bench):
    (file := bench.folder / "flow.toml").write_text('[[steps]]\nskill = "outline"')
    assert labtrio.run_workflow(file, bench.folder / "campaign").ok
    with pytest.raises(LabtrioError, match="holds a workflow"):
        bench.start()


def test_a_report_follows_no_link_out_of_someone_elses_folder(bench):
    campaign = bench.start()
    (mine := bench.folder / "thesis.md").write_text("years of work")
    (campaign.directory / "report.md").symlink_to(mine)
    with pytest.raises(LabtrioError, match="md is a link"):
        campaign.report()
    assert mine.read_text() == "years of work"


def test_users_text_stays_text_in_the_files_beside_the_report(bench):
    odd = "=cmd|'\"); drop table events; --\x1b[2J<b>$x^{$"
    campaign = bench.start(budget=8, factors=bench.spec()["factors"] | {odd: {"levels": [odd, "@b"]}})
    bench.drive(campaign, lambda sheet: bench.measure(sheet).assign(note=odd))
    folder = campaign.report().parent
    raw = pd.read_csv(folder / "data" / "readings.csv")
    assert set(raw.note) == {"'" + odd} and set(raw["'" + odd]) == {"'" + odd, "'@b"}
    assert "drop table" not in (folder / "reproduce.py").read_text()
    assert not {"\x1b", "<"} & set((folder / "report.md").read_text(encoding="utf-8").replace("\\<", ""))
    for figure in (folder / "figures").iterdir():
        assert not ElementTree.parse(figure).findall(".//{*}b")


NOISY_LAB = """
import os
print("loading")
class Lab:
    def run(self, sheet, batch):
        print("heating"), os.write(1, b"a solver's log")
        return sheet.assign(y=sheet.a)
"""


def test_a_lab_that_prints_leaves_the_json_alone(command, tmp_path):
    (tmp_path / "lab.py").write_text(NOISY_LAB)
    (tmp_path / "c.toml").write_text(
        'budget = 1\nlab = "lab.py:Lab"\nfactors.a = {low = 0, high = 1}\nresponses.y.goal = "maximize"'
    )
    done = command("run", "c.toml", "--json")
    assert json.loads(done.stdout)["finished"]
    assert all(words in done.stderr for words in ("loading", "heating", "a solver's log"))


def test_many_categories_do_not_keep_a_first_batch_off_the_record(bench):
    factors = {name: {"levels": [f"{name}{index}" for index in range(48)]} for name in "pq"}
    campaign = bench.start(factors=factors, budget=96, batch=48)
    assert len(campaign.tell(campaign.ask().assign(y=bench.rng.normal(size=48))).recorded) == 48


def test_a_spectrum_in_the_sheet_is_refused_before_any_of_it_is_recorded(bench):
    campaign = bench.start()
    with pytest.raises(LabtrioError, match="200 extra columns, and the limit is 50"):
        campaign.tell([{"run": campaign.ask().run[0], "y": 1} | {f"{nm} nm": nm for nm in range(400, 600)}])


def test_a_conclusion_reaches_the_notebook_after_a_stop_just_before(bench, monkeypatch):
    campaign = bench.start(budget=8, notebook=str(file := bench.folder / "notebook.sqlite"))
    with monkeypatch.context() as stopped, pytest.raises(SystemExit):
        stopped.setattr("labtrio.experiments.campaign.remember", lambda *_: sys.exit())
        bench.drive(campaign)
    assert labtrio.Campaign.open(campaign.directory).ask().empty
    assert Notebook(file).folders() == [campaign.directory]
