"""Reruns one agent's turn, with the recorded answers of its skills and its language model."""

from collections import deque
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from labtrio.agents.desk import Desk
from labtrio.agents.models.recorded import Recorded
from labtrio.agents.policy import Turn, built_in_policy
from labtrio.agents.state import State
from labtrio.agents.turns import next_task
from labtrio.experiments.json_values import first_difference
from labtrio.experiments.replay.calls import why_not_callable
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import VERSION, Event, Message, SkillCall
from labtrio.skills import Skill, library


class Step(NamedTuple):
    """An event, with its number in the journal."""

    number: int
    event: Event

    def __str__(self) -> str:
        event = self.event
        if isinstance(event, SkillCall):
            return f"event {self.number}, the {event.role}'s call of {event.skill}"
        return f"event {self.number}, the {event.sender}'s {event.kind}"


class Differs(Exception):
    """Not a `LabtrioError`, which an agent might take for a skill's refusal and carry on."""

    def __init__(self, step: Step, how: str) -> None:
        super().__init__(f"{step}: {how}")


class Unreadable(Exception):
    """The turn used a skill that has changed too much since for the agent to be given its old answer."""


def rerun_turn(state: State, steps: list[Step], tolerance: float) -> None:
    """Raise `Differs` unless the agent asks its skills the same and says the same."""
    calls = [step.event for step in steps if isinstance(step.event, SkillCall)]
    for call in calls:
        if why_not_callable(call) and call.skill not in library():
            raise Unreadable(f"which used {call.skill}")
    if not next_task(state):
        raise Differs(steps[-1], "the team had nothing to say here")
    desk = _RecordedDesk(state, steps, tolerance)
    try:
        turn = Turn(desk)
        desk.say(built_in_policy(desk).decide(turn))
    except (LabtrioError, LookupError) as error:
        raise Differs(steps[-1], f"the turn now fails: {error}") from None


class _RecordedDesk(Desk):
    """Holds all that an agent does against the record, as it does it."""

    def __init__(self, state: State, steps: list[Step], tolerance: float) -> None:
        super().__init__(state, Recorded(step.event for step in steps))
        self._left, self._tolerance = deque(steps), tolerance

    def say(self, message: Message, version: str = VERSION) -> None:
        super().say(message, version)
        said, step = self.events[-1], self._left.popleft()
        if said.kind != step.event.kind:
            raise Differs(step, f"in its place the {self.role} now gives its {said.kind}")
        self._compare(step, step.event.model_dump(mode="json"), said.model_dump(mode="json"))

    def _execute(self, skill: Skill, request: BaseModel, call: SkillCall) -> Any:
        step = self._left.popleft()
        recorded = step.event
        if not isinstance(recorded, SkillCall) or (recorded.role, recorded.skill) != (call.role, call.skill):
            raise Differs(step, f"the record lacks the {self.role}'s call of {skill.name} before it")
        same_version = recorded.version == skill.version
        if not same_version and recorded.inputs.keys() != call.inputs.keys():
            raise Unreadable(f"which used version {recorded.version} of {skill.name}")
        self._compare(step, {"inputs": recorded.inputs}, {"inputs": call.inputs})
        if recorded.output is None:
            raise LabtrioError(recorded.error)
        try:
            return skill.output.model_validate(recorded.output)
        except ValidationError:
            if same_version:
                raise Differs(step, "its answer has not the form that this skill gives") from None
            raise Unreadable(f"which used version {recorded.version} of {skill.name}") from None

    def _compare(self, step: Step, recorded: Any, now: Any) -> None:
        if difference := first_difference(recorded, now, self._tolerance):
            raise Differs(step, difference)
