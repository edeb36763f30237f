"""Blocks as one table with a row for each reading."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from labtrio.formats.plates.sheet import Block
from labtrio.formats.plates.times import seconds
from labtrio.formats.reading.columns import typed_table
from labtrio.formats.reading.numbers import number
from labtrio.formats.reading.region import Region
from labtrio.schema.errors import LabtrioError

COLUMNS = ["plate", "well", "measure", "time", "value"]
FURTHER_COLUMNS = ["cycle", "flag"]  # there only when the file has something to put in them
_KEY = ["plate", "well", "measure", "time", "cycle"]
_DAY = 86_400  # seconds
_SURE_POINT = re.compile(r"-?(\d{4,}\.\d*|0\.\d+|\d+\.(\d\d?|\d{4,}))")
_CLEAR_MAJORITY = 0.9  # of the cells that show their decimal mark; one may have been typed over
_WHOLE = re.compile(r"-?\d+")


def cells_of(blocks: list[Block]) -> pd.DataFrame:
    """A row for each filled cell, all as text. Labels get their names with a space in front."""
    parts = []
    for index, block in enumerate(blocks):
        cells = block.cells
        fields = {name: getattr(block, name) for name in _KEY}
        fields |= {"text": cells.text, "stored": cells.stored, "numeric": cells.numeric, "line": cells.lines}
        fields |= {"sheet": cells.name, "block": index} | {
            f" {name}": each for name, each in block.labels.items()
        }
        parts.append({name: _spread(each, cells.filled) for name, each in fields.items()})
    columns = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        each = [
            part[name] if name in part else np.full(len(part["text"]), "", dtype=object) for part in parts
        ]
        joined = np.concatenate(each)
        columns[name] = pd.Series(joined, dtype=joined.dtype)
    table = pd.DataFrame(columns)
    table["measure"] = _each(table["measure"], lambda name: " ".join(name.split()) or "value", object)
    return table


def _spread(field: Any, where: Any) -> Any:
    return np.broadcast_to(np.array(field, dtype=object) if isinstance(field, str) else field, where.shape)[
        where
    ]


def _each(column: pd.Series, convert: Callable[[Any], Any], dtype: type = float) -> pd.Series:
    """Converts each distinct cell once."""
    codes, distinct = pd.factorize(column.to_numpy())
    return pd.Series(
        np.array([convert(cell) for cell in distinct], dtype=dtype)[codes], column.index, dtype=dtype
    )


def decimal_mark(cells: pd.DataFrame, separator: str, is_cq: bool) -> str:
    """As the readings prove it. Between semicolons 1.234 may be a thousand, and 1,234 may be so anywhere."""
    written = cells[cells["numeric"] & cells["stored"].isna()].drop_duplicates("text")
    proofs: Counter[str] = Counter()
    in_doubt = []
    for text, line in zip(written["text"].tolist(), written["line"].tolist(), strict=True):
        if _SURE_POINT.fullmatch(text):
            proofs["."] += 1
        elif not _WHOLE.fullmatch(text) and (read := number(text)):
            if read.mark or is_cq:  # no Cq is in the thousands
                proofs[read.mark or ("," if "," in text else ".")] += 1
            elif read.ambiguous:
                in_doubt.append((line, text, read))
    mark = max(".,", key=proofs.__getitem__)
    is_mixed = proofs[mark] < _CLEAR_MAJORITY * proofs.total()
    for line, text, read in in_doubt:
        if is_mixed or (not proofs and ("," in text or separator == ";")):
            either = f"{read.value('.'):g} or {read.value(','):g}"
            raise LabtrioError(f"line {line}: {text!r} could be {either}; give the decimal mark (--decimal)")
    return mark


def with_numbers(cells: pd.DataFrame, mark: str, time_unit: str | None, notes: list[str]) -> pd.DataFrame:
    """`value`, `time` and `cycle` as numbers. A cell that is no number is the `flag` of an empty value."""

    def value(text: str) -> float:
        if mark == "." and _SURE_POINT.fullmatch(text):
            return float(text)
        read = number(text)
        return read.value(mark) if read else np.nan

    table = cells.assign(
        value=cells["stored"].fillna(_each(cells["text"][cells["stored"].isna()], value)),
        flag=cells["text"].where(~cells["numeric"], ""),
        time=_each(cells["time"], lambda text: seconds(text, mark, time_unit)),
        cycle=_each(cells["cycle"], lambda text: float(text) if text.isdecimal() else np.nan),
    )
    unknown = table["time"].isna() & (cells["time"] != "")
    if unknown.any():
        line, text = cells.loc[unknown, ["line", "time"]].iloc[0]
        order = table[unknown].groupby(["sheet", "plate", "well", "measure"]).cumcount() + 1
        table["cycle"] = table["cycle"].fillna(order)
        notes.append(
            f"Line {line}: the time {text!r} has no unit, so times are left empty; give --time-unit."
        )
    return _past_midnight(table, cells["time"])


def _past_midnight(table: pd.DataFrame, written: pd.Series) -> pd.DataFrame:
    """A spreadsheet shows 24:10:00 as 0:10:00, and saves it so as CSV."""
    if table["time"].max() < _DAY / 2 or not table["time"].max() < _DAY:
        return table
    series = [table[name] for name in ("block", "well", "measure", "plate")]
    wraps = (table["time"].groupby(series).diff() < -_DAY / 2) & _each(
        written, lambda text: ":" in text, bool
    )
    return table.assign(time=table["time"] + _DAY * wraps.groupby(series).cumsum())


def told_apart(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Readings that a later table repeats are dropped. Different ones under one name are numbered."""
    if not table.duplicated(_KEY).any():
        return table
    first_block = table.groupby([*_KEY, "text"], dropna=False)["block"].transform("first")
    is_copy = (first_block != table["block"]).groupby([table["block"], table["measure"]]).transform("all")
    table = table[~is_copy]
    # Each sheet of a workbook may hold a run of its own, all on "Plate 1".
    first_sheet = table.groupby(_KEY, dropna=False)["sheet"].transform("first")
    clashes = (first_sheet != table["sheet"]).groupby(table["sheet"]).transform("any")
    table = table.assign(plate=table["plate"].where(~clashes, table["plate"] + " (" + table["sheet"] + ")"))
    repeat = table.groupby(_KEY, dropna=False).cumcount()
    if repeat.any():
        line, well, measure = table.loc[repeat > 0, ["line", "well", "measure"]].iloc[0]
        notes.append(f"Line {line} has a second {measure!r} for {well}, which is named '{measure} (2)'.")
    return table.assign(
        measure=table["measure"].where(repeat == 0, table["measure"] + " (" + (repeat + 1).astype(str) + ")")
    )


def typed_labels(labels: pd.DataFrame, mark: str | None, separator: str = "") -> pd.DataFrame:
    """Text as the numbers, dates or words that `read_table` would make of it."""
    cells = labels.fillna("").to_numpy(dtype=object)
    typed = typed_table(Region(list(labels.columns), cells, None, separator, []), mark, None)
    typed.attrs = {}
    return typed.set_axis(labels.index)
