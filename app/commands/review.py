"""`labtrio review`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from labtrio.commands._shared import (
    given,
    json_option,
    overwrite_option,
    power_options,
    print_result,
    read_file,
    report_option,
    role_options,
    table_options,
)
from labtrio.formats.page import Page


def _setting(text: str) -> tuple[str, str]:
    name, sign, value = text.rpartition("=")
    if not (name and sign and value):
        raise click.BadParameter(f"{text!r} should be written as FACTOR=VALUE")
    return name, value


def _settings(texts: Sequence[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for name, value in map(_setting, texts):
        if settings.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} takes one value, and was given {settings[name]} and {value}")
    return settings


def _controls(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    return _settings(texts)


def _claims(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[dict[str, Any]]:
    at = _settings([text for text in texts if "=" in text])
    return [*({"cause": text} for text in texts if "=" not in text), {"at": at}]


@click.command("review")
@click.argument("file")
@click.option("--response", help="The column of results. Leave it out for a plan.")
@role_options
@click.option("--order", help="The column of run order, dates or times.")
@click.option("--effect", type=float, help="The smallest difference that matters.")
@click.option("--sd", type=float, help="The noise SD within a unit, known beforehand.")
@click.option("--unit-sd", type=float, help="The noise SD between units.")
@power_options
@click.option("--model", help="main, interactions, full or quadratic.  [default: main]")
@click.option("--after-treatment", multiple=True, help="A column measured after treatment.")
@click.option("--hard-to-change", multiple=True, help="A factor that the plan sets once for each unit.")
@click.option("--observed", multiple=True, help="A factor that was observed, not assigned.")
@click.option(
    "--control", multiple=True, metavar="FACTOR=LEVEL", callback=_controls, help="A level that must be there."
)
@click.option(
    "--claim",
    "claims",
    multiple=True,
    metavar="FACTOR[=VALUE]",
    callback=_claims,
    help="A claimed cause, or a setting that a claim is about.",
)
@click.option("--fix", type=click.Path(dir_okay=False, path_type=Path), help="Write a repaired table here.")
@click.option("--closed", multiple=True, help="For --fix: a block that cannot be had again, such as a day.")
@click.option("--assigned", multiple=True, help="For --fix: a factor that subjects may be given anew.")
@click.option("--max-runs", type=int, help="For --fix: the most runs to add.")
@click.option("--seed", type=int, help="For --fix: the seed of the randomisation.  [default: 0]")
@overwrite_option
@table_options
@report_option
@json_option
def command(
    file: str, fix: Path | None, overwrite: bool, report: str | None, as_json: bool, **options: Any
) -> None:
    """Find what is wrong with a run sheet or a table of results. Exits with 1 if there is a blocker."""
    from labtrio.skills import load_skill
    from labtrio.skills.review.page import page

    table = read_file(file, options)
    wishes = given({name: options.pop(name) for name in ("closed", "assigned", "max_runs", "seed")})
    request = given(options) | {"table": table}
    review = load_skill("review").execute(request)
    result, repaired = review.model_dump(mode="json"), []
    if fix:
        from labtrio.formats.writing import write_table
        from labtrio.skills.repair.page import blocks

        repair = load_skill("repair").execute(request | wishes)
        write_table(repair.table, fix, overwrite)
        result["repair"] = repair.model_dump(mode="json", exclude={"table"})
        repaired = blocks(repair, str(fix))
    if report:
        from labtrio.skills.review.pictures import picture

        Page("Review", [*page(review, picture).blocks, *repaired]).save(report)
    if as_json:
        print_result(json.dumps(result, indent=2))
    else:
        Page("Review", [*page(review).blocks, *repaired]).show()
    raise click.exceptions.Exit(int(review.blocked))
