"""Fits a surface: the most probable variances by average-information steps, with the link redrawn at each."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from labtrio.domain.planner.kernel import PARTS, Derivatives, Features, Kernel
from labtrio.domain.planner.surface import LIMIT_VARIANCE, Surface, View, inverse_root, linearised, root_of
from labtrio.domain.space import Space
from labtrio.stats.matrix import Array, Codes

STEPS = 9
MOST_RUNS_TO_TUNE = 200  # the variances are learnt from this many; the surface then uses every run
FLOOR_CREDIT = 6.0  # making a link linear understates its evidence, by about this much for a floor


@dataclass(frozen=True)
class Data:
    """`along` runs from -0.5 to 0.5 through each block. Each of `groups` and `covariates` is a nuisance."""

    space: Space
    points: Array
    readings: Array
    blocks: Codes
    along: Array
    groups: tuple[Codes, ...] = ()
    covariates: tuple[Array, ...] = ()

    def take(self, rows: Codes) -> Self:
        picked = {name: getattr(self, name)[rows] for name in ("points", "readings", "blocks", "along")}
        picked |= {
            name: tuple(each[rows] for each in getattr(self, name)) for name in ("groups", "covariates")
        }
        return replace(self, **picked)

    def nuisance(self) -> list[Array]:
        """The covariance of noise, block offsets, drift (partly shared between blocks) and the rest."""
        together = (self.blocks[:, None] == self.blocks).astype(float)
        return [
            np.eye(len(together)),
            together,
            (together + 0.3) * np.outer(self.along, self.along),
            *((each[:, None] == each).astype(float) for each in self.groups),
            *(np.outer(each, each) for each in self.covariates),
        ]


class Fit:
    """`hill` builds in the expectation that the ranges hold a peak; leave it out to test whether they do."""

    def __init__(self, data: Data, bend: int, hill: bool, noise_sd: float | None = None) -> None:
        self.bend, self.factors = bend, len(data.space.names)
        self.sizes = len(PARTS) + self.factors
        self.scale = float(data.readings.std()) or abs(float(data.readings[0])) or 1.0
        self.centre = float(data.readings.mean())
        if bend:  # start the floor just under the lowest tenth, and a ceiling well over the highest
            edge = np.sort(bend * data.readings)[len(data.readings) // 10]
            self.centre = bend * float(edge - self.scale * (0.2 if bend > 0 else 1.0))
        self._set_prior(hill, noise_sd, len(data.groups) + len(data.covariates))
        self.data, self.sample = data, data.take(_spaced(len(data.readings)))
        self._tune()
        self.surface = (
            self._conditioned(self.logs) if len(self.sample.readings) == len(data.readings) else None
        )

    def _set_prior(self, hill: bool, noise_sd: float | None, others: int) -> None:
        """Normal priors on the log sizes. Sizes shrink with the factor count, so that their sum does not."""
        share, link = np.log(4 / self.factors), -0.5 * abs(self.bend)
        kernel = {
            "hill": (0.7 + (share + link) / 2, 1.5) if hill else (-20.0, 0.1),
            "main": (share + link + 0.7, 2.0),
            "bends": (share + link + (-0.5 if hill else 1.5), 2.0),
            "pairs": (1.5 * share + link - 2.8, 2.4),
            "rest": (link + 0.2, 2.6),
            "roughness": (share / 2, 0.8),
        }
        noise = (2 * np.log(noise_sd / self.scale), 0.8) if noise_sd else (-4.0, 1.3)
        rows = [
            *kernel.values(),
            *[(0.0, 1.0)] * self.factors,
            noise,
            (-4.0, 2.5),
            *[(-4.5, 2.5)] * (1 + others),
        ]
        self.prior, self.prior_sd = np.array(rows).T

    def _log_prior(self, logs: Array) -> tuple[float, Array, Array]:
        """With its gradient and curvature. A relevance is exponential, which lets it fall to nothing."""
        off = (logs - self.prior) / self.prior_sd
        value, gradient, curvature = -(off**2) / 2, -off / self.prior_sd, self.prior_sd**-2
        each = slice(len(PARTS), self.sizes)
        relevance = np.exp(logs[each])
        value[each] = logs[each] - relevance
        gradient[each] = 1 - relevance
        curvature[each] = np.maximum(relevance, 0.5)
        return float(value.sum()), gradient, curvature

    def _tune(self) -> None:
        bend, data = self.bend, self.sample
        self._runs, self._parts = Features(data.points, data.space), data.nuisance()
        stacked = np.array(self._parts)
        self._derivatives = Derivatives(self._runs, self.factors)
        scaled = (data.readings - self.centre) / self.scale
        self._latent = bend * np.log(np.maximum(bend * scaled, 0.25)) if bend else scaled
        self._spread, self.logs = np.zeros(len(scaled)), self.prior.copy()
        for step in range(STEPS + 1):
            covariance, by, mean_by = self._derivatives(Kernel(self.logs[: self.sizes]))
            parts = stacked * np.exp(self.logs[self.sizes :])[:, None, None]
            slopes, whiten, weights, residuals = self._solve(
                scaled, covariance, mean_by[0], parts.sum(axis=0)
            )
            log_prior, prior_gradient, curvature = self._log_prior(self.logs)
            if step == STEPS:
                self.evidence = float(np.log(whiten.diagonal()).sum() - residuals @ weights / 2) + log_prior
                self.evidence += FLOOR_CREDIT * (bend > 0)
                return
            precision, pull = whiten.T @ whiten, slopes * weights
            moved = np.vstack([(by @ pull) * slopes, parts @ weights])
            traces = [
                by.reshape(len(by), -1) @ (precision * np.outer(slopes, slopes)).ravel(),
                parts.reshape(len(parts), -1) @ precision.ravel(),
            ]
            shifted = np.vstack([mean_by * slopes, np.zeros((len(parts), len(scaled)))])
            gradient = (moved @ weights - np.concatenate(traces)) / 2 + shifted @ weights
            self._information = moved @ precision @ moved.T / 2 + shifted @ precision @ shifted.T
            self._information += np.diag(curvature + np.maximum(-gradient, 0) / 2 + 0.1)
            change = np.linalg.solve(self._information, gradient + prior_gradient)
            self.logs = self.logs + np.clip(change, -1, 1) * (1 if step < 5 else 0.7)
            if bend:
                fitted = mean_by[0] + covariance @ pull
                self._latent = self._latent + 0.8 * bend * np.clip(bend * (fitted - self._latent), -1, 0.7)
                explained = whiten @ (slopes[:, None] * covariance)
                self._spread = np.maximum(covariance.diagonal() - (explained**2).sum(axis=0), 0)

    def _solve(
        self, scaled: Array, covariance: Array, mean: Array, nuisance: Array
    ) -> tuple[Array, Array, Array, Array]:
        linked, slopes, missed = linearised(self.bend, self._latent, self._spread)
        total = covariance * np.outer(slopes, slopes) + nuisance + LIMIT_VARIANCE * abs(self.bend)
        total.flat[:: len(total) + 1] += missed + 1e-6
        whiten = inverse_root(total)
        residuals = scaled - linked - slopes * (mean - self._latent)
        return slopes, whiten, whiten.T @ (whiten @ residuals), residuals

    def _conditioned(self, logs: Array) -> Surface:
        kernel, variances = Kernel(logs[: self.sizes]), np.exp(logs[self.sizes :])
        scaled = (self.sample.readings - self.centre) / self.scale
        nuisance = sum((size * part for size, part in zip(variances, self._parts, strict=True)), np.zeros(1))
        covariance = kernel.covariance(self._runs, self._runs)
        slopes, whiten, weights, _ = self._solve(scaled, covariance, kernel.mean(self._runs), nuisance)
        return Surface(
            self.bend, self.centre, self.scale, kernel, self._runs, slopes, whiten, weights, variances
        )

    @property
    def noise_share(self) -> float:
        """The share of the readings' variance that the factors leave to noise, blocks and drift."""
        noise, block, drift = np.exp(self.logs[self.sizes : self.sizes + 3])
        return float(noise + block + drift / 10)

    def whole(self) -> Surface:
        """The surface through every run."""
        if not self.surface:
            surface = self._conditioned(self.logs)
            self.sample, self._runs = self.data, Features(self.data.points, self.data.space)
            self._parts = self.data.nuisance()
            for _ in range(2 if self.bend else 1):
                view = View(surface, self._runs)
                self._latent, self._spread = view.latent, view.spread
                surface = self._conditioned(self.logs)
            self.surface = surface
        return self.surface

    def variants(self, pairs: int, rng: np.random.Generator) -> list[Surface]:
        """Surfaces under other variances that the runs leave plausible. Many runs leave next to none."""
        if len(self.data.readings) > MOST_RUNS_TO_TUNE:
            return [self.whole()]
        shifts = np.linalg.solve(root_of(self._information).T, rng.standard_normal((len(self.logs), pairs))).T
        return [
            self._conditioned(self.logs + sign * shift) for shift in shifts.clip(-2, 2) for sign in (1, -1)
        ]


def _spaced(runs: int) -> Codes:
    """Stretches of neighbouring runs from first to last, so that blocks keep several runs each."""
    if runs <= MOST_RUNS_TO_TUNE:
        return np.arange(runs)
    starts = np.linspace(0, runs - 8, MOST_RUNS_TO_TUNE // 8).astype(np.intp)
    return (starts[:, None] + np.arange(8)).ravel()
