"""A metric in two periods, lots or methods: the difference with its interval, and a control-limit flag."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from labtrio.domain.study import read_study
from labtrio.domain.study.results import read_results
from labtrio.domain.study.unasked import questions
from labtrio.formats.table import Table, require_columns
from labtrio.schema.base import Frozen, Interval, Level, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import StudyRoles
from labtrio.skills.compare import differences
from labtrio.skills.compare.differences import Limits
from labtrio.stats.column import row_name
from labtrio.stats.layout import Layout, lay_out
from labtrio.stats.magnitude import require_squarable
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.summary import Summary, summarise

_PERIOD = "side of the split"
_SHARED_DATE = 1.5  # rows for each date, on average


class Input(Typed):
    table: Table
    metric: str = Field(description="A column of numbers, or of two words such as pass and fail.")
    by: str = Field(description="The column of periods, lots or methods.")
    baseline: Level | None = Field(None, description="Its value that sets the limits; by default the first.")
    other: Level | None = Field(None, description="The value to compare with that.")
    split: Level | None = Field(
        None, description="Instead, the date or number at which the second period starts."
    )
    unit: str | None = Field(
        None, description="A sample or day that rows share; paired if it is on both sides."
    )


class Output(Frozen):
    """`difference` is other minus baseline. `outside` names the rows or units beyond `limits`."""

    answer: str
    groups: dict[str, Summary]
    method: str
    difference: Interval | None
    p: float | None
    limits: Limits | None
    mean_limits: Limits | None
    outside: list[str]
    out_of_control: bool | None
    notes: list[str]


class _Side(NamedTuple):
    """One value for each unit, which is a row unless rows share one."""

    name: str
    units: Codes
    values: Array


def run(request: Input) -> Output:
    table = request.table if request.split is None else _with_periods(request)
    require_columns(table, [request.metric])
    remedy = "a mean of the others would be biased, so use analyze, which counts them as censored"
    read_results(request.table, request.metric).refuse_censored(request.table, remedy)
    layout, notes, asked = _read(table, request)
    first, second = (_side(layout, code) for code in _chosen(layout, request))
    require_squarable(request.metric, np.concatenate([first.values, second.values]))
    if len(first.values) < 2:
        raise LabtrioError(f"the baseline {first.name!r} has one value, and its spread takes at least two")
    rates = bool(np.isin([*first.values, *second.values], (0, 1)).all())
    notes += [f"{row_name(table, row)} has no {', '.join(gaps)}." for row, gaps in layout.dropped.items()]
    if layout.outcome:
        notes.append(f"{request.metric} is the share of {layout.outcome!r}.")
    method, difference, p = _difference(first, second, rates, notes)
    limits, mean_limits, outside, flagged = None, None, [], None
    if rates:
        mean_limits = differences.rate_limits(first.values, len(second.values))
    elif _varies(first.values):
        limits, mean_limits = differences.control_limits(first.values, len(second.values))
        beyond = second.units[(second.values < limits.low) | (second.values > limits.high)].tolist()
        unit = layout.columns.get(layout.unit or "")
        outside = [f"{unit.name} {unit.label(each)}" if unit else row_name(table, each) for each in beyond]
    if mean_limits:
        flagged = bool(outside) or not mean_limits.low <= second.values.mean() <= mean_limits.high
    if request.split is not None and _follows_on(first.values):
        notes.append(
            "Neighbouring baseline values are alike, so the interval and limits are too narrow; "
            "give a day or batch as the unit."
        )
    change = (
        difference or f"{second.values.mean() - first.values.mean():g}, with no spread to give an interval"
    )
    control = {
        True: "That is outside the baseline's control limits",
        False: "That is within the baseline's control limits",
        None: "The baseline never varies, so it sets no control limits",
    }[flagged]
    return Output(
        answer=" ".join(
            [f"{request.metric} in {second.name} minus {first.name} is {change}. {control}.", *asked]
        ),
        groups={side.name: summarise(side.values) for side in (first, second)},
        method=method,
        difference=difference,
        p=p,
        limits=limits,
        mean_limits=mean_limits,
        outside=outside,
        out_of_control=flagged,
        notes=notes + asked,
    )


def _read(table: pd.DataFrame, request: Input) -> tuple[Layout, list[str], list[str]]:
    """The layout with its unit found as `analyze` finds it, what was assumed, and what has to be asked."""
    by = request.by if request.split is None else _PERIOD
    roles = StudyRoles(factors=[by], unit=request.unit, categorical=[by])
    study = read_study(table, roles)
    unit, notes = study.planned.unit, study.assumptions
    dates = table.groupby(by)[request.by].nunique()  # one on a side gives no scatter between dates
    if not unit and dates.min() > 1 and dates.sum() * _SHARED_DATE <= len(table):
        unit, notes = request.by, [f"Rows with the same {request.by} are taken to be one unit."]
    asked = questions(study, roles.but(nuisance=[request.by, request.metric]), []) if not unit else []
    return lay_out(table, roles.but(unit=unit), request.metric), notes, asked


def _with_periods(request: Input) -> pd.DataFrame:
    require_columns(request.table, [request.by])
    if request.baseline is not None or request.other is not None:
        raise LabtrioError("give split, or baseline and other, not both")
    when, split = request.table[request.by], str(request.split)
    try:
        if when.dtype.kind in "iuf":
            later = when >= float(split)
        else:
            dates, start = pd.to_datetime(when, format="ISO8601"), pd.to_datetime(split, format="ISO8601")
            later = dates >= (start if start.tz else start.tz_localize(dates.dt.tz))
    except (ValueError, TypeError):
        raise LabtrioError(
            f"split and {request.by} should both be numbers, or dates such as 2024-03-01"
        ) from None
    names = [f"before {split}", f"from {split}"]
    codes = np.where(when.isna(), -1, later.astype(int))
    if not {0, 1} <= set(codes.tolist()):
        raise LabtrioError(f"split = {split} leaves every row on one side")
    periods = pd.Categorical.from_codes(codes, pd.Index(names), ordered=True)
    return request.table.assign(**{_PERIOD: periods})


def _chosen(layout: Layout, request: Input) -> tuple[int, int]:
    column = layout.columns[layout.factors[0]]
    named = [None if each is None else column.code_of(each) for each in (request.baseline, request.other)]
    rest = [code for code in range(len(column.levels)) if code not in named]
    if len(column.levels) < 2 or (named[0] is not None and named[0] == named[1]):
        raise LabtrioError(f"there have to be two different values of {request.by} to compare")
    if None in named and len(column.levels) > 2:
        raise LabtrioError(f"{request.by} has {len(column.levels)} values; name the baseline and the other")
    first, second = (rest.pop(0) if code is None else code for code in named)
    return first, second


def _side(layout: Layout, code: int) -> _Side:
    assert layout.y is not None
    column = layout.columns[layout.factors[0]]
    rows = column.codes == code
    units, places = np.unique(
        (layout.columns[layout.unit].codes if layout.unit else layout.rows)[rows], return_inverse=True
    )
    return _Side(column.label(code), units, np.bincount(places, layout.y[rows]) / np.bincount(places))


def _varies(values: Array, size: float = 0.0) -> bool:
    return bool(np.ptp(values) > 1e-14 * max(size, np.abs(values).max()))


def _difference(
    first: _Side, second: _Side, rates: bool, notes: list[str]
) -> tuple[str, Interval | None, float | None]:
    a, b = first.values, second.values
    both, in_first, in_second = np.intersect1d(first.units, second.units, return_indices=True)
    if len(both) > 1 and 2 * len(both) >= min(len(a), len(b)):
        if lone := len(a) + len(b) - 2 * len(both):
            notes.append(f"Units on one side only are left out of the difference: {lone}.")
        gaps = b[in_second] - a[in_first]
        if not _varies(gaps, np.abs(a).max()):
            return "none", None, None
        return "paired t", *differences.paired(gaps)
    if rates:
        return "Newcombe interval for two rates", *differences.two_rates(a, b)
    if not _varies(a) and not _varies(b):
        return "none", None, None
    if len(b) == 1:
        return "t, with the baseline's spread", *differences.one_new_value(a, float(b[0]))
    return "Welch t", *differences.welch(a, b)


def _follows_on(values: Array) -> bool:
    centred = values - values.mean()
    return len(values) > 9 and bool(
        centred[1:] @ centred[:-1] > 2.5 / len(values) ** 0.5 * (centred @ centred)
    )
