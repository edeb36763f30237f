"""How far each trait goes with the batch, before and after, in numbers and in words."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from labtrio.domain.traits import Trait, share
from labtrio.formats.reading.grid import label_text
from labtrio.schema.base import Frozen
from labtrio.schema.words import counted, listed
from labtrio.stats.matrix import Codes

_MOST_SHOWN = 6  # categories; a picture has no more colours that can be told apart
_QUARTILES = (0.25, 0.5, 0.75)
_SMALL = 0.01  # Cohen's small effect, for eta squared and for V squared alike

Profile = list[list[float | None]]


class Balance(Frozen):
    """0 is an even spread over the batches, and 1 a trait that the batch gives away."""

    column: str
    measure: Literal["eta squared", "Cramér's V squared"]
    before: float
    after: float
    by_chance: float = Field(description="The mean for a deal of single samples at random.")
    parts: list[str] = Field(description="The commonest categories, or the three quartiles.")
    batches_before: Profile = Field(
        description="For each batch, its share of each category or its quartiles."
    )
    batches_after: Profile


def balance_of(trait: Trait, before: Codes, after: Codes) -> Balance:
    parts, profiles = (
        _shares(trait, [before, after]) if trait.values is None else _quartiles(trait, [before, after])
    )
    listed_profiles = [each.astype(object).where(each.notna(), None).to_numpy().tolist() for each in profiles]
    return Balance(
        column=trait.name,
        measure="Cramér's V squared" if trait.values is None else "eta squared",
        before=round(trait.imbalance(before), 12),
        after=round(trait.imbalance(after), 12),
        by_chance=round(trait.by_chance(len(np.unique(after))), 12),
        parts=parts,
        batches_before=listed_profiles[0],
        batches_after=listed_profiles[1],
    )


def _shares(trait: Trait, deals: list[Codes]) -> tuple[list[str], list[pd.DataFrame]]:
    commonest = np.argsort(-np.bincount(trait.codes), kind="stable")
    names = [
        "no value" if pd.isna(level) else label_text(level) for level in trait.levels[commonest[:_MOST_SHOWN]]
    ]
    if len(commonest) > _MOST_SHOWN:
        names[-1] = "others"
    shown = np.minimum(np.argsort(commonest), _MOST_SHOWN - 1)[trait.codes]
    indicators = pd.DataFrame(np.eye(len(names))[shown])
    return names, [indicators.groupby(batches).mean().round(4) for batches in deals]


def _quartiles(trait: Trait, deals: list[Codes]) -> tuple[list[str], list[pd.DataFrame]]:
    values = pd.Series(trait.values)
    profiles = [values.groupby(batches).quantile(np.array(_QUARTILES)).unstack() for batches in deals]
    return ["lower quartile", "median", "upper quartile"], profiles


def in_words(sizes: list[int], balance: Sequence[Balance], compared_with: str) -> str:
    span = f"{min(sizes):,}" + (f" to {max(sizes):,}" if min(sizes) < max(sizes) else "")
    dealt = f"Dealt {counted(sum(sizes), 'sample')} to {counted(len(sizes), 'batch')} of {span}"
    if not balance or len(sizes) == 1:
        return f"{dealt}." if balance else f"{dealt} at random, as there is no trait to balance."
    was, worst = max(balance, key=lambda each: each.before), max(balance, key=lambda each: each.after)
    return (
        f"{dealt}. With {compared_with}, the batch would account for {share(was.before)} of the variation in "
        f"{was.column}. Now it accounts for {share(worst.after)} in {worst.column}"
        + (", and for no more in any other trait." if len(balance) > 1 else ".")
    )


def still_tied(balance: Sequence[Balance], together: Sequence[str]) -> list[str]:
    tied = [each.column for each in balance if each.after > max(each.by_chance, _SMALL)]
    why = f"samples stay together by {listed(together)}" if together else "the batches are too small"
    return (
        [f"The batches still differ in {listed(tied)}, because {why}. Put the batch in the analysis."]
        if tied
        else []
    )
