"""What a row says was really set, and whether that can be believed."""

import math
from collections.abc import Mapping

from labtrio.experiments.sheets.rows import Row
from labtrio.schema.base import Level
from labtrio.schema.constraints import equalities
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.runs import Run

NEARBY = 0.1  # of a factor's range: a thermostat or a balance misses by less, and another plan by more
AMOUNT_TOLERANCE = 0.01  # an amount is printed to four digits, and may be saved with fewer
TOTAL_TOLERANCE = 0.03  # of a mixture's total: several times the scatter of careful weighing


def stated_settings(row: Row, run: Run) -> dict[str, Level]:
    """The settings that this row gives, fixed ones included."""
    stated = {}
    for name, factor in row.spec.factors.items():
        column, planned = row.column_of(name), run.settings[name]
        if column not in row.cells:
            continue
        stated[name] = row.setting(name, column, planned)
        if not factor.categorical:
            _refuse_typo(row, column, factor, float(stated[name]), float(planned))
        written_over = row.setting(name, name, planned) if name in row.cells else planned
        if written_over not in (planned, stated[name]):
            row.refuse(
                column, f"it says {stated[name]}, but {name!r} was changed to {written_over}; keep one"
            )
    return stated | row.fixed_settings()


def departures(stated: Mapping[str, Level], planned: Mapping[str, Level]) -> dict[str, Level]:
    return {name: value for name, value in stated.items() if value != planned[name]}


def other_amounts(row: Row, planned: Mapping[str, Level], stated: Mapping[str, Level]) -> list[str]:
    """A line on each amount of a stock that was written over, while its setting was left as it was."""
    bench, lines = row.spec.bench, []
    for name, column in bench.amount_columns.items():
        written = row.cells.get(column)
        if name not in bench.stocks or not isinstance(written, int | float) or not bench.amount:
            continue
        setting = written * bench.stocks[name] / bench.amount
        known = (float(each[name]) for each in (planned, stated) if name in each)
        if not any(math.isclose(setting, each, rel_tol=AMOUNT_TOLERANCE) for each in known):
            lines.append(
                f"{row.where} has {written:g} under {column!r}, which would make {name} {setting:.4g}; "
                f"if so much went in, correct {name}."
            )
    return lines


def far_apart(factor: Factor, first: Level, second: Level) -> bool:
    """Whether these are two settings, rather than one that was slightly missed."""
    if factor.categorical:
        return first != second
    return abs(share_of_range(factor, first) - share_of_range(factor, second)) > NEARBY


def share_of_range(factor: Factor, value: Level) -> float:
    low, high = factor.bounds
    if factor.scale == "log":
        return math.log(float(value) / low) / math.log(high / low)
    return (float(value) - low) / (high - low)


def refuse_two_settings(row: Row, stated: Mapping[str, Level], others: Mapping[str, Level]) -> None:
    """A run's readings share its settings. `others` are those that its other rows gave."""
    for name, factor in row.spec.factors.items():
        if name in stated and name in others and far_apart(factor, stated[name], others[name]):
            row.refuse(
                row.column_of(name),
                f"another reading of this run has {others[name]}, not {stated[name]}; "
                "a run has one setting, so give it on each of its rows",
            )


def refuse_wrong_total(row: Row, settings: Mapping[str, Level]) -> None:
    """A mixture's parts have to add up, unless the row owns to a mishap."""
    if row.mishap() or row.status() not in (None, "ok"):
        return
    for constraint in equalities(row.spec.constraints):
        wanted, weights = constraint.equals, constraint.terms
        if not wanted or len(weights) < 2 or min(weights.values()) <= 0:
            continue
        total = sum(weight * float(settings[name]) for name, weight in weights.items())
        if abs(total - wanted) > TOTAL_TOLERANCE * abs(wanted):
            raise LabtrioError(
                f"{row.where}: the parts add up to {total:g}, where the campaign has {constraint}; "
                "correct them, or mark the row as a mishap"
            )


def _refuse_typo(row: Row, column: str, factor: Factor, value: float, planned: float) -> None:
    low, high = factor.bounds
    if abs(value - planned) > max(2 * (high - low), 0.5 * abs(planned)):
        row.refuse(
            column,
            f"{value:g} is far from the planned {planned:g} and the range {low:g} to {high:g}; is it a typo?",
        )
