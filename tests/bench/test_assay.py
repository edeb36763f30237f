"""Readings into results, on any export with a plate map."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio
from labtrio import LabtrioError
from labtrio.simulators import readout

WELLS = [f"{row}{column}" for row in "ABCDEFGH" for column in range(1, 13)]


def plate(values, **labels):
    return pd.DataFrame({"well": WELLS[: len(values)], "measure": "OD", "value": values, **labels})


def kinetic(curves, seconds, **labels):
    return pd.concat(
        plate(values, **labels).assign(time=time)
        for time, values in zip(seconds, np.transpose(curves), strict=True)
    )


def test_the_standard_curve_agrees_with_the_instruments_own(shared):
    result = labtrio.assay(shared / "plates" / "quantstudio.txt")
    [curve] = [each.curve for each in result.plates]
    assert (curve.slope, curve.intercept, curve.r_squared) == pytest.approx((-3.383, 39.814, 0.997), abs=3e-3)
    assert curve.efficiency.value == pytest.approx(97.505, abs=0.05)
    samples = result.table[result.table.kind.isna() & result.table.quantity.notna()]
    assert len(samples) > 60 and list(samples.result) == pytest.approx(list(samples.quantity), rel=1e-3)
    assert "None of 4 no-template wells amplified." in result.plates[0].checked


def test_a_real_dilution_series_gives_the_least_squares_line_and_its_interval(shared):
    table = pd.read_csv(shared / "simulators" / "qpcr_ruijter_dilution.csv")
    cq = readout.crossing(readout.remove_baseline(table.filter(regex=r"^c\d").to_numpy()), threshold=200)
    readings = table[["well", "sample_type", "copies"]].assign(measure="Cq", value=cq)
    curve = labtrio.assay(readings).plates[0].curve
    used = readings[(readings.copies > 0) & readings.value.notna()]
    line = stats.linregress(np.log10(used.copies), used.value)
    margin = stats.t.ppf(0.975, len(used) - 2) * line.stderr
    wanted = [100 * (10 ** (-1 / (line.slope + side * margin)) - 1) for side in (0, -1, 1)]
    assert [end for _, end in curve.efficiency] == pytest.approx(wanted) and curve.wells == len(used) > 300


def test_a_real_growth_curve_loses_its_blank_read_by_read(shared):
    export, layout = (shared / "plates" / f"gen5_kinetic{end}.csv" for end in ("", "_layout"))
    table = labtrio.assay(export, layout, measure="OD600_1:600", reduce="max").table.set_index("well")
    read = labtrio.read_plate(export, layout).query("measure == 'OD600_1:600'")
    blank = read[read.strain == "blank"].groupby("time").value.mean()
    assert table.result["C5"] == pytest.approx(
        (read[read.well == "C5"].set_index("time").value - blank).max()
    )
    assert set(table.strain[table.kind == "blank"]) == {"blank"}


def test_controls_of_different_samples_are_no_replicates():
    rows = np.arange(96) // 12
    noise = np.random.default_rng(0).normal(0, 0.1, 96)
    readings = plate(20 + rows + noise, task="pos", sample=[f"strain {row}" for row in rows])
    assert labtrio.assay(readings.assign(measure="Cq")).findings == []
    assert [each.code for each in labtrio.assay(readings.drop(columns="sample")).findings] == [
        "plate_gradient"
    ]


def test_slopes_and_areas_allow_for_gaps_and_uneven_times():
    seconds = np.array([0, 60, 90, 300, 600])
    curves = np.array([[1, 2, 2.2, 6, 10], [1, np.nan, 2.5, 6, 11], [1, 2, 3, 4, np.nan]])
    readings = kinetic(curves, seconds).sample(frac=1, random_state=0)

    def reduced(how, **options):
        return (
            labtrio.assay(readings, reduce=how, **options).table.set_index("well").result[WELLS[:3]].tolist()
        )

    lines = [stats.linregress(seconds[~np.isnan(each)] / 60, each[~np.isnan(each)]).slope for each in curves]
    assert reduced("slope") == pytest.approx(lines)
    assert reduced("slope", window=(50, 100))[0] == pytest.approx(0.4)
    assert reduced("max") == [10, 11, 4]
    assert reduced("area") == pytest.approx([1.5 + 1.05 + 14.35 + 40, 60, np.nan], nan_ok=True)
    assert reduced("last") == pytest.approx([10, 11, np.nan], nan_ok=True)


@pytest.mark.parametrize(("sd", "found"), [(1, []), (6, ["warning"]), (20, ["blocker"])])
def test_z_prime_is_the_published_formula(sd, found):
    scatter = sd * np.array([-1.0, 0, 1])  # whose SD is sd
    readings = plate([*(100 + scatter), *(40 + scatter), 55], compound=["DMSO"] * 3 + ["kill"] * 3 + ["x"])
    result = labtrio.assay(readings, controls={"DMSO": "negative", "kill": "positive"}, scale="percent")
    assert result.plates[0].z_prime == pytest.approx(1 - 6 * sd / 60)
    assert [each.severity for each in result.findings] == found and result.table.result.iloc[-1] == 75


def test_a_diagnosis_or_a_treatment_is_not_taken_for_a_control():
    labels = {"status": ["positive", "negative", "positive"], "diet": ["standard", "fat", "standard"]}
    assert "kind" not in labtrio.assay(plate([1.0, 2, 3], **labels)).table
    roles = labtrio.assay(plate([1.0, 2, 3, 4], type=["Positive", "neg ctrl", "BLK", "sample"])).table
    assert roles.kind.fillna("").tolist() == ["positive", "negative", "blank", ""]


def test_a_stray_blank_and_a_poor_curve_are_found():
    stray = labtrio.assay(plate([0.04, 0.05, 0.6, 1, 1.2], sample=["blank"] * 3 + ["a", "b"]))
    assert [(each.code, each.evidence["wells"]) for each in stray.findings] == [("stray_blank", ["A3"])]
    inhibited = plate(
        [20, 24, 28, 19, np.nan], type=["std"] * 3 + ["x", "y"], copies=[1e4, 1e3, 1e2, None, None]
    )
    result = labtrio.assay(inhibited.assign(measure="Ct"))
    assert [each.code for each in result.findings] == ["standard_curve", "beyond_standards"]
    assert "efficiency 77.8" in result.findings[0].message and result.table.result.iloc[-1] == "<min"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "read several times; say how to reduce it"),
        ({"reduce": "slope", "window": (10, 70)}, "holds too few readings; 'OD' was read from 0 to 120 s"),
        ({"reduce": "max", "measure": "GFP"}, "no measure 'GFP'; choose from OD"),
        ({"reduce": "max", "scale": "percent"}, "needs wells labelled positive"),
        ({"reduce": "max", "scale": "quantity"}, "needs Cq values"),
        ({"reduce": "max", "controls": {"DMSO": "negative"}}, "no well has the label 'DMSO'"),
        ({"reduce": "max", "by": ["strain"]}, "no column 'strain'"),
    ],
)
def test_what_cannot_be_worked_out_is_refused(options, message):
    with pytest.raises(LabtrioError, match=message):
        labtrio.assay(kinetic([[1, 2, 3], [2, 4, 6]], [0, 60, 120]), **options)


def test_the_command_writes_the_results_and_fails_on_a_blocker(tmp_path, forks, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run.csv").write_text("Well,Fluor,Cq\nA01,FAM,24\nA02,FAM,31\nA03,FAM,33\n")
    (tmp_path / "map.csv").write_text("well,sample\nA1,liver\nA2,<script>\nA3,NTC\n")
    status, out, _ = forks(
        "assay", "run.csv", "--layout", "map.csv", "--out", "o.csv", "--report", "o.html", "--json"
    )
    assert status == 1 and json.loads(out)["findings"][0]["evidence"]["wells"] == ["A3", "A2"]
    assert (
        labtrio.read_table("o.csv").result[1] == ">31" and "<script>" not in (tmp_path / "o.html").read_text()
    )
