"""A role as an AutoGen agent. It knows only what it has been sent, and decides by its policy."""

import json
from collections.abc import Sequence

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import ChatAgent, Response
from autogen_agentchat.messages import BaseChatMessage, StructuredMessage, TextMessage
from autogen_core import CancellationToken
from pydantic import BaseModel, Field

from labtrio.agents.conduct import breach
from labtrio.agents.desk import Desk
from labtrio.agents.policy import Policy, Turn, built_in_policy
from labtrio.agents.state import State
from labtrio.schema.base import Frozen, validated
from labtrio.schema.consultation import Counsel
from labtrio.schema.errors import LabtrioError, described
from labtrio.schema.messages import Event, Failure, Reply, Role, SkillCall

ACCEPT = "ACCEPT"
"""What a user's AutoGen agent answers to make the rules' draft its own."""
_TRIES = 3  # a language model that has twice been told what is wrong seldom mends it later


class Letter(Frozen):
    """One turn: its skill calls and rulings, and last the reply."""

    # AutoGen would write each letter out some twenty times for its own log, which takes a third of the time.
    events: tuple[Event, ...] = Field(exclude=True, repr=False)


Post = StructuredMessage[Letter]


def events_in(messages: Sequence[object]) -> list[Event]:
    letters = (each.content for each in messages if isinstance(each, StructuredMessage))
    return [event for letter in letters for event in letter.events]


class Member(BaseChatAgent):
    """`policy` is a user's own object or AutoGen agent; without one, the built-in policy decides."""

    def __init__(
        self, role: Role, state: State, policy: Policy | ChatAgent | None, counsel: Counsel | None
    ) -> None:
        super().__init__(role, f"labtrio's {role}")
        self._state, self._policy, self._counsel = state, policy, counsel
        self.error: Exception | None = None

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return (Post,)

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        news = events_in(messages)
        desk = Desk(self._state.after_all(news), self._counsel)
        try:
            await self._take(Turn(desk), news, cancellation_token)
        except Exception as error:  # AutoGen would flatten it to text and log pages of tracebacks
            self.error = error
            desk.say(Failure(reason=str(error)))
        self._state = desk.state
        letter = Letter.model_construct(events=tuple(desk.events))
        return Response(chat_message=Post(content=letter, source=self.name))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        """A member lives for one exchange, so there is nothing to forget."""

    async def _take(self, turn: Turn, news: list[Event], cancellation: CancellationToken) -> None:
        if self._policy is None:
            turn.desk.say(built_in_policy(turn.desk).decide(turn))
            return
        if turn.task == "analyse":
            turn.by_rules  # noqa: B018  (the arbiter rules on safety and on rows, whoever analyses)
        name = self._policy.name if isinstance(self._policy, ChatAgent) else type(self._policy).__name__
        try:
            if isinstance(self._policy, ChatAgent):
                reply = await _from_agent(self._policy, turn, news, cancellation)
            else:
                reply = _checked(turn, self._policy.decide(turn))
        except Exception as error:  # a user's code can raise anything
            reason = str(error) if isinstance(error, LabtrioError) else described(error)
            raise LabtrioError(f"the {turn.role}'s policy {name} failed to {turn.task}: {reason}") from error
        turn.desk.say(reply, version=f"policy {name}")


def _checked(turn: Turn, answer: object) -> Reply:
    """Validated anew, as `but` checks nothing and the journal has to read it back."""
    if isinstance(answer, turn.reply_type):
        answer = validated(turn.reply_type, answer.model_dump(warnings=False))
    if problem := breach(turn, answer):
        raise LabtrioError(problem)
    assert isinstance(answer, Reply)
    return answer


async def _from_agent(
    agent: ChatAgent, turn: Turn, news: list[Event], cancellation: CancellationToken
) -> Reply:
    """It hears what was said and sees the rules' draft. A reply that fails goes back with the reason."""
    said = [
        TextMessage(content=str(each), source=each.sender) for each in news if not isinstance(each, SkillCall)
    ]
    request = (
        f"You are the {turn.role}, and your task is: {turn.task}. Answer {ACCEPT} to send the draft below, "
        f"or answer with your own {turn.reply_type.__name__} as JSON of the same form.\n"
        + turn.by_rules.model_dump_json(exclude={"version"})
    )
    for _ in range(_TRIES):
        response = await agent.on_messages(
            [*said, TextMessage(content=request, source="labtrio")], cancellation
        )
        try:
            return _checked(turn, _as_reply(turn, getattr(response.chat_message, "content", None)))
        except LabtrioError as error:
            said, request, problem = [], f"That was refused: {error}. Answer again.", error
    raise problem


def _as_reply(turn: Turn, content: object) -> object:
    if isinstance(content, BaseModel):
        return validated(turn.reply_type, content.model_dump())
    if not isinstance(content, str):
        return content
    if content.strip(" .\n").upper() == ACCEPT:
        return turn.by_rules
    try:
        return validated(turn.reply_type, json.loads(content))
    except ValueError:
        raise LabtrioError(f"the answer is neither {ACCEPT} nor JSON") from None
