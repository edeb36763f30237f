"""Randomise a plan again: its rows over its blocks and times, or its treatments over its subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labtrio.domain.critic.coding import first_rows, per_unit, ranks
from labtrio.domain.study.names import hint
from labtrio.skills.repair import movable, samples
from labtrio.skills.repair.request import Draft
from labtrio.skills.repair.swaps import assignment, features
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Codes

_CARRIED = 0.3  # the weight of a trait against that of a factor, which matters more
_MOST_PLACES = 16  # in a block; with more, no treatment is likely to keep its place by chance


@dataclass(frozen=True)
class Randomiser:
    """`tied` are the columns that the review found to be tied, which are balanced with most care."""

    tied: set[str]
    rng: np.random.Generator

    def reorder(self, draft: Draft) -> pd.DataFrame:
        """The same runs in a new order within each block."""
        blocks = draft.study.timing.block_names if draft.study.timing else ()
        if movable.only_treatments_to_deal(draft, self.tied):
            return self._reassign(draft, list(draft.study.layout.factors), blocks)
        return self._reschedule(draft, movable.clock_columns(draft), blocks)

    def reblock(self, draft: Draft, split_units: bool) -> pd.DataFrame:
        """Subjects get other treatments only where moving them to other times and places cannot do."""
        request, layout = draft.request, draft.study.layout
        assignable = [name for name in layout.factors if name not in request.observed]
        tied_traits = self.tied.intersection(movable.traits(draft, self.tied))
        if assignable and (tied_traits or movable.only_treatments_to_deal(draft, self.tied)):
            table = self._reassign(draft, assignable)
            if len(assignable) == len(layout.factors):
                return table
            draft = Draft(table, request)
        slots = movable.slot_columns(draft, self.tied)
        replicates = [name for name in slots if self._is_sound_replicate(draft, name)]
        splits = bool(
            split_units and layout.unit and movable.has_identities(draft) and not request.hard_to_change
        )
        if not replicates and (source := samples.allocated(draft, slots, splits, self.rng)) is not None:
            draft = Draft(
                _moved(draft, [name for name in draft.table.columns if name not in slots], source), request
            )
            if set(slots) <= set(layout.nuisance):
                return draft.table
            # The wells of each plate are still to be dealt.
            return self._move_rows(
                draft, layout.factors, np.arange(layout.n), samples.batch_columns(draft, slots), slots
            )
        if splits:
            return self._move_rows(draft, layout.factors, np.arange(layout.n), replicates, slots)
        return self._reschedule(draft, slots, replicates)

    def recombine(self, draft: Draft) -> pd.DataFrame:
        """Combine the assigned factors' settings anew. Each keeps its values, and each blend stays whole."""
        layout = draft.study.layout
        groups = [[name] for name in layout.factors if name not in layout.components]
        groups += [list(mixture.weights) for mixture in layout.mixtures]
        free = [names for names in groups if names[0] not in draft.request.observed]
        moving = free[1:] if free == groups else free  # if all are free, one may as well stay
        for names in moving * 2:  # the second round balances the first factors against the last
            layout, units = draft.study.layout, _units(draft, names[0])
            fellows = set(layout.factors) - set(names)
            others = [column for name, column in layout.columns.items() if name in fellows]
            own = features([layout.columns[name] for name in names], units, ())
            strata = _strata(layout, _units_around(draft, names[0]), units)
            chosen = assignment(own, features(others, units, layout.factors), strata, self.rng)
            draft = Draft(_moved(draft, names, first_rows(units)[chosen][units]), draft.request)
        return draft.table

    def _is_sound_replicate(self, draft: Draft, name: str) -> bool:
        return hint(name) == "replicate" and name in draft.study.layout.nuisance and name not in self.tied

    def _reassign(self, draft: Draft, assignable: list[str], blocks: Sequence[str] = ()) -> pd.DataFrame:
        """Each stratum of the observed factors keeps its treatments, so that the plan stays as balanced."""
        layout = draft.study.layout
        kept = [*blocks, *(name for name in layout.factors if name not in assignable)]
        kept += [name for name in layout.nuisance if self._is_sound_replicate(draft, name)]
        staying = [layout.columns[name] for name in layout.nuisance]
        for names in draft.study.by_stratum(assignable):
            units = _units(draft, names[0])
            strata = _strata(layout, [*kept, *_units_around(draft, names[0])], units)
            chosen = self._assignment(draft, names, staying, units, strata)
            draft = Draft(_moved(draft, names, first_rows(units)[chosen][units]), draft.request)
        return draft.table

    def _reschedule(self, draft: Draft, slots: list[str], blocks: Sequence[str]) -> pd.DataFrame:
        """Whole units change places, and then the rows within each unit. None leaves its `blocks`."""
        for names in draft.study.by_stratum(draft.study.layout.factors):
            within = [*blocks, *_units_around(draft, names[0])]
            table = self._move_rows(draft, names, _units(draft, names[0]), within, slots)
            draft = Draft(table, draft.request)
        return draft.table

    def _move_rows(
        self, draft: Draft, factors: Sequence[str], units: Codes, within: Sequence[str], slots: list[str]
    ) -> pd.DataFrame:
        """Units of equal size change places row for row, with every column but the slots."""
        layout, sizes = draft.study.layout, np.bincount(units)
        by_stratum_and_size = _strata(layout, within, units) * (sizes.max() + 1) + sizes
        strata = np.unique(by_stratum_and_size, return_inverse=True)[1]
        staying = [layout.columns[name] for name in layout.nuisance if name in slots]
        carried = [layout.columns[name] for name in layout.nuisance if name not in slots]
        chosen = self._assignment(draft, factors, staying, units, strata, carried)
        by_unit, starts = np.argsort(units, kind="stable"), sizes.cumsum() - sizes
        place_in_unit = np.argsort(by_unit) - starts[units]
        source = by_unit[starts[chosen[units]] + place_in_unit]
        return _moved(draft, [name for name in draft.table.columns if name not in slots], source)

    def _assignment(
        self,
        draft: Draft,
        factors: Sequence[str],
        staying: list[Column],
        units: Codes,
        strata: Codes,
        carried: Sequence[Column] = (),
    ) -> Codes:
        """What the rows carry along is spread too, or adjusting for it would bring a drift back in."""
        treatments = features([draft.study.layout.columns[name] for name in factors], units, self.tied)
        treatments = np.hstack([treatments, _CARRIED * features(carried, units, ())])
        places = features(staying, units, self.tied, _clock(draft))
        return assignment(treatments, places, strata, self.rng)


def _units_around(draft: Draft, factor: str) -> list[str]:
    """The unit, if the factor changes within it and so has to stay there."""
    unit = draft.study.layout.unit
    return [unit] if unit and factor not in draft.study.whole_unit_factors else []


def _units(draft: Draft, factor: str) -> Codes:
    """What the factor was assigned to: groups of rows, or else each row."""
    units = draft.study.assigned_units(factor)
    return np.arange(draft.study.layout.n) if units is None else units


def _strata(layout: Layout, names: Sequence[str], units: Codes) -> Codes:
    return per_unit(layout.cells(names), units)


def _clock(draft: Draft) -> list[Array]:
    """Trends and humps in time. A sheet with no order column is run from top to bottom."""
    timing, n = draft.study.timing, draft.study.layout.n
    times = ranks(timing.times if timing else Column.of("", np.arange(n), False))
    parts = [] if timing and timing.restarts else [times, times**2]
    if timing and timing.block_names:
        places = np.asarray(pd.Series(times[:, 0]).groupby(timing.blocks).rank(method="first"), np.intp)
        line = ((2 * places - 1) / np.bincount(timing.blocks)[timing.blocks] - 1)[:, None]
        parts += [line, line**2]
        if places.max() <= min(_MOST_PLACES, n / 3):  # so that no treatment keeps one place in every block
            parts.append(np.eye(places.max())[places - 1])
    return parts


def _moved(draft: Draft, names: Sequence[str], source: Codes) -> pd.DataFrame:
    """The table in which each run has these columns from the run that `source` names."""
    table, rows = draft.table.copy(), draft.study.layout.rows
    positions = np.arange(len(table))
    positions[rows] = rows[source]
    for name in names:
        table[name] = table[name].array.take(positions)
    return table
