"""A sheet is this campaign's or is refused, loses no cell, undoes no correction, and can be taken back."""

import shutil
from datetime import date, time

import numpy as np
import pandas as pd
import pytest
from xlsxwriter import Workbook

import labtrio
from labtrio import LabtrioError
from labtrio.experiments.real_lab import next_sheet
from labtrio.experiments.replay import replay


def test_a_sheet_with_other_factors_is_refused(primer):
    foreign = primer.filled().rename(columns={"temp": "ph", "time": "salt"})
    with pytest.raises(LabtrioError, match="ph and salt where this campaign has temp and time"):
        primer.record(foreign)
    own = foreign.assign(operator="Ann", viscosity=range(8))[["run", "operator", "strength", "viscosity"]]
    assert primer.record(own).nuisance == ["operator", "viscosity"]


@pytest.mark.parametrize("seed", range(1, 7))
def test_the_sheet_of_another_seed_is_refused(labs, seed):
    ours, theirs = labs("ours"), labs("theirs")
    ours.next(), theirs.next(seed)
    with pytest.raises(LabtrioError, match="another campaign's sheet"):
        ours.record(theirs.filled())
    assert len(ours.record(ours.filled()).recorded) == 8


def test_the_stamp_tells_apart_two_campaigns_with_one_plan(labs):
    epoxy, acrylic = labs("epoxy"), labs("acrylic")
    acrylic.edit("primer", "acrylic")
    assert epoxy.next().runs.equals(acrylic.next().runs)
    sheet = pd.read_csv(acrylic.next().sheet).assign(strength=3)
    with pytest.raises(LabtrioError, match="column 'sheet id': this is a sheet of another campaign"):
        epoxy.record(sheet)
    assert acrylic.record(sheet).nuisance == []


@pytest.mark.parametrize("seed", range(5))
def test_settings_as_a_bench_misses_them_are_taken_and_listed(primer, seed):
    sheet, rng = primer.filled(), np.random.default_rng(seed)
    missed = sheet.assign(temp=sheet.temp + rng.normal(4, 1.5, 8), time=sheet.time + rng.normal(0, 0.2, 8))
    assert len(primer.record(missed).departures) == 8


def test_any_departure_is_taken_from_a_column_of_actual_settings(primer):
    sheet = primer.filled()
    receipt = primer.record(sheet.assign(**{"actual temp": 180 - sheet.temp}))
    assert receipt.departures[0] == f"run 1 had temp {180 - sheet.temp[0]}, in place of temp {sheet.temp[0]}."


def test_a_sheet_can_be_taken_back_whole(labs, forks):
    lab, untouched = labs("p"), labs("untouched")
    right = lab.filled()
    lab.record(right.head(2))
    assert lab.record(right.assign(strength=[*right.strength[:2], *range(6)], lot="x")).sheet == 2
    lab.campaign.correct(5, {"strength": 4}, "a typo")
    assert forks("retract", "p", "--reason", "the wrong file")[0] == 0
    assert lab.campaign.status().pending == [3, 4, 5, 6, 7, 8]
    lab.record(right), untouched.record(untouched.filled())
    assert lab.campaign.record.state.observations == untouched.campaign.record.state.observations
    assert "taken back" in (lab.campaign.report().parent / "data/readings.csv").read_text()
    assert replay(lab.folder).matches
    with pytest.raises(LabtrioError, match="no sheet 2 to take back"):
        lab.campaign.retract("again", sheet=2)


def test_an_earlier_batch_can_be_taken_back_while_a_later_one_is_pending(primer):
    first = primer.filled()
    primer.record(first)
    second = primer.filled()
    primer.campaign.retract("the wrong file")
    assert primer.next().batch == 1
    primer.record(first)
    assert primer.filled().equals(second)


def test_an_old_sheet_does_not_undo_a_corrected_setting(primer):
    sheet = primer.filled()
    planned = int(sheet.temp[0])
    sheet.loc[0, "temp"] += 9
    primer.record(sheet)
    with pytest.raises(
        LabtrioError, match=f"already has {planned + 9}, not {planned}; use `labtrio correct`"
    ):
        primer.record(sheet.assign(temp=[planned, *sheet.temp[1:]]))
    primer.campaign.correct(1, {"temp": planned}, "typo")
    receipt = primer.record(sheet.assign(operator=list("ABBAABAB")))
    assert (primer.run(1).settings["temp"], primer.run(1).nuisance) == (planned, {"operator": "A"})
    assert f"run 1 keeps temp {planned}, not {planned + 9}" in receipt.not_taken[0]


@pytest.mark.parametrize("seed", range(4))
def test_no_old_sheet_undoes_any_correction(primer, seed):
    rng = np.random.default_rng(seed)
    sheet = primer.filled().assign(lot="L1", note="", mishap=["", "洒了", *[""] * 6])
    sheet["temp"] += rng.integers(0, 3, 8)
    primer.record(sheet)
    changes = [{"strength": 9.5}, {"temp": 90}, {"lot": "L2"}, {"status": "ok"}, {"status": "withdrawn"}]
    for run in range(1, 7):
        primer.campaign.correct(run, changes[rng.integers(len(changes))], "so")
    before = primer.campaign.record.state.readings
    primer.record(sheet.assign(shelf="top"))
    after = primer.campaign.record.state.readings
    assert [each.but(nuisance=each.nuisance | {"shelf": "top"}) for each in before.values()] == [
        *after.values()
    ]


@pytest.mark.parametrize("column", ["note", "mishap", "status"])
def test_correcting_a_typo_does_not_bring_back_a_run_that_is_out(primer, column):
    cell = "withdrawn" if column == "status" else "glue failed"
    primer.record(primer.filled().assign(**{column: ["", "", cell, *[""] * 5]}))
    primer.campaign.correct(3, {"strength": 9.3}, "typo")
    assert primer.run(3).values == {} and primer.campaign.status().set_aside[0].startswith("run 3")
    primer.campaign.correct(3, {"status": "ok"}, "it was sound after all")
    assert primer.run(3).values == {"strength": 9.3}


def test_a_withdrawn_run_stays_out_whatever_comes_later(primer):
    primer.record(sheet := primer.filled().assign(reading=1))
    primer.campaign.withdraw(3, "wrong hardener")
    primer.campaign.correct(3, {"strength": 9.3}, "typo")
    primer.record(sheet.assign(reading=2))
    assert primer.run(3).values == {} and "wrong hardener" in primer.campaign.status().set_aside[0]
    with pytest.raises(LabtrioError, match="status=ok"):
        primer.campaign.correct(3, {}, "it stands")


def test_next_does_not_hand_out_a_sheet_that_is_not_the_plan(primer, tmp_path):
    sheet, journal = primer.filled(), primer.folder / "journal.sqlite"
    shutil.copy(journal, tmp_path / "backup")
    primer.record(sheet.assign(strength=list(sheet.strength[::-1]))), primer.next()
    shutil.copy(tmp_path / "backup", journal)
    primer.record(sheet)
    with pytest.raises(LabtrioError, match=r"batch-02\.csv is not the sheet of batch 2"):
        primer.next()
    shutil.copy(primer.folder / "batch-01.csv", primer.folder / "batch-02.csv")
    with pytest.raises(LabtrioError, match="no row for run 9"):
        primer.next()
    (primer.folder / "batch-02.csv").unlink()
    handed = primer.next()
    assert pd.read_csv(handed.sheet).temp.tolist() == handed.runs.temp.tolist()


def test_a_departure_from_a_fixed_setting_is_kept_and_queried(labs):
    lab = labs("p", before="fixed = {thickness = 150}\n")
    receipt = lab.record(lab.filled().assign(thickness=[150, 150, 150, 153, 300, 300, 300, 300]))
    assert [bool(lab.run(number).values) for number in range(1, 9)] == [True] * 4 + [False] * 4
    assert "thickness was 300" in receipt.queries[0]
    raw = pd.read_csv(lab.campaign.report().parent / "data/readings.csv")
    assert raw["actual thickness"].dropna().tolist() == [153, 300, 300, 300, 300]


def test_a_setting_counts_on_whichever_row_of_its_run_it_is_written(primer):
    sheet = primer.filled()
    twice = pd.concat([sheet.assign(reading=1), sheet.assign(reading=2)], ignore_index=True)
    twice.loc[8, "temp"] += 20
    with pytest.raises(LabtrioError, match="a run has one setting"):
        primer.record(twice)
    twice.loc[8, "temp"] -= 18
    primer.record(twice)
    assert primer.run(1).settings["temp"] == sheet.temp[0] + 2


def test_cells_beside_no_result_are_added_or_named(primer):
    sheet = primer.filled()
    assert primer.record(sheet.assign(strength=[1, *[None] * 7], note=["", "hazy", *[""] * 6])).not_taken == [
        "run 2 has no result yet; give its row again when it has."
    ]
    primer.record(sheet.head(1).assign(strength=None, lot="L7", block=4))
    assert primer.run(1).nuisance == {"lot": "L7", "block as written": 4}


def test_a_mixture_has_to_add_up_to_within_weighing(bench):
    parts = {name: {"low": 0, "high": 100, "step": 1} for name in "abc"}
    campaign = bench.start(factors=parts, constraints=[{"terms": dict.fromkeys("abc", 1), "equals": 100}])
    sheet = campaign.ask().assign(y=[10, 2, 6, 2, 6, 10, 6, 10])
    with pytest.raises(LabtrioError, match="row 2: the parts add up to 130"):
        campaign.tell(sheet.assign(a=sheet.a + 30 * (sheet.index == 1)))
    weighed = {name: sheet[name] + (sheet[name] > 0) * bench.rng.normal(0, 0.3, 8) for name in "abc"}
    assert len(campaign.tell(sheet.assign(**weighed)).recorded) == 8
    with pytest.raises(LabtrioError, match="add up to"):
        campaign.correct(1, {"a": sheet.a[0] + 30}, "a slip")


@pytest.mark.parametrize(
    ("name", "goal", "cell", "side", "limit"),
    [
        ("Cq", "minimize", "Undetermined", "above", 25),
        ("Ct", "minimize", "not detected", "above", 25),
        ("Cq", "minimize", ">40", "above", 40),
        ("yield", "maximize", "no amplification", "below", 24.1),
        ("impurity", "minimize", "<0.5", "below", 0.5),
        ("impurity", "minimize", "<LOD", "below", 24.1),
    ],
)
def test_a_result_beyond_a_limit_is_a_result(bench, name, goal, cell, side, limit):
    campaign = bench.start(responses={name: {"goal": goal}})
    campaign.ask().assign(**{name: ["24.1", cell, *["25.0"] * 6]}).to_csv(
        file := bench.folder / "f.csv", index=False
    )
    receipt = campaign.tell(file)
    assert receipt.pending == [] and receipt.censored[0].startswith(f"run 2 is {name} {side}")
    seen = campaign.record.state.observations[1]
    assert (seen.censored, seen.values) == ({name: side}, {name: limit})
    assert campaign.tell(labtrio.read_table(file)).recorded == []


def test_results_are_read_by_their_kind(bench):
    campaign = bench.start(responses={"y": {"goal": "maximize", "kind": "pass-fail"}})
    sheet = campaign.ask()
    with pytest.raises(LabtrioError, match="row 1, column 'y': 2 is neither"):
        campaign.tell(sheet.assign(y=2))
    campaign.tell(sheet.assign(y=["Pass", "failed", True, 0] * 2))
    assert [each.values["y"] for each in campaign.record.state.observations] == [1, 0] * 4


@pytest.mark.parametrize("bench_table", [{}, {"positions": 96}])
def test_a_plans_own_wells_and_columns_reach_the_sheet_and_the_work_order(bench, bench_table):
    campaign = bench.start(factors={"anneal": {"low": 50, "high": 68, "step": 1}}, batch=4, bench=bench_table)
    (plan := bench.folder / "wells.csv").write_text("well,anneal,tube\nA1,62,p\nA2,54,q\nA3,66,r\nA4,58,s\n")
    handed = next_sheet(campaign, plan=plan)
    sheet = pd.read_csv(handed.sheet)
    assert (list(sheet.well), list(sheet.tube)) == (["A1", "A2", "A3", "A4"], list("pqrs"))
    assert "position" not in sheet and ">A3<" in (campaign.directory / "batch-01.html").read_text()
    assert campaign.tell(sheet.assign(y=[1, 2, 3, 2])).pending == []


def test_levels_come_back_as_a_spreadsheet_leaves_them(bench):
    as_saved = {
        "-Mg": "'-Mg",
        "@rt": "'@rt",
        "1:20": time(1, 20),
        "3/4": date(2031, 3, 4),
        "1/2": date(2031, 2, 1),
    }
    campaign = bench.start(factors={"additive": {"levels": list(as_saved)}}, batch=10)
    sheet = campaign.ask()
    with Workbook(file := bench.folder / "saved.xlsx") as book:
        page = book.add_worksheet()
        formats = {
            time: book.add_format({"num_format": "hh:mm:ss"}),
            date: book.add_format({"num_format": "d-mmm"}),
        }
        page.write_row(0, 0, ["run", "additive", "y"])
        for row, level in enumerate(sheet.additive, 1):
            page.write_row(row, 0, [row, None, row % 3])
            page.write(row, 1, as_saved[level], formats.get(type(as_saved[level])))
    assert campaign.tell(file).departures == []
    assert [each.settings["additive"] for each in campaign.record.state.observations] == list(sheet.additive)
