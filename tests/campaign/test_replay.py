"""Replay says "the same" only of what it reran, and notices a forged record on any machine."""

import functools
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import labtrio
from labtrio.experiments import replay as replaying
from labtrio.experiments.journal import Head, _hash
from labtrio.experiments.replay import replay


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    spec = {
        "budget": 16,
        "factors": {"temp": {"low": 60, "high": 120, "step": 1}, "time": {"low": 1, "high": 8}},
        "responses": {"y": {"goal": "maximize"}},
        "hypotheses": [{"factor": "temp", "shape": "falls"}],
    }
    campaign = labtrio.Campaign.create(spec, tmp_path_factory.mktemp("finished"))
    while len(sheet := campaign.ask()):
        campaign.tell(sheet.assign(y=sheet.temp / 10 - (sheet.time - 4) ** 2 / 4 + np.sin(sheet.run) / 9))
    return campaign


def forged(campaign, folder, alter):
    """A copy whose events were altered, with every hash made anew."""
    shutil.copy(campaign.directory / "journal.sqlite", folder)
    with closing(sqlite3.connect(folder / "journal.sqlite", isolation_level=None)) as database:
        events = [json.loads(body) for (body,) in database.execute("select body from events order by number")]
        alter(events)
        database.execute("begin")
        database.execute("delete from events")
        head = Head()
        for event in events:
            body, skill = json.dumps(event), event.get("skill")
            head = head.after(_hash(body), skill)
            row = (head.events, event["kind"], skill, _hash(body), body)
            database.execute("insert into events values (?, '', 1, ?, ?, ?, ?)", row)
        database.execute("update about set value = ? where key = 'head'", (json.dumps(head),))
        database.execute("commit")
    return folder


def last(events, kind):
    return [each for each in events if each["kind"] == kind][-1]


def alter_a_verdict(events):
    verdict = last(events, "conclusion")["verdicts"][0]
    assert verdict["outcome"] != "supported"
    verdict["outcome"] = "supported"


def move_the_recommendation(events):
    last(events, "conclusion")["recommendation"]["settings"]["temp"] = 70


def change_a_reading(events):
    last(events, "results")["readings"][0]["values"]["y"] += 0.5


def delete_the_calls(events):
    events[:] = [each for each in events if each["kind"] != "skill"]


def drop_the_last_review(events):
    del events[-1]


def drop_the_versions(events):
    for each in events:
        del each["version"]


@pytest.mark.parametrize("stepwise", [False, True])
@pytest.mark.parametrize(
    ("alter", "words"),
    [
        (alter_a_verdict, "conclusion: verdicts.0.outcome was 'supported'"),
        (move_the_recommendation, "conclusion: recommendation.settings.temp was 70"),
        (change_a_reading, "inputs."),
        (delete_the_calls, "the record lacks the"),
        (drop_the_last_review, "the record lacks a turn of the critic's"),
    ],
)
def test_a_forged_record_differs(finished, tmp_path, alter, words, stepwise):
    result = replay(forged(finished, tmp_path, alter), stepwise=stepwise)
    assert not result.matches and words in result.first_difference


@pytest.mark.parametrize("seed", range(12))
def test_no_number_that_the_team_gave_can_be_changed_unseen(finished, tmp_path, seed):
    def numbers(value):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(each, float):
                yield value, key
            elif isinstance(each, dict | list):
                yield from numbers(each)

    def alter(events):
        rng = np.random.default_rng(seed)
        made = [each for each in events if each["kind"] not in ("brief", "results") and any(numbers(each))]
        places = list(numbers(made[rng.integers(len(made))]))
        holder, key = places[rng.integers(len(places))]
        holder[key] = holder[key] * 1.01 + 0.01

    assert not replay(forged(finished, tmp_path, alter), stepwise=True).matches


def test_every_step_is_rerun_and_counted(coating):
    result = replay(coating.directory)
    assert (result.matches, result.mode, result.digest) == (True, "exact", coating.digest)
    assert result.rerun["simulated batch"] == 6 and not result.not_rerun
    assert result.rerun["agent's turn"] > 25 and result.rerun["skill call"] > 25


def test_steps_of_another_version_are_named_and_not_called_the_same(finished, tmp_path):
    result = replay(forged(finished, tmp_path, drop_the_versions))
    assert result.matches and not result.rerun
    assert result.not_rerun["calls of judge, recorded with no version"] >= 1
    assert result.page().title.startswith("The record is whole")


@pytest.mark.parametrize("alter", [alter_a_verdict, move_the_recommendation, delete_the_calls])
def test_findings_of_an_old_record_still_have_to_come_from_its_skills(finished, tmp_path, alter):
    assert not replay(
        forged(finished, tmp_path, lambda events: (drop_the_versions(events), alter(events)))
    ).matches


def test_a_skill_may_change_by_raising_its_version(finished, monkeypatch):
    skill = labtrio.load_skill("recommend")
    as_released = skill.module.run
    changed = functools.wraps(as_released)(lambda request: as_released(request).but(noise_sd={"y": 9.0}))
    monkeypatch.setattr(skill.module, "run", changed)
    assert "call of recommend: noise_sd.y was" in replay(finished.directory).first_difference

    monkeypatch.setitem(vars(skill.card.metadata), "version", "99.0")
    result = replay(finished.directory)
    [left_out] = result.not_rerun
    assert result.matches and left_out.startswith("calls of recommend") and "99.0 is installed" in left_out


def test_a_changed_simulator_is_noticed(coating, monkeypatch):
    monkeypatch.setattr("labtrio.simulators.coating.DOLLY_CV", 0.2)
    assert "the lab's results" in replay(coating.directory).first_difference


def test_another_machine_gets_a_tolerance_and_says_so(finished, monkeypatch):
    elsewhere = replaying.environment() | {"numpy": "99"}
    monkeypatch.setattr(replaying, "environment", lambda: elsewhere)
    result = replay(finished.directory)
    assert (result.matches, result.mode, result.not_rerun) == (True, "stepwise", {})
    assert "another numpy" in result.notes[0] and "tolerance" in result.notes[1]


def test_a_damaged_list_of_versions_is_called_that(finished, tmp_path):
    shutil.copy(finished.directory / "journal.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "journal.sqlite", isolation_level=None)) as database:
        database.execute("update environments set versions = 'x'")
    result = replay(tmp_path)
    assert not result.whole and "edited or damaged" in result.first_difference
