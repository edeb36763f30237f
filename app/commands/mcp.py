"""`labtrio mcp`."""

from pathlib import Path

import click

from labtrio.commands._models import models_option


@click.command("mcp")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@models_option
@click.option("--json", is_flag=True, expose_value=False, help="Changes nothing: the protocol is JSON.")
def command(folder: Path) -> None:
    """Serve the skills and campaigns to other agents.

    It speaks over stdio, and reaches only the files under FOLDER.
    """
    from labtrio.mcp_server import serve

    serve(folder)
