"""A campaign's messages, sorted into what a paper reports. Work that the critic sent back is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from labtrio.schema import messages as m
from labtrio.schema.advice import Ruling
from labtrio.schema.errors import LabtrioError
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import Spec
from labtrio.schema.words import joined, plural

Kind = TypeVar("Kind")


@dataclass
class Story:
    messages: Sequence[m.Event]
    versions: Sequence[dict[str, str]]
    figures: dict[str, int]
    brief: m.Brief = field(init=False)
    spec: Spec = field(init=False)

    def __post_init__(self) -> None:
        if not isinstance(first := self.messages[0], m.Brief):
            raise LabtrioError("messages should begin with a campaign's brief")
        self.brief, self.spec = first, [first, *self.all(m.Amendment)][-1].spec  # type: ignore[attr-defined]
        self.runs: dict[int, Run] = {run.run: run for each in self.all(m.Order) for run in each.runs}
        rows = [
            row
            for each in self.messages
            if isinstance(each, m.Brief | m.Results | m.Correction)
            for row in each.readings
        ]
        self.readings: list[Reading] = list({(row.run, row.reading): row for row in rows}.values())
        self.done = {row.run for row in self.readings if row.run > 0}
        self.rulings: dict[str, Ruling] = {}
        for each in self.all(m.Rulings):
            self.rulings |= {ruling.subject.name: ruling for ruling in each.rulings}
            self.rulings = {name: ruling for name, ruling in self.rulings.items() if name not in each.lifted}

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.messages if isinstance(each, kind)]

    def approved(self, kind: type[Kind]) -> list[Kind]:
        return [each for _, each in self._approved() if isinstance(each, kind)]

    def _approved(self) -> list[tuple[int, object]]:
        found, pending = [], None
        for index, each in enumerate(self.messages):
            if isinstance(each, m.Hypotheses | m.Plan | m.Conclusion):
                pending = each
            elif isinstance(each, m.Review) and pending and each.subject == pending.kind:
                found += [(index, pending)] * each.approved
        return list(found)

    @property
    def conclusion(self) -> m.Conclusion | None:
        """The last one, unless something was entered or changed after it."""
        index, last = next(
            ((i, each) for i, each in reversed(self._approved()) if isinstance(each, m.Conclusion)), (0, None)
        )
        stale = any(
            isinstance(each, m.Results | m.Correction | m.Amendment | m.Override)
            for each in self.messages[index:]
        )
        return None if stale else last

    def carried_out(self) -> list[tuple[m.Plan, list[Run]]]:
        """Each approved plan with those of its runs that have results. An amendment can cut a plan short."""
        plans = self.approved(m.Plan)
        owner = {run.run: index for index, plan in enumerate(plans) for run in plan.runs}
        done = [
            [run for run in plan.runs if run.run in self.done and owner[run.run] == i]
            for i, plan in enumerate(plans)
        ]
        return [(plan, runs) for plan, runs in zip(plans, done, strict=True) if runs]

    def is_own(self, plan: m.Plan) -> bool:
        """Whether it answers a request in which the person gave the runs."""
        before = self.messages[: self.messages.index(plan)]
        return bool(next((each.own_plan for each in reversed(before) if isinstance(each, m.Request)), ()))

    def see(self, *names: str) -> str:
        numbers = [str(number) for name, number in self.figures.items() if name.startswith(names)]
        return f" ({plural(len(numbers), 'Figure')} {joined(numbers)})" if numbers else ""


def amount(value: object, unit: str = "") -> str:
    return f"{f'{value:.12g}' if isinstance(value, float) else value} {unit}".strip()


def sentence(text: str) -> str:
    return text.strip().rstrip(".") + "."
