"""The team's state: a fold over the campaign's messages, and nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from labtrio.agents.knowledge import Knowledge
from labtrio.domain.ledger import Ledger
from labtrio.schema import messages as m
from labtrio.schema.base import Level
from labtrio.schema.consultation import Consultation
from labtrio.schema.runs import Reading

_SHAPING = frozenset(
    {"factors", "constraints", "candidates", "safety", "batch", "design"}
)  # a change voids approved runs


@dataclass(frozen=True)
class State(Knowledge):
    @classmethod
    def begin(cls, brief: m.Brief) -> Self:
        runs = {run.run: run for run in brief.runs}
        state = cls(brief.spec, brief.seed, brief, brief.rules, brief.settled, brief.attachments, runs)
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
                return self._amended(message)
            case m.Override():
                overrides = self.overrides | {message.code: message.reason}
                reopened = self._reopened(review=bool(self.readings))
                return replace(reopened, overrides=overrides, analysed=self.analysed, write_up=self.write_up)
            case m.Layout():
                return replace(self, loads=(*self.loads, *message.loads))
            case m.Results():
                return self._with_results(message)
            case m.Correction():
                return self._with_correction(message)
            case m.Retraction():
                return self._with_retraction(message)
        return self

    def _amended(self, amendment: m.Amendment) -> Self:
        state = replace(
            self._reopened(review=True),
            spec=amendment.spec,
            rules=amendment.rules,
            attachments=amendment.attachments or self.attachments,
            queue=() if _SHAPING.intersection(amendment.changed) else self.queue,
        )
        added = {name: each for name, each in amendment.spec.factors.items() if name not in self.spec.factors}
        return state._with_factors({name: each.earlier for name, each in added.items()}) if added else state

    def _with_factors(self, earlier: Mapping[str, Level | None]) -> Self:
        """Give every run so far its value of each new factor: as its rows recorded it, or else `earlier`."""
        runs = {}
        for number, run in self.runs.items():
            values = {name: self.recorded_value(number, name, value) for name, value in earlier.items()}
            runs[number] = run.but(settings=run.settings | values)
        return replace(self, runs=runs, follow_ups=())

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
        state = replace(self, vouched=vouched)._with_ledger(ledger, results.readings)
        if not results.plates:
            return state
        plates = self.plates_by_sheet | {len(ledger.sheets): results.plates}
        return replace(state, plates_by_sheet=plates, reviewed=False)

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
        gone = {
            each.message
            for plate in self.plates_by_sheet.get(retraction.sheet, ())
            for each in plate.findings
        }
        return replace(
            self._reopened(review=True),
            findings=tuple(each for each in self.findings if each.message not in gone),
            limits=tuple(each for each in self.limits if each not in gone),
            ledger=self.ledger.without_sheet(retraction.sheet),
            plates_by_sheet=self.plates_by_sheet | {retraction.sheet: ()},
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
