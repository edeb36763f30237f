"""`labtrio workflow`."""

import sys
from pathlib import Path

import click

from labtrio.commands._models import models_option
from labtrio.commands._shared import emit, json_option


@click.command("workflow")
@click.argument("file")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="One input; repeat for a list.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: under runs/]")
@click.option("--check", is_flag=True, help="Only validate it, and show its inputs and steps.")
@click.option(
    "--propose", "request", metavar="WORDS", help="Have a model write FILE, and ask before running it."
)
@models_option
@json_option
def command(
    file: str, pairs: tuple[str, ...], out: Path | None, check: bool, request: str | None, as_json: bool
) -> None:
    """Run a chain of skills, or resume it.

    FILE is a TOML file, or a shipped workflow such as analysis.
    """
    from labtrio.experiments.library.running import loose_inputs
    from labtrio.experiments.workflows.engine import default_folder, run_workflow
    from labtrio.experiments.workflows.file import load_workflow
    from labtrio.experiments.workflows.validation import ordered

    inputs = loose_inputs(pairs)
    if request:
        from labtrio.experiments.workflows.proposal import propose

        proposal = propose(request, Path(file), inputs)
        emit(proposal, as_json, proposal.page)
        if as_json or check or not (sys.stdin.isatty() and click.confirm("Run it?", err=True)):
            click.echo(f"Nothing was run. To approve it: labtrio workflow {file}", err=True)
            return
    if check:
        workflow, _ = load_workflow(file)
        valid = workflow.but(steps=ordered(workflow))
        emit(valid, as_json, lambda: valid.page(f"{file} is valid"))
        return
    outcome = run_workflow(file, out or default_folder(file, inputs), inputs)
    emit(outcome, as_json, outcome.page)
    sys.exit(0 if outcome.ok else 1)
