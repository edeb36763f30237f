"""Bayesian model averaging over the links."""

from functools import cached_property

import numpy as np

from labtrio.domain.planner.data import Data
from labtrio.domain.planner.fitting import Fit
from labtrio.domain.planner.kernel import Features
from labtrio.domain.planner.links import FLOOR, IDENTITY
from labtrio.domain.planner.priors import Assumptions
from labtrio.domain.planner.surface import Posterior, Surface
from labtrio.stats.matrix import Array

FLOOR_CREDIT = 6.0  # making a link linear understates its log evidence, by about this much for a floor
TEMPERING = 0.7  # each evidence is approximate, so their differences count for less
LEAST_WEIGHT = 0.05  # relative to the best link; a lighter one is not worth its time
MOST_RANGES = 2  # the largest SD that a curved link is given, in ranges of the readings


class Ensemble:
    """The fits under each link, weighed by their evidence. It works in the units of `data.readings`."""

    def __init__(self, data: Data, assumptions: Assumptions, bends: tuple[int, ...] = ()) -> None:
        self.data = data
        bends = bends or assumptions.bends
        fits = [Fit(data, bend, assumptions) for bend in bends]
        evidence = np.array([fit.tuned.evidence for fit in fits])
        self.evidence = float(np.logaddexp.reduce(evidence))
        evidence += FLOOR_CREDIT * (np.array(bends) == FLOOR)
        weights = np.exp(TEMPERING * (evidence - evidence.max()))
        kept = np.flatnonzero(weights > LEAST_WEIGHT)
        self.fits = [fits[index] for index in kept]
        self.weights = weights[kept] / weights[kept].sum()

    @cached_property
    def surfaces(self) -> list[Surface]:
        return [fit.surface for fit in self.fits]

    @property
    def likeliest(self) -> Surface:
        return self.surfaces[int(self.weights.argmax())]

    def mean(self, at: Features) -> Array:
        means = [Posterior(surface, at).mean for surface in self.surfaces]
        return np.asarray(self.weights @ np.array(means))

    def mean_and_sd(self, at: Features) -> tuple[Array, Array]:
        """Return the mean, and the likeliest link's SD alone, which is quick enough for a search."""
        posteriors = [Posterior(surface, at) for surface in self.surfaces]
        mean = self.weights @ np.array([each.mean for each in posteriors])
        return mean, posteriors[int(self.weights.argmax())].sd

    def joint(self, at: Features, variances_in_doubt: bool) -> tuple[Array, Array]:
        """Return the mean and its covariance, with the doubt about the link and the variances."""
        mean = self.mean(at)
        covariance = np.zeros((len(mean), len(mean)))
        for fit, weight in zip(self.fits, self.weights, strict=True):
            variants = fit.variants if variances_in_doubt else [fit.surface]
            for surface in variants:
                covariance += weight / len(variants) * self._second_moment(surface, at, mean)
        return mean, covariance

    def _second_moment(self, surface: Surface, at: Features, about: Array) -> Array:
        posterior = Posterior(surface, at)
        offset = posterior.mean - about
        moment = posterior.covariance() + np.outer(offset, offset)
        if surface.link.bend == IDENTITY:
            return moment
        # A curved link levels off, so the line that stands in for it overstates a large doubt.
        largest_sd = MOST_RANGES * (np.ptp(self.data.used) or surface.link.scale)
        sd = np.sqrt(np.maximum(moment.diagonal(), 1e-300))
        shrinkage = np.minimum(largest_sd / sd, 1)
        return np.asarray(moment * np.outer(shrinkage, shrinkage))

    @cached_property
    def leave_one_out(self) -> tuple[Array, Array]:
        """Each reading's mean and SD, as all the other runs predict it."""
        means, variances = [], []
        for surface in self.surfaces:
            mean, variance = surface.leave_one_out()
            means.append(surface.link.centre + surface.link.scale * mean)
            variances.append(surface.link.scale**2 * variance)
        overall = self.weights @ np.array(means)
        between_links = (np.array(means) - overall) ** 2
        return overall, np.sqrt(self.weights @ (np.array(variances) + between_links))
