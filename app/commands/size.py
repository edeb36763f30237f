"""`labtrio size`."""

from typing import Any

import click

from labtrio.commands._shared import emit, given, json_option


@click.command("size")
@click.option("--effect", type=float, help="The difference between two means.")
@click.option("--sd", type=float, help="The noise within a group, or within a unit if paired.")
@click.option("--groups", type=int, help="With more than two, the rest lie midway.  [default: 2]")
@click.option("--paired", is_flag=True, help="Each unit gets every treatment.")
@click.option("--margin", type=float, help="To show equivalence within this, not a difference.")
@click.option("--proportions", type=float, nargs=2, help="Two chances of a pass to tell apart.")
@click.option("--rates", type=float, nargs=2, help="Two mean counts to tell apart.")
@click.option("--power", type=float, help="The power that counts as enough.  [default: 0.8]")
@click.option("--alpha", type=float, help="The false-positive rate.  [default: 0.05]")
@json_option
def command(as_json: bool, **options: Any) -> None:
    """How many runs each group needs."""
    from labtrio.formats.page import Page, Text
    from labtrio.skills import load_skill

    result = load_skill("size").execute(given(options))
    emit(result, as_json, lambda: Page("Sample size", [Text(result.answer)]))
