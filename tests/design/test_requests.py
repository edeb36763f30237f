"""Refusals, earlier runs as labs return them, repeatability and the command."""

import json
import os
import re

import pandas as pd
import pytest

from labtrio import LabtrioError, design
from labtrio.simulators.registry import CAMPAIGNS
from labtrio.skills.design import Output

ABC = {name: {"low": 0, "high": 10} for name in "ABC"}
HARD = ABC | {"oven": {"low": 0, "high": 1, "hard_to_change": True}}
WORDS = {name: {"levels": ["a", "b"]} for name in "ABC"}
MANY = {f"x{at}": {"low": 0, "high": 1} for at in range(40)}
SUM = {"terms": {"A": 1, "B": 1}}


@pytest.mark.parametrize(
    ("factors", "options", "message"),
    [
        (ABC, {"strategy": "latin"}, "strategy = 'latin': should be 'auto'"),
        (ABC, {"block": 2}, "did you mean 'blocks'"),
        (ABC, {"constraints": [SUM | {"min": 30}]}, "runs from 0 to 20"),
        (
            ABC,
            {"constraints": [SUM | {"max": 15}], "strategy": "full"},
            r"break A \+ B <= 15; use .*d-optimal",
        ),
        (ABC, {"strategy": "full", "resolution": 4}, "resolution belongs to"),
        (ABC, {"whole_plots": 4}, "hard_to_change"),
        (ABC, {"strategy": "full", "model": "interactions", "blocks": 4}, "cannot estimate.*fewer blocks"),
        (ABC, {"strategy": "full", "replicates": 5000}, "limit of 5,000"),
        (ABC, {"runs": 10**9}, "5000"),
        (ABC, {"runs": 6, "blocks": 4}, "at least 8 runs"),
        (ABC | {"p": {"levels": [1, 2, 3]}}, {"strategy": "fractional"}, "p needs 3; use 'orthogonal'"),
        (ABC | {"Block": {"levels": [1, 2]}}, {}, "factor named 'Block'"),
        (WORDS, {"strategy": "full", "center_points": 2}, "center_points needs a numeric factor"),
        (WORDS, {"strategy": "box-behnken"}, "needs 3 to 15 numeric factors"),
        (MANY, {"strategy": "full"}, "1,099,511,627,776 runs"),
        (MANY, {"model": "full"}, "use 'interactions'"),
        (MANY, {"model": "quadratic"}, "500 coefficients"),
        (ABC, {"existing": [{"A": 1, "B": 2}]}, "no column 'C'"),
        (ABC, {"existing": [{"A": 1, "B": 2, "C": "high"}]}, "C = 'high' is no usable number"),
        (WORDS, {"existing": [{"A": "a", "B": "b", "C": "z"}]}, "no level 'z'"),
    ],
)
def test_a_refusal_names_its_cause(factors, options, message):
    with pytest.raises(LabtrioError, match=message):
        design(factors, **options)


@pytest.mark.parametrize(
    ("factors", "options", "key"),
    [
        (ABC, {"model": "quadratic", "runs": 8}, "runs"),
        (ABC, {"model": "quadratic", "runs": 10, "blocks": 3}, "runs"),
        (ABC, {"strategy": "d-optimal", "runs": 13, "replicates": 2}, "runs"),
        (ABC, {"strategy": "box-behnken", "runs": 12}, "runs"),
        (ABC, {"strategy": "fractional", "resolution": 4, "runs": 4}, "runs"),
        (WORDS, {"strategy": "full", "runs": 20}, "runs"),
        (HARD, {"runs": 12, "blocks": 3, "whole_plots": 3}, "whole_plots"),
    ],
)
def test_following_the_advice_makes_a_request_possible(factors, options, key):
    with pytest.raises(LabtrioError) as caught:
        design(factors, **options)
    advised = int(re.search(r"ask for (?:at least )?(\d+)", str(caught.value))[1])
    assert design(factors, **options | {key: advised}).inestimable == []


def test_earlier_runs_are_counted_once_and_only_if_made():
    sheet = design(ABC, "full", blocks=2).table.rename(columns={"block": "day"})
    readings = sheet.merge(pd.DataFrame({"reading": [1, 2, 3]}), how="cross")
    readings["day"] = readings.day.map({1: "Mon", 2: "Tue"})
    readings["Status"] = readings.run.map({8: "Lost"})
    result = design(ABC, runs=4, existing=readings, block_column="day")
    assert result.notes[0] == "The design builds on 7 existing runs in 2 blocks."
    assert (result.table.run.min(), result.table.block.min(), result.error_df) == (9, 3, 7 + 4 - 4 - 2)


@pytest.mark.parametrize("status", [["ok", "ok", "pending", "Pending "], None])
@pytest.mark.parametrize("results", [[4.1, 5.3, None, None], [4.1, None, None, None], [None] * 4])
def test_pending_runs_count_as_planned(status, results):
    factors = {name: {"low": 0, "high": 10} for name in "abc"}
    sheet = pd.DataFrame([(0, 0, 10), (10, 0, 0), (0, 10, 0), (10, 10, 10)], columns=list("abc"))
    sheet = sheet.assign(y=pd.Series(results, dtype=float), **({"status": status} if status else {}))
    result = design(factors, model="interactions", runs=4, existing=sheet)
    assert "builds on 4 existing runs" in result.notes[0]
    assert len(pd.concat([sheet, result.table])[list("abc")].drop_duplicates()) == 8


def test_an_empty_result_among_finished_runs_is_lost_unless_marked_pending():
    sheet = design(ABC, "full").table.assign(y=[1.0, None, None, None, None, None, 2.0, 3.0])
    assert "builds on 3 " in design(ABC, runs=4, existing=sheet).notes[0]
    marked = sheet.assign(status=["", "pending", *[""] * 6])
    assert "builds on 4 " in design(ABC, runs=4, existing=marked).notes[0]


def test_any_name_and_level_survives_and_so_does_json():
    factors = {
        "温度 (°C)": {"low": 1, "high": 2},
        "a:b": {"levels": ["None", "=1+1"]},
        "n": {"levels": [3, 9]},
    }
    result = design(factors, runs=8)
    assert set(result.table["a:b"]) == {"None", "=1+1"}
    assert Output.model_validate_json(result.model_dump_json()).table.equals(result.table)


def test_the_seed_alone_decides_the_sheet(command):
    def sheet(seed, hashing):
        words = ["design", CAMPAIGNS / "pcr.toml", "--strategy", "i-optimal", "--seed", seed, "--json"]
        return json.loads(command(*words, env=os.environ | {"PYTHONHASHSEED": hashing}).stdout)["table"]

    assert sheet(1, "1") == sheet(1, "2") != sheet(2, "1")


CAMPAIGN = """
budget = 20
batch = 6
factors.heat = { low = 60, high = 120, step = 7 }
factors.time = { low = 1, high = 4 }
factors.dose = { low = 1, high = 4 }
responses.strength.goal = "maximize"
safety = [{ factor = "heat", max = 100 }]
"""


def test_the_command_keeps_to_the_files_limits_and_never_overwrites(command, tmp_path):
    (tmp_path / "c.toml").write_text(CAMPAIGN)
    words = ["design", "c.toml", "--model", "quadratic", "--out", "sheet.csv"]
    assert "D-efficiency" in command(*words).stdout
    sheet = pd.read_csv(tmp_path / "sheet.csv")
    assert list(sheet) == ["run", "heat", "time", "dose", "block", "strength"]
    assert len(sheet) <= 20 and sheet.groupby("block").size().max() <= 6 and sheet.heat.max() == 95

    sheet.assign(strength=1.5).to_csv(tmp_path / "sheet.csv", index=False)
    again = command(*words)
    assert (again.returncode, again.stderr.count("\n")) == (2, 1)
    more = json.loads(command("design", "c.toml", "--existing", "sheet.csv", "--runs", 4, "--json").stdout)
    assert {row["block"] for row in more["table"]} == {sheet.block.max() + 1}
    assert pd.read_csv(tmp_path / "sheet.csv").strength.notna().all()
