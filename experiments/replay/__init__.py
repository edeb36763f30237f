"""Checks a campaign's record, and names the first event that differs.

Two questions are answered apart. Whether the record is whole, and its simulated readings follow from its
seed, is asked of every journal. Whether the code would decide the same again is asked of each skill call and
each agent's turn whose recorded version is the one installed.
"""

from pathlib import Path

from labtrio.experiments.environment import TOLERANCE, environment
from labtrio.experiments.journal import Damaged, Head, Journal
from labtrio.experiments.places import place
from labtrio.experiments.replay.result import Replay
from labtrio.experiments.replay.walk import Walk
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import Lab
from labtrio.schema.messages import Brief
from labtrio.simulators.registry import is_builtin, load_lab


def replay(folder: Path, run_lab: bool = False, stepwise: bool = False) -> Replay:
    """A user's own simulator is code from outside, so it runs only with `run_lab`.

    `stepwise` allows the tolerance that a record from another machine gets.
    """
    try:
        with Journal(folder).reading() as pages:
            entries = list(pages.since(Head(), calls=True))
            if not entries:
                raise LabtrioError(f"the campaign in {folder} was stopped before it began")
            environments = pages.environments()
            lab_folder = place(folder, pages.about("lab folder"))
    except Damaged as error:
        return Replay(matches=False, whole=False, mode="exact", first_difference=str(error))
    events = [entry.event for entry in entries if entry.event]
    if not isinstance(brief := events[0], Brief):
        raise LabtrioError(f"{folder} holds no campaign; a workflow is not replayed")

    lab, notes = _lab(brief.spec.lab, lab_folder, run_lab)
    elsewhere = _differences_from_here(environments)
    if elsewhere:
        notes.append(f"This was recorded with another {', '.join(elsewhere)}.")
    tolerance = TOLERANCE if stepwise or elsewhere else 0.0
    if tolerance:
        notes.append(f"Numbers were compared to a relative tolerance of {tolerance:g}.")

    walk = Walk(brief, lab, tolerance)
    difference = walk.through(events)
    return Replay(
        matches=not difference,
        mode="stepwise" if tolerance else "exact",
        events=len(events),
        digest=entries[-1].head.digest,
        first_difference=difference,
        rerun=walk.rerun,
        not_rerun=walk.not_rerun,
        notes=notes,
    )


def _lab(name: str | None, folder: Path, run_lab: bool) -> tuple[Lab | None, list[str]]:
    """The simulator to run again, if any, and what to say about it."""
    if not name:
        return None, []
    if is_builtin(name):
        return load_lab(name, folder), []
    if run_lab:
        return load_lab(name, folder), [f"The simulator {name} was run from {folder}."]
    return None, [f"--run-lab would run the code of {name} again."]


def _differences_from_here(environments: list[dict[str, str]]) -> list[str]:
    here = environment()
    return sorted({key for there in environments for key in here if there.get(key) != here[key]})
