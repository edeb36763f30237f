"""Runs a campaign again from its seed and record, and names the first event that differs."""

import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

from labtrio.agents.models.recorded import Recorded
from labtrio.agents.state import State
from labtrio.experiments.environment import environment
from labtrio.experiments.journal import Damaged, Head, Journal
from labtrio.experiments.json_values import first_difference
from labtrio.experiments.library.paths import map_paths
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.record import Record
from labtrio.experiments.simulation import simulate
from labtrio.formats.page import Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import Lab
from labtrio.schema.messages import Brief, Event, Input, Results, SkillCall
from labtrio.simulators.registry import is_builtin, load_lab
from labtrio.skills import load_skill

TOLERANCE = 1e-4


class Replay(Frozen):
    """`exact` runs the campaign anew; `stepwise` checks each skill call and batch from its own inputs."""

    matches: bool
    mode: Literal["exact", "stepwise"]
    events: int = 0
    digest: str = ""
    first_difference: str | None = None
    notes: list[str] = []

    def page(self) -> Page:
        title = f"The replay matches: {self.events} events, digest {self.digest}."
        return Page(
            title if self.matches else f"The replay differs: {self.first_difference}",
            [*map(Text, self.notes)],
        )


def replay(folder: Path, run_lab: bool = False, stepwise: bool = False) -> Replay:
    """A user's own simulator is code from outside, so it runs only with `run_lab`."""
    try:
        with Journal(folder).reading() as pages:
            entries = list(pages.since(Head(), calls=True))
            if not entries:
                raise LabtrioError(f"the campaign in {folder} was stopped before it began")
            environments, lab_folder = pages.environments(), Path(pages.about("lab folder") or folder)
    except Damaged as error:
        return Replay(matches=False, mode="exact", first_difference=str(error))
    events = [entry.event for entry in entries if entry.event]
    notes, lab, name = [], None, events[0].spec.lab if isinstance(events[0], Brief) else None
    if name and (run_lab or is_builtin(name)):
        lab = load_lab(name, lab_folder)
    elif name:
        notes.append(
            f"The readings were taken from the record; --run-lab would run the code of {name} again."
        )
    changed = sorted(
        {key for old in environments for key, value in environment().items() if old.get(key) != value}
    )
    if changed:
        notes.append(
            f"This was recorded with another {', '.join(changed)}, "
            "where one flipped tie would change every later run."
        )
    if stepwise := stepwise or bool(changed):
        notes.append(
            f"Each step was checked from its recorded inputs, to a relative tolerance of {TOLERANCE:g}."
        )
    difference = (_stepwise if stepwise else _exact)(events, lab)
    return Replay(
        matches=not difference,
        mode="stepwise" if stepwise else "exact",
        events=len(events),
        digest=entries[-1].head.digest,
        first_difference=difference,
        notes=notes,
    )


def _exact(events: Sequence[Event], lab: Lab | None) -> str | None:
    starts = [index for index, event in enumerate(events) if isinstance(event, Input)]
    with tempfile.TemporaryDirectory() as scratch:
        record = Record(Path(scratch))
        for start, end in zip(starts, [*starts[1:], len(events)], strict=True):
            record.counsel = partial(Recorded, events[start:end])
            try:
                again = _submit(record, events[start], lab)
            except LabtrioError as error:
                return f"the answer to {_named(start, events[start])} now fails: {error}"
            for index, (old, new) in enumerate(zip_longest(events[start:end], again), start):
                if not old or not new:
                    return f"{_named(index, old or new)} is only in the {'record' if old else 'replay'}"
                if found := first_difference(old.model_dump(mode="json"), new.model_dump(mode="json"), 0):
                    return f"{_named(index, old)}: {found.removeprefix('output.')}"
    return None


def _submit(record: Record, message: Event, lab: Lab | None) -> list[Event]:
    assert isinstance(message, Input)
    if isinstance(message, Brief):
        return record.begin(message, {})
    if lab and isinstance(message, Results) and message.simulated:
        return record.submit(lambda state: simulate(lab, state))
    return record.submit(lambda _: message)


def _stepwise(events: Sequence[Event], lab: Lab | None) -> str | None:
    assert isinstance(events[0], Brief)
    state = State.begin(events[0])
    for index, event in enumerate(events[1:], 1):
        old = new = None
        if isinstance(event, SkillCall):
            old = event.output or "an error"
            try:
                new = _called_again(event)
            except LabtrioError:
                new = "an error"
        else:
            if lab and isinstance(event, Results) and event.simulated:
                old, new = event.model_dump(mode="json"), simulate(lab, state).model_dump(mode="json")
            state = state.after(event)
        if found := first_difference(old, new, TOLERANCE):
            return f"{_named(index, event)}: {found}"
    return None


def _called_again(call: SkillCall) -> Any:
    """No campaign's own call names a file or an address, and someone else's journal must not get to."""
    skill = load_skill(call.skill)
    names_files = map_paths(call.inputs, Shape.of(skill.input_schema), lambda path: "") != call.inputs
    if names_files or skill.card.metadata.domain == "literature":
        return "a call that reaches outside the record, which was not made"
    return skill.execute(call.inputs).model_dump(mode="json")


def _named(index: int, event: Event) -> str:
    what = (
        f"{event.role}'s call of {event.skill}"
        if isinstance(event, SkillCall)
        else f"{event.sender}'s {event.kind}"
    )
    return f"event {index + 1}, the {what}"
