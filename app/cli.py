"""The `labtrio` command. Exit status: 0 done, 1 the check failed, 2 bad input."""

import gc
import os
import sys
import warnings
from io import TextIOWrapper
from typing import NoReturn, cast

import click

from labtrio.commands._shared import FolderGroup
from labtrio.formats.page import printable
from labtrio.schema.errors import LabtrioError, Rejected
from labtrio.schema.words import one_line


@click.group(cls=FolderGroup, package="labtrio.commands")
@click.version_option(package_name="labtrio")
def cli() -> None:
    """Plan, check and analyse experiments with a researcher, a critic and an executor."""


def main() -> None:
    # Skills use one BLAS thread; saying so before numpy loads saves starting the others.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # at the usual 700, sweeping what the imports make takes a sixth of a command
    for stream in (sys.stdout, sys.stderr):  # names may be in any script, whatever the locale
        cast(TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"labtrio: {printable(str(message))}\n"
    try:
        sys.exit(cli(prog_name="labtrio", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        advice = f" (see `{error.ctx.command_path} --help`)" if error.ctx else ""
        _fail(f"{one_line(error.format_message()).rstrip('.')}{advice}")
    except click.Abort:
        _fail("stopped; what was recorded before stands", 1)
    except (LabtrioError, OSError) as error:
        _fail(str(error), 1 if isinstance(error, Rejected) else 2)
    except MemoryError:
        _fail("there is not enough memory for this; what was recorded before stands")


def _fail(message: str, status: int = 2) -> NoReturn:
    click.echo(f"labtrio: {printable(message)}", err=True)
    sys.exit(status)
