"""An episode's record: every sheet and reading, the submission and its score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from labtrio.experiments.arena.claims import Claim, Mark
from labtrio.experiments.arena.flaws import Flaw
from labtrio.formats.saving import save_files
from labtrio.schema.base import Frozen, Level
from labtrio.schema.errors import LabtrioError

FILE = "episode.json"


class Score(Frozen):
    """`regret` is 0 at the best setting and 1 at the worst. `right`, `wrong` and `missed` count `marks`.

    `flaws` has the codes of `biases`. `lost` says why an agent that never submitted lost the episode.
    """

    regret: float
    right: int
    wrong: int
    missed: int
    flaws: list[str]
    biases: list[Flaw]
    marks: list[Mark]
    runs: int
    lost: str | None = None

    @classmethod
    def of(cls, regret: float, marks: list[Mark], biases: Sequence[Flaw], runs: int) -> "Score":
        outcomes = [mark.outcome for mark in marks]
        return cls(
            regret=regret,
            right=outcomes.count("right"),
            wrong=outcomes.count("wrong"),
            missed=outcomes.count("missed"),
            flaws=sorted({flaw.code for flaw in biases}),
            biases=list(biases),
            marks=marks,
            runs=runs,
        )

    @property
    def errors(self) -> int:
        """The figure that agents are ranked by. A false answer is both wrong and missed."""
        return self.wrong + self.missed


class Day(Frozen):
    sheet: list[dict[str, Any]]
    results: list[dict[str, Any]]


class Debrief(Frozen):
    """What the agent could not see. `disturbance` is the drift, day, lot and edge in each run."""

    level: str
    features: list[str]
    response: str
    unit: str
    smallest_effect: float
    beliefs: list[Claim]
    best: dict[str, Level]
    points: list[list[float]]
    disturbance: list[float]


class Journal(Frozen):
    """Until the episode is over, it holds nothing of the truth."""

    format: Literal[1] = 1
    world: str
    seed: int
    days: list[Day] = []
    settings: dict[str, Level] | None = None
    claims: list[Claim] = []
    score: Score | None = None
    debrief: Debrief | None = None

    @property
    def final_score(self) -> Score:
        assert self.score
        return self.score

    def save(self, folder: Path) -> None:
        save_files({folder / FILE: self.model_dump_json().encode()}, overwrite=True)

    @classmethod
    def read(cls, file: Path) -> "Journal":
        try:
            return cls.model_validate_json(file.read_bytes())
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise LabtrioError(f"{file} is no episode's journal: {where} {problem['msg']}") from None
