"""The benchmark's results as tables and a plot."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from labtrio.benchmarks.critic import Results
from labtrio.benchmarks.critic.cases import SIZES, STRENGTHS
from labtrio.benchmarks.critic.detection import Score
from labtrio.benchmarks.critic.planning import PowerScore, RepairScore
from labtrio.benchmarks.critic.worth import Worth
from labtrio.formats.page import Block, Grid, Heading, Page, Picture, Text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MEASURES = {
    "recall": "recall, all strengths and sizes",
    "false_alarms": "sound studies with a false alarm",
    "precision": "alarms that concern the flaw",
    "named": "found flaws with all columns named",
    "exact": "and with no other column",
    "hidden": "hidden confounders that drew an alarm",
}
_PANELS_ACROSS = 5


def page(results: Results, pictures: bool = False) -> Page:
    title = "The critic's benchmark"
    if results.exported:
        return Page(title, [Text(f"Wrote {results.studies:,} studies and cases.json to {results.exported}.")])
    opening = f"Seed {results.seed}, {results.repeats} repeats. 95% intervals are in brackets."
    blocks: list[Block] = [Text(opening, "small")]
    if results.critics:
        blocks += _detection(results, pictures)
    if results.power:
        blocks += [Heading("Power"), _power(results.power)]
    if results.repair:
        blocks += [Heading("Repairs"), _repairs(results.repair)]
    if results.worth:
        blocks += [Heading("Verdicts with the critic off and on"), _worth(results.worth)]
    return Page(title, blocks)


def _detection(results: Results, pictures: bool) -> Iterator[Block]:
    scores = results.critics
    yield Heading(f"{results.studies:,} studies ({results.unscored:,} harmless ties not scored)")
    rows = [[label, *(getattr(each, key) for each in scores.values())] for key, label in _MEASURES.items()]
    yield Grid(["", *scores], rows)
    if pictures:
        yield _recall_picture(scores)
    for name, each in scores.items():
        yield Heading(f"Recall of {name} at 32-64 runs, by strength")
        yield _by_strength(each)
    yield Heading("Recall of labtrio by size, all graded kinds")
    yield _by_size(scores["labtrio"])
    for title, key in (("kind of sound study", "false_alarms_by_kind"), ("runs", "false_alarms_by_size")):
        rates = [getattr(each, key) for each in scores.values()]
        yield Heading(f"False alarms by {title}")
        yield Grid([title, *scores], [[group, *(each[group] for each in rates)] for group in rates[0]])


def _power(power: PowerScore) -> Grid:
    groups = {"under 0.7": power.under_70, "over 0.9": power.over_90}
    rows = [[name, rate, rate.total] for name, rate in groups.items()]
    return Grid(["simulated power", "flagged underpowered", "plans"], rows)


def _repairs(repair: RepairScore) -> Grid:
    rows: list[list[object]] = [
        ["pass a fresh review", repair.passed],
        ["pass, with a bias under one standard error", repair.sound],
        ["needed more runs", repair.enlarged],
        ["median bias before, in standard errors", repair.median_bias_before],
        ["median bias after", repair.median_bias_after],
    ]
    return Grid([f"{repair.passed.total:,} plans", ""], rows)


def _worth(worth: dict[str, Worth]) -> Grid:
    header = ["campaigns", "wrong, off", "wrong, on", "right, off", "right, on", "runs, off", "runs, on"]
    rows = [
        [name, w.off.wrong, w.on.wrong, w.off.right, w.on.right, w.off.mean_runs, w.on.mean_runs]
        for name, w in worth.items()
    ]
    return Grid(header, rows)


def _graded(score: Score) -> list[str]:
    return list(dict.fromkeys(cell.kind for cell in score.cells if cell.strength in STRENGTHS))


def _by_strength(score: Score) -> Grid:
    rates = {(cell.kind, cell.strength): cell.recall for cell in score.cells if cell.runs is None}
    rows = [
        [kind, *(rates.get((kind, each)) for each in (*STRENGTHS, 1.0)), least or "never"]
        for kind, least in score.fails_below.items()
    ]
    return Grid(["kind", *map(str, STRENGTHS), "present", "80% from"], rows)


def _by_size(score: Score) -> Grid:
    def pooled(runs: int, strength: float) -> str:
        rates = [cell.recall for cell in score.cells if (cell.runs, cell.strength) == (runs, strength)]
        total = sum(rate.total for rate in rates)
        return f"{sum(rate.hits for rate in rates) / total:.1%}" if total else ""

    return Grid(
        ["runs", *map(str, STRENGTHS)], [[runs, *(pooled(runs, s) for s in STRENGTHS)] for runs in SIZES]
    )


def _recall_picture(scores: dict[str, Score]) -> Picture:
    from labtrio.formats.figures import render

    rows = len(_graded(scores["labtrio"])) // _PANELS_ACROSS + 1  # which leaves a panel for the legend
    svg = render(lambda figure: _curves(figure, scores, rows), 9, 1.6 * rows + 0.5)
    return Picture("recall", svg, "Recall by the tie's correlation at 32-64 runs, with 95% intervals.")


def _curve(axes: "Axes", score: Score, kind: str) -> None:
    pooled = {cell.strength: cell.recall for cell in score.cells if (cell.kind, cell.runs) == (kind, None)}
    strengths = sorted(pooled)
    rates = [pooled[strength] for strength in strengths]
    values, lows, highs = (
        np.array([getattr(rate, end) for rate in rates]) for end in ("value", "low", "high")
    )
    axes.plot(strengths, values, marker=".")
    axes.fill_between(strengths, lows, highs, alpha=0.15, lw=0)


def _curves(figure: "Figure", scores: dict[str, Score], rows: int) -> None:
    kinds = _graded(scores["labtrio"])
    panels = figure.subplots(rows, _PANELS_ACROSS, sharey=True, squeeze=False).ravel()
    for kind, axes in zip(kinds, panels, strict=False):
        for score in scores.values():
            _curve(axes, score, kind)
        axes.set(title=kind, xlim=(0.1, 1), ylim=(-0.03, 1.03), xticks=[0.2, 0.4, 0.6, 0.8])
    for axes in panels[len(kinds) :]:
        axes.set_axis_off()
    for name, score in scores.items():
        panels[-1].plot([], label=f"{name}: {score.false_alarms.value or 0:.1%}")
    panels[-1].legend(title="false alarms", loc="center")
    figure.supxlabel("correlation")
    figure.supylabel("recall")
