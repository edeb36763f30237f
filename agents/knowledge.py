"""What the team knows at one moment, and what follows from that. `state` moves it on."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from labtrio.agents.observing import extremes, observation
from labtrio.arbitration.ranges import ruled_factors
from labtrio.domain.ledger import Key, Ledger
from labtrio.schema import messages as m
from labtrio.schema.advice import LEAVE_OPEN, Ruling
from labtrio.schema.anomalies import Anomaly, FollowUp
from labtrio.schema.attachments import Attachments
from labtrio.schema.base import Level
from labtrio.schema.constraints import Constraint, Listed, equalities
from labtrio.schema.consultation import Consultation, Usage
from labtrio.schema.factors import Factor
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Stated, Verdict
from labtrio.schema.observations import PLAUSIBILITY, CampaignData, Observation
from labtrio.schema.packed import PackedTable
from labtrio.schema.plates import Load, PlateResult
from labtrio.schema.rules import Rule, Settled
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import Spec


def _as_question(concern: str) -> str:
    """No guard knows every way to assert a result, so a model's own sentence is quoted and questioned."""
    is_question = re.fullmatch(r"(Could|Would) [^.;:?!]*\?", concern)
    return concern if is_question else f'"{concern}" Is that so, and does it matter?'


@dataclass(frozen=True)
class Knowledge:
    spec: Spec
    seed: int
    last: m.Message
    rules: tuple[Rule, ...]
    settled: tuple[Settled, ...]
    attachments: Attachments
    runs: dict[int, Run] = field(default_factory=dict)
    own_columns: dict[int, dict[str, Level]] = field(default_factory=dict)  # of runs from a person's plan
    loads: tuple[Load, ...] = ()  # every one that was laid out
    plates_by_sheet: dict[int, tuple[PlateResult, ...]] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    withdrawn_runs: dict[int, str] = field(default_factory=dict)  # as a whole, each with the reason
    recalled: frozenset[int] = frozenset()
    vouched: dict[str, str] = field(default_factory=dict)  # rows that a person checked, with the reason
    rulings: dict[tuple[str, str], Ruling] = field(default_factory=dict)
    overrides: dict[str, str] = field(default_factory=dict)
    hypotheses: dict[str, Stated] = field(default_factory=dict)
    withdrawn: dict[str, str] = field(default_factory=dict)
    from_notebook: tuple[Verdict, ...] = ()
    given_up: dict[str, str] = field(
        default_factory=dict
    )  # conjectures that lost their lead, each with a sentence
    stated_times: int = 0
    standing: tuple[Verdict, ...] = ()  # the verdicts as they would be now
    anomalies: tuple[Anomaly, ...] = ()  # those that stand
    every_anomaly: dict[str, Anomaly] = field(default_factory=dict)
    follow_ups: tuple[FollowUp, ...] = ()
    limits: tuple[str, ...] = ()
    objections: tuple[Finding, ...] = ()  # every blocker that the critic has raised
    noted: frozenset[str] = frozenset()  # the codes of the faults that the critic has spoken of
    findings: tuple[Finding, ...] = ()  # on the runs as they were done
    marks: tuple[Finding, ...] = ()  # the critic's, on questions that will stay open
    doubts: tuple[Finding, ...] = ()  # the critic's, on the anomalies
    plans: tuple[m.Plan, ...] = ()  # the approved ones
    queue: tuple[Run, ...] = ()  # approved, and not yet sent to the lab
    draft: m.Hypotheses | m.Plan | m.Conclusion | None = None  # with the critic, or sent back
    request: m.Request | None = None  # until it is answered
    analysis: m.Analysis | None = None
    write_up: m.WriteUp | None = None
    conclusion: m.Conclusion | None = None
    analysed: bool = False
    interpreted: bool = False
    reviewed: bool = True
    skills_used: frozenset[str] = frozenset()
    consultations: tuple[Consultation, ...] = ()

    @property
    def used(self) -> int:
        return sum(run > 0 and (run not in self.recalled or run in self.by_run) for run in self.runs)

    @property
    def borrowed(self) -> dict[str, Stated]:
        """The file's hypotheses that the notebook had settled, by the ids of their verdicts."""
        borrowed = {}
        for verdict, settled in zip(self.from_notebook, self.settled, strict=False):
            claim = self.spec.hypotheses[settled.index]
            asked = claim.but(
                response=claim.response or self.spec.primary,
                between=claim.between or self.factors[claim.factor].ends,
                smallest_effect=verdict.smallest_effect,
            )
            borrowed[verdict.id] = Stated(id=verdict.id, hypothesis=asked, basis=settled.source)
        return borrowed

    @property
    def claims(self) -> dict[str, Stated]:
        """Everything that gets a verdict."""
        return self.borrowed | self.hypotheses

    @property
    def open_questions(self) -> list[Stated]:
        """The claims that more runs could settle."""
        decided = {
            each.id for each in self.standing if each.outcome != "inconclusive" and not each.beyond_runs
        }
        return [each for name, each in self.claims.items() if name not in decided] if self.standing else []

    @property
    def left_open(self) -> frozenset[str]:
        """The questions on which the arbiter lets no runs be spent."""
        ruled = (each for (kind, _), each in self.rulings.items() if kind == "question")
        return frozenset(each.subject.name for each in ruled if each.action == LEAVE_OPEN)

    @property
    def conditions(self) -> dict[str, Level]:
        """The recorded columns that change an effect, each at its latest label."""
        return self.conditions_under(self.anomalies)

    def conditions_under(self, anomalies: Iterable[Anomaly]) -> dict[str, Level]:
        names = {each.columns[0] for each in anomalies if each.kind == "change" and each.recorded}
        rows = (row for rows in self.by_run.values() for row in rows) if names else ()
        return {name: label for row in rows for name, label in row.nuisance.items() if name in names}

    @property
    def best_settings(self) -> dict[str, Level]:
        """Empty while there are too few results."""
        return self.analysis.best.settings if self.analysis and self.analysis.best else {}

    @property
    def has_related_runs(self) -> bool:
        return any(self.spec.primary in each.columns for each in self.attachments.related)

    @property
    def is_split_plot(self) -> bool:
        return any(factor.is_whole_plot for factor in self.spec.factors.values())

    @property
    def set_once_a_batch(self) -> list[str]:
        return [name for name, factor in self.spec.factors.items() if factor.per_batch == 1]

    @property
    def concerns(self) -> list[str]:
        lists = (each.reply.get("concerns") for each in self.consultations if each.reply)
        said = (text for texts in lists if isinstance(texts, list) for text in texts if text)
        return [f"A model's concern, not checked: {_as_question(str(text))}" for text in dict.fromkeys(said)]

    @property
    def spent(self) -> Usage:
        return sum((each.usage for each in self.consultations), Usage())

    @property
    def left(self) -> int:
        return max(self.spec.budget - self.used, 0)

    @property
    def next_size(self) -> int:
        return min(self.spec.batch, self.left)

    def numbered(
        self, settings: Sequence[Mapping[str, Level]], blocks: Sequence[int] = ()
    ) -> tuple[Run, ...]:
        """These settings as the next runs. `blocks` counts from the next batch, which is the default."""
        first, names = max([0, *self.runs]) + 1, self.spec.factors
        return tuple(
            Run(run=number, block=self.batches + block, settings={name: each[name] for name in names})
            for number, (each, block) in enumerate(
                zip(settings, blocks or [1] * len(settings), strict=True), first
            )
        )

    @property
    def batches(self) -> int:
        return max([0, *(run.block for run in self.runs.values())])

    @cached_property
    def pending(self) -> list[Run]:
        return [
            run for run in self.runs.values() if run.run not in self.by_run and run.run not in self.recalled
        ]

    @property
    def due(self) -> list[Run]:
        """The pending runs of the earliest batch. Two batches are pending once a sheet is taken back."""
        return [run for run in self.pending if run.block == self.pending[0].block]

    def loads_of(self, runs: Iterable[Run]) -> list[Load]:
        """The loads that hold these runs, as they were last laid out."""
        latest = {run: load for load in self.loads for run in load.runs}
        numbers = {latest[run.run].number for run in runs if run.run in latest}
        return [load for load in self.loads if load.number in numbers]

    @property
    def plates(self) -> list[PlateResult]:
        """Each response of each plate, as it was last read."""
        read = (each for sheet in self.plates_by_sheet.values() for each in sheet)
        return list({(each.plate, each.response): each for each in read}.values())

    @property
    def factors(self) -> dict[str, Factor]:
        """The operable pool: the campaign's factors, within the arbiter's rulings."""
        return self.attachments.described(ruled_factors(self.spec, self.rulings.values()))

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        """The campaign's own, and its list of candidates."""
        return (*self.spec.constraints, *self.attachments.constraints)

    @property
    def tables(self) -> list[PackedTable]:
        """Every table that a skill may be given."""
        inline = [each.descriptors for each in self.factors.values()]
        inline += [each.candidates for each in self.constraints if isinstance(each, Listed)]
        return [*self.attachments.related, *(each for each in inline if isinstance(each, PackedTable))]

    @property
    def settable(self) -> dict[str, Factor]:
        """The pool, with a fine step for a range that has none, so that nobody is asked for 73.219481 °C."""
        listed = [each for each in self.constraints if isinstance(each, Listed)]
        exact = {name for each in (*equalities(self.constraints), *listed) for name in each.names}
        return {name: each if name in exact else each.stepped() for name, each in self.factors.items()}

    def recorded_value(self, run: int, name: str, otherwise: Level | None) -> Level | None:
        """What a run's rows say of something that was no factor when it was made."""
        column = name.strip().casefold()
        cells = (row.actual.get(name, row.nuisance.get(column)) for row in self.by_run.get(run, ()))
        return next((cell for cell in cells if cell is not None), otherwise)

    def action(self, reading: Reading) -> str:
        ruling = self.rulings.get(("row", reading.label))
        return ruling.action if ruling else "keep"

    @property
    def sets_aside(self) -> bool:
        return any(each.has_result and self.action(each) != "keep" for each in self.readings.values())

    @property
    def readings(self) -> dict[Key, Reading]:
        """As last corrected."""
        return self.ledger.current

    @property
    def by_run(self) -> dict[int, list[Reading]]:
        return self.ledger.by_run

    @cached_property
    def observations(self) -> tuple[Observation, ...]:
        """The finished runs, from the rows that the arbiter kept. A run with none left has no values."""
        return self._observed(lambda row: self.action(row) == "keep")

    @property
    def measured(self) -> list[Observation]:
        return [each for each in self.observations if self.spec.primary in each.values]

    def is_implausible(self, row: Reading) -> bool:
        """Whether the model has queried this row, and nothing known of it has settled the question."""
        ruling = self.rulings.get(("row", row.label))
        return bool(
            ruling and ruling.needs_review and any(each.source == PLAUSIBILITY for each in ruling.advice)
        )

    def _observed(self, counts: Callable[[Reading], bool]) -> tuple[Observation, ...]:
        kept = {run: list(filter(counts, rows)) for run, rows in self.by_run.items()}
        limits = extremes(row for rows in kept.values() for row in rows)
        lost = Counter(self._original(run) for run, rows in self.by_run.items() if rows[0].status == "lost")
        observations = []
        for run, rows in self.by_run.items():
            seen = observation(self.runs[run], rows, kept[run], self.spec, limits)
            if any(map(self._known_to_be_right, kept[run])):
                seen = seen.but(vouched=True)
            lost_twice = rows[0].status == "lost" and lost[self._original(run)] > 1
            observations.append(seen.but(infeasible=True) if lost_twice and not seen.values else seen)
        return tuple(observations)

    def _original(self, run: int) -> int:
        return self.runs[run].repeats or run

    def _known_to_be_right(self, reading: Reading) -> bool:
        """Whether a person, the lab's record or a rule has spoken for it, so that it must be believed."""
        ruling = self.rulings.get(("row", reading.label))
        if not ruling or ruling.action != "keep" or ruling.needs_review:
            return False
        return any(advice.priority == "knowledge" for advice in ruling.upheld)

    def study(self, every_row: bool = False) -> CampaignData:
        """All that the skills which model a campaign take."""
        return CampaignData.model_construct(
            factors=self.settable,
            responses=self.spec.responses,
            constraints=self.constraints,
            related=self.attachments.related,
            observations=self._observed(lambda _: True)
            if every_row and self.sets_aside
            else self.observations,
            conditions=self.conditions,
            seed=self.seed,
        )

    def study_of_surprises(self) -> CampaignData:
        """With the rows that are held out only for being surprising, and with nothing yet made of them."""
        study = self.study().but(conditions={})
        if not any(map(self.is_implausible, self.readings.values())):
            return study
        return study.but(
            observations=self._observed(lambda row: self.action(row) == "keep" or self.is_implausible(row))
        )
