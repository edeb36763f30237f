"""Recall, false alarms, precision and naming, for each critic on the same studies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from labtrio.benchmarks.critic.cases import Recipe, make_case
from labtrio.benchmarks.critic.critics import findings
from labtrio.benchmarks.critic.rates import Rate
from labtrio.schema.base import Frozen

Row = dict[str, Any]
TARGET_SIZES = range(32, 65)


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
    case, row = make_case(recipe), job["recipe"] | {"source": recipe.source, "critics": {}}
    answer = case.answer
    for name in job["critics"]:
        every = findings(name, case.table, case.roles)
        raised = [(code, columns) for code, columns, alarm in every if alarm]
        apt = [(code, columns) for code, columns in raised if answer.columns and answer.columns[0] in columns]
        hits = [columns for code, columns in apt if code is None or code in answer.codes]
        if recipe.kind == "shift":  # it biases nothing in a random order, so a note will do
            hits += [columns for code, columns, _ in every if code in answer.codes]
        row["critics"][name] = {
            "alarms": len(raised),
            "apt": len(apt),
            "found": bool(hits),
            "named": set(answer.columns) <= set().union(*hits),
            "exact": set(answer.columns) == set().union(*hits) - {case.roles["response"]},
            "codes": [code for code, _ in raised],
        }
    return dict(row | answer.model_dump(include={"flawed", "scored", "bias"}))


def score(rows: Sequence[Row], critic: str) -> Score:
    rows = [row | row["critics"][critic] for row in rows if row["scored"]]
    sound = [row for row in rows if not row["flawed"]]
    flawed = [row for row in rows if row["flawed"] and row["kind"] != "hidden"]
    found = [row for row in flawed if row["found"]]
    pooled = _rates([row for row in flawed if row["runs"] in TARGET_SIZES], "found", "kind", "strength")
    cells = [Cell(kind=kind, strength=s, runs=None, recall=rate) for (kind, s), rate in pooled.items()]
    cells += [
        Cell(kind=kind, strength=strength, runs=runs, recall=rate)
        for (kind, strength, runs), rate in _rates(flawed, "found", "kind", "strength", "runs").items()
    ]
    return Score(
        recall=Rate.of(row["found"] for row in flawed),
        false_alarms=Rate.of(row["alarms"] for row in sound),
        precision=Rate.of(index < row["apt"] for row in sound + flawed for index in range(row["alarms"])),
        named=Rate.of(row["named"] for row in found),
        exact=Rate.of(row["exact"] for row in found),
        hidden=Rate.of(row["alarms"] for row in rows if row["flawed"] and row["kind"] == "hidden"),
        by_source={key[0]: rate for key, rate in _rates(flawed, "found", "source").items()},
        false_alarms_by_kind={key[0]: rate for key, rate in _rates(sound, "alarms", "kind").items()},
        false_alarms_by_size={key[0]: rate for key, rate in _rates(sound, "alarms", "runs").items()},
        cells=cells,
        fails_below={
            kind: min(
                (s for (k, s), rate in pooled.items() if k == kind and (rate.value or 0) >= 0.8), default=None
            )
            for kind, _ in pooled
        },
    )


def _rates(rows: Sequence[Row], outcome: str, *keys: str) -> dict[tuple[Any, ...], Rate]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row[outcome])
    return {key: Rate.of(outcomes) for key, outcomes in groups.items()}
