"""`labtrio run`."""

from pathlib import Path
from typing import Any

import click

from labtrio.commands._campaigns import narrate
from labtrio.commands._models import models_option
from labtrio.commands._shared import emit, json_option, parallel_options


@click.command("run")
@click.argument("campaign")
@click.option("--seed", type=int, help="The seed of every random choice.  [default: 0]")
@click.option("--seeds", metavar="FIRST..LAST", help="Run a campaign for each of these seeds.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: runs/NAME-SEED]")
@parallel_options
@models_option
@json_option
def command(
    campaign: str, seed: int | None, seeds: str | None, out: Path | None, as_json: bool, **where: Any
) -> None:
    """Run a simulated campaign, or resume it.

    CAMPAIGN is coating, pcr, peak or a TOML file.
    """
    from labtrio.experiments.campaign import Campaign
    from labtrio.experiments.seeds import parse_seeds, run_seeds
    from labtrio.experiments.sources import runnable

    if seeds and seed is not None:
        raise click.UsageError("give --seed or --seeds, not both")
    runnable(campaign)
    out = out or Path("runs") / f"{Path(campaign).stem}-{'seeds' if seeds else seed or 0}"
    if seeds:
        many = run_seeds(campaign, parse_seeds(seeds), out, **where)
        emit(many, as_json, many.page)
        return
    running = Campaign.create(campaign, out, seed or 0, None if as_json else narrate)
    status = running.run()
    report = running.report()
    emit(status, as_json, status.page)
    click.echo(f"\nReport: {report}", err=as_json)
