"""Keeping a tool's reply short, by moving its longest fields into files."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from labtrio.experiments.library.paths import Fence
from labtrio.formats.saving import save_files
from labtrio.formats.writing import csv_bytes

LONGEST = 20_000  # characters of JSON: enough for the whole analysis of a response surface in five factors
FOLDER = "labtrio-results"
_GLIMPSE = 600  # characters of a field that are still shown


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def shortened(name: str, result: BaseModel, fence: Fence) -> dict[str, Any]:
    """A field is given whole or not at all, so that part of a list is never taken for all of it.

    `in_files` says where the others went. A table goes into a CSV file, which any tool then takes.
    """
    reply = result.model_dump(mode="json")
    moved: dict[str, Any] = {}
    longest_first = sorted(reply, key=lambda field: -len(compact(reply[field])))
    for field in longest_first:
        if len(compact(reply)) + len(compact(moved)) <= LONGEST:
            break
        value, original = reply.pop(field), getattr(result, field, None)
        moved[field] = _filed(f"{name}-{field}", value, original, fence)
    return reply | {"in_files": moved} if moved else reply


def _filed(stem: str, value: Any, original: Any, fence: Fence) -> dict[str, Any]:
    about: dict[str, Any] = {"items": len(value)} if isinstance(value, list | dict) else {}
    if isinstance(value, list) and all(isinstance(each, dict) and "svg" in each for each in value):
        value = [_drawn(stem, each, fence) for each in value]
        about["figures"] = [each["path"] for each in value]
    if isinstance(original, pd.DataFrame):
        content, suffix = csv_bytes(original), "csv"
    else:
        content, suffix = (
            (value.encode(), "txt") if isinstance(value, str) else (compact(value).encode(), "json")
        )
    begins = content[:_GLIMPSE].decode("utf-8-sig", errors="ignore")
    return {"path": _saved(stem, suffix, content, fence), **about, "begins": begins}


def _drawn(stem: str, figure: dict[str, Any], fence: Fence) -> dict[str, Any]:
    rest = {key: value for key, value in figure.items() if key != "svg"}
    return {"path": _saved(stem, "svg", figure["svg"].encode(), fence)} | rest


def _saved(stem: str, suffix: str, content: bytes, fence: Fence) -> str:
    """Named by its content, so that asking twice makes one file. One that was edited since is left alone."""
    name, copy = f"{stem}-{hashlib.sha256(content).hexdigest()[:10]}", ""
    while (path := Path(fence.path(f"{FOLDER}/{name}{copy}.{suffix}"))).exists():
        if path.read_bytes() == content:
            break
        copy += "-new"
    else:
        save_files({path: content}, overwrite=False)
    return f"{FOLDER}/{path.name}"
