"""Says quickly whether settings are among the rows of a long table."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labtrio.schema.base import comparable
from labtrio.schema.packed import PackedTable

SAME_NUMBER = 1e-10  # as a share of the column's largest; settings are kept to twelve digits
MIXER = np.uint64(0x9E3779B97F4A7C15)  # of Knuth's multiplicative hashing
ABSENT = -1


class RowIndex:
    """Each cell becomes its rank among its column's values, and each row a 64-bit hash of those."""

    def __init__(self, table: PackedTable) -> None:
        self._labels: dict[str, dict[str, int]] = {}
        self._numbers: dict[str, NDArray[np.float64]] = {}
        ranks = []
        for name in table.columns:
            cells, labels = table.coded(name)
            if labels:
                self._labels[name] = {comparable(label): rank for rank, label in enumerate(labels)}
                ranks.append(self._ranks(name, np.array(labels))[cells.astype(np.intp)])
            else:
                self._numbers[name] = np.unique(cells)
                ranks.append(self._ranks(name, cells))
        self._columns = table.columns
        self._hashes = np.sort(_hashed(ranks))

    def holds(self, runs: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
        hashes = _hashed([self._ranks(name, runs[name]) for name in self._columns])
        places = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        return np.asarray(self._hashes[places] == hashes)

    def _ranks(self, name: str, cells: NDArray[Any]) -> NDArray[np.int64]:
        if name in self._labels:
            listed = cells.tolist()
            ranks = {cell: self._labels[name].get(comparable(cell), ABSENT) for cell in set(listed)}
            return np.array([ranks[cell] for cell in listed], dtype=np.int64)
        values, numbers = self._numbers[name], cells.astype(float)
        slack = SAME_NUMBER * np.abs(values[[0, -1]]).max()
        places = np.searchsorted(values, numbers - slack).clip(max=len(values) - 1)
        return np.where(np.abs(values[places] - numbers) <= slack, places, ABSENT)


def _hashed(ranks: list[NDArray[np.int64]]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(ranks[0]), dtype=np.uint64)
    for column in ranks:
        hashes = (hashes + column.astype(np.uint64) + np.uint64(2)) * MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


@lru_cache(maxsize=4)
def row_index(table: PackedTable) -> RowIndex:
    return RowIndex(table)
