"""What skills advise and what the arbiter rules."""

from typing import Literal

from labtrio.schema.base import Frozen

Priority = Literal["safety", "knowledge", "method", "cleaning"]
"""From the top: safety, knowledge of the experiment, statistical method, routine cleaning."""

PURSUE, LEAVE_OPEN = "pursue", "leave open"
"""The actions on a question."""


class Subject(Frozen):
    kind: Literal["row", "range", "method", "question"]
    name: str


class Advice(Frozen):
    """Actions on a row are `keep`, `exclude`, `impute` and `query`, which asks a person.

    A queried row is held out meanwhile, unless the query has only the priority of routine cleaning.
    """

    subject: Subject
    action: str
    priority: Priority
    reason: str
    source: str


class Ruling(Frozen):
    subject: Subject
    action: str
    why: str
    upheld: tuple[Advice, ...]
    overruled: tuple[Advice, ...] = ()
    needs_review: bool = False

    @property
    def advice(self) -> tuple[Advice, ...]:
        return (*self.upheld, *self.overruled)
