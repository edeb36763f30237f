"""One row of a sheet as people fill it in, with errors that name the row and the column."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NoReturn

import pandas as pd

from labtrio.formats.reading import dates
from labtrio.formats.reading.numbers import number
from labtrio.formats.table import to_records
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.factors import LARGEST
from labtrio.schema.runs import Status
from labtrio.schema.spec import RESERVED, Spec
from labtrio.stats.column import row_name

STATUSES: dict[str, Status] = {
    "ok": "ok",
    "done": "ok",
    "lost": "lost",
    "failed": "lost",
    "infeasible": "infeasible",
    "no result": "infeasible",
    "withdrawn": "withdrawn",
}


def _folded(name: object) -> str:
    return re.sub(r"[\s_()\[\]]+", " ", str(_spelling(str(name)))).strip()


def _spelling(cell: Level) -> Level:
    return unicodedata.normalize("NFKC", cell).strip().casefold() if isinstance(cell, str) else cell


@lru_cache(maxsize=1000)
def _read_as(levels: tuple[str, ...]) -> list[set[Level]]:
    """What each level can come back as: "007" as 7, "5%" as 5 or 0.05, and "5 Jan 2024" as that date."""
    orders = dates.proven_orders(list(levels)) or {"dmy", "mdy"}
    spellings = []
    for text in levels:
        numbers = found.readings.values() if (found := number(text)) else ()
        shares = [round(each / 100, 12) for each in numbers if text.endswith("%")]
        moments = [dates.parsed([text], order) for order in orders if dates.is_date(text)]
        days = [_spelling(label(each[0])) for each in moments if each is not None]
        spellings.append({_spelling(text), *numbers, *shares, *days})
    return spellings


@dataclass(frozen=True)
class Row:
    """`cells` has the filled cells, under the campaign's own names for their columns."""

    where: str
    cells: dict[str, Any]
    spec: Spec

    def refuse(self, column: str, reason: str) -> NoReturn:
        raise LabtrioError(f"{self.where}, column {column!r}: {reason}")

    def number(self, column: str) -> float:
        if column not in self.cells:
            self.refuse(column, "the cell is empty")
        try:
            number = float(self.cells[column])
        except (TypeError, ValueError):
            number = math.nan
        if not abs(number) < LARGEST:
            self.refuse(column, f"{self.cells[column]!r} is not a usable number")
        return number

    def whole(self, column: str) -> int:
        if (number := self.number(column)) % 1:
            self.refuse(column, f"{number:g} is not a whole number")
        return int(number)

    def column_of(self, factor: str) -> str:
        """Where the row says what was really set."""
        return f"actual {factor}" if f"actual {factor}" in self.cells else factor

    def setting(self, name: str, column: str | None = None, planned: Level | None = None) -> Level:
        column, factor = column or name, self.spec.factors[name]
        if not factor.categorical:
            number = self.number(column)
            if factor.scale == "log" and number <= 0:
                self.refuse(column, f"{number:g} cannot lie on a log scale")
            return number
        cell = label(self.cells.get(column, ""))
        # The planned level may have been taken out of the campaign since.
        levels = dict.fromkeys(each for each in (*(factor.levels or ()), planned) if each is not None)
        spelling, known = _spelling(cell), _read_as(tuple(str(each).strip() for each in levels))
        fitting = [level for level, spellings in zip(levels, known, strict=True) if spelling in spellings]
        if not fitting:
            self.refuse(column, unknown("level", cell, factor.levels or ()))
        if len(fitting) > 1 and planned not in fitting:
            self.refuse(column, f"{cell} could be the level {fitting[0]!r} or {fitting[1]!r}")
        return planned if planned is not None and planned in fitting else fitting[0]

    def results(self) -> tuple[dict[str, float], Status | None]:
        """The responses, and the status if the row gives one, in its own column or in place of a number."""
        values, status = {}, None
        for name in (name for name in self.spec.responses if name in self.cells):
            word = _folded(self.cells[name]) if isinstance(self.cells[name], str) else ""
            if STATUSES.get(word, "ok") != "ok":
                status = STATUSES[word]
            else:
                values[name] = self.number(name)
        if "status" in self.cells and (word := _folded(self.cells["status"])) != "pending":
            if word not in STATUSES:
                self.refuse("status", unknown("status", self.cells["status"], STATUSES))
            status = STATUSES[word]
        return values, status

    def extras(self) -> dict[str, Level]:
        known = {*RESERVED, *self.spec.factors, *self.spec.responses, *self.spec.fixed}
        known |= {f"actual {name}" for name in self.spec.factors}
        return {name: label(cell) for name, cell in self.cells.items() if name not in known}


def label(cell: Any) -> Level:
    """A cell as a plain value that is the same whichever kind of file it came from."""
    if isinstance(cell, int | float) and not isinstance(cell, bool) and math.isfinite(cell):
        return int(cell) if cell % 1 == 0 and abs(cell) < 1e15 else cell
    return str(cell).lower() if isinstance(cell, bool) else str(cell).strip().removesuffix(" 00:00:00")


def rows(table: pd.DataFrame, spec: Spec, required: list[str]) -> Iterator[Row]:
    """Columns are matched whatever their case and spacing, and with or without their units."""
    names = _column_names(list(table.columns), spec)
    for name in required:
        if name not in names.values():
            raise LabtrioError(f"the sheet has {unknown('column', name, table.columns)}")
    _refuse_near_misses(names, spec)
    only_failures = "run" in required and not spec.responses.keys() & set(names.values())
    for position, record in enumerate(to_records(table)):
        cells = {names[key]: cell for key, cell in record.items() if cell is not None and str(cell).strip()}
        if notes := [
            str(label(record[key]))
            for key in record
            if names[key] == "note" and record[key] not in (None, "")
        ]:
            cells["note"] = "; ".join(notes)
        row = Row(row_name(table, position), cells, spec)
        if cells and only_failures and row.results()[1] in (None, "ok"):
            raise LabtrioError(f"the sheet has {unknown('column', spec.primary, table.columns)}")
        if cells:
            yield row


def _refuse_near_misses(names: dict[str, str], spec: Spec) -> None:
    """Results under a misspelt name, or settings in another unit, would pass for a nuisance variable."""
    units = _units(spec)
    own = {*RESERVED, *units, *spec.fixed, *(name.strip().casefold() for name in spec.observed)}
    extra = {_folded(column): column for column, name in names.items() if name not in own}
    for name, unit in units.items():
        if name in names.values():
            continue
        for column in (column for column in extra.values() if _folded(_bare(column)) == _folded(name)):
            wanted = f"{name} ({unit})" if unit else name
            raise LabtrioError(
                f"the column {column!r} is not the campaign's {wanted!r}; convert or rename it"
            )
        if name in spec.responses and (near := get_close_matches(_folded(name), extra, 1, 0.8)):
            raise LabtrioError(
                f"the sheet has no column {name!r}; rename {extra[near[0]]!r} if that is it, "
                f"or else add an empty {name!r}"
            )


def _units(spec: Spec) -> dict[str, str]:
    actual = {f"actual {name}": each for name, each in spec.factors.items()}
    return {name: each.unit for name, each in (spec.factors | spec.responses | actual).items()}


def _bare(column: str) -> str:
    """Without a unit in brackets."""
    return re.sub(r"[(\[][^(\[]*[)\]]\s*$", "", column)


def _column_names(columns: list[str], spec: Spec) -> dict[str, str]:
    spellings = {name: name for name in RESERVED} | dict.fromkeys(
        ("notes", "comment", "comments", "remarks"), "note"
    )
    spellings |= {
        _folded(f"{name} {each.unit}"): name for name, each in (spec.factors | spec.responses).items()
    }
    for name, factor in spec.factors.items():
        for form in (f"actual {name}", f"{name} actual", f"{name} {factor.unit} actual"):
            spellings |= dict.fromkeys((_folded(form), _folded(f"{form} {factor.unit}")), f"actual {name}")
    own = [*spec.factors, *spec.responses, *spec.fixed]
    spellings |= {_folded(name): name for name in own}
    names: dict[str, str] = {}
    for column in columns:
        name = column if column in own else spellings.get(_folded(column), column.strip().casefold())
        if name != "note" and (
            twin := next((other for other, taken in names.items() if taken == name), None)
        ):
            raise LabtrioError(f"the columns {twin!r} and {column!r} both stand for {name}; keep one")
        names[column] = name
    # Where the campaign gives no unit, any will do, unless two columns claim the name.
    for name in (name for name, unit in _units(spec).items() if not unit):
        folded = _folded(name)
        claims = [
            each for each in columns if _folded(each) not in spellings and _folded(_bare(each)) == folded
        ]
        if len(claims) == 1 and name not in names.values():
            names[claims[0]] = name
    return names
