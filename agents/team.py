"""The three agents as an AutoGen team. No other module knows how AutoGen runs them."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, get_args

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.conditions import ExternalTermination, FunctionalTermination
from autogen_agentchat.messages import BaseChatMessage, StructuredMessage
from autogen_agentchat.teams import SelectorGroupChat
from autogen_core import CancellationToken

from labtrio.agents.desk import Desk
from labtrio.agents.turns import next_step, take_turn
from labtrio.schema.base import Frozen
from labtrio.schema.messages import Failure, Message, Role


class Letter(Frozen):
    message: Message


Post = StructuredMessage[Letter]


class Member(BaseChatAgent):
    """Keeps nothing between turns: what it knows is on the desk."""

    def __init__(self, role: Role, desk: Desk) -> None:
        super().__init__(role, f"labtrio's {role}")
        self.role, self.desk = role, desk
        self.error: Exception | None = None

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return (Post,)

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        try:
            reply = take_turn(self.desk)
        except Exception as error:  # AutoGen would flatten it to text and log pages of tracebacks
            self.error, reply = error, Failure(reason=str(error))
        self.desk.say(reply)
        return Response(chat_message=Post(content=Letter(message=reply), source=self.name))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        """There is nothing to forget."""


def confer(desk: Desk) -> None:
    """Let the team answer the desk's last message, until it has to wait for the lab or a person."""
    if not next_step(desk.state):
        return
    members = [Member(role, desk) for role in get_args(Role)]
    interrupted = ExternalTermination()

    def speaker(_: Any) -> str:
        step = next_step(desk.state)
        assert step
        return step.role

    async def talk() -> None:
        team = SelectorGroupChat(
            list(members),
            model_client=None,  # type: ignore[arg-type]  # unused while the selector always names a speaker
            selector_func=speaker,
            termination_condition=interrupted | FunctionalTermination(lambda _: not next_step(desk.state)),
            custom_message_types=[Post],
        )
        await team.run(task=Post(content=Letter(message=desk.state.last), source=desk.state.last.sender))

    # A thread of its own works inside a notebook's running loop, and leaves this one free to hear Ctrl-C.
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(copy_context().run, asyncio.run, talk()).result()
        except KeyboardInterrupt:
            interrupted.set()
            raise
    for member in members:
        if member.error:
            raise member.error
