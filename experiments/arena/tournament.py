"""Many agents on many worlds, on every core or on a cluster, resuming where they stopped."""

import hashlib
import os
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from labtrio.experiments.arena.entrants import BUILT_IN, Agent, agent_name
from labtrio.experiments.arena.journal import Journal
from labtrio.experiments.arena.page import SHOWN, arena_page
from labtrio.experiments.arena.referee import Referee
from labtrio.experiments.arena.seats import Seat, play_in_thread
from labtrio.experiments.arena.standings import Standings
from labtrio.experiments.arena.worlds import Worlds, is_own, load_world, world_digest, world_names
from labtrio.experiments.parallel import map_jobs, stored
from labtrio.schema.errors import LabtrioError
from labtrio.simulators.registry import source_digest

TIMEOUT, LONGEST_TIMEOUT = 60.0, 1e6  # seconds
REPORT = "arena.html"
_FLOORS = ("agents", "arbitration", "domain", "experiments", "schema", "simulators", "skills", "stats")

Entrant = str | Agent


def run_arena(
    agents: Entrant | Sequence[Entrant],
    worlds: Worlds = "0..99",
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    *,
    timeout: float = TIMEOUT,
    shown: int = SHOWN,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Standings:
    """Play each agent on each world, and compare the others with the first.

    An agent is a built-in name, `"FILE.py:function"`, or a function itself, which plays in this process and
    does not resume. It loses an episode if it makes no move for `timeout` seconds. The folder `out` gets
    the journals and `arena.html`, on which `shown` episodes of each agent open.
    """
    if not 0 < timeout <= LONGEST_TIMEOUT:
        raise LabtrioError(f"timeout = {timeout:g} should be above 0 and at most {LONGEST_TIMEOUT:g} seconds")
    entrants = _labelled(agents)
    names, folder = world_names(worlds), Path(out) if out else None
    for name in filter(is_own, names):
        load_world(name)  # so that a broken one stops everything now
    store = folder / "episodes.sqlite" if folder else None
    played: dict[str, list[Journal]] = {}
    resumed = 0
    for label, agent in entrants.items():
        if callable(agent):
            played[label] = [_play_here(agent, name, seed, timeout) for name in names]
            continue
        jobs = _jobs(agent, names, seed, timeout)
        resumed += stored(_play, jobs, store)
        with closing(_seats):
            done = map_jobs(_play, jobs, label=label, store=store, workers=workers, scheduler=scheduler)
        played[label] = [Journal.model_validate(each) for each in done]
    standings = Standings.of(played)
    if folder:
        _save_journals(played, folder)
        arena_page(standings, played, shown).save(folder / REPORT)
    return standings.but(resumed=resumed, report=str(folder / REPORT) if folder else None)


def _jobs(agent: str, worlds: Sequence[str], seed: int, timeout: float) -> list[dict[str, Any]]:
    """A stored episode stands for this very agent, in this very world, under this very code."""
    code = None if agent in BUILT_IN else source_digest(agent, Path())
    shared = {"agent": agent, "code": code, "labtrio": _own_code(), "seed": seed, "timeout": timeout}
    return [shared | {"world": name, "lab": world_digest(name)} for name in worlds]


def _save_journals(played: Mapping[str, Sequence[Journal]], folder: Path) -> None:
    for label, journals in played.items():
        for journal in journals:
            journal.save(folder / _file_name(label) / episode_folder(journal.world, journal.seed))


def episode_folder(world: str, seed: int) -> str:
    """Two of a user's worlds may have one name in different folders."""
    where = f"-{hashlib.sha256(world.encode()).hexdigest()[:6]}" if is_own(world) else ""
    return f"world-{_file_name(Path(world).name)}{where}-seed-{seed}"


def _file_name(label: str) -> str:
    return re.sub(r"[^\w-]+", "-", label).strip("-")[-100:]


def _labelled(agents: Entrant | Sequence[Entrant]) -> dict[str, Entrant]:
    labelled: dict[str, Entrant] = {}
    for agent in [agents] if isinstance(agents, str) or callable(agents) else agents:
        label = str(getattr(agent, "__name__", type(agent).__name__) if callable(agent) else agent)
        if _file_name(label) in map(_file_name, labelled):
            label += f" ({len(labelled) + 1})"
        labelled[label] = agent if callable(agent) else agent_name(str(agent))
    if not labelled:
        raise LabtrioError("give at least one agent")
    return labelled


@cache
def _own_code() -> str:
    digest = hashlib.sha256()
    for floor in _FLOORS:
        files = Path(import_module(f"labtrio.{floor}").__path__[0]).rglob("*")
        for file in sorted(each for each in files if each.suffix in (".py", ".toml")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _play_here(agent: Agent, world: str, seed: int, timeout: float) -> Journal:
    referee = Referee(world, seed)
    play_in_thread(agent, referee, timeout)
    return referee.journal


class _Seats(threading.local):
    """Each worker keeps its agent's process for the next episode, since starting one takes a second."""

    seat: Seat | None = None
    taken_by: object = None

    def of(self, agent: str, code: str | None) -> Seat:
        if not (self.seat and self.seat.alive and self.taken_by == (agent, code)):
            self.close()
            self.seat, self.taken_by = Seat(agent), (agent, code)
        return self.seat

    def close(self) -> None:
        if self.seat:
            self.seat.close()
        self.seat = None


_seats = _Seats()


def _play(job: dict[str, Any]) -> dict[str, Any]:
    referee = Referee(job["world"], job["seed"])
    _seats.of(job["agent"], job["code"]).play(referee, job["timeout"])
    return referee.journal.model_dump(mode="json")
