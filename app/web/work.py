"""A job's progress, its Cancel button and its error, on the screen that asked for it."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from nicegui import ui

from labtrio.schema.errors import LabtrioError, described
from labtrio.web import jobs, workers
from labtrio.web.parts import button, failure, notice

T = TypeVar("T")
_CANCELLED = "Cancelled. What was recorded before stands."
_MOMENT = 0.3  # seconds; work that is done by then shows no progress, which would only flash
_SHOW_SECONDS_FROM = 2


def explained(error: Exception) -> str:
    """What the command line would say. A fault in labtrio itself leaves its details in the log."""
    if isinstance(error, LabtrioError | OSError):
        return str(error).replace(f"{Path.cwd()}{os.sep}", "")  # files go by their names in the folder
    logging.getLogger("labtrio").error("an unexpected error", exc_info=error)
    return f"labtrio could not do this ({described(error)}); what was recorded before stands"


class Work(ui.element):
    """The place on a screen that shows a job's progress, and its error if it fails."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("work")
        self.error = ""
        self._task: asyncio.Task[Any] | None = None
        self._turn, self._latest = asyncio.Lock(), object()

    @property
    def busy(self) -> bool:
        return self._turn.locked()

    async def run(self, doing: str, job: Callable[..., T], *given: Any) -> T | None:
        """None if it failed or was cancelled, or if a job is under way, as after a double click."""
        return None if self.busy else await self.latest(doing, job, *given)

    async def latest(
        self, doing: str, job: Callable[..., T], *given: Any, or_earlier: bool = False
    ) -> T | None:
        """For a result that follows a form: of those asked for meanwhile, only the last is worked out.

        One that is overtaken while it is being worked out is dropped, unless `or_earlier`.
        """
        self._latest = mine = object()
        async with self._turn:
            result = await self._watched(doing, partial(job, *given)) if self._latest is mine else None
        return result if (or_earlier or self._latest is mine) and not self.is_deleted else None

    async def aside(self, job: Callable[..., T], *given: Any) -> T:
        """A small job that nobody waits for. It takes its turn, so that it needs no second worker."""
        async with self._turn:
            return await workers.start(job, *given)

    def forget(self) -> None:
        """What was asked so far is out of date: neither its result nor its error is wanted."""
        self._latest = object()
        if not self.busy:
            self._show([])

    def fail(self, message: str) -> None:
        self.error = message
        if not self.is_deleted:
            with self.clear():
                failure(message)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _watched(self, doing: str, job: Callable[[], T]) -> T | None:
        if self.is_deleted:
            return None
        self.error = ""
        self._show([])
        self._task = task = workers.start(jobs.with_warnings, job)
        if not await workers.finished(task, _MOMENT):
            self._show_progress(doing)
            await workers.finished(task)
        try:
            result, warned = (None, [_CANCELLED]) if task.cancelled() else task.result()
        except Exception as error:
            self.fail(explained(error))
            return None
        self._show(warned)
        return result

    def _show(self, warnings: list[str]) -> None:
        if not self.is_deleted and (warnings or self.default_slot.children):
            with self.clear():
                for each in warnings:
                    notice(each, "warning")

    def _show_progress(self, doing: str) -> None:
        if self.is_deleted:
            return
        start = time.monotonic()

        def tick() -> None:
            seconds = int(time.monotonic() - start)
            label.text = f"{doing}… {seconds} s" if seconds >= _SHOW_SECONDS_FROM else f"{doing}…"

        with self.clear(), ui.element().classes("progress").props("role=status"):
            ui.spinner(size="1.4rem")
            label = ui.label(f"{doing}…")
            button("Cancel", self.cancel, kind="quiet")
            ui.timer(1, tick, immediate=False)
