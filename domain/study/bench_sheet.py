"""The columns that a run sheet has for the bench, which are no part of the study."""

from itertools import takewhile

import pandas as pd

from labtrio.schema.bench import CONTROL, CONTROL_KIND, LOAD_COLUMNS, MAKE_UP

PLACES = (*LOAD_COLUMNS, "well", "position")
_OF_AN_ASSAY = ("measure", "kind", "signal")


def has_replicates(table: pd.DataFrame) -> bool:
    """Whether `reading` numbers the rows of each `run`, as it does a run's wells."""
    if not {"run", "reading"} <= set(table.columns) or table["reading"].dtype.kind not in "iuf":
        return False
    rows = table[["run", "reading"]].dropna()
    is_numbered = rows["reading"].isin(range(1, len(table) + 1)).all() and not rows.duplicated().any()
    return bool(is_numbered and rows["run"].duplicated().any())


def bench_columns(table: pd.DataFrame) -> list[str]:
    """The replicates' numbers, the controls' names and the amounts, which only restate the factors."""
    names = list(table.columns)
    found = ["reading"] if has_replicates(table) else []
    found += [CONTROL, CONTROL_KIND] if CONTROL_KIND in names else []
    found += _OF_AN_ASSAY if {"run", "well", "measure", "signal"} <= set(names) else ()
    if "run" in names and (rest := next((name for name in names if name.startswith(MAKE_UP)), None)):
        unit = rest.removeprefix(MAKE_UP) or " stock"
        found += [rest, *takewhile(lambda name: name.endswith(unit), reversed(names[: names.index(rest)]))]
    return [name for name in found if name in names]
