"""Means over worlds with their standard errors, and differences between agents that are paired by world."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Self

from labtrio.experiments.arena.journal import Journal, Score
from labtrio.formats.page import Block, Grid, Heading, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.words import counted, first_few


class Mean(Frozen):
    """`se` is the standard error, which one world cannot give."""

    mean: float
    se: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        return cls(mean=fmean(values), se=stdev(values) / len(values) ** 0.5 if len(values) > 1 else None)

    def spelt(self, form: str) -> str:
        return f"{self.mean:{form}}" + ("" if self.se is None else f" ± {self.se:{form.lstrip('+')}}")


class Summary(Frozen):
    """One agent's means for an episode. `errors` is wrong plus missed, and `flawed` the share with a flaw.

    `flaws` counts episodes by code. `found` is the share of true answers given, by shape.
    """

    episodes: int
    lost: int
    errors: Mean
    regret: Mean
    right: Mean
    wrong: Mean
    missed: Mean
    flawed: Mean
    flaws: dict[str, int]
    found: dict[str, Mean]
    errors_by_kind: dict[str, Mean]

    @classmethod
    def of(cls, journals: Sequence[Journal]) -> Self:
        scores = [each.final_score for each in journals]
        figures = ("errors", "regret", "right", "wrong", "missed")
        codes = [code for score in scores for code in score.flaws]
        return cls(
            episodes=len(scores),
            lost=sum(bool(score.lost) for score in scores),
            flawed=Mean.of([bool(score.flaws) for score in scores]),
            flaws={code: codes.count(code) for code in sorted(set(codes))},
            found=_means(_answers(scores)),
            errors_by_kind=_means(_errors_by_kind(journals)),
            **{name: Mean.of([getattr(score, name) for score in scores]) for name in figures},
        )


def _answers(scores: Sequence[Score]) -> Iterator[tuple[str, float]]:
    """Each true answer's shape, and whether it was given."""
    for mark in (mark for score in scores for mark in score.marks):
        if mark.truth and mark.outcome in ("right", "missed"):
            yield "interaction" if mark.other else mark.truth[0], mark.outcome == "right"


def _errors_by_kind(journals: Sequence[Journal]) -> Iterator[tuple[str, float]]:
    for journal in journals:
        assert journal.debrief
        for kind in (f"level: {journal.debrief.level}", *journal.debrief.features):
            yield kind, journal.final_score.errors


def _means(labelled: Iterable[tuple[str, float]]) -> dict[str, Mean]:
    groups = defaultdict(list)
    for label, value in labelled:
        groups[label].append(value)
    return {label: Mean.of(groups[label]) for label in sorted(groups)}


class Comparison(Frozen):
    """`agent` minus `against`, world by world, so that below zero is better."""

    agent: str
    against: str
    errors: Mean
    regret: Mean


class Played(Score):
    agent: str
    world: str


class Standings(Frozen):
    """`resumed` counts the episodes that were taken from an earlier run in the same folder."""

    worlds: list[str]
    seed: int
    agents: dict[str, Summary]
    comparisons: list[Comparison]
    episodes: list[Played]
    resumed: int = 0
    report: str | None = None

    @classmethod
    def of(cls, played: Mapping[str, Sequence[Journal]]) -> Self:
        first, *others = played
        return cls(
            worlds=[each.world for each in played[first]],
            seed=played[first][0].seed,
            agents={agent: Summary.of(journals) for agent, journals in played.items()},
            comparisons=[_compared(agent, first, played) for agent in others],
            episodes=[
                Played(agent=agent, world=each.world, **dict(each.final_score))
                for agent, journals in played.items()
                for each in journals
            ],
        )

    def page(self) -> Page:
        header = ["agent", "wrong + missed", "regret", "right", "wrong", "missed", "with a flaw", "lost"]
        rows = [
            [
                agent,
                each.errors.spelt(".2f"),
                each.regret.spelt(".3f"),
                *(figure.spelt(".2f") for figure in (each.right, each.wrong, each.missed)),
                each.flawed.spelt(".0%"),
                each.lost,
            ]
            for agent, each in self.agents.items()
        ]
        opening = "Each figure is a mean for an episode, with its standard error. Regret runs from 0 to 1."
        blocks: list[Block] = [Text(opening, "small"), Grid(header, rows), *self._losses()]
        if self.comparisons:
            gaps = [
                [each.agent, each.errors.spelt("+.2f"), each.regret.spelt("+.3f")]
                for each in self.comparisons
            ]
            blocks += [
                Heading(f"Minus {self.comparisons[0].against}, paired by world"),
                Grid(header[:3], gaps),
            ]
        if self.resumed:
            blocks.append(Text(f"Taken from an earlier run: {counted(self.resumed, 'episode')}.", "small"))
        return Page(f"The arena: {counted(len(self.worlds), 'world')}, seed {self.seed}", blocks)

    def _losses(self) -> list[Block]:
        blocks: list[Block] = []
        for agent in self.agents:
            if lost := [each for each in self.episodes if each.agent == agent and each.lost]:
                worlds = first_few([each.world for each in lost], 8)
                blocks.append(Text(f"{agent} lost world {worlds}. In the first, {lost[0].lost}", "warning"))
        return blocks


def _compared(agent: str, against: str, played: Mapping[str, Sequence[Journal]]) -> Comparison:
    pairs = [(a.final_score, b.final_score) for a, b in zip(played[agent], played[against], strict=True)]
    return Comparison(
        agent=agent,
        against=against,
        errors=Mean.of([own.errors - other.errors for own, other in pairs]),
        regret=Mean.of([own.regret - other.regret for own, other in pairs]),
    )
