"""Designs whose point is their arrangement: Latin squares, crossovers, strip plots and incomplete blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, prod

import numpy as np

from labtrio.domain.designs import arrangements, catalogue
from labtrio.domain.designs.region import axis
from labtrio.schema.errors import LabtrioError
from labtrio.schema.spec import MAX_RUNS
from labtrio.schema.words import counted, listed
from labtrio.skills.design.problem import ERROR_DF, Problem
from labtrio.stats.matrix import Array, Codes

_MOST_TREATMENTS = 64
_MOST_INCOMPLETE_RUNS = 600  # the search weighs every two of them
_MOST_REPLICATES = 8  # of each treatment, that balance alone is worth


@dataclass(frozen=True)
class Arranged:
    """Points in run order. `structure` has the sheet's further columns, with labels from 0."""

    points: Array
    structure: dict[str, Codes]
    why: str


def latin_square(problem: Problem) -> Arranged:
    """Further squares add rows and share the columns."""
    treatments = _treatments(problem, problem.space.names)
    count = len(treatments)
    squares = _copies(problem, count**2, ceil((ERROR_DF + 2 * (count - 1)) / (count * (count - 1))))
    grid = np.vstack([arrangements.latin_square(count, problem.rng) for _ in range(squares)])
    rows, columns = np.indices(grid.shape).reshape(2, -1)
    why = f"{counted(squares, 'Latin square')} of {count} treatments, balanced over rows and columns"
    return Arranged(treatments[grid.ravel()], {"row": rows, "column": columns}, why)


def crossover(problem: Problem) -> Arranged:
    treatments = _treatments(problem, problem.space.names)
    count = len(treatments)
    sequences = problem.rng.permutation(count)[arrangements.williams_sequences(count)]
    copies = _copies(problem, sequences.size, ceil((ERROR_DF / (count - 1) + 2) / len(sequences)))
    by_period = problem.rng.permutation(np.tile(sequences, (copies, 1))).T
    periods, subjects = np.indices(by_period.shape).reshape(2, -1)
    why = (
        f"a crossover of {by_period.shape[1]} subjects in {count} periods, "
        "in which each treatment follows each other equally often"
    )
    return Arranged(treatments[by_period.ravel()], {"subject": subjects, "period": periods}, why)


def strip_plot(problem: Problem) -> Arranged:
    """The hard-to-change factors go on the rows; if all or none are marked so, the first factor does.

    Whole strips are treated at once, so the run order, which is random in each block, is that of reading.
    """
    names, hard, rng = problem.space.names, problem.request.hard, problem.rng
    along = hard if 0 < len(hard) < len(names) else names[:1]
    across = [name for name in names if name not in along]
    if not across:
        raise LabtrioError("strategy 'strip-plot' needs a factor for the rows and another for the columns")
    on_rows, on_columns = _treatments(problem, along), _treatments(problem, across)
    height, width = len(on_rows), len(on_columns)
    count = _copies(problem, height * width, 1 + ceil(ERROR_DF / (min(height, width) - 1)), are_blocks=True)
    if count < 2:
        raise LabtrioError("a strip plot needs two blocks or more, or no effect can be tested")
    points = np.vstack(
        [_crossed(rng.permutation(on_rows), rng.permutation(on_columns)) for _ in range(count)]
    )
    places = np.indices((count, height, width)).reshape(3, -1)
    order = np.lexsort((rng.random(len(points)), places[0]))
    blocks, rows, columns = places[:, order]
    structure = {
        "block": blocks,
        "row_strip": blocks * height + rows,
        "column_strip": blocks * width + columns,
    }
    why = f"a strip plot in {count} blocks, with {listed(along)} on rows and {listed(across)} on columns"
    return Arranged(points[order], structure, why)


def incomplete_blocks(problem: Problem) -> Arranged:
    treatments, size = _treatments(problem, problem.space.names), problem.request.block_size
    count = len(treatments)
    if not size or size >= count:
        raise LabtrioError(f"strategy 'incomplete-blocks' needs a block_size below the {count} treatments")
    blocks = _block_count(problem, count, size)
    plan = problem.rng.permuted(arrangements.incomplete_blocks(count, size, blocks, problem.rng), axis=1)
    plan = problem.rng.permutation(plan)
    incidence = np.eye(count)[plan].sum(axis=1)
    meetings = (incidence.T @ incidence)[np.triu_indices(count, 1)].astype(int)
    times = (
        f"{meetings.min()} to {meetings.max()} blocks" if np.ptp(meetings) else counted(meetings[0], "block")
    )
    why = f"{count} treatments in {blocks} blocks of {size}, where every two share {times}"
    return Arranged(treatments[plan.ravel()], {"block": np.arange(blocks).repeat(size)}, why)


ARRANGED: dict[str, Callable[[Problem], Arranged]] = {
    "latin-square": latin_square,
    "crossover": crossover,
    "strip-plot": strip_plot,
    "incomplete-blocks": incomplete_blocks,
}


def _treatments(problem: Problem, names: list[str]) -> Array:
    """Every combination of these factors, as points with the others at 0."""
    space, steps = problem.space, 3 if problem.model_name == "quadratic" else 2
    columns = [space.names.index(name) for name in names]
    axes = [axis(space, column, steps) for column in columns]
    if (count := prod(map(len, axes))) > _MOST_TREATMENTS:
        raise LabtrioError(
            f"{listed(names)} make {count:,} treatments, and the limit here is {_MOST_TREATMENTS}"
        )
    points = np.zeros((count, len(space.names)))
    for column, settings, codes in zip(
        columns, axes, catalogue.factorial(list(map(len, axes))).T, strict=True
    ):
        points[:, column] = settings[codes]
    return points


def _crossed(on_rows: Array, on_columns: Array) -> Array:
    return np.asarray((on_rows[:, None] + on_columns).reshape(-1, on_rows.shape[1]))


def _copies(problem: Problem, size: int, usual: int, are_blocks: bool = False) -> int:
    """How often an arrangement of this size is run: as asked, or else often enough to leave an error."""
    request = problem.request
    if request.blocks > 1 and not are_blocks:
        raise LabtrioError(
            f"strategy {request.strategy!r} has blocks of its own; give replicates, not blocks"
        )
    stated = request.replicates or (request.blocks if request.blocks > 1 else None)
    copies = stated or (max(round(request.runs / size), 1) if request.runs else usual)
    if request.runs not in (None, copies * size):
        raise LabtrioError(
            f"this design comes in sets of {size} runs; ask for {copies * size}, not {request.runs}"
        )
    if copies * size > MAX_RUNS:
        raise LabtrioError(f"{copies * size:,} runs pass the limit of {MAX_RUNS:,}")
    return copies


def _block_count(problem: Problem, treatments: int, size: int) -> int:
    """As asked; or else enough for balance, where that takes few replicates."""
    request = problem.request
    fewest = ceil((treatments - 1) / (size - 1))  # to link every treatment with every other
    balanced = arrangements.fewest_balanced_blocks(treatments, size)
    usual = balanced * ceil((ERROR_DF + treatments - 1) / (balanced * (size - 1)))
    if usual * size > min(_MOST_REPLICATES * treatments, _MOST_INCOMPLETE_RUNS):
        usual = ceil(3 * treatments / size)
    if request.replicates:
        usual = ceil(request.replicates * treatments / size)
    blocks = request.blocks if request.blocks > 1 else ceil(request.runs / size) if request.runs else usual
    if request.runs not in (None, blocks * size):
        raise LabtrioError(f"{blocks} blocks of {size} are {blocks * size} runs, not {request.runs}")
    most = _MOST_INCOMPLETE_RUNS // size
    if not fewest <= blocks <= most:
        raise LabtrioError(
            f"{treatments} treatments in blocks of {size} take {fewest} to {most} blocks, not {blocks}"
        )
    return blocks
