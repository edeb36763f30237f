"""What a filled sheet adds to the record."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.ledger import Key
from labtrio.experiments.sheets.cells import label
from labtrio.experiments.sheets.merging import Entry, merged
from labtrio.experiments.sheets.rows import Row, Sheet
from labtrio.experiments.sheets.settings import (
    departures,
    other_amounts,
    refuse_two_settings,
    refuse_wrong_total,
    stated_settings,
)
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.runs import Reading, Run
from labtrio.schema.spec import Spec

MAX_READINGS = 50_000


def results_sheet(table: pd.DataFrame, spec: Spec) -> Sheet:
    if len(table) > MAX_READINGS:
        raise LabtrioError(f"the sheet has {len(table):,} rows, and the limit is {MAX_READINGS:,}")
    sheet = Sheet.of(table, spec, ["run"])
    has_results = not spec.measured.keys().isdisjoint(sheet.columns.values())
    if not has_results and any(row.status() in (None, "ok") and not row.mishap() for row in sheet.rows):
        raise LabtrioError(f"the sheet has {unknown('column', spec.primary, table.columns)}")
    return sheet


def run_of(row: Row, state: State) -> Run:
    number = row.whole("run")
    if number < 1 or number not in state.runs:
        reached = max([0, *state.runs])
        row.refuse("run", f"run {number} was never asked for; this campaign has reached run {reached}")
    return state.runs[number]


@dataclass
class Intake:
    """Gathers a sheet's new readings, and what a person should be told of the cells that were not taken.

    `blank_is_lost` says what a row with no result means: a lost run, or else one that is still to come.
    `observed` are a simulator's own outcomes.
    """

    state: State
    blank_is_lost: bool
    observed: Collection[str] = ()
    not_taken: list[str] = field(default_factory=list)
    _fresh: dict[Key, Reading] = field(default_factory=dict)
    _settings: dict[int, dict[str, Level]] = field(default_factory=dict)

    def read(self, sheet: Sheet) -> tuple[Reading, ...]:
        """Rows that are already on record are passed over."""
        for row in sheet.rows:
            entry = self._entry(row)
            key = (entry.reading.run, entry.reading.reading)
            if key in self._fresh or key in self.state.readings:
                self._add_to(key, entry)
            else:
                self._add(key, entry)
        return tuple(self._fresh[key] for key in sorted(self._fresh))

    def _entry(self, row: Row) -> Entry:
        run = run_of(row, self.state)
        reading, settings = row.reading(run.run, self.observed), stated_settings(row, run)
        planned = self.state.spec.fixed | run.settings
        self.not_taken += other_amounts(row, planned, settings)
        # The plan's block stays the block, and another grouping under that name is adjusted for as well.
        block = label(row.cells.get("block", run.block))
        grouping = {} if block == run.block else {"block as written": block}
        reading = reading.but(actual=departures(settings, planned), nuisance=reading.nuisance | grouping)
        return Entry(row, reading, settings, planned)

    def _add(self, key: Key, entry: Entry) -> None:
        reading = entry.reading
        if not reading.has_result and reading.status == "ok":
            if not self.blank_is_lost:
                if reading.note or reading.actual:
                    self.not_taken.append(
                        f"{reading.label} has no result yet; give its row again when it has."
                    )
                return
            reading = reading.but(status="lost")
        if reading.run in self.state.withdrawn_runs:
            reading = reading.but(status="withdrawn")
        self._check_settings(entry)
        self._fresh[key] = reading

    def _add_to(self, key: Key, entry: Entry) -> None:
        versions, remedy = self.state.ledger.versions.get(key, ()), "use `labtrio correct` to change it"
        if key in self._fresh:
            versions = (*versions, self._fresh[key])
            remedy = "number a run's readings in a column named 'reading'"
        reading, outdated = merged(entry, versions, remedy)
        self.not_taken += [f"{each}; use `labtrio correct` to change it back." for each in outdated]
        if reading.actual != versions[-1].actual:
            self._check_settings(entry)
        if reading != versions[-1]:
            self._fresh[key] = reading

    def _check_settings(self, entry: Entry) -> None:
        run = entry.reading.run
        if run not in self._settings:
            recorded = [
                each for each in self.state.by_run.get(run, ()) if each.reading != entry.reading.reading
            ]
            self._settings[run] = {name: value for each in recorded for name, value in each.actual.items()}
        refuse_two_settings(entry.row, entry.settings, self._settings[run])
        self._settings[run] |= entry.settings
        if entry.reading.actual:
            refuse_wrong_total(entry.row, entry.planned | self._settings[run])
