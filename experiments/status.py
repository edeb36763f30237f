"""Where a campaign stands, for programs and for people."""

from labtrio.agents.conclusions import to_check
from labtrio.agents.state import State
from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.observations import Recommendation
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
    digest: str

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
                each.statement + (f": at {each.peak}" if each.peak and each.outcome == "supported" else ""),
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

    def page(self) -> Page:
        return Page(self.name, [Text(self.progress()), *self.answer(), *self.verdict_table(), *self.checks()])


class Receipt(Frozen):
    """What a sheet added. `queries` are results that stay out of the model until a person answers."""

    recorded: list[int]
    pending: list[int]
    queries: list[str]
    nuisance: list[str]

    def page(self) -> Page:
        blocks: list[Block] = [Text(f"Please check {query}", "warning") for query in self.queries]
        if self.queries:
            blocks.append(
                Text("Answer with `labtrio correct`: give the right value, or none to say that it stands.")
            )
        if self.nuisance:
            blocks.append(
                Text(
                    f"Taken as nuisance variables: {', '.join(self.nuisance)}. "
                    "List any outcome among them under `observed`."
                )
            )
        if self.pending:
            runs = ", ".join(map(str, self.pending))
            blocks.append(
                Text(
                    f"Still waiting for run {runs}. If one will not come, "
                    "set its status to lost or infeasible."
                )
            )
        return Page(
            f"Recorded {counted(len(self.recorded), 'run')}."
            if self.recorded
            else "Nothing new in this sheet.",
            blocks,
        )
