"""Recall, false alarms, precision and naming, for each critic on the same studies."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from labtrio.benchmarks.critic.cases import Case, Recipe, make_case
from labtrio.benchmarks.critic.critics import findings
from labtrio.benchmarks.critic.rates import Rate
from labtrio.schema.base import Frozen

Row = dict[str, Any]
TARGET_SIZES = range(32, 65)
RELIABLE_RECALL = 0.8


class Cell(Frozen):
    """`runs` is None where the sizes from 32 to 64 are pooled."""

    kind: str
    strength: float
    runs: int | None
    recall: Rate


class Score(Frozen):
    """A flaw is found by an alarm that names its first column, under a fitting code if there is one.

    `precision` is the share of alarms that concern the planted flaw, `named` the share of found flaws with
    all their columns named, and `exact` that with no others. `hidden` is the share of hidden confounders
    that drew any alarm, which can only be luck. `fails_below` is the least strength with 80% recall.
    """

    recall: Rate
    false_alarms: Rate
    precision: Rate
    named: Rate
    exact: Rate
    hidden: Rate
    by_source: dict[str, Rate]
    false_alarms_by_kind: dict[str, Rate]
    false_alarms_by_size: dict[int, Rate]
    cells: list[Cell]
    fails_below: dict[str, float | None]


def judge(job: dict[str, Any]) -> Row:
    """One study, put to each of the job's critics."""
    recipe = Recipe(**job["recipe"])
    case = make_case(recipe)
    verdicts = {name: _marked(name, case, recipe.kind) for name in job["critics"]}
    truth = case.answer.model_dump(include={"flawed", "scored", "bias"})
    return dict(job["recipe"] | {"source": recipe.source, "critics": verdicts} | truth)


def _marked(critic: str, case: Case, kind: str) -> Row:
    answer, every = case.answer, findings(critic, case.table, case.roles)
    alarms = [each for each in every if each.is_alarm]
    apt = [each for each in alarms if not each.columns.isdisjoint(answer.columns[:1])]
    hits = [each for each in apt if each.code in (None, *answer.codes)]
    if kind == "shift":  # it biases nothing in a random order, so a note will do
        hits += [each for each in every if each.code in answer.codes]
    blamed = {column for each in hits for column in each.columns}
    return {
        "alarms": len(alarms),
        "apt": len(apt),
        "found": bool(hits),
        "named": set(answer.columns) <= blamed,
        "exact": set(answer.columns) == blamed - {case.roles["response"]},
        "codes": [each.code for each in alarms],
    }


def score(rows: Sequence[Row], critic: str) -> Score:
    groups: dict[str, list[Row]] = {"sound": [], "flawed": [], "hidden": []}
    for row in (each for each in rows if each["scored"]):
        group = "sound" if not row["flawed"] else "hidden" if row["kind"] == "hidden" else "flawed"
        groups[group].append(row | row["critics"][critic])
    sound, flawed, hidden = groups.values()
    found = [row for row in flawed if row["found"]]
    cells = _cells(flawed)
    return Score(
        recall=_rate(flawed, "found"),
        false_alarms=_rate(sound, "alarms"),
        precision=Rate.of(index < row["apt"] for row in sound + flawed for index in range(row["alarms"])),
        named=_rate(found, "named"),
        exact=_rate(found, "exact"),
        hidden=_rate(hidden, "alarms"),
        by_source=_rates(flawed, "found", "source"),
        false_alarms_by_kind=_rates(sound, "alarms", "kind"),
        false_alarms_by_size=_rates(sound, "alarms", "runs"),
        cells=cells,
        fails_below=_least_strengths(cells),
    )


def _cells(flawed: Sequence[Row]) -> list[Cell]:
    """Recall by kind and strength: first with the target sizes pooled, and then for each size."""
    pooled = [row | {"runs": None} for row in flawed if row["runs"] in TARGET_SIZES]
    rates = _rates([*pooled, *flawed], "found", "kind", "strength", "runs")
    return [
        Cell(kind=kind, strength=strength, runs=runs, recall=rate)
        for (kind, strength, runs), rate in rates.items()
    ]


def _least_strengths(cells: Sequence[Cell]) -> dict[str, float | None]:
    reliable: dict[str, list[float]] = {}
    for cell in (each for each in cells if each.runs is None):
        strengths = reliable.setdefault(cell.kind, [])
        if (cell.recall.value or 0) >= RELIABLE_RECALL:
            strengths.append(cell.strength)
    return {kind: min(strengths, default=None) for kind, strengths in reliable.items()}


def _rate(rows: Sequence[Row], outcome: str) -> Rate:
    return Rate.of(row[outcome] for row in rows)


def _rates(rows: Sequence[Row], outcome: str, *keys: str) -> dict[Any, Rate]:
    """By the value of one key, or by the tuple of several."""
    groups = defaultdict(list)
    for row in rows:
        groups[itemgetter(*keys)(row)].append(row)
    return {key: _rate(group, outcome) for key, group in groups.items()}
