"""One fitted Gaussian process, and what it says about any points.

A reading is `link(f(x))` plus its block's offset and drift, its whole plot's offset, other nuisance, and
noise. The algebra is that of Rasmussen and Williams (2006), algorithm 2.1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from labtrio.domain.planner.kernel import Features, Kernel
from labtrio.domain.planner.links import IDENTITY, Link
from labtrio.stats.matrix import Array


def cholesky(covariance: Array) -> Array:
    """Return the lower factor. Points that coincide leave a covariance singular, so it may need jitter."""
    root, failed = dpotrf(covariance, lower=1, clean=1)
    for jitter in (1e-8, 1e-6, 1e-4, 1e-2, 1.0):
        if failed:
            size = jitter * (np.abs(covariance).max() or 1.0)
            root, failed = dpotrf(covariance + size * np.eye(len(covariance)), lower=1, clean=1)
    return np.asarray(root)


def inverse_cholesky(covariance: Array) -> Array:
    inverse, _ = dtrtri(cholesky(covariance), lower=1, overwrite_c=1)
    return np.asarray(inverse)


def normal_draws(mean: Array, covariance: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw from a joint normal distribution, one draw a column."""
    jitter = 1e-6 * covariance.diagonal().max()
    root = cholesky(covariance + jitter * np.eye(len(mean)))
    return np.asarray(mean[:, None] + root @ rng.standard_normal((len(mean), count)))


class Variances(NamedTuple):
    """What a new reading scatters by, as shares of the readings' variance."""

    noise: float
    block: float
    drift: float
    plot: float

    @property
    def scatter(self) -> float:
        """The variance of one reading on any day, at any place in its block."""
        return self.noise + self.block + self.drift / 12 + self.plot


@dataclass(frozen=True)
class Surface:
    """Works on standardised readings.

    `targets` are those readings, with stand-ins of `extra` variance for censored and ignored ones. `slopes`
    are the link's at the runs, `whiten` is the inverse Cholesky factor of the targets' covariance, and
    `weights` are their residuals from the prior times its inverse.
    """

    link: Link
    kernel: Kernel
    variances: Variances
    runs: Features
    targets: Array
    extra: Array
    slopes: Array
    whiten: Array
    weights: Array

    def response(self, latent: Array) -> Array:
        """Put latent values in the units of the readings."""
        asymptote_shift = self.link.asymptote_variance * float(self.weights.sum())
        return self.link.centre + self.link.scale * (self.link(latent) + asymptote_shift)

    def leave_one_out(self) -> tuple[Array, Array]:
        """Return each standardised reading's mean and variance as all the other runs predict it.

        Its block, drift and noise are included (Rasmussen and Williams 2006, equation 5.12).
        """
        precision = np.einsum("ij,ij->j", self.whiten, self.whiten)
        mean = self.targets - self.weights / precision
        variance = np.maximum(1 / precision - self.extra, self.variances.noise)
        return mean, variance


class Posterior:
    """What a surface says about some points. Each part is worked out when it is first asked for."""

    def __init__(self, surface: Surface, at: Features) -> None:
        self.surface = surface
        self.at = at
        self._cross = surface.kernel.covariance(at, surface.runs) * surface.slopes
        self.latent: Array = surface.kernel.mean(at) + self._cross @ surface.weights
        self.mean = surface.response(self.latent)

    @cached_property
    def explained(self) -> Array:
        """Rows whose products are the latent covariance that the runs remove."""
        # `whiten` is triangular, which halves the work.
        return np.asarray(dtrmm(1.0, self.surface.whiten, self._cross.T, lower=1).T)

    @cached_property
    def latent_variance(self) -> Array:
        variance = self._prior_variance - _row_squares(self.explained)
        return np.maximum(variance, 1e-10)

    def latent_covariance(self, other: "Posterior") -> Array:
        prior = self.surface.kernel.covariance(self.at, other.at)
        return prior - self.explained @ other.explained.T

    @cached_property
    def sd(self) -> Array:
        """The SD of the mean response, in the units of the readings."""
        link = self.surface.link
        prior = self._slopes**2 * self._prior_variance + link.asymptote_variance
        variance = prior - _row_squares(self._explained_response)
        return np.asarray(link.scale * np.sqrt(np.maximum(variance, 1e-12)))

    def covariance(self, other: "Posterior | None" = None) -> Array:
        """Return the covariance of the mean response, in the units of the readings."""
        link, other = self.surface.link, other or self
        latent_prior = self.surface.kernel.covariance(self.at, other.at)
        prior = latent_prior * np.outer(self._slopes, other._slopes) + link.asymptote_variance
        return np.asarray(link.scale**2 * (prior - self._explained_response @ other._explained_response.T))

    @cached_property
    def _prior_variance(self) -> Array:
        return self.surface.kernel.variance(self.at)

    @cached_property
    def _slopes(self) -> Array:
        if self.surface.link.bend == IDENTITY:  # which spares working out the variance
            return np.ones(len(self.latent))
        _, slopes, _ = self.surface.link.linearised(self.latent, self.latent_variance)
        return slopes

    @cached_property
    def _explained_response(self) -> Array:
        """Like `explained`, but through the link, and with what the runs say about its asymptote."""
        of_asymptote = self.surface.link.asymptote_variance * self.surface.whiten.sum(axis=1)
        return np.asarray(self._slopes[:, None] * self.explained + of_asymptote)


def _row_squares(matrix: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
