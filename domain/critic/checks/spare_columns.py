"""Ties between the factors and the columns that were given no role.

A result follows the factors because they cause it, so columns that look like results are left alone. One
that could be either is reported only if it goes exactly with a factor, which results seldom do.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labtrio.domain.critic.associations import SLIGHT, Family, Test
from labtrio.domain.critic.balance import MOST_CELLS, MOST_LEVELS
from labtrio.domain.critic.canonical import Canonical, main_effects
from labtrio.domain.critic.coding import Part, coded_parts, per_unit
from labtrio.domain.critic.evidence import cross_table
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.timing import read_times
from labtrio.domain.critic.wells import MOST_WELLS, plate_axes
from labtrio.domain.study.names import hint, names_a_block
from labtrio.domain.study.spare import nature
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.words import listed, verb
from labtrio.stats.column import Column, read_column
from labtrio.stats.layout import is_constant_within


@dataclass(frozen=True)
class _Spare:
    """A column with no role, or one axis of a column of wells."""

    name: str
    column: Column
    may_be_a_result: bool


def tied_spare_columns(study: ReviewedStudy) -> list[Finding]:
    """A warning for each spare column that is tied to a factor. These tests are a family of their own."""
    spares, findings = _spares(study), {}
    for spare in spares:
        if factors := [name for name in study.layout.factors if _exactly_tied(study, name, spare.column)]:
            findings[spare.name] = _finding(study, factors, spare, 1.0)
    rest = [each for each in spares if not each.may_be_a_result and each.name not in findings]
    for factor, spare, correlation in _partial_ties(study, rest):
        findings.setdefault(spare.name, _finding(study, [factor], spare, correlation))
    return list(findings.values())


def _spares(study: ReviewedStudy) -> list[_Spare]:
    question = study.question
    natures = {name: nature(study.table, name, question.factors, question.response) for name in study.spare}
    if labels := [name for name, kind in natures.items() if kind == "label"]:
        study.unchecked.append(f"Ties to {listed(labels, 12)}: taken for another name of the treatment.")
    if others := [name for name in natures if name not in labels]:
        study.unchecked.append(
            f"Columns with no role: {listed(others, 12)}. They are screened for direct ties only, and not "
            "at all where they look like results. Name as a nuisance any that was settled before the run."
        )
    return [
        _Spare(name, column, may_be_a_result=kind == "unclear")
        for name, kind in natures.items()
        if kind in ("circumstance", "unclear")
        for column in _readings(study, name)
    ]


def _readings(study: ReviewedStudy, name: str) -> Iterator[Column]:
    """The column over the reviewed runs, unless it names single rows or the blocks already account for it."""
    layout, cells = study.layout, study.table[name]
    if cells.iloc[layout.rows].isna().mean() > 0.5:
        return
    is_text = cells.dtype.kind not in "iufM" and hint(name) != "order"
    if is_text and cells.nunique() > max(layout.n / 2, MOST_WELLS if hint(name) == "place" else 0):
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
    words = cells.astype(object).where(cells.notna(), "").astype(str).str.strip()
    words = words.replace("", "(empty)")
    return read_column(words.to_frame(name), name, declared=True, is_response=False)


def _exactly_tied(study: ReviewedStudy, name: str, column: Column) -> bool:
    """Whether one of the two settles the other, although its values repeat."""
    factor, spare = study.layout.columns[name].codes, column.codes
    if (units := study.assigned_units(name)) is not None:
        if not is_constant_within(spare, units):
            return False
        factor, spare = per_unit(factor, units), per_unit(spare, units)
    pairs = ((factor, spare), (spare, factor))
    return any(
        finer.max() + 1 <= len(finer) / 2 and is_constant_within(coarser, finer) for coarser, finer in pairs
    )


def _partial_ties(study: ReviewedStudy, spares: list[_Spare]) -> Iterator[tuple[str, _Spare, float]]:
    layout, family = study.layout, Family()
    widest = min(MOST_LEVELS, MOST_CELLS // layout.n // (len(spares) + 1))
    tested = {each.column.name: each for each in spares if each.column.width <= widest}
    if not tested:
        return
    parts: dict[Part, np.ndarray] = {}
    for spare in tested.values():
        parts |= coded_parts(spare.column, ordered=False)
    for name in layout.factors:
        if layout.columns[name].width <= widest:
            own = parts | coded_parts(layout.columns[name], ordered=False)
            tests = [Test("direct", main_effects(name), main_effects(key), (name,), (key,)) for key in tested]
            family.test(Canonical(own, map(main_effects, own), study.assigned_units(name)), tests)
    for tie in family.significant(layout.n):
        if tie.beyond_chance >= SLIGHT:
            yield tie.factor, tested[tie.partners[0]], tie.correlation


def _finding(study: ReviewedStudy, factors: list[str], spare: _Spare, correlation: float) -> Finding:
    name, exact = spare.name, correlation == 1
    how = "exactly" if exact else f"closely (correlation {correlation:.2f})"
    is_order = hint(name) == "order" and not spare.column.categorical
    role = "the order" if is_order else "a nuisance"
    table = cross_table(study.layout.columns[factors[0]], spare.column)
    return Finding(
        code="run_order" if is_order else "confounded",
        severity="warning",
        columns=[*factors, name],
        message=f"{listed(factors)} {verb(factors, 'goes', 'go')} {how} with {name}, a column with no role, "
        "so the effect of one can pass for that of the other.",
        evidence={"pattern": "exact" if exact else "direct", "correlation": correlation, "table": table},
        fix=f"If {name} can affect the result, name it as {role} and vary it apart from {listed(factors)}. "
        "If it is itself a result, name it as measured after treatment.",
    )
