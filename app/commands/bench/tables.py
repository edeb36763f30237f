"""`labtrio bench tables`."""

from pathlib import Path
from typing import Any

import click

from labtrio.commands._shared import emit, json_option, parallel_options


@click.command("tables")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--set", "tasks", default="held-out", type=click.Choice(["held-out", "tuning"]), help="Which tasks."
)
@click.option(
    "--contender",
    "contenders",
    multiple=True,
    default=["labtrio", "labtrio-untold", "random"],
    help="Also baybe or baybe-chen, to run them anew.",
)
@click.option("--seeds", type=click.IntRange(1), default=10, show_default=True)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="runs/tables",
    help="Resumes from here.",
)
@parallel_options
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Race the planner against BayBE on the measured tables in FOLDER."""
    from labtrio.benchmarks.tables.scores import benchmark

    scores = benchmark(**options)
    emit(scores, as_json, scores.page)
