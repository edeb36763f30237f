"""`labtrio plate`."""

from typing import Any

import click

from labtrio.commands._shared import emit, given, json_option, overwrite_option


@click.command()
@click.argument("file")
@click.option("--layout", metavar="FILE", help="A plate map, as grids or as a list of wells.")
@click.option("--out", type=click.Path(dir_okay=False), help="Write the readings to this .csv or .xlsx file.")
@overwrite_option
@click.option("--sheet", help="Read only this sheet, by name or number.")
@click.option("--encoding", help="Such as cp1252.  [default: detected]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--time-unit", type=click.Choice(["s", "min", "h", "d"]), help="For times that name no unit.")
@click.option("--wells", type=int, help="The plate's size, if its wells are only numbered.")
@json_option
def command(file: str, out: str | None, overwrite: bool, as_json: bool, **options: Any) -> None:
    """The readings in a plate reader's or qPCR instrument's export FILE."""
    from labtrio.formats.writing import write_table
    from labtrio.skills import load_skill
    from labtrio.skills.plate.page import page

    result = load_skill("plate").execute({"path": file} | given(options))
    if out:
        write_table(result.table, out, overwrite)
    emit(result, as_json, lambda: page(result, out))
