"""The report and the work order, shown as the files that they are."""

from pathlib import Path

from nicegui import html, ui

from labtrio.web import jobs, parts
from labtrio.web.campaign.view import View
from labtrio.web.parts import button, card, line
from labtrio.web.work import Work


async def tab(view: View) -> None:
    async def write(overwrite: bool = False) -> None:
        path = await work.run("Writing the report", jobs.report, view.space, view.folder, overwrite)
        if place.is_deleted:
            return
        with place.clear():
            if path:
                _framed(
                    view, "The report", path, "Its figures and data are beside it in the campaign's folder."
                )
            elif "--overwrite" in work.error:
                with line():
                    button("Replace that file", lambda: write(overwrite=True))

    with card():
        work, place = Work(), parts.stack()
    await write()


def printable(view: View, name: str, path: Path) -> None:
    with parts.dialog("") as box:
        box.classes("wide").props["aria-label"] = name
        with _framed(view, name, path, "The work order, to print and take to the bench."):
            button("Close", box.close, kind="quiet")


def _framed(view: View, name: str, path: Path, lead: str) -> ui.element:
    """More buttons can be put in what is returned."""
    with line().classes("spread"):
        parts.heading(name, lead)
        buttons = line()
    frame = html.iframe().classes("paper")
    frame.props.update(
        title=name, src=parts.address("/view", file=path.relative_to(view.space.root).as_posix())
    )
    with buttons:
        printing = f"() => document.getElementById('{frame.html_id}').contentWindow.print()"
        button("Print", icon="print", kind="main").on("click", js_handler=printing)
        button("Download", lambda: ui.download.content(path.read_bytes(), path.name), "download")
    return buttons
