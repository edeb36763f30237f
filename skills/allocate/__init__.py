"""Existing samples dealt to batches, plates and wells, so that no recorded trait goes with the batch."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, PositiveInt

from labtrio.domain.traits import balanced_batches, balanced_columns, traits_of
from labtrio.formats.reading.censoring import with_censored_words
from labtrio.formats.table import Table, require_columns
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.words import listed
from labtrio.skills.allocate.balance import Balance, balance_of, in_words, still_tied
from labtrio.skills.allocate.rooms import check_fit, rooms_of, targets_in, units_of
from labtrio.skills.allocate.wells import free_wells, wells_for
from labtrio.stats.matrix import Codes

MAX_SAMPLES = 100_000

Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]


class Input(Typed):
    table: Table = Field(description="A row for each sample.")
    batches: PositiveInt | list[PositiveInt] | None = Field(
        None, description="How many batches, or how many samples each can take. By default, as few as fit."
    )
    batch_size: PositiveInt | None = Field(None, description="The most samples that any batch can take.")
    balance: Names | None = Field(
        None, description="The traits. By default, all columns but names and notes."
    )
    categorical: Names = Field([], description="Number columns that are codes for categories.")
    together: Names = Field([], description="Samples that agree in such a column share a batch.")
    plate: Literal[96, 384] | None = Field(None, description="Each batch is a plate of so many wells.")
    reserved: Names = Field(
        [], description="Wells to keep free on each plate: H12, A1:H1, row A, column 12, rim."
    )
    seed: int = 0


class Output(Frozen):
    """`before`, `after` and `by_chance` are the means over `balance`."""

    table: Table = Field(description="Every row and cell as given, with batch and, on plates, well.")
    sizes: list[int]
    summary: str
    compared_with: str = Field(description="What `before` is the imbalance of.")
    before: float
    after: float
    by_chance: float
    balance: list[Balance]
    notes: list[str]


def run(request: Input) -> Output:
    table = with_censored_words(request.table)
    if not 0 < len(table) <= MAX_SAMPLES:
        raise LabtrioError(f"the table has {len(table):,} samples; it may have from 1 to {MAX_SAMPLES:,}")
    require_columns(table, [*(request.balance or ()), *request.categorical, *request.together])
    notes: list[str] = []
    names = _trait_names(table, request, notes)
    traits = traits_of(table, names, request.categorical)
    wells = free_wells(request.plate, request.reserved)
    units = units_of(table, request.together)
    rng = stream(request.seed, "allocate")

    for rooms in rooms_of(request.batches, request.batch_size, len(wells) or None, np.bincount(units)):
        batches = balanced_batches(traits, units, targets_in(rooms, len(table)), rng, rooms)
        if (np.bincount(batches, minlength=len(rooms)) <= rooms).all():
            break
    sizes = check_fit(batches, rooms)

    added: dict[str, object] = {"batch": batches + 1}
    if request.plate:
        added["well"] = wells_for(traits, batches, wells, request.plate, rng)
    compared_with, earlier = _earlier_batches(table, sizes, names)
    balance = [balance_of(trait, earlier, batches) for trait in traits]
    before, after, by_chance = (
        round(float(np.mean([getattr(each, name) for each in balance] or 0.0)), 12)
        for name in ("before", "after", "by_chance")
    )
    return Output(
        table=_with_columns(table, added, notes),
        sizes=sizes,
        summary=in_words(sizes, balance, compared_with),
        compared_with=compared_with,
        before=before,
        after=after,
        by_chance=by_chance,
        balance=balance,
        notes=notes + still_tied(balance, request.together),
    )


def _trait_names(table: pd.DataFrame, request: Input, notes: list[str]) -> list[str]:
    if request.balance is not None:
        if both := [name for name in request.balance if name in request.together]:
            raise LabtrioError(f"{both[0]!r} cannot both stay together and be spread over the batches")
        return list(dict.fromkeys(request.balance))
    others = [name for name in table.columns if name not in request.together and not _is_place(name)]
    names = balanced_columns(table[others])
    if skipped := [name for name in others if name not in names]:
        notes.append(f"Not balanced, as names, notes or constants: {listed(skipped, 9)}.")
    return names


def _is_place(name: str) -> bool:
    return name.strip().lower() in ("batch", "plate", "well")


def _earlier_batches(table: pd.DataFrame, sizes: list[int], traits: list[str]) -> tuple[str, Codes]:
    """The table's own batches if it has some, or else those of someone who works down the list."""
    for name in table.columns:
        is_batch = name.strip().lower() in ("batch", "plate") and name not in traits
        if is_batch and table[name].notna().all() and 1 < table[name].nunique() < len(table):
            return f"the table's own column {name!r}", pd.factorize(table[name])[0]
    return "the samples taken in the table's order", np.repeat(np.arange(len(sizes)), sizes)


def _with_columns(table: pd.DataFrame, added: dict[str, object], notes: list[str]) -> pd.DataFrame:
    """A column that is in the way keeps its cells under another name, unless it is empty."""
    for name in added:
        if name in table.columns and table[name].notna().any():
            kept = f"old {name}"
            while kept in table.columns:
                kept = f"old {kept}"
            table = table.rename(columns={name: kept})
            notes.append(f"The table's own column {name!r} is now {kept!r}.")
    return table.assign(**added)  # type: ignore[arg-type]
