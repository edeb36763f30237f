"""A plate's controls judged for the record, whether its results were exported or typed."""

from dataclasses import dataclass, field

import numpy as np

from labtrio.agents.state import State
from labtrio.domain.bench.assay import Assay
from labtrio.domain.bench.signals import Signal
from labtrio.domain.space import Space
from labtrio.experiments.sheets.columns import MISHAP
from labtrio.experiments.sheets.rows import Sheet
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Load, PlateResult


@dataclass
class ByWell:
    """A sheet for the record, what its plates' controls say, and what a person should know was left out."""

    sheet: Sheet
    plates: list[PlateResult] = field(default_factory=list)
    not_taken: list[str] = field(default_factory=list)


def new_assay(load: Load, name: str, signals: dict[str, Signal], cq: bool, scale: str, state: State) -> Assay:
    controls = state.spec.bench.controls.items()
    limits = {control: each.limits[name] for control, each in controls if name in each.limits}
    return Assay(load, name, signals, cq, scale, limits, _coded(load, state))


def _coded(load: Load, state: State) -> dict[int, np.ndarray]:
    """The runs' factors as columns, unless a person chose the wells, and so may have kept an order."""
    if any(state.own_columns.get(run) for run in load.runs):
        return {}
    space = Space(state.spec.factors)
    try:
        points = space.encode([state.runs[run].settings for run in load.runs])
    except LabtrioError:  # a level has been taken out of the campaign since
        return {}
    return dict(zip(load.runs, space.coded(points), strict=True))


def judged(assay: Assay) -> PlateResult:
    """Among a campaign's findings, each has to say which plate it is of."""
    result, plate = assay.judge(), assay.load.name.capitalize()
    return result.but(
        findings=tuple(each.but(message=f"{plate}: {each.message}") for each in result.findings)
    )


def verdict_on(assay: Assay, well: str) -> dict[str, object]:
    result = assay.results[well].as_cell() if well in assay.results else None
    cells = {assay.response: result, "note": assay.notes.get(well), MISHAP: assay.spoilt.get(well)}
    return {name: cell for name, cell in cells.items() if cell is not None}
