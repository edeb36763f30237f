"""`labtrio next`."""

from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument, narrate
from labtrio.commands._models import models_option
from labtrio.commands._shared import emit, json_option


@click.command("next")
@folder_argument
@click.option(
    "--format", "suffix", type=click.Choice(["csv", "xlsx"]), default="csv", help="Of the run sheet."
)
@click.option("--plan", type=click.Path(path_type=Path), help="Your own batch, for the critic to review.")
@click.option(
    "--relayout", is_flag=True, help="Give a batch that is not yet begun new wells, as [bench] now says."
)
@click.option("--seed", type=int, help="The seed, when the campaign starts.  [default: 0]")
@models_option
@json_option
def command(
    folder: Path, suffix: str, plan: Path | None, relayout: bool, seed: int | None, as_json: bool
) -> None:
    """Write the next approved batch as a run sheet and a work order."""
    from labtrio.experiments.real_lab import next_sheet, open_folder

    sheet = next_sheet(open_folder(folder, seed, None if as_json else narrate), suffix, plan, relayout)
    emit(sheet, as_json, sheet.page)
