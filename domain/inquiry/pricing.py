"""What it would cost to settle a hypothesis, in runs made at the settings that it compares."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping

import numpy as np

from labtrio.domain.inquiry.information import Information, compared_points
from labtrio.domain.inquiry.model import Model
from labtrio.schema.base import Level
from labtrio.schema.hypotheses import Hypothesis
from labtrio.stats.matrix import Array

POWER_Z = 2.8  # 1.96 + 0.84: a two-sided test at 5%, with a power of 80%
SHARES = (0.9, 0.8, 0.7, 0.6, 0.45, 0.3, 0.15)  # of today's doubt, at which a verdict is tried
ALLOWANCE = 0.85  # more runs also move the estimate, so the doubt has to shrink by this much more
DRAWS_TO_PRICE = 400
REPEATS = np.geomspace(0.01, 10_000, 120)  # of each compared setting


def share_needed(draws: Array, settles: Callable[[Array], bool]) -> float:
    """The share of their spread at which the draws, closing in on their mean, would give a verdict."""
    mean = draws.mean(axis=1, keepdims=True)
    deviations = draws[:, :: len(draws.T) // DRAWS_TO_PRICE] - mean
    first = bisect_left(
        SHARES, True, key=lambda share: settles(mean + share * deviations), hi=len(SHARES) - 1
    )
    return ALLOWANCE * SHARES[first]


def runs_to_shrink(model: Model, claim: Hypothesis, at: Mapping[str, Level], share: float) -> float:
    """Count the runs at the compared settings that would leave this share of the claim's SD."""
    points = compared_points(model.space, claim, at)
    doubt = model.doubt(points, points[:1])
    signs = np.array([1.0, -1.0, -1.0, 1.0])
    projection = np.outer(signs, signs) / 4 if claim.other else np.eye(len(points)) - 1 / len(points)
    variances = np.maximum(np.linalg.eigvalsh(projection @ doubt.among_targets @ projection), 1e-300)
    left = (variances / (1 + REPEATS[:, None] * variances / doubt.noise)).sum(axis=1) / variances.sum()
    return len(points) * float(np.interp(-(share**2), -left, REPEATS, left=0.0))


def worth_of_plan(model: Model, claim: Hypothesis, at: Mapping[str, Level], planned: Array) -> float:
    """Count the runs at the compared settings that would tell as much as the `planned` ones."""
    information = Information(model, [claim], at, planned)
    for pick in range(len(planned)):
        information.condition_on(pick)
    return runs_to_shrink(model, claim, at, float(information.shares_left()[0]))


def runs_from_scratch(claim: Hypothesis, smallest_effect: float, noise_sd: float) -> int:
    """The textbook sample size for two equal groups, or for the four cells of an interaction."""
    cells = 4 if claim.other else 2
    return math.ceil((cells * POWER_Z * noise_sd / smallest_effect) ** 2)
