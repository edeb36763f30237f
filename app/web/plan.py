"""Describe an experiment, see what its runs can detect, and get a run sheet or start a campaign."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from nicegui import ui

from labtrio.experiments.workspace import Workspace, toml_of
from labtrio.formats.saving import write_file
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.spec import Spec
from labtrio.schema.words import joined
from labtrio.web import campaigns, files, parts
from labtrio.web.form import Form, Keys, to_draft, to_keys
from labtrio.web.parts import button, card, line, notice, stack
from labtrio.web.sections import SHOWN, sections
from labtrio.web.sizing import Sizing
from labtrio.web.work import Work

DRAFT = ".plan-draft.json"
"""The form as it was last left, so that a reload or a restart loses none of it."""
_TYPING_PAUSE = 0.35  # seconds after a key, before the runs are worked out again
_EXAMPLE = {
    "name": "Primer coat",
    "budget": 32,
    "batch": 8,
    "factors": {
        "temperature": {"low": 60, "high": 120, "step": 1, "unit": "°C"},
        "additive": {"low": 0, "high": 8, "step": 0.5, "unit": "%"},
        "catalyst": {"levels": ["none", "DMP-30"]},
    },
    "responses": {"adhesion": {"goal": "maximize", "unit": "MPa", "smallest_effect": 1.5, "noise_sd": 1.2}},
}


def _blank() -> Keys:
    return {
        "budget": 32,
        "batch": 8,
        "factors": [{}, {}],
        "responses": [{"goal": "maximize"}],
        "controls": [],
    }


async def screen(space: Workspace, query: dict[str, str]) -> None:
    draft = _blank()
    with suppress(OSError, ValueError, TypeError):
        draft |= json.loads(Path(space.path(DRAFT)).read_bytes())
    _Planning(space).show(draft)


class _Planning:
    def __init__(self, space: Workspace) -> None:
        self.space, self._edit = space, object()
        with line().classes("spread"):
            parts.title("Plan an experiment", "What you type here is kept until you clear it.")
            with line():
                button(
                    "Fill in an example",
                    lambda: self._replace(to_draft(_EXAMPLE)),
                    kind="quiet",
                )
                button("Open a campaign file", self._choose_file, kind="quiet")
                button("Clear", lambda: self._replace(_blank()), kind="quiet")
        self.notes, self.body = stack(), ui.element().classes("planning")

    def show(self, draft: Keys) -> None:
        self.form = Form(self.space, draft, self._edited)
        with self.body.clear():
            with stack():
                if unseen := [key for key, value in draft.items() if key not in SHOWN and value]:
                    notice(f"From the file, and kept as they are: {joined(unseen)}.")
                sections(self.form)
            with stack().classes("aside"):
                self.sizing = Sizing(self.space)
                self._campaign_card()
            ui.timer(0, self._size, once=True)

    def _campaign_card(self) -> None:
        lead = (
            "The team plans one batch, learns from its results, and plans the next. This finds the best "
            "settings in fewer runs."
        )
        with card("Or let the team search", lead):
            self.work = Work()
            with line():
                button("Start a campaign", self._start, "science", "main")
                button("Download its file", self._download, kind="quiet")

    def _replace(self, draft: Keys) -> None:
        """With a way back, in place of a question that people learn to click through."""
        before = self.form.draft
        self.notes.clear()
        self.show(draft)
        self._keep()
        if to_keys(before) not in (to_keys(_blank()), to_keys(draft)):
            with self.notes, notice("The form was replaced."):
                button("Undo", lambda: self._replace(before), kind="quiet")

    def _choose_file(self) -> None:
        def load(file: str) -> None:
            try:
                self._replace(to_draft(self.space.read_keys(file)))
            except LabtrioError as error:
                with self.notes.clear():
                    parts.failure(str(error))

        lead = "It fills in the form. Nothing that it names is run."
        files.choose_in_dialog(
            self.space, "Open a campaign file", lead, load, what="a .toml file", suffixes=(".toml",)
        )

    def _keep(self) -> None:
        write_file(self.space.root / DRAFT, json.dumps(self.form.draft))

    def _edited(self) -> Any:
        self._keep()
        self.sizing.outdate()
        if self.work.error:
            self.work.forget()
        return self._size(_TYPING_PAUSE)

    async def _size(self, pause: float = 0) -> None:
        self._edit = mine = object()
        await asyncio.sleep(pause)
        if self._edit is mine and not self.body.is_deleted:
            await self.sizing.update(to_keys(self.form.draft) if self.form.check() else None)

    def _checked_keys(self) -> Keys | None:
        """From now on the form also says what is missing."""
        self.form.strict = True
        if self.form.check():
            return to_keys(self.form.draft)
        self.work.fail("Something in the form is missing or wrong. It is marked there.")
        ui.run_javascript("document.querySelector('.problem:not(:empty)')?.scrollIntoView({block: 'center'})")
        return None

    async def _start(self) -> None:
        keys = self._checked_keys()
        if keys and (folder := await self.work.run("Starting", self.space.create, keys)):
            ui.navigate.to(campaigns.link(folder))

    def _download(self) -> None:
        if keys := self._checked_keys():
            text = toml_of(validated(Spec, keys).model_dump(mode="json", exclude_unset=True))
            ui.download.content(text, "campaign.toml")
