import json

import numpy as np
import pytest

import labtrio
from labtrio.experiments import lessons
from labtrio.experiments.notebook import Notebook
from labtrio.experiments.real_lab import next_sheet
from labtrio.experiments.replay import replay
from labtrio.experiments.rulebook import DOMAINS, read_rules

CLAIM = {"factor": "b", "shape": "rises", "smallest_effect": 0.5}


def went_head_on(campaign):
    return any(
        run.serves in [("H1",), ("N1",)] and run.settings["b"] == 50
        for run in campaign.record.state.runs.values()
    )


def test_a_settled_question_costs_no_runs_and_replay_outlives_the_notebook(bench):
    path = bench.folder / "notebook.sqlite"
    first, options = (
        bench.start("first", hypotheses=[CLAIM], notebook=str(path)),
        {"notebook": str(path), "seed": 2},
    )
    bench.drive(first)
    assert went_head_on(first) and first.status().verdicts[0].outcome == "refuted"
    assert "b goes from 50 to 100" in Notebook(path).search("rising b", kind="refuted").hits[0].text

    second = bench.start("second", hypotheses=[CLAIM], **options)
    bench.drive(second)
    taken = second.status().verdicts[0]
    assert not went_head_on(second) and (taken.outcome, taken.runs) == ("refuted", 0)
    other = bench.start("other", hypotheses=[CLAIM], fixed={"substrate": "glass"}, **options)
    assert not other.record.state.settled

    path.unlink()
    assert replay(second.directory).matches
    assert lessons.add(Notebook(path), [bench.folder]).campaigns == 3
    assert len(Notebook(path).search("recommend").hits) == 2


@pytest.mark.parametrize("words", ['glue" OR *', "'; drop table entries; -- glue", "NOT glue"])
def test_search_words_stay_words(coating, tmp_path, words):
    notebook = Notebook(tmp_path / "notebook.sqlite")
    lessons.add(notebook, [coating.directory])
    assert notebook.search(words).hits == []
    assert notebook.search("glue").hits


def test_a_rule_is_learnt_approved_applied_and_retired(command, tmp_path):
    factors = {"cure_temp": {"low": 70, "high": 100, "step": 5}, "resin": {"levels": [68, 70, 72]}}
    spec = {"budget": 21, "batch": 21, "lab": "coating", "factors": factors, "design": {"strategy": "full"}}
    spec["responses"] = {"adhesion": {"goal": "maximize"}}
    for seed in range(3):
        labtrio.Campaign.create(spec, tmp_path / "old" / str(seed), seed).run()
    assert command("notebook", "add", "old").returncode == 0
    [rule] = json.loads(command("rules", "distill", "--json").stdout)["rules"]
    assert (rule["when"]["factor"], rule["when"]["above"], rule["expect"]) == (
        "cure_temp",
        85,
        "by-product blisters",
    )
    assert len(rule["runs"]) > 10

    def what_it_reaches(name):
        campaign = labtrio.Campaign.create(spec | {"rules": [str(tmp_path / "rules.toml")]}, tmp_path / name)
        sheet = next_sheet(campaign)
        hot = sheet.runs.run == sheet.runs[sheet.runs.cure_temp == 90].run.iloc[0]
        campaign.tell(sheet.runs.assign(adhesion=12 + 0.1 * np.sin(sheet.runs.run**2) - 8 * hot))
        said = {
            who: " ".join(str(m) for m in campaign.record.messages if m.sender == who)
            for who in ("critic", "arbiter")
        }
        order = (campaign.directory / "batch-01.html").read_text(encoding="utf-8")
        return ["by-product" in text for text in (order, said["critic"], said["arbiter"])]

    assert what_it_reaches("proposed") == [False] * 3
    assert command("rules", "approve", rule["id"], "--reason", "seen under the microscope").returncode == 0
    assert what_it_reaches("approved") == [True] * 3
    assert command("rules", "retire", rule["id"], "--reason", "new hardener").returncode == 0
    assert what_it_reaches("retired") == [False] * 3
    assert json.loads(command("rules", "distill", "--json").stdout)["rules"] == []


def test_pure_noise_gives_no_rule():
    proposed = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        # Anomalies and settings both gather by batch.
        bad_day, centre = rng.random(12) ** 3, rng.random((12, 4))
        cases = [
            {
                "name": f"run {run}",
                "block": str(run // 8),
                "settings": dict(zip("abcd", centre[run // 8] + rng.normal(0, 0.1, 4), strict=True)),
                "anomalies": [name for name in ("haze", "smell") if rng.random() < bad_day[run // 8]],
                "notes": ["late"] * (rng.random() < 0.1),
                "withdrawn": rng.random() < 0.1,
            }
            for run in range(96)
        ]
        proposed += len(labtrio.load_skill("distill").execute({"cases": cases}).rules)
    assert proposed == 0


def test_repeated_withdrawals_become_a_rule_that_sets_readings_aside():
    cases = [
        {
            "name": f"run {run}",
            "block": "1",
            "settings": {},
            "notes": ["lid was ajar"] * (run < 4),
            "withdrawn": run < 4,
        }
        for run in range(40)
    ]
    [rule] = labtrio.load_skill("distill").execute({"cases": cases}).rules
    readings = [{"run": 1, "values": {"y": 1}, "note": "Lid was ajar"}]
    for status, actions in (("proposed", ["query"]), ("approved", ["exclude"])):
        advice = (
            labtrio.load_skill("vet")
            .execute({"readings": readings, "rules": [rule.but(status=status)]})
            .advice
        )
        assert [each.action for each in advice] == actions


def test_the_profiles_load():
    assert set(DOMAINS) == {"algorithm", "biomedical", "coating", "pcr"}
    assert all(read_rules(name).rules for name in DOMAINS)
