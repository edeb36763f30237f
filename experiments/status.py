"""Where a campaign stands, for programs and for people."""

from collections.abc import Iterable

from labtrio.agents.loose_ends import on_stopping, to_check
from labtrio.agents.state import State
from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Text
from labtrio.schema.anomalies import Anomaly
from labtrio.schema.base import Frozen
from labtrio.schema.findings import Finding
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.messages import Confirmed
from labtrio.schema.observations import CarryOver, Outlook, Recommendation
from labtrio.schema.runs import Reading
from labtrio.schema.words import counted


class Status(Frozen):
    """`used` counts the runs asked for, pending ones included.

    `verdicts` come when it is finished, and until then `so_far` has them as they would be now. Where a lot or
    the like changes an effect, `recommendation` is for the latest one, and `best_for` has each. `advice` is
    empty unless it is time to think of stopping.
    """

    name: str
    seed: int
    budget: int
    used: int
    batches: int
    pending: list[int]
    finished: bool
    recommendation: Recommendation | None
    best_for: dict[str, Recommendation]
    confirmed: Confirmed | None
    confirmation: str
    verdicts: list[Verdict]
    so_far: list[Verdict]
    anomalies: list[Anomaly]
    findings: list[Finding]
    next_experiments: list[str]
    limits: list[str]
    to_check: list[str]
    set_aside: list[str]
    digest: str
    unapplied_edits: str | None = None
    notes: list[str] = []
    carry_over: list[CarryOver] = []
    outlook: Outlook | None = None
    advice: str = ""

    @classmethod
    def of(cls, state: State, digest: str) -> "Status":
        conclusion = state.conclusion
        verdicts = conclusion.verdicts if conclusion else ()
        return cls(
            name=state.spec.name,
            seed=state.seed,
            budget=state.spec.budget,
            used=state.used,
            batches=state.batches,
            pending=[run.run for run in state.pending],
            finished=conclusion is not None,
            recommendation=state.analysis.best if state.analysis else None,
            best_for=state.analysis.best_for if state.analysis else {},
            confirmed=conclusion.confirmed if conclusion else None,
            confirmation=conclusion.confirmation if conclusion else "",
            verdicts=[each.about(state.claims[each.id].hypothesis) for each in verdicts],
            so_far=[] if conclusion else list(state.standing),
            anomalies=list(state.anomalies),
            findings=_standing_findings(state),
            next_experiments=list(conclusion.next_experiments if conclusion else ()),
            limits=list(conclusion.limits if conclusion else state.limits),
            to_check=list(conclusion.to_check if conclusion else to_check(state, state.standing)),
            set_aside=set_aside(state, state.readings.values()),
            digest=digest,
            carry_over=list(state.analysis.carry_over if state.analysis else ()),
            outlook=state.analysis.outlook if state.analysis else None,
            advice=on_stopping(state),
        )

    def progress(self) -> str:
        waiting = f" Waiting for run {', '.join(map(str, self.pending))}." if self.pending else ""
        done = f"{self.used - len(self.pending)} of {counted(self.budget, 'run')} done, seed {self.seed}."
        return f"{'Finished' if self.finished else 'Under way'}: {done}{waiting}"

    def answer(self) -> list[Block]:
        if not self.recommendation:
            return [Text("There are too few results to recommend a setting.", "note")]
        said = f"{'Recommended' if self.finished else 'Best so far'}: {self.recommendation}."
        rest = [Text(self.confirmation)] if self.confirmation and self.confirmed != "failed" else []
        return [*self.headline(), Text(said, "answer"), *self.answers_by_label(), *rest, *self.stopping()]

    def stopping(self) -> list[Block]:
        return [Text(self.advice, "note")] if self.advice else []

    def sources(self) -> list[Block]:
        return [Heading("Related runs"), Bullets(list(map(str, self.carry_over)))] if self.carry_over else []

    def headline(self) -> list[Block]:
        """What undermines the answer comes before it."""
        blocks: list[Block] = [Text(self.confirmation, "blocker")] if self.confirmed == "failed" else []
        changes = (each for each in self.anomalies if each.kind == "change")
        return blocks + [Text(each.statement, "warning") for each in changes]

    def answers_by_label(self) -> list[Block]:
        if not self.best_for:
            return []
        each = Bullets([f"With {label}: {best}." for label, best in self.best_for.items()])
        return [Text("That is for the runs as they are made now. The answer differs:"), each]

    def verdict_table(self) -> list[Block]:
        rows = [
            [
                each.id,
                claim(each),
                each.outcome,
                *(each.effect.digits() if each.effect else ("not estimable", "")),
                each.smallest_effect,
            ]
            for each in self.verdicts or self.so_far
        ]
        header = ["", "hypothesis", "verdict", "effect", "95% interval", "smallest that matters"]
        return (
            [Heading("Verdicts" if self.finished else "Hypotheses so far"), Grid(header, rows)]
            if rows
            else []
        )

    def surprises(self) -> list[Block]:
        items = [f"{each.id}: {each}" for each in self.anomalies]
        return [Heading("What surprised us"), Bullets(items)] if items else []

    def next_steps(self) -> list[Block]:
        return (
            [Heading("The next experiment"), Bullets(self.next_experiments)] if self.next_experiments else []
        )

    def checks(self) -> list[Block]:
        items = [each for each in self.to_check if each != self.confirmation]  # which stands by the answer
        return [Heading("What a person should still check"), Bullets(items)] if items else []

    def warnings(self) -> list[Block]:
        """What has to be read before the answer."""
        return [Text(self.unapplied_edits, "warning")] if self.unapplied_edits else []

    def page(self) -> Page:
        blocks = [
            *self.warnings(),
            Text(self.progress()),
            *self.answer(),
            *self.sources(),
            *self.verdict_table(),
            *self.surprises(),
            *self.checks(),
            *self.next_steps(),
        ]
        if self.set_aside:
            blocks += [Heading("Results set aside"), Bullets(_by_reason(self.set_aside))]
        return Page(self.name, [*blocks, *(Text(note, "note") for note in self.notes)])


def _standing_findings(state: State) -> list[Finding]:
    """A question that was marked as likely to stay open is no finding once it is settled after all."""
    verdicts = state.conclusion.verdicts if state.conclusion else state.standing
    undecided = {None, *(each.id for each in verdicts if each.outcome == "inconclusive")}
    marks = (each for each in state.marks if each.evidence.get("hypothesis") in undecided)
    on_plates = [each for plate in state.plates for each in plate.findings if each not in state.findings]
    return [*state.findings, *on_plates, *state.doubts, *marks]


def _by_reason(set_aside: list[str]) -> list[str]:
    rows: dict[str, list[str]] = {}
    for line in set_aside:
        label, _, reason = line.partition(": ")
        rows.setdefault(reason, []).append(label)
    return [f"{'; '.join(labels)}: {reason}" for reason, labels in rows.items()]


def claim(verdict: Verdict) -> str:
    peak = f": at {verdict.peak}" if verdict.peak and verdict.outcome == "supported" else ""
    borrowed = verdict.effect is not None and not verdict.runs
    return verdict.statement + peak + (" (from the notebook, not from these runs)" if borrowed else "")


def set_aside(state: State, readings: Iterable[Reading]) -> list[str]:
    """Each of these results that the model does not see, with the reason."""
    return [
        f"{each.label}: {state.rulings['row', each.label].why}."
        for each in readings
        if each.has_result and state.action(each) != "keep"
    ]
