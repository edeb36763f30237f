"""Many independent jobs, on every core or on a Dask cluster, resuming where they stopped."""

import json
import multiprocessing
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from labtrio.experiments.database import connect
from labtrio.schema.errors import LabtrioError, missing_extra

Function = Callable[[Any], Any]

_MOST_WINDOWS_WORKERS = 61  # ProcessPoolExecutor refuses more there


def map_jobs(
    function: Function,
    jobs: Sequence[Any],
    *,
    label: str = "working",
    store: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Any]:
    """`function(job)` for each job, in order. Jobs and results are JSON values; `function` is importable.

    Each result is saved in the SQLite file `store` as it arrives, and a job found there is not run again.
    """
    keys = [_key(function, job) for job in jobs]
    with _opened(store) as saved:
        results = _found(keys, saved)
        waiting = {key: job for key, job in zip(keys, jobs, strict=True) if key not in results}
        if scheduler:
            finished = _on_cluster(function, waiting, scheduler)
        else:
            finished = _on_cores(function, waiting, min(workers or os.cpu_count() or 1, len(waiting)))
        for key, result in track(finished, label, total=len(waiting), console=Console(stderr=True)):
            results[key] = json.dumps(result)
            saved.execute("insert or replace into results values (?, ?)", (key, results[key]))
    return [json.loads(results[key]) for key in keys]


def stored(function: Function, jobs: Sequence[Any], store: Path | None) -> int:
    """How many of these jobs would not be run again."""
    with _opened(store) as saved:
        return len(_found([_key(function, job) for job in jobs], saved))


def _key(function: Function, job: Any) -> str:
    return json.dumps([function.__module__, function.__qualname__, job], sort_keys=True)


@contextmanager
def _opened(store: Path | None) -> Iterator[sqlite3.Connection]:
    if store:
        store.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(connect(store or ":memory:")) as saved:
            saved.execute("create table if not exists results (job text primary key, result text not null)")
            yield saved
    except sqlite3.Error as error:
        raise LabtrioError(f"cannot use {store}: {error}") from None


def _found(keys: Sequence[str], saved: sqlite3.Connection) -> dict[str, str]:
    query = "select job, result from results where job = ?"
    return dict(row for key in keys for row in saved.execute(query, [key]))


def _on_cores(function: Function, jobs: dict[str, Any], workers: int) -> Iterator[tuple[str, Any]]:
    if workers <= 1:
        yield from ((key, function(job)) for key, job in jobs.items())
        return
    if sys.platform == "win32":
        workers = min(workers, _MOST_WINDOWS_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(function, job): key for key, job in jobs.items()}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(function: Function, jobs: dict[str, Any], address: str) -> Iterator[tuple[str, Any]]:
    with missing_extra("dask"):
        import distributed
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise LabtrioError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        futures = dict(zip(client.map(function, list(jobs.values()), pure=False), jobs, strict=True))
        yield from ((futures[future], future.result()) for future in distributed.as_completed(futures))
