"""Tables in JSON."""

import json
from collections.abc import Iterator
from typing import Any

from labtrio.formats.reading.grid import Grid, check_size
from labtrio.schema.errors import LabtrioError


def json_grid(text: str) -> Grid:
    """Records, whose keys may differ; or columns; bare, under one key, or one record a line."""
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


def json_values(text: str) -> Any:
    decoder, found, position = json.JSONDecoder(strict=False), [], 0
    while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
        document, position = decoder.raw_decode(text, position)
        found.append(document)
    return found[0] if len(found) == 1 else found


def _records(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, list):
        if value and all(isinstance(row, list) for row in value):
            return _records({"columns": value[0], "data": value[1:]})
        for number, row in enumerate(value, start=1):
            if not isinstance(row, dict):
                raise LabtrioError(f'item {number} is not a record such as {{"dose": 1}}')
        return value
    if not isinstance(value, dict):
        raise LabtrioError("the JSON holds no records")
    names, data = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        if len(set(map(str, names))) < len(names) or any(len(row) > len(names) for row in data):
            raise LabtrioError("each column needs a name of its own")
        return [dict(zip(map(str, names), row, strict=False)) for row in data]
    nested = [
        key
        for key, each in value.items()
        if isinstance(each, list) and each and isinstance(each[0], dict | list)
    ]
    if len(nested) > 1:
        raise LabtrioError(f"the JSON holds several tables ({', '.join(nested[:5])}); keep one in the file")
    if nested:
        return _records(value[nested[0]])
    if value and all(isinstance(each, list) for each in value.values()):
        if len({len(each) for each in value.values()}) > 1:
            raise LabtrioError("the JSON's columns differ in length")
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if value and all(isinstance(each, dict) for each in value.values()):
        keys = dict.fromkeys(key for each in value.values() for key in each)
        check_size(len(keys), len(value))
        if all(key.isdigit() for key in keys):  # as pandas writes columns
            return [{name: each.get(key) for name, each in value.items()} for key in keys]
        return (
            _records(*value.values())
            if len(value) == 1
            else [{"key": key} | each for key, each in value.items()]
        )
    return [value]


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list) or (isinstance(value, int) and abs(value) > 2**53):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, "" if value is None or value != value else value
