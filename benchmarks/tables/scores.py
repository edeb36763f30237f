"""Runs the look-up tasks and scores them: the geometric mean over tasks of the mean regret."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.benchmarks.tables.race import CONTENDERS, race
from labtrio.benchmarks.tables.tasks import BUDGETS, SETS
from labtrio.experiments.parallel import map_jobs
from labtrio.formats.page import Block, Grid, Heading, Page, Text
from labtrio.formats.writing import write_table
from labtrio.schema.base import Frozen, Interval
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.stats.matrix import Array

STORED = Path(__file__).with_name("peers.csv")
FLOOR = 0.01  # without one, a task that one contender always solves would decide the score alone
RESAMPLES = 2000
MEASURES = {"best_run": "the best run", "recommended": "the recommendation"}


class Standing(Frozen):
    """For one group of tasks and one measure. `ratio` is labtrio's score over the best peer's."""

    group: str
    measure: str
    scores: dict[str, float]
    by_task: dict[str, dict[str, float]]
    best_peer: str | None
    ratio: Interval | None


class Scores(Frozen):
    """`cpu_seconds` is the mean for a campaign, by group and contender."""

    standings: list[Standing]
    cpu_seconds: dict[str, dict[str, float]]
    notes: list[str]

    def page(self) -> Page:
        blocks: list[Block] = []
        for each in self.standings:
            rows: list[list[object]] = [[task, *regrets.values()] for task, regrets in each.by_task.items()]
            cpu = self.cpu_seconds[each.group]
            totals: list[list[object]] = [
                ["score", *each.scores.values()],
                ["CPU seconds", *map(cpu.get, each.scores)],
            ]
            blocks += [
                Heading(f"{each.group.capitalize()}: mean regret of {MEASURES[each.measure]}"),
                Grid(["task", *each.scores], rows + totals),
            ]
            blocks += [Text(f"Against {each.best_peer}: {each.ratio}.")] if each.ratio else []
        return Page("The planner on measured tables", [*blocks, *map(Text, self.notes)])


def benchmark(
    folder: Path, tasks: str, contenders: Sequence[str], seeds: int, out: Path, **where: Any
) -> Scores:
    """A peer that is not among `contenders` takes part through its stored rows."""
    for name in contenders:
        if name not in CONTENDERS:
            raise LabtrioError(unknown("contender", name, CONTENDERS))
    jobs = [
        {"contender": who, "task": task, "seed": seed, "folder": str(folder.resolve())}
        for seed, task, who in product(range(seeds), SETS[tasks], contenders)
    ]
    rows = pd.DataFrame(map_jobs(race, jobs, label="racing", store=out / "race.sqlite", **where))
    write_table(rows, out / "rows.csv", overwrite=True)
    stored = pd.read_csv(STORED)
    stored = stored[stored.task.isin(rows.task) & ~stored.contender.isin(contenders) & (stored.seed < seeds)]
    notes = [
        f"The rows of {who} are stored ones, timed on another occasion." for who in stored.contender.unique()
    ]
    rows = pd.concat([rows, stored], ignore_index=True)
    groups = {group: rows[rows.task.map(lambda task: SETS[tasks][task].group) == group] for group in BUDGETS}
    return Scores(
        standings=[_standing(group, measure, own) for group, own in groups.items() for measure in MEASURES],
        cpu_seconds={
            group: {str(who): round(cpu, 2) for who, cpu in own.groupby("contender").cpu.mean().items()}
            for group, own in groups.items()
        },
        notes=notes,
    )


def _standing(group: str, measure: str, rows: pd.DataFrame) -> Standing:
    means = rows.pivot_table(measure, "task", "contender", sort=False)
    scores = {str(who): round(float(_score(means[who].to_numpy())), 3) for who in means}
    peers = [who for who in scores if who.startswith("baybe")]
    peer = min(peers, key=scores.__getitem__) if peers and "labtrio" in scores else None
    ratio = None
    if peer:
        rng = np.random.default_rng(0)
        ours, theirs = (_resampled(rows[rows.contender == who], measure, rng) for who in ("labtrio", peer))
        low, high = np.quantile(ours / theirs, [0.025, 0.975]).tolist()
        value = float(_score(means["labtrio"].to_numpy()) / _score(means[peer].to_numpy()))
        ratio = Interval(value=value, low=low, high=high)
    by_task = {str(task): {who: round(row[who], 3) for who in scores} for task, row in means.iterrows()}
    return Standing(group=group, measure=measure, scores=scores, by_task=by_task, best_peer=peer, ratio=ratio)


def _score(means: Array) -> Array:
    """Over the first axis, which is the tasks."""
    return np.asarray(np.exp(np.log(np.maximum(means, FLOOR)).mean(axis=0)))


def _resampled(rows: pd.DataFrame, measure: str, rng: np.random.Generator) -> Array:
    """Scores with each task's seeds drawn anew, with replacement."""
    tasks = [own[measure].to_numpy() for _, own in rows.groupby("task")]
    return _score(np.array([rng.choice(each, (RESAMPLES, len(each))).mean(axis=1) for each in tasks]))
