"""Between exports and plain tables: which a file is, and an export as a table to analyse."""

import pandas as pd

from labtrio.formats.plates import FilePath, read_plate
from labtrio.formats.plates.wells import well_name
from labtrio.schema.errors import LabtrioError


def holds_readings(path: FilePath) -> bool:
    try:
        read_plate(path)
    except LabtrioError:
        return False
    return True


def lists_wells(table: pd.DataFrame) -> bool:
    """Whether it has a row for each well, and so loses nothing by being read as a plain table."""
    texts = (cells.dropna() for _, cells in table.items() if cells.dtype.kind not in "iufbM")
    return any(len(cells) and all(well_name(str(each)) for each in cells.unique()) for cells in texts)


def of_one_measure(readings: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Without the columns that never vary. A flag such as "Undetermined" goes back in place of its value."""
    rows = readings[readings["measure"] == measure]
    values = rows["value"].astype(object).fillna(rows["flag"]) if "flag" in rows else rows["value"]
    varied = [name for name in rows if name not in ("value", "flag") and rows[name].nunique(dropna=False) > 1]
    return rows[varied].assign(value=values)
