"""What a release wrote has to open, whole, in every later one. Never make these fixtures again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import labtrio
from labtrio.experiments.journal import Head, Journal
from labtrio.experiments.notebook import Notebook
from labtrio.experiments.replay import replay
from labtrio.schema.rules import Case

FIXTURES = Path(__file__).parents[1] / "fixtures"
DIGEST = "c1181329ee509489fd316d985fe9d2f9a80a279943ffc49501ce5c417b09232c"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "old")


def holds(now, stored):
    """A later release may add fields, and may lose none."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


def test_every_event_of_the_journal_is_read_whole(folder):
    with closing(sqlite3.connect(folder / "journal.sqlite")) as database:
        stored = [json.loads(body) for (body,) in database.execute("select body from events order by number")]
    with Journal(folder).reading() as pages:
        events = [entry.event.model_dump(mode="json") for entry in pages.since(Head(), calls=True)]
    assert len({event["kind"] for event in stored}) == 16
    assert holds(events, stored)


def test_the_campaign_opens_reports_and_carries_on(folder):
    campaign = labtrio.Campaign.open(folder)
    status = campaign.status()
    assert (status.digest, status.used, status.finished) == (DIGEST, 12, True)
    assert status.recommendation.settings == {"heat": 70.8, "time": 6.145}
    assert "wrong bottle" in campaign.report().read_text(encoding="utf-8")
    campaign.amend({"budget": 16}, "more funds")
    assert len(campaign.ask()) == 4


def test_the_notebook_opens(folder):
    notebook = Notebook(folder / "notebook.sqlite")
    assert notebook.search("glue").hits[0].campaign == "format 1"
    assert len([Case(**each) for each in notebook.cases()]) == 12


def test_the_journal_replays_and_so_does_what_is_added_to_it(folder):
    old = replay(folder)
    assert old.matches and not old.rerun and old.not_rerun
    campaign = labtrio.Campaign.open(folder)
    campaign.amend({"budget": 16}, "more funds")
    sheet = campaign.ask()
    campaign.tell(sheet.assign(**{campaign.spec.primary: sheet.time}))
    mixed = replay(folder)
    assert mixed.matches and mixed.not_rerun == old.not_rerun and mixed.rerun["agent's turn"] > 4


@pytest.mark.parametrize("name", ["coating", "pcr"])
def test_a_simulated_campaign_that_was_stopped_follows_from_its_seed_and_goes_on(tmp_path, name):
    shutil.copy(FIXTURES / "format-1-simulated" / f"{name}.sqlite", tmp_path / "journal.sqlite")
    old = replay(tmp_path)
    assert old.matches and old.rerun == {"simulated batch": 1}
    campaign = labtrio.Campaign.create(name, tmp_path, seed=7)
    before = campaign.record.state.observations
    campaign.amend({"budget": 20}, "a short test")
    assert campaign.run().finished and campaign.record.state.observations[: len(before)] == before
    assert replay(tmp_path).rerun["simulated batch"] == 3
