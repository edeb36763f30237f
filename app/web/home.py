"""The opening screen."""

from functools import partial
from pathlib import Path

from nicegui import html, run, ui

from labtrio.experiments.workspace import Workspace
from labtrio.web import campaigns
from labtrio.web.parts import address, card, small, title
from labtrio.web.work import Work

_TASKS = [
    (
        "/check",
        "fact_check",
        "Check and analyse a file",
        "Find what is wrong with a plan or its results, mend it, and get the analysis.",
    ),
    (
        "/plan",
        "edit_note",
        "Plan an experiment",
        "Describe it in a form, see how many runs it needs, and get a run sheet.",
    ),
    (
        "/plates",
        "grid_on",
        "Deal samples to plates",
        "Spread cases, controls and every other trait evenly over plates and wells.",
    ),
    (
        "/campaigns",
        "science",
        "Run a campaign",
        "Find the best settings batch by batch, with every step on record.",
    ),
]
_LABS = {
    "coating": ("format_paint", "An epoxy coating", "Find the cure and recipe that stick best, in 48 runs."),
    "pcr": ("biotech", "A PCR", "Find the conditions that give the most of the right product, in 48 runs."),
}
_EXAMPLES = {  # by the screen that opens them
    "/check": {
        "catalyst-by-day.csv": (
            "Results with a hidden flaw",
            "The new catalyst looks better, until you ask which day.",
        ),
        "adhesion-study.csv": (
            "Results of a sound study",
            "Three factors in random order, ready to analyse.",
        ),
        "sorted-plan.csv": ("A plan that needs repair", "A run sheet written in the convenient order."),
        "plate-reader.csv": ("A plate reader's export", "Absorbances of 96 wells, with what was in each."),
    },
    "/plates": {"samples.csv": ("A freezer list", "180 samples of 90 subjects, with the cases first.")},
}
_MOST_RECENT = 4


async def screen(space: Workspace, query: dict[str, str]) -> None:
    listed = await run.io_bound(space.campaigns)
    title(
        "Experiments that answer their question",
        "A researcher plans the runs, a critic looks for what could mislead you, and an executor "
        "does the sums.",
    )
    ui.page_title("labtrio")
    with ui.element().classes("tiles"):
        for path, icon, name, words in _TASKS:
            with ui.link(target=path).classes("tile large"):
                _tile_text(icon, name, words)
    if listed:
        with card("Carry on"):
            campaigns.rows(listed[:_MOST_RECENT])
    with card("Try it first", "Watch the team run a simulated campaign, one batch at a time."):
        work = Work()
        with ui.element().classes("tiles"):
            for lab, about in _LABS.items():
                with html.button().classes("tile").on("click", partial(_simulate, space, work, lab)):
                    _tile_text(*about)
        html.p("Or open an example file. These are made up.").classes("muted")
        examples(space, "/check")


def examples(space: Workspace, path: str) -> None:
    def use(file: str) -> None:
        kept = space.keep(file, (Path(__file__).with_name("examples") / file).read_bytes())
        ui.navigate.to(address(path, file=kept))

    with ui.element().classes("tiles"):
        for file, about in _EXAMPLES[path].items():
            with html.button().classes("tile").on("click", partial(use, file)):
                _tile_text("table_view", *about)


def _tile_text(icon: str, name: str, words: str) -> None:
    ui.icon(icon)
    with ui.element():
        ui.label(name).classes("name")
        small(words)


async def _simulate(space: Workspace, work: Work, lab: str) -> None:
    if folder := await work.run("Setting up the simulated lab", space.create_simulated, lab):
        ui.navigate.to(campaigns.link(folder))
