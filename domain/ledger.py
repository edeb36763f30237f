"""The readings on record: how each stands now, what it was before, and which sheet brought it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from labtrio.schema.runs import Reading

Key = tuple[int, int]
"""A run's number, and a reading's within it."""


@dataclass(frozen=True)
class Ledger:
    versions: dict[Key, tuple[Reading, ...]] = field(default_factory=dict)  # oldest first
    # For each sheet, how many versions its readings had before it. One that was taken back is empty.
    sheets: tuple[dict[Key, int], ...] = ()

    def with_readings(self, readings: Iterable[Reading]) -> Self:
        versions = dict(self.versions)
        for reading in readings:
            key = (reading.run, reading.reading)
            versions[key] = (*versions.get(key, ()), reading)
        return replace(self, versions=versions)

    def with_sheet(self, readings: tuple[Reading, ...]) -> Self:
        keys = [(reading.run, reading.reading) for reading in readings]
        before = {key: len(self.versions.get(key, ())) for key in keys}
        return replace(self.with_readings(readings), sheets=(*self.sheets, before))

    def without_sheet(self, number: int) -> Self:
        """Its readings go back to what they were before it, as whatever came later was built on it."""
        undone = self.sheets[number - 1]
        cut = {key: versions[: undone.get(key)] for key, versions in self.versions.items()}
        later = [
            {key: count for key, count in sheet.items() if key not in undone}
            for sheet in self.sheets[number - 1 :]
        ]
        return replace(
            self,
            versions={key: versions for key, versions in cut.items() if versions},
            sheets=(*self.sheets[: number - 1], *later),
        )

    @cached_property
    def current(self) -> dict[Key, Reading]:
        return {key: versions[-1] for key, versions in self.versions.items()}

    @cached_property
    def by_run(self) -> dict[int, list[Reading]]:
        """Each finished run's readings, in run order, with the runs from before the campaign first."""
        grouped = defaultdict(list)
        for run, number in sorted(self.versions, key=lambda key: (key[0] > 0, abs(key[0]), key[1])):
            grouped[run].append(self.current[run, number])
        return dict(grouped)
