"""Tests of the order within blocks, and of patterns that only neighbouring runs show."""

from collections import Counter
from dataclasses import dataclass
from math import comb, exp, lgamma, log, perm

import numpy as np

from labtrio.domain.critic.associations import Association, Family, Pattern, Test
from labtrio.domain.critic.balance import MOST_CELLS
from labtrio.domain.critic.canonical import Canonical, main_effects
from labtrio.domain.critic.coding import Part, coded_parts, first_rows, group_means, per_unit
from labtrio.domain.critic.permutation import log_arrangements
from labtrio.domain.critic.prognosis import RESULT, add_score_tests, result_part
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.streaks import drift, streakiness
from labtrio.domain.critic.timing import Timing
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes

# A perfect pattern is rare under any randomisation, so these thresholds add next to no false alarms.
_SORTED_ALPHA = 0.005
_SORTED_ALONE_ALPHA = 0.1001  # lets a lone factor's AAABBB count, although one shuffle in ten gives it
_GROUPED_ALPHA = 0.002
_ALL_ALIKE_ALPHA, _MOST_ALIKE_ALPHA = 0.01, 0.0005
_MOST_ALIKE = 0.75  # of the blocks, so that a swap or a lost run in a few does not hide a copied order

_LEAST_TIMED = 0.8  # the share of runs that must have a time of their own for their order to be known
_FEWEST_RUNS = 4
_MOST_PLACES, _MOST_PLACES_A_RUN = 64, 0.6  # for a test place by place, which needs several runs at each


@dataclass(frozen=True)
class _Sequence:
    """One row for each thing that was randomised, block by block and in run order."""

    name: str
    factors: list[Column]
    blocks: Codes
    times: Codes
    lost_before: Codes
    results: Array | None

    @property
    def has_blocks(self) -> bool:
        return bool(self.blocks.any())

    @property
    def places(self) -> Codes:
        return np.arange(len(self.blocks)) - np.searchsorted(self.blocks, self.blocks) + self.lost_before


def add_order_tests(study: ReviewedStudy, factors: list[str], family: Family) -> None:
    if not (timing := study.timing):
        return
    for names in study.by_stratum(factors):
        every = _sequence(study, timing, names)
        runs = _without_shared_times(every)
        if len(runs.blocks) < _LEAST_TIMED * len(every.blocks):
            study.unchecked.append(f"The order of the runs that share one value of {timing.name}.")
            continue
        if len(runs.blocks) < _FEWEST_RUNS:
            continue
        if runs.has_blocks:
            _test_places(runs, family)
            family.candidates += _identical_blocks(runs)
        free = [column for column in runs.factors if column.name not in study.question.hard_to_change]
        _test_streaks(runs, free, family)
        family.candidates += _back_to_back(runs, free)
        family.candidates += _sorted_order(runs, alone=len(factors) == 1)


def _sequence(study: ReviewedStudy, timing: Timing, names: list[str]) -> _Sequence:
    units = study.assigned_units(names[0])
    if units is None:
        rows, times, blocks = np.arange(study.layout.n), timing.times.codes, timing.blocks
        lost = study.lost_before(timing)
    else:
        rows = first_rows(units)
        times, blocks = per_unit(timing.times.codes, units), per_unit(timing.blocks, units)
        lost = np.zeros_like(rows)
        if blocks.max() + 1 == len(blocks):  # each unit is a block, so only their own order is left
            blocks = np.zeros_like(blocks)
    order = np.lexsort((times, blocks))
    factors = [study.layout.columns[name].take(rows[order]) for name in names]
    results = result_part(study).get(RESULT)
    if results is not None:
        results = (results if units is None else group_means(results, units))[order]
    return _Sequence(timing.name, factors, blocks[order], times[order], lost[order], results)


def _without_shared_times(runs: _Sequence) -> _Sequence:
    keys = runs.blocks * (runs.times.max() + 1) + runs.times
    if np.diff(keys).all():
        return runs
    _, moments, counts = np.unique(keys, return_inverse=True, return_counts=True)
    alone = np.flatnonzero(counts[moments] == 1)
    blocks = np.unique(runs.blocks[alone], return_inverse=True)[1]
    factors = [column.take(alone) for column in runs.factors]
    results = None if runs.results is None else runs.results[alone]
    return _Sequence(runs.name, factors, blocks, runs.times[alone], runs.lost_before[alone], results)


def _test_places(runs: _Sequence, family: Family) -> None:
    """Whether a factor trends within the blocks, is humped within them, or keeps to some places."""
    places = runs.places
    sizes = places[np.cumsum(np.bincount(runs.blocks)) - 1] + 1
    line = ((2 * places + 1) / sizes[runs.blocks] - 1)[:, None]
    clocks: dict[Pattern, Array] = {"trend": line, "hump": line**2}
    if 3 < sizes.max() <= min(_MOST_PLACES, _MOST_PLACES_A_RUN * len(places), MOST_CELLS / len(places)):
        clocks["repeats"] = np.eye(sizes.max())[places]
    parts: dict[Part, Array] = {(runs.name, pattern): clock for pattern, clock in clocks.items()}
    tests = []
    for column in runs.factors:
        if len(column.levels) > 1:
            parts |= coded_parts(column, ordered=False)
            factor = main_effects(column.name)
            for pattern in clocks:
                tests.append(
                    Test(pattern, factor, main_effects((runs.name, pattern)), (column.name,), (runs.name,))
                )
    if runs.results is not None:
        parts[RESULT] = runs.results
    canonical = Canonical(parts, map(main_effects, parts), strata=runs.blocks)
    family.test(canonical, tests, within_blocks=True)
    if RESULT in parts:
        factors = [column.name for column in runs.factors if column.name in parts]
        add_score_tests(canonical, tests, factors, family, within_blocks=True)


def _test_streaks(runs: _Sequence, factors: list[Column], family: Family) -> None:
    for column in factors:
        if found := streakiness(column, runs.blocks):
            r, p = found
            family.add(Association((column.name,), (runs.name,), "streaks", r, r, p, runs.has_blocks))
    if runs.results is not None:
        stake = drift(runs.results, runs.factors, runs.blocks)
        family.stakes["streaks"] = max(family.stakes.get("streaks", 0), stake)


def _perfect(runs: _Sequence, factor: str, pattern: Pattern, p: float) -> Association:
    return Association((factor,), (runs.name,), pattern, 1.0, 1.0, p, runs.has_blocks)


def _treatments(factors: list[Column]) -> Codes:
    return np.unique([column.codes for column in factors], axis=1, return_inverse=True)[1].ravel()


def _back_to_back(runs: _Sequence, factors: list[Column]) -> list[Association]:
    """Settings that change only after every so many runs, as when replicates are made one after another."""
    tried = [*([factors] if len(factors) > 1 else []), *([column] for column in factors)]
    for columns in tried:
        codes = _treatments(columns)
        starts = np.flatnonzero((np.diff(codes) != 0) | (np.diff(runs.blocks) != 0)) + 1
        size = np.gcd.reduce([*starts, len(codes)])
        log_p = log_arrangements(codes[::size], runs.blocks[::size]) - log_arrangements(codes, runs.blocks)
        if (p := exp(log_p) * len(tried)) <= _GROUPED_ALPHA:
            return [_perfect(runs, column.name, "grouped", p) for column in columns]
    return []


def _identical_blocks(runs: _Sequence) -> list[Association]:
    """By the exact chance that so many blocks share one sequence of treatments."""
    treatments = _treatments(runs.factors)
    blocks = np.split(treatments, np.flatnonzero(np.diff(runs.blocks)) + 1)
    [(commonest, alike)] = Counter(block.tobytes() for block in blocks).most_common(1)
    if alike < max(2, _MOST_ALIKE * len(blocks)):
        return []
    log_orders = log_arrangements(np.frombuffer(commonest, dtype=treatments.dtype))
    p = exp(min(log(comb(len(blocks), alike)) - (alike - 1) * log_orders, 0))
    if p > (_ALL_ALIKE_ALPHA if alike == len(blocks) else _MOST_ALIKE_ALPHA):
        return []
    return [_perfect(runs, column.name, "identical", p) for column in runs.factors]


def _sorted_order(runs: _Sequence, alone: bool) -> list[Association]:
    """Runs sorted by one factor, then by another within it, and so on, as a table of a design is printed."""
    groups, keys, surprise = runs.blocks, list[str](), 0.0
    while others := [column for column in runs.factors if column.name not in keys]:
        gains = [_surprise_if_sorted(column, groups) for column in others]
        best = int(np.round(gains, 6).argmax())
        if gains[best] <= 1e-9:
            break
        starts_group = (np.diff(groups) != 0) | (np.diff(others[best].codes) != 0)
        groups = np.cumsum(np.append(0, starts_group))
        keys.append(others[best].name)
        surprise += gains[best]
    p = exp(-surprise) * perm(len(runs.factors), len(keys))
    alpha = _SORTED_ALONE_ALPHA if alone and not runs.has_blocks else _SORTED_ALPHA
    return [_perfect(runs, keys[0], "sorted", p)] if keys and p <= alpha else []


def _surprise_if_sorted(column: Column, groups: Codes) -> float:
    """Minus the log of the chance, if the levels come in one and the same order in every group; else 0."""
    codes, log_orders = column.codes, log(2)  # an amount sorts up or down, and a category in any order
    if column.categorical:
        codes = np.argsort(np.argsort(first_rows(codes)))[codes]
        log_orders = lgamma(len(column.levels) + 1)
    steps = np.diff(codes)[np.diff(groups) == 0]
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    return log_arrangements(codes, groups) - log_orders if is_sorted else 0.0
