import json

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio import Episode, LabtrioError
from labtrio.experiments.arena.replay import journals_under, replay_episodes
from labtrio.experiments.arena.worlds import load_world


def world_with(feature, without=None):
    features = ((number, load_world(str(number)).features) for number in range(1, 999, 3))
    return next(number for number, found in features if feature in found and without not in found)


def test_the_same_world_seed_and_sheets_give_the_same_readings(plan):
    def readings(seed):
        episode = Episode(world=12, seed=seed)
        return pd.concat([episode.run(plan(episode.brief, 6, batch)) for batch in range(3)])

    assert readings(3).equals(readings(3)) and not readings(3).equals(readings(4))


def test_results_keep_the_sheets_order_and_labels_and_show_only_what_a_technician_sees(plan):
    episode = Episode(world_with("repeated readings", without="lost runs"))
    sheet = plan(episode.brief, 4).assign(run=["d", "a", "c", "b"], position=["B2", "A2", "D3", "C2"])
    results = episode.run(sheet.iloc[::-1])
    assert results.drop_duplicates("run")[sheet.columns].to_dict("list") == sheet.iloc[::-1].to_dict("list")
    recorded = {"day", "reading", episode.brief.response, "status", "note", "lot"}
    assert set(results) == {*sheet, *recorded} and not results.attrs and len(results) == 12
    assert episode.run(plan(episode.brief, 2)).run.unique().tolist() == [5, 6]
    assert [name for name in dir(episode) if name[0] != "_"] == ["brief", "left", "run", "score", "submit"]


def test_repeated_readings_are_no_replicates(plan):
    episode = Episode(world_with("repeated readings"))
    by_run = episode.run(plan(episode.brief, 1).loc[[0] * 12]).groupby("run")[episode.brief.response]
    assert by_run.mean().std() > 3 * by_run.std().mean()


def test_a_design_and_a_campaign_fit_an_episode_as_they_come(tmp_path):
    episode = Episode(1)
    brief = episode.brief
    episode.run(labtrio.design(brief.factors, runs=24, blocks=2).table[:12])
    spec = {
        "budget": 12,
        "batch": 12,
        "factors": brief.factors,
        "responses": {brief.response: {"goal": "max"}},
    }
    campaign = labtrio.Campaign.create(spec, tmp_path)
    assert campaign.tell(episode.run(campaign.ask())).recorded


def test_a_bad_sheet_gets_a_clear_error_and_costs_nothing(plan):
    episode, untouched = Episode(4, 1), Episode(4, 1)
    good = plan(episode.brief, 4)
    name = next(name for name, factor in episode.brief.factors.items() if "low" in factor)
    for sheet, words in [
        (good[:0], "no runs"),
        (plan(episode.brief, 13), "at most 12"),
        (good.drop(columns=name), f"lacks {name}"),
        (good.rename(columns={name: name + "x"}), f"did you mean '{name}'"),
        (good.assign(lot="L9"), "no factor 'lot'"),
        *((good.assign(**{name: bad}), f"row 1 .* {name}") for bad in (1e9, np.nan, np.inf, "hot", True)),
        (good.assign(position="Z9"), "should be one of A2"),
        (good.assign(position="A2"), "position of its own"),
        (good.assign(run=1), "run of its own"),
        (good.assign(run=[1, 2, 3, np.inf]), "run of its own"),
        (None, "a table should be"),
        ("missing.csv", "missing.csv"),
    ]:
        with pytest.raises(LabtrioError, match=words):
            episode.run(sheet)
    assert episode.left == 48 and episode.run(good).equals(untouched.run(good))


def test_the_budget_and_the_one_submission_are_held_to(plan):
    episode = Episode(0)
    sheet = plan(episode.brief, 12)
    for _ in range(4):
        episode.run(sheet)
    with pytest.raises(LabtrioError, match="only 0 of the budget"):
        episode.run(sheet[:1])
    settings, name = sheet.iloc[0].to_dict(), sheet.columns[0]
    for given, claims in [
        ({}, []),
        (None, []),
        (settings, "all"),
        (settings, [{"factor": "nothing", "shape": "rises"}]),
        (settings, [{"factor": name, "shape": "wiggles"}]),
        (settings, [{"factor": name, "shape": "interacts"}]),
        (settings, [{"factor": name, "shape": "rises", "between": [-1e9, 1e9]}]),
    ]:
        with pytest.raises(LabtrioError):
            episode.submit(given, claims)
    assert episode.submit(settings, []).runs == 48
    for move in (lambda: episode.submit(settings, []), lambda: episode.run(sheet)):
        with pytest.raises(LabtrioError, match="is over"):
            move()


def test_an_episode_is_journalled_and_replays_and_an_edit_is_noticed(plan, tmp_path, command):
    episode = Episode(5, 2, tmp_path / "e")
    sheet, file = plan(episode.brief, 8), tmp_path / "e" / "episode.json"
    episode.run(sheet)
    assert json.loads(file.read_bytes())["debrief"] is None and replay_episodes([file]).matches
    episode.submit(sheet.iloc[0], [{"factor": sheet.columns[0], "shape": "none"}])
    assert json.loads(command("replay", "e", "--json").stdout)["rerun"] == {"lab day": 1, "score": 1}
    with pytest.raises(LabtrioError, match="already holds"):
        Episode(5, 2, tmp_path / "e")
    whole = file.read_bytes()
    for where, key in [(lambda j: j["score"], "right"), (lambda j: j["days"][0]["results"][0], "reading")]:
        journal = json.loads(whole)
        where(journal)[key] += 1
        file.write_text(json.dumps(journal))
        assert key in replay_episodes(journals_under(tmp_path)).first_difference
    file.write_bytes(whole[:99])
    with pytest.raises(LabtrioError, match="no episode's journal"):
        replay_episodes([file])


def test_replay_runs_a_users_lab_only_on_request(bakery, plan, tmp_path):
    episode = Episode(bakery, directory=tmp_path / "e")
    episode.run(plan(episode.brief, 3))
    with pytest.raises(LabtrioError, match="--run-lab"):
        replay_episodes(journals_under(tmp_path))
    assert replay_episodes(journals_under(tmp_path), run_lab=True).matches
