"""The campaigns in the folder."""

from collections.abc import Sequence

from nicegui import run, ui

from labtrio.experiments.workspace import Listed, Workspace
from labtrio.schema.words import counted
from labtrio.web.parts import address, badge, button, card, empty, line, small, title

PATH = "/campaigns/open"


def link(folder: str) -> str:
    return address(PATH, folder=folder)


async def screen(space: Workspace, query: dict[str, str]) -> None:
    listed = await run.io_bound(space.campaigns)
    with line().classes("spread"):
        title("Campaigns", "A campaign searches for the best settings, one batch of runs at a time.")
        button("New campaign", lambda: ui.navigate.to("/plan"), "add", "main")
    with card():
        if listed:
            rows(listed)
        else:
            with empty("science", "There is no campaign in this folder yet."):
                ui.link("Try a simulated one first", "/")


def rows(listed: Sequence[Listed]) -> None:
    with ui.element().classes("rows"):
        for each in listed:
            with ui.link(target=link(each.folder)).classes("campaign"):
                with ui.element():
                    ui.label(each.name).classes("name")
                    small(each.problem or each.folder + " · simulated" * each.simulated)
                if each.problem:
                    ui.element()
                else:
                    progress(each.done, each.budget)
                badge(*_stage(each))


def progress(done: int, budget: int) -> None:
    with ui.element().classes("meter"):
        small(f"{done} of {counted(budget, 'run')}")
        ui.linear_progress(done / budget, show_value=False, size="6px").props(
            'rounded aria-label="Runs done"'
        )


def _stage(each: Listed) -> tuple[str, str]:
    if each.problem:
        return "Cannot be opened", "blocker"
    if each.finished:
        return "Finished", "answer"
    if each.pending:
        return f"Waiting for {counted(each.pending, 'result')}", "warning"
    return "Ready for a batch" if each.begun else "Not started", "note"
