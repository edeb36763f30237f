"""Fits a surface: the most probable variances, with the link and any censoring approximated anew each step.

The steps are those of average-information REML (Gilmour, Thompson and Cullis 1995, Biometrics 51:1440).
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import solve_triangular

from labtrio.domain.planner import censoring
from labtrio.domain.planner.data import Data
from labtrio.domain.planner.kernel import PARTS, Derivatives, Features, Kernel, Regressors, aspects
from labtrio.domain.planner.links import IDENTITY, Link
from labtrio.domain.planner.priors import Assumptions, Prior
from labtrio.domain.planner.surface import Posterior, Surface, Variances, cholesky, inverse_cholesky
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array, Codes

STEP_SIZES = (1.0, 1.0, 1.0, 1.0, 1.0, 0.7, 0.7, 0.7, 0.7)  # shorter at the end, to settle
MOST_RUNS_TO_TUNE = 200  # the variances are learnt from this many; the surface then uses every run
STRETCH = 8  # neighbouring runs that are sampled together, so that blocks keep several runs each
IGNORED_VARIANCE = 1e6  # so large that the reading has no pull on the fit
JITTER = 1e-6
VARIANT_PAIRS = 3  # more change an interval little, and each costs a factorisation
RIDGE = 0.1  # keeps a step short where the runs say nothing about a variance

# The point of linearisation moves part of the way to the fit, and less far up an exponential than down.
LINK_DAMPING = 0.8
LINK_STEP_LIMITS = (-1.0, 0.7)


@dataclass(frozen=True)
class Approximation:
    """What makes the likelihood Gaussian: where the link is linearised, and the readings' stand-ins."""

    latent: Array
    latent_variance: Array
    targets: Array
    extra: Array


@dataclass(frozen=True)
class Tuned:
    """The most probable log variances, their information matrix, and the log density of the readings."""

    link: Link
    logs: Array
    information: Array
    approximation: Approximation
    evidence: float


class _Model:
    """Some runs under one link, ready to be conditioned on with any variances."""

    def __init__(self, data: Data, link: Link, assumptions: Assumptions) -> None:
        self.data = data
        self.link = link
        self.regressors = Regressors(assumptions.sources, link.bend)
        self.runs = Features(data.points, data.space)
        self.kernel_sizes = len(PARTS) + aspects(data.space)
        self.censored = np.flatnonzero((data.sides != 0) & ~data.ignored)
        self.limits = link.standardised(data.readings[self.censored])

    @cached_property
    def patterns(self) -> Array:
        return np.array(self.data.nuisance())

    def first_approximation(self) -> Approximation:
        data = self.data
        readings = np.where(data.ignored, np.median(data.used), data.readings)
        targets = self.link.standardised(readings) + censoring.FIRST_STEP_BEYOND * data.sides
        extra = censoring.FIRST_VARIANCE * np.abs(data.sides) + IGNORED_VARIANCE * data.ignored
        return Approximation(self.link.inverse(targets), np.zeros(len(data)), targets, extra)

    def condition(self, logs: Array, about: Approximation, covariance: Array | None = None) -> Surface:
        """Return the surface through the runs. `covariance` is the kernel's, if it is already at hand."""
        kernel = Kernel(logs[: self.kernel_sizes], self.regressors)
        sizes = np.exp(logs[self.kernel_sizes :])
        linked, slopes, missed = self.link.linearised(about.latent, about.latent_variance)
        total = kernel.covariance(self.runs, self.runs) if covariance is None else covariance.copy()
        # In place and by strips, since thousands of runs make each such matrix hundreds of megabytes.
        for start in range(0, len(total), MOST_RUNS_TO_TUNE):
            rows = slice(start, start + MOST_RUNS_TO_TUNE)
            patterns = (
                self.patterns if len(total) <= MOST_RUNS_TO_TUNE else np.array(self.data.nuisance(rows))
            )
            total[rows] *= np.outer(slopes[rows], slopes)
            total[rows] += self.link.asymptote_variance + (sizes @ patterns.reshape(len(sizes), -1)).reshape(
                -1, len(total)
            )
        total.flat[:: len(total) + 1] += missed + about.extra + JITTER
        whiten = inverse_cholesky(total)
        prior_mean = linked + slopes * (kernel.mean(self.runs) - about.latent)
        weights = whiten.T @ (whiten @ (about.targets - prior_mean))
        noise, block, drift = sizes[:3]
        variances = Variances(noise, block, drift, plot=0.0 if self.data.plots is None else sizes[3])
        return Surface(
            self.link, kernel, variances, self.runs, about.targets, about.extra, slopes, whiten, weights
        )

    def relinearised(self, about: Approximation, surface: Surface, covariance: Array) -> Approximation:
        """Move the point of linearisation towards this surface's fit."""
        bend = self.link.bend
        if bend == IDENTITY:
            return about
        fitted = surface.kernel.mean(self.runs) + covariance @ (surface.slopes * surface.weights)
        step = bend * np.clip(bend * (fitted - about.latent), *LINK_STEP_LIMITS)
        explained = surface.whiten @ (surface.slopes[:, None] * covariance)
        variance = np.maximum(covariance.diagonal() - (explained**2).sum(axis=0), 0)
        return replace(about, latent=about.latent + LINK_DAMPING * step, latent_variance=variance)

    def rematched(self, about: Approximation, surface: Surface) -> Approximation:
        """Move the censored readings' stand-ins towards what this surface implies."""
        rows = self.censored
        if not len(rows):
            return about
        mean, variance = surface.leave_one_out()
        old = about.targets[rows], about.extra[rows]
        new = censoring.matched(self.limits, self.data.sides[rows], mean[rows], variance[rows])
        targets, extra = about.targets.copy(), about.extra.copy()
        targets[rows], extra[rows] = censoring.damped(old, new, surface.variances.noise + JITTER)
        return replace(about, targets=targets, extra=extra)

    def log_likelihood(self, surface: Surface) -> float:
        """Return the log density of the readings that are used, in their own units."""
        whitened = solve_triangular(
            surface.whiten, surface.weights, lower=True, trans="T", check_finite=False
        )
        total = np.log(surface.whiten.diagonal()).sum() - whitened @ whitened / 2
        total += self.data.ignored.sum() * np.log(IGNORED_VARIANCE) / 2
        total -= len(self.data.used) * np.log(2 * np.pi) / 2
        total -= (len(self.data.used) - len(self.censored)) * np.log(self.link.scale)
        if len(rows := self.censored):
            mean, variance = surface.leave_one_out()
            stand_ins = surface.targets[rows], surface.extra[rows]
            sides = self.data.sides[rows]
            total += censoring.evidence_correction(self.limits, sides, stand_ins, mean[rows], variance[rows])
        return float(total)


@lru_cache(maxsize=64)  # a batch is vetted, analysed and planned from the same runs
def _tune(data: Data, link: Link, assumptions: Assumptions) -> Tuned:
    model = _Model(data, link, assumptions)
    prior = Prior(data, link, assumptions)
    derivatives = Derivatives(model.runs, aspects(data.space))
    logs, about = prior.mean, model.first_approximation()
    for step_size in STEP_SIZES:
        covariance, of_covariance, of_mean = derivatives(Kernel(logs[: model.kernel_sizes], model.regressors))
        surface = model.condition(logs, about, covariance)
        of_nuisance = model.patterns * np.exp(logs[model.kernel_sizes :])[:, None, None]
        gradient, information = _score(surface, of_covariance, of_mean, of_nuisance)
        _, prior_gradient, prior_curvature = prior.log_density(logs)
        # Average information understates the curvature for a variance that is on its way to zero.
        information += np.diag(prior_curvature + np.maximum(-gradient, 0) / 2 + RIDGE)
        step = np.linalg.solve(information, gradient + prior_gradient)
        logs = logs + step_size * np.clip(step, -1, 1)
        about = model.relinearised(about, surface, covariance)
        about = model.rematched(about, surface)
    log_prior, _, _ = prior.log_density(logs)
    evidence = model.log_likelihood(model.condition(logs, about)) + log_prior
    return Tuned(link, logs, information, about, evidence)


def _score(surface: Surface, of_covariance: Array, of_mean: Array, of_nuisance: Array) -> tuple[Array, Array]:
    """Return the log likelihood's gradient by each log size, and the average information matrix."""
    slopes, weights = surface.slopes, surface.weights
    precision = surface.whiten.T @ surface.whiten
    # How each size moves the readings' covariance (times the weights), and their mean.
    moved = np.vstack([(of_covariance @ (slopes * weights)) * slopes, of_nuisance @ weights])
    shifted = np.zeros_like(moved)
    shifted[: len(of_mean)] = of_mean * slopes
    kernel_traces = _traces(of_covariance, precision * np.outer(slopes, slopes))
    traces = np.concatenate([kernel_traces, _traces(of_nuisance, precision)])
    gradient = (moved @ weights - traces) / 2 + shifted @ weights
    information = moved @ precision @ moved.T / 2 + shifted @ precision @ shifted.T
    return gradient, information


def _traces(matrices: Array, symmetric: Array) -> Array:
    """Return the trace of each matrix times a symmetric one."""
    return matrices.reshape(len(matrices), -1) @ symmetric.ravel()


class Fit:
    """A surface under one link, with the variances that suit the runs best."""

    def __init__(self, data: Data, bend: int, assumptions: Assumptions) -> None:
        self.data = data
        self._assumptions = assumptions
        self._sample = data if len(data) <= MOST_RUNS_TO_TUNE else data.take(_stretches(len(data)))
        self.tuned = _tune(self._sample, Link.through(data.used, bend), assumptions)

    @cached_property
    def _model(self) -> _Model:
        return _Model(self._sample, self.tuned.link, self._assumptions)

    @cached_property
    def surface(self) -> Surface:
        """The surface through every run."""
        surface = self._model.condition(self.tuned.logs, self.tuned.approximation)
        return surface if self._sample is self.data else self._through_every_run(surface)

    def _through_every_run(self, surface: Surface) -> Surface:
        model = _Model(self.data, self.tuned.link, self._assumptions)
        about = model.first_approximation()
        is_curved = model.link.bend != IDENTITY
        passes = 4 if len(model.censored) else 2 if is_curved else 1
        for number in range(passes):
            if number:
                about = model.rematched(about, surface)
            if is_curved:
                latent, variance = _at_every_run(surface, self.data)
                about = replace(about, latent=latent, latent_variance=variance)
            del surface  # so that two are never held at once
            surface = model.condition(self.tuned.logs, about)
        return surface

    @cached_property
    def variants(self) -> list[Surface]:
        """Surfaces under other variances that the runs leave plausible, in antithetic pairs.

        They are drawn from Laplace's approximation. Many runs leave next to no such doubt.
        """
        if self._sample is not self.data:
            return [self.surface]
        logs, about = self.tuned.logs, self.tuned.approximation
        normals = stream(len(self.data), "variants").standard_normal((len(logs), VARIANT_PAIRS))
        shifts = np.linalg.solve(cholesky(self.tuned.information).T, normals).T
        shifts = shifts.clip(-2, 2)  # the approximation holds only near the mode
        return [self._model.condition(logs + sign * shift, about) for shift in shifts for sign in (1, -1)]


def _at_every_run(surface: Surface, data: Data) -> tuple[Array, Array]:
    """Return the latent means and variances, a strip of runs at a time."""
    latent, variance = [], []
    for start in range(0, len(data), MOST_RUNS_TO_TUNE):
        posterior = Posterior(surface, Features(data.points[start : start + MOST_RUNS_TO_TUNE], data.space))
        latent.append(posterior.latent)
        variance.append(posterior.latent_variance)
    return np.concatenate(latent), np.concatenate(variance)


def _stretches(runs: int) -> Codes:
    """Choose the runs to tune on, spread from the first to the last."""
    starts = np.linspace(0, runs - STRETCH, MOST_RUNS_TO_TUNE // STRETCH).astype(np.intp)
    return (starts[:, None] + np.arange(STRETCH)).ravel()
