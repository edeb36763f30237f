"""The three roles as an AutoGen group chat, which carries their letters and decides who speaks."""

import asyncio
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, get_args

from autogen_agentchat.base import ChatAgent
from autogen_agentchat.conditions import ExternalTermination, FunctionalTermination
from autogen_agentchat.teams import SelectorGroupChat

from labtrio.agents.members import Letter, Member, Post, events_in
from labtrio.agents.models import configured
from labtrio.agents.policy import Policy
from labtrio.agents.state import State
from labtrio.agents.turns import DUTIES, next_task
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.messages import Event, Input, Role

Policies = Mapping[str, Policy | ChatAgent]
MAX_TURNS = 40  # the rules need at most about 15, so more means a critic that is never satisfied


class Team:
    """`policies` gives a user's own for any of the roles."""

    def __init__(self, policies: Policies) -> None:
        for role, policy in policies.items():
            if role not in get_args(Role):
                raise LabtrioError(f"policies: {unknown('role', role, get_args(Role))}")
            if not isinstance(policy, ChatAgent) and not callable(getattr(policy, "decide", None)):
                raise LabtrioError(
                    f"policies: the {role}'s needs a method decide(turn), or to be an AutoGen agent"
                )
        self._policies = dict(policies)
        self._run = asyncio.run
        if any(isinstance(policy, ChatAgent) for policy in policies.values()):
            # Such an agent's client keeps its connections in the event loop that opened them.
            loop = asyncio.new_event_loop()
            weakref.finalize(self, loop.close)
            self._run = loop.run_until_complete  # type: ignore[assignment]

    def confer(self, state: State, message: Input) -> tuple[list[Event], State]:
        """The message with all that the team says to it before it has to wait, and the state after that."""
        chair, counsel = _Chair(state), configured()
        if not next_task(after := state.after(message)):
            return [message], after
        members = [Member(role, state, self._policies.get(role), counsel) for role in get_args(Role)]
        interrupted = ExternalTermination()

        async def talk() -> Sequence[object]:
            chat = SelectorGroupChat(
                list(members),
                model_client=None,  # type: ignore[arg-type]  # unused while the chair always names a speaker
                selector_func=chair.next_speaker,
                termination_condition=interrupted | FunctionalTermination(chair.closes_after),
                max_turns=MAX_TURNS,
                custom_message_types=[Post],
            )
            opening = Post(content=Letter.model_construct(events=(message,)), source=message.sender)
            return (await chat.run(task=opening)).messages

        # A thread of its own works inside a notebook's running loop, and leaves this one free to hear Ctrl-C.
        with ThreadPoolExecutor(1) as thread:
            try:
                transcript = thread.submit(copy_context().run, self._run, talk()).result()
            except KeyboardInterrupt:
                interrupted.set()
                raise
        for member in members:
            if member.error:
                raise member.error
        if next_task(chair.state):
            raise LabtrioError(
                f"the team did not agree in {MAX_TURNS} turns. The last word was: {chair.state.last}"
            )
        return events_in(transcript), chair.state


class _Chair:
    """Follows the chat, to say who is due and when it is over."""

    def __init__(self, state: State) -> None:
        self.state = state

    def closes_after(self, new_messages: Sequence[object]) -> bool:
        self.state = self.state.after_all(events_in(new_messages))
        return not next_task(self.state)

    def next_speaker(self, _: Any) -> str:
        task = next_task(self.state)
        assert task
        return DUTIES[task].role
