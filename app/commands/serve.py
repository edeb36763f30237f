"""`labtrio serve`."""

import json
from pathlib import Path

import click

from labtrio.commands._models import models_option
from labtrio.commands._shared import json_option, print_result
from labtrio.schema.errors import missing_extra


@click.command("serve")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 8742, or any that is free]")
@click.option("--browser/--no-browser", default=True, help="Whether to open the page in your browser.")
@models_option
@json_option
def command(folder: Path, port: int | None, browser: bool, as_json: bool) -> None:
    """Open a page on which to do all this without a terminal.

    Only this computer can reach it, and it reaches only the files under FOLDER.
    """
    with missing_extra("app"):
        from labtrio.web.server import serve

    folder = folder.resolve()

    def announce(link: str) -> None:
        words = f"labtrio is working in {folder}. Ctrl-C stops it. Open\n\n    {link}\n"
        print_result(json.dumps({"url": link}) if as_json else words)

    serve(folder, port, browser, announce)
