"""`labtrio report`."""

import json
from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument
from labtrio.commands._shared import json_option, overwrite_option, print_result
from labtrio.formats.page import printable


@click.command("report")
@folder_argument
@overwrite_option
@json_option
def command(folder: Path, overwrite: bool, as_json: bool) -> None:
    """Write a campaign's report, figures and data, at any point."""
    from labtrio.experiments.real_lab import look_into

    campaign = look_into(folder)
    path = str(campaign.report(overwrite))
    if unapplied := campaign.status().unapplied_edits:
        click.echo(printable(unapplied), err=True)
    print_result(json.dumps({"report": path}) if as_json else f"Report: {path}")
