"""What a repair is asked, and what it has to work with."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import Field

from labtrio.domain.critic import alarming, check
from labtrio.domain.critic.question import Question
from labtrio.domain.critic.reviewed import ReviewedStudy, reviewed
from labtrio.domain.study.names import hint
from labtrio.formats.table import Table
from labtrio.schema.findings import Finding
from labtrio.stats.matrix import Array

TIES = ("confounded", "simpson", "aliased", "run_order")
REDESIGNABLE = (*TIES, "no_error_df", "underpowered")


class Input(Question):
    table: Table = Field(description="A run sheet, or a table of results.")
    closed: list[str] | None = Field(
        None,
        description="Blocks that cannot be had again, such as days. By default, judged by name and order.",
    )
    assigned: list[str] = Field(
        [],
        description="Factors that named subjects or samples may be given anew. By default, judged by name.",
    )
    max_runs: int = Field(10_000, ge=0, le=100_000, description="The most runs that a repair may add.")
    seed: int = 0


@dataclass(frozen=True)
class Draft:
    """A table, with what the review makes of it. `earlier_y` has a result, or NaN, for each of its rows."""

    table: pd.DataFrame
    request: Input
    earlier_y: Array | None = None

    @cached_property
    def study(self) -> ReviewedStudy:
        study = reviewed(self.table, self.request)
        return (
            study if self.earlier_y is None else replace(study, weighing_y=self.earlier_y[study.layout.rows])
        )

    @cached_property
    def findings(self) -> list[Finding]:
        return check(self.study)

    @cached_property
    def faults(self) -> list[Finding]:
        """The blockers and warnings of the kinds that other runs could remove."""
        return [
            each
            for each in alarming(self.findings)
            if (each.code in REDESIGNABLE and not self.without_role(each))
            or (each.code == "ruled_out" and self.study.y is None)
            or (each.code == "no_control" and each.columns[0] in self.request.control)
        ]

    def without_role(self, finding: Finding) -> list[str]:
        """The finding's columns of which nobody has said what they are."""
        return [name for name in finding.columns if name in self.study.spare]

    def has(self, *codes: str) -> bool:
        return any(each.code in codes for each in self.faults)

    @property
    def lacks_interactions(self) -> bool:
        """Whether the runs are too few to estimate every two-factor interaction."""
        return any(each.code == "interactions_limited" for each in self.findings)

    @property
    def rows_a_unit(self) -> int:
        layout = self.study.layout
        return round(layout.n / len(layout.columns[str(layout.unit)].levels))

    def extended(self, table: pd.DataFrame) -> "Draft":
        """These finished runs and more, as a design: without the lost runs, and with no response.

        The results so far still weigh the ties, or one that only they show would seem repaired already.
        """
        lost = sorted(set(self.study.planned.rows.tolist()) - set(self.study.layout.rows.tolist()))
        # A numbered day with a single run would otherwise turn the days into a straight line.
        categorical = [*self.request.categorical, *sorted(self.study.numbered.intersection(self.closed))]
        request = self.request.but(response=None, closed=self.closed, categorical=categorical)
        y = np.full(len(table), np.nan)
        y[self.study.layout.rows] = self.study.y
        return Draft(table.drop(index=lost).reset_index(drop=True), request, np.delete(y, lost))

    @cached_property
    def closed(self) -> list[str]:
        """The blocks whose levels are over once they are used."""
        request, timing = self.request, self.study.timing
        in_sequence = timing.block_names if timing else ()

        def is_closed(name: str) -> bool:
            if timing and timing.restarts and name in in_sequence:
                return True  # its order is counted from its start, so it cannot be taken up again
            if request.closed is not None:
                return name in request.closed
            dated = self.table[name].dtype.kind == "M"
            return dated or hint(name) in ("period", "replicate") or (name in in_sequence and not hint(name))

        blocks = self.study.layout.categorical - {request.unit}
        return [name for name in request.nuisance if name in blocks and is_closed(name)]
