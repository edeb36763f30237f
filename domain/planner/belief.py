"""What the runs say about one response: the three links' surfaces, weighed by their evidence."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labtrio.domain.planner.fitting import Data, Fit
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.surface import Surface, View, draws
from labtrio.domain.space import Space
from labtrio.schema.base import Interval
from labtrio.schema.observations import Observation, recorded_nuisance
from labtrio.stats.matrix import Array

MOST_NUISANCES = 6
MOST_RANGES = 2  # the largest SD under a curved link, in ranges of the readings
WIDENING = 1.2
"""Intervals are this much wider than the model's own, for what it gets wrong about a process's shape."""


def interval(value: float, sd: float) -> Interval:
    """To about a millionth of its width, wherever its zero lies."""
    places = 6 - math.floor(math.log10(max(sd, 1e-300)))
    value, low, high = (round(float(value + side * 1.96 * sd), places) for side in (0, -1, 1))
    return Interval(value=value, low=low, high=high)


class Belief:
    """`sign` is +1 for a response to maximise and -1 to minimise; inside, higher is always better."""

    def __init__(
        self,
        space: Space,
        runs: Sequence[Observation],
        readings: Sequence[float],
        sign: int = 1,
        hill: bool = False,
        noise_sd: float | None = None,
        bends: Sequence[int] = (0, 1, -1),
    ) -> None:
        self.space, self.sign = space, sign
        self.data = _data(space, runs, sign * np.array(readings, dtype=float))
        fits = [Fit(self.data, bend, hill, noise_sd) for bend in bends]
        evidence = np.array([fit.evidence for fit in fits])
        shares = np.exp(0.7 * (evidence - evidence.max()))  # tempered, since each evidence is approximate
        self.fits = [fit for fit, share in zip(fits, shares, strict=True) if share > 0.05]
        self.shares = shares[shares > 0.05] / shares[shares > 0.05].sum()
        self.surfaces = [fit.whole() for fit in self.fits]
        self.main: Surface = self.surfaces[int(self.shares.argmax())]
        self.scale = self.main.scale
        self.noise_sd, self.block_sd = self.scale * np.sqrt(self.main.variances[:2])

    def mean(self, at: Features) -> Array:
        means = [View(surface, at).mean for surface in self.surfaces]
        mean: Array = self.sign * (self.shares @ np.array(means))
        return mean

    def joint(self, at: Features, rng: np.random.Generator) -> tuple[Array, Array]:
        """The mean response over days at these points, and its covariance.

        Doubt about the link and about the variances is counted, and nothing is conditioned on which point
        came out best, so an interval holds at a setting picked for being the best.
        """
        centre = self.mean(at)
        covariance = np.zeros((len(centre), len(centre)))
        for fit, share in zip(self.fits, self.shares, strict=True):
            variants = fit.variants(3, rng)
            for surface in variants:
                view = View(surface, at)
                off = self.sign * view.mean - centre
                part = view.response_covariance() + np.outer(off, off)
                # Far from the runs an exponential runs away, and one draw would swamp the rest.
                if surface.bend:
                    reach = MOST_RANGES * (np.ptp(self.data.readings) or self.scale)
                    tamed = np.minimum(reach / np.sqrt(np.maximum(part.diagonal(), 1e-300)), 1)
                    part *= np.outer(tamed, tamed)
                covariance += share / len(variants) * part
        return centre, WIDENING**2 * covariance

    def sample(self, at: Features, count: int, rng: np.random.Generator) -> Array:
        return draws(*self.joint(at, rng), count, rng)


def _data(space: Space, runs: Sequence[Observation], readings: Array) -> Data:
    blocks = np.unique([each.block for each in runs], return_inverse=True)[1]
    along = np.zeros(len(runs))
    for block in range(blocks.max() + 1):
        members = np.flatnonzero(blocks == block)
        along[members] = (np.arange(len(members)) - (len(members) - 1) / 2) / max(len(members) - 1, 1)
    groups, covariates = [], []
    data = Data(space, space.encode([each.settings for each in runs]), readings, blocks, along)
    own = np.flatnonzero([each.run >= 0 for each in runs])
    for cells in list(recorded_nuisance(runs).values())[:MOST_NUISANCES]:
        levels, codes = np.unique(cells, return_inverse=True)
        labels = levels.dtype.kind != "f" and len(levels) <= 0.6 * len(runs)
        usual = codes == np.bincount(codes).argmax()
        values = (usual if levels.dtype.kind == "U" else levels[codes]).astype(float)
        if _follows_settings(replace(data, readings=values).take(own)):
            continue
        if labels:
            groups.append(codes)
        else:
            covariates.append((values - values.mean()) / values.std())
    return replace(data, groups=tuple(groups), covariates=tuple(covariates))


def _follows_settings(column: Data) -> bool:
    """In randomised runs only an outcome follows the settings, and adjusting for it hides their effect."""
    pairs = set(zip(column.blocks, column.readings, strict=True))
    if len(column.readings) < 6 or len(pairs) == len(set(column.blocks)):
        return False
    return bool(Fit(column, bend=0, hill=False).noise_share < 0.25)
