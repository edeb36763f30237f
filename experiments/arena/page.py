"""The arena's HTML page: the table, and episodes that open to show where an agent was fooled."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import numpy as np

from labtrio.experiments.arena.claims import Mark
from labtrio.experiments.arena.journal import Debrief, Journal, Score
from labtrio.experiments.arena.standings import Mean, Standings
from labtrio.formats.page import Block, Bullets, Fold, Grid, Heading, Page, Picture, Text, cell, printable
from labtrio.schema.words import counted, joined

SHOWN = 200  # episodes of each agent; more would make the page slow to open
_LEFT, _WIDTH, _ROW = 150, 620, 26  # of the picture, in pixels
_INK, _FLAWED, _HIDDEN, _READ = "#7b8794", "#d55e00", "#e69f00", "#0072b2"


def arena_page(standings: Standings, played: Mapping[str, Sequence[Journal]], shown: int = SHOWN) -> Page:
    table, agents = standings.page(), standings.agents
    blocks: list[Block] = [
        *table.blocks,
        Heading("True answers found, by shape"),
        _by_kind({agent: each.found for agent, each in agents.items()}, ".0%"),
        Heading("Wrong + missed, by kind of world"),
        _by_kind({agent: each.errors_by_kind for agent, each in agents.items()}, ".2f"),
    ]
    for agent, journals in played.items():
        worst_first = sorted(journals, key=lambda each: (-each.final_score.errors, -each.final_score.regret))
        which = "Episodes" if len(journals) <= shown else f"The {shown} worst episodes"
        blocks += [Heading(f"{which} of {agent}"), *map(_episode, worst_first[:shown])]
    return Page(table.title, blocks)


def _by_kind(columns: Mapping[str, Mapping[str, Mean]], form: str) -> Grid:
    kinds = dict.fromkeys(kind for column in columns.values() for kind in column)
    rows = [
        [kind, *(each[kind].spelt(form) if kind in each else None for each in columns.values())]
        for kind in kinds
    ]
    return Grid(["", *columns], rows)


def _episode(journal: Journal) -> Fold:
    score, debrief = journal.final_score, journal.debrief
    assert debrief
    tally = f"{score.right} right, {score.wrong} wrong, {score.missed} missed, regret {score.regret:.2f}"
    tags = [*score.flaws, *(["lost"] if score.lost else [])]
    summary = "; ".join([f"World {Path(journal.world).name} ({debrief.level}): {tally}", *tags])
    blocks: list[Block] = [Text(f"The agent lost: {score.lost}", "blocker")] if score.lost else []
    smallest = f"{debrief.smallest_effect:.3g} {debrief.unit}".strip()
    features = joined(["drift", "day effects", *debrief.features])
    used = f"{counted(score.runs, 'run')} on {counted(len(journal.days), 'day')}"
    blocks.append(
        Text(f"The agent did {used}. The smallest effect was {smallest}. Features: {features}.", "small")
    )
    if score.biases:
        blocks += [
            Heading("Flaws in its design", 3),
            Bullets([f"{each.code}: {each}" for each in score.biases]),
        ]
    if journal.days:
        blocks.append(_picture(journal, debrief))
    blocks.append(Grid(["about", "claimed", "truth", "outcome", "why"], _claim_rows(score, debrief)))
    idle = {mark.factor: "any" for mark in score.marks if not mark.other and mark.truth == ["none"]}
    settings = [
        [name, (journal.settings or {}).get(name), best] for name, best in (debrief.best | idle).items()
    ]
    return Fold(summary, [*blocks, Grid(["factor", "submitted", "a best setting"], settings)])


def _claim_rows(score: Score, debrief: Debrief) -> list[list[str]]:
    """A missed answer has no row of its own if a wrong claim's row already shows it."""
    claimed = {frozenset((mark.factor, mark.other)) for mark in score.marks if mark.outcome == "wrong"}
    return [
        [
            " × ".join(filter(None, (mark.factor, mark.other))),
            mark.claimed or "",
            " or ".join(mark.truth),
            mark.outcome,
            _why(mark, score, debrief) if mark.outcome == "wrong" else "",
        ]
        for mark in score.marks
        if mark.claimed or frozenset((mark.factor, mark.other)) not in claimed
    ]


def _why(mark: Mark, score: Score, debrief: Debrief) -> str:
    """What may have misled the agent about this factor."""
    reasons = [f"it went with {each.tied_to}" for each in score.biases if each.factor == mark.factor]
    if any((each.factor, each.shape) == (mark.factor, mark.claimed) for each in debrief.beliefs):
        reasons.append("it repeats the lab's false belief")
    return "; ".join(reasons)


def _picture(journal: Journal, debrief: Debrief) -> Picture:
    """Written directly, since a plotting library would take longer over it than an episode takes."""
    flawed = {each.factor for each in journal.final_score.biases}
    strips = [
        (name, column / max(column.max(), 1), _FLAWED if name in flawed else _INK, 1)
        for name, column in zip(debrief.best, np.array(debrief.points).T, strict=True)
    ]
    readings, hidden = _run_means(journal, debrief.response), np.array(debrief.disturbance)
    known = readings[np.isfinite(readings)]
    span = max(np.ptp(known) if len(known) else 0, np.ptp(hidden), debrief.smallest_effect)
    strips.append(("hidden disturbance", (hidden - hidden.min()) / span, _HIDDEN, 3))
    strips.append((debrief.response, (readings - known.min(initial=np.inf)) / span, _READ, 3))

    step, top, parts = _WIDTH / len(hidden), 0, []
    for name, heights, colour, rows in strips:
        room = rows * _ROW
        dots = "".join(
            f"M{_LEFT + (run + 0.5) * step:.0f} {top + room - 6 - height * (room - 12):.0f}h0"
            for run, height in enumerate(heights)
            if np.isfinite(height)
        )
        parts.append(f'<text x="{_LEFT - 8}" y="{top + room // 2 + 4}">{escape(printable(name)[:22])}</text>')
        parts.append(f'<path d="{dots}" stroke="{colour}"/>')
        top += room
    day_ends = np.cumsum([0, *(len(day.sheet) for day in journal.days)])
    lines = [f"M{_LEFT + end * step:.0f} 0v{top}" for end in day_ends]
    lines += [f"M{_LEFT} {y}h{_WIDTH}" for y in np.cumsum([0, *(each[3] * _ROW for each in strips)])]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LEFT + _WIDTH + 2}" height="{top + 1}">'
        f'<path d="{"".join(lines)}" stroke="#d5dae1"/><g font-family="sans-serif" font-size="12" '
        f'text-anchor="end" stroke-width="5" stroke-linecap="round">{"".join(parts)}</g></svg>'
    )
    scale = f"{cell(float(span))} {debrief.unit}".strip()
    return Picture(
        "runs", svg, f"The runs in order, a column for each day. The last two rows each span {scale}."
    )


def _run_means(journal: Journal, response: str) -> np.ndarray:
    means = []
    for day in journal.days:
        for planned in day.sheet:
            cells = [row[response] for row in day.results if row["run"] == planned["run"]]
            numbers = [each for each in cells if isinstance(each, int | float)]
            means.append(sum(numbers) / len(numbers) if numbers else np.nan)
    return np.array(means)
