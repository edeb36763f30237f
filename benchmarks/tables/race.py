"""One contender's campaign on one table."""

import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from labtrio.benchmarks.tables.contenders import Contender
from labtrio.benchmarks.tables.tasks import BATCH, BUDGETS, HELD_OUT, RESULT, TUNING, LookUp

CONTENDERS = {
    "labtrio": "contenders.Labtrio",
    "labtrio-untold": "contenders.Untold",
    "baybe": "peer.BayBE",
    "baybe-chen": "peer.BayBEForSubstances",
    "random": "contenders.Random",
}


def race(job: dict[str, Any]) -> dict[str, Any]:
    """Give the regret of the best run and of the answer. CPU time leaves out imports and the bench."""
    table = LookUp((HELD_OUT | TUNING)[job["task"]], Path(job["folder"]))
    module, name = CONTENDERS[job["contender"]].split(".")
    kind: type[Contender] = getattr(import_module(f"{__package__}.{module}"), name)
    best, bench_seconds = -float("inf"), 0.0
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        contender = kind(table, job["seed"])
        for _ in range(BUDGETS[table.task.group] // BATCH):
            sheet = contender.ask()
            before = time.process_time()
            results = table.measure(sheet)
            best = max(best, results.max())
            bench_seconds += time.process_time() - before
            contender.tell(sheet.assign(**{RESULT: results}))
        answer = contender.recommended()
        seconds = time.process_time() - start - bench_seconds
    return {key: job[key] for key in ("contender", "task", "seed")} | {
        "best_run": round(table.regret(best), 5),
        "recommended": round(table.regret(best if answer is None else table.measure(answer)[0]), 5),
        "cpu": round(seconds, 2),
    }
