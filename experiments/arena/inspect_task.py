"""The arena as a task for Inspect: `inspect eval labtrio/arena --model MODEL`."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from labtrio.experiments.arena import chat
from labtrio.experiments.arena.episode import Episode
from labtrio.experiments.arena.journal import Journal
from labtrio.experiments.arena.referee import Referee
from labtrio.experiments.arena.replay import replayed
from labtrio.experiments.arena.worlds import world_names
from labtrio.schema.errors import LabtrioError, missing_extra

with missing_extra("inspect"):
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageUser
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.tool import ToolDef, ToolError

_JOURNAL = "labtrio journal"  # its key in a sample's store, and so in Inspect's log
_FIGURES = ("errors", "regret", "right", "wrong", "missed")


@task
def arena(worlds: str | int | list[str | int] = "test", seed: int = 0) -> Task:
    """Each epoch after the first takes the next seed."""
    samples = [Sample("The brief follows.", id=name) for name in world_names(worlds)]
    return Task(
        dataset=samples,
        setup=open_episode(seed),
        solver=until_submitted(),
        scorer=against_truth(),
        message_limit=3 * chat.MOST_TURNS,
    )


@solver
def open_episode(seed: int) -> Solver:
    """Gives the prompt and the tools, to this task's own solver or to any that replaces it."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        referee = Referee(state.sample_id, seed + state.epoch - 1)
        episode = Episode._through(referee.answer)

        def keep_journal() -> None:
            state.store.set(_JOURNAL, referee.journal.model_dump(mode="json"))

        keep_journal()
        state.user_prompt.text = chat.prompt(episode)
        state.tools = [_as_tool(each, keep_journal).as_tool() for each in chat.tools(episode)]
        return state

    return solve


def _as_tool(function: Callable[..., Awaitable[str]], after: Callable[[], None]) -> ToolDef:
    @wraps(function)
    async def call(*arguments: Any, **named: Any) -> str:
        try:
            return await function(*arguments, **named)
        except LabtrioError as error:  # any other kind would end the sample, and not reach the model
            raise ToolError(str(error)) from None
        finally:
            after()

    return ToolDef(call, name=function.__name__, parallel=False)


@solver
def until_submitted() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        while not state.completed and not state.store.get(_JOURNAL)["score"]:
            if state.messages[-1].role == "assistant":
                state.messages.append(ChatMessageUser(content=chat.REMINDER))
            state = await generate(state, tool_calls="single")
        return state

    return solve


@scorer(metrics={"*": [mean(), stderr()]})
def against_truth() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        referee = replayed(Journal.model_validate(state.store.get(_JOURNAL)))
        referee.forfeit("it ended without submitting")
        final = referee.journal.final_score
        figures = {name: getattr(final, name) for name in _FIGURES}
        return Score(
            value=figures | {"flawed": int(bool(final.flaws)), "lost": int(bool(final.lost))},
            explanation="; ".join(filter(None, [final.lost, *map(str, final.biases)])),
            metadata=final.model_dump(mode="json"),
        )

    return score
