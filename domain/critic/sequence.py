"""Tests of the order within blocks, and of patterns that only neighbouring runs show."""

from collections import Counter
from dataclasses import dataclass
from math import comb, exp, lgamma, log, perm, sqrt

import numpy as np
from scipy.special import gammaincc, ndtr

from labtrio.domain.critic.chance import log_arrangements
from labtrio.domain.critic.overlap import Overlap, Part, of_cells, ranks
from labtrio.domain.critic.probes import Ledger, Pair, Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.ties import coded_parts, one
from labtrio.domain.critic.timing import Timing
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.rounding import rough

# A perfect pattern is rare under any randomisation, so these bounds cost the budget next to nothing.
# The one for a lone factor lets AAABBB count, although one shuffle in ten gives it.
_PERFECT, _PERFECT_ALONE = 0.005, 0.1001


@dataclass(frozen=True)
class Sequence:
    """One row for each thing that was randomised, block by block and in run order."""

    name: str
    factors: list[Column]
    blocks: Codes
    times: Codes
    lost_before: Codes

    @property
    def places(self) -> Codes:
        return np.arange(len(self.blocks)) - np.searchsorted(self.blocks, self.blocks) + self.lost_before


def sequence_tests(study: ReviewedStudy, timing: Timing, factors: list[str], ledger: Ledger) -> None:
    whole = [name for name in factors if name in study.whole_unit_factors]
    for names in filter(None, (whole, [name for name in factors if name not in whole])):
        runs = _sequence(study, timing, names)
        if (np.diff(runs.blocks * (runs.times.max() + 1) + runs.times) == 0).any():
            runs = _without_shared_times(runs)
            if len(runs.blocks) < 0.8 * len(_sequence(study, timing, names).blocks):
                study.unchecked.append(f"The order of the runs that share one value of {timing.name}.")
                continue
        if len(runs.blocks) < 4:
            continue
        if runs.blocks.any():
            _by_place(runs, ledger)
            _identical_blocks(runs, ledger)
        for column in runs.factors:
            if column.name not in study.question.hard_to_change:
                _streaks(runs, column, ledger)
        _sorted(runs, len(factors) == 1, ledger)


def _sequence(study: ReviewedStudy, timing: Timing, names: list[str]) -> Sequence:
    cells, blocks, times = study.cells(names[0]), timing.blocks, timing.times.codes
    rows = np.arange(study.layout.n)
    if cells is not None:
        rows = np.unique(cells, return_index=True)[1]
        times = of_cells(times, cells)
        blocks = of_cells(blocks, cells)
        if blocks.max() + 1 == len(blocks):  # each unit is a block, so only their own order is left
            blocks = np.zeros_like(blocks)
    order = np.lexsort((times, blocks))
    factors = [study.layout.columns[name].take(rows[order]) for name in names]
    lost = study.lost_before(timing) if cells is None else np.zeros_like(rows)
    return Sequence(timing.name, factors, blocks[order], times[order], lost[order])


def _without_shared_times(runs: Sequence) -> Sequence:
    _, moment, counts = np.unique(runs.blocks * (runs.times.max() + 1) + runs.times, False, True, True)
    alone = np.flatnonzero(counts[moment] == 1)
    blocks = np.unique(runs.blocks[alone], return_inverse=True)[1]
    factors = [column.take(alone) for column in runs.factors]
    return Sequence(runs.name, factors, blocks, runs.times[alone], runs.lost_before[alone])


def _by_place(runs: Sequence, ledger: Ledger) -> None:
    places = runs.places
    sizes = places[np.cumsum(np.bincount(runs.blocks)) - 1] + 1
    line = ((2 * places + 1) / sizes[runs.blocks] - 1)[:, None]
    parts: dict[Part, Array] = {(0, "trend"): line, (0, "hump"): line**2}
    if 3 < sizes.max() <= min(64, 0.6 * len(places), 3e6 / len(places)):
        parts[0, "repeats"] = np.eye(sizes.max())[places]
    pairs = []
    for column in runs.factors:
        if len(column.levels) > 1:
            parts[column.name] = coded_parts(column, False)[column.name]
            pairs += [
                Pair(shape, one(column.name), one((0, shape)), (column.name,), (runs.name,))
                for shape in ("trend", "hump", "repeats")
                if (0, shape) in parts
            ]
    ledger.test(Overlap(parts, map(one, parts), None, runs.blocks), pairs, within=True)


def _identical_blocks(runs: Sequence, ledger: Ledger) -> None:
    """The exact chance that so many blocks share one sequence of treatments."""
    treatments = np.unique([column.codes for column in runs.factors], axis=1, return_inverse=True)[1].ravel()
    orders = Counter(
        part.tobytes() for part in np.split(treatments, np.flatnonzero(np.diff(runs.blocks)) + 1)
    )
    blocks, most = sum(orders.values()), max(orders.values())
    if most < max(2, 0.75 * blocks):
        return
    shared = np.frombuffer(orders.most_common(1)[0][0], dtype=treatments.dtype)
    tail = exp(min(log(comb(blocks, most)) - (most - 1) * log_arrangements(shared), 0))
    if tail <= (2 * _PERFECT if most == blocks else _PERFECT / 10):
        for column in runs.factors:
            ledger.kept.append(
                Probe((column.name,), (runs.name,), "identical", 1.0, 1.0, rough(tail, 3), True)
            )


def _streaks(runs: Sequence, column: Column, ledger: Ledger) -> None:
    """Likeness of neighbours, with its exact mean and variance over shuffles within blocks (Mantel 1967)."""
    blocks, n = runs.blocks, len(runs.blocks)
    size, neighbours = np.bincount(blocks).astype(float), np.diff(blocks) == 0
    if column.categorical or len(column.levels) <= 2:
        weight, codes = 1 / column.counts, column.codes
        likeness = float(weight[codes[1:]] @ (neighbours & (np.diff(codes) == 0)))
        cells, counts = np.unique(blocks * len(weight) + codes, return_counts=True)
        block, each, pairs = cells // len(weight), weight[cells % len(weight)], counts * (counts - 1)
        total, squares, rows = (
            np.bincount(block, pairs * term) for term in (each, each**2, each**2 * (counts - 1))
        )
        same = (column.counts / n) * (column.counts - 1) / (n - 1)
        third = neighbours.sum() * (same @ (weight - 1 / n) ** 3 - (1 - same.sum()) / n**3)
        step, top = float(same @ weight / max(same.sum(), 1e-12)), len(weight) - 1.0
    else:
        x = ranks(column)[:, 0]
        x = x - (np.bincount(blocks, x) / size)[blocks]
        likeness = float((x[1:] * x[:-1]) @ neighbours)
        total = -np.bincount(blocks, x**2)
        rows = np.bincount(blocks, x**4)
        squares, third, step, top = total**2 - rows, 0.0, 0.0, float(x @ x)

    def per(count: Array, depth: int) -> Array:
        ways = np.prod([size - each for each in range(depth)], axis=0)
        return np.asarray(count / np.where(ways > 0, ways, np.inf))

    edges = 2 * (size - 1)
    joints = 2 * (size - 2)  # ordered pairs of neighbours, and pairs of those that meet
    mean = per(edges * total, 2)
    second = per(2 * edges * squares, 2) + per(4 * joints * (rows - squares), 3)
    second += per((edges**2 - 2 * edges - 4 * joints) * (total**2 + 2 * squares - 4 * rows), 4)
    variance = float((second - mean**2).sum()) / 4
    if variance < 1e-12 * top**2 or top < 1e-9:
        return
    gain = likeness - float(mean.sum()) / 2
    z, skew = (gain - step / 2) / sqrt(variance), max(third, 0) / variance**1.5
    tail = ndtr(-z) if skew < 0.02 else gammaincc(4 / skew**2, max(4 / skew**2 + 2 * z / skew, 0))
    strength = rough(min(max(gain / top, 0), 1), 3)
    ledger.add(
        Probe((column.name,), (runs.name,), "streaks", strength, strength, rough(tail, 3), bool(blocks.any()))
    )


def _sorted(runs: Sequence, alone: bool, ledger: Ledger) -> None:
    """Runs sorted by one factor, then by another within it, and so on, as a table of a design is printed."""
    groups, chain, surprise = runs.blocks, list[str](), 0.0
    while True:
        steps = [
            (column, _sorted_within(column, groups)) for column in runs.factors if column.name not in chain
        ]
        column, gain = max(steps, key=lambda step: round(step[1], 6), default=(None, 0.0))
        if column is None or gain <= 1e-9:
            break
        groups = np.cumsum(np.append(0, (np.diff(groups) != 0) | (np.diff(column.codes) != 0)))
        chain.append(column.name)
        surprise += gain
    tail = exp(-surprise) * perm(len(runs.factors), len(chain))
    within = bool(runs.blocks.any())
    if chain and tail <= (_PERFECT_ALONE if alone and not within else _PERFECT):
        ledger.kept.append(Probe((chain[0],), (runs.name,), "sorted", 1.0, 1.0, rough(tail, 3), within))


def _sorted_within(column: Column, groups: Codes) -> float:
    """Minus the log of the chance, if the levels come in one and the same order in every group; else 0."""
    codes, ways = column.codes, log(2)
    if column.categorical:
        codes = np.argsort(np.argsort(np.unique(codes, return_index=True)[1]))[codes]
        ways = lgamma(len(column.levels) + 1)
    steps = np.diff(codes)[np.diff(groups) == 0]
    return log_arrangements(codes, groups) - ways if (steps >= 0).all() or (steps <= 0).all() else 0.0
