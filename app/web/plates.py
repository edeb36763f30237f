"""Deal samples to batches and plates, so that no trait goes with the batch."""

from pathlib import PurePath
from typing import Any

from nicegui import ui

from labtrio.experiments.workspace import Workspace
from labtrio.formats.plates.wells import SHAPES
from labtrio.schema.words import counted
from labtrio.skills.allocate.page import page
from labtrio.web import files, home, jobs, parts
from labtrio.web.parts import address, button, card, choice, line, stack, text_field
from labtrio.web.work import Work

PATH = "/plates"
_PLATES = {"": "No plate", **{str(size): f"{size} wells" for size in SHAPES}}
_TEXTS = {
    "batches": ("Batches or plates", "How many. By default, as few as will hold the samples."),
    "batch_size": ("Most in a batch", "The most samples that a batch can take."),
    "reserved": ("Wells to keep free", "For controls, as in: column 12, A1:H1, rim."),
}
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


class _Dealing:
    def __init__(self, source: jobs.Source, query: dict[str, str]) -> None:
        self.source, self.stem = source, PurePath(source.file).stem
        self.texts = {"plate": "96"} | {key: query[key] for key in ("plate", *_TEXTS) if key in query}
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
        with form, card(f"Deal {counted(seen.rows, 'sample')}"):
            with line():
                choice(
                    "Plate",
                    _PLATES,
                    self.texts["plate"].replace("none", ""),
                    self._setter(self.texts, "plate"),
                )
                for key, (label, hint) in _TEXTS.items():
                    text_field(label, self.texts.get(key, ""), self._setter(self.texts, key), hint).props(
                        "debounce=500"
                    )
            with line():
                for key, (label, hint) in _LISTS.items():
                    columns, change = list(seen.first_rows.columns), self._setter(self.lists, key)
                    choice(label, columns, self.lists[key], change, hint, multiple=True).classes("grow")
        await self._deal()

    def _setter(self, held: dict[str, Any], key: str) -> Any:
        async def change(event: Any) -> None:
            held[key] = event.value or ("none" if key == "plate" else event.value)
            await self._deal()

        return change

    def _inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {
            key: each for key, each in (self.texts | self.lists).items() if each and each != "none"
        }
        if inputs.get("plate", "").isdecimal():
            inputs["plate"] = int(inputs["plate"])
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
            with card(
                "How even the batches are",
                "Imbalance is how much of a trait goes with the batch. Less is better.",
            ):
                evenness = stack()
        if whole := await self.work.latest("Drawing", page, dealt, True):
            with evenness:
                parts.blocks(whole.blocks[1:])
