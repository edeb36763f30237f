"""An instrument's export, read by well and joined to its plate map."""

from itertools import islice
from pathlib import PurePath
from typing import Any

from nicegui import ui

from labtrio.experiments.workspace import Workspace
from labtrio.formats.page import Page
from labtrio.formats.plates.maps import reading_maps
from labtrio.formats.plates.tidying import of_one_measure
from labtrio.formats.writing import csv_bytes
from labtrio.skills.plate import Output as Readings
from labtrio.skills.plate.page import page
from labtrio.web import files, jobs, parts
from labtrio.web.parts import address, button, card, choice, line, stack
from labtrio.web.work import Work

PATH = "/check/export"
_OPTIONS = ("sheet", "decimal", "encoding", "time_unit")
_MOST_MAPS = 4
_ABOUT_MAPS = "What is in each well, as grids of lettered rows and numbered columns, or as a list of wells."


async def screen(space: Workspace, query: dict[str, str]) -> None:
    file, layout = query.get("file", ""), query.get("layout")
    options = {key: query[key] for key in _OPTIONS if query.get(key)}

    def reopen(**changes: Any) -> None:
        ui.navigate.to(address(PATH, **{"file": file, "layout": layout} | options | changes))

    def choose() -> None:
        files.choose_in_dialog(space, "The plate map", _ABOUT_MAPS, lambda name: reopen(layout=name))

    with line().classes("spread"):
        parts.title(PurePath(file).name, "An instrument's export, read by well.")
        button("Another file", lambda: ui.navigate.to("/check"), "upload_file")
    work, body = Work(), stack()
    with card():
        with line().classes("spread"):
            parts.heading("The plate map", f"Joined from {layout}." if layout else _ABOUT_MAPS)
            with line():
                if layout:
                    button("Take it off", lambda: reopen(layout=None), kind="quiet")
                button("Choose another" if layout else "Add a plate map", choose, "grid_on")
        with parts.fold("Read it differently", bool(options)), line():
            parts.options(options, "reading", _OPTIONS, reopen)
    if read := await work.run("Reading the export", jobs.export, jobs.Source(space, file, options), layout):
        with body:
            _readings(space, PurePath(file).stem, read)


def _readings(space: Workspace, stem: str, read: Readings) -> None:
    def analyse() -> None:
        kept = space.keep(f"{stem}-readings.csv", csv_bytes(of_one_measure(read.table, measure.value)))
        ui.navigate.to(address("/check", file=kept, result="value"))

    def draw() -> None:
        with maps.clear():
            parts.blocks(list(islice(reading_maps(read.table, measure.value), _MOST_MAPS)))

    summary: Page = page(read)
    with card(summary.title, "Compare these with the instrument's own screen."):
        parts.blocks(summary.blocks[:-1])  # the last is for the command line
        with line():
            measures = list(dict.fromkeys(each.measure for each in read.measures))
            measure = choice("Measure", measures, measures[0], draw)
            button("Check and analyse it", analyse, "fact_check", "main")
            ui.space()
            parts.table_downloads(read.table, f"{stem}-readings", "all readings")
        maps = stack()
        draw()
        with parts.fold("Every reading"):
            parts.table(read.table)
