"""`labtrio convert`."""

from typing import Any

import click

from labtrio.commands._shared import emit, json_option, overwrite_option, read_file, table_options
from labtrio.formats.page import Page


@click.command("convert")
@click.argument("file")
@click.argument("out")
@overwrite_option
@table_options
@json_option
def command(file: str, out: str, overwrite: bool, as_json: bool, **options: Any) -> None:
    """Write the table in FILE as clean CSV, TSV or xlsx."""
    from labtrio.skills import load_skill

    result = load_skill("convert").execute(
        {"table": read_file(file, options), "out": out, "overwrite": overwrite}
    )
    emit(
        result,
        as_json,
        lambda: Page(f"Wrote {result.rows:,} rows of {len(result.columns)} columns to {out}", []),
    )
