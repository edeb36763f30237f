"""The arena as tools: for practice on any world, or as a test on worlds that the agent cannot choose."""

from itertools import count
from pathlib import Path
from typing import Any

from pydantic import Field

from labtrio.experiments.arena import chat
from labtrio.experiments.arena.brief import Brief
from labtrio.experiments.arena.claims import Claim
from labtrio.experiments.arena.episode import Episode
from labtrio.experiments.arena.journal import FILE, Journal, Score
from labtrio.experiments.arena.page import arena_page
from labtrio.experiments.arena.referee import Referee
from labtrio.experiments.arena.replay import replayed
from labtrio.experiments.arena.standings import Standings
from labtrio.experiments.arena.tournament import REPORT, episode_folder
from labtrio.experiments.arena.worlds import is_own, world_name
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.tools import Tool
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen, Level, Typed
from labtrio.schema.errors import LabtrioError

FOLDER, AGENT = "arena", "mcp"  # journals go to arena/mcp


class Choice(Typed):
    world: int | str = Field(0, description="A number from 0, coating or pcr.")
    seed: int = 0


class Next(Typed):
    """It takes nothing."""


class Sheet(Typed):
    runs: Table = Field(description="Rows with a value for every factor, in run order.")


class Submission(Typed):
    settings: dict[str, Level] = Field(description="The best value of every factor.")
    claims: list[Claim] = []


class Started(Frozen):
    """`results` has the readings so far, if the episode was begun before. No `brief` means all are done."""

    brief: Brief | None = None
    rules: str = ""
    results: list[dict[str, Any]] = []
    episodes_left: int = 0


class Readings(Frozen):
    results: Table
    runs_left: int


class _Table:
    """Holds the episode in play."""

    def __init__(self, fence: Fence) -> None:
        self._fence = fence
        self._referee: Referee | None = None

    def tools(self, start: Any) -> list[Tool]:
        moves = (start, self.arena_run, self.arena_submit)
        return [Tool.of(move, self._fence, "adds", whole=True) for move in moves]

    def arena_run(self, request: Sheet) -> Readings:
        """Run one batch of the arena episode, in the order given."""
        referee, episode = self._in_play()
        results = episode.run(request.runs)
        return Readings(results=results, runs_left=episode.brief.budget - referee.done)

    def arena_submit(self, request: Submission) -> Score:
        """End the arena episode with the best settings and claims, and get the score."""
        return self._in_play()[1].submit(request.settings, request.claims)

    def _in_play(self) -> tuple[Referee, Episode]:
        if not self._referee:
            raise LabtrioError("no episode is in play; call arena_start")
        return self._referee, Episode._through(self._referee.answer)

    def _started(self, referee: Referee, episodes_left: int = 0) -> Started:
        self._referee = referee
        results = [row for day in referee.journal.days for row in day.results]
        return Started(
            brief=self._in_play()[1].brief, rules=chat.RULES, results=results, episodes_left=episodes_left
        )

    def _folder(self, name: str) -> Path:
        return Path(self._fence.path(Path(FOLDER, AGENT, name)))


class _Practice(_Table):
    def arena_start(self, request: Choice) -> Started:
        """Start an arena episode: a simulated study that can fool you, scored against its truth."""
        if is_own(world := world_name(request.world)):
            raise LabtrioError(
                f"world {request.world!r} is code in a file, which only a person's command may run"
            )
        name = episode_folder(world, request.seed)
        folders = (self._folder(f"{name}-try-{attempt}") for attempt in count(1))
        return self._started(
            Referee(world, request.seed, next(each for each in folders if not each.exists()))
        )


class _Test(_Table):
    """Each world is played once. A server that is started again goes on from its journals."""

    def __init__(self, fence: Fence, worlds: list[str], seed: int) -> None:
        super().__init__(fence)
        self._worlds, self._seed = worlds, seed
        self._finished: list[Journal] = []

    def arena_start(self, request: Next) -> Started:
        """Start the next episode, or see the one in play again. Repeat until it gives no brief."""
        self._collect()
        if not (left := self._worlds[len(self._finished) :]):
            return Started()
        folder = self._folder(episode_folder(left[0], self._seed))
        if (folder / FILE).exists():
            referee = replayed(Journal.read(folder / FILE).but(world=left[0]))
            referee.folder = folder
        else:
            referee = Referee(left[0], self._seed, folder)
        return self._started(referee, len(left) - 1)

    def arena_submit(self, request: Submission) -> Score:
        """End the arena episode with the best settings and claims, and get the score."""
        score = super().arena_submit(request)
        self._collect()
        played = {AGENT: self._finished}
        arena_page(Standings.of(played), played).save(self._fence.path(Path(FOLDER, REPORT)))
        return score

    def _collect(self) -> None:
        for world in self._worlds[len(self._finished) :]:
            file = self._folder(episode_folder(world, self._seed)) / FILE
            if not (file.exists() and (journal := Journal.read(file)).score):
                break
            self._finished.append(journal)


def practice_tools(fence: Fence) -> list[Tool]:
    table = _Practice(fence)
    return table.tools(table.arena_start)


def examining_tools(fence: Fence, worlds: list[str], seed: int) -> list[Tool]:
    table = _Test(fence, worlds, seed)
    return table.tools(table.arena_start)
