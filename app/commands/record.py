"""`labtrio record`."""

import warnings
from pathlib import Path
from typing import Any

import click

from labtrio.commands._campaigns import folder_argument, narrate
from labtrio.commands._models import models_option
from labtrio.commands._shared import emit, json_option, table_options
from labtrio.formats.page import printable


@click.command("record")
@folder_argument
@click.argument("file")
@click.option("--plate", type=int, multiple=True, help="The plate that an export is of; repeat for several.")
@click.option("--time-unit", type=click.Choice(["s", "min", "h", "d"]), help="For times that name no unit.")
@table_options
@models_option
@json_option
def command(folder: Path, file: str, plate: tuple[int, ...], as_json: bool, **options: Any) -> None:
    """Record a filled run sheet, whole or in part, or an instrument's export."""
    from labtrio.experiments.real_lab import open_folder
    from labtrio.experiments.sheets.arrivals import table_of_results

    campaign = open_folder(folder, listener=None if as_json else narrate)
    table = table_of_results(file, campaign.record.state, options)
    for note in table.attrs["notes"]:
        click.echo(printable(note), err=True)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the receipt has the queries
        receipt = campaign.tell(table, plate)
    emit(receipt, as_json, receipt.page)
