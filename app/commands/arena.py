"""`labtrio arena`."""

from pathlib import Path
from typing import Any

import click

from labtrio.commands._shared import emit, given, json_option, parallel_options

_CRITIC_SEED, _CRITIC_REPEATS = 2, 4  # the studies that `bench critic` publishes


@click.command("arena")
@click.argument("agents", nargs=-1, required=True, metavar="AGENT...")
@click.option(
    "--worlds", help="A range, test, coating, pcr or FILE.py:Lab, with commas between.  [default: 0..99]"
)
@click.option("--seed", type=int, help="The seed of the noise in every world.  [default: 0]")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="runs/arena",
    show_default=True,
    help="Resumes from here.",
)
@click.option("--timeout", type=float, help="Seconds that an agent has for each move.  [default: 60]")
@click.option("--shown", type=click.IntRange(0), help="Episodes of each agent on the page.  [default: 200]")
@click.option(
    "--critic", is_flag=True, help="Each AGENT is a critic, to be scored on `bench critic`'s studies."
)
@parallel_options
@json_option
def command(agents: tuple[str, ...], out: Path, critic: bool, as_json: bool, **options: Any) -> None:
    """Test agents on experiments that can fool them.

    AGENT is FILE.py:function, or team, team-no-critic, factorial, ofat, optuna or random.
    """
    if critic:
        _score_critics(agents, out, as_json, given(options))
        return
    from labtrio.experiments.arena.tournament import run_arena

    standings = run_arena(agents, out=out, **given(options))
    emit(standings, as_json, standings.page)
    click.echo(f"\nEpisodes: {standings.report}", err=as_json)


def _score_critics(critics: tuple[str, ...], out: Path, as_json: bool, options: dict[str, Any]) -> None:
    from labtrio.benchmarks.critic import run_benchmark
    from labtrio.benchmarks.critic.page import page

    if unused := options.keys() & {"worlds", "timeout", "shown"}:
        raise click.UsageError(f"--{min(unused)} is for episodes, and a critic plays none")
    seed = options.pop("seed", _CRITIC_SEED)
    results = run_benchmark(seed, _CRITIC_REPEATS, ["detection"], critics=critics, **options)
    out.mkdir(parents=True, exist_ok=True)
    page(results, pictures=True).save(out / "critics.html")
    emit(results, as_json, lambda: page(results))
