"""`labtrio retract`."""

from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument, narrate, reason_option
from labtrio.commands._shared import emit, json_option


@click.command("retract")
@folder_argument
@click.option("--sheet", type=int, help="Its number, as `record` gave it.  [default: the last]")
@reason_option
@json_option
def command(folder: Path, sheet: int | None, reason: str, as_json: bool) -> None:
    """Take back a whole recorded sheet; its runs are pending again."""
    from labtrio.experiments.campaign import Campaign

    campaign = Campaign.open(folder, None if as_json else narrate)
    campaign.retract(reason, sheet)
    emit(status := campaign.status(), as_json, status.page)
