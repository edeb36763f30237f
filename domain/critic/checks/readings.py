"""What a review says of how the table was read: its mixtures and its censored results."""

import numpy as np

from labtrio.domain.critic.evidence import cross_table, level_counts
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, first_few, listed, verb
from labtrio.stats.column import Column, row_name


def mixtures(study: ReviewedStudy) -> list[Finding]:
    """A mixture is sound, but a row that misses its total is not."""
    found = []
    for mixture in study.planned.mixtures:
        names = list(mixture.weights)
        found.append(
            Finding(
                code="mixture",
                severity="note",
                columns=names,
                message=f"{listed(names)} add up to a fixed total, so none can change alone.",
                evidence={"total": mixture.total, "table": cross_table(*map(study.column, names[:2]))},
                fix="Read each effect as a trade against the other components.",
            )
        )
    if found and (rows := [f"{row_name(study.table, row)}: {why}" for row, why in study.off_total.items()]):
        message = f"{counted(len(rows), 'row')} {verb(rows, 'misses', 'miss')} the mixture's total"
        found.append(
            found[0].but(
                code="off_total",
                severity="warning",
                message=f"{message} ({first_few(rows, 3)}).",
                fix="Check the amounts. Until they add up, the analysis leaves such a row out.",
            )
        )
    return found


def censored_results(study: ReviewedStudy) -> list[Finding]:
    if not (study.results and study.results.words):
        return []
    sides = study.results.sides[study.layout.rows]
    kinds = np.array(["below a limit", "measured", "above a limit"], dtype=object)
    column = Column(study.results.name, sides + 1, kinds, True).take(slice(None))
    return [
        Finding(
            code="censored",
            severity="note",
            columns=[study.results.name],
            message=f"{study.results.named(study.table)}. These checks take each at its limit.",
            evidence={"table": level_counts(column)},
            fix="Keep them in the table: the analysis counts them as censored.",
        )
    ]
