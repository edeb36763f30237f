"""Refusing a bad sheet or submission, before it costs anything."""

import math
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from labtrio.experiments.arena.claims import Claim
from labtrio.schema.base import Level, validated
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.factors import Factor
from labtrio.schema.words import counted, first_few
from labtrio.simulators.worlds import World

Row = dict[str, Any]

# Columns that designs come with. They set nothing: a sheet is one batch, and its order is the run order.
BOOKKEEPING = ("block", "batch", "day", "order", "replicate", "whole_plot", "note")
MAX_CLAIMS = 10_000
_ROUNDING = 1e-9  # of a range: a setting this far outside it is taken to be at its end


def checked_sheet(rows: list[Row], world: World, done: int) -> list[Row]:
    """Rows with `run`, the factors and any `position`, in that order."""
    spec = world.spec
    if not rows:
        raise LabtrioError("the sheet has no runs")
    if len(rows) > spec.budget - done:
        left = f"only {spec.budget - done} of the budget of {spec.budget} are left"
        raise LabtrioError(f"the sheet has {counted(len(rows), 'run')}, and {left}")
    if len(rows) > spec.batch:
        raise LabtrioError(f"the sheet has {len(rows)} runs, and a batch holds at most {spec.batch}")
    placed = ["position"] if world.positions else []
    _check_names("the sheet", rows[0], world, ["run", *placed, *BOOKKEEPING])
    checked = []
    for number, row in enumerate(rows, 1):
        try:
            checked.append(
                {"run": row.get("run", done + number)} | _settings(row, world) | _place(row, world)
            )
        except LabtrioError as error:
            raise LabtrioError(f"row {number} of the sheet: {error}") from None
    for column in ("run", *placed):
        cells = [row[column] for row in checked if column in row]
        if not all(map(_is_label, cells)) or len(set(cells)) < len(cells):
            raise LabtrioError(f"each row needs a {column} of its own; or leave that column out")
    return checked


def _is_label(cell: Any) -> bool:
    return isinstance(cell, str) or math.isfinite(_number(cell))


def checked_settings(settings: Any, world: World) -> dict[str, Level]:
    if not isinstance(settings, Mapping):
        raise LabtrioError(f"settings should give a value for each factor, not {reprlib.repr(settings)}")
    # The best row of the results may be handed in as it is.
    of_results = ["reading", "status", "lot", "position", *world.spec.responses]
    _check_names("settings", settings, world, ["run", *BOOKKEEPING, *of_results])
    try:
        return _settings(settings, world)
    except LabtrioError as error:
        raise LabtrioError(f"settings: {error}") from None


def checked_claims(claims: Any, world: World) -> list[Claim]:
    if not isinstance(claims, list) or len(claims) > MAX_CLAIMS:
        example = {"factor": world.space.names[0], "shape": "rises"}
        raise LabtrioError(f"claims should be a list of at most {MAX_CLAIMS:,}, such as [{example}]")
    checked = []
    for number, claim in enumerate(claims, 1):
        try:
            checked.append(_claim(validated(Claim, claim), world))
        except LabtrioError as error:
            raise LabtrioError(f"claim {number}: {error}") from None
    return checked


def _claim(claim: Claim, world: World) -> Claim:
    factors = world.spec.factors
    if claim.response not in (None, world.spec.primary):
        raise LabtrioError(f"only claims about {world.spec.primary} are scored, not about {claim.response!r}")
    for name in (claim.factor, claim.other, *claim.held):
        if name is not None and name not in factors:
            raise LabtrioError(unknown("factor", name, factors))
    ends = tuple(_setting(claim.factor, factors[claim.factor], end) for end in claim.between or ())
    held = {name: _setting(name, factors[name], value) for name, value in claim.held.items()}
    return claim.but(between=ends or None, held=held)


def _check_names(what: str, given: Iterable[str], world: World, allowed: list[str]) -> None:
    factors = world.spec.factors
    for name in given:
        if name not in factors and name not in allowed:
            raise LabtrioError(f"{what}: there is {unknown('factor', name, factors)}")
    if missing := [name for name in factors if name not in given]:
        raise LabtrioError(f"{what} should set every factor, and lacks {first_few(missing, 12)}")


def _settings(row: Mapping[str, Any], world: World) -> dict[str, Level]:
    space = world.space
    settings = {name: _setting(name, factor, row[name]) for name, factor in space.factors.items()}
    if space.constraints and not space.allows(settings):
        raise LabtrioError(f"it should meet {' and '.join(map(str, space.constraints))}")
    return settings


def _setting(name: str, factor: Factor, value: Any) -> Level:
    """A range takes any value within it, whatever its step."""
    if factor.levels:
        for level in factor.levels:
            if str(level) == str(value).strip() or level == _number(value):
                return level
        raise LabtrioError(f"{name}: {unknown('level', value, factor.levels)}")
    low, high = factor.bounds
    number, slack = _number(value), _ROUNDING * (high - low)
    if not low - slack <= number <= high + slack:
        given = "is empty, and" if value is None else f"= {reprlib.repr(value)}"
        raise LabtrioError(f"{name} {given} should be a number from {low:g} to {high:g}")
    return min(max(number, low), high)


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _place(row: Row, world: World) -> Row:
    if "position" not in row or not world.positions:
        return {}
    if row["position"] not in world.positions:
        raise LabtrioError(f"position = {row['position']!r} should be one of {', '.join(world.positions)}")
    return {"position": row["position"]}
