"""Results as they arrive: a filled run sheet, or an instrument's export."""

import os
from typing import Any

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.bench.signals import as_readings
from labtrio.experiments.sheets.cells import folded
from labtrio.formats.plates import PlateOptions, read_plate
from labtrio.formats.reading import Options, read_table
from labtrio.formats.table import as_table
from labtrio.schema.base import Typed, validated
from labtrio.schema.errors import LabtrioError

_OF_AN_EXPORT = {"well", "measure", "value"}


class _EitherOptions(Options, PlateOptions):
    """What settles a file of either kind."""


def is_export(table: pd.DataFrame) -> bool:
    """Whether these are readings by well, as `read_plate` gives them."""
    return _OF_AN_EXPORT.issubset(table.columns) and ("plate" in table or "run" not in table)


def table_of_results(source: Any, state: State, options: dict[str, Any]) -> pd.DataFrame:
    """A file with a column `run` is a run sheet. `options` are those of `read_table` and `read_plate`."""
    chosen = validated(_EitherOptions, options)
    if not isinstance(source, str | os.PathLike):
        table = as_table(source)
        return as_readings(table) if is_export(table) else table
    has_plates = any(load.size for load in state.loads)
    try:
        table = read_table(source, **_part(chosen, Options))
        if not has_plates or "run" in map(folded, table.columns):
            return table
        as_sheet = "it has no column 'run'"
    except LabtrioError as error:
        as_sheet = str(error).removeprefix(f"{source}: ")
        refusal = error
    try:
        return read_plate(source, None, **_part(chosen, PlateOptions))
    except LabtrioError as error:
        if not has_plates:
            raise refusal from None
        as_export = str(error).removeprefix(f"{source}: ")
    if as_export == as_sheet:
        raise LabtrioError(f"{source}: {as_export}")
    raise LabtrioError(f"{source} is no export ({as_export}), and no run sheet ({as_sheet})")


def _part(chosen: Typed, kind: type[Typed]) -> dict[str, Any]:
    return chosen.model_dump(include=set(kind.model_fields))
