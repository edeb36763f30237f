"""When each run was made: over the whole study, within its block, or both."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labtrio.domain.critic.coding import first_rows, ranks
from labtrio.schema.errors import LabtrioError
from labtrio.stats.column import Column, row_name
from labtrio.stats.layout import Layout, is_constant_within
from labtrio.stats.matrix import Array, Codes

_CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?(\s*[AaPp][Mm])?"
_DAY_AND_MONTH = r"^\d{1,2}[./-]\d{1,2}[./-]\d{2,4}\b"
_LABEL = r"^(\D*?)(\d+)(\D*)$"
_MOSTLY_DISTINCT = 0.8  # an order that restarts in two blocks has only half as many times as runs
_NEARLY_DISTINCT = 0.95  # within the right blocks, with a few times entered twice
_LEAST_BLOCK = 1.5  # runs, on average; smaller groups are hardly blocks


@dataclass(frozen=True)
class Timing:
    """`times` ranks the rows, with ties. `blocks` numbers the stretches that `block_names` define.

    Where the order `restarts` in each block, nothing says which block came first.
    """

    name: str
    times: Column
    blocks: Codes
    block_names: tuple[str, ...]
    restarts: bool

    @property
    def evenly(self) -> Column:
        """The times as ranks, so that a weekend's gap weighs no more than a night's."""
        return Column.of(self.name, ranks(self.times)[:, 0], False)


def read_times(table: pd.DataFrame, name: str) -> Array:
    """A number for each row that grows with time; NaN where the cell is empty."""
    cells = table[name]
    if cells.dtype.kind in "iufb":
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return np.where(cells.isna(), np.nan, cells.cat.codes)
    if cells.dtype.kind not in "Mm":
        text = cells.dropna().astype(str).str.strip()
        cells = _parsed(text[text != ""], table, name).reindex(cells.index)
    return np.asarray(cells.rank(method="dense"), dtype=float)


def _parsed(text: pd.Series, table: pd.DataFrame, name: str) -> pd.Series:
    if (numbers := pd.to_numeric(text, errors="coerce")).notna().all():
        return numbers
    if len(parts := text.str.extract(_LABEL).dropna()) == len(text) and parts[0].nunique() == 1:
        return parts[1].astype(float)  # run1, run2, ..., run10
    if text.str.fullmatch(_CLOCK).all():
        text = "2000-01-01 " + text
    if text.str.contains(_DAY_AND_MONTH).all():
        return _day_or_month_first(text, name)
    dates = pd.to_datetime(text, errors="coerce", format="mixed", utc=True)
    if dates.isna().any():
        bad = numbers.isna() if numbers.notna().sum() > dates.notna().sum() else dates.isna()
        row = int(text.index[int(bad.argmax())])
        raise LabtrioError(f"{row_name(table, row)}: {name} = {text[row]!r} is not a number, date or time")
    return dates


def _day_or_month_first(text: pd.Series, name: str) -> pd.Series:
    fields = text.str.extract(r"^(\d+)\D(\d+)").astype(int)
    readings = [
        pd.to_datetime(text, errors="coerce", format="mixed", dayfirst=dayfirst, utc=True)
        for dayfirst, month in ((True, 1), (False, 0))
        if fields[month].max() <= 12
    ]
    if not readings or readings[0].isna().any() or not readings[0].rank().equals(readings[-1].rank()):
        raise LabtrioError(f"{name}: cannot tell the day from the month; use --dates, or write 2025-03-14")
    return readings[0]


def find_timing(layout: Layout, name: str, values: Array) -> Timing:
    """Work out from the values themselves whether the order restarts, and in which blocks."""
    times = Column.of(name, values, False)
    groupings = [str(each) for each in (*layout.nuisance, layout.unit) if each in layout.categorical]
    groupings = [each for each in groupings if 1 < len(layout.columns[each].levels) < layout.n]
    groupings.sort(key=lambda each: len(layout.columns[each].levels))
    rows = np.arange(layout.n)
    if layout.unit and is_constant_within(times.codes, layout.columns[layout.unit].codes):
        rows = first_rows(layout.columns[layout.unit].codes)  # the others are readings of the same run
        groupings = [each for each in groupings if each != layout.unit]
    find = _restarting if len(times.levels) < _MOSTLY_DISTINCT * len(rows) else _in_sequence
    return find(layout, times, rows, groupings) or Timing(name, times, np.zeros_like(times.codes), (), False)


def _restarting(layout: Layout, times: Column, rows: Codes, groupings: list[str]) -> Timing | None:
    """The coarsest blocks, of one column or of two, within which the runs' times differ."""
    pairs = [(first, second) for index, first in enumerate(groupings) for second in groupings[:index]]
    for names in [*((each,) for each in groupings), *pairs]:
        blocks = layout.cells(names)
        moments = len(np.unique(blocks[rows] * layout.n + times.codes[rows]))
        if moments >= _NEARLY_DISTINCT * len(rows) and blocks.max() < len(rows) / _LEAST_BLOCK:
            return Timing(times.name, times, blocks, names, restarts=True)
    return None


def _in_sequence(layout: Layout, times: Column, rows: Codes, groupings: list[str]) -> Timing | None:
    """The finest blocks that follow one another in time."""
    in_order = rows[np.argsort(times.codes[rows], kind="stable")]
    for name in reversed(groupings):
        blocks = layout.columns[name]
        changes = np.count_nonzero(np.diff(blocks.codes[in_order]))
        if changes < len(blocks.levels) < len(rows) / _LEAST_BLOCK:
            return Timing(times.name, times, blocks.codes, (name,), restarts=False)
    return None
