"""Runs the race and scores it: the geometric mean over problems of the median regret."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.benchmarks.campaigns import findings
from labtrio.benchmarks.campaigns.findings import Findings
from labtrio.benchmarks.campaigns.functions import HELD_OUT, TUNING
from labtrio.benchmarks.campaigns.problems import ARYLATION, SIMULATORS
from labtrio.benchmarks.campaigns.race import CONTENDERS, PEERS, race
from labtrio.experiments.parallel import map_jobs
from labtrio.formats.page import Block, Grid, Heading, Page, Text
from labtrio.formats.writing import write_table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError, unknown

STORED = Path(__file__).with_name("peers.csv")
FLOOR = 0.001
SETS = {"held-out": [*HELD_OUT, ARYLATION], "simulators": list(SIMULATORS), "tuning": list(TUNING)}


class Standing(Frozen):
    """`ratio` is labtrio's score over the best peer's, with a 95% interval from resampling the seeds."""

    drifting: bool
    scores: dict[str, float]
    by_problem: dict[str, dict[str, float]]
    campaigns: dict[str, int]
    best_peer: str | None = None
    ratio: tuple[float, float, float] | None = None
    losses: list[str] = []
    coverage: float | None = None
    width: float | None = None


class Scores(Frozen):
    budget: int
    batch: int
    standings: list[Standing]
    cpu_seconds: dict[str, float]
    notes: list[str]
    findings: dict[str, Findings] = {}

    def page(self) -> Page:
        blocks: list[Block] = []
        for each in self.standings:
            rows = [[name, *(row.get(who) for who in each.scores)] for name, row in each.by_problem.items()]
            totals = [["score", *each.scores.values()], ["campaigns", *each.campaigns.values()]]
            blocks += [
                Heading("Drifting" if each.drifting else "Steady"),
                Grid(["median regret", *each.scores], rows + totals),
            ]
            if each.ratio:
                blocks.append(
                    Text(
                        "Against {}: {:.2f} (95% interval {:.2f} to {:.2f}).".format(
                            each.best_peer, *each.ratio
                        )
                    )
                )
            blocks.append(Text(f"Losses: {'; '.join(each.losses) or 'none'}."))
            if each.coverage is not None:
                blocks.append(
                    Text(
                        f"The interval held the truth in {each.coverage:.0%}; "
                        f"its median width was {each.width:.2f} of the span."
                    )
                )
        blocks += [
            Heading("Median CPU seconds a campaign"),
            Grid(list(self.cpu_seconds), [list(self.cpu_seconds.values())]),
        ]
        return Page(
            f"{self.budget} runs in batches of {self.batch}",
            [*blocks, *findings.table(self.findings), *map(Text, self.notes)],
        )


def benchmark(
    sets: Sequence[str],
    contenders: Sequence[str],
    seeds: int,
    budget: int,
    batch: int,
    arylation: str | None,
    out: Path,
    wild: str | None = None,
    with_findings: bool = False,
    without: Sequence[str] = (),
    **where: Any,
) -> Scores:
    """Peers that are not among `contenders` take part through their stored rows, unless `wild`.

    `without` names kinds of objection that the critic leaves out of the campaigns for the findings.
    """
    for name in contenders:
        if name not in CONTENDERS:
            raise LabtrioError(unknown("contender", name, CONTENDERS))
    problems = [name for each in sets for name in SETS[each] if arylation or name != ARYLATION]
    shared = {"budget": budget, "batch": batch} | ({"wild": wild} if wild else {})
    jobs = [shared | each for each in _jobs(problems, contenders, seeds, arylation)]
    results = map_jobs(race, jobs, label="racing", store=out / "race.sqlite", **where)
    rows = pd.DataFrame([row for each in results for row in each])
    write_table(rows, out / "rows.csv", overwrite=True)
    stored = _stored_rows(rows, seeds)
    notes = []
    if wild:
        stored = stored[:0]
        notes.append(f"One reading in each campaign is far too {wild}.")
    if len(stored):
        notes.append(
            f"The rows of {', '.join(stored.contender.unique())} are stored ones, timed on another occasion."
        )
    if "held-out" in sets and not arylation:
        notes.append("The arylation table is left out; name its file with --arylation.")
    rows = pd.concat([rows, stored], ignore_index=True)
    family = "tuning" if "tuning" in sets else "held-out"
    inquiries = findings.jobs(family, seeds, without) if with_findings else []
    found = map_jobs(findings.play, inquiries, label="finding out", store=out / "race.sqlite", **where)
    return Scores(
        findings=findings.summary(inquiries, found),
        budget=budget,
        batch=batch,
        standings=[_standing(rows[rows.drifting == drifting], drifting) for drifting in (False, True)],
        cpu_seconds={
            str(who): round(cpu, 2) for who, cpu in rows.groupby("contender", sort=False).cpu.median().items()
        },
        notes=notes,
    )


def _jobs(
    problems: Sequence[str], contenders: Sequence[str], seeds: int, arylation: str | None
) -> Iterator[dict[str, Any]]:
    for seed, name, drifting, who in product(range(seeds), problems, (False, True), contenders):
        table = {"arylation": str(Path(arylation).resolve())} if arylation and name == ARYLATION else {}
        yield {"problem": name, "contender": who, "seed": seed, "drifting": drifting} | table


def _stored_rows(rows: pd.DataFrame, seeds: int) -> pd.DataFrame:
    """The peers' rows for the same races as these, but for any peer that has just been run."""
    stored = pd.read_csv(STORED)
    same_size = stored.budget.isin(rows.budget) & stored.batch.isin(rows.batch) & (stored.seed < seeds)
    return stored[same_size & stored.problem.isin(rows.problem) & ~stored.contender.isin(rows.contender)]


def _medians(rows: pd.DataFrame) -> "pd.Series[float]":
    return rows.groupby("problem", sort=False).regret.median().clip(lower=FLOOR)


def _score(rows: pd.DataFrame) -> float:
    return float(np.exp(np.log(_medians(rows)).mean()))


def _standing(rows: pd.DataFrame, drifting: bool) -> Standing:
    # Each contender is scored by its better way of answering, and only if it ran every problem.
    best = {
        str(who): min((each for _, each in own.groupby("answer")), key=_score)
        for who, own in rows.groupby("contender", sort=False)
        if own.problem.nunique() == rows.problem.nunique()
    }
    medians = pd.DataFrame({who: _medians(own) for who, own in best.items()})
    standing = Standing(
        drifting=drifting,
        scores={who: round(_score(own), 4) for who, own in best.items()},
        by_problem={
            str(name): {str(k): round(x, 4) for k, x in row.items()} for name, row in medians.iterrows()
        },
        campaigns={who: len(own) for who, own in best.items()},
    )
    if (ours := best.get("labtrio")) is None:
        return standing
    losses = [f"{name} to {row.idxmin()}" for name, row in medians.iterrows() if row.min() < row["labtrio"]]
    standing = standing.but(
        losses=losses, coverage=float(ours.covered.mean()), width=float(ours.width.median())
    )
    if not (peers := [who for who in best if who in PEERS]):
        return standing
    peer, rng = min(peers, key=standing.scores.__getitem__), np.random.default_rng(0)
    low, high = np.quantile(_resampled(ours, rng) / _resampled(best[peer], rng), [0.025, 0.975])
    return standing.but(
        best_peer=peer, ratio=(round(_score(ours) / _score(best[peer]), 3), round(low, 3), round(high, 3))
    )


def _resampled(rows: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    medians = [
        np.median(rng.choice(own.regret, (1000, len(own))), axis=1) for _, own in rows.groupby("problem")
    ]
    return np.asarray(np.exp(np.log(np.maximum(medians, FLOOR)).mean(axis=0)))
