"""What a person is told when a sheet has been recorded."""

from collections.abc import Sequence

from labtrio.agents.state import State
from labtrio.experiments.status import set_aside
from labtrio.formats.page import Block, Bullets, Heading, Page, Text
from labtrio.schema.advice import Ruling
from labtrio.schema.base import Frozen
from labtrio.schema.messages import Event, Results, Rulings
from labtrio.schema.observations import spelt
from labtrio.schema.runs import Reading
from labtrio.schema.words import counted


class Receipt(Frozen):
    """`sheet` is the number by which it can be taken back. `queries` want a person's answer."""

    sheet: int | None = None
    recorded: list[int]
    pending: list[int]
    queries: list[str]
    set_aside: list[str] = []
    departures: list[str] = []
    censored: list[str] = []
    not_taken: list[str] = []
    nuisance: list[str]

    @classmethod
    def of(cls, events: Sequence[Event], state: State, not_taken: list[str]) -> "Receipt":
        """`events` are the sheet and the team's answer to it, which may also rule anew on earlier rows."""
        readings = [reading for each in events if isinstance(each, Results) for reading in each.readings]
        ruled = [ruling for each in events if isinstance(each, Rulings) for ruling in each.rulings]
        labels = {each.label for each in readings} | {ruling.subject.name for ruling in ruled}
        concerned = [each for each in state.readings.values() if each.label in labels]
        rulings = [ruling for each in concerned if (ruling := state.rulings.get(("row", each.label)))]
        return cls(
            sheet=len(state.ledger.sheets) if readings else None,
            recorded=sorted({reading.run for reading in readings}),
            pending=[run.run for run in state.pending],
            queries=[f"{each.subject.name}: {each.why}." for each in rulings if _asks(each)],
            set_aside=set_aside(state, [each for each in concerned if state.action(each) == "exclude"]),
            departures=list(dict.fromkeys(_departure(each, state) for each in readings if each.actual)),
            censored=[f"{each.but(actual={})}." for each in readings if each.censored],
            not_taken=[f"{each}." for each in not_taken],
            nuisance=sorted({name for reading in readings for name in reading.nuisance}),
        )

    def page(self) -> Page:
        blocks: list[Block] = [Text(f"Please check {query}", "warning") for query in self.queries]
        if self.queries:
            blocks.append(
                Text("Answer with `labtrio correct`: give the right value, or none to say that it stands.")
            )
        for heading, lines in (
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
        if not self.recorded:
            return Page("Nothing new in this sheet.", blocks)
        return Page(f"Recorded {counted(len(self.recorded), 'run')} as sheet {self.sheet}.", blocks)


def _asks(ruling: Ruling) -> bool:
    return ruling.needs_review and any(each.action == "query" for each in (*ruling.upheld, *ruling.overruled))


def _departure(reading: Reading, state: State) -> str:
    planned = state.spec.fixed | state.runs[reading.run].settings
    asked = {name: planned[name] for name in reading.actual}
    return f"run {reading.run} had {spelt(reading.actual)}, in place of {spelt(asked)}."
