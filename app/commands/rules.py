"""`labtrio rules`."""

from pathlib import Path

import click

from labtrio.commands._campaigns import notebook_option, reason_option
from labtrio.commands._shared import emit, json_option

file_option = click.option(
    "--file", type=click.Path(dir_okay=False, path_type=Path), default="rules.toml", show_default=True
)


@click.group("rules")
def command() -> None:
    """Learn rules from the notebook, and approve or retire them."""


@command.command()
@notebook_option
@file_option
@json_option
def distill(notebook: Path, file: Path, as_json: bool) -> None:
    """Propose rules from recurring anomalies and corrections."""
    from labtrio.experiments.notebook import Notebook
    from labtrio.experiments.rulebook import propose
    from labtrio.skills import load_skill

    new = propose(load_skill("distill").execute({"cases": Notebook(notebook).cases()}).rules, file)
    emit(new, as_json, new.page)


@command.command("list")
@click.argument("name", default="rules.toml")
@json_option
def list_rules(name: str, as_json: bool) -> None:
    """Show a file's rules, or a profile's.

    The profiles are coating, pcr, biomedical and algorithm.
    """
    from labtrio.experiments.rulebook import read_rules

    book = read_rules(name)
    emit(book, as_json, book.page)


@command.command()
@click.argument("profile")
@file_option
@json_option
def copy(profile: str, file: Path, as_json: bool) -> None:
    """Copy a starter profile to a file of your own."""
    from labtrio.experiments.rulebook import copy_profile

    book = copy_profile(profile, file)
    emit(book, as_json, book.page)


def _decision(verb: str, status: str, about: str) -> None:
    @command.command(verb, help=about)
    @click.argument("rule")
    @reason_option
    @file_option
    @json_option
    def decision(rule: str, reason: str, file: Path, as_json: bool) -> None:
        from labtrio.experiments.rulebook import decide

        book = decide(file, rule, status, reason)
        emit(book, as_json, book.page)


_decision("approve", "approved", "Let a rule take effect.")
_decision("retire", "retired", "Stop a rule for good.")
