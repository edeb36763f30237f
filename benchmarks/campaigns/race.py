"""One contender's campaign on one problem."""

import time
import warnings
from importlib import import_module
from typing import Any

import numpy as np

from labtrio.benchmarks.campaigns.contender import Contender
from labtrio.benchmarks.campaigns.problems import load_problem
from labtrio.stats.matrix import Array

CONTENDERS = {
    "labtrio": "ours.Labtrio",
    "baybe": "peers.BayBE",
    "ax": "peers.Ax",
    "optuna": "peers.Optuna",
    "classical": "baselines.Classical",
    "random": "baselines.Random",
}


PEERS = ("baybe", "ax", "optuna")


def race(job: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each of the contender's answers. CPU time leaves out imports, the bench and the answers."""
    problem = load_problem(job["problem"], job.get("arylation"))
    module, name = CONTENDERS[job["contender"]].split(".")
    kind: type[Contender] = getattr(import_module(f"{__package__}.{module}"), name)
    tried: list[Array] = []
    readings, bench_seconds = [], 0.0
    wild = problem.wild_errors(job["budget"], job["seed"], job.get("wild"))
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        contender = kind(problem.space, job["budget"], job["batch"], job["seed"])
        while left := job["budget"] - sum(len(each) for each in tried):
            sheet = contender.ask(min(job["batch"], left))
            if sheet.empty:
                break
            before = time.process_time()
            tried.append(problem.space.encode(sheet))
            measured = problem.measure(sheet, job["seed"], len(tried), job["drifting"])
            readings.append(measured + wild[-left:][: len(sheet)])
            bench_seconds += time.process_time() - before
            contender.tell(sheet, readings[-1])
        seconds = time.process_time() - start - bench_seconds
        answers = contender.answers(np.vstack(tried), np.concatenate(readings))
    shared = {key: value for key, value in job.items() if key != "arylation"} | {"cpu": round(seconds, 2)}
    if interval := contender.interval:
        truth = problem.truth(answers["optimum"][None])[0]
        shared["covered"] = bool(interval.low <= truth <= interval.high)
        shared["width"] = round((interval.high - interval.low) / problem.span, 4)
    return [
        shared | {"answer": way, "regret": round(problem.regret(point), 5)} for way, point in answers.items()
    ]
