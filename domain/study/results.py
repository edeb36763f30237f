"""A column of results: the numbers, those known only by a limit, and why the others are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labtrio.domain.study.cases import read_flags
from labtrio.domain.study.grades import read_grades
from labtrio.formats.reading.censoring import Censored, censored, refuse_two_meanings, results_in
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import StudyRoles
from labtrio.schema.words import counted, first_few
from labtrio.stats.column import read_column, row_name
from labtrio.stats.matrix import Array, Codes, Mask

_PENDING = ("pending", "planned", "queued", "running")
_LOST = ("lost", "infeasible")


@dataclass(frozen=True)
class Results:
    """One entry for each row of the table. `values` is NaN where there is no result.

    `sides` is +1 where the truth lies above the value given, -1 where below, and 0 where it was measured.
    `words` has those censored cells as they were written. A response of two words becomes 0 and 1, and
    `outcome` is then the word for 1. Words that are `grades` become their ranks, from 1.
    """

    name: str
    values: Array
    sides: Codes
    words: dict[int, str]
    outcome: str | None = None
    grades: tuple[str, ...] = ()

    def named(self, table: pd.DataFrame) -> str:
        """The start of a sentence that says which results are censored."""
        cells = first_few((f"{row_name(table, row)}: {word}" for row, word in self.words.items()), 6)
        verb = "is" if len(self.words) == 1 else "are"
        return f"{counted(len(self.words), 'result')} of {self.name} {verb} known only by a limit ({cells})"

    def refuse_censored(self, table: pd.DataFrame, remedy: str) -> None:
        """For a method that needs every result as a number."""
        if self.words:
            raise LabtrioError(f"{self.named(table)}; {remedy}")


def read_response(table: pd.DataFrame, name: str, roles: StudyRoles) -> Results:
    """The results, with the grades and the column of censoring that the roles name."""
    if graded := read_grades(table, name, roles):
        ranks = np.where(graded.codes < 0, np.nan, graded.codes + 1.0)
        return Results(name, ranks, np.zeros(len(table), dtype=np.intp), {}, grades=tuple(graded.labels))
    results = read_results(table, name)
    if not roles.censored:
        return results
    flagged = read_flags(table, roles.censored) & ~np.isnan(results.values) & (results.sides == 0)
    words = {row: f">{results.values[row]:g}" for row in np.flatnonzero(flagged).tolist()}
    return replace(
        results, sides=results.sides + flagged, words=dict(sorted((results.words | words).items()))
    )


def read_results(table: pd.DataFrame, name: str) -> Results:
    """A censored cell that gives no number lies beyond every result that was measured."""
    cells = results_in(table, name)
    refuse_two_meanings(cells)
    limits = _limits(cells)
    measured = pd.DataFrame({name: cells.mask(cells.index.isin(list(limits))) if limits else cells})
    measured.attrs = {"lines": table.attrs.get("lines", ())}
    column = read_column(measured, name, declared=False, is_response=True)
    levels = np.arange(len(column.levels)) if column.categorical else column.levels
    values = np.append(levels, np.nan)[column.codes]
    sides = np.zeros(len(table), dtype=np.intp)
    words = {row: str(cells.iloc[row]).strip() for row in limits}
    if not limits:
        return Results(name, values, sides, words, column.label(-1) if column.categorical else None)
    if column.categorical or not len(levels):
        return _two_outcomes(table, cells)
    for row, (side, limit) in limits.items():
        sides[row] = 1 if side == "above" else -1
        values[row] = np.nan if limit is None else limit
    for sign, extreme in ((1, np.nanmax(values)), (-1, np.nanmin(values))):
        values[np.isnan(values) & (sides == sign)] = extreme
    return Results(name, values, sides, words)


def _limits(cells: pd.Series) -> dict[int, Censored]:
    if cells.dtype.kind in "iufbM":
        return {}
    return {
        row: limit for row, cell in enumerate(cells.tolist()) if (limit := censored(cell, str(cells.name)))
    }


def _two_outcomes(table: pd.DataFrame, cells: pd.Series) -> Results:
    """Beside "detected", "not detected" is an outcome and no limit."""
    name = str(cells.name)
    if all(map(censored, cells.dropna())):
        raise LabtrioError(
            f"every result of {name} is known only by a limit, so none gives a number to go on"
        )
    column = read_column(table.assign(**{name: cells}), name, declared=False, is_response=True)
    values = np.where(column.codes < 0, np.nan, column.codes)
    return Results(name, values, np.zeros(len(table), dtype=np.intp), {}, column.label(-1))


def lost_runs(missing: Mask, blocks: Sequence[Codes], times: Array | None, status: pd.Series | None) -> Mask:
    """Which runs will never have a result. The other missing ones are pending.

    A `status` of pending or lost decides. Otherwise a result is pending if its block has none yet, or if
    it is due after all the results.
    """
    lost = missing & ~_still_due(missing, blocks, times)
    if status is None:
        return lost
    return (lost & ~_marked(status, _PENDING)) | (missing & marked_lost(status))


def marked_lost(status: pd.Series) -> Mask:
    return _marked(status, _LOST)


def _marked(status: pd.Series, words: Sequence[str]) -> Mask:
    return np.asarray(status.astype(str).str.strip().str.casefold().isin(words))


def _still_due(missing: Mask, blocks: Sequence[Codes], times: Array | None) -> Mask:
    if missing.all() or not missing.any():
        return missing
    due = np.zeros(len(missing), dtype=bool)
    for codes in blocks:
        untouched = np.bincount(codes, ~missing) == 0
        due |= (untouched & (np.bincount(codes) > 2))[codes]  # a pair is easily lost whole
    if times is not None:
        last = times > np.nan_to_num(times[~missing], nan=-np.inf).max()
        loss_rate = (missing & ~due)[~last].mean()
        if loss_rate ** last.sum() < 0.01:  # too long a stretch to have been lost like the others
            due |= last
    return due
