"""`labtrio draft`."""

from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument
from labtrio.commands._models import models_option
from labtrio.commands._shared import emit, json_option, overwrite_option


@click.command("draft")
@folder_argument
@click.option("--article", default="research", show_default=True, help="Or letter, or method.")
@click.option("--journal", default="standard", show_default=True, help="A profile's name, or a TOML file.")
@click.option("--unit", "units", multiple=True, help="Only print this paragraph, such as design.")
@click.option("--polish", is_flag=True, help="Have a language model improve the wording.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: FOLDER/manuscript]")
@overwrite_option
@models_option
@json_option
def command(
    folder: Path,
    article: str,
    journal: str,
    units: tuple[str, ...],
    polish: bool,
    out: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Draft a campaign's methods and results, with figures for print."""
    from labtrio.experiments.real_lab import look_into
    from labtrio.experiments.writing import draft_units, write_manuscript

    campaign = look_into(folder)
    campaign.take_in_edits()
    record = campaign.record
    if units:
        result = draft_units(record, units, polish)
    else:
        result = write_manuscript(record, out or folder / "manuscript", article, journal, polish, overwrite)
    emit(result, as_json, result.page)
