"""One campaign. It follows the journal, so that what is done elsewhere shows here within a second."""

from collections.abc import Awaitable, Callable

from nicegui import ui

from labtrio.experiments.campaign import Campaign
from labtrio.experiments.record import Record
from labtrio.experiments.workspace import Workspace
from labtrio.web import campaigns, jobs, parts
from labtrio.web.campaign import answer, bench, explore, report, results, setup, simulation, team
from labtrio.web.campaign.view import View
from labtrio.web.parts import button, card, line, stack
from labtrio.web.work import Work, explained

Tab = Callable[[View], Awaitable[None] | None]
_TABS: dict[str, tuple[str, Tab]] = {
    "bench": ("Next batch", bench.tab),
    "watch": ("Watch", simulation.tab),
    "answer": ("Answer", answer.tab),
    "explore": ("Explore", explore.tab),
    "results": ("Results", results.tab),
    "team": ("The team", team.tab),
    "report": ("Report", report.tab),
    "setup": ("Set-up", setup.tab),
}
_LOOK_EVERY = 1.0  # seconds


async def screen(space: Workspace, query: dict[str, str]) -> None:
    folder = query.get("folder", ".")
    if Record(path := space.vetted(folder)).begun or not (path / "campaign.toml").is_file():
        await _Screen(space, folder).show(query.get("tab"))
    else:
        _not_started(space, folder)


def _not_started(space: Workspace, folder: str) -> None:
    async def start() -> None:
        if await work.run("Starting", jobs.on_campaign, space, folder, None, Campaign.status):
            await ui.context.client.sub_pages_router.refresh()

    parts.title(folder, "This folder has a campaign file, and the campaign has not started.")
    with card():
        work = Work()
        with line():
            button("Start the campaign", start, "science", "main")


class _Screen:
    def __init__(self, space: Workspace, folder: str) -> None:
        self.view = View(space, folder, self._redraw)

    async def show(self, tab: str | None) -> None:
        view = self.view
        await view.read()
        first, unused = ("watch", "bench") if view.spec.lab else ("bench", "watch")
        names = {key: name for key, (name, _) in _TABS.items() if key != unused}
        self.tab = tab if tab in names else "answer" if view.status.finished else first
        self.head = line().classes("spread")
        parts.tabs(names, self.tab, self._switch)
        view.work, view.said, self.body = Work(), stack(), stack()
        view.work.classes("floats")
        self.timer = ui.timer(_LOOK_EVERY, self._look, immediate=False)
        await self._draw()

    async def _look(self) -> None:
        if self.view.is_outdated:
            await self._redraw()

    async def _switch(self, tab: str) -> None:
        self.tab = tab
        self.view.said.clear()
        if not self.view.work.busy:
            self.view.work.clear()
        await self._draw()

    async def _redraw(self) -> None:
        if self.body.is_deleted:
            return
        try:
            await self.view.read()
        except Exception as error:
            with self.body.clear():
                parts.failure(explained(error))
        else:
            await self._draw()

    async def _draw(self) -> None:
        if self.body.is_deleted:
            return
        status = self.view.status
        with self.head.clear():
            parts.remember(campaigns.PATH, folder=self.view.folder, tab=self.tab)
            parts.title(status.name, "A simulated lab" if self.view.spec.lab else "")
            campaigns.progress(status.used - len(status.pending), status.budget)
        with self.body.clear(), stack():
            if status.unapplied_edits:
                parts.notice(status.unapplied_edits, "warning")
            if (pending := _TABS[self.tab][1](self.view)) is not None:
                await pending
