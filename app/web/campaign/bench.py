"""The work at a real bench: get a batch, print it, and give its results."""

from pathlib import Path
from typing import Any

from nicegui import ui

from labtrio.experiments.receipt import Receipt
from labtrio.experiments.typed_results import clear_recorded, record_typed, typed_cells
from labtrio.schema.words import counted
from labtrio.web import files, jobs, parts
from labtrio.web.campaign import answer, results, setup, team
from labtrio.web.campaign.grid import Grid, incomplete
from labtrio.web.campaign.report import printable
from labtrio.web.campaign.view import View
from labtrio.web.parts import button, card, choice, line, small

_MOST_READINGS = 12
_ABOUT_CELLS = (
    "Write <0.5 or >40 for a result beyond what you can measure. Anything under Mishap sets the "
    "result aside. "
    "A lost run is repeated, and a setting that gives nothing is avoided. Leave a row empty to give it later."
)


def tab(view: View) -> None:
    results.queries(view)
    state = view.state
    if state.conclusion:
        with card("The campaign is finished", "To go on, raise the number of runs under Set-up."):
            answer.best(view)
    elif not state.due:
        _ask(view)
    if state.due or incomplete(view) or typed_cells(view.campaign.directory):
        _enter(view)
    team.latest(view)


def _ask(view: View) -> None:
    async def plan(file: str | None = None) -> None:
        own = jobs.Source(view.space, file) if file else None
        if await view.step("The team is planning", jobs.next_batch, own):
            await view.redraw()

    def offer() -> None:
        lead = "A column for each factor, and a row for each run in order. The critic reviews it first."
        files.choose_in_dialog(view.space, "Offer your own batch", lead, plan)

    state = view.state
    lead = (
        f"{counted(state.left, 'run')} left. The researcher plans the batch, and the critic checks it first."
    )
    with (
        card(f"Batch {state.batches + 1}" if state.left else "All runs are done", lead if state.left else ""),
        line(),
    ):
        button(f"Plan batch {state.batches + 1}" if state.left else "Conclude", plan, "auto_awesome", "main")
        if state.left:
            button("Offer your own", offer, "upload_file", "quiet")
        if state.draft:
            button("Overrule the critic", lambda: setup.override(view), "gavel", "quiet")


def _enter(view: View) -> None:
    async def record() -> None:
        cells = typed_cells(view.campaign.directory)
        for receipt in await view.step("Recording", record_typed, cells):
            clear_recorded(view.campaign, cells)
            await _acknowledge(view, receipt)

    async def upload(file: str) -> None:
        for receipt in await view.step("Recording", jobs.record_file, jobs.Source(view.space, file)):
            await _acknowledge(view, receipt)

    due = view.state.due
    heading = f"Batch {due[0].block}: {counted(len(due), 'run')} to do" if due else "Results still to come"
    with card():
        with line().classes("spread"):
            parts.heading(
                heading,
                "Do them in this order. What you type is saved at once, and counts when you record it.",
            )
            if due:
                with line():
                    button("Print", lambda: _papers(view, "print"), "print")
                    button("Run sheet", lambda: _papers(view, "sheet"), "download")
        grid = Grid(view, _places(view))
        with line():
            button("Record results", record, "check", "main")
            lead = "A filled run sheet, whole or in part."
            button(
                "Upload results",
                lambda: files.choose_in_dialog(view.space, "Upload results", lead, upload),
                "upload_file",
            )
            ui.space()
            _grid_options(view, grid)
        small(_ABOUT_CELLS)


def _places(view: View) -> dict[int, str]:
    return {}


def _grid_options(view: View, grid: Grid) -> None:
    def readings(event: Any) -> None:
        grid.readings = event.value
        grid.lay_out()

    def add(event: Any) -> None:
        if name := (event.value or "").strip():
            grid.extras.append(name)
            grid.lay_out()
            event.sender.value = None

    choice("Readings of a run", range(1, _MOST_READINGS + 1), grid.readings, readings).classes("short wide")
    usual = ["operator", "lot", *(f"actual {name}" for name in view.spec.factors)]
    explanation = (
        "For a setting that you missed, or anything else that changed. Type a name of your own and "
        "press Enter."
    )
    choice("Add a column", usual, None, add, explanation, new_value_mode="add-unique")


async def _papers(view: View, wanted: str) -> None:
    """They are written as `labtrio next` writes them."""
    for sheet in await view.step("Writing the batch's papers", jobs.next_batch):
        if wanted == "print":
            printable(view, f"Batch {sheet.batch}", Path(sheet.work_order or ""))
        else:
            ui.download.content((path := Path(sheet.sheet or "")).read_bytes(), path.name)


async def _acknowledge(view: View, receipt: Receipt) -> None:
    """Its queries and its pending runs have their own places on the screen."""
    page = receipt.but(queries=[], pending=[]).page()
    view.say(page.title, "answer" if receipt.recorded else "warning")
    if page.blocks and not view.said.is_deleted:
        with view.said, card() as details:
            details.classes("receipt")
            parts.blocks(page.blocks)
    await view.redraw()
