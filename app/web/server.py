"""Starts the page on this computer's loopback address."""

import os
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse, PlainTextResponse, Response
from nicegui import app, background_tasks, run, ui

from labtrio.experiments.workspace import Workspace
from labtrio.formats.page import is_page
from labtrio.schema.errors import LabtrioError
from labtrio.web.guard import Guard
from labtrio.web.shell import LOGO, shell
from labtrio.web.workers import warm_up

USUAL_PORT = 8742  # the same each time, so that the browser finds what it kept of an interrupted entry
_PATIENCE = 60  # seconds for which a tab that has lost its connection can carry on where it was
_NO_SCRIPTS = (
    "sandbox allow-same-origin allow-modals; default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "frame-ancestors 'self'"
)


def serve(folder: Path, port: int | None, browser: bool, announce: Callable[[str], None]) -> None:
    """Run until stopped. `announce` is given the link once the page can be opened."""
    folder.mkdir(parents=True, exist_ok=True)
    space = Workspace(folder)
    os.chdir(space.root)  # an amendment finds its files from here
    os.environ["PYTHONSAFEPATH"] = "1"  # or a worker would import a numpy.py that lies in the current folder
    listener = listening(port)
    port = listener.getsockname()[1]
    guard = Guard(_site(space), port)

    def started() -> None:
        warm_up()
        announce(f"http://127.0.0.1:{port}/?token={guard.token}")
        if browser:
            link = f"http://127.0.0.1:{port}/?token={guard.once}"
            background_tasks.create(run.io_bound(webbrowser.open, link))

    app.on_startup(started)
    config = uvicorn.Config(
        guard, log_level="warning", ws="wsproto", ws_per_message_deflate=False, timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listening(0)
        raise LabtrioError(f"cannot use port {port}: {os.strerror(error.errno or 0)}") from None


def _site(space: Workspace) -> FastAPI:
    site = FastAPI(openapi_url=None)

    @site.get("/view")
    def view(file: str) -> Response:
        """A report or a work order. It may have been edited, so it can run nothing."""
        with suppress(LabtrioError):
            if is_page(path := Path(space.path(file))):
                headers = {"Content-Security-Policy": _NO_SCRIPTS, "Cache-Control": "no-store"}
                return FileResponse(path, media_type="text/html", headers=headers)
        return PlainTextResponse("There is no such page of labtrio's in this folder.", 404)

    ui.run_with(
        site,
        root=lambda: shell(space),
        title="labtrio",
        favicon=LOGO,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_PATIENCE,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return site
