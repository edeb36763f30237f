"""A journal kept in step with the state folded from it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from labtrio.agents.state import State
from labtrio.experiments.journal import Head, Journal, Pages
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import VERSION, Brief, Event, Input, Message, SkillCall

if TYPE_CHECKING:
    from labtrio.agents.team import Policies, Team

Listener = Callable[[Message], None]


class Record:
    """Only new events are read, so a late round costs no more than an early one."""

    def __init__(
        self, folder: Path, listener: Listener | None = None, policies: "Policies | None" = None
    ) -> None:
        self.journal, self.listener = Journal(folder), listener
        self._policies = policies or {}
        self.head = Head()
        self.origin = ""  # the digest of the first event, which tells this campaign from others
        self.messages: list[Message] = []
        self._state: State | None = None

    @property
    def state(self) -> State:
        """With whatever other processes have added."""
        with self.journal.reading() as pages:
            self._catch_up(pages)
        if not self._state:
            raise LabtrioError(
                f"the campaign in {self.journal.path.parent} was stopped before it began; start it again"
            )
        return self._state

    @property
    def begun(self) -> bool:
        """A start that was cut short leaves a journal with nothing in it."""
        if not self.journal.path.is_file():
            return False
        with self.journal.reading() as pages:
            return not pages.blank

    @property
    def brief(self) -> Brief:
        first = self.messages[0] if self.messages or self.state else None
        assert isinstance(first, Brief)
        return first

    def about(self, key: str) -> str | None:
        with self.journal.reading() as pages:
            return pages.about(key)

    def note(self, facts: Mapping[str, str]) -> None:
        """Keep facts that are no part of the digest. With nothing new, a read-only folder will do."""
        if any(self.about(key) != value for key, value in facts.items()):
            self.submit(lambda _: None, facts)

    def begin(self, brief: Brief, facts: Mapping[str, str]) -> bool:
        """Start the journal. False means that there is one already, which is left as it is."""
        with self.journal.writing() as pages:
            if not pages.blank and pages.about("workflow"):
                raise LabtrioError(f"{self.journal.path.parent} holds a workflow; choose another folder")
            if not pages.blank:
                return False
            events, state = self._team.confer(State.begin(brief), brief.but(version=VERSION))
            first = pages.append(Head(), events[:1])
            head = pages.append(first, events[1:])
            pages.note_all(facts)
        self.origin = first.digest
        self._keep(head, events, state)
        return True

    def submit(self, compose: Callable[[State], Input | None], facts: Mapping[str, str] = {}) -> list[Event]:
        """Add a message, the team's answer and any facts: all or none. `compose` sees the latest state."""
        state = self.state
        with self.journal.writing() as pages:
            self._catch_up(pages)
            state = self._state or state
            message = compose(state)
            pages.note_all(facts)
            if not message:
                return []
            events, state = self._team.confer(state, message.but(version=VERSION))
            head = pages.append(self.head, events)
        self._keep(head, events, state)
        return events

    @cached_property
    def _team(self) -> "Team":
        from labtrio.agents.team import Team  # reading a campaign does not need AutoGen

        return Team(self._policies)

    def _keep(self, head: Head, events: list[Event], state: State) -> None:
        said = [event for event in events if not isinstance(event, SkillCall)]
        self.head, self._state = head, state
        self.messages += said
        if self.listener:
            for message in said:
                self.listener(message)

    def _catch_up(self, pages: Pages) -> None:
        for entry in list(pages.since(self.head)):
            if entry.event and not isinstance(entry.event, SkillCall):
                self.messages.append(entry.event)
                if isinstance(entry.event, Brief):
                    self._state = State.begin(entry.event)
                elif self._state:
                    self._state = self._state.after(entry.event)
            elif self._state and entry.skill:
                self._state = self._state.having_used(entry.skill)
            self.head, self.origin = entry.head, self.origin or entry.head.digest
