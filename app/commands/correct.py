"""`labtrio correct`."""

from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument, narrate, reading_option, reason_option
from labtrio.commands._shared import emit, json_option


@click.command("correct")
@folder_argument
@click.argument("run", type=int)
@click.argument("changes", nargs=-1, metavar="[NAME=VALUE]...")
@reading_option
@reason_option
@json_option
def command(
    folder: Path, run: int, changes: tuple[str, ...], reading: int | None, reason: str, as_json: bool
) -> None:
    """Correct a recorded result, setting or other cell.

    With no change, confirm it as it stands.
    """
    from labtrio.experiments.campaign import Campaign

    if odd := [each for each in changes if "=" not in each]:
        raise click.UsageError(f"{odd[0]!r} should be NAME=VALUE")
    pairs = [each.rpartition("=")[::2] for each in changes]
    cells = dict(pairs)
    for name, value in pairs:
        if value != cells[name]:
            raise click.UsageError(f"{name} takes one value, and was given {value} and {cells[name]}")
    campaign = Campaign.open(folder, None if as_json else narrate)
    campaign.correct(run, cells, reason, reading)
    emit(status := campaign.status(), as_json, status.page)
