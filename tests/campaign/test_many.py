import json
import os
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest

from labtrio.benchmarks.campaigns import scores
from labtrio.benchmarks.campaigns.problems import load_problem
from labtrio.experiments.seeds import run_seeds


def digests(many):
    return [each.digest for each in many.campaigns]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return digests(run_seeds("peak", range(6), tmp_path_factory.mktemp("alone"), workers=1))


def test_any_number_of_workers_gives_the_same_results(alone, command, tmp_path):
    done = json.loads(
        command("run", "peak", "--seeds", "0..3", "--workers", 2, "--out", "many", "--json").stdout
    )
    assert [each["digest"] for each in done["campaigns"]] == alone[:4]
    assert len(set(alone)) == 6
    (tmp_path / "many" / "seed-0" / "journal.sqlite").unlink()
    assert digests(run_seeds("peak", range(6), tmp_path / "many", workers=1)) == alone
    assert not (tmp_path / "many" / "seed-0" / "journal.sqlite").exists()  # finished jobs are not run again


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster:
        victim, killed = cluster.workers[0].pid, []

        def kill_midway():
            for _ in range(6000):
                if (tmp_path / "seed-2").exists():
                    killed.append(os.kill(victim, signal.SIGKILL))
                    return
                time.sleep(0.02)

        killer = threading.Thread(target=kill_midway)
        killer.start()
        many = run_seeds("peak", range(6), tmp_path, scheduler=cluster.scheduler_address)
        killer.join()
    assert killed and digests(many) == alone


def test_the_bench_has_the_stated_noise_and_drift():
    problem = load_problem("kinetics")
    sheet = problem.space.decode(np.full((8, 4), 0.5))
    steady, drifting = (
        np.array([problem.measure(sheet, seed, 1, each) for seed in range(500)]) / problem.span
        for each in (False, True)
    )
    assert steady.std() == pytest.approx(0.05, rel=0.05)
    assert (drifting - steady).mean(axis=1).std() == pytest.approx(0.2, rel=0.1)
    assert ((drifting - steady)[:, [0, -1]] @ [-1, 1]).std() == pytest.approx(0.1, rel=0.1)


def test_the_score_is_a_geometric_mean_of_floored_medians():
    rows = pd.DataFrame({"problem": list("aaabbb"), "regret": [0, 0, 9, 0.1, 0.4, 0.05]})
    assert scores._score(rows) == pytest.approx((0.001 * 0.1) ** 0.5)


def test_the_race_runs_and_the_planner_beats_random_search(tmp_path, monkeypatch):
    monkeypatch.setitem(scores.SETS, "held-out", ["kinetics", "solvents"])
    result = scores.benchmark(
        ["held-out"], ["labtrio", "classical", "random"], 1, 48, 8, None, tmp_path, workers=1
    )
    for standing in result.standings:
        assert standing.scores["labtrio"] < standing.scores["random"]
        assert standing.best_peer in ("baybe", "ax", "optuna")
