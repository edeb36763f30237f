"""Tables that a campaign is told of, packed so that a million rows can go on record."""

import base64
import hashlib
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import SerializationInfo, SerializerFunctionWrapHandler, model_serializer, model_validator

from labtrio.schema.base import Frozen

BY_DIGEST = {"tables": "by digest"}
"""As the context of a dump, this leaves each table's cells out. A journal holds them once, in its brief."""
MOST_CELLS = 20_000_000


class PackedTable(Frozen):
    """May also be given as {column: [cells]}."""

    # `cells` are float64, column by column and deflated. For a column in `labels` they index those labels.
    name: str = "a table"
    digest: str
    columns: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    cells: str

    @classmethod
    def of(cls, columns: Any, name: str = "a table") -> "PackedTable":
        """Pack a DataFrame, or a mapping of columns. A column with any text in it is text throughout."""
        return cls.model_construct(name=name, **_packed(columns))

    @model_validator(mode="before")
    @classmethod
    def _from_columns(cls, given: Any) -> Any:
        is_packed = isinstance(given, Mapping) and isinstance(given.get("digest"), str)
        return given if is_packed or not hasattr(given, "items") else _packed(given)

    @model_serializer(mode="wrap")
    def _whole_or_by_digest(self, whole: SerializerFunctionWrapHandler, how: SerializationInfo) -> Any:
        return {"name": self.name, "digest": self.digest} if how.context == BY_DIGEST else whole(self)

    def __len__(self) -> int:
        return len(self._numbers[0])

    def __repr_args__(self) -> Any:
        return [("name", self.name), ("digest", self.digest)]

    @property
    def _numbers(self) -> NDArray[np.float64]:
        return _unpacked(self.cells, len(self.columns))

    def coded(self, column: str) -> tuple[NDArray[np.float64], tuple[str, ...]]:
        """A column's numbers, and the labels that they index if it is text."""
        index = self.columns.index(column)
        return self._numbers[index], self.labels[index]

    def column(self, name: str) -> NDArray[Any]:
        numbers, labels = self.coded(name)
        return np.array(labels, dtype=object)[numbers.astype(np.intp)] if labels else numbers


def _packed(columns: Any) -> dict[str, Any]:
    names, labels = [], []
    numbers: list[NDArray[np.float64]] = []
    for name, given in columns.items():
        cells = np.asarray(given)
        if cells.ndim != 1 or not len(cells) or (numbers and len(cells) != len(numbers[0])):
            raise ValueError(f"the column {name!r} should be a list with a cell for each row")
        known: dict[str, int] = {}
        if cells.dtype.kind not in "iuf":
            cells = np.array([known.setdefault(str(cell), len(known)) for cell in cells.tolist()])
        names.append(str(name))
        labels.append(tuple(known))
        numbers.append(cells.astype("<f8"))
    if not names:
        raise ValueError("the table has no columns")
    plain = np.array(numbers).tobytes()
    return {
        "digest": hashlib.sha256(repr((names, labels)).encode() + plain).hexdigest(),
        "columns": tuple(names),
        "labels": tuple(labels),
        "cells": base64.b64encode(zlib.compress(plain, level=1)).decode(),
    }


@lru_cache(maxsize=64)
def _unpacked(cells: str, columns: int) -> NDArray[np.float64]:
    plain = zlib.decompressobj().decompress(base64.b64decode(cells), 8 * MOST_CELLS)
    return np.frombuffer(plain, dtype="<f8").reshape(columns, -1)
