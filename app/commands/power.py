"""`labtrio power`."""

from typing import Any

import click

from labtrio.commands._shared import (
    emit,
    given,
    json_option,
    power_options,
    read_file,
    report_option,
    role_options,
    table_options,
)


@click.command("power")
@click.argument("file")
@role_options
@click.option(
    "--effect", type=float, help="The change in the mean from a factor's lowest value to its highest."
)
@click.option("--sd", type=float, help="The noise within a unit.")
@click.option("--unit-sd", type=float, help="The noise between units.  [default: the same as --sd]")
@click.option("--response", help="Pilot results, from which to estimate an sd not given.")
@power_options
@click.option("--alpha", type=float, help="The false-positive rate.  [default: 0.05]")
@click.option("--target", type=float, help="The power that counts as enough.  [default: 0.8]")
@click.option("--model", help="main, interactions, full or quadratic.  [default: main]")
@click.option("--simulations", type=int, help="For each term, where there is no formula.  [default: 1000]")
@click.option("--seed", type=int, help="For the simulations.  [default: 0]")
@table_options
@report_option
@json_option
def command(file: str, report: str | None, as_json: bool, **options: Any) -> None:
    """The chance that the runs in FILE detect an effect."""
    from labtrio.skills import load_skill
    from labtrio.skills.power.page import page

    table = read_file(file, options)
    result = load_skill("power").execute({"table": table, **given(options)})
    if report:
        page(result, with_picture=True).save(report)
    emit(result, as_json, lambda: page(result))
