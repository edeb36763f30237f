"""`labtrio analyze`."""

from typing import Any

import click

from labtrio.commands._shared import (
    emit,
    given,
    json_option,
    read_file,
    report_option,
    role_options,
    table_options,
)


@click.command("analyze")
@click.argument("file")
@click.option("--response", required=True, multiple=True, help="The column of results; repeat for several.")
@role_options
@click.option("--model", help="auto, main, interactions, full, quadratic or dose-response.  [default: auto]")
@click.option("--method", help="auto, classical, measured, welch, huber, logistic or counts.")
@click.option("--control", help="Compare each level with this one, not every pair.")
@click.option("--adjust", help="Allow for many terms by holm or fdr, or none.")
@click.option("--smallest-effect", type=float, help="An effect below this is called tiny.")
@click.option("--margin", type=float, help="A difference that would not matter, to test for equivalence.")
@click.option("--part", help="In a gauge study, the random grouping that is measured.")
@table_options
@report_option
@json_option
def command(file: str, response: tuple[str, ...], report: str | None, as_json: bool, **options: Any) -> None:
    """Test each factor and estimate its effect."""
    from labtrio.schema.base import validated
    from labtrio.skills import load_skill
    from labtrio.skills.analyze import Input
    from labtrio.skills.analyze.page import page

    table = read_file(file, options)
    responses = response[0] if len(response) == 1 else list(response)
    request = validated(Input, {"table": table, "response": responses, **given(options)})
    result = load_skill("analyze").execute(request)
    if report:
        from labtrio.skills.analyze.pictures import pictures

        page(result, pictures(request, result)).save(report)
    emit(result, as_json, lambda: page(result))
