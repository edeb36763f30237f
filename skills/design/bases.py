"""The classical designs that suit some factors, before replicates, centre points and blocks."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from labtrio.domain.designs import arrays, catalogue, surfaces
from labtrio.domain.designs.aberration import strength
from labtrio.domain.designs.fractions import fraction
from labtrio.domain.designs.region import axis
from labtrio.domain.space import Space
from labtrio.schema.errors import LabtrioError
from labtrio.schema.spec import MAX_RUNS
from labtrio.skills.design.request import Input
from labtrio.stats.matrix import Array, Codes

MOST_STEPS = 10
"""A range with more settings than this has a step for precision's sake, not as a list of levels."""

SURFACES = ("central-composite", "box-behnken")
COMPLETE = 99
"""The resolution by which a design with nothing aliased is ranked."""


@dataclass(frozen=True)
class Base:
    strategy: str
    title: str
    points: Array
    resolution: int = COMPLETE


def bases(strategy: str, request: Input, space: Space, sizes: Container[int]) -> Iterator[Base]:
    """Designs with a run count in `sizes`, smallest first. Raises if the factors rule it out."""
    count = 3 if request.model == "quadratic" else 2
    axes = [axis(space, column, count) for column in range(len(space.names))]
    if strategy == "full":
        yield from _full(_stepped(space, axes, request) if request.strategy == "full" else axes, sizes)
    elif strategy == "orthogonal":
        thirds = [axis(space, column, 3) for column in range(len(axes))]
        if request.strategy == "orthogonal" and request.runs and request.runs in sizes:
            yield from _arrays(thirds, [request.runs], search=False)  # such as L9 for four ranges
        yield from _arrays(axes, sizes, search=request.strategy == "orthogonal")
    elif strategy in SURFACES:
        yield from _surface(strategy, space, request.rotatable, sizes)
    else:
        for name, settings in zip(space.names, axes, strict=True):
            if len(settings) != 2:
                raise LabtrioError(
                    f"strategy {strategy!r} uses two levels, but {name} needs {len(settings)}; "
                    "use 'orthogonal', 'central-composite' or 'd-optimal'"
                )
        yield from _fractions(axes, sizes) if strategy == "fractional" else _plackett_burman(axes, sizes)


def _placed(codes: Codes, axes: list[Array]) -> Array:
    return np.column_stack([settings[column] for settings, column in zip(axes, codes.T, strict=True)])


def _stepped(space: Space, axes: list[Array], request: Input) -> list[Array]:
    """Every step of the ranges that have only a few, unless `runs` leaves no room for them."""
    every = [
        axis(space, column, 4 * MOST_STEPS) if gap and 1 / gap < MOST_STEPS - 1e-9 else axes[column]
        for column, gap in enumerate(space.spacing)
    ]
    needed = prod(map(len, every)) * (request.replicates or 1) + (request.center_points or 0)
    return every if needed <= (request.runs or needed) else axes


def _full(axes: list[Array], sizes: Container[int]) -> Iterator[Base]:
    levels = [len(settings) for settings in axes]
    if prod(levels) > MAX_RUNS:
        raise LabtrioError(
            f"this full factorial has {prod(levels):,} runs, and the limit is {MAX_RUNS:,}; "
            "use 'fractional', 'orthogonal' or 'd-optimal'"
        )
    if prod(levels) in sizes:
        title = f"the full factorial of {prod(levels)} combinations"
        yield Base("full", title, _placed(catalogue.factorial(levels), axes))


def _fractions(axes: list[Array], sizes: Container[int]) -> Iterator[Base]:
    factors = len(axes)
    for base in range(factors.bit_length(), factors + 1):
        if 2**base not in sizes:
            continue
        if base == factors:
            yield from _full(axes, sizes)
        else:
            codes = fraction(factors, base)
            title = (
                f"a 2^({factors}-{factors - base}) fraction of resolution {(depth := strength(codes) + 1)}"
            )
            yield Base("fractional", title, _placed(codes, axes), depth)


def _plackett_burman(axes: list[Array], sizes: Container[int]) -> Iterator[Base]:
    for runs in range(len(axes) // 4 * 4 + 4, arrays.MOST_RUNS + 1, 4):
        if runs in sizes and (codes := arrays.plackett_burman(len(axes), runs)) is not None:
            title = f"a Plackett-Burman design of {runs} runs"
            yield Base("plackett-burman", title, _placed(codes, axes), strength(codes) + 1)


def _arrays(axes: list[Array], sizes: Container[int], search: bool) -> Iterator[Base]:
    levels = [len(settings) for settings in axes]
    for runs in arrays.sizes(levels):
        if runs in sizes and (codes := arrays.orthogonal_array(levels, runs, search)) is not None:
            title = f"an orthogonal array of {runs} runs"
            yield Base("orthogonal", title, _placed(codes, axes), strength(codes) + 1)
    if prod(levels) in sizes:
        yield from _full(axes, sizes)


def has_middle(space: Space) -> np.ndarray:
    """Which factors can be set between their ends."""
    return np.asarray(~space.categorical & (space.spacing <= 0.5 + 1e-9))


def _surface(strategy: str, space: Space, rotatable: bool, sizes: Container[int]) -> Iterator[Base]:
    """The design in the numeric factors, run at every combination of the others."""
    curved = has_middle(space)
    count, fewest = int(curved.sum()), 3 if strategy == "box-behnken" else 1
    if not fewest <= count <= 15:
        raise LabtrioError(
            f"strategy {strategy!r} needs {fewest} to 15 numeric factors with three or more settings, "
            f"not {count}; use 'd-optimal' with model 'quadratic'"
        )
    if strategy == "box-behnken":
        coded, title = surfaces.box_behnken(count), "a Box-Behnken design"
    else:
        coded = surfaces.central_composite(count, rotatable)
        title = f"a {'rotatable' if rotatable else 'face-centred'} central composite design"
    others = [axis(space, int(column), 2) for column in np.flatnonzero(~curved)]
    if len(coded) * prod(map(len, others)) not in sizes:
        return
    points = np.zeros((len(coded) * prod(map(len, others)), len(space.names)))
    points[:, curved] = np.resize(coded / 2 + 0.5, (len(points), count))
    if others:
        points[:, ~curved] = _placed(catalogue.factorial(list(map(len, others))), others).repeat(
            len(coded), 0
        )
        title += " at each combination of the other factors"
    yield Base(strategy, title, space.snap(points))
