"""Options and output that several commands share."""

from __future__ import annotations

import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, TextIO

import click

if TYPE_CHECKING:
    import pandas as pd
    from pydantic import BaseModel

    from labtrio.formats.page import Page

Command = Callable[..., Any]


class FolderGroup(click.Group):
    """A group whose commands are the modules of a package."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(import_module(self.package).__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{self.package}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(click.Context(command, ctx, name, resilient_parsing=True), rest)
        return name, command, rest


def _refuse_repeats(context: click.Context, args: list[str]) -> None:
    """Given an option of one value twice, click would keep the last and drop the other without a word."""
    command = context.command
    _, rest, seen = command.make_parser(context).parse_args(list(args))
    for option in seen:
        single = isinstance(option, click.Option) and not (option.multiple or option.is_flag or option.count)
        if single and seen.count(option) > 1:
            raise click.UsageError(f"{option.opts[0]} takes one value, and was given more than once", context)
    if isinstance(command, click.Group) and rest and (inner := command.get_command(context, rest[0])):
        _refuse_repeats(click.Context(inner, context, rest[0], resilient_parsing=True), rest[1:])


@contextmanager
def _stdout_set_aside() -> Iterator[TextIO]:
    """Whatever a user's simulator or skill prints, or a program that it starts, goes to standard error."""
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as kept:
        os.dup2(2, 1)
        try:
            yield kept
        finally:
            sys.stdout.flush()
            os.dup2(kept.fileno(), 1)


def _keep_stdout(context: click.Context, _: click.Parameter, as_json: bool) -> bool:
    if as_json:
        context.meta["stdout"] = context.with_resource(_stdout_set_aside())
    return as_json


def print_result(text: str) -> None:
    click.echo(text, click.get_current_context().meta.get("stdout"))


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_keep_stdout, help="Print only the result, as JSON."
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace a file that is already there.")
report_option = click.option("--report", type=click.Path(dir_okay=False), help="Write an HTML page here.")


def role_options(command: Command) -> Command:
    """The columns' roles, passed on under the names that the skills use."""
    for option in (
        click.option("--transform", help="auto, log or none."),
        click.option("--censored", help="A column that is true where the truth lies above the result."),
        click.option("--frequency", help="The column of how many cases each row stands for."),
        click.option("--exposure", help="The column of time or area over which a count was made."),
        click.option("--trials", help="The column of attempts, where the response counts passes."),
        click.option("--grade", "grades", multiple=True, help="A grade; repeat from lowest to highest."),
        click.option("--kind", help="measurement, count, pass-fail or grade."),
        click.option(
            "--random", multiple=True, help="A grouping whose scatter is the question, as in a or a:b."
        ),
        click.option("--categorical", multiple=True, help="A number column to read as categories."),
        click.option(
            "--covariate", "covariates", multiple=True, help="A nuisance to fit as a straight line."
        ),
        click.option(
            "--unit", multiple=True, help="What several rows share; repeat for each, largest first."
        ),
        click.option("--nuisance", multiple=True, help="A block, day, operator or covariate."),
        click.option("--factor", "factors", multiple=True, help="A factor; repeat for each."),
    ):
        command = option(command)
    return command


def power_options(command: Command) -> Command:
    """What power needs to know of a response that is not a plain measurement."""
    for option in (
        click.option("--above", type=float, help="Results over this will be known only by the limit."),
        click.option("--below", type=float, help="Results under this will be known only by the limit."),
        click.option(
            "--baseline",
            type=float,
            multiple=True,
            callback=lambda _, __, values: values[0] if len(values) == 1 else values,
            help="The mean without the effect; or repeat it for each grade's share.",
        ),
    ):
        command = option(command)
    return command


def table_options(command: Command) -> Command:
    """What settles an ambiguous file. `read_file` takes them out of the command's options."""
    for option in (
        click.option(
            "--long", multiple=True, metavar="FIRST..LAST", help="Stack these columns of a wide table."
        ),
        click.option("--header", type=int, metavar="LINE", help="The line of the column names; 0 for none."),
        click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="The order in 01/02/2024."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        click.option("--encoding", help="Such as cp1252 or gbk.  [default: detected]"),
        click.option("--sheet", help="A sheet's name, or a sheet's or table's number."),
    ):
        command = option(command)
    return command


def read_file(file: str, options: dict[str, Any]) -> pd.DataFrame:
    """Read a table by the `table_options`, and say on standard error what was skipped or assumed."""
    from labtrio.formats.page import printable
    from labtrio.formats.reading import Options, read_table

    table = read_table(file, **{name: options.pop(name) for name in Options.model_fields})
    for note in table.attrs["notes"]:
        click.echo(printable(note), err=True)
    return table


def parallel_options(command: Command) -> Command:
    """Where many jobs run, passed on under the names that `map_jobs` uses."""
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        click.option("--workers", type=click.IntRange(1), help="Processes to use.  [default: every core]"),
    ):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set, so that each default has one home: the skill's `Input`."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def emit(result: BaseModel, as_json: bool, page: Callable[[], Page]) -> None:
    """Print a result for a program or for a person."""
    if as_json:
        print_result(result.model_dump_json(indent=2))
    else:
        page().show()
