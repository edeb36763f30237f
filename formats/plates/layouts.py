"""Plate maps, as grids or as a list of wells, and their joining to readings."""

import pandas as pd

from labtrio.formats.plates.names import COLUMN, PLATE, ROW, WELL
from labtrio.formats.plates.readings import COLUMNS, FURTHER_COLUMNS, cells_of
from labtrio.formats.plates.sheet import Block
from labtrio.formats.reading.grid import label_text
from labtrio.formats.wells import ROW_LETTERS, named_well
from labtrio.schema.errors import LabtrioError
from labtrio.schema.words import listed


def map_of(blocks: list[Block]) -> pd.DataFrame:
    """A row for each plate and well, and a column of text for each name that the grids have."""
    cells = cells_of(blocks).drop_duplicates(["plate", "well", "measure", "text"])
    cells["measure"] = cells["measure"].replace("value", "label")
    repeat = cells.groupby(["plate", "well", "measure"]).cumcount()
    cells["measure"] = cells["measure"].where(
        repeat == 0, cells["measure"] + " (" + (repeat + 1).astype(str) + ")"
    )
    wide = cells.pivot(index=["plate", "well"], columns="measure", values="text")
    return wide.reindex(columns=cells["measure"].unique()).rename_axis(columns=None)


def listed_map(table: pd.DataFrame) -> pd.DataFrame | None:
    """A table with a column of wells, or with a row and a column, indexed as `map_of` is. Else None."""
    names = [str(name) for name in table.columns]
    table = table.set_axis(names, axis=1).dropna(how="all")
    wells = {name: table[name].map(lambda cell: named_well(label_text(cell))) for name in names}
    rows, columns = ([name for name in names if each.fullmatch(name)] for each in (ROW, COLUMN))
    named = [name for name in names if WELL.fullmatch(name) and (wells[name] != "").any()]
    unnamed = [name for name in names[:1] if len(table) and (wells[name] != "").all()]
    if named or (unnamed and not (rows and columns)):
        used = (named or unnamed)[:1]
        written = table[used[0]].map(label_text, na_action="ignore")
    elif rows and columns:
        used = [rows[0], columns[0]]
        letters = (
            table[used[0]].map(label_text).replace({str(i + 1): each for i, each in enumerate(ROW_LETTERS)})
        )
        written = letters + table[used[1]].map(label_text)
    else:
        return None
    written = written.dropna()
    if wrong := [each for each in written if not named_well(each)]:
        raise LabtrioError(f"{wrong[0]!r} in the column {used[0]!r} is no well, such as B7")
    plate = [name for name in names if PLATE.fullmatch(name)][:1]
    table = table.loc[written.index]
    plates = table[plate[0]].map(label_text) if plate else [""] * len(table)
    index = pd.MultiIndex.from_arrays([plates, written.map(named_well)], names=["plate", "well"])
    return table.drop(columns=used + plate).set_axis(index)


def joined(readings: pd.DataFrame, layout: pd.DataFrame, notes: list[str] | None = None) -> pd.DataFrame:
    """The layout's columns take the place of the export's labels of the same name."""
    layout = layout.rename(
        columns=lambda name: f"{name} (layout)" if name in COLUMNS + FURTHER_COLUMNS else name
    )
    layout = layout.reset_index().drop_duplicates()
    keys = _keys(readings, layout)
    if len(twice := layout[layout.duplicated(keys)]):
        raise LabtrioError(f"the layout gives the well {twice['well'].iloc[0]} twice, with different labels")
    layout = layout.drop(columns=[] if "plate" in keys else ["plate"]).astype(dict.fromkeys(keys, "str"))
    replaced = [name for name in layout.columns if name in readings.columns and name not in keys]
    table = readings.drop(columns=replaced).merge(layout, on=keys, how="left", indicator=" found")
    unmapped = table.loc[table.pop(" found") == "left_only", "well"].unique()
    if notes is not None and len(unmapped) == table["well"].nunique() and "plate" not in keys:
        raise LabtrioError(f"the layout has none of the wells that were read, such as {unmapped[0]}")
    if notes is not None and len(unmapped):
        notes.append(
            f"The layout leaves out {len(unmapped)} of the wells that were read: {listed(unmapped)}."
        )
    return table


def with_own_map(readings: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """The labels that the export itself gives. Those that name none of its plates serve them all."""
    for name in labels.columns.difference(readings.columns[len(COLUMNS) :], sort=False):
        column = labels[[name]].dropna()
        if not column.index.isin(readings["plate"].unique(), level="plate").any():
            column = column[~column.index.get_level_values("well").duplicated()]
            column = column.rename(index=lambda _: "", level="plate")
        readings = joined(readings, column) if len(column) else readings
    return readings


def _keys(readings: pd.DataFrame, layout: pd.DataFrame) -> list[str]:
    """A map of one plate serves every plate, unless it names one of them. Maps of several go by name."""
    read, mapped = readings["plate"].unique(), layout["plate"].unique()
    if set(read) & set(mapped):
        return ["plate", "well"]
    if len(mapped) > 1:
        raise LabtrioError(
            f"the layout's plates ({listed(mapped)}) are named unlike the export's ({listed(read)}); "
            "rename them, or give the layout of one plate"
        )
    return ["well"]
