"""What the team knows: a fold over the campaign's messages, and nothing else."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from labtrio.arbitration.ranges import ruled_factors
from labtrio.schema import messages as m
from labtrio.schema.advice import Ruling
from labtrio.schema.consultation import Consultation, Usage
from labtrio.schema.factors import Factor
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Stated, Verdict
from labtrio.schema.observations import Observation
from labtrio.schema.rules import Rule, Settled
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import Spec

_SHAPING = frozenset({"factors", "constraints", "safety", "batch", "design"})  # a change voids approved runs


@dataclass(frozen=True)
class State:
    spec: Spec
    seed: int
    last: m.Message
    rules: tuple[Rule, ...]
    settled: tuple[Settled, ...]
    runs: dict[int, Run] = field(default_factory=dict)
    readings: dict[tuple[int, int], Reading] = field(default_factory=dict)  # as last corrected
    replaced: tuple[Reading, ...] = ()  # what corrections took the place of
    recalled: frozenset[int] = frozenset()
    vouched: dict[str, str] = field(default_factory=dict)  # rows that a person checked, with the reason
    rulings: dict[tuple[str, str], Ruling] = field(default_factory=dict)
    overrides: dict[str, str] = field(default_factory=dict)
    hypotheses: dict[str, Stated] = field(default_factory=dict)
    withdrawn: dict[str, str] = field(default_factory=dict)
    from_notebook: tuple[Verdict, ...] = ()
    stated_times: int = 0  # once before any run, once more when a first batch suggests some
    limits: tuple[str, ...] = ()
    objections: tuple[Finding, ...] = ()  # every blocker that the critic has raised
    noted: frozenset[str] = frozenset()  # the codes of the faults that the critic has spoken of
    findings: tuple[Finding, ...] = ()  # on the runs as they were done
    plans: tuple[m.Plan, ...] = ()  # the approved ones
    queue: tuple[Run, ...] = ()  # approved, and not yet sent to the lab
    draft: m.Hypotheses | m.Plan | m.Conclusion | None = None  # with the critic, or sent back
    request: m.Request | None = None  # until it is answered
    analysis: m.Analysis | None = None
    conclusion: m.Conclusion | None = None
    analysed: bool = False
    reviewed: bool = True
    skills_used: frozenset[str] = frozenset()
    consultations: tuple[Consultation, ...] = ()

    @classmethod
    def begin(cls, brief: m.Brief) -> Self:
        runs = {run.run: run for run in brief.runs}
        return cls(brief.spec, brief.seed, brief, brief.rules, brief.settled, runs)._with_readings(
            brief.readings
        )

    def after(self, message: m.Message) -> Self:
        state = replace(self, last=message)
        match message:
            case Consultation():  # part of a turn, so not the last word
                return replace(self, consultations=(*self.consultations, message))
            case m.Request():
                return replace(state, request=message, draft=None)
            case m.Amendment():
                queue = () if _SHAPING.intersection(message.changed) else self.queue
                return replace(
                    state._reopened(review=True), spec=message.spec, rules=message.rules, queue=queue
                )
            case m.Override():
                overrides = self.overrides | {message.code: message.reason}
                return replace(
                    state._reopened(review=bool(self.readings)), overrides=overrides, analysed=self.analysed
                )
            case m.Results():
                return state._with_readings(message.readings)
            case m.Correction():
                before = [self.readings[r.run, r.reading] for r in message.readings]
                vouched = self.vouched | {
                    new.label: message.reason
                    for new, old in zip(message.readings, before, strict=True)
                    if new == old or new.but(actual=old.actual) != old  # a setting says nothing of the result
                }
                replaced = (*self.replaced, *before)
                return replace(state, vouched=vouched, replaced=replaced)._with_readings(message.readings)
            case m.Rulings():
                rulings = self.rulings | {(r.subject.kind, r.subject.name): r for r in message.rulings}
                return replace(
                    state, rulings={k: r for k, r in rulings.items() if k[1] not in message.lifted}
                )
            case m.Analysis():
                return replace(state, analysis=message, analysed=True)
            case m.Hypotheses() | m.Plan() | m.Conclusion():
                return replace(state, draft=message)
            case m.Review():
                return state._with_review(message)
            case m.Recall():
                return replace(state, recalled=self.recalled | set(message.runs))
            case m.Order():
                runs = self.runs | {run.run: run for run in message.runs}
                return replace(state, runs=runs, queue=self.queue[len(message.runs) :], request=None)
        return state

    def _with_readings(self, readings: tuple[Reading, ...]) -> Self:
        merged = self.readings | {(reading.run, reading.reading): reading for reading in readings}
        # The critic has already seen the plan, so only what departs from it needs another look.
        departs = any(r.actual or r.nuisance or r.status != "ok" or r.run < 0 for r in readings)
        return replace(self._reopened(review=departs or not self.left), readings=merged)

    def _reopened(self, review: bool) -> Self:
        reviewed = self.reviewed and not review
        return replace(self, analysed=False, reviewed=reviewed, conclusion=None, draft=None, request=None)

    def _with_review(self, review: m.Review) -> Self:
        changes: dict[str, Any] = {"draft": None}
        raised = (
            *review.objections,
            *(f for f in review.findings if f.severity == "blocker" and review.subject == "runs"),
        )
        changes["objections"] = tuple({each.message: each for each in (*self.objections, *raised)}.values())
        if not review.approved:
            return replace(self, objections=changes["objections"])
        if review.subject in ("runs", "plan"):
            changes["limits"] = (*review.limits, *self.concerns)
            changes["noted"] = self.noted | {
                each.code for each in review.findings if each.message in review.limits
            }
        if review.subject == "runs":
            changes |= {"reviewed": True, "findings": review.findings}
        match self.draft:
            case m.Hypotheses(stated=stated, withdrawn=withdrawn, settled=settled):
                changes["from_notebook"] = (*self.from_notebook, *settled)
                changes["hypotheses"] = self.hypotheses | {each.id: each for each in stated}
                changes["withdrawn"] = self.withdrawn | withdrawn
                changes["stated_times"] = self.stated_times + 1
            case m.Plan(runs=runs):
                changes |= {"plans": (*self.plans, self.draft), "queue": runs}
            case m.Conclusion():
                changes |= {"conclusion": self.draft, "request": None}
        return replace(self, **changes)

    @property
    def used(self) -> int:
        return sum(run > 0 and (run not in self.recalled or run in self.by_run) for run in self.runs)

    @property
    def concerns(self) -> list[str]:
        lists = (each.reply.get("concerns") for each in self.consultations if each.reply)
        said = (text for texts in lists if isinstance(texts, list) for text in texts if text)
        return [f"A model's concern, not checked: {text}" for text in dict.fromkeys(said)]

    @property
    def spent(self) -> Usage:
        return sum((each.usage for each in self.consultations), Usage())

    @property
    def left(self) -> int:
        return max(self.spec.budget - self.used, 0)

    @property
    def batches(self) -> int:
        return max([0, *(run.block for run in self.runs.values())])

    @cached_property
    def pending(self) -> list[Run]:
        return [
            run for run in self.runs.values() if run.run not in self.by_run and run.run not in self.recalled
        ]

    @property
    def factors(self) -> dict[str, Factor]:
        """The operable pool: the campaign's factors, within the arbiter's rulings."""
        return ruled_factors(self.spec, self.rulings.values())

    @property
    def settable(self) -> dict[str, Factor]:
        """The pool, with a fine step for a range that has none, so that nobody is asked for 73.219481 °C."""
        exact = {name for each in self.spec.constraints if each.equals is not None for name in each.terms}
        return {name: each if name in exact else each.stepped() for name, each in self.factors.items()}

    def action(self, reading: Reading) -> str:
        ruling = self.rulings.get(("row", reading.label))
        return ruling.action if ruling else "keep"

    @property
    def sets_aside(self) -> bool:
        return any(each.values and self.action(each) != "keep" for each in self.readings.values())

    @cached_property
    def by_run(self) -> dict[int, list[Reading]]:
        """Each finished run's readings, in run order."""
        grouped = defaultdict(list)
        for key in sorted(self.readings, key=lambda key: (key[0] > 0, abs(key[0]), key[1])):
            grouped[key[0]].append(self.readings[key])
        return dict(grouped)

    @cached_property
    def observations(self) -> tuple[Observation, ...]:
        """The finished runs, from the rows that the arbiter kept. A run with none left has no values."""
        return self._observed(every_row=False)

    def _observed(self, every_row: bool) -> tuple[Observation, ...]:
        lost = Counter(self._original(run) for run, rows in self.by_run.items() if rows[0].status == "lost")
        observations, outcomes = [], {name.strip().casefold() for name in self.spec.observed}
        for number, rows in self.by_run.items():
            run = self.runs[number]
            kept = [row for row in rows if every_row or self.action(row) == "keep"]
            values = {
                name: [row.values[name] for row in kept if name in row.values] for name in self.spec.responses
            }
            twice_lost = rows[0].status == "lost" and lost[self._original(number)] > 1
            observations.append(
                Observation.model_construct(
                    run=number,
                    settings=run.settings | rows[0].actual,
                    values={name: fmean(each) for name, each in values.items() if each},
                    block=run.block,
                    nuisance={k: v for k, v in rows[0].nuisance.items() if k not in outcomes},
                    infeasible=rows[0].status == "infeasible" or (twice_lost and not any(values.values())),
                )
            )
        return tuple(observations)

    def _original(self, run: int) -> int:
        return self.runs[run].repeats or run

    def study(self, every_row: bool = False) -> dict[str, Any]:
        """The fields of `CampaignData`."""
        return {
            "factors": self.settable,
            "responses": self.spec.responses,
            "constraints": self.spec.constraints,
            "observations": self._observed(every_row) if every_row else self.observations,
            "seed": self.seed,
        }
