"""`labtrio bench speed`."""

import click

from labtrio.commands._shared import emit, json_option


@click.command("speed")
@click.option("--only", default="", help="Run the cases whose name holds this text.")
@json_option
def command(only: str, as_json: bool) -> None:
    """Time each feature, with its peak memory."""
    from labtrio.benchmarks.speed import Timings, cases, measure

    if not (chosen := list(cases(only))):
        raise click.BadParameter(f"no case's name holds {only!r}", param_hint="--only")
    timings = []
    for case in chosen:
        click.echo(f"timing {case.name}", err=True)
        timings.append(measure(case))
    result = Timings(timings=timings)
    emit(result, as_json, result.page)
