"""A campaign's messages, sorted into what a paper reports. Work that the critic sent back is left out."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

from labtrio.domain.ledger import Ledger
from labtrio.schema import messages as m
from labtrio.schema.advice import Ruling
from labtrio.schema.errors import LabtrioError
from labtrio.schema.observations import Recommendation
from labtrio.schema.responses import Response
from labtrio.schema.runs import Reading, Run
from labtrio.schema.words import joined, plural

Kind = TypeVar("Kind")


class Revision(NamedTuple):
    """What a person's correction did to one reading."""

    before: Reading
    after: Reading
    reason: str


class Story:
    """`spec`, `readings` and `rulings` are as they stand after the last message."""

    def __init__(
        self, messages: Sequence[m.Event], versions: Sequence[dict[str, str]], figures: dict[str, int]
    ) -> None:
        if not isinstance(messages[0], m.Brief):
            raise LabtrioError("messages should begin with a campaign's brief")
        self.messages, self.versions, self.figures = messages, versions, figures
        self.brief = messages[0]
        self.spec, self.attachments = self.brief.spec, self.brief.attachments
        self.runs: dict[int, Run] = {}
        self.rulings: dict[str, Ruling] = {}
        self.conclusion: m.Conclusion | None = None
        self._ledger = Ledger().with_readings(self.brief.readings)
        self._revisions: list[Revision] = []
        self._draft: m.Hypotheses | m.Plan | m.Conclusion | None = None
        self._approved: list[object] = []
        for message in messages:
            self._take_input(message)
            self._take_answer(message)
        self.readings = list(self._ledger.current.values())
        self.done = {row.run for row in self.readings if row.run > 0}

    def _take_input(self, message: m.Event) -> None:
        match message:
            case m.Amendment():
                self.spec, self.attachments = message.spec, message.attachments or self.attachments
            case m.Results():
                self._ledger = self._ledger.with_sheet(message.readings)
            case m.Retraction():
                self._ledger = self._ledger.without_sheet(message.sheet)
            case m.Correction():
                for row in message.readings:
                    before = self._ledger.current[row.run, row.reading]
                    self._revisions.append(Revision(before, row, message.reason))
                self._ledger = self._ledger.with_readings(message.readings)
        if isinstance(message, m.Amendment | m.Results | m.Retraction | m.Correction | m.Override):
            self.conclusion = None  # it was drawn without this

    def _take_answer(self, message: m.Event) -> None:
        match message:
            case m.Order():
                self.runs |= {run.run: run for run in message.runs}
            case m.Rulings():
                self.rulings |= {ruling.subject.name: ruling for ruling in message.rulings}
                for name in message.lifted:
                    self.rulings.pop(name, None)
            case m.Hypotheses() | m.Plan() | m.Conclusion():
                self._draft = message
            case m.Review(approved=True) if self._draft and message.subject == self._draft.kind:
                self._approved.append(self._draft)
                if isinstance(self._draft, m.Conclusion):
                    self.conclusion = self._draft

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.messages if isinstance(each, kind)]

    def approved(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self._approved if isinstance(each, kind)]

    @property
    def best(self) -> Recommendation | None:
        """The conclusion's recommendation, or else the latest analysis's."""
        if self.conclusion:
            return self.conclusion.recommendation
        analyses = self.all(m.Analysis)
        return analyses[-1].best if analyses else None

    @property
    def revisions(self) -> list[Revision]:
        """Without those that were undone when their sheet was taken back."""
        standing = {id(row) for versions in self._ledger.versions.values() for row in versions}
        return [each for each in self._revisions if id(each.after) in standing]

    @property
    def kept(self) -> list[Reading]:
        """The readings with a result that was not set aside."""
        aside = {name for name, ruling in self.rulings.items() if ruling.action != "keep"}
        return [row for row in self.readings if row.has_result and row.label not in aside]

    def run_means(self, name: str) -> list[float]:
        by_run: dict[int, list[float]] = {}
        for row in self.kept:
            if name in row.values:
                by_run.setdefault(row.run, []).append(row.values[name])
        return [fmean(values) for values in by_run.values()]

    def as_modelled(self, name: str) -> Response:
        """A response with the kind and bounds that its results make plain, where none were declared."""
        return self.spec.responses[name].as_seen(self.run_means(name))

    def carried_out(self) -> list[tuple[m.Plan, list[Run]]]:
        """Each approved plan with those of its runs that have results. An amendment can cut a plan short."""
        stages = []
        unclaimed = set(self.done)
        for plan in reversed(self.approved(m.Plan)):  # a later plan may reuse the numbers of dropped runs
            if runs := [run for run in plan.runs if run.run in unclaimed]:
                stages.append((plan, runs))
            unclaimed -= {run.run for run in plan.runs}
        return stages[::-1]

    def is_own(self, plan: m.Plan) -> bool:
        """Whether it answers a request in which the person gave the runs."""
        before = self.messages[: self.messages.index(plan)]
        requests = [each for each in before if isinstance(each, m.Request)]
        return bool(requests and requests[-1].own_plan)

    def see(self, *names: str) -> str:
        """A reference to the figures of these names, such as " (Figures 2 and 3)"."""
        numbers = [str(number) for name, number in self.figures.items() if name.startswith(names)]
        return f" ({plural(len(numbers), 'Figure')} {joined(numbers)})" if numbers else ""


def policy_of(message: m.Said) -> str | None:
    """The name of the user's own policy that said this, if one did."""
    version = message.version or ""
    return version.removeprefix("policy ") if version.startswith("policy ") else None


def amount(value: object, unit: str = "") -> str:
    figure = f"{value:.12g}" if isinstance(value, float) else value
    return f"{figure} {unit}".strip()


def sentence(text: str) -> str:
    text = text.strip().rstrip(".")
    return text if text.endswith("?") else f"{text}."
