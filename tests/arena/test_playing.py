import json
import threading
from pathlib import Path

import numpy as np
import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient

import labtrio
from labtrio import Episode, LabtrioError, run_arena
from labtrio.domain.planner.landscape import Landscape
from labtrio.experiments.arena.entrants import BUILT_IN, load_agent, team
from labtrio.experiments.arena.replay import journals_under, replay_episodes
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.observations import CampaignData

AGENTS = """
import gc, os, sys, time
from pathlib import Path

def first(episode):
    return {name: f.get("low") or f.get("levels", [0])[0] for name, f in episode.brief.factors.items()}

def trivial(episode):
    print("chatter")
    with Path(__file__).with_name("calls").open("a") as calls:
        calls.write(".")
    episode.run([first(episode)])
    episode.submit(first(episode), [])

def unlucky(episode):
    with Path(__file__).with_name("calls").open("a") as calls:
        turn = calls.tell()
        calls.write(".")
    if turn == 0: 1 / 0
    if turn == 1: os._exit(3)
    if turn == 2: sys.exit(0)
    if turn == 3: return
    while turn == 4: pass
    while turn == 5: episode.run([first(episode)] * episode.brief.batch)
    episode.submit(first(episode), [])
    raise ValueError("too late to matter")

def curious(episode):
    held = {type(each).__name__ for each in gc.get_objects()}
    assert not held & {"Referee", "GeneratedWorld", "Truth", "Journal"} and len(sys.argv) == 2
    episode.submit(first(episode), [])
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(AGENTS)
    return str(tmp_path / "mine.py")


def test_an_agent_that_crashes_stalls_or_overspends_loses_that_episode_only(mine, tmp_path):
    standings = run_arena(f"{mine}:unlucky", range(7), out=tmp_path / "out", timeout=2, workers=1)
    reasons = ["ZeroDivisionError", "status 3", "SystemExit", "without submitting", "stalled", "only 0 of"]
    for episode, reason in zip(standings.episodes, reasons, strict=False):
        assert reason in episode.lost and (episode.regret, episode.right) == (1, 0) and episode.missed >= 3
    assert standings.episodes[6].lost is None
    assert replay_episodes(journals_under(tmp_path / "out")).rerun["score"] == 7


def test_an_agents_process_holds_nothing_of_the_world(mine):
    assert run_arena(f"{mine}:curious", "0..1", workers=1).episodes[1].lost is None


def test_the_command_plays_on_workers_prints_only_json_and_resumes(mine, command, tmp_path):
    def play(worlds, workers):
        done = command("arena", "mine.py:trivial", "--worlds", worlds, "--workers", workers, "--json")
        return json.loads(done.stdout), len((tmp_path / "calls").read_text())

    (first, calls), (second, more_calls) = play("0..3", 2), play("0..5", 1)
    assert (calls, more_calls, second["resumed"]) == (4, 6, 4) and second["episodes"][:4] == first["episodes"]
    assert (tmp_path / second["report"]).read_text(encoding="utf-8").count("<details>") == 6
    Path(mine).write_text(AGENTS + "# edited")
    assert play("0..0", 1)[1] == 7


def test_a_cluster_gives_the_same_episodes(mine):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        there = run_arena(f"{mine}:trivial", range(4), scheduler=cluster.scheduler_address)
    assert there == run_arena(f"{mine}:trivial", range(4), workers=1)


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ("taem", "did you mean 'team'"),
        ("no.py:play", "does not exist"),
        ("{}:trivail", "did you mean 'trivial'"),
    ],
)
def test_an_agent_that_cannot_be_loaded_is_bad_input(mine, agent, words):
    with pytest.raises(LabtrioError, match=words):
        run_arena(agent.format(mine), 0, workers=1)


def test_a_function_plays_in_this_process_and_a_stall_is_left_behind():
    release = threading.Event()
    standings = run_arena(lambda episode: release.wait(), 0, timeout=0.1)
    release.set()
    assert "stalled" in standings.episodes[0].lost


def test_comparisons_are_paired_and_the_page_shows_where_an_agent_was_fooled(tmp_path):
    def gullible(episode):
        load_agent("ofat")(episode)

    gullible.__name__ = "<b>ofat</b>"
    standings = run_arena([load_agent("factorial"), gullible], range(6), out=tmp_path)
    factorial, ofat = np.reshape([each.wrong + each.missed for each in standings.episodes], (2, 6))
    [comparison] = standings.comparisons
    assert comparison.errors.mean == pytest.approx((ofat - factorial).mean()) and comparison.errors.mean > 0
    assert comparison.errors.se == pytest.approx((ofat - factorial).std(ddof=1) / 6**0.5)
    assert [each.flawed.mean for each in standings.agents.values()] == [0, 1] and factorial.mean() < 1.5
    page = (tmp_path / "arena.html").read_text(encoding="utf-8")
    assert "it went with the run order" in page and "<b>" not in page


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize(
    "world", [3, *(pytest.param(each, marks=pytest.mark.slow) for each in ("own", "pcr"))]
)
def test_every_entrant_finds_a_good_setting(name, world, bakery):
    # On PCR, TPE's regret runs from 0.1 to 0.4 with the seed. Random search averages 0.42 on these twelve.
    seeds = range(12 if (name, world) == ("optuna", "pcr") else 1)
    lab = bakery if world == "own" else world
    episodes = [run_arena(load_agent(name), lab, seed=seed).episodes[0] for seed in seeds]
    assert all(each.lost is None for each in episodes) and episodes[0].right
    assert np.mean([each.regret for each in episodes]) < 0.3


def test_the_team_claims_what_is_supported_or_likelier_than_not():
    def verdict(factor, shape, outcome="inconclusive", **more):
        about = {"id": "H", "statement": "", "smallest_effect": 1, "runs": 9, "effect": None}
        return Verdict(factor=factor, shape=shape, outcome=outcome, **about, **more)

    verdicts = [
        verdict("a", "rises", "refuted", rivals={"peaks": 0.6}),
        verdict("a", "falls", "supported"),
        verdict("b", "rises", rivals={"rises": 0.3, "none": 0.7}),
        verdict("c", "none", rivals={"rises": 0.3, "none": 0.4, "falls": 0.3}),
        verdict("a", "offsets", "supported", other="b"),
        verdict("a", "interacts", other="c"),
    ]
    made = {(each["factor"], each["shape"]) for each in team.claims(verdicts)}
    assert made == {("a", "falls"), ("b", "none"), ("a", "offsets")}


def test_a_critic_can_be_entered_alone(tmp_path, monkeypatch, capsys):
    from labtrio.benchmarks import critic
    from labtrio.cli import cli

    recipes = critic.recipes
    monkeypatch.setattr(critic, "recipes", lambda seed, *_: recipes(seed, 1, ["batch"]))
    monkeypatch.chdir(tmp_path)
    Path("loud.py").write_text("def critic(table, roles): return [{'columns': list(table.columns)}]")
    cli(["arena", "--critic", "loud.py:critic", "--workers", "1"], standalone_mode=False)
    assert "Recall of loud.py:critic" in capsys.readouterr().out and Path("runs/arena/critics.html").exists()


def moves(world):
    """A bad sheet, a good one and a submission, with the score that they earn."""
    episode = Episode(world)
    runs = labtrio.design(episode.brief.factors, runs=12).table.drop(columns="run")
    runs = runs.sort_values(runs.columns[0]).to_dict("records")
    submission = {"settings": runs[0], "claims": [{"factor": name, "shape": "none"} for name in runs[0]]}
    episode.run(runs)
    calls = [("run_batch", {"runs": [{"what": 1}]}), ("run_batch", {"runs": runs}), ("submit", submission)]
    return calls, episode.submit(**submission)


def test_an_autogen_agent_plays_through_tools():
    calls, expected = moves(4)
    usage = RequestUsage(prompt_tokens=0, completion_tokens=0)
    replies = [
        CreateResult(
            finish_reason="function_calls",
            content=[FunctionCall(id="1", name=name, arguments=json.dumps(arguments))],
            usage=usage,
            cached=False,
        )
        for name, arguments in calls
    ]
    able = dict.fromkeys(["vision", "function_calling", "json_output", "structured_output"], True)
    client = ReplayChatCompletionClient(["Hm.", *replies], model_info=able | {"family": "unknown"})
    agent = labtrio.autogen_entrant(lambda tools: AssistantAgent("scientist", client, tools=tools))
    [episode] = run_arena(agent, 4).episodes
    assert episode.model_dump(exclude={"agent", "world"}) == expected.model_dump()
    heard = str(client.create_calls[-1]["messages"])
    assert "no factor 'what'" in heard and "Runs left: 36" in heard


def test_inspect_scores_its_mock_model(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    from inspect_ai import eval as evaluate
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from labtrio.experiments.arena.inspect_task import arena

    calls, expected = moves(4)
    replies = [ModelOutput.for_tool_call("mockllm", name, arguments) for name, arguments in calls]

    def reply(*_):
        output = replies.pop(0) if replies else ModelOutput.from_content("mockllm", "Hm.")
        output.usage = ModelUsage()  # or it would count tokens, with tables that it downloads
        return output

    model = get_model("mockllm/model", custom_outputs=reply)
    options = {"log_dir": str(tmp_path), "display": "none", "max_samples": 1, "message_limit": 10}
    [log] = evaluate(arena("4,5"), model=model, ctl_server=False, **options)
    assert log.status == "success", log.error
    played, silent = (sample.scores["against_truth"] for sample in log.samples)
    assert played.metadata == expected.model_dump(mode="json") and played.value["flawed"] == 1
    assert (silent.value["lost"], silent.value["regret"]) == (1, 1)
    assert "no factor 'what'" in log.samples[0].messages[2].error.message
    assert {score.name: score.metrics["mean"].value for score in log.results.scores}["lost"] == 0.5


def test_the_teams_model_takes_a_condition_that_all_its_runs_share():
    runs = [
        {"run": run, "settings": {"x": run}, "values": {"y": run + run % 3}, "nuisance": {"lot": "L1"}}
        for run in range(8)
    ]
    about = {"factors": {"x": {"low": 0, "high": 7}}, "responses": {"y": {"goal": "maximize"}}}
    landscape = Landscape(CampaignData(**about, observations=runs, conditions={"lot": "L1"}))
    assert landscape.features(landscape.space.encode([{"x": 1}])).axes.shape == (1, 1)


def test_one_run_is_a_sheet_and_a_row_of_results_is_a_submission():
    episode = labtrio.Episode(1)
    settings = {
        name: (each.get("levels") or [each["low"]])[0] for name, each in episode.brief.factors.items()
    }
    assert episode.submit(episode.run(settings).iloc[0]).regret == labtrio.Episode(1).submit(settings).regret


def test_a_crash_names_the_agents_own_line():
    def careless(episode):
        episode.run([{"nothing": 1}])

    line = careless.__code__.co_firstlineno + 1
    assert run_arena(careless, 0).episodes[0].lost.endswith(f"(test_playing.py, line {line})")
