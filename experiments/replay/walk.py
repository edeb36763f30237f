"""Goes through a record from its first event, and reruns each step that the installed code can."""

from collections import Counter
from collections.abc import Iterator, Sequence

from labtrio.agents.provenance import Provenance
from labtrio.agents.state import State
from labtrio.agents.turns import DUTIES, next_task
from labtrio.experiments.replay.calls import call_difference, why_not_callable
from labtrio.experiments.replay.turns import Differs, Step, Unreadable, rerun_turn
from labtrio.experiments.simulation import readings_difference
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import Lab
from labtrio.schema.messages import VERSION, Brief, Event, Input, Reply, Results, Said, SkillCall


class Walk:
    """Each step starts from the recorded state before it, so one that cannot be rerun holds up no other."""

    def __init__(self, brief: Brief, lab: Lab | None, tolerance: float) -> None:
        self.state, self.lab, self.tolerance = State.begin(brief), lab, tolerance
        self.rerun, self.not_rerun = Counter[str](), Counter[str]()
        self._provenance = Provenance()

    def through(self, events: Sequence[Event]) -> str | None:
        """The first difference, if there is one."""
        try:
            for steps in _turns(events):
                self._check(steps)
                self._fold(steps)
            self._check_that_no_turn_is_missing(Step(len(events), events[-1]))
        except Differs as difference:
            return str(difference)
        return None

    def _check(self, steps: list[Step]) -> None:
        last = steps[-1]
        if isinstance(last.event, Input):
            self._check_input(last)
        elif isinstance(last.event, Reply):
            for step in steps:
                self._check_call(step)
            self._check_turn(steps, last.event)
        else:
            raise Differs(last, "it belongs to a turn that has no end")

    def _check_input(self, step: Step) -> None:
        if step.number > 1:
            self._check_that_no_turn_is_missing(step)
        if not (isinstance(step.event, Results) and step.event.simulated):
            return
        if not self.lab:
            self.not_rerun["batches of the campaign's own simulator"] += 1
            return
        if difference := readings_difference(self.lab, self.state, step.event, self.tolerance):
            raise Differs(step, difference)
        self.rerun["simulated batch"] += 1

    def _check_that_no_turn_is_missing(self, step: Step) -> None:
        last = self.state.last
        if isinstance(last, Said) and last.version == VERSION and (due := next_task(self.state)):
            raise Differs(step, f"the record lacks a turn of the {DUTIES[due].role}'s here")

    def _check_call(self, step: Step) -> None:
        if not isinstance(call := step.event, SkillCall):
            return
        self._provenance.add(call)
        if reason := why_not_callable(call):
            self.not_rerun[f"calls of {call.skill}, {reason}"] += 1
            return
        if difference := call_difference(call, self.state.tables, self.tolerance):
            raise Differs(step, difference)
        self.rerun["skill call"] += 1

    def _check_turn(self, steps: list[Step], reply: Reply) -> None:
        reason = _taken_by(reply.version)
        if reply.version == VERSION:
            try:
                rerun_turn(self.state, steps, self.tolerance)
            except Unreadable as error:
                reason = str(error)
            else:
                self.rerun["agent's turn"] += 1
                return
        self.not_rerun[f"turns of the {reply.sender}, {reason}"] += 1
        if unfounded := self._provenance.unfounded(reply):
            raise Differs(steps[-1], unfounded)

    def _fold(self, steps: list[Step]) -> None:
        for step in steps:
            try:
                self.state = self.state.after_all([step.event])
            except (LookupError, LabtrioError):
                raise Differs(step, "it speaks of something that is not on record") from None


def _taken_by(version: str | None) -> str:
    if version is None:
        return "recorded with no version"
    return (
        f"taken by the {version}"
        if version.startswith("policy ")
        else f"taken by version {version} of the rules"
    )


def _turns(events: Sequence[Event]) -> Iterator[list[Step]]:
    """Each input alone, and each agent's reply with the calls and rulings that led to it."""
    turn: list[Step] = []
    for number, event in enumerate(events, 1):
        if isinstance(event, Input) and turn:
            yield turn
            turn = []
        turn.append(Step(number, event))
        if isinstance(event, Input | Reply):
            yield turn
            turn = []
    if turn:
        yield turn
