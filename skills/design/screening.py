"""Definitive screening designs (Jones and Nachtsheim 2011): three levels, in about two runs a factor.

Each run has a mirror image, which keeps the main effects clear of all curves and two-factor interactions.
"""

import numpy as np

from labtrio.domain.designs import catalogue
from labtrio.domain.designs.properties import Runs
from labtrio.domain.designs.region import axis
from labtrio.schema.errors import LabtrioError
from labtrio.skills.design.bases import has_middle
from labtrio.skills.design.problem import Plan, Problem

_SPARE_COLUMNS = 2  # of no factor; they give an error that no curve or interaction inflates
_LEAST_ORDER, _MOST_ORDER = 6, 102  # from 6 on, any three factors carry a full quadratic model


def definitive_screening(problem: Problem) -> Plan:
    request, space = problem.request, problem.space
    curved = has_middle(space)
    if not curved.any() or any(len(axis(space, int(column), 2)) > 2 for column in np.flatnonzero(~curved)):
        raise LabtrioError("strategy 'definitive-screening' takes ranges, and categories of only two levels")
    if request.model != "main" or request.hard or request.replicates or request.center_points is not None:
        raise LabtrioError(
            "strategy 'definitive-screening' takes no model, replicates, center_points or hard-to-change "
            "factors; add runs to strengthen it"
        )
    # Each block has a centre run. A category has no middle, so then it has a mirrored pair of them.
    centres = request.blocks * (1 if curved.all() else 2)
    order = _order(len(curved), centres, request.runs)
    conference = catalogue.conference(order)
    assert conference is not None
    half = np.vstack([conference[:, : len(curved)], np.zeros((request.blocks, len(curved)))])
    half[:, ~curved] += half[:, ~curved] == 0  # as in Jones and Nachtsheim (2013)
    mirrored = slice(order if curved.all() else None)
    blocks = np.append(np.arange(order) % request.blocks, np.arange(request.blocks))
    points = space.snap(np.vstack([half, -half[mirrored]]) / 2 + 0.5)
    if not space.feasible(points).all():
        raise LabtrioError("a definitive screening design breaks the constraints; use strategy 'd-optimal'")
    runs = Runs(points, np.append(blocks, blocks[mirrored]), None, np.zeros(len(points), dtype=bool))
    return Plan(
        runs, "definitive-screening", f"As asked: a definitive screening design of {len(points)} runs."
    )


def _order(factors: int, centres: int, runs: int | None) -> int:
    """Of the conference matrix, which has a column for each factor and perhaps some to spare."""
    orders = [
        order for order in range(max(factors, 4), _MOST_ORDER + 1) if catalogue.conference(order) is not None
    ]
    if not runs:
        return next(order for order in orders if order >= max(factors + _SPARE_COLUMNS, _LEAST_ORDER))
    sizes = {2 * order + centres: order for order in orders}
    if runs not in sizes:
        nearest = sorted(sorted(sizes, key=lambda size: abs(size - runs))[:2])
        raise LabtrioError(
            f"no definitive screening design has {runs} runs here; ask for {nearest[0]} or {nearest[1]}"
        )
    return sizes[runs]
