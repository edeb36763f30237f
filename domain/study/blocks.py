"""Whether a column of numbers labels blocks or treatments, or measures an amount."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from labtrio.domain.study.names import names_a_block, names_categories
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout, is_constant_within
from labtrio.stats.matrix import Codes

_FEW_BLOCKS = 12  # so few values cost little as blocks, even if they are amounts
_MOST_DISTINCT = 0.6  # as a share of the rows; with more values, blocks would use up most of the runs


def with_blocks(layout: Layout, covariates: Collection[str] = ()) -> tuple[Layout, frozenset[str]]:
    """The layout with its numbered blocks as categories, and their names."""
    units = layout.columns[layout.unit].codes if layout.unit else None
    numbers = [
        layout.columns[name] for name in layout.nuisance if name not in {*layout.categorical, *covariates}
    ]
    blocks = {
        column.name: replace(column, categorical=True)
        for column in numbers
        if repeats_like_labels(column, units) or _numbers_blocks(column)
    }
    return replace(layout, columns=layout.columns | blocks), frozenset(blocks)


def with_numbered_categories(layout: Layout) -> tuple[Layout, list[str]]:
    """The layout with factors such as diet 1, 2 and 3 as categories, and their names."""
    numbers = [layout.columns[name] for name in layout.factors if name not in layout.categorical]
    numbered = {
        each.name: replace(each, categorical=True)
        for each in numbers
        if names_categories(each.name) and len(each.levels) > 2
        if each.levels[0] in (0, 1) and (np.diff(each.levels) == 1).all()
    }
    return replace(layout, columns=layout.columns | numbered), list(numbered)


def repeats_like_labels(column: Column, units: Codes | None = None) -> bool:
    """Few values, or groups of about one size. Only the counts decide, so a change of units cannot."""
    counts = column.counts
    if units is not None and is_constant_within(column.codes, units):
        # A subject's age repeats on each of its rows, which makes it no block.
        counts = np.bincount(column.codes[np.unique(units, return_index=True)[1]])
    hardly_any_alone = (counts == 1).sum() <= 0.05 * counts.sum()
    even = (counts >= 0.8 * counts.max()).mean() >= 0.75
    return bool(hardly_any_alone and (len(counts) <= _FEW_BLOCKS or even))


def _numbers_blocks(column: Column) -> bool:
    """Repeated whole numbers, however uneven, that count up from 0 or 1 or have a name such as batch."""
    levels = column.levels
    if (levels % 1).any() or len(levels) > _MOST_DISTINCT * len(column.codes):
        return False
    counts_up = 0 <= levels[0] <= 1 and levels[-1] <= 1.25 * len(levels) + 1
    return bool(counts_up or names_a_block(column.name))


def without_row_labels(layout: Layout) -> Layout:
    """A block or a unit that never holds two rows, such as a well, is only the noise by another name."""
    groups = layout.categorical.intersection([*layout.nuisance, layout.unit])
    labels = {name for name in groups if len(layout.columns[name].levels) == layout.n}
    unit, others = layout.unit, layout.other_units
    if unit in labels:  # the next larger unit is then the smallest
        singles = [group for group in others if len(group) == 1]
        unit = singles[-1][0] if singles else None
        others = tuple(group for group in others if group != (unit,))
    needed = {name for group in (*others, *layout.random) for name in group}
    return replace(
        layout,
        columns={name: column for name, column in layout.columns.items() if name not in labels - needed},
        nuisance=tuple(name for name in layout.nuisance if name not in labels),
        unit=unit,
        other_units=others,
    )
