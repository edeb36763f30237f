"""What a table's columns mean, resolved once for `review`, `repair`, `analyze` and `power`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from labtrio.domain.study.blocks import with_blocks, with_numbered_categories, without_row_labels
from labtrio.domain.study.cases import Cases, read_cases
from labtrio.domain.study.guessing import unnamed_unit
from labtrio.domain.study.mixtures import with_mixtures
from labtrio.domain.study.results import Results, read_response
from labtrio.domain.study.units import with_groupings
from labtrio.formats.table import require_columns
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import StudyRoles
from labtrio.stats.column import row_name
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Codes


@dataclass(frozen=True)
class Study:
    """`planned` holds every run whose settings are complete, with or without a result.

    Its columns are settled as blocks, covariates, units and mixtures, so every model of it has the same
    error strata. `numbered` are the blocks whose labels are numbers. `off_total` gives, by position in the
    table, why a row that misses its mixture's total is left out. `assumed_unit` was found by its name,
    and so were the factors whose numbers are `assumed_categories`.
    A row that stands for several cases comes that many times in `planned`.
    """

    table: pd.DataFrame
    planned: Layout
    results: Results | None
    numbered: frozenset[str]
    off_total: dict[int, str]
    assumed_unit: str | None
    assumed_categories: list[str]
    cases: Cases

    @cached_property
    def finished(self) -> Layout:
        """The runs that have a result, with a censored one at its limit."""
        assert self.results is not None
        y = self.results.values[self.planned.rows]
        layout = replace(self.planned, y=y, outcome=self.results.outcome)
        done = np.flatnonzero(~np.isnan(y))
        if not len(done):
            raise LabtrioError(f"no row is complete; {self.results.name!r} has the most empty cells")
        return without_row_labels(layout if len(done) == layout.n else layout.take(done))

    @cached_property
    def left_out(self) -> dict[int, str]:
        """By position in the table, why a row is not among the runs, or not among the finished ones."""
        empty = {row: list(names) for row, names in self.planned.dropped.items()}
        if self.results:
            for row in np.flatnonzero(np.isnan(self.results.values)).tolist():
                empty.setdefault(row, []).append(self.results.name)
        reasons = {row: f"no value for {', '.join(names)}" for row, names in empty.items()}
        return dict(sorted((reasons | self.off_total | self.cases.unusable).items()))

    @property
    def assumptions(self) -> list[str]:
        """What was read into the table without being told, in sentences."""
        notes = [f"Left out {row_name(self.table, row)}: {why}." for row, why in self.off_total.items()]
        if self.assumed_unit:
            notes.append(f"Rows with the same {self.assumed_unit} are taken to be one unit.")
        return notes + [f"The numbers of {name} are taken to be labels." for name in self.assumed_categories]

    @property
    def sides(self) -> Codes:
        """Of each finished run: +1 where the truth lies above its result, -1 where below, and else 0."""
        assert self.results is not None
        return self.results.sides[self.finished.rows]

    @property
    def sizes(self) -> Array:
        """The trials or the exposure of each finished run."""
        return self.cases.sizes[self.finished.rows]


def read_study(table: pd.DataFrame, roles: StudyRoles, response: str | None = None) -> Study:
    """Settle the roles from the settings alone, so that a plan and its results are read alike."""
    require_columns(table, [response])
    roles = roles.but(nuisance=[*roles.nuisance, *(n for n in roles.covariates if n not in roles.nuisance)])
    named = [*roles.factors, *roles.nuisance, roles.unit, *roles.other_units]
    for name in filter(None, [response, *roles.about_results]):
        if [*named, response, *roles.about_results].count(name) > 1:
            raise LabtrioError(f"column {name!r} is given twice; each column can play one role")
    layout = with_groupings(table, roles)
    assumed_unit = None if layout.groupings else unnamed_unit(table, layout, response)
    if assumed_unit:
        layout = with_groupings(table, roles.but(unit=assumed_unit))
    layout, categories = with_numbered_categories(layout)
    cases = read_cases(table, roles)
    layout, off_total = with_mixtures(cases.expanded(layout), roles.constraints)
    layout, numbered = with_blocks(layout, roles.covariates)
    results = read_response(table, response, roles) if response else None
    return Study(table, layout, results, numbered, off_total, assumed_unit, categories, cases)
