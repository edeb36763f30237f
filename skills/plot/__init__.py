"""A response against each factor, as figures that a page or a file can hold."""

import numpy as np
from pydantic import Field

from labtrio.domain.study.results import read_results
from labtrio.formats.page import Picture
from labtrio.formats.table import Table, require_columns
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.roles import Roles
from labtrio.stats.layout import lay_out
from labtrio.stats.summary import group_labels

_TRIANGLES = "a triangle marks the limit and points beyond it, and such a group has no box"


class Input(Typed):
    table: Table
    response: str = Field(description="The column on the vertical axis.")
    factors: list[str] = Field(min_length=1, description="A panel for each of these columns.")
    nuisance: list[str] = Field([], description="Blocks and covariates, which get a figure of their own.")
    categorical: list[str] = Field([], description="Number columns to read as categories.")


class Output(Frozen):
    """`skipped` are columns with too many categories to draw."""

    figures: list[Picture]
    rows: int
    skipped: list[str]


def run(request: Input) -> Output:
    from labtrio.formats.plots import against, panels

    table, response = request.table, request.response
    require_columns(table, [response, *request.factors, *request.nuisance, *request.categorical])
    results = read_results(table, response)
    limits = f" {results.named(table)}: {_TRIANGLES}." if results.words else ""
    if results.words:
        table = table.assign(**{response: results.values})
    figures, skipped = [], []
    for kind, names in (("factor", request.factors), ("nuisance variable", request.nuisance)):
        drawings = []
        for name in names:
            pair = lay_out(table, Roles(factors=[name], categorical=request.categorical), response)
            column = pair.columns[name]
            if (labels := group_labels(column)) or not column.categorical:
                x = column.codes if labels else column.values
                drawings.append(
                    against(name, x, labels, response, np.asarray(pair.y), results.sides[pair.rows])
                )
            else:
                skipped.append(name)
        if drawings:
            caption = f"{response} against each {kind}, unadjusted.{limits}"
            figures.append(panels(kind.split()[0], caption, drawings))
    return Output(figures=figures, rows=len(table), skipped=skipped)
