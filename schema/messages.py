"""Everything that is said in a campaign. `str(message)` says it in plain sentences."""

from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field, JsonValue

from labtrio.schema.advice import Ruling
from labtrio.schema.anomalies import Anomaly, FollowUp, Sighting
from labtrio.schema.attachments import Attachments
from labtrio.schema.base import Frozen, Interval, Level
from labtrio.schema.consultation import Consultation
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Outcome, Stated, Verdict
from labtrio.schema.observations import CarryOver, Outlook, Recommendation
from labtrio.schema.plates import Load, PlateResult
from labtrio.schema.profiles import Classical, Profile
from labtrio.schema.rules import Rule, Settled
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import Spec
from labtrio.schema.words import counted, joined

VERSION = "4"
"""Of the team's rules. Raise it whenever the same record could lead an agent to say something else."""

Role = Literal["researcher", "critic", "executor"]
Purpose = Literal["screen", "optimise", "confirm"]
OWN_PLAN, FROM_RELATED_RUNS = "the person's own", "guided by related runs"  # as a plan's strategy
Confirmed = Literal["confirmed", "failed", "unconfirmed"]


def _sentences(*parts: str | Iterable[str]) -> str:
    flat = [each for part in parts for each in ([part] if isinstance(part, str) else part) if each]
    return " ".join(each if each.endswith((".", "?", ":")) else each + "." for each in flat)


class Said(Frozen):
    """`version` is that of the team's rules when this was said. The first releases recorded none."""

    sender: ClassVar[str]
    version: str | None = None


class Brief(Said):
    """Holds a copy of all that the campaign took from outside, so that replay needs none of it."""

    sender = "person"
    kind: Literal["brief"] = "brief"
    spec: Spec
    seed: int
    runs: tuple[Run, ...] = ()
    readings: tuple[Reading, ...] = ()
    rules: tuple[Rule, ...] = ()
    settled: tuple[Settled, ...] = ()
    attachments: Attachments = Attachments()

    def __str__(self) -> str:
        spec = self.spec
        return _sentences(
            f"Find the best {', '.join(spec.factors)} for {', '.join(spec.responses)}, "
            f"in {counted(spec.budget, 'run')} of {spec.batch} a batch",
            f"There are {counted(len(self.runs), 'earlier run')}" if self.runs else "",
            str(self.attachments),
        )


class Request(Said):
    """Asks for the next batch, or offers the person's own, whose rows keep any columns of their own."""

    sender = "person"
    kind: Literal["request"] = "request"
    own_plan: tuple[dict[str, Level], ...] = ()

    def __str__(self) -> str:
        return (
            f"I would like to do these {counted(len(self.own_plan), 'run')}."
            if self.own_plan
            else "What next?"
        )


class Amendment(Said):
    """`attachments` is None where they stay as they were."""

    sender = "person"
    kind: Literal["amendment"] = "amendment"
    spec: Spec
    rules: tuple[Rule, ...]
    changed: tuple[str, ...]
    reason: str
    details: tuple[str, ...] = ()
    attachments: Attachments | None = None

    def __str__(self) -> str:
        return _sentences(f"Changed {'; '.join(self.details) or ', '.join(self.changed)}:", self.reason)


class Override(Said):
    """Findings with this code stop nothing from now on, and are stated as limits."""

    sender = "person"
    kind: Literal["override"] = "override"
    code: str
    reason: str

    def __str__(self) -> str:
        return _sentences(f"I override the critic on {self.code}:", self.reason)


class Correction(Said):
    """Readings that take the place of earlier ones, which stay on record.

    `whole_run` is a run that was withdrawn as such, and so with any reading of it that comes later.
    """

    sender = "person"
    kind: Literal["correction"] = "correction"
    readings: tuple[Reading, ...]
    reason: str
    whole_run: int | None = None

    def __str__(self) -> str:
        return _sentences(f"For the record, {'; '.join(map(str, self.readings))}:", self.reason)


class Retraction(Said):
    """Takes back a recorded sheet. Sheets are counted from 1, and the one taken back stays on record."""

    sender = "person"
    kind: Literal["retraction"] = "retraction"
    sheet: int
    reason: str

    def __str__(self) -> str:
        return _sentences(f"I take back sheet {self.sheet}:", self.reason)


class Layout(Said):
    """Where the pending runs go. It is on record so that no later edit or release moves a well."""

    sender = "lab"
    kind: Literal["layout"] = "layout"
    loads: tuple[Load, ...]

    def __str__(self) -> str:
        return _sentences(
            f"{load.name.capitalize()} holds {counted(len(load.runs), 'run')} "
            f"in {counted(len(load.places), 'well' if load.size else 'place')}"
            for load in self.loads
        )


class Results(Said):
    """`traces` are instruments' tables, as columns. `simulated` results can be made again from the seed."""

    sender = "lab"
    kind: Literal["results"] = "results"
    readings: tuple[Reading, ...]
    traces: dict[str, dict[str, list[Level | None]]] = {}
    hours: float = 0.0
    cost: float = 0.0
    simulated: bool = False
    plates: tuple[PlateResult, ...] = ()

    def __str__(self) -> str:
        runs = counted(len({reading.run for reading in self.readings}), "run")
        failed = {f"Run {r.run}: {r.status}": None for r in self.readings if r.status != "ok"}
        took = f", after {self.hours:.1f} hours" if self.hours else ""
        return _sentences(f"{counted(len(self.readings), 'reading')} from {runs}{took}", failed)


class Hypotheses(Said):
    """The researcher's reading of the runs so far.

    `stated` are new. The critic had the `withdrawn` ones dropped, and the `given_up` ones lost their lead.
    `anomalies` are all that stand, and `standing` has the verdict that each hypothesis would get now.
    """

    sender = "researcher"
    kind: Literal["hypotheses"] = "hypotheses"
    stated: tuple[Stated, ...]
    withdrawn: dict[str, str] = {}
    settled: tuple[Verdict, ...] = ()
    given_up: dict[str, str] = {}
    anomalies: tuple[Anomaly, ...] = ()
    follow_ups: tuple[FollowUp, ...] = ()
    standing: tuple[Verdict, ...] = ()
    remarks: tuple[str, ...] = ()

    def __str__(self) -> str:
        stated = [f"{each.id}: {each.hypothesis} ({each.basis})" for each in self.stated]
        known = [f'"{each.statement}" is {each.outcome} already. {each.limits[-1]}' for each in self.settled]
        dropped = [f"I withdraw {name}" for name in self.withdrawn]
        dropped += [f"I give up {joined(self.given_up)}"] if self.given_up else []
        return _sentences(known, stated, dropped, self.remarks) or "Nothing new to test."


class Plan(Said):
    """`expected` is what repeats of the best setting should give, said before they are run.

    `emphasis` is what a guided batch was asked to favour, which a revision keeps.
    """

    sender = "researcher"
    kind: Literal["plan"] = "plan"
    purpose: Purpose
    strategy: str
    why: str
    runs: tuple[Run, ...]
    revision: int = 0
    expected: Recommendation | None = None
    emphasis: str = "auto"

    def __str__(self) -> str:
        opening = "Revised plan" if self.revision else "Plan"
        return _sentences(
            f"{opening} to {self.purpose}: {counted(len(self.runs), 'run')}, {self.strategy}", self.why
        )


class Review(Said):
    """`objections` send the work back. `limits` hold for all runs so far, and go into the conclusion."""

    sender = "critic"
    kind: Literal["review"] = "review"
    subject: Literal["hypotheses", "plan", "runs", "conclusion"]
    findings: tuple[Finding, ...] = ()
    objections: tuple[Finding, ...] = ()
    limits: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def approved(self) -> bool:
        return not self.objections

    def __str__(self) -> str:
        if self.objections:
            return _sentences(
                f"I send the {self.subject} back", *([f.message, f.fix] for f in self.objections)
            )
        opening = (
            "I have checked the runs as they were done"
            if self.subject == "runs"
            else f"I pass the {self.subject}"
        )
        return _sentences(
            opening, "On record:" if self.remarks and self.subject != "hypotheses" else "", self.remarks
        )


class Order(Said):
    sender = "executor"
    kind: Literal["order"] = "order"
    runs: tuple[Run, ...]

    def __str__(self) -> str:
        first, last = self.runs[0], self.runs[-1]
        return f"Batch {first.block} goes to the lab: runs {first.run} to {last.run}."


class Recall(Said):
    """Runs taken off the sheet. They cost nothing, unless their results arrive all the same."""

    sender = "executor"
    kind: Literal["recall"] = "recall"
    runs: tuple[int, ...]

    def __str__(self) -> str:
        return f"Do not do run {', '.join(map(str, self.runs))}: the campaign as changed does not allow it."


class Rulings(Said):
    """`rulings` are new or changed; `lifted` names the rows that no longer need one."""

    sender = "arbiter"
    kind: Literal["rulings"] = "rulings"
    rulings: tuple[Ruling, ...]
    lifted: tuple[str, ...] = ()

    def __str__(self) -> str:
        alike: dict[str, list[str]] = {}
        for ruling in self.rulings:
            alike.setdefault(f"{ruling.action}: {ruling.why}", []).append(ruling.subject.name)
        each = [f"For {' and '.join(names)}, {decision}" for decision, names in alike.items()]
        return _sentences(each, [f"The ruling on {name} is lifted" for name in self.lifted])


class Analysis(Said):
    """`seen` is all that was noticed at the bench so far, and `remarks` tell what of that is new.

    Where a lot or the like changes an effect, `best` is for the latest and `best_for` has each. Only the
    first releases gave `effects`, which are the main effects of a first batch.
    """

    sender = "executor"
    kind: Literal["analysis"] = "analysis"
    best: Recommendation | None = None
    noise_sd: dict[str, float] = {}
    effects: dict[str, Interval] = {}
    best_for: dict[str, Recommendation] = {}
    seen: tuple[Sighting, ...] = ()
    remarks: tuple[str, ...] = ()
    carry_over: tuple[CarryOver, ...] = ()
    outlook: Outlook | None = None

    def __str__(self) -> str:
        best = (
            f"Best so far: {self.best}" if self.best else "There are too few results to name a best setting"
        )
        by_label = [f"With {name}: {each}" for name, each in self.best_for.items()]
        return _sentences(self.remarks, best, by_label, map(str, self.carry_over))


class WriteUp(Said):
    """What the report draws and tabulates. `with_every_row` is the best setting had no row been set aside."""

    sender = "executor"
    kind: Literal["write-up"] = "write-up"
    profile: Profile
    classical: Classical | None
    with_every_row: Recommendation | None

    def __str__(self) -> str:
        return "The numbers for the report's figures and tables are on record."


class Conclusion(Said):
    """`with_every_row` is the prediction at the same settings had no row been set aside."""

    sender = "researcher"
    kind: Literal["conclusion"] = "conclusion"
    recommendation: Recommendation | None
    verdicts: tuple[Verdict, ...]
    limits: tuple[str, ...]
    to_check: tuple[str, ...]
    confirmed: Confirmed | None = None
    confirmation: str = ""
    next_experiments: tuple[str, ...] = ()
    with_every_row: Recommendation | None = None
    verdicts_with_every_row: tuple[Verdict, ...] = ()
    revision: int = 0

    def __str__(self) -> str:
        return _sentences(
            f"I recommend {self.recommendation}"
            if self.recommendation
            else "There is too little to recommend from",
            self.confirmation,
            [
                f"{outcome.capitalize()}: {joined(names)}"
                for outcome in get_args(Outcome)
                if (names := [each.id for each in self.verdicts if each.outcome == outcome])
            ],
        )


class Failure(Said):
    sender = "team"
    kind: Literal["failure"] = "failure"
    reason: str

    def __str__(self) -> str:
        return self.reason


class SkillCall(Frozen):
    kind: Literal["skill"] = "skill"
    role: str
    skill: str
    version: str | None = None  # the skill's
    inputs: dict[str, JsonValue]
    output: dict[str, JsonValue] | None = None
    error: str | None = None


Input = Brief | Request | Amendment | Override | Correction | Retraction | Layout | Results
"""What comes from outside the team. Everything else follows from these, the seed and any model's replies."""
Reply = Hypotheses | Plan | Review | Order | Analysis | Conclusion | Failure
"""What ends an agent's turn."""
Answer = Reply | Recall | Rulings | WriteUp
Message = Input | Answer | Consultation
Event = Annotated[Message | SkillCall, Field(discriminator="kind")]
