"""One row of a sheet as people fill it in, with errors that name the row and the column."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NoReturn

import pandas as pd

from labtrio.experiments.sheets.cells import fitting_levels, folded, label, same
from labtrio.experiments.sheets.columns import MISHAP, column_names, own_names, refuse_near_misses
from labtrio.formats.reading.censoring import (
    ASK_WHICH,
    Censored,
    censored,
    has_two_meanings,
    is_cycle_number,
    with_censored_words,
)
from labtrio.formats.table import to_records
from labtrio.schema.base import Level
from labtrio.schema.bench import CONTROL
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.factors import LARGEST
from labtrio.schema.responses import Side
from labtrio.schema.runs import Reading, Status
from labtrio.schema.spec import Spec
from labtrio.stats.column import row_name

MAX_NUISANCE = 50
STATUSES: dict[str, Status] = {
    "ok": "ok",
    "done": "ok",
    "lost": "lost",
    "failed": "lost",
    "infeasible": "infeasible",
    "no result": "infeasible",
    "withdrawn": "withdrawn",
}
_PASSES = dict.fromkeys(("pass", "passed", "yes", "true"), 1.0) | dict.fromkeys(
    ("fail", "failed", "no", "false"), 0.0
)
_WORDS_FOR_NO = (
    "0 - – — / false no n none n/a ok nein kein keine falsch non aucun faux não nao nenhum falso ninguno "
    "nee geen nej nei ei nie ne nem hayır yok tidak không нет ні όχι لا नहीं "
    "否 无 無 没有 沒有 不 正常 なし いいえ 없음 아니오"
)
_NO_MISHAP = frozenset(_WORDS_FOR_NO.casefold().split())


@dataclass(frozen=True)
class Row:
    """`cells` has the filled cells, under the campaign's own names for their columns."""

    where: str
    cells: dict[str, Any]
    spec: Spec

    @property
    def is_control(self) -> bool:
        return CONTROL in self.cells and self.cells.keys().isdisjoint(["run", *self.spec.factors])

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

    def text(self, column: str) -> str:
        return str(label(self.cells.get(column, "")))

    def column_of(self, factor: str) -> str:
        """Where the row says what was really set."""
        return f"actual {factor}" if f"actual {factor}" in self.cells else factor

    def setting(self, name: str, column: str | None = None, planned: Level | None = None) -> Level:
        """The factor's setting in this column: exactly the `planned` one, if it can be read as that."""
        column, factor = column or name, self.spec.factors[name]
        if factor.categorical:
            return self._level(column, factor.levels or (), planned)
        number = self.number(column)
        if factor.scale == "log" and number <= 0:
            self.refuse(column, f"{number:g} cannot lie on a log scale")
        if planned is None:
            return number
        low, high = factor.bounds
        return (
            planned
            if same(number, planned) or abs(number - float(planned)) < 1e-12 * (high - low)
            else number
        )

    def _level(self, column: str, levels: tuple[Level, ...], planned: Level | None) -> Level:
        cell = label(self.cells.get(column, ""))
        # The planned level may have been taken out of the campaign since.
        fitting = fitting_levels(cell, levels if planned is None or planned in levels else (*levels, planned))
        if planned is not None and planned in fitting:
            return planned
        if not fitting:
            self.refuse(column, unknown("level", cell, levels))
        if len(fitting) > 1:
            self.refuse(column, f"{cell} could be the level {fitting[0]!r} or {fitting[1]!r}")
        return fitting[0]

    def fixed_settings(self) -> dict[str, Level]:
        """What the row says of the settings that are held fixed."""
        stated = {}
        for name, fixed in self.spec.fixed.items():
            if name in self.cells:
                cell = label(self.cells[name])
                stated[name] = fixed if same(cell, fixed) or fitting_levels(cell, [fixed]) else cell
        return stated

    def status(self) -> Status | None:
        """The status that the row gives, in its own column or in place of a number."""
        word = folded(self.text("status"))
        if word in STATUSES:
            return STATUSES[word]
        if word not in ("", "pending", MISHAP):
            self.refuse("status", unknown("status", self.cells["status"], [*STATUSES, MISHAP]))
        return next(filter(None, map(self._status_in, self.spec.responses)), None)

    def _status_in(self, response: str) -> Status | None:
        word = folded(self.text(response))
        is_a_fail = self.spec.responses[response].kind == "pass-fail" and word in _PASSES
        return None if is_a_fail or STATUSES.get(word) == "ok" else STATUSES.get(word)

    def mishap(self) -> str:
        """Any mark in the mishap column counts, in any language, but for the usual ways to write "no"."""
        own = MISHAP in (*self.spec.factors, *self.spec.responses, *self.spec.fixed)
        if not own and (mark := self.text(MISHAP)) and mark.casefold() not in _NO_MISHAP:
            return mark
        return self.text("note") or MISHAP if folded(self.text("status")) == MISHAP else ""

    def results(self) -> tuple[dict[str, float], dict[str, Side]]:
        """The responses' numbers, and the side of each result that is known only by a limit."""
        values, sides = {}, {}
        for name in self.spec.measured:
            if name not in self.cells or self._status_in(name):
                continue
            if not (limit := censored(self.cells[name])):
                values[name] = self._result(name)
                continue
            sides[name] = self._side(name, limit)
            if limit.limit is not None:
                values[name] = limit.limit
        return values, sides

    def _result(self, name: str) -> float:
        if has_two_meanings(self.cells[name]):
            self.refuse(name, f"it says {self.cells[name]!r}, {ASK_WHICH}")
        response, word = self.spec.responses[name], folded(self.text(name))
        value = _PASSES[word] if response.kind == "pass-fail" and word in _PASSES else self.number(name)
        if (reason := response.impossible(value)) and not self.mishap():
            self.refuse(name, reason)
        return value

    def _side(self, name: str, limit: Censored) -> Side:
        """A well that never amplified has the worst result: the highest Cq, or the lowest yield."""
        word = folded(self.text(name))
        if not word[0].isalpha() or word == "tntc":
            return limit.side
        if is_cycle_number(name):
            return "above"
        return "below" if self.spec.responses[name].goal == "maximize" else limit.side

    def extras(self) -> dict[str, Level]:
        known = own_names(self.spec)
        return {name: label(self.cells[name]) for name in sorted(self.cells) if name not in known}

    def reading(self, run: int, observed: Collection[str] = ()) -> Reading:
        """All of the row but its settings. `observed` adds to the campaign's own list of outcomes."""
        values, sides = self.results()
        extras = self.extras()
        outcomes = self.spec.outcomes | {name.strip().casefold() for name in observed}
        nuisance = {name: cell for name, cell in extras.items() if name not in outcomes}
        if len(nuisance) > MAX_NUISANCE:
            raise LabtrioError(
                f"{self.where} has {len(nuisance):,} extra columns, and the limit is {MAX_NUISANCE}; "
                "leave some out, or list them under `observed`"
            )
        mishap = self.mishap()
        return Reading(
            run=run,
            reading=self.whole("reading") if "reading" in self.cells else 1,
            numbered="reading" in self.cells,
            values=values,
            censored=sides,
            status=self.status() or ("lost" if mishap and not (values or sides) else "ok"),
            nuisance=nuisance,
            observed={name: cell for name, cell in extras.items() if name in outcomes},
            note=self.text("note"),
            mishap=mishap,
        )


@dataclass(frozen=True)
class Sheet:
    """A table in the campaign's terms. `columns` gives the campaign's name for each of the table's own.

    `controls` are the rows of a plate's controls, which are no runs.
    """

    columns: dict[str, str]
    rows: list[Row]
    controls: tuple[Row, ...] = ()

    @classmethod
    def of(cls, table: pd.DataFrame, spec: Spec, required: list[str]) -> "Sheet":
        columns = column_names(list(table.columns), spec)
        for name in required:
            if name not in columns.values():
                raise LabtrioError(f"the sheet has {unknown('column', name, table.columns)}")
        refuse_near_misses(columns, spec)
        rows = [
            Row(row_name(table, position), _filled(record, columns), spec)
            for position, record in enumerate(to_records(with_censored_words(table)))
        ]
        controls = tuple(row for row in rows if row.is_control)
        return cls(columns, [row for row in rows if row.cells and not row.is_control], controls)


def _filled(record: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    filled = {column: cell for column, cell in record.items() if cell is not None and str(cell).strip()}
    cells = {names[column]: cell for column, cell in filled.items()}
    if notes := [str(label(cell)) for column, cell in filled.items() if names[column] == "note"]:
        cells["note"] = "; ".join(notes)
    return cells
