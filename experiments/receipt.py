"""What a person is told when a sheet has been recorded."""

from collections.abc import Sequence

from labtrio.agents.state import State
from labtrio.experiments.status import set_aside
from labtrio.formats.page import Block, Bullets, Heading, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.findings import Finding
from labtrio.schema.messages import Event, Results, Rulings
from labtrio.schema.observations import spelt
from labtrio.schema.plates import PlateResult
from labtrio.schema.runs import Reading
from labtrio.schema.words import counted


class Receipt(Frozen):
    """`sheet` is the number by which it can be taken back. `queries` want a person's answer.

    `plates` has each plate's wells and controls, and `findings` what is wrong with any of them.
    """

    sheet: int | None = None
    recorded: list[int]
    pending: list[int]
    queries: list[str]
    set_aside: list[str] = []
    departures: list[str] = []
    censored: list[str] = []
    not_taken: list[str] = []
    nuisance: list[str]
    plates: list[PlateResult] = []
    findings: list[Finding] = []

    @classmethod
    def of(cls, events: Sequence[Event], state: State, not_taken: list[str]) -> "Receipt":
        """`events` are the sheet and the team's answer to it, which may also rule anew on earlier rows."""
        readings = events[0].readings if events and isinstance(events[0], Results) else ()
        plates = events[0].plates if events and isinstance(events[0], Results) else ()
        concerned = _concerned(readings, events, state)
        departing = [_departure(each, state) for each in readings if each.actual]
        return cls(
            sheet=len(state.ledger.sheets) if readings or plates else None,
            recorded=sorted({reading.run for reading in readings}),
            pending=[run.run for run in state.pending],
            queries=_queries(concerned, state),
            set_aside=set_aside(state, (each for each in concerned if state.action(each) == "exclude")),
            departures=list(dict.fromkeys(departing)),
            censored=[f"{each.but(actual={})}." for each in readings if each.censored],
            not_taken=not_taken,
            nuisance=sorted(set().union(*(reading.nuisance for reading in readings))),
            plates=list(plates),
            findings=[finding for plate in plates for finding in plate.findings],
        )

    def page(self) -> Page:
        blocks: list[Block] = [Text(f"Please check {query}", "warning") for query in self.queries]
        if self.queries:
            blocks.append(
                Text("Answer with `labtrio correct`: give the right value, or none to say that it stands.")
            )
        blocks += [Text(f"{each.message} {each.fix}", each.severity) for each in self.findings]
        checked = [
            f"Plate {each.plate}, {each.response}: {said}" for each in self.plates for said in each.checked
        ]
        for heading, lines in (
            ("Checks of the plate", checked),
            ("Set aside", self.set_aside),
            ("Not as planned", self.departures),
            ("Known only by a limit, and counted so", self.censored),
            ("Not taken from this sheet", self.not_taken),
        ):
            blocks += [Heading(heading), Bullets(lines)] if lines else []
        if self.nuisance:
            names = ", ".join(self.nuisance)
            blocks.append(
                Text(f"Taken as nuisance variables: {names}. List any outcome among them under `observed`.")
            )
        if self.pending:
            runs = ", ".join(map(str, self.pending))
            blocks.append(
                Text(
                    f"Still waiting for run {runs}. "
                    "If one will not come, set its status to lost or infeasible."
                )
            )
        if not self.recorded and self.plates:
            return Page(f"Recorded the controls as sheet {self.sheet}.", blocks)
        if not self.recorded:
            return Page("Nothing new in this sheet.", blocks)
        return Page(f"Recorded {counted(len(self.recorded), 'run')} as sheet {self.sheet}.", blocks)


def _concerned(readings: Sequence[Reading], events: Sequence[Event], state: State) -> list[Reading]:
    """The sheet's readings, and the earlier ones on which the arbiter has ruled anew."""
    labels = {each.label for each in readings}
    for event in events:
        if isinstance(event, Rulings):
            labels |= {ruling.subject.name for ruling in event.rulings}
    return [each for each in state.readings.values() if each.label in labels]


def _queries(readings: Sequence[Reading], state: State) -> list[str]:
    queries = []
    for reading in readings:
        ruling = state.rulings.get(("row", reading.label))
        if ruling and ruling.needs_review and any(each.action == "query" for each in ruling.advice):
            queries.append(f"{reading.label}: {ruling.why}.")
    return queries


def _departure(reading: Reading, state: State) -> str:
    planned = state.spec.fixed | state.runs[reading.run].settings
    asked = {name: planned[name] for name in reading.actual}
    return f"run {reading.run} had {spelt(reading.actual)}, in place of {spelt(asked)}."
