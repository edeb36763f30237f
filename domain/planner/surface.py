"""One fitted Gaussian process, seen through a link.

A reading is `link(f(x))` plus its block's offset and drift, other nuisance, and noise. The link is the
identity (`bend` 0), a rise from a floor (+1: yields, which are products of several terms) or an approach
to a ceiling (-1). A curved link is made linear about the current fit, which keeps everything Gaussian.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from labtrio.domain.planner.kernel import Features, Kernel
from labtrio.stats.matrix import Array

LIMIT_VARIANCE = 0.25  # of a floor or ceiling, in units of the readings' variance
SPREAD_CAP = 0.5  # the most latent variance that a linear stand-in for the link is trusted with


def root_of(covariance: Array) -> Array:
    """The lower Cholesky factor. Points that coincide leave a covariance singular, so it may need a nudge."""
    root, failed = dpotrf(covariance, lower=1, clean=1)
    for nudge in (1e-8, 1e-6, 1e-4, 1e-2, 1.0):
        if failed:
            size = nudge * (np.abs(covariance).max() or 1.0)
            root, failed = dpotrf(covariance + size * np.eye(len(covariance)), lower=1, clean=1)
    return np.asarray(root)


def inverse_root(covariance: Array) -> Array:
    return np.asarray(dtrtri(root_of(covariance), lower=1, overwrite_c=1)[0])


def linearised(bend: int, latent: Array, spread: Array) -> tuple[Array, Array, Array]:
    """The link's mean and slope at a latent value with this variance, and the variance a line misses."""
    if not bend:
        return latent, np.ones_like(latent), np.zeros_like(latent)
    spread = np.minimum(spread, SPREAD_CAP)
    slope = np.exp(np.minimum(bend * latent, 8) + spread / 2)
    return bend * slope, slope, slope**2 * (np.expm1(spread) - spread)


@dataclass(frozen=True)
class Surface:
    """Works on readings scaled by `centre` and `scale`. `variances` starts with noise, block and drift."""

    bend: int
    centre: float
    scale: float
    kernel: Kernel
    runs: Features
    slopes: Array
    whiten: Array
    weights: Array
    variances: Array

    @cached_property
    def limit_variance(self) -> float:
        return LIMIT_VARIANCE * abs(self.bend)

    def response(self, latent: Array) -> Array:
        """Latent values in the response's own units."""
        scaled = self.bend * np.exp(np.minimum(self.bend * latent, 8)) if self.bend else latent
        return self.centre + self.scale * (scaled + self.limit_variance * float(self.weights.sum()))


class View:
    """What a surface says about some points."""

    def __init__(self, surface: Surface, at: Features) -> None:
        self.surface, self.at = surface, at
        self._cross = surface.kernel.covariance(at, surface.runs) * surface.slopes
        self.latent: Array = surface.kernel.mean(at) + self._cross @ surface.weights
        self.mean = surface.response(self.latent)

    @cached_property
    def explained(self) -> Array:
        # `whiten` is triangular, which halves the work.
        return np.asarray(dtrmm(1.0, self.surface.whiten, self._cross.T, lower=1).T)

    @cached_property
    def spread(self) -> Array:
        """The latent variance."""
        spread: Array = self.surface.kernel.variance(self.at) - np.einsum(
            "ij,ij->i", self.explained, self.explained
        )
        return np.maximum(spread, 1e-10)

    @cached_property
    def slope(self) -> Array:
        return linearised(self.surface.bend, self.latent, self.spread)[1]

    @cached_property
    def sd(self) -> Array:
        """Of the mean response, in its own units."""
        surface = self.surface
        prior = self.slope**2 * surface.kernel.variance(self.at) + surface.limit_variance
        explained = np.einsum("ij,ij->i", self._explained_response, self._explained_response)
        return np.asarray(surface.scale * np.sqrt(np.maximum(prior - explained, 1e-12)))

    @cached_property
    def _explained_response(self) -> Array:
        """Counts what the runs say about the floor or ceiling too."""
        surface = self.surface
        of_limit = surface.limit_variance * surface.whiten.sum(axis=1)
        explained: Array = self.slope[:, None] * self.explained + of_limit
        return explained

    def between(self, other: "View") -> Array:
        """The latent covariance with other points."""
        return self.surface.kernel.covariance(self.at, other.at) - self.explained @ other.explained.T

    def response_covariance(self) -> Array:
        surface, slope, explained = self.surface, self.slope, self._explained_response
        prior = surface.kernel.covariance(self.at, self.at) * np.outer(slope, slope) + surface.limit_variance
        covariance: Array = surface.scale**2 * (prior - explained @ explained.T)
        return covariance


def draws(mean: Array, covariance: Array, count: int, rng: np.random.Generator) -> Array:
    """Joint normal draws, one a column."""
    steadied = covariance + 1e-6 * covariance.diagonal().max() * np.eye(len(mean))
    sampled: Array = mean[:, None] + root_of(steadied) @ rng.standard_normal((len(mean), count))
    return sampled
