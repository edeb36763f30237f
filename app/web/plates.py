"""Deal samples to batches and plates, so that no trait goes with the batch."""

from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

from nicegui import ui

from labtrio.experiments.workspace import Workspace
from labtrio.formats.plates.maps import label_maps
from labtrio.schema.words import counted
from labtrio.skills.allocate import Output as Allocation
from labtrio.skills.allocate.page import page
from labtrio.web import files, home, jobs, parts
from labtrio.web.parts import FIELDS, address, button, card, choice, line, stack
from labtrio.web.work import Work

PATH = "/plates"
_MOST_MAPS = 12
_LISTS = {
    "balance": ("Spread evenly", "The traits that each batch should have its share of. By default, all."),
    "together": ("Keep together", "Samples that agree in this column, such as one subject's, share a batch."),
}


async def screen(space: Workspace, query: dict[str, str]) -> None:
    if file := query.get("file"):
        await _Dealing(jobs.Source(space, file), query).show()
        return
    parts.title(
        "Deal samples to plates", "So that no diagnosis, sex or age goes with a plate, a day or a corner."
    )
    with card():
        files.chooser(space, lambda name: ui.navigate.to(address(PATH, file=name)), "a list of samples")
        parts.small("A row for each sample, with a column for each thing that you know about it.")
    with card("No file to hand?", "This example is made up."):
        home.examples(space, PATH)


def _maps(dealt: Allocation, size: int) -> None:
    def draw() -> None:
        with place.clear():
            parts.blocks(list(islice(label_maps(dealt.table, "batch", shown.value, size), _MOST_MAPS)))

    columns = list(dealt.table.columns.drop(["batch", "well"]))
    with card():
        with line().classes("spread"):
            more = f" These are the first {_MOST_MAPS}." * (len(dealt.sizes) > _MOST_MAPS)
            parts.heading("The plates", f"Show a trait to see how it is spread.{more}")
            shown = choice("Show", columns, columns[0], draw)
        place = stack()
        draw()


class _Dealing:
    def __init__(self, source: jobs.Source, query: dict[str, str]) -> None:
        self.source, self.stem = source, PurePath(source.file).stem
        self.texts = {key: query[key] for key in FIELDS["dealing"] if query.get(key)}
        self.lists = {
            key: [name.removeprefix(f"{key}.") for name in query if name.startswith(f"{key}.")]
            for key in _LISTS
        }

    async def show(self) -> None:
        with line().classes("spread"):
            parts.title(PurePath(self.source.file).name)
            button("Another file", lambda: ui.navigate.to(PATH), "upload_file")
        form, self.work, self.body = stack(), Work(), stack()
        if not (seen := await self.work.run("Reading the file", jobs.preview, self.source)):
            return
        if seen == "export":
            self.work.fail(f"{self.source.file} is an instrument's export, and not a list of samples")
            return
        with form, card(f"Deal {counted(seen.rows, 'sample')}"):
            with line():
                parts.options(self.texts, "dealing", FIELDS["dealing"], self._deal)
            with line():
                for key, (label, hint) in _LISTS.items():
                    columns, change = list(seen.first_rows.columns), partial(self._choose, key)
                    choice(label, columns, self.lists[key], change, hint, multiple=True).classes("grow")
        await self._deal()

    async def _choose(self, key: str, event: Any) -> None:
        self.lists[key] = event.value
        await self._deal()

    def _inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {key: each for key, each in (self.texts | self.lists).items() if each}
        plate = inputs.get("plate", "96")
        inputs["plate"] = int(plate) if plate.isdecimal() else None
        if "reserved" in inputs:
            inputs["reserved"] = [each.strip() for each in inputs["reserved"].split(",") if each.strip()]
        return inputs

    async def _deal(self) -> None:
        chosen = {f"{key}.{name}": 1 for key, names in self.lists.items() for name in names}
        parts.remember(PATH, file=self.source.file, **self.texts, **chosen)
        self.body.clear()
        if not (dealt := await self.work.latest("Dealing", jobs.allocate, self.source, self._inputs())):
            return
        with self.body.clear():
            with card():
                parts.answer(page(dealt))
                with line():
                    parts.table_downloads(dealt.table, f"{self.stem}-dealt", "the list", "main")
                parts.table(dealt.table)
            if size := self._inputs()["plate"]:
                _maps(dealt, size)
            with card(
                "How even the batches are",
                "Imbalance is how much of a trait goes with the batch. Less is better.",
            ):
                evenness = stack()
        if whole := await self.work.latest("Drawing", page, dealt, True):
            with evenness:
                parts.blocks(whole.blocks[1:])
                parts.meanings(whole.blocks)
