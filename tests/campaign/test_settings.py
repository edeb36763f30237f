"""Each setting of a campaign has one source of truth, and no change alters what an earlier run means."""

import json
import shutil

import numpy as np
import pytest

import labtrio
from labtrio import LabtrioError
from labtrio.experiments.replay import replay

SAFETY = '[[safety]]\nfactor = "temp"\nmax = 90\nreason = "flash point"\n'


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            '1, high = 8, step = 0.5, unit = "h"',
            '60, high = 480, unit = "min"',
            "in h, and would be misread as min",
        ),
        ('"MPa"', '"psi"', "in MPa, and would be misread as psi"),
        ('"MPa"', '"mPa"', "misread as mPa"),
        ("thickness = 150", "thickness = 300", "were made at 150"),
        ("fixed = {thickness = 150}", "", "were made at 150"),
        ("budget", 'lab = "coating"\nbudget', "from a real lab"),
        ('goal = "maximize"', 'goal = "maximize"\nbounds = [0, 1]', "in run 1"),
    ],
)
def test_an_edit_that_would_relabel_earlier_runs_is_refused(labs, old, new, words):
    lab = labs("p", before="fixed = {thickness = 150}\n")
    lab.record(lab.filled())
    digest = lab.campaign.digest
    lab.edit(old, new)
    with pytest.raises(LabtrioError, match=words):
        lab.next()
    status = lab.campaign.status()
    assert status.digest == digest and words in status.unapplied_edits
    assert "cannot be taken in" in lab.campaign.report().read_text(encoding="utf-8")


def test_a_unit_may_be_respelt_and_is_not_lost_by_leaving_it_out(primer):
    primer.record(primer.filled())
    primer.edit('"C"', '"°C"')
    primer.campaign.amend({"factors": {"time": {"low": 1, "high": 6}}}, "a shorter shift")
    assert [each.unit for each in primer.campaign.spec.factors.values()] == ["°C", "h"]


def test_a_range_with_no_unit_cannot_be_rescaled(bench):
    campaign = bench.start()
    campaign.tell(bench.measure(campaign.ask()))
    with pytest.raises(LabtrioError, match="times 60, as if in another unit"):
        campaign.amend({"factors": {"b": {"low": 3000, "high": 6000}}}, "minutes")


@pytest.mark.parametrize(
    "words",
    [
        ["status"],
        ["report"],
        ["draft"],
        ["correct", 1, "--reason", "checked"],
        ["withdraw", 1, "--reason", "no"],
    ],
)
def test_every_command_sees_a_new_safety_limit(labs, forks, words):
    lab = labs("p")
    lab.edit("budget = 24", "budget = 8")
    lab.finish()
    lab.edit("[responses.strength]", SAFETY + "[responses.strength]")
    assert forks(words[0], "p", *words[1:], "--json")[0] == 0
    assert lab.campaign.record.state.conclusion.recommendation.settings["temp"] <= 90


def test_an_open_campaign_sees_a_new_safety_limit(primer):
    primer.record(primer.filled())
    campaign = primer.campaign
    assert campaign.ask().temp.max() > 90
    primer.edit("[responses.strength]", SAFETY + "[responses.strength]")
    assert campaign.recommendation().settings["temp"] <= 90
    assert (campaign.ask().temp <= 90).all()


def test_editing_the_file_leaves_an_amendment_standing(primer):
    primer.record(primer.filled())
    narrower = {"temp": {"low": 60, "high": 90, "step": 1, "unit": "C"}}
    primer.campaign.amend({"factors": narrower, "rules": ["coating"]}, "oven limit")
    primer.edit("high = 8", "high = 9")
    assert primer.next().runs.temp.max() <= 90
    campaign = primer.campaign
    assert campaign.spec.factors["time"].high == 9 and campaign.record.state.rules
    assert "factors.temp.high is 90, though campaign.toml says 120" in campaign.status().notes[0]
    assert any("factors.time.high from 8 to 9" in str(each) for each in campaign.record.messages)


@pytest.mark.parametrize("seed", range(4))
def test_each_value_is_the_last_one_given_from_either_side(primer, seed):
    rng, file = np.random.default_rng(seed), {"temp": 120, "time": 8, "limits": []}
    wanted = {"temp": 120, "time": 8, "limits": set()}
    primer.next()
    for step in range(8):
        key, from_file = rng.choice(list(file)), rng.random() < 0.5
        value = {"temp": 100 + step, "time": 9 + step, "limits": 110 + step}[key]
        spec = primer.campaign.spec
        if from_file:
            file[key] = [*file[key], value] if key == "limits" else value
            text = primer.TOML.replace("120", str(file["temp"])).replace("high = 8", f"high = {file['time']}")
            primer.write(text + "".join(SAFETY.replace("90", str(each)) for each in file["limits"]))
            primer.campaign.status()
        elif key == "limits":
            primer.campaign.amend({"safety": [*spec.safety, {"factor": "temp", "max": value}]}, "so")
        else:
            primer.campaign.amend({"factors": {key: spec.factors[key].but(high=value)}}, "so")
        wanted[key] = wanted[key] | {value} if key == "limits" else value
        spec = primer.campaign.spec
        held = {name: each.high for name, each in spec.factors.items()}
        assert held | {"limits": {each.max for each in spec.safety}} == wanted


@pytest.mark.parametrize("how", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_folder_is_its_own_campaign(labs, tmp_path, how):
    lab = labs("lab/p", before='notebook = "notebook.sqlite"\n')
    lab.edit("budget = 24", "budget = 8")
    lab.next()
    how(tmp_path / "lab", tmp_path / "copy")
    lab.folder = tmp_path / "copy" / "p"
    lab.finish()
    assert list(tmp_path.glob("*/p/notebook.sqlite")) == [lab.folder / "notebook.sqlite"]


@pytest.fixture
def mine(tmp_path):
    """A simulator in two files, and a campaign that was run on it."""
    (folder := tmp_path / "mine").mkdir()
    (folder / "peak.txt").write_text("3")
    (folder / "lab.py").write_text(
        "from pathlib import Path\n"
        "class Lab:\n"
        "    def run(self, sheet, batch):\n"
        "        peak = float(Path(__file__).with_name('peak.txt').read_text())\n"
        "        return sheet.assign(y=batch.rng().normal(10 - (sheet.a - peak) ** 2, 0.1))\n"
    )
    (folder / "c.toml").write_text(
        'budget = 8\nlab = "lab.py:Lab"\nfactors.a = {low = 0, high = 9}\nresponses.y.goal = "maximize"'
    )
    labtrio.Campaign.create(folder / "c.toml", folder / "run").run()
    return folder


@pytest.mark.parametrize(("file", "old", "new"), [("lab.py", "10 -", "20 -"), ("peak.txt", "3", "7")])
def test_an_edited_simulator_does_not_get_the_old_answer(mine, file, old, new):
    (mine / file).write_text((mine / file).read_text().replace(old, new))
    with pytest.raises(LabtrioError, match=r"the code of lab\.py:Lab has changed"):
        labtrio.Campaign.create(mine / "c.toml", mine / "run").run()


def test_an_edit_that_changes_no_reading_lets_the_campaign_go_on(mine):
    (mine / "lab.py").write_text("# a comment\n" + (mine / "lab.py").read_text())
    assert labtrio.Campaign.create(mine / "c.toml", mine / "run").run().finished


def test_many_seeds_do_not_get_an_edited_simulators_old_answers(mine, forks):
    words = ("run", mine / "c.toml", "--seeds", "0..0", "--workers", 1, "--out", "many", "--json")
    assert json.loads(forks(*words)[1])["campaigns"]
    (mine / "peak.txt").write_text("7")
    status, _, errors = forks(*words)
    assert status == 2 and "has changed" in errors


def test_a_copy_replays_with_its_own_simulator(mine, tmp_path):
    copy = shutil.copytree(mine, tmp_path / "copy")
    (copy / "peak.txt").write_text("7")
    assert not replay(copy / "run", run_lab=True).matches
    assert replay(mine / "run", run_lab=True).matches


def test_a_verdict_from_the_notebook_gives_way_to_the_campaigns_own_runs(labs):
    claim = '[[hypotheses]]\nfactor = "temp"\nshape = "rises"\n'
    outcomes = {}
    for name, sign in (("epoxy", 1), ("acrylic", -1)):
        lab = labs(name, before='notebook = "../nb.sqlite"\n', after=claim)
        lab.finish(lambda runs, sign=sign: 20 + sign * (runs.temp - 90) / 10)
        outcomes[name] = lab.campaign.status().verdicts[0]
    assert outcomes["epoxy"].outcome == "supported" != outcomes["acrylic"].outcome
    assert outcomes["acrylic"].id == "N1" and "contradict" in " ".join(outcomes["acrylic"].limits)


@pytest.mark.parametrize("name", ["report.md", "report.html", "data/inputs.json", "reproduce.py"])
def test_a_report_does_not_replace_what_a_person_edited(primer, name):
    primer.record(primer.filled())
    file = primer.campaign.report().parent / name
    file.write_bytes(edited := file.read_bytes() + b"\nmine\n")
    with pytest.raises(LabtrioError, match="--overwrite"):
        primer.campaign.report()
    assert file.read_bytes() == edited
    primer.campaign.report(overwrite=True)
    assert file.read_bytes() != edited


def test_a_new_report_keeps_the_old_ones_permissions_and_none_of_its_figures(primer):
    primer.record(primer.filled())
    (report := primer.campaign.report()).chmod(0o600)
    figure = next((primer.folder / "figures").iterdir())
    kept = shutil.copy(figure, figure.with_name("for the paper.svg"))
    primer.campaign.retract("the wrong file")
    assert primer.campaign.report().stat().st_mode & 0o777 == 0o600 == report.stat().st_mode & 0o777
    assert list((primer.folder / "figures").iterdir()) == [kept]


def test_a_rules_file_is_not_written_through_a_link(forks, tmp_path):
    (target := tmp_path / "theirs.toml").write_text(text := '[[rules]]\nid = "r"\nstep = "Stir."\n')
    (tmp_path / "rules.toml").symlink_to(target)
    status, _, errors = forks("rules", "approve", "r", "--reason", "seen")
    assert (status, target.read_text()) == (2, text) and "link" in errors
