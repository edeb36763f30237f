"""Calculations run in a worker process, so that the page stays quick and Cancel stops them at once.

A campaign's journal takes a turn whole or not at all, so stopping a worker loses nothing on record.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from anyio import to_process

from labtrio.web import jobs

T = TypeVar("T")
_START_SECONDS = 2.0  # about what a new worker takes to load its libraries, and so worth waiting to avoid
_warming: set[asyncio.Task[Any]] = set()
_running: set[asyncio.Task[Any]] = set()


def warm_up() -> None:
    """Start a worker before anyone waits for it."""
    _keep(asyncio.create_task(to_process.run_sync(jobs.warm_up, cancellable=True)), _warming)


def start(job: Callable[..., T], *given: Any) -> asyncio.Task[T]:
    """Cancelling the task ends its worker."""

    async def run(earlier: set[asyncio.Task[Any]]) -> T:
        for tasks, patience in ((set(_warming), None), (earlier, _START_SECONDS)):
            if tasks:
                await asyncio.wait(tasks, timeout=patience)
        try:
            return await to_process.run_sync(job, *given, cancellable=True)
        except asyncio.CancelledError:
            asyncio.get_running_loop().call_soon(warm_up)
            raise

    return _keep(asyncio.create_task(run(set(_running))), _running)


async def finished(task: asyncio.Task[T], seconds: float | None = None) -> bool:
    """Wait for it. If its screen is left meanwhile, it gets a moment more, as a new worker costs more."""
    try:
        await asyncio.wait([task], timeout=seconds)
    except asyncio.CancelledError:
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody will ask
        asyncio.get_running_loop().call_later(_START_SECONDS, task.cancel)
        raise
    return task.done()


def _keep(task: asyncio.Task[T], among: set[asyncio.Task[Any]]) -> asyncio.Task[T]:
    among.add(task)
    task.add_done_callback(among.discard)
    return task
