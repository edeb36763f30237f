"""`labtrio allocate`."""

from typing import Any

import click

from labtrio.commands._shared import (
    emit,
    given,
    json_option,
    overwrite_option,
    read_file,
    report_option,
    table_options,
)


def _batches(_: click.Context, __: click.Parameter, text: str | None) -> str | list[str] | None:
    return text.strip(",").split(",") if text and "," in text else text


@click.command()
@click.argument("file")
@click.option("--batches", callback=_batches, help="How many, or what each can take, as in 40,40,20.")
@click.option("--batch-size", type=int, help="The most samples that any batch can take.")
@click.option(
    "--balance", multiple=True, help="A trait; repeat for each.  [default: all but names and notes]"
)
@click.option("--categorical", multiple=True, help="A number column to read as categories.")
@click.option("--together", multiple=True, help="A column, such as subject, whose samples share a batch.")
@click.option("--plate", type=int, metavar="WELLS", help="Each batch is a plate of 96 or 384 wells.")
@click.option("--reserved", multiple=True, help="Wells to keep free: H12, A1:H1, row A, column 12 or rim.")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--out", type=click.Path(dir_okay=False), help="Write the samples to this .csv or .xlsx file.")
@overwrite_option
@table_options
@report_option
@json_option
def command(
    file: str, out: str | None, overwrite: bool, report: str | None, as_json: bool, **options: Any
) -> None:
    """Deal the samples in FILE to batches, plates and wells, so that no trait goes with the batch."""
    from labtrio.formats.page import Page, Text
    from labtrio.formats.reading import Options, as_written
    from labtrio.formats.writing import write_table
    from labtrio.skills import load_skill
    from labtrio.skills.allocate.page import page

    reading = Options(**given({name: options[name] for name in Options.model_fields}))
    table = read_file(file, options)
    result = load_skill("allocate").execute(given(options) | {"table": table})
    if out:
        own = {} if out.lower().endswith(".xlsx") else as_written(file, table, reading)
        kept = {name: cells for name, cells in own.items() if name not in ("batch", "well")}
        write_table(result.table.assign(**kept), out, overwrite)
    if report:
        page(result, pictures=True).save(report)
    shown, where = page(result), f"Wrote {out}." if out else "--out FILE writes each sample's batch."
    emit(result, as_json, lambda: Page(shown.title, [*shown.blocks, Text(where, "small")]))
