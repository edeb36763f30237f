"""`labtrio skills`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from labtrio.commands._models import models_option
from labtrio.commands._shared import emit, json_option, print_result


@click.group("skills")
def command() -> None:
    """List, find, run, check and export the skills."""


@command.command("list")
@click.option("--role", type=click.Choice(["researcher", "critic", "executor"]), help="Only this role's.")
@click.option("--domain", help="Only this domain's.")
@json_option
def list_(role: str | None, domain: str | None, as_json: bool) -> None:
    """Every skill, with what it does."""
    from labtrio.experiments.library.catalogue import listing

    found = listing(role, domain)
    emit(found, as_json, found.page)


@command.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """One skill's guide, inputs and outputs."""
    from labtrio.experiments.library.catalogue import details
    from labtrio.skills import load_skill

    found = details(load_skill(name))
    emit(found, as_json, found.page)


@command.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--top", type=click.IntRange(1), default=3, show_default=True, help="How many at most.")
@json_option
def find(words: tuple[str, ...], top: int, as_json: bool) -> None:
    """The skills that fit a request in words, best first."""
    from labtrio.experiments.library.catalogue import Listing
    from labtrio.experiments.library.finding import find_skills

    found = Listing.of(find_skills(" ".join(words), top))
    emit(found, as_json, found.page)


@command.command()
@click.argument("name")
@click.argument("inputs", required=False)
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="One input; repeat for a list.")
@models_option
@json_option
def run(name: str, inputs: str | None, pairs: tuple[str, ...], as_json: bool) -> None:
    """Run a skill and print its result as JSON. INPUTS is JSON, a JSON file, or - for standard input."""
    from labtrio.agents.models import configured
    from labtrio.experiments.library.running import run_skill, typed_inputs
    from labtrio.skills import load_skill

    with redirect_stdout(sys.stderr):
        skill, models = load_skill(name), configured()
        result = run_skill(skill, typed_inputs(skill, inputs, pairs), models)
    print_result(result.model_dump_json(indent=2))
    if models and models.spent.calls:
        click.echo(f"Model {models.spent}", err=True)


@command.command()
@click.argument("names", nargs=-1)
@json_option
def check(names: tuple[str, ...], as_json: bool) -> None:
    """Run the skills' examples, and compare each SKILL.md with its code."""
    from labtrio.experiments.library.checking import check_skills

    checked = check_skills(names)
    emit(checked, as_json, checked.page)
    sys.exit(1 if checked.problems else 0)


@command.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@json_option
def export(folder: Path, names: tuple[str, ...], as_json: bool) -> None:
    """Write Agent Skills folders, an index and function-calling schemas."""
    from labtrio.experiments.library.exporting import export_skills

    exported = export_skills(folder, names)
    emit(exported, as_json, exported.page)


@command.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
def usage(folders: tuple[Path, ...], as_json: bool) -> None:
    """Count the calls and failures in the journals under FOLDERS."""
    from labtrio.experiments.library.usage import skill_usage

    uses = skill_usage(folders or [Path()])
    emit(uses, as_json, uses.page)
