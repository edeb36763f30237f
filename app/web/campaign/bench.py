"""The work at a real bench: get a batch, print it, and give its results."""

from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from labtrio.experiments.real_lab import Sheet
from labtrio.experiments.receipt import Receipt
from labtrio.experiments.typed_results import TypedSheet, awaited_rows, record_typed
from labtrio.schema.words import counted
from labtrio.skills.protocol.page import plate_picture
from labtrio.web import files, jobs, parts
from labtrio.web.campaign import answer, results, setup, team
from labtrio.web.campaign.grid import Grid
from labtrio.web.campaign.report import printable
from labtrio.web.campaign.view import View
from labtrio.web.parts import button, card, choice, line, small

_MOST_READINGS = 12
_MOST_MAPS = 4  # on the screen; the work order has them all
_ABOUT_CELLS = (
    "Write <0.5 or >40 for a result beyond what you can measure. Anything under Mishap sets a result aside. "
    "A lost run is repeated, and a setting that gives nothing is avoided. An empty row can follow later."
)
_ABOUT_COLUMNS = (
    "For a setting that you missed, or anything else that changed. You can type a name and press Enter."
)


def tab(view: View) -> None:
    results.queries(view)
    state = view.state
    if state.conclusion:
        with card("The campaign is finished", "To go on, raise the number of runs under Set-up."):
            answer.best(view)
    elif state.due:
        _at_the_bench(view)
    else:
        _ask(view)
    if awaited_rows(state) or TypedSheet(view.campaign.directory, state).cells():
        _enter(view)
    team.latest(view)


def _ask(view: View) -> None:
    def offer() -> None:
        lead = "A column for each factor, and a row for each run in order. The critic reviews it first."
        files.choose_in_dialog(view.space, "Offer your own batch", lead, partial(_plan, view))

    left, name = view.state.left, f"batch {view.state.batches + 1}"
    lead = f"{counted(left, 'run')} left. The researcher plans the batch, and the critic checks it first."
    with card(*((name.capitalize(), lead) if left else ("All runs are done",))), line():
        if view.status.advice:
            parts.notice(view.status.advice).classes("whole")
        button(f"Plan {name}" if left else "Conclude", partial(_plan, view), "play_arrow", "main")
        if left:
            button("Offer your own", offer, "upload_file", "quiet")
        if view.state.draft:
            button("Overrule the critic", partial(setup.override, view), "gavel", "quiet")


async def _plan(view: View, file: str | None = None, relayout: bool = False) -> None:
    own, seen = jobs.Source(view.space, file) if file else None, view.status.digest if relayout else None
    for sheet in await view.step("The team is planning", jobs.next_batch, "csv", own, relayout, seen=seen):
        await view.redraw()
        _cautions(view, sheet)


def _cautions(view: View, sheet: Sheet) -> None:
    for caution in sheet.cautions:
        with view.say(caution, "warning"):
            if "--relayout" in caution:
                button("Lay it out anew", partial(_plan, view, None, True))


def _at_the_bench(view: View) -> None:
    async def paper(wanted: str) -> None:
        """The files are those that `labtrio next` writes."""
        suffix = "xlsx" if wanted == "sheet" else "csv"
        for sheet in await view.step(
            "Writing the batch's papers", jobs.next_batch, suffix, seen=view.status.digest
        ):
            _cautions(view, sheet)
            if not (file := getattr(sheet, wanted)):
                view.say("This batch has no such file.", "note")
            elif wanted == "work_order":
                printable(view, f"Batch {sheet.batch}", Path(file))
            else:
                ui.download.content(Path(file).read_bytes(), Path(file).name)

    due = view.state.due
    plates = [load for load in view.state.loads_of(due) if load.size]
    with card():
        with line().classes("spread"):
            lead = "The work order has the settings, amounts and steps. Do the runs in its order."
            parts.heading(f"Batch {due[0].block}: {counted(len(due), 'run')} to do", lead)
            with line():
                button("Print the work order", partial(paper, "work_order"), "print")
                button("Run sheet", partial(paper, "sheet"), "download")
                if plates and view.spec.bench.amount_columns:
                    button("For a liquid handler", partial(paper, "transfers"), kind="quiet")
        for place, load in enumerate(plates[:_MOST_MAPS]):
            with parts.fold(f"The map of {load.name}", not place):
                parts.blocks([plate_picture(load)])


def _enter(view: View) -> None:
    async def record() -> None:
        cells = grid.sheet.cells()
        for receipt in await view.step("Recording", record_typed, cells):
            grid.sheet.clear(cells, view.campaign.record.state)
            await _acknowledge(view, receipt)

    lead = "Type or paste them. They are saved as you go, and count once you record them."
    with card("Results" if view.state.due else "Results still to come", lead):
        grid = Grid(view)
        with line():
            button("Record results", record, "check", "main")
            button("Upload results", partial(_upload, view), "upload_file")
            ui.space()
            with line():
                _grid_options(view, grid)
        small(_ABOUT_CELLS)


def _upload(view: View) -> None:
    options: dict[str, Any] = {}

    async def use(file: str) -> None:
        given = {key: value for key, value in options.items() if value}
        for receipt in await view.step("Recording", jobs.record_file, jobs.Source(view.space, file, given)):
            await _acknowledge(view, receipt)

    def ask_more() -> None:
        if len(plates) > 1:
            about = "An export that does not say which plates it is of needs this."
            choice(
                "Plates in the export",
                plates,
                [],
                lambda event: options.update(plate=event.value),
                about,
                multiple=True,
            )
        with parts.fold("Read it differently"), line():
            parts.options(
                options, "reading", ["sheet", "header", "decimal", "encoding", *["time_unit"] * bool(plates)]
            )

    plates = {load.number: load.name for load in view.state.loads_of(view.state.pending) if load.size}
    lead = "A filled run sheet, whole or in part" + (", or the instrument's export." if plates else ".")
    files.choose_in_dialog(view.space, "Upload results", lead, use, ask_more)


def _grid_options(view: View, grid: Grid) -> None:
    def readings(event: Any) -> None:
        grid.readings = event.value
        grid.lay_out()

    def add(event: Any) -> None:
        if name := (event.value or "").strip():
            grid.extras.append(name)
            grid.lay_out()
            event.sender.value = None

    if view.state.due and not view.state.loads_of(view.state.due):
        choice("Readings of a run", range(1, _MOST_READINGS + 1), grid.readings, readings).classes("wide")
    usual = ["operator", "lot", *(f"actual {name}" for name in view.spec.factors)]
    choice("Add a column", usual, None, add, _ABOUT_COLUMNS, new_value_mode="add-unique")


async def _acknowledge(view: View, receipt: Receipt) -> None:
    """Its queries and its pending runs have their own places on the screen."""
    await view.redraw()
    page = receipt.but(queries=[], pending=[]).page()
    view.say(page.title, "answer" if receipt.sheet else "warning")
    if page.blocks and not view.said.is_deleted:
        with view.said, card() as details:
            details.classes("receipt")
            parts.blocks(page.blocks)
