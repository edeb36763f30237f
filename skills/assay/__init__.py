"""Results by well from an instrument's export and a plate map, with the plate's controls judged."""

from collections.abc import Mapping

import pandas as pd
from pydantic import Field

from labtrio.domain.bench.assay import Assay, blanks_by_well
from labtrio.domain.bench.signals import as_readings, is_cq, of_one_measure, well_signals
from labtrio.formats.plates import PlateOptions, read_plate, with_layout
from labtrio.formats.table import Table, require_columns
from labtrio.formats.wells import plate_size, wells_of
from labtrio.schema.base import Frozen
from labtrio.schema.bench import ControlKind, Readout
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.plates import Load, PlateResult
from labtrio.schema.words import listed
from labtrio.skills.assay.roles import OF_A_READING, label_columns, places_of, without_empty_wells


class Input(Readout, PlateOptions):
    path: str | None = Field(None, description="The export, as the instrument's software saved it.")
    readings: Table | None = Field(None, description="Or else rows with well, measure, value and any time.")
    layout: str | Table | None = Field(
        None, union_mode="left_to_right", description="A plate map: a file of grids, or a list of wells."
    )
    controls: dict[str, ControlKind] = Field(
        {}, description="Labels in the map, each with its kind, beyond the usual words such as NTC and blank."
    )
    quantity: str | None = Field(None, description="The map's column of the standards' quantities.")
    by: list[str] = Field([], description="The columns on which replicates agree. By default, all labels.")
    name: str = Field("result", min_length=1, description="Of the column of results.")
    scale: str = Field(  # type: ignore[assignment]
        "auto",
        pattern="^(auto|signal|quantity|percent)$",
        description="'auto' is quantity if there are standards.",
    )


class Output(Frozen):
    table: Table = Field(
        description="A row for each well: its labels, its kind of control, signal and result."
    )
    plates: list[PlateResult] = Field(description="One for each plate and, in qPCR, each target.")
    findings: list[Finding]
    notes: list[str]

    @property
    def blocked(self) -> bool:
        return any(finding.severity == "blocker" for finding in self.findings)


def run(request: Input) -> Output:
    readings = _readings(request)
    require_columns(readings, [*request.by, request.quantity])
    notes, plates, tables = list(readings.attrs.get("notes", ())), [], []
    if "omit" in readings and (omitted := readings["omit"].astype(str).str.casefold() == "true").any():
        notes.append(
            f"{listed(readings.loc[omitted, 'well'].unique(), 12)}: omitted in the instrument's software."
        )
        readings = readings[~omitted]
    if request.measure or not is_cq(readings):
        readings = of_one_measure(readings, request.measure, "measure")
    if request.name in (*OF_A_READING, "signal", "kind"):
        raise LabtrioError(f"name = {request.name!r} is a column of every result; choose another")
    for (plate, measure), rows in readings.groupby(["plate", "measure"], sort=False):
        if request.layout is not None and without_empty_wells(rows[label_columns(rows)]).empty:
            notes.append(f"{plate}, {measure}: the layout has none of its wells.")
            continue
        table, result = _one_plate(rows, str(plate), str(measure), request, notes)
        tables.append(table)
        plates.append(result)
    if not plates:
        raise LabtrioError("the layout leaves every well that was read empty")
    for label in request.controls:
        if not any((readings[name].astype(str) == label).any() for name in label_columns(readings)):
            raise LabtrioError(f"controls: no well has the label {label!r}")
    findings = [
        each.but(message=f"{result.plate}, {result.response}: {each.message}") if len(plates) > 1 else each
        for result in plates
        for each in result.findings
    ]
    table = pd.concat(tables, ignore_index=True)
    unused = [name for name in ("kind", "note", "mishap") if name in table and table[name].isna().all()]
    return Output(table=table.drop(columns=unused), plates=plates, findings=findings, notes=notes)


def _readings(request: Input) -> pd.DataFrame:
    if (request.path is None) == (request.readings is None):
        raise LabtrioError("give either path or readings")
    options = request.model_dump(include=set(PlateOptions.model_fields))
    readings = read_plate(request.path, None, **options) if request.path is not None else request.readings
    assert readings is not None
    readings = as_readings(readings)
    return readings if request.layout is None else with_layout(readings, request.layout)


def _one_plate(
    rows: pd.DataFrame, plate: str, measure: str, request: Input, notes: list[str]
) -> tuple[pd.DataFrame, PlateResult]:
    wells = rows.drop_duplicates("well").set_index("well")
    labels = wells[label_columns(rows)].drop(columns=request.name, errors="ignore")
    if request.layout is not None:
        labels = without_empty_wells(labels)
    places, replicates = places_of(labels, request.controls, request.by, request.quantity)
    size = plate_size(wells_of(wells.index))
    signals = well_signals(rows[rows["well"].isin(labels.index)], request, blanks_by_well(places))
    if unread := [well for well in labels.index if well not in signals]:
        notes.append(f"{plate}, {measure}: no usable reading in {listed(unread, 12)}.")
    has_curve = is_cq(rows) and any(each.quantity for each in places)
    scale = request.scale if request.scale != "auto" else "quantity" if has_curve else "signal"
    _refuse_missing_controls(scale, has_curve, {each.kind for each in places})
    load = Load(number=0, block=0, size=size, places=tuple(places))
    assay = Assay(load, measure, signals, is_cq(rows), scale, name=plate, replicates=replicates)
    result = assay.judge()
    found: dict[str, Mapping[str, object]] = {
        "kind": {each.position: each.kind for each in places},
        "signal": {well: each.value for well, each in signals.items()},
        request.name: {well: each.as_cell() for well, each in assay.results.items()},
        "note": assay.notes,
        "mishap": assay.spoilt,
    }
    table = labels.assign(**{name: labels.index.map(cells.get) for name, cells in found.items() if cells})
    table = table.reset_index().assign(plate=plate, measure=measure)
    first = ["plate", "well", "measure"]
    if labels.columns[:1].tolist() == ["run"]:  # an analysis knows a design's sheet by its first columns
        table["run"], first = table["run"].convert_dtypes(), [*labels.columns, *first]
    table = table[list(dict.fromkeys([*first, *table.columns]))]
    return table, result


def _refuse_missing_controls(scale: str, has_curve: bool, kinds: set[ControlKind | None]) -> None:
    if scale == "quantity" and not has_curve:
        raise LabtrioError(
            "scale = 'quantity' needs Cq values, and wells labelled standard with their quantities"
        )
    if scale == "percent" and not ("positive" in kinds and kinds & {"negative", "blank"}):
        raise LabtrioError("scale = 'percent' needs wells labelled positive, and others negative or blank")
