"""`labtrio assay`."""

from typing import Any

import click

from labtrio.commands._shared import emit, given, json_option, overwrite_option, report_option


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in values):
        raise click.BadParameter("write it as LABEL=KIND, as in DMSO=negative", param=option)
    return {label: kind for label, _, kind in (each.rpartition("=") for each in values)}


@click.command()
@click.argument("file")
@click.option("--layout", metavar="FILE", help="A plate map, as grids or as a list of wells.")
@click.option("--measure", help="The read, dye or target, where the export has several.")
@click.option("--reduce", help="slope, max, area or last, for a kinetic read.")
@click.option("--window", type=float, nargs=2, metavar="FROM TO", help="The seconds that count.")
@click.option("--scale", help="signal, quantity or percent.  [default: quantity if there are standards]")
@click.option(
    "--control", "controls", multiple=True, callback=_pairs, metavar="LABEL=KIND",
    help="A label that is a no-template, blank, negative, positive or standard control.",
)  # fmt: skip
@click.option("--quantity", help="The map's column of the standards' quantities.")
@click.option("--by", multiple=True, help="A column on which replicates agree; repeat for each.")
@click.option("--name", help="Of the column of results.  [default: result]")
@click.option("--out", type=click.Path(dir_okay=False), help="Write the results to this .csv or .xlsx file.")
@report_option
@overwrite_option
@click.option("--sheet", help="Read only this sheet, by name or number.")
@click.option("--encoding", help="Such as cp1252.  [default: detected]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--time-unit", type=click.Choice(["s", "min", "h", "d"]), help="For times that name no unit.")
@json_option
def command(
    file: str, out: str | None, report: str | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Results by well from an instrument's export FILE, with its controls judged."""
    from labtrio.formats.writing import write_table
    from labtrio.skills import load_skill
    from labtrio.skills.assay.page import page

    result = load_skill("assay").execute({"path": file} | given(options))
    if out:
        write_table(result.table, out, overwrite)
    if report:
        page(result).save(report)
    emit(result, as_json, lambda: page(result, out))
    raise click.exceptions.Exit(int(result.blocked))
