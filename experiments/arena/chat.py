"""An episode as a prompt and two tools, for a language model. MCP, AutoGen and Inspect all use these."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from labtrio.experiments.arena.episode import Episode

RULES = (
    "A run is an object with a value for every factor. Results have a row for each reading. End with one "
    "submission: the best settings, and a claim for each factor, as in "
    '{"factor": NAME, "shape": SHAPE}. The shape is rises, falls, peaks, dips or none; a category rises if '
    'its last level gives more than its first. For two factors that interact, add {"factor": NAME, "other": '
    'NAME, "shape": SHAPE}, where interacts says that the response gains more along one when the other is '
    "high, and offsets that it gains less. Wrong claims and missing ones both count against you."
)
REMINDER = "You have not submitted yet. Run more batches, or call submit."
MOST_TURNS = 60  # several times the batches of any budget, so that only a model that is stuck meets it


def prompt(episode: Episode) -> str:
    brief = episode.brief
    parts = [brief.goal, f"The factors are {json.dumps(brief.factors, ensure_ascii=False)}."]
    if brief.constraints:
        parts.append(f"Every setting has to meet {json.dumps(brief.constraints, ensure_ascii=False)}.")
    if brief.positions:
        parts.append(f"Runs fill {', '.join(brief.positions)} in turn, unless you give each a position.")
    if brief.history is not None:
        parts.append(f"The lab's earlier runs were:\n{brief.history.to_csv(index=False).strip()}")
    return "\n\n".join([*parts, RULES])


def tools(episode: Episode) -> list[Callable[..., Awaitable[str]]]:
    """Plain functions, from whose annotations and docstrings a framework makes its own tools."""

    async def run_batch(runs: list[dict[str, float | str]]) -> str:
        """Run one batch in the order given, and return its readings as CSV.

        Args:
            runs: One object for each run, with a value for every factor.
        """
        return f"{episode.run(runs).to_csv(index=False)}Runs left: {episode.left}"

    async def submit(settings: dict[str, float | str], claims: list[dict[str, str]]) -> str:
        """End the episode with the best settings and your claims.

        Args:
            settings: The best value of every factor.
            claims: Objects with factor and shape, and with other for an interaction.
        """
        episode.submit(settings, claims)
        return "Submitted."

    return [run_batch, submit]


def autogen_entrant(make_agent: Callable[[list[Any]], Any]) -> Callable[[Episode], Awaitable[None]]:
    """An agent for the arena, from a function that builds an AutoGen agent or team around the given tools."""

    async def autogen(episode: Episode) -> None:
        agent, task = make_agent(tools(episode)), prompt(episode)
        for _ in range(MOST_TURNS):
            await agent.run(task=task)
            if episode.score:
                return
            task = REMINDER

    return autogen
