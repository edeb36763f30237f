"""What was seen at the bench besides the results, and the surprises that the team follows up."""

from typing import Literal

from labtrio.schema.base import Frozen, Level
from labtrio.schema.hypotheses import Outcome
from labtrio.schema.rules import Condition
from labtrio.schema.words import joined, numbered


class Sighting(Frozen):
    """Something noticed in these runs. `column` says where: in the note, another column, or a trace."""

    column: str
    what: str
    runs: tuple[int, ...]
    source: Literal["note", "mishap", "label", "trace"] = "note"

    @property
    def name(self) -> str:
        if self.source == "trace":
            return f"{self.what} in the {self.column} trace"
        return f'{self.column} "{self.what}"' if self.source == "label" else f'"{self.what}"'

    def __str__(self) -> str:
        own, earlier = [run for run in self.runs if run > 0], [-run for run in self.runs if run < 0]
        places = [numbered(noun, each) for noun, each in (("run", own), ("earlier run", earlier)) if each]
        return f"{self.name} in {joined(places)}"


class Anomaly(Frozen):
    """A pattern that chance does not explain, with the conjecture that it led to.

    A `sign` goes with a setting, `where`. A `change` is a factor whose effect differs with one `label` of a
    recorded column, or from some batch on. `columns` names that column and then the factor. `outcome` and
    `test` speak only of the batches after `since`, which had no part in suggesting it.
    """

    id: str
    kind: Literal["sign", "change"]
    statement: str
    columns: list[str]
    conjecture: str
    since: int
    outcome: Outcome = "inconclusive"
    test: str = ""
    label: Level
    where: Condition | None = None
    first_evidence: float = 0.0  # a change's log Bayes factor when it was first stated
    rivals: tuple[str, ...] = ()  # other columns that divide the runs in the same way
    recorded: bool = True  # whether the first column is one that the lab records

    def __str__(self) -> str:
        return f"{self.statement} {self.conjecture} {self.test}".strip()


class FollowUp(Frozen):
    """A run that the next batch should hold, with the reason. `serves` is an anomaly's id, or a few words."""

    settings: dict[str, Level]
    serves: str
    why: str
