"""`labtrio bench critic`."""

from pathlib import Path
from typing import Any

import click

from labtrio.commands._models import models_option
from labtrio.commands._shared import emit, json_option, parallel_options, report_option

_PARTS = ("detection", "power", "repair", "worth")


@click.command("critic")
@click.option("--seed", default=2, show_default=True, help="Seeds 0 and 1 were used for tuning.")
@click.option(
    "--repeats",
    type=click.IntRange(1, 1000),
    default=4,
    show_default=True,
    help="Studies of each kind, strength and size.",
)
@click.option(
    "--part", "parts", type=click.Choice(_PARTS), multiple=True, default=_PARTS, help="Run only this part."
)
@click.option("--kind", "kinds", multiple=True, help="Make only this kind of study.")
@click.option(
    "--critic",
    "critics",
    multiple=True,
    metavar="FILE.py:FUNCTION",
    help="Score your own critic too, or model or model+skills.",
)
@click.option(
    "--export",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only write the studies and answers here.",
)
@click.option(
    "--store",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep results in this file, and resume from it.",
)
@models_option
@report_option
@parallel_options
@json_option
def command(export: Path | None, report: str | None, as_json: bool, **options: Any) -> None:
    """Score the critic on generated studies.

    The textbook check and a VIF rule are scored beside it.
    """
    from labtrio.benchmarks.critic import export_cases, run_benchmark
    from labtrio.benchmarks.critic.page import page

    if export:
        results = export_cases(export, options["seed"], options["repeats"], options["kinds"])
    else:
        results = run_benchmark(**options)
    if report:
        page(results, pictures=True).save(report)
    emit(results, as_json, lambda: page(results))
