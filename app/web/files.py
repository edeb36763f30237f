"""Getting a table: dropped in, pasted, or chosen from those in the folder."""

from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import events, ui

from labtrio.experiments.workspace import Workspace
from labtrio.schema.errors import LabtrioError
from labtrio.web.guard import MAX_UPLOAD
from labtrio.web.parts import button, choice, dialog, failure, line, stack, styled

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".rdml")
_MOST_LISTED = 300
Chosen = Callable[[str], Awaitable[None] | None]

# The slots of Quasar's uploader. The whole box is one button, so the keyboard reaches it.
_DROP_ZONE = """
<button type="button" class="drop" @click="props.pickFiles">
  <q-uploader-add-trigger />
  <q-spinner v-if="props.isUploading" size="2rem" /><q-icon v-else name="upload_file" />
  <span><b>{}</b> or click to choose</span>
</button>"""


def chooser(
    space: Workspace, chosen: Chosen, what: str = "a table", suffixes: tuple[str, ...] = TABLES
) -> None:
    """`chosen` is given the file's name in the folder. `what` is labtrio's own words, never a user's."""

    async def use(name: str) -> None:
        if (pending := chosen(name)) is not None:
            await pending

    async def keep(name: str, content: bytes) -> None:
        try:
            kept = space.keep(name, content)
        except LabtrioError as error:
            refuse(str(error))
        else:
            problem.clear()
            await use(kept)

    def refuse(reason: str) -> None:
        with problem.clear():
            failure(reason)

    async def uploaded(event: events.UploadEventArguments) -> None:
        upload.reset()
        await keep(event.file.name, await event.file.read())

    too_large = f"give one file of up to {MAX_UPLOAD / 1e6:g} MB; a larger one can be copied into the folder"
    upload = ui.upload(auto_upload=True, max_file_size=MAX_UPLOAD, on_upload=uploaded).props("flat")
    upload.on_rejected(lambda: refuse(too_large))
    upload.on("failed", lambda: refuse("the file did not arrive; give it again"), [])
    upload.add_slot("header", _DROP_ZONE.format(f"Drop {what} here"))
    upload.add_slot("list", "<span></span>")
    with line():
        if suffixes == TABLES:
            button("Paste cells", lambda: _paste(keep), "content_paste")
        if there := space.files(*suffixes)[:_MOST_LISTED]:
            label = "Or choose a file in the folder"
            choice(label, there, None, lambda event: use(event.value), with_input=True).classes("grow")
    problem = stack()


def _paste(keep: Callable[[str, bytes], Awaitable[None]]) -> None:
    async def use(event: events.GenericEventArguments) -> None:
        """The event has the length of what the browser holds, of which only a megabyte can be sent."""
        if event.args != len(cells.value):
            with problem.clear():
                failure("that is too much to paste; save it as a file, and drop that in")
        elif box.value:  # a second click finds it closed
            box.close()
            await keep("pasted.txt", cells.value.encode())

    with dialog("Paste cells", "Copy them from your spreadsheet, with the row of column names.") as box:
        cells: Any = styled(ui.textarea("Cells")).props("autofocus rows=10 wrap=off").classes("cells")
        problem, length = stack(), "() => emit([...document.querySelector('.cells textarea').value].length)"
        with line().classes("end"):
            button("Cancel", box.close, kind="quiet")
            button("Use these cells", kind="main").on("click", use, js_handler=length)


def choose_in_dialog(
    space: Workspace,
    heading: str,
    lead: str,
    chosen: Chosen,
    ask_more: Callable[[], object] = dict,
    **kinds: Any,
) -> None:
    """`ask_more` draws further fields. `kinds` are the keywords of `chooser`."""

    async def use(name: str) -> None:
        box.close()
        with tab:
            if (pending := chosen(name)) is not None:
                await pending

    tab = ui.context.client.content
    with dialog(heading, lead) as box:
        ask_more()
        chooser(space, use, **kinds)
        with line().classes("end"):
            button("Cancel", box.close, kind="quiet")
