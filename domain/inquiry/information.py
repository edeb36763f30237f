"""What further runs would tell about open hypotheses: Bayesian A-optimal design for their contrasts.

Runs inform the contrasts through a few target settings, as inducing points do in a sparse Gaussian process
(Snelson and Ghahramani 2006). That is exact for an additive model, and cautious for any other.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.domain.inquiry.comparison import held_settings, is_curve
from labtrio.domain.inquiry.model import Model
from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.hypotheses import Hypothesis
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array

MOST_LEVELS = 8  # of a category that is tested as a whole, in one batch
RANK_TOLERANCE = 1e-8


def compared_points(
    space: Space, claim: Hypothesis, at: Mapping[str, Level], with_middle: bool = True
) -> Array:
    """The few settings that test a claim head on, as near to them as the constraints allow."""
    name, factor = claim.factor, space.factors[claim.factor]
    column = space.names.index(name)
    ends = claim.between if claim.between and not claim.turns else factor.ends
    if claim.shape == "none" and factor.categorical and not claim.between:
        ends = (factor.levels or ())[:MOST_LEVELS]  # type: ignore[assignment]
    others = [{claim.other: end} for end in space.factors[claim.other].ends] if claim.other else [{}]
    held = held_settings(space, claim, at)
    points = space.encode([held | other | {name: end} for other in others for end in ends])
    if with_middle and is_curve(space, name) and not claim.other:
        points = np.vstack([points, points.mean(axis=0)])
    rng = stream(0, "compared")
    fixed = [column, *(space.names.index(each) for each in (*claim.varied[1:], *claim.held))]
    points = space.repair(points, rng, fixed)
    return space.repair(points, rng)


class Information:
    """Follows the doubt about each claim while one batch is picked from some `candidates`."""

    def __init__(
        self, model: Model, claims: Sequence[Hypothesis], at: Mapping[str, Level], candidates: Array
    ) -> None:
        space = model.space
        compared = [compared_points(space, claim, at) for claim in claims]
        # The other factors' own contrasts have to be learnt too, if runs that move them are to count.
        centre = {**space.records(compared[0][-1:])[0], **at}
        factors = (Hypothesis(factor=name, shape="none") for name in space.names)
        background = [compared_points(space, each, centre) for each in factors]
        doubt = model.doubt(np.vstack([*compared, *background]), candidates)

        # Independent standard normal unknowns: those behind the targets, and last the new batch's offset.
        variances, axes = np.linalg.eigh(doubt.among_targets)
        kept = variances > RANK_TOLERANCE * max(variances.max(), 1e-300)
        targets = axes[:, kept] * np.sqrt(variances[kept])
        readings = doubt.with_candidates.T @ (axes[:, kept] / np.sqrt(variances[kept]))
        unexplained = np.maximum(doubt.of_candidates - (readings**2).sum(axis=1), 0)
        self._noise = doubt.noise + unexplained
        self._readings = np.column_stack([readings, np.full(len(candidates), np.sqrt(doubt.block))])
        self._covariance = np.eye(self._readings.shape[1])

        starts = np.cumsum([0, *map(len, compared)])
        contrasts = [
            _contrasts(claim, len(points)) @ targets[start : start + len(points)]
            for claim, points, start in zip(claims, compared, starts, strict=False)
        ]
        self._contrasts = np.pad(np.vstack(contrasts), ((0, 0), (0, 1)))
        self._owners = np.eye(len(claims)).repeat([len(each) for each in contrasts], axis=1)
        self._first = np.maximum(self._variances(), 1e-300)

    def _variances(self) -> Array:
        each = ((self._contrasts @ self._covariance) * self._contrasts).sum(axis=1)
        return np.asarray(self._owners @ each)

    def shares_left(self) -> Array:
        """Each claim's SD, as a share of what it was before any pick."""
        return np.asarray(np.sqrt(self._variances() / self._first))

    def gains(self) -> Array:
        """The share of each claim's first SD (a row) that each candidate (a column) would now remove."""
        moved = self._readings @ self._covariance
        reading_variances = (moved * self._readings).sum(axis=1) + self._noise
        removed = self._owners @ (self._contrasts @ moved.T) ** 2 / reading_variances
        after = np.maximum(self._variances()[:, None] - removed, 0) / self._first[:, None]
        return np.asarray(self.shares_left()[:, None] - np.sqrt(after))

    def condition_on(self, pick: int) -> None:
        moved = self._covariance @ self._readings[pick]
        self._covariance -= np.outer(moved, moved) / (moved @ self._readings[pick] + self._noise[pick])


def _contrasts(claim: Hypothesis, points: int) -> Array:
    if claim.other:
        return np.array([[1.0, -1.0, -1.0, 1.0]])
    return np.eye(points) - 1 / points
