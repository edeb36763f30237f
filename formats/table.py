"""`Table`, the field type of every skill that takes or gives rows."""

import os
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from labtrio.schema.errors import LabtrioError, unknown


def as_table(value: Any) -> pd.DataFrame:
    """A DataFrame from a path, a DataFrame, a list of records or a dict of columns."""
    if isinstance(value, str | os.PathLike):
        from labtrio.formats.reading import read_table

        return read_table(value)
    if not isinstance(value, pd.DataFrame | list | dict):
        raise LabtrioError(f"a table should be a path, a DataFrame or records, not {type(value).__name__}")
    try:
        table = pd.DataFrame(value)
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise LabtrioError(f"these rows do not form a table: {error}") from None
    table.columns = pd.Index([str(name) for name in table.columns])
    if table.columns.has_duplicates:
        raise LabtrioError(
            f"the table has two columns named {table.columns[table.columns.duplicated()][0]!r}"
        )
    _refuse_nested_cells(table)
    if isinstance(value, pd.DataFrame) and value.index.equals(pd.RangeIndex(len(value))):
        table.attrs = value.attrs  # the file's line numbers hold only while the rows are in its order
    elif isinstance(value, pd.DataFrame) and "censored" in value.attrs:
        table.attrs = {"censored": _by_position(value.attrs["censored"], value.index)}
    return table.reset_index(drop=True)


def _by_position(censored: dict[str, dict[int, str]], index: pd.Index) -> dict[str, dict[int, str]]:
    """Rows that were filtered or sorted keep their labels, and so words such as `Undetermined`."""
    return {
        name: {row: words[label] for row, label in enumerate(index) if label in words}
        for name, words in censored.items()
    }


def _refuse_nested_cells(table: pd.DataFrame) -> None:
    for name in table.columns[table.dtypes == np.dtype(object)]:
        for row, cell in enumerate(table[name].tolist(), start=1):
            if isinstance(cell, list | dict | set | np.ndarray):
                kind = "an object" if isinstance(cell, dict) else "a list"
                raise LabtrioError(f"row {row}: {name!r} holds {kind}; a cell should be one number or text")


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Plain Python rows, with None for a missing cell."""
    cells = table.to_numpy(dtype=object, copy=True)
    cells[pd.isna(cells)] = None
    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]


def require_columns(table: pd.DataFrame, names: Iterable[str | None]) -> None:
    """Refuse a misspelt column with the nearest name."""
    for name in names:
        if name is not None and name not in table.columns:
            raise LabtrioError(unknown("column", name, table.columns))


_RECORDS = {"type": "array", "items": {"type": "object"}}
_CELL = {"anyOf": [{"type": kind} for kind in ("number", "string", "boolean", "null")]}
_COLUMNS = {"type": "object", "additionalProperties": {"type": "array", "items": _CELL}}

Table = Annotated[
    pd.DataFrame,
    PlainValidator(as_table),
    PlainSerializer(to_records, return_type=list[dict[str, Any]]),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "description": "A file's path."}, _RECORDS, _COLUMNS]}, "validation"
    ),
    WithJsonSchema(_RECORDS, "serialization"),
]
