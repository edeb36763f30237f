"""Any readable table as clean CSV or xlsx, with ISO dates."""

from pydantic import Field

from labtrio.formats.table import Table
from labtrio.formats.writing import csv_text, write_table
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError


class Input(Typed):
    table: Table
    out: str | None = Field(
        None, description="The .csv, .tsv or .xlsx file; without it, CSV text is returned."
    )
    overwrite: bool = Field(False, description="Replace that file if it exists.")


class Output(Frozen):
    out: str | None
    text: str | None
    rows: int
    columns: list[str]
    notes: list[str]


def run(request: Input) -> Output:
    table = request.table
    if ambiguous := table.attrs.get("ambiguous"):
        raise LabtrioError(ambiguous[0])
    if request.out is not None:
        write_table(table, request.out, request.overwrite)
    text = csv_text(table) if request.out is None else None
    notes = list(table.attrs.get("notes", ()))
    return Output(out=request.out, text=text, rows=len(table), columns=list(table.columns), notes=notes)
