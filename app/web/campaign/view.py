"""What the tabs of a campaign's screen share: the campaign as last read, and the way to change it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from nicegui import ui

from labtrio.agents.state import State
from labtrio.experiments.campaign import Campaign
from labtrio.experiments.status import Status
from labtrio.experiments.workspace import Workspace, written
from labtrio.web import jobs, parts
from labtrio.web.work import Work

T = TypeVar("T")
_TURNS: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # so that two tabs change a campaign in turn


class View:
    """`redraw` shows the campaign anew. `work` and `said` stay through that, for progress and receipts."""

    work: Work
    said: ui.element

    def __init__(self, space: Workspace, folder: str, redraw: Callable[[], Awaitable[None]]) -> None:
        self.space, self.folder, self.redraw = space, folder, redraw

    async def read(self) -> None:
        self._written = written(self.space.root / self.folder)
        campaign, self.status, self.state = await asyncio.to_thread(self._opened)
        self.campaign, self.spec = campaign, self.state.spec

    def _opened(self) -> tuple[Campaign, Status, State]:
        campaign = self.space.open(self.folder)
        return campaign, campaign.status(), campaign.record.state

    @property
    def is_outdated(self) -> bool:
        """Not while a step is under way, after which the screen is redrawn anyway."""
        return not _TURNS[self.folder].locked() and written(self.campaign.directory) != self._written

    def labelled(self, name: str) -> str:
        unit = (self.spec.factors | self.spec.responses)[name].unit
        return f"{name} ({unit})" if unit else name

    async def step(
        self,
        doing: str,
        step: Callable[..., T],
        *given: Any,
        seen: str | None = None,
        work: Work | None = None,
    ) -> list[T]:
        """Change the campaign in a worker, and show it anew. The list is empty if that failed.

        A step that would go on record twice if it were taken twice names the digest that it has `seen`.
        """
        work = work or self.work
        if work.busy:
            return []
        self.said.clear()
        async with _TURNS[self.folder]:
            done = await work.run(doing, jobs.on_campaign, self.space, self.folder, seen, step, *given)
        if not done and self.is_outdated:
            await self.redraw()
        return done or []

    def say(self, text: str, tone: parts.Tone = "answer") -> ui.element:
        """If the screen has been left meanwhile, it is said to nobody."""
        with self.said.client.content if self.said.is_deleted else self.said:
            said = parts.notice(text, tone).props("role=status")
        said.visible = not self.said.is_deleted
        said.client.run_javascript(f"getHtmlElement({said.id})?.scrollIntoView({{block: 'nearest'}})")
        return said


class Asking:
    """A dialog whose change goes on record with a reason."""

    def __init__(self, view: View, box: ui.dialog) -> None:
        self.view, self.box, self._seen = view, box, view.status.digest

    def reason(self, example: str) -> None:
        with parts.stack().classes("foot"):
            self._reason = parts.text_field("Reason, which goes on record")
            self._reason.props["placeholder"] = example
            self.work, self.buttons = Work(), parts.line().classes("end")
        with self.buttons:
            parts.button("Cancel", self.box.close, kind="quiet")

    def offer(self, label: str, action: Callable[[str], Any], kind: str = "main") -> None:
        """`action` is given the reason. Enter in that field presses the main button."""
        with self.buttons:
            parts.button(label, lambda: action(self._reason.value or ""), kind=kind)
        if kind == "main":
            self._reason.on("keydown.enter", lambda: action(self._reason.value or ""))

    async def record(self, done: str, step: Callable[..., Any], *given: Any) -> None:
        if not self.box.value:  # a second click finds it closed
            return
        if await self.view.step("Recording", step, *given, seen=self._seen, work=self.work):
            self.box.close()
            await self.view.redraw()
            self.view.say(done)


@contextmanager
def asking(view: View, heading: str, lead: str) -> Iterator[Asking]:
    with parts.dialog(heading, lead) as box:
        yield Asking(view, box.props("no-backdrop-dismiss"))
