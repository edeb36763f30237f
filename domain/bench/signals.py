"""From an instrument's readings to one number for each well."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from labtrio.formats.reading.censoring import censored, is_cycle_number
from labtrio.formats.table import require_columns
from labtrio.formats.wells import well_name, wells_of
from labtrio.schema.bench import Readout, Reduction
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.responses import Side
from labtrio.schema.words import listed
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rounded

_SATURATED = re.compile(r"over|ovr|sat|range\?|high|^>", re.IGNORECASE)
_FEWEST_TIMES: dict[Reduction, int] = {"slope": 2, "area": 2, "max": 1, "last": 1}
_MINUTE = 60


class Signal(NamedTuple):
    """With a `side`, the truth lies beyond the value, or beyond all that was measured if there is none."""

    value: float | None
    side: Side | None = None

    @property
    def exact(self) -> float | None:
        return None if self.side else self.value

    def as_cell(self) -> float | str | None:
        """As a person would write it on a run sheet."""
        if not self.side:
            return self.value
        sign, limit = (">", "max") if self.side == "above" else ("<", "min")
        return sign + (limit if self.value is None else f"{self.value:.9g}")


def as_readings(table: pd.DataFrame) -> pd.DataFrame:
    """As `read_plate` gives them. A program's own table needs only `well`, `measure` and `value`."""
    require_columns(table, ["well", "measure", "value"])
    if table.empty:
        raise LabtrioError("there are no readings")
    wells = {label: wells_of([str(label).strip()]) for label in table["well"].unique()}
    for label in (each for each, found in wells.items() if not found):
        raise LabtrioError(f"{label!r} is no well of a plate of 96 or 384")
    values = pd.to_numeric(table["value"], errors="coerce").astype(float)
    words = table["value"].where(values.isna() & table["value"].notna())
    readings = table.assign(
        plate=table["plate"].astype(str) if "plate" in table else "1",
        well=table["well"].map({label: well_name(found[0]) for label, found in wells.items()}),
        measure=table["measure"].astype(str),
        time=pd.to_numeric(table["time"], errors="coerce") if "time" in table else np.nan,
        value=values.where(np.isfinite(values)),
        flag=table.get("flag", words),
    )
    readings.attrs = table.attrs
    return readings


def measures_named(wanted: str, measures: Sequence[str]) -> list[str]:
    """The measure of this name whatever its case, or else those that have the name as part of theirs."""

    def words(name: str) -> str:
        return " " + re.sub(r"\bc[tp]\b", "cq", re.sub(r"[\W_]+", " ", name.casefold())).strip() + " "

    same = [each for each in measures if words(each) == words(wanted)]
    return same or [each for each in measures if words(wanted) in words(each)]


def of_one_measure(readings: pd.DataFrame, wanted: str | None, key: str) -> pd.DataFrame:
    """The readings of the measure that is meant. Several count as one if no well has two of them."""
    measures = list(readings["measure"].unique())
    chosen = measures_named(wanted, measures) if wanted else measures
    if not chosen:
        raise LabtrioError(f"{key}: the export has {unknown('measure', wanted, measures)}")
    rows = readings[readings["measure"].isin(chosen)]
    is_several = rows[["well", "measure"]].drop_duplicates()["well"].duplicated().any()
    if is_several:
        raise LabtrioError(f"the export has the measures {listed(map(repr, chosen), 12)}; name one as {key}")
    return rows


def is_cq(readings: pd.DataFrame) -> bool:
    return all(is_cycle_number(str(each)) for each in readings["measure"].unique())


def well_signals(
    readings: pd.DataFrame, how: Readout, blanks: Mapping[str, Sequence[str]]
) -> dict[str, Signal]:
    """One plate's readings of one measure. A well with no usable reading is left out.

    `blanks` has, for each well, the wells whose mean is taken from each of its readings.
    """
    flags = readings.get("flag", pd.Series("", readings.index)).fillna("").astype(str)
    if is_cq(readings) and not readings["well"].duplicated().any():
        cells = zip(readings["well"], readings["value"], strict=True)
        return {well: Signal(float(cq)) if cq > 0 else Signal(None, "above") for well, cq in cells}
    table = readings.assign(is_over=flags.str.contains(_SATURATED), is_under=flags.map(_is_under))
    values, minutes, beyond = _series(table, how)
    values = _less_blanks(values, blanks)
    reduced = _reduced(values, minutes, how.reduce or "last")
    signals = {str(well): Signal(rounded(value)) for well, value in reduced.dropna().items()}
    if how.reduce != "slope":  # which the readings before saturation still give
        signals |= _beyond_range(beyond.iloc[:, -1:] if how.reduce == "last" else beyond, reduced, how)
    return signals


def _is_under(flag: str) -> bool:
    return bool((limit := censored(flag)) and limit.side == "below")


def _series(table: pd.DataFrame, how: Readout) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Values, minutes, and 1 or -1 beyond the detector's range: each by well and by read."""
    name, is_kinetic = table["measure"].iloc[0], table["well"].duplicated().any()
    if is_kinetic and not how.reduce:
        raise LabtrioError(f"{name!r} was read several times; say how to reduce it: slope, max, area or last")
    if (how.window or how.reduce in ("slope", "area")) and (table["time"].isna().any() or not is_kinetic):
        lacks = "has no times" if is_kinetic else "was read only once"
        raise LabtrioError(f"{name!r} {lacks}, so it has no {'window' if how.window else how.reduce}")
    table = table.sort_values("time", kind="stable")
    table = table.assign(
        read=table.groupby("well").cumcount(), beyond=1 * table["is_over"] - table["is_under"]
    )
    if how.window:  # wells are read one after another, so a whole read is in or out by its first well
        inside = table.groupby("read")["time"].transform("min").between(*how.window)
        if table.loc[inside, "read"].nunique() < _FEWEST_TIMES[how.reduce or "last"]:
            raise LabtrioError(
                f"the window of {how.window[0]:g} to {how.window[1]:g} s holds too few readings; "
                f"{name!r} was read from {table['time'].min():g} to {table['time'].max():g} s"
            )
        table = table[inside]
    wide = table.pivot(index="well", columns="read", values=["value", "time", "beyond"]).astype(float)
    return wide["value"], wide["time"] / _MINUTE, wide["beyond"].fillna(0)  # type: ignore[return-value]


def _less_blanks(values: pd.DataFrame, blanks: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    means = {each: values.reindex(list(each)).mean().to_numpy() for each in set(map(tuple, blanks.values()))}
    for wells, mean in means.items():
        if np.isnan(mean).all():
            raise LabtrioError(f"the export has no reading of the blank in {listed(wells)}")
    nothing = np.zeros(values.shape[1])
    return values - np.array(
        [means[tuple(blanks[well])] if well in blanks else nothing for well in values.index]
    )


def _reduced(values: pd.DataFrame, minutes: pd.DataFrame, how: Reduction) -> pd.Series:
    """A slope is by least squares and an area by trapezoids. An area needs its first and last reading."""
    if how == "max":
        return values.max(axis=1)
    if how == "last":
        # A run that was stopped during its last read has that read for only some of the wells.
        complete = values.loc[:, minutes.notna().all()] if minutes.notna().any(axis=None) else values
        return (complete if complete.shape[1] else values).iloc[:, -1]
    if how == "slope":
        times = minutes.where(values.notna())
        centred = times.sub(times.mean(axis=1), axis=0)
        return (centred * values).sum(axis=1) / (centred**2).sum(axis=1).replace(0, np.nan)
    read = minutes.notna().all()
    rows = zip(values.loc[:, read].to_numpy(), minutes.loc[:, read].to_numpy(), strict=True)
    return pd.Series([_area(*row) for row in rows], values.index)


def _area(values: Array, minutes: Array) -> float:
    known = ~np.isnan(values)
    return (
        float(np.trapezoid(values[known], minutes[known]))
        if len(known) > 1 and known[[0, -1]].all()
        else np.nan
    )


def _beyond_range(beyond: pd.DataFrame, reduced: pd.Series, how: Readout) -> dict[str, Signal]:
    """A saturated well is no missing one: it is at least as high as any that could be read."""
    over = beyond.index[(beyond > 0).any(axis=1)]
    under = beyond.index[(beyond < 0).all(axis=1)]
    highest = None if how.reduce == "area" or reduced.isna().all() else rounded(reduced.max())
    signals = dict.fromkeys(under, Signal(None, "below"))
    return signals | dict.fromkeys(over, Signal(highest, "above"))
