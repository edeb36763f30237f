"""`labtrio design`."""

from pathlib import Path
from typing import Any

import click

from labtrio.commands._shared import emit, given, json_option, overwrite_option


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--strategy", help="auto, full, fractional, orthogonal, plackett-burman, central-composite, "
              "box-behnken, d-optimal, i-optimal, definitive-screening, latin-square, crossover, "
              "strip-plot or incomplete-blocks.")  # fmt: skip
@click.option("--model", help="main, interactions, quadratic or full.")
@click.option("--runs", type=int, help="Rows in all, with replicates and centre points.")
@click.option("--resolution", type=int, help="The least that a fraction may have.")
@click.option("--blocks", type=int, help="How many days or plates; by default, as the file's batch needs.")
@click.option("--block-size", type=int, help="For incomplete blocks; by default the file's batch.")
@click.option("--replicates", type=int, help="How often the design is run.")
@click.option("--center-points", type=int, help="In all, shared among the blocks.")
@click.option("--whole-plots", type=int, help="How often hard-to-change factors can be set.")
@click.option("--rotatable", is_flag=True, help="Shrink a central composite's cube inside its star.")
@click.option("--existing", type=click.Path(dir_okay=False), help="Runs already made, to add to.")
@click.option("--block-column", help="The column with the existing runs' blocks, if not 'block'.")
@click.option("--seed", type=int)
@click.option(
    "--out", type=click.Path(dir_okay=False), help="Write the run sheet to this .csv or .xlsx file."
)
@overwrite_option
@json_option
def command(file: str, out: str | None, overwrite: bool, as_json: bool, **options: Any) -> None:
    """A randomised run sheet for the factors of a campaign FILE, laid out as its [bench] says."""
    from labtrio.experiments.file_design import design_for, for_the_bench
    from labtrio.formats.toml_file import read_toml
    from labtrio.formats.writing import write_table
    from labtrio.schema.spec import Spec
    from labtrio.skills.design.page import page

    spec = read_toml(file, Spec)
    result = design_for(spec, Path(file).parent, given(options))
    if spec.bench.needs_layout or spec.bench.amount_columns:
        result = for_the_bench(spec, result, options["seed"] or 0, Path(out) if out else None, overwrite)
    elif out:
        write_table(result.table.reindex(columns=[*result.table.columns, *spec.measured]), out, overwrite)
    emit(result, as_json, lambda: page(result))
