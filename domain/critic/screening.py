"""Ties between the factors and the columns that were given no role.

A result follows the factors because they cause it, so columns that look like results are left alone. One
that could be either is reported only if it goes exactly with a factor, which results seldom do.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labtrio.domain.critic.evidence import cross_table
from labtrio.domain.critic.overlap import Overlap, Part, of_cells
from labtrio.domain.critic.probes import Ledger, Pair
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.ties import coded_parts, one
from labtrio.domain.critic.timing import read_times
from labtrio.domain.critic.wells import plate_axes
from labtrio.domain.study.names import hint, names_a_block
from labtrio.domain.study.spare import nature
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.words import listed, verb
from labtrio.stats.column import Column, read_column
from labtrio.stats.layout import is_constant_within

_MOST_LEVELS = 40  # for a test of a partial tie; exact ties are found at any size
_MOST_CELLS = 3_000_000  # rows times columns in the tests of one factor
_MOST_WELLS = 1536
_SLIGHT = 0.1  # a correlation beyond chance that is too weak to bias an effect much


@dataclass(frozen=True)
class _Suspect:
    """A spare column, or one axis of a column of wells. `sure` says that it cannot be a result."""

    name: str
    column: Column
    sure: bool


def screen(study: ReviewedStudy) -> list[Finding]:
    """A warning for each spare column that is tied to a factor. These tests have a budget of their own."""
    question = study.question
    natures = {name: nature(study.table, name, question.factors, question.response) for name in study.spare}
    suspects = [
        _Suspect(name, column, kind == "circumstance")
        for name, kind in natures.items()
        if kind in ("circumstance", "unclear")
        for column in _readings(study, name)
    ]
    if labels := [name for name, kind in natures.items() if kind == "label"]:
        study.unchecked.append(f"Ties to {listed(labels, 12)}: taken for another name of the treatment.")
    if others := [name for name in natures if name not in labels]:
        study.unchecked.append(
            f"Columns with no role: {listed(others, 12)}. They are screened for direct ties only, and not "
            "at all where they look like results. Name as a nuisance any that was settled before the run."
        )
    findings = {}
    for suspect in suspects:
        if factors := [name for name in study.layout.factors if _exactly_tied(study, name, suspect.column)]:
            findings[suspect.name] = _finding(study, factors, suspect, 1.0)
    rest = [each for each in suspects if each.sure and each.name not in findings]
    for factor, suspect, strength in _partial_ties(study, rest):
        findings.setdefault(suspect.name, _finding(study, [factor], suspect, strength))
    return list(findings.values())


def _readings(study: ReviewedStudy, name: str) -> Iterator[Column]:
    """The column over the reviewed runs, unless it names single rows or the blocks already account for it."""
    layout, cells = study.layout, study.table[name]
    if cells.iloc[layout.rows].isna().mean() > 0.5:
        return
    names = cells.dtype.kind not in "iufM" and hint(name) != "order"
    if names and cells.nunique() > max(layout.n / 2, _MOST_WELLS if hint(name) == "place" else 0):
        return
    column = _coded(study.table, name).take(layout.rows)
    yield from plate_axes(column).values()
    names_rows = column.categorical and len(column.levels) > layout.n / 2
    if len(column.levels) > 1 and not (names_rows or _is_adjusted_for(study, column)):
        yield column


def _is_adjusted_for(study: ReviewedStudy, column: Column) -> bool:
    layout = study.layout
    blocks = [layout.columns[name] for name in layout.nuisance if name in layout.categorical]
    return any(is_constant_within(column.codes, block.codes) for block in blocks)


def _coded(table: pd.DataFrame, name: str) -> Column:
    """An empty cell is a category of its own, or a typical amount. Nothing in a spare column is an error."""
    cells = table[name]
    if cells.dtype.kind in "iuf" and not (names_a_block(name) or hint(name) == "unit"):
        return Column.of(name, cells.astype(float).fillna(cells.median()).to_numpy(), False)
    if hint(name) == "order" or (cells.dtype.kind == "M" and cells.nunique() > len(cells) / 2):
        try:
            times = read_times(table, name)
            return Column.of(name, np.where(np.isnan(times), np.nanmedian(times), times), False)
        except LabtrioError:  # words that are no times, such as the sequences of a crossover
            pass
    words = (
        cells.astype(object).where(cells.notna(), "(empty)").astype(str).str.strip().replace("", "(empty)")
    )
    return read_column(words.to_frame(name), name, declared=True, is_response=False)


def _exactly_tied(study: ReviewedStudy, name: str, column: Column) -> bool:
    """Whether one of the two settles the other, although its values repeat."""
    factor, spare = study.layout.columns[name].codes, column.codes
    if (cells := study.cells(name)) is not None:
        if not is_constant_within(spare, cells):
            return False
        factor, spare = of_cells(factor, cells), of_cells(spare, cells)
    pairs = ((factor, spare), (spare, factor))
    return any(
        finer.max() + 1 <= len(finer) / 2 and is_constant_within(coarser, finer) for coarser, finer in pairs
    )


def _partial_ties(study: ReviewedStudy, suspects: list[_Suspect]) -> Iterator[tuple[str, _Suspect, float]]:
    layout, ledger = study.layout, Ledger()
    affordable = min(_MOST_LEVELS, _MOST_CELLS // layout.n // (len(suspects) + 1))
    by_key = {each.column.name: each for each in suspects if each.column.width <= affordable}
    parts: dict[Part, np.ndarray] = {}
    for suspect in by_key.values():
        parts |= coded_parts(suspect.column, False)
    for name in layout.factors:
        if by_key and layout.columns[name].width <= affordable:
            own = parts | coded_parts(layout.columns[name], False)
            pairs = [Pair("direct", one(name), one(key), (name,), (key,)) for key in by_key]
            ledger.test(Overlap(own, map(one, own), study.cells(name), None), pairs)
    for probe in ledger.alarms(layout.n) if ledger.kept else ():
        if probe.excess >= _SLIGHT:
            yield probe.subject[0], by_key[probe.partners[0]], probe.strength


def _finding(study: ReviewedStudy, factors: list[str], suspect: _Suspect, strength: float) -> Finding:
    name, exact = suspect.name, strength == 1
    how = "exactly" if exact else f"closely (correlation {strength:.2f})"
    is_order = hint(name) == "order" and not suspect.column.categorical
    role = "the order" if is_order else "a nuisance"
    table = cross_table(study.layout.columns[factors[0]], suspect.column)
    return Finding(
        code="run_order" if is_order else "confounded",
        severity="warning",
        columns=[*factors, name],
        message=f"{listed(factors)} {verb(factors, 'goes', 'go')} {how} with {name}, a column with no role, "
        "so the effect of one can pass for that of the other.",
        evidence={"pattern": "exact" if exact else "direct", "correlation": strength, "table": table},
        fix=f"If {name} can affect the result, name it as {role} and vary it apart from {listed(factors)}. "
        "If it is itself a result, name it as measured after treatment.",
    )
