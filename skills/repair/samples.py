"""A sheet of named samples, dealt again over its own batches so that every recorded trait is even."""

from dataclasses import replace

import numpy as np
import pandas as pd

from labtrio.domain.study.names import hint
from labtrio.domain.traits import Trait, balanced_batches, balanced_columns, share, traits_of
from labtrio.skills.repair import movable
from labtrio.skills.repair.request import Draft
from labtrio.stats.matrix import Codes

_OTHER_TRAITS = 0.3  # their weight against a factor, which matters more


def batch_columns(draft: Draft, slots: list[str]) -> list[str]:
    """The slots that are blocks, if together they make one set of batches, as plates within days do."""
    layout = draft.study.layout
    blocks = [name for name in layout.nuisance if name in slots]
    if not blocks or not movable.is_sample_list(draft) or not layout.categorical.issuperset(blocks):
        return []
    batches = int(layout.cells(blocks).max()) + 1
    is_nested = batches == max(len(layout.columns[name].levels) for name in blocks)
    return blocks if is_nested and 1 < batches <= layout.n / 2 else []


def allocated(draft: Draft, slots: list[str], splits_units: bool, rng: np.random.Generator) -> Codes | None:
    """For each place, the run that goes there. None for another kind of plan, or if the units do not fit."""
    if not (blocks := batch_columns(draft, slots)):
        return None
    layout, table = draft.study.layout, draft.table.iloc[draft.study.layout.rows]
    places = layout.cells(blocks)
    units = layout.columns[layout.unit].codes if layout.unit and not splits_units else np.arange(layout.n)
    carried = [name for name in layout.nuisance if name not in slots]
    spare = [name for name in draft.study.spare if name not in slots and hint(name) != "place"]
    others = traits_of(table, [*carried, *balanced_columns(table[spare])], layout.categorical)
    traits = traits_of(table, layout.factors, layout.categorical)
    traits += [replace(each, weight=_OTHER_TRAITS) for each in others]
    batches = balanced_batches(traits, units, np.bincount(places), rng)
    if not np.array_equal(np.sort(batches), np.sort(places)):
        return None
    source = np.empty(layout.n, dtype=np.intp)
    source[np.argsort(places, kind="stable")] = np.lexsort((rng.random(layout.n), batches))
    return source


def balance_in_words(start: Draft, repaired: pd.DataFrame) -> list[str]:
    """For the factor and the batch column that went together most."""
    blocks = batch_columns(
        start, [name for name in start.request.nuisance if movable.is_schedule(start, name, set())]
    )

    def imbalance(table: pd.DataFrame, factor: str, block: str) -> float:
        trait = Trait.of(table[factor], factor in start.study.layout.categorical)
        return trait.imbalance(pd.factorize(table[block], use_na_sentinel=False)[0])

    if not blocks or start.study.y is not None:
        return []
    pairs = [(factor, block) for factor in start.request.factors for block in blocks]
    factor, block = max(pairs, key=lambda pair: imbalance(start.table, *pair))
    before, after = (share(imbalance(table, factor, block)) for table in (start.table, repaired))
    return [
        f"Before, {block} accounted for {before} of the variation in {factor}. Now it accounts for {after}."
    ]
