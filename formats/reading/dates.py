"""Columns of dates. Only day and month can be in doubt, and one cell such as 31/01/2024 settles that."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

import pandas as pd

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:[ T,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?"
_CLEAR = re.compile(
    rf"(?:(?:19|20)\d\d([-/.])\d\d?\1\d\d?"
    rf"|\d\d?[ -]{_MONTH}[ ,-]+(?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}}){_TIME}",
    re.IGNORECASE,
)
_EITHER = re.compile(
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)"
    r"(?P<year>(?:19|20)\d\d|(?:(?<=/)|(?<=\d\d\.\d\d\.))\d\d)"  # 1.2.10 is more often a version
    rf"(?P<clock>{_TIME})",
    re.IGNORECASE,
)
_CHINESE = re.compile(r"(\d{4})年(\d\d?)月(\d\d?)日")


def is_date(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, date)
    return bool(_CLEAR.fullmatch(cell) or _EITHER.fullmatch(cell) or _CHINESE.fullmatch(cell))


def from_serials(name: str, values: Any) -> pd.DatetimeIndex | None:
    """A spreadsheet's day numbers for 1982 to 2064, in a column that is called a date."""
    if not re.search(r"(?<![a-z])(date|datum)(?![a-z])|日期", name.lower()):
        return None
    days = pd.Series(values).dropna()
    if days.empty or not days.between(30_000, 60_000).all():
        return None
    return pd.DatetimeIndex(pd.to_datetime(values, unit="D", origin="1899-12-30")).round("s").as_unit("us")


def proven_orders(cells: list[Any]) -> set[str]:
    """The orders that some cell demands. Dates with points always put the day first."""
    orders = set()
    has_points = False
    for match in _in_either_order(cells):
        if int(match["first"]) > 12:
            orders.add("dmy")
        if int(match["second"]) > 12:
            orders.add("mdy")
        has_points |= match["mark"] == "."
    return {"dmy"} if has_points and not orders else orders


def _in_either_order(cells: list[Any]) -> Iterator[re.Match[str]]:
    return filter(None, (_EITHER.fullmatch(cell) for cell in cells if isinstance(cell, str)))


def in_doubt(cells: list[Any]) -> str | None:
    """The first cell whose meaning depends on the order."""
    for match in _in_either_order(cells):
        if int(match["first"]) != int(match["second"]):
            return match[0]
    return None


def parsed(cells: list[Any], order: str | None) -> pd.DatetimeIndex | None:
    """None unless every cell is a real date. Times with an offset become UTC."""
    spelt = [_year_first(cell, order) for cell in cells]
    months = (re.match(r"\d{4}\D(\d+)", cell) for cell in spelt if isinstance(cell, str))
    if any(month and int(month[1]) > 12 for month in months):
        return None  # the parser would swap day and month
    moments = pd.to_datetime(spelt, format="mixed", dayfirst=False, errors="coerce", utc=True)
    return None if moments.hasnans else moments.tz_localize(None).as_unit("us")


def _year_first(cell: Any, order: str | None) -> Any:
    if not isinstance(cell, str):
        return cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if not (match := _EITHER.fullmatch(cell)):
        return _CHINESE.sub(r"\1-\2-\3", cell)
    first, _, second, year, clock = match.groups()
    day, month = (second, first) if order == "mdy" else (first, second)
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year  # the POSIX rule for two-digit years
    return f"{year}-{month:0>2}-{day:0>2}{clock}"
