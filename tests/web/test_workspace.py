"""What the page stands on: a fenced folder, typed results, and the form's way to and from a file."""

import json
import tomllib
from pathlib import Path

import pytest

import labtrio
from labtrio import Campaign, LabtrioError
from labtrio.experiments.profiler import moved, settings_along
from labtrio.experiments.typed_results import Row, TypedSheet, awaited_rows, record_typed
from labtrio.experiments.workspace import Workspace, toml_of
from labtrio.formats.plates.tidying import of_one_measure
from labtrio.schema.spec import Spec

SPEC = {
    "name": "coat",
    "budget": 8,
    "batch": 4,
    "factors": {"temp": {"low": 60, "high": 120, "step": 1}},
    "responses": {"y": {"goal": "maximize", "bounds": [0, None]}},
}


@pytest.fixture
def space(tmp_path):
    (tmp_path / "lab").mkdir()
    return Workspace(tmp_path / "lab")


@pytest.mark.parametrize("name", ["../../x.csv", "C:\\data\\x.csv", "/etc/x.csv", "x.CSV"])
def test_an_upload_stays_in_its_folder_and_replaces_nothing(space, name):
    kept = [space.keep(name, content) for content in (b"1", b"2", b"1")]
    assert kept == ["uploads/x.csv", "uploads/x-2.csv", "uploads/x.csv"]


def test_a_created_campaign_is_the_command_lines_too_and_finds_its_uploads(space, forks):
    keys = SPEC | {"history": space.keep("old.csv", b"temp,y\n60,1\n90,3\n120,2\n")}
    assert space.create(keys) == space.create(keys) == "coat"
    assert tomllib.loads((space.root / "coat/campaign.toml").read_text())["history"] == "../uploads/old.csv"
    assert forks("next", space.root / "coat")[0] == 0
    [listed] = space.campaigns()
    assert (listed.name, listed.pending, listed.problem) == ("coat", 4, "")
    assert space.read_keys("coat/campaign.toml") == keys
    with pytest.raises(LabtrioError, match="is in use"):
        space.create(keys | {"budget": 12})


@pytest.mark.parametrize(
    "keys",
    [
        {"history": "../../old.csv"},
        {"candidates": "../../old.csv"},
        {"related": ["../../old.csv"]},
        {"rules": ["../../rules.toml"]},
        {"notebook": "../../notebook.sqlite"},
        {"factors": {"ligand": {"levels": ["a", "b"], "descriptors": "../../old.csv"}}},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_no_file_outside_is_reached_by_a_form_or_by_a_campaign_file(space, keys):
    (space.root / "theirs").mkdir()
    (space.root / "theirs/campaign.toml").write_text(toml_of(SPEC | keys))
    for step in (
        lambda: space.create(SPEC | keys),
        lambda: space.vetted("theirs"),
        lambda: space.read_keys("theirs/campaign.toml"),
    ):
        with pytest.raises(LabtrioError, match="the only folder in reach"):
            step()
    assert "in reach" in space.campaigns()[0].problem


def test_a_campaign_whose_record_names_a_notebook_outside_is_not_opened(space):
    Campaign.create(SPEC | {"notebook": str(space.root.parent / "notebook.sqlite")}, space.root / "theirs")
    with pytest.raises(LabtrioError, match="the only folder in reach"):
        space.open("theirs")


def test_a_plug_in_planner_is_refused_before_it_is_imported(space, tmp_path, monkeypatch):
    (plug_in := tmp_path / "mine").mkdir()
    card = (labtrio.load_skill("optimise").folder / "SKILL.md").read_text(encoding="utf-8")
    (plug_in / "SKILL.md").write_text(card.replace("name: optimise", "name: mine"), encoding="utf-8")
    (plug_in / "__init__.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.setenv("LABTRIO_SKILLS", str(plug_in))
    Campaign.create(SPEC | {"planner": "mine"}, space.root / "theirs")
    for step in (lambda: space.open("theirs"), lambda: space.create(SPEC | {"planner": "mine"})):
        with pytest.raises(LabtrioError, match="is a plug-in"):
            step()
    assert not (tmp_path / "ran").exists()


def test_a_damaged_campaign_is_listed_with_its_cause_beside_the_others(space):
    space.create(SPEC)
    (space.root / "broken").mkdir()
    (space.root / "broken/journal.sqlite").write_text("not a journal" * 20)
    assert {each.folder: bool(each.problem) for each in space.campaigns()} == {"coat": False, "broken": True}


def test_typed_cells_come_back_as_typed_and_are_a_sheet_that_record_takes(tmp_path):
    campaign = Campaign.create(SPEC, tmp_path)
    campaign.ask()
    sheet = TypedSheet(tmp_path, campaign.record.state)
    cells = {
        (Row(1), "y"): "9,4",
        (Row(1, 2), "y"): "9,6",
        (Row(1), "by whom"): "Ann",
        (Row(2), "y"): "<5",
        (Row(3), "note"): '=1+1, "µ"',
    }
    sheet.type_in(cells)
    assert sheet.cells() == cells and "'=1+1" in sheet.path.read_text(encoding="utf-8")
    assert campaign.tell(sheet.path).recorded == [1, 2]
    assert not record_typed(campaign, cells).recorded

    sheet.type_in({(Row(2), "y"): "6"})  # while it was being recorded
    sheet.clear(cells, campaign.record.state)
    assert sheet.cells() == {(Row(2), "y"): "6", (Row(3), "note"): '=1+1, "µ"'}
    assert campaign.record.state.readings[1, 1].values == {"y": 9.4}
    assert awaited_rows(campaign.record.state) == [Row(3), Row(4)]


def test_a_plate_is_typed_by_well_with_its_controls_and_judged(tmp_path):
    bench = {
        "positions": 96,
        "replicates": 2,
        "controls": {"high": {"kind": "positive", "limits": {"y": {"min": 50}}}},
    }
    campaign = Campaign.create(SPEC | {"bench": bench}, tmp_path)
    wells = campaign.work_order().wells
    rows = awaited_rows(campaign.record.state)
    assert [row.position for row in rows] == list(wells.position)
    sheet = TypedSheet(tmp_path, campaign.record.state)
    sheet.type_in({(row, "y"): f"{row.run + row.reading / 10}" for row in rows})
    receipt = record_typed(campaign, cells := sheet.cells())
    assert receipt.recorded == [1, 2, 3, 4] and "high" in receipt.findings[0].message
    sheet.clear(cells, campaign.record.state)
    assert not sheet.path.exists()


def test_the_profiler_keeps_a_mixtures_total_and_offers_only_settings_that_can_be_made(tmp_path):
    factors = {name: {"low": 0, "high": 100, "step": 5} for name in "abc"}
    factors["dose"] = {"low": 1, "high": 100, "step": 1, "scale": "log"}
    total = {"terms": dict.fromkeys("abc", 1), "equals": 100}
    state = Campaign.create(SPEC | {"factors": factors, "constraints": [total]}, tmp_path).record.state
    assert settings_along(state, "dose", 3) == [1, 10, 100]
    stops = settings_along(state, "a", 201)
    assert stops == list(range(0, 101, 5))
    rows = moved(state, {"a": 20, "b": 50, "c": 30, "dose": 7}, "a", stops)
    assert [(row["a"], row["b"] + row["c"], row["dose"]) for row in rows] == [(a, 100 - a, 7) for a in stops]


def test_real_exports_are_sent_to_be_read_by_well_and_the_example_tables_are_not(shared):
    pytest.importorskip("nicegui")
    from labtrio.web import jobs

    def seen(folder, name):
        return jobs.preview(jobs.Source(Workspace(folder), name))

    for each in json.loads((shared / "plates/plates.json").read_bytes()):
        read = seen(shared / "plates", each["file"])
        assert read == "export" or read.lists_wells, each["file"]
    examples = Path(jobs.__file__).with_name("examples")
    assert [path.name for path in examples.iterdir() if seen(examples, path.name) == "export"] == [
        "plate-reader.csv"
    ]
    readings = labtrio.read_plate(shared / "plates/quantstudio.txt")
    table = of_one_measure(readings, readings.measure[0])
    assert "Undetermined" in set(table.value) and not {"plate", "measure", "time", "flag"} & set(table)


def test_the_form_gives_back_a_campaign_that_it_did_not_edit():
    pytest.importorskip("nicegui")
    from labtrio.web.form import to_draft, to_keys

    keys = SPEC | {"bench": {"positions": 96, "controls": {"zero": {"kind": "blank"}}}, "fixed": {"film": 0}}
    assert to_keys(to_draft(keys)) == keys
    assert Spec(**tomllib.loads(toml_of(keys))) == Spec(**keys)


def test_the_page_listens_on_loopback_and_says_when_its_port_is_taken():
    pytest.importorskip("nicegui")
    from labtrio.web.server import listening

    with listening(0) as first:
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(LabtrioError, match=f"cannot use port {port}"):
            listening(port)


def test_the_link_that_is_handed_to_a_browser_works_once():
    pytest.importorskip("nicegui")
    from starlette.responses import Response
    from starlette.testclient import TestClient

    from labtrio.web.guard import Guard

    guard = Guard(Response(), 8742)
    link = f"http://127.0.0.1:8742/?token={guard.once}"  # called in this process, with no socket
    assert [TestClient(guard).get(link).status_code for _ in range(2)] == [200, 403]
