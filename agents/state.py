"""What the team knows: a fold over the campaign's messages, and nothing else."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from labtrio.agents.observing import extremes, observation
from labtrio.arbitration.ranges import ruled_factors
from labtrio.domain.ledger import Key, Ledger
from labtrio.schema import messages as m
from labtrio.schema.advice import LEAVE_OPEN, Ruling
from labtrio.schema.anomalies import Anomaly, FollowUp
from labtrio.schema.base import Level
from labtrio.schema.constraints import equalities
from labtrio.schema.consultation import Consultation, Usage
from labtrio.schema.factors import Factor
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Stated, Verdict
from labtrio.schema.observations import PLAUSIBILITY, CampaignData, Observation
from labtrio.schema.rules import Rule, Settled
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import Spec

_SHAPING = frozenset({"factors", "constraints", "safety", "batch", "design"})  # a change voids approved runs


def _as_question(concern: str) -> str:
    """No guard knows every way to assert a result, so a model's own sentence is quoted and questioned."""
    is_question = re.fullmatch(r"(Could|Would) [^.;:?!]*\?", concern)
    return concern if is_question else f'"{concern}" Is that so, and does it matter?'


@dataclass(frozen=True)
class State:
    spec: Spec
    seed: int
    last: m.Message
    rules: tuple[Rule, ...]
    settled: tuple[Settled, ...]
    runs: dict[int, Run] = field(default_factory=dict)
    own_columns: dict[int, dict[str, Level]] = field(default_factory=dict)  # of runs from a person's plan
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

    @classmethod
    def begin(cls, brief: m.Brief) -> Self:
        runs = {run.run: run for run in brief.runs}
        state = cls(brief.spec, brief.seed, brief, brief.rules, brief.settled, runs)
        return state._with_ledger(Ledger().with_readings(brief.readings), brief.readings)

    def after(self, message: m.Message) -> Self:
        if isinstance(message, Consultation):  # part of a turn, so not the last word
            return replace(self, consultations=(*self.consultations, message))
        state = replace(self, last=message)
        return state._after_input(message) if isinstance(message, m.Input) else state._after_answer(message)

    def after_all(self, events: Iterable[m.Event]) -> Self:
        state = self
        for event in events:
            state = state.having_used(event.skill) if isinstance(event, m.SkillCall) else state.after(event)
        return state

    def having_used(self, skill: str) -> Self:
        return self if skill in self.skills_used else replace(self, skills_used=self.skills_used | {skill})

    def _after_input(self, message: m.Input) -> Self:
        match message:
            case m.Request():
                return replace(self, request=message, draft=None)
            case m.Amendment():
                queue = () if _SHAPING.intersection(message.changed) else self.queue
                reopened = self._reopened(review=True)
                return replace(reopened, spec=message.spec, rules=message.rules, queue=queue)
            case m.Override():
                overrides = self.overrides | {message.code: message.reason}
                reopened = self._reopened(review=bool(self.readings))
                return replace(reopened, overrides=overrides, analysed=self.analysed, write_up=self.write_up)
            case m.Results():
                return self._with_results(message)
            case m.Correction():
                return self._with_correction(message)
            case m.Retraction():
                return self._with_retraction(message)
        return self

    def _after_answer(self, message: m.Answer) -> Self:
        match message:
            case m.Rulings():
                rulings = self.rulings | {(r.subject.kind, r.subject.name): r for r in message.rulings}
                standing = {key: ruling for key, ruling in rulings.items() if key[1] not in message.lifted}
                return replace(self, rulings=standing)
            case m.Analysis():
                return replace(self, analysis=message, analysed=True)
            case m.WriteUp():
                return replace(self, write_up=message)
            case m.Hypotheses() if not self._needs_review(message):
                return self._with_hypotheses(message)
            case m.Hypotheses() | m.Plan() | m.Conclusion():
                return replace(self, draft=message)
            case m.Review():
                return self._with_review(message)
            case m.Recall():
                return replace(self, recalled=self.recalled | set(message.runs))
            case m.Order():
                return self._with_order(message)
        return self

    def _needs_review(self, reading: m.Hypotheses) -> bool:
        columns = [[each.columns for each in anomalies] for anomalies in (reading.anomalies, self.anomalies)]
        return bool(self.draft or reading.stated or not self.stated_times or columns[0] != columns[1])

    def _with_hypotheses(self, reading: m.Hypotheses) -> Self:
        kept = {name: each for name, each in self.hypotheses.items() if name not in reading.given_up}
        same_conditions = self.conditions_under(reading.anomalies) == self.conditions
        return replace(
            self,
            from_notebook=(*self.from_notebook, *reading.settled),
            hypotheses=kept | {each.id: each for each in reading.stated},
            withdrawn=self.withdrawn | reading.withdrawn,
            given_up=self.given_up | reading.given_up,
            stated_times=self.stated_times + 1,
            standing=reading.standing,
            anomalies=reading.anomalies,
            every_anomaly=self.every_anomaly | {each.id: each for each in reading.anomalies},
            follow_ups=reading.follow_ups,
            analysed=self.analysed and same_conditions,
            interpreted=same_conditions and (self.stated_times > 0 or not self.batches),
        )

    def _with_order(self, order: m.Order) -> Self:
        own_rows = self.request.own_plan if self.request else ()
        own_columns = {
            run.run: {name: cell for name, cell in row.items() if name not in run.settings}
            for run, row in zip(order.runs, own_rows, strict=False)
        }
        return replace(
            self,
            runs=self.runs | {run.run: run for run in order.runs},
            own_columns=self.own_columns | own_columns,
            queue=self.queue[len(order.runs) :],
            request=None,
        )

    def _with_results(self, results: m.Results) -> Self:
        # A person who vouched for a row has not seen what is now added to it, unless they withdrew it.
        added_to = {
            each.label for each in results.readings if each.status == "ok" and self._adds_result(each)
        }
        vouched = {label: reason for label, reason in self.vouched.items() if label not in added_to}
        ledger = self.ledger.with_sheet(results.readings)
        return replace(self, vouched=vouched)._with_ledger(ledger, results.readings)

    def _adds_result(self, reading: Reading) -> bool:
        known = self.readings.get((reading.run, reading.reading))
        return known is not None and known.values != reading.values

    def _with_correction(self, correction: m.Correction) -> Self:
        checked = {each.label: correction.reason for each in correction.readings if self._vouches_for(each)}
        reinstated = {each.run for each in correction.readings if each.status != "withdrawn"}
        withdrawn = {run: reason for run, reason in self.withdrawn_runs.items() if run not in reinstated}
        if correction.whole_run is not None:
            withdrawn[correction.whole_run] = correction.reason
        state = replace(self, vouched=self.vouched | checked, withdrawn_runs=withdrawn)
        return state._with_ledger(self.ledger.with_readings(correction.readings), correction.readings)

    def _vouches_for(self, new: Reading) -> bool:
        """Whether a correction speaks for the reading as a whole.

        A corrected setting says nothing of the result, and a corrected number nothing of a mishap.
        """
        old = self.readings[new.run, new.reading]
        if new == old or (new.status, new.mishap) != (old.status, old.mishap):
            return True
        ruling = self.rulings.get(("row", old.label))
        causes = ruling.upheld if ruling and ruling.action != "keep" else ()
        has_cause = any(advice.priority == "knowledge" for advice in causes)
        return (new.values, new.censored) != (old.values, old.censored) and not has_cause

    def _with_retraction(self, retraction: m.Retraction) -> Self:
        undone = [self.readings[key] for key in self.ledger.sheets[retraction.sheet - 1]]
        labels, runs = {each.label for each in undone}, {each.run for each in undone}
        return replace(
            self._reopened(review=True),
            ledger=self.ledger.without_sheet(retraction.sheet),
            vouched={label: reason for label, reason in self.vouched.items() if label not in labels},
            withdrawn_runs={run: reason for run, reason in self.withdrawn_runs.items() if run not in runs},
        )

    def _with_ledger(self, ledger: Ledger, new: tuple[Reading, ...]) -> Self:
        # The critic has already seen the plan, so only what departs from it needs another look.
        departs = any(each.actual or each.nuisance or each.status != "ok" or each.run < 0 for each in new)
        return replace(self._reopened(review=departs or not self.left), ledger=ledger)

    def _reopened(self, review: bool) -> Self:
        reviewed = self.reviewed and not review
        undone = replace(self, write_up=None, conclusion=None, draft=None, request=None)
        return replace(undone, analysed=False, interpreted=False, reviewed=reviewed)

    def _with_review(self, review: m.Review) -> Self:
        on_runs = review.subject == "runs"
        blockers = [each for each in review.findings if on_runs and each.severity == "blocker"]
        raised = {each.message: each for each in (*self.objections, *review.objections, *blockers)}
        state = replace(self, objections=tuple(raised.values()))
        if not review.approved:
            return state
        if review.subject in ("runs", "plan"):
            spoken_of = {each.code for each in review.findings if each.message in review.limits}
            state = replace(state, limits=(*review.limits, *self.concerns), noted=self.noted | spoken_of)
        if on_runs:
            state = replace(state, reviewed=True, findings=review.findings)
        elif review.subject == "hypotheses":
            state = replace(state, doubts=review.findings)
        elif review.subject == "plan":
            marks = (each for each in review.findings if "runs_needed" in each.evidence)
            state = replace(state, marks=tuple(marks))
        return state._with_draft_passed()

    def _with_draft_passed(self) -> Self:
        passed = replace(self, draft=None)
        match self.draft:
            case m.Hypotheses() as reading:
                return passed._with_hypotheses(reading)
            case m.Plan() as plan:
                return replace(passed, plans=(*self.plans, plan), queue=plan.runs)
            case m.Conclusion() as conclusion:
                return replace(passed, conclusion=conclusion, request=None)
        return passed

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
    def is_split_plot(self) -> bool:
        return any(factor.hard_to_change for factor in self.spec.factors.values())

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

    @property
    def factors(self) -> dict[str, Factor]:
        """The operable pool: the campaign's factors, within the arbiter's rulings."""
        return ruled_factors(self.spec, self.rulings.values())

    @property
    def settable(self) -> dict[str, Factor]:
        """The pool, with a fine step for a range that has none, so that nobody is asked for 73.219481 °C."""
        exact = {name for each in equalities(self.spec.constraints) for name in each.names}
        return {name: each if name in exact else each.stepped() for name, each in self.factors.items()}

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
            constraints=self.spec.constraints,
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
