"""What an agent works with during a turn: the state, its role's skills, and the record."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel

from labtrio.agents.state import State
from labtrio.schema.base import ModelT, validated
from labtrio.schema.consultation import Counsel, Question
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import VERSION, Event, Message, Role, Said, SkillCall
from labtrio.schema.packed import BY_DIGEST
from labtrio.skills import Skill, load_skill

Request = TypeVar("Request", bound=BaseModel)
Answer = TypeVar("Answer", bound=BaseModel)


class Desk:
    """`events` gathers what the turn adds to the journal."""

    def __init__(self, state: State, counsel: Counsel | None = None) -> None:
        self.state, self.counsel = state, counsel
        self.role: Role = "researcher"
        self.events: list[Event] = []

    def say(self, message: Message, version: str = VERSION) -> None:
        if isinstance(message, Said):
            message = message.but(version=version)
        self.events.append(message)
        self.state = self.state.after(message)

    def consult(self, question: Question[ModelT]) -> ModelT | None:
        """The reply of this role's model. None means that the rules take over; the record says why."""
        assert self.counsel
        self.say(result := self.counsel.consult(self.role, question, self.state.spent))
        return None if result.reply is None else validated(question.reply, result.reply)

    def barred(self, skill: Skill) -> str | None:
        about = skill.card.metadata
        if self.role not in about.roles.split():
            return f"the {self.role} may not use {skill.name}; it is for: {about.roles}"
        missing = [each.name for each in skill.prerequisites if each.name not in self.state.skills_used]
        return f"{skill.name} can only be used after {' and '.join(missing)}" if missing else None

    def call(self, run: Callable[[Request], Answer], request: Request) -> Answer:
        """Call a built-in skill's `run`, so that the type checker sees both ends, and record the call."""
        answer: Answer = self._recorded(load_skill(run.__module__.rpartition(".")[2]), request)
        return answer

    def use(self, name: str, **offered: Any) -> Any:
        """Call a skill that is known only by its name, on those of the `offered` fields that it declares."""
        skill = load_skill(name)
        self._refuse_if_barred(skill)
        declared = {key: value for key, value in offered.items() if key in skill.input.model_fields}
        return self._recorded(skill, validated(skill.input, declared))

    def _refuse_if_barred(self, skill: Skill) -> None:
        if reason := self.barred(skill):
            raise LabtrioError(reason)

    def _recorded(self, skill: Skill, request: BaseModel) -> Any:
        self._refuse_if_barred(skill)
        inputs = request.model_dump(mode="json", context=BY_DIGEST)
        call = SkillCall.model_construct(
            role=self.role, skill=skill.name, version=skill.version, inputs=inputs
        )
        self.state = self.state.having_used(skill.name)
        return self._execute(skill, request, call)

    def _execute(self, skill: Skill, request: BaseModel, call: SkillCall) -> Any:
        try:
            output = skill.execute(request)
        except LabtrioError as error:
            self.events.append(call.but(error=str(error)))
            raise
        self.events.append(call.but(output=output.model_dump(mode="json")))
        return output
