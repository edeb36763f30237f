"""`labtrio bench campaigns`."""

from pathlib import Path
from typing import Any

import click

from labtrio.commands._shared import emit, json_option, parallel_options


@click.command("campaigns")
@click.option(
    "--set",
    "sets",
    multiple=True,
    default=["held-out"],
    type=click.Choice(["held-out", "simulators", "tuning"]),
    help="Which problems.",
)
@click.option(
    "--contender",
    "contenders",
    multiple=True,
    default=["labtrio", "classical", "random"],
    help="Also baybe, ax or optuna, to run them anew.",
)
@click.option("--seeds", type=click.IntRange(1), default=10, show_default=True)
@click.option("--budget", type=click.IntRange(8), default=48, show_default=True)
@click.option("--batch", type=click.IntRange(2), default=8, show_default=True)
@click.option("--wild", type=click.Choice(["high", "low"]), help="Spoil one reading in each campaign.")
@click.option(
    "--findings/--no-findings",
    "with_findings",
    default=True,
    help="Also score verdicts, anomalies and confirmation, at 48 runs.  [default: on]",
)
@click.option("--without", multiple=True, metavar="CODE", help="Score those with no objections of this kind.")
@click.option("--arylation", type=click.Path(exists=True, dir_okay=False), help="The direct arylation table.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="runs/race", help="Resumes from here."
)
@parallel_options
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Race the planner against BayBE, Ax, Optuna and two baselines."""
    from labtrio.benchmarks.campaigns.scores import benchmark

    scores = benchmark(**options)
    emit(scores, as_json, scores.page)
