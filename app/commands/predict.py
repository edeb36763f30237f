"""`labtrio predict`."""

from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument
from labtrio.commands._shared import emit, json_option


@click.command("predict")
@folder_argument
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@json_option
def command(folder: Path, file: str | None, as_json: bool) -> None:
    """Predict at the settings in FILE, or else along the trade-off between the responses."""
    from labtrio.experiments.campaign import Campaign
    from labtrio.experiments.predictions import Predictions

    campaign = Campaign.open(folder)
    result = Predictions(table=campaign.predict(file) if file else campaign.trade_off())
    emit(result, as_json, result.page)
