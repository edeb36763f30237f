"""`labtrio replay`."""

import sys
from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument
from labtrio.commands._shared import emit, json_option


@click.command("replay")
@folder_argument
@click.option(
    "--run-lab", is_flag=True, help="Also run the campaign's own simulator, which is code from outside."
)
@click.option("--stepwise", is_flag=True, help="Allow for rounding, as for a record from another machine.")
@json_option
def command(folder: Path, run_lab: bool, stepwise: bool, as_json: bool) -> None:
    """Check a campaign's or an episode's record, and rerun each step that this version can."""
    from labtrio.experiments.arena.replay import journals_under, replay_episodes
    from labtrio.experiments.journal import FILE
    from labtrio.experiments.replay import replay

    episodes = [] if (folder / FILE).exists() else journals_under(folder)
    result = replay_episodes(episodes, run_lab) if episodes else replay(folder, run_lab, stepwise)
    emit(result, as_json, result.page)
    sys.exit(0 if result.matches else 1)
