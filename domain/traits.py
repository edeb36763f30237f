"""What is recorded of samples, how far it goes with their batches, and a deal in which it does not."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from labtrio.domain.study.names import hint
from labtrio.domain.study.spare import is_row_number
from labtrio.schema.errors import LabtrioError
from labtrio.stats.dealing import deal
from labtrio.stats.matrix import Array, Codes

MOST_LEVELS = 200  # of a category; rarer ones are dealt as one
MAX_CELLS = 20_000_000  # samples times the features that stand for their traits
_MOST_CODES = 12  # numbers with so few values may be codes, such as a site's, and are dealt as categories too
_MOSTLY_DISTINCT = 0.9  # of its cells, for a column of text to be names
_MOST_MINOR = 60  # features for spreads and combinations


@dataclass(frozen=True)
class Trait:
    """`values` holds its numbers, with NaN for a gap, or is None for categories, of which a gap is one."""

    name: str
    codes: Codes
    levels: pd.Index
    values: Array | None
    weight: float = 1.0  # of its features in a deal

    @classmethod
    def of(cls, cells: pd.Series, categorical: bool = False) -> Self:
        """Among numbers, a word such as "<0.5" or "unknown" counts as a gap."""
        codes, levels = pd.factorize(cells, use_na_sentinel=False)
        if cells.dtype.kind in "mM":
            numbers = (cells - cells.min()) / pd.Timedelta(days=1)
        else:
            numbers = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
        values = np.where(np.isfinite(numbers), numbers, np.nan)
        is_amount = 2 * np.isfinite(values).sum() > cells.count() and not pd.api.types.is_bool_dtype(cells)
        is_text = isinstance(cells.dtype, pd.CategoricalDtype | pd.StringDtype) and len(levels) <= _MOST_CODES
        return cls(
            str(cells.name), codes, levels, values if is_amount and not (categorical or is_text) else None
        )

    def imbalance(self, batches: Codes) -> float:
        """Eta squared for numbers, and Cramér's V squared for categories: from 0, which is even, to 1."""
        if self.values is not None:
            known = ~np.isnan(self.values)
            sums = np.bincount(batches, _standardised(self.values))
            return float((sums**2 / np.maximum(np.bincount(batches, known), 1)).sum())
        width = batches.max() + 1
        cells, observed = np.unique(self.codes * width + batches, return_counts=True)
        sizes = np.bincount(batches)
        products = np.bincount(self.codes)[cells // width] * sizes[cells % width]
        freedom = min(len(self.levels), int(np.count_nonzero(sizes))) - 1
        return max(float((observed**2 / products).sum()) - 1, 0.0) / freedom if freedom else 0.0

    def by_chance(self, batches: int) -> float:
        """The mean of `imbalance` over all deals to so many batches."""
        if self.values is not None:
            return min((batches - 1) / max(int(np.isfinite(self.values).sum()) - 1, 1), 1.0)
        if min(len(self.levels), batches) < 2:
            return 0.0
        return (max(len(self.levels), batches) - 1) / (len(self.codes) - 1)

    def coded(self, batches: int) -> Array:
        """Features whose sum of squares between so many batches is the imbalance."""
        if self.values is not None:
            return self.weight * _standardised(self.values)[:, None]
        return self.weight * _indicators(self.codes, batches)

    @property
    def width(self) -> int:
        return min(len(self.levels), MOST_LEVELS + 1) if self.values is None else 1


def _standardised(values: Array) -> Array:
    """Centred and of length 1, with 0 for a gap."""
    known = ~np.isnan(values)
    if not known.any() or np.nanmin(values) == np.nanmax(values):
        return np.zeros(len(values))
    scaled = values / np.abs(values[known]).max()  # so that no square overflows
    centred = np.where(known, scaled - scaled[known].mean(), 0.0)
    return np.asarray(centred / np.sqrt((centred**2).sum()))


def _indicators(codes: Codes, batches: int) -> Array:
    ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    pooled = np.minimum(ranks, MOST_LEVELS)[codes]
    counts = np.bincount(pooled)
    if len(counts) < 2:
        return np.zeros((len(codes), 0))
    centred = np.eye(len(counts))[pooled] - counts / len(codes)
    return np.asarray(centred / np.sqrt(counts * max(min(len(counts), batches) - 1, 1)))


def share(imbalance: float) -> str:
    """As a percentage."""
    percent = 100 * imbalance
    return (
        "under 0.001%" if 0 < percent < 0.001 else f"{percent:.0f}%" if percent >= 10 else f"{percent:.2g}%"
    )


def traits_of(table: pd.DataFrame, names: Sequence[str], categorical: Collection[str] = ()) -> list[Trait]:
    traits = [Trait.of(table[name], name in categorical) for name in names]
    if (width := sum(each.width for each in traits)) * len(table) > MAX_CELLS:
        raise LabtrioError(
            f"{len(table):,} samples times {width:,} categories and numbers pass the limit of {MAX_CELLS:,}; "
            "balance fewer columns"
        )
    return traits


def balanced_columns(table: pd.DataFrame) -> list[str]:
    """Those that say something of a sample: not its name or number, a remark, or what all samples share."""

    def is_trait(name: str) -> bool:
        cells = table[name]
        distinct = cells.nunique()
        if cells.nunique(dropna=False) < 2 or hint(name) == "ignore" or is_row_number(cells):
            return False
        if Trait.of(cells).values is None:
            return distinct < max(_MOSTLY_DISTINCT * cells.count(), 2)
        return not (hint(name) in ("unit", "label") and distinct == cells.count())

    return [name for name in table.columns if is_trait(name)]


def balanced_batches(
    traits: Sequence[Trait],
    units: Codes,
    targets: Codes,
    rng: np.random.Generator,
    rooms: Codes | None = None,
) -> Codes:
    """Each sample's batch, from 0. Samples of one unit stay together, within the `rooms` if they can."""
    batches = len(targets)
    if batches == 1:
        return np.zeros(len(units), dtype=np.intp)

    def by_unit(parts: list[Array]) -> Array:
        features = pd.DataFrame(np.hstack([np.zeros((len(units), 0)), *parts]))
        return features.groupby(units).sum().to_numpy(dtype=float)

    categories = [each.coded(batches) for each in traits if each.values is None]
    amounts = [each for each in traits if each.values is not None]
    for each in amounts:  # who lacks a value may matter as much as the value
        assert each.values is not None
        is_code = 2 < len(each.levels) <= min(_MOST_CODES, len(units) / 4)
        codes = each.codes if is_code else np.unique(np.isnan(each.values), return_inverse=True)[1]
        categories.append(_indicators(codes, batches) * each.weight / 2)
    minor: list[Array] = []
    for part in _finer_features(traits, batches):
        if sum(each.shape[1] for each in minor) + part.shape[1] > _MOST_MINOR:
            break
        minor.append(part)
    features = by_unit(categories), by_unit([each.coded(batches) for each in amounts]), by_unit(minor)
    return deal(*features, np.bincount(units), targets, targets if rooms is None else rooms, rng)[units]


def _finer_features(traits: Sequence[Trait], batches: int) -> Iterator[Array]:
    """Equal means are not all: the spreads should agree, and so should the shares of, say, female cases."""
    for each in traits:
        if each.values is not None and len(each.levels) > _MOST_CODES:
            ranks = pd.Series(each.values).rank(pct=True)
            yield np.column_stack([_standardised(np.asarray(part)) for part in (ranks, (ranks - 0.5) ** 2)])
    few_levels = [each for each in traits if each.values is None and 1 < len(each.levels) <= _MOST_CODES]
    for first, second in combinations(sorted(few_levels, key=lambda each: len(each.levels)), 2):
        yield _indicators(pd.factorize(first.codes * _MOST_CODES + second.codes)[0], batches)
