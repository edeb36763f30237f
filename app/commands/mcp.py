"""`labtrio mcp`."""

from pathlib import Path
from typing import Any

import click

from labtrio.commands._models import models_option


@click.command("mcp")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--tools",
    "offer",
    type=click.Choice(["all", "few", "full"]),
    default="all",
    show_default=True,
    help="List every tool in short, a handful with find-and-run, or every schema and result in full.",
)
@click.option(
    "--arena", metavar="WORLDS", help="Serve only these worlds of the arena, each to be played once."
)
@click.option("--seed", default=0, show_default=True, help="The seed of the noise in those worlds.")
@models_option
@click.option("--json", is_flag=True, expose_value=False, help="Changes nothing: the protocol is JSON.")
def command(folder: Path, **options: Any) -> None:
    """Serve the skills and campaigns to other agents.

    It speaks over stdio, and reaches only the files under FOLDER.
    """
    from labtrio.mcp_server import serve

    serve(folder, **options)
