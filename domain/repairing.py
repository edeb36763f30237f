"""Moves points to feasible ones: onto a list, out of forbidden combinations, and onto linear limits."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from labtrio.domain.settable import SIGNIFICANT_DIGITS, settable
from labtrio.schema.constraints import Constraint
from labtrio.stats.matrix import Array

if TYPE_CHECKING:
    from labtrio.domain.space import Space

REPAIR_ATTEMPTS = 24
SHORTEST_ATTEMPTS = 4  # later ones move a factor at random, as the shortest move can round back or go round
EXACT_ATTEMPTS = 6  # later ones overshoot an inequality, by `OVERSHOOT` more each time
OVERSHOOT = 1.3
GRID_POINTS = 33  # tried across a range, for a constraint that names no thresholds


def repaired(
    space: "Space", points: Array, rng: np.random.Generator, fixed: Sequence[int], nearby: bool
) -> Array:
    values = space.snapped_values(space.values(points))
    if listed := space.listed_columns:
        pinned = [listed.index(column) for column in fixed if column in listed]
        values[:, listed] = space.values(_onto_the_list(space, points, pinned))[:, listed]
        fixed = [*fixed, *listed]
    mobility = (space.high - space.low) ** 2
    mobility[list(fixed)] = 0
    for attempt in range(REPAIR_ATTEMPTS):
        bad = np.flatnonzero(space.breaks(values))
        if not len(bad) or len(set(fixed)) == len(space.names):
            break
        shortest = nearby and attempt < SHORTEST_ATTEMPTS
        for constraint in space.nonlinear:
            values[bad] = _mended(space, values[bad], constraint, fixed, shortest, rng)
        for row in range(len(space.linear)):
            values[bad] = _projected(space, values[bad], row, mobility, attempt, rng)
    return space.points(values)


def _onto_the_list(space: "Space", points: Array, pinned: Sequence[int]) -> Array:
    """Where no candidate has a point's `pinned` settings, the point stays, and so is infeasible."""
    listed, moved = space.listed_columns, points.copy()
    if len(space.listing.points) and len(points):
        nearest = space.listing.nearest(points[:, listed], pinned)
        keeps_them = np.isclose(nearest, points[:, listed], atol=1e-9)[:, pinned].all(axis=1, keepdims=True)
        moved[:, listed] = np.where(keeps_them, nearest, points[:, listed])
    return moved


def _mended(
    space: "Space",
    values: Array,
    constraint: Constraint,
    fixed: Sequence[int],
    shortest: bool,
    rng: np.random.Generator,
) -> Array:
    """Change one factor at a time, always so as to leave the least excess (min-conflicts search)."""
    free = [column for column in map(space.names.index, constraint.names) if column not in fixed]
    moves = [(column, setting) for column in free for setting in _ways_out(space, constraint, column)]
    columns = np.array([column for column, _ in moves], dtype=np.intp)
    settings = np.array([setting for _, setting in moves])
    for _ in free:
        excess = constraint.excess(space.columns_for(constraint, values))
        bad = np.flatnonzero(excess)
        if not len(bad):
            break
        left = _excess_after(space, constraint, values[bad], moves)
        lengths = np.abs(settings - values[bad][:, columns]) / (space.high - space.low)[columns]
        lengths = np.where(space.categorical[columns], 1.0, lengths.round(9)) * shortest
        best = np.lexsort((rng.random(left.shape), lengths, left))[:, 0]
        helps = left.min(axis=1) < excess[bad]
        values[bad[helps], columns[best[helps]]] = settings[best[helps]]
    return values


def _excess_after(
    space: "Space", constraint: Constraint, values: Array, moves: list[tuple[int, float]]
) -> Array:
    """A column for each move: the constraint's excess once that factor has that setting."""
    runs, excesses = space.columns_for(constraint, values), []
    for column, setting in moves:
        cells = space.cells(column, np.full(len(values), setting))
        excesses.append(constraint.excess(runs | {space.names[column]: cells}))
    return np.column_stack(excesses)


def _ways_out(space: "Space", constraint: Constraint, column: int) -> list[float]:
    """The settings of one factor that are worth trying: its levels, or those around each threshold."""
    name = space.names[column]
    factor = space.factors[name]
    if factor.categorical:
        return list(range(space.categories[column]))
    if factor.levels:
        return [float(level) for level in factor.levels]
    if thresholds := np.array(constraint.thresholds(name)).tolist():
        steps = factor.stepped().step or np.abs(thresholds) * 10.0 ** (1 - SIGNIFICANT_DIGITS)
        wanted = thresholds + steps * np.array([[-1], [0], [1]])
    else:
        wanted = (np.geomspace if space.is_log[column] else np.linspace)(*factor.bounds, GRID_POINTS)
    return list(np.unique(settable(factor, np.clip(wanted, *factor.bounds), exact=False)))


def _has_room(space: "Space", values: Array, downwards: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which values can move down, or else up, within their ranges and break no nonlinear constraint."""
    ends = np.asarray(np.where(downwards, space.low, space.high))
    room = np.where(downwards, values > space.low, values < space.high)
    for constraint in (each for each in space.nonlinear if each is not space.listed):
        runs = space.columns_for(constraint, values)
        excess = constraint.excess(runs)
        for name in constraint.names:
            if not space.categorical[column := space.names.index(name)]:
                room[:, column] &= constraint.excess(runs | {name: ends[:, column]}) <= excess
    return np.asarray(room)


def _projected(
    space: "Space", values: Array, row: int, mobility: Array, attempt: int, rng: np.random.Generator
) -> Array:
    """Move values onto one linear constraint, by the shortest way that their ranges leave open."""
    weights = space.weights[row]
    excess = space.linear_excess(values)[:, [row]]
    has_room = _has_room(space, values, downwards=excess * weights > 0)
    direction = weights * mobility * has_room
    if attempt >= SHORTEST_ATTEMPTS:
        draw = rng.random(direction.shape) * (direction != 0)
        direction = direction * (draw == draw.max(axis=1, keepdims=True))
    is_equality = space.lower[row] == space.upper[row]
    stretch = 1.0 if is_equality else OVERSHOOT ** max(attempt - EXACT_ATTEMPTS, 0)
    change_in_sum = np.maximum(direction @ weights, 1e-300)[:, None]
    return space.snapped_values(values - stretch * excess * direction / change_in_sum)
