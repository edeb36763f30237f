"""Between exports and plain tables: tables that are of wells, and an export as a table to analyse."""

import pandas as pd

from labtrio.formats.wells import ROW_LETTERS, SHAPES, named_well


def is_one_grid(table: pd.DataFrame) -> bool:
    """Whether it has a whole plate's lettered rows and numbered columns, and nothing else."""
    rows, columns = len(table), table.shape[1] - 1
    is_numbered = list(table.columns[1:]) == [str(number) for number in range(1, columns + 1)]
    return (
        (rows, columns) in SHAPES.values() and is_numbered and tuple(table.iloc[:, 0]) == ROW_LETTERS[:rows]
    )


def lists_wells(table: pd.DataFrame) -> bool:
    """Whether a column names wells, so that it could be read as an export too."""
    texts = (cells.dropna() for _, cells in table.items() if cells.dtype.kind not in "iufbM")
    return any(len(cells) and all(named_well(str(each)) for each in cells.unique()) for cells in texts)


def of_one_measure(readings: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Without the columns that never vary. A flag such as "Undetermined" goes back in place of its value."""
    rows = readings[readings["measure"] == measure]
    values = rows["value"].astype(object).fillna(rows["flag"]) if "flag" in rows else rows["value"]
    varied = [name for name in rows if name not in ("value", "flag") and rows[name].nunique(dropna=False) > 1]
    return rows[varied].assign(value=values)
