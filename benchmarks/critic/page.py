"""The benchmark's results as tables and a plot."""

from typing import TYPE_CHECKING

from labtrio.benchmarks.critic import Results
from labtrio.benchmarks.critic.cases import SIZES, STRENGTHS
from labtrio.benchmarks.critic.detection import Score
from labtrio.formats.page import Block, Grid, Heading, Page, Picture, Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASURES = {
    "recall": "recall, all strengths and sizes",
    "false_alarms": "sound studies with a false alarm",
    "precision": "alarms that concern the flaw",
    "named": "found flaws with all columns named",
    "exact": "and with no other column",
    "hidden": "hidden confounders that drew an alarm",
}


def page(results: Results, pictures: bool = False) -> Page:
    blocks: list[Block] = [
        Text(f"Seed {results.seed}, {results.repeats} repeats. 95% intervals are in brackets.", "small")
    ]
    if results.exported:
        blocks = [Text(f"Wrote {results.studies:,} studies and cases.json to {results.exported}.")]
    if scores := results.critics:
        blocks += [Heading(f"{results.studies:,} studies ({results.unscored:,} harmless ties not scored)")]
        rows = [
            [label, *(getattr(each, key) for each in scores.values())] for key, label in _MEASURES.items()
        ]
        blocks += [Grid(["", *scores], rows)]
        if pictures:
            from labtrio.formats.figures import render

            height = 1.6 * (len(_graded(scores["labtrio"])) // 5 + 1) + 0.5
            svg = render(lambda figure: _curves(figure, scores), 9, height)
            blocks += [
                Picture("recall", svg, "Recall by the tie's correlation at 32-64 runs, with 95% intervals.")
            ]
        for name, each in scores.items():
            blocks += [Heading(f"Recall of {name} at 32-64 runs, by strength"), _by_strength(each)]
        blocks += [Heading("Recall of labtrio by size, all graded kinds"), _by_size(scores["labtrio"])]
        for title, key in (("kind of sound study", "false_alarms_by_kind"), ("runs", "false_alarms_by_size")):
            rates = [getattr(each, key) for each in scores.values()]
            rows = [[group, *(each[group] for each in rates)] for group in rates[0]]
            blocks += [Heading(f"False alarms by {title}"), Grid([title, *scores], rows)]
    if power := results.power:
        rows = [
            ["under 0.7", power.under_70, power.under_70.total],
            ["over 0.9", power.over_90, power.over_90.total],
        ]
        blocks += [Heading("Power"), Grid(["simulated power", "flagged underpowered", "plans"], rows)]
    if repair := results.repair:
        rows = [
            ["pass a fresh review", repair.passed],
            ["pass, with a bias under one standard error", repair.sound],
            ["needed more runs", repair.enlarged],
            ["median bias before, in standard errors", repair.median_bias_before],
            ["median bias after", repair.median_bias_after],
        ]
        blocks += [Heading("Repairs"), Grid([f"{repair.passed.total:,} plans", ""], rows)]
    if results.worth:
        header = ["campaigns", "wrong, off", "wrong, on", "right, off", "right, on", "runs, off", "runs, on"]
        rows = [
            [name, w.off.wrong, w.on.wrong, w.off.right, w.on.right, w.off.mean_runs, w.on.mean_runs]
            for name, w in results.worth.items()
        ]
        blocks += [Heading("Verdicts with the critic off and on"), Grid(header, rows)]
    return Page("The critic's benchmark", blocks)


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


def _curves(figure: "Figure", scores: dict[str, Score]) -> None:
    kinds = _graded(scores["labtrio"])
    panels = figure.subplots(len(kinds) // 5 + 1, 5, sharey=True, squeeze=False).ravel()
    for kind, axes in zip(kinds, panels, strict=False):
        for score in scores.values():
            cells = sorted(
                (c for c in score.cells if c.kind == kind and c.runs is None), key=lambda c: c.strength
            )
            strengths, rates = [cell.strength for cell in cells], [cell.recall for cell in cells]
            axes.plot(strengths, [rate.value for rate in rates], marker=".")
            axes.fill_between(
                strengths, [rate.low for rate in rates], [rate.high for rate in rates], alpha=0.15, lw=0
            )
        axes.set(title=kind, xlim=(0.1, 1), ylim=(-0.03, 1.03), xticks=[0.2, 0.4, 0.6, 0.8])
    for axes in panels[len(kinds) :]:
        axes.set_axis_off()
    for name, score in scores.items():
        panels[-1].plot([], label=f"{name}: {score.false_alarms.value or 0:.1%}")
    panels[-1].legend(title="false alarms", loc="center")
    figure.supxlabel("correlation")
    figure.supylabel("recall")
