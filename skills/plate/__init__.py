"""The readings in a plate reader's or qPCR instrument's export, with a layout joined."""

from pydantic import Field

from labtrio.formats.plates import PlateOptions, read_plate, readings_in, with_layout
from labtrio.formats.table import Table, to_records
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError


class Input(PlateOptions):
    path: str | None = Field(None, description="The export, as the instrument's software saved it.")
    text: str | None = Field(None, description="Or else its text, as pasted.")
    layout: str | Table | None = Field(
        None, union_mode="left_to_right", description="A plate map: a file of grids, or a list of wells."
    )


class Measure(Frozen):
    """One kind of reading on one plate. `flagged` counts the cells with a word in place of a number."""

    plate: str
    measure: str
    wells: int
    readings: int
    flagged: int
    lowest: float | None
    highest: float | None


class Output(Frozen):
    table: Table
    measures: list[Measure]
    notes: list[str]


def run(request: Input) -> Output:
    options = request.model_dump(include=set(PlateOptions.model_fields))
    if request.path is not None and request.text is None:
        table = read_plate(request.path, **options)
    elif request.text is not None and request.path is None:
        table = readings_in(request.text.encode(errors="replace"), request.but(encoding="utf-8"))
    else:
        raise LabtrioError("give either path or text")
    if request.layout is not None:
        table = with_layout(table, request.layout)
    summary = table.groupby(["plate", "measure"], sort=False).agg(
        wells=("well", "nunique"),
        readings=("value", "count"),
        flagged=("value", "size"),
        lowest=("value", "min"),
        highest=("value", "max"),
    )
    summary["flagged"] -= summary["readings"]
    measures = [Measure(**row) for row in to_records(summary.reset_index())]
    return Output(table=table, measures=measures, notes=list(table.attrs["notes"]))
