"""Where a campaign stands, for programs and for people."""

from collections.abc import Iterable

from labtrio.agents.conclusions import to_check
from labtrio.agents.state import State
from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.observations import Recommendation
from labtrio.schema.runs import Reading
from labtrio.schema.words import counted


class Status(Frozen):
    """`used` counts the runs asked for, pending ones included. Verdicts come when it is finished."""

    name: str
    seed: int
    budget: int
    used: int
    batches: int
    pending: list[int]
    finished: bool
    recommendation: Recommendation | None
    verdicts: list[Verdict]
    limits: list[str]
    to_check: list[str]
    set_aside: list[str]
    digest: str
    unapplied_edits: str | None = None
    notes: list[str] = []

    @classmethod
    def of(cls, state: State, digest: str) -> "Status":
        conclusion = state.conclusion
        return cls(
            name=state.spec.name,
            seed=state.seed,
            budget=state.spec.budget,
            used=state.used,
            batches=state.batches,
            pending=[run.run for run in state.pending],
            finished=conclusion is not None,
            recommendation=state.analysis.best if state.analysis else None,
            verdicts=list(conclusion.verdicts if conclusion else ()),
            limits=list(conclusion.limits if conclusion else state.limits),
            to_check=list(conclusion.to_check if conclusion else to_check(state)),
            set_aside=set_aside(state, state.readings.values()),
            digest=digest,
        )

    def progress(self) -> str:
        waiting = f" Waiting for run {', '.join(map(str, self.pending))}." if self.pending else ""
        done = f"{self.used - len(self.pending)} of {counted(self.budget, 'run')} done, seed {self.seed}."
        return f"{'Finished' if self.finished else 'Under way'}: {done}{waiting}"

    def answer(self) -> list[Block]:
        if not self.recommendation:
            return [Text("There are too few results to recommend a setting.", "note")]
        return [
            Text(f"{'Recommended' if self.finished else 'Best so far'}: {self.recommendation}.", "answer")
        ]

    def verdict_table(self) -> list[Block]:
        rows = [
            [
                each.id,
                _claim(each),
                each.outcome,
                *(each.effect.digits() if each.effect else ("not estimable", "")),
                each.smallest_effect,
            ]
            for each in self.verdicts
        ]
        header = ["", "hypothesis", "verdict", "effect", "95% interval", "smallest that matters"]
        return [Heading("Verdicts"), Grid(header, rows)] if rows else []

    def checks(self) -> list[Block]:
        return [Heading("What a person should still check"), Bullets(self.to_check)] if self.to_check else []

    def warnings(self) -> list[Block]:
        """What has to be read before the answer."""
        return [Text(self.unapplied_edits, "warning")] if self.unapplied_edits else []

    def page(self) -> Page:
        blocks = [
            *self.warnings(),
            Text(self.progress()),
            *self.answer(),
            *self.verdict_table(),
            *self.checks(),
        ]
        if self.set_aside:
            blocks += [Heading("Results set aside"), Bullets(self.set_aside)]
        return Page(self.name, [*blocks, *(Text(note, "note") for note in self.notes)])


def _claim(verdict: Verdict) -> str:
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
