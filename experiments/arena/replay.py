"""Running an episode's sheets and submission again, and comparing with its journal."""

import hashlib
from collections import Counter
from pathlib import Path

from labtrio.experiments.arena.journal import FILE, Journal
from labtrio.experiments.arena.referee import Referee
from labtrio.experiments.arena.worlds import is_own
from labtrio.experiments.environment import TOLERANCE
from labtrio.experiments.json_values import first_difference
from labtrio.experiments.replay.result import Replay
from labtrio.schema.errors import LabtrioError


def journals_under(folder: Path) -> list[Path]:
    """In an episode's own folder, an agent's, or the arena's."""
    return [file for depth in range(3) for file in sorted(folder.glob("*/" * depth + FILE))]


def replay_episodes(files: list[Path], run_lab: bool = False) -> Replay:
    """The agent is not asked again. A user's own lab is code from outside, and runs only with `run_lab`."""
    rerun, digest = Counter[str](), hashlib.sha256()
    for file in files:
        journal = Journal.read(file)
        if is_own(journal.world) and not run_lab:
            raise LabtrioError(f"{file} was played on {journal.world}; give --run-lab to let that code run")
        if difference := _difference(journal):
            return Replay(matches=False, mode="stepwise", first_difference=f"{file}: {difference}")
        digest.update(journal.model_dump_json().encode())
        rerun.update({"lab day": len(journal.days), "score": int(bool(journal.score))})
    return Replay(
        matches=True, mode="stepwise", events=rerun.total(), digest=digest.hexdigest(), rerun=+rerun
    )


def replayed(journal: Journal) -> Referee:
    """A new referee that has been through the same moves."""
    referee = Referee(journal.world, journal.seed)
    for day in journal.days:
        referee.answer("run", day.sheet)
    if journal.score and journal.score.lost:
        referee.forfeit(journal.score.lost)
    elif journal.score:
        referee.answer("submit", journal.settings, [claim.model_dump() for claim in journal.claims])
    return referee


def _difference(journal: Journal) -> str | None:
    try:
        referee = replayed(journal)
    except LabtrioError as error:
        return str(error)
    # The debrief is left out: where a factor is idle, rounding picks its best setting.
    old, new = (each.model_dump(mode="json", exclude={"debrief"}) for each in (journal, referee.journal))
    return first_difference(old, new, TOLERANCE)
