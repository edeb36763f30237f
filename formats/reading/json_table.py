"""Tables in JSON."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from labtrio.formats.reading.grid import MAX_CELLS, MAX_ROWS, Grid, check_size
from labtrio.schema.errors import LabtrioError

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_LARGEST_WHOLE_FLOAT = 2**53
_DEEPEST_TABLE = 3  # levels of nesting, as in {"result": {"data": [...]}}


def json_grid(text: str) -> Grid:
    """Records, whose keys may differ; or columns; bare, under one key, or one record a line."""
    _check_length(text)
    try:
        records = [dict(_flat(record)) for record in _records(json_values(text))]
    except json.JSONDecodeError as error:
        raise LabtrioError(
            f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}"
        ) from None
    except (RecursionError, ValueError):
        raise LabtrioError("the JSON is nested too deeply, or has a number too long to read") from None
    names = list(dict.fromkeys(name for record in records for name in record))
    check_size(len(records), len(names))
    return Grid.of([names, *([record.get(name, "") for name in names] for record in records)], None)


def _check_length(text: str) -> None:
    """Counts each list's items by the punctuation, since parsing takes thirty times the file's size."""
    if text.count(",") + text.count("{") < MAX_ROWS:
        return
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]  # those outside strings
    opens = (marks == ord("[")) | (marks == ord("{"))
    closes = (marks == ord("]")) | (marks == ord("}"))
    commas = marks == ord(",")
    depth = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int8)
    rows = np.count_nonzero(closes & (depth == 0))  # with one record a line
    for level in range(1, _DEEPEST_TABLE + 1):
        starts = opens[(opens | commas) & (depth == level)]
        # A list has one comma fewer than it has items, and its first item may be the column names.
        lengths = np.diff(np.flatnonzero(starts), append=len(starts))
        has_names = b"[[" in marks[: level + 1].tobytes()
        rows = max(rows, lengths.max(initial=0) - has_names)
    check_size(int(rows), 1)
    if (cells := np.count_nonzero(commas)) > MAX_CELLS:
        raise LabtrioError(f"it spans at least {cells:,} cells, and the limit is {MAX_CELLS:,}")


def json_values(text: str) -> Any:
    """The one value in a text, or a list of them if several follow one another."""
    decoder, found, position = json.JSONDecoder(strict=False), [], 0
    while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
        document, position = decoder.raw_decode(text, position)
        found.append(document)
    return found[0] if len(found) == 1 else found


def _records(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, dict):
        return _from_object(value)
    if not isinstance(value, list):
        raise LabtrioError("the JSON holds no records")
    if value and _all(list, value):
        return _from_rows(value[0], value[1:])
    for number, row in enumerate(value, start=1):
        if not isinstance(row, dict):
            raise LabtrioError(f'item {number} is not a record such as {{"dose": 1}}')
    return value


def _all(kind: type, values: Iterable[Any]) -> bool:
    return all(isinstance(each, kind) for each in values)


def _from_object(value: dict[str, Any]) -> list[dict[str, Any]]:
    names, rows = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(rows, list) and _all(list, rows):
        return _from_rows(names, rows)
    if not value:
        return [value]
    if (key := _key_of_table(value)) is not None:
        return _records(value[key])
    if _all(list, value.values()):
        return _from_columns(value)
    return _from_objects(value) if _all(dict, value.values()) else [value]


def _key_of_table(value: dict[str, Any]) -> str | None:
    """The key that holds a list of records or of rows."""
    lists = {key: each for key, each in value.items() if isinstance(each, list) and each}
    tables = [key for key, each in lists.items() if isinstance(each[0], dict | list)]
    if len(tables) > 1:
        raise LabtrioError(f"the JSON holds several tables ({', '.join(tables[:5])}); keep one in the file")
    return tables[0] if tables else None


def _from_columns(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    if len(set(map(len, columns.values()))) > 1:
        raise LabtrioError("the JSON's columns differ in length")
    return _from_rows(list(columns), list(zip(*columns.values(), strict=True)))


def _from_rows(names: list[Any], rows: list[Any]) -> list[dict[str, Any]]:
    if len(set(map(str, names))) < len(names) or any(len(row) > len(names) for row in rows):
        raise LabtrioError("each column needs a name of its own")
    return [dict(zip(map(str, names), row, strict=False)) for row in rows]


def _from_objects(value: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Columns keyed by row number, as pandas writes them; a table under one key; or records by their keys."""
    keys = dict.fromkeys(key for each in value.values() for key in each)
    check_size(len(keys), len(value))
    if all(key.isdigit() for key in keys):
        return [{name: each.get(key) for name, each in value.items()} for key in keys]
    if len(value) == 1:
        return _records(*value.values())
    return [{"key": key} | each for key, each in value.items()]


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record's cells, with those of a nested record named as in `well.row`."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list) or (isinstance(value, int) and abs(value) > _LARGEST_WHOLE_FLOAT):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, "" if value is None or value != value else value
