"""Picks runs, one by one, to shrink the uncertainty of the gaps between the plausible optima.

That puts them on a peak's flanks too, where expected improvement would crowd them all on its top. The
optima are found by Thompson sampling, and the runs by greedy variance reduction at those points
(transductive experimental design: Yu, Bi and Tresp 2006). Among a finite list of settings, `improvement` has
the larger say.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from labtrio.domain.designs.region import distinct
from labtrio.domain.planner.draws import POOL, UPPER_BOUND, contenders, score_draws
from labtrio.domain.planner.failures import AT_THE_EDGE
from labtrio.domain.planner.improvement import Improvement
from labtrio.domain.planner.landscape import Landscape
from labtrio.domain.planner.per_batch import SharedValues
from labtrio.domain.planner.surface import Posterior, Surface
from labtrio.domain.planner.whole_plots import first_of_each_plot, onto_plots, plot_count, settings_shared
from labtrio.domain.search import neighbours, ranked
from labtrio.stats.matrix import Array

# The figures here were chosen on the benchmark's tuning set.
POSTERIOR_SCALE = 0.95  # the share of the posterior's SD in the draws that find the plausible optima
LAST_POSTERIOR_SCALE = 0.6  # less in the last batch, where a long shot could not be followed up
MOST_OPTIMA = 64

CANDIDATE_WIDTHS = (0.05, 0.4)
CANDIDATES_A_RUN = 8
LEAST_SHARE_TO_SERVE = (
    0.5  # of what the most telling candidate would have told about a question or the optimum
)
OPTIMUM = "the optimum"
DRIFT_AS_NOISE = 1 / 24  # half of a drift's variance along a batch; the fit removes the other half


@dataclass(frozen=True)
class Optima:
    """The winners of draws from the posterior, how often each wins, and how much each response decides it."""

    points: Array
    chances: Array
    importance: dict[str, float]
    contenders: Array


class Questions(Protocol):
    """What a batch should settle besides the optimum."""

    ids: list[str]

    def candidates(self, best: Array, near_optimum: Array, rng: np.random.Generator) -> Array:
        """Further runs to pick from."""

    def start(self, candidates: Array) -> None:
        """Begin a batch that is picked from these."""

    def gains(self) -> Array:
        """What each candidate (a column) would be worth to each question (a row)."""

    def condition_on(self, pick: int) -> None:
        """Take in that this candidate will be run."""


class Picked(NamedTuple):
    """A batch's points, and what each of the new ones serves."""

    points: Array
    serves: list[tuple[str, ...]]


def informative_runs(
    landscape: Landscape,
    best: Array,
    chosen: Array,
    size: int,
    last: bool,
    questions: Questions | None,
    shared: SharedValues,
    rng: np.random.Generator,
) -> Picked:
    """Fill the `chosen` points up to `size` runs."""
    space = landscape.space
    surfaces = {}
    for name, surrogate in landscape.deciding.items():
        ensemble = surrogate.ensemble
        surfaces[name] = ensemble.surfaces[rng.choice(len(ensemble.surfaces), p=ensemble.weights)]
    optima = _plausible_optima(landscape, surfaces, best, last, rng)
    candidates = _candidates(landscape, optima, best, size, rng)
    if questions:
        candidates = np.vstack([candidates, questions.candidates(best, candidates, rng)])
    if space.per_batch:
        # The most promising setting comes first, since a whole batch may have to stay there.
        shared.admit(optima.points[ranked(landscape.score(optima.points, UPPER_BOUND))[:1]])
        if max(space.per_batch.values()) > 1:
            shared.admit(
                _greedy(landscape, surfaces, optima, questions, chosen, candidates, size, rng).points
            )
        candidates = shared.moved_onto(candidates, rng)
    if space.hard:
        # The hard settings are those of the first runs that would be picked if they were free.
        free = _greedy(landscape, surfaces, optima, questions, chosen, candidates, size, rng).points
        count = max(plot_count(size), len(first_of_each_plot(chosen, space)))
        plots = first_of_each_plot(free, space)[:count]
        candidates = onto_plots(np.repeat(candidates, 2, axis=0), plots, space, rng)
    return _greedy(landscape, surfaces, optima, questions, chosen, candidates, size, rng)


def _plausible_optima(
    landscape: Landscape, surfaces: dict[str, Surface], best: Array, last: bool, rng: np.random.Generator
) -> Optima:
    scale = LAST_POSTERIOR_SCALE if last else POSTERIOR_SCALE
    points = contenders(landscape, best, rng)
    total, utilities = score_draws(landscape, surfaces, points, scale, rng, vary_weights=not last)
    winners = total.argmax(axis=0)
    importance = dict.fromkeys(landscape.objectives, 1.0)
    for name in surfaces.keys() - importance.keys():
        # A limit matters as far as the winners would change without it.
        winners_without = (total - utilities[name]).argmax(axis=0)
        importance[name] = float((winners_without != winners).mean())
    wins = np.bincount(winners, minlength=len(points))
    kept = ranked(wins.astype(float))[: min(MOST_OPTIMA, np.count_nonzero(wins))]
    return Optima(points[kept], wins[kept] / wins[kept].sum(), importance, points)


def _candidates(
    landscape: Landscape, optima: Optima, best: Array, size: int, rng: np.random.Generator
) -> Array:
    """List the runs to pick from: the optima, and random moves from them and from the best point."""
    count = max(POOL, CANDIDATES_A_RUN * size)
    sources = optima.points[rng.choice(len(optima.points), count, p=optima.chances)]
    sources[: count // 4] = best
    widths = rng.uniform(*CANDIDATE_WIDTHS, (count, 1))
    candidates = np.vstack([best, optima.points, neighbours(sources, widths, landscape.space, rng)])
    return distinct(np.vstack([candidates, optima.contenders])) if landscape.space.is_finite else candidates


def _greedy(
    landscape: Landscape,
    surfaces: dict[str, Surface],
    optima: Optima,
    questions: Questions | None,
    chosen: Array,
    candidates: Array,
    size: int,
    rng: np.random.Generator,
) -> Picked:
    """Add to the `chosen` points the candidate that tells most, until there are `size`."""
    risk = landscape.risk(landscape.features(candidates))
    usable = risk <= max(risk.min(), AT_THE_EDGE)
    points = np.vstack([chosen, candidates[usable]])
    risky = np.concatenate([np.zeros(len(chosen), dtype=bool), risk[usable] > risk.min()])
    most_risky = max(size // 4, 1)  # only a few runs may probe an edge that they could fall off
    trackers = {name: _Uncertainty(landscape, name, surfaces[name], optima, points) for name in surfaces}
    aims = [OPTIMUM, *(questions.ids if questions else ())]
    if questions:
        questions.start(points)
    picks: list[int] = []
    is_finite = landscape.space.is_finite
    improvement = (
        Improvement.over_the_runs(landscape, surfaces, points, len(chosen), rng) if is_finite else None
    )

    def take(pick: int) -> None:
        picks.append(pick)
        if improvement:
            improvement.condition_on(pick)
        for tracker in trackers.values():
            tracker.condition_on(pick)
        if questions:
            questions.condition_on(pick)

    for pick in range(len(chosen)):
        take(pick)
    serves = []
    while len(picks) < size:
        shares = [optima.importance[name] * tracker.gains() for name, tracker in trackers.items()]
        for_optimum = np.sum(shares, axis=0)
        if improvement:
            for_optimum = improvement.blended_with(for_optimum)
        gains = np.vstack([for_optimum, questions.gains()] if questions else [for_optimum])
        total = gains.sum(axis=0)
        if risky[picks].sum() >= most_risky:
            total[risky] = -1.0
        pick = int(total.astype(np.float32).argmax())  # single precision, as in `ranked`
        serves.append(_served(aims, gains, pick))
        take(pick)
    return Picked(points[picks], serves)


def _served(aims: list[str], gains: Array, pick: int) -> tuple[str, ...]:
    """Name the aims for which this pick is nearly as good as any, or else the one that it does most for."""
    shares = gains[:, pick] / np.maximum(gains.max(axis=1), 1e-300)
    served = tuple(aim for aim, share in zip(aims, shares, strict=True) if share >= LEAST_SHARE_TO_SERVE)
    return served or (aims[int(gains[:, pick].argmax())],)


class _Uncertainty:
    """Tracks what a reading at each candidate would still say about one response at the optima."""

    def __init__(
        self, landscape: Landscape, name: str, surface: Surface, optima: Optima, candidates: Array
    ) -> None:
        self._landscape = landscape
        self._surface = surface
        self._candidates = candidates
        self._chances = optima.chances
        self._plots = settings_shared(candidates, landscape.space) if landscape.space.hard else None
        self._posterior = posterior = Posterior(surface, landscape.features(candidates))
        _, self._slopes, missed = surface.link.linearised(posterior.latent, posterior.latent_variance)
        variances = surface.variances
        self._noise = variances.noise + DRIFT_AS_NOISE * variances.drift + missed + 1e-6
        # The new batch and its plots have offsets of their own, which its runs have to learn too.
        self._variance = self._slopes**2 * posterior.latent_variance + variances.block + variances.plot

        at_optima = Posterior(surface, landscape.features(optima.points))
        self._cross = at_optima.latent_covariance(posterior) * self._slopes
        self._optima_variance = at_optima.latent_variance.copy()
        response = landscape.responses[name]
        if response.goal and not response.limited:
            # Only each optimum's gap from their mean matters; for a limit or a target, the level does too.
            with_mean = at_optima.latent_covariance(at_optima) @ self._chances
            self._cross -= self._chances @ self._cross
            self._optima_variance += self._chances @ with_mean - 2 * with_mean
        self._first_sd = max(self._mean_sd(self._optima_variance).item(), 1e-9)
        self._updates = np.zeros((0, len(candidates)))  # rows of the Cholesky factor of the picks so far

    def _mean_sd(self, variances: Array) -> Array:
        return np.asarray(self._chances @ np.sqrt(np.maximum(variances, 0)))

    def gains(self) -> Array:
        """Return the share of the optima's mean SD that each candidate would remove."""
        removed = self._cross**2 / (self._variance + self._noise)
        after = self._mean_sd(self._optima_variance[:, None] - removed)
        return (self._mean_sd(self._optima_variance) - after) / self._first_sd

    def condition_on(self, pick: int) -> None:
        """Take in that this candidate will be run. Variances do not depend on what it will give."""
        sd = np.sqrt(self._variance[pick] + self._noise[pick])
        already_known = self._updates[:, pick] @ self._updates
        update = (self._covariance_with(pick) - already_known) / sd
        at_optima = self._cross[:, pick] / sd
        self._updates = np.vstack([self._updates, update])
        self._optima_variance -= at_optima**2
        self._cross -= np.outer(at_optima, update)
        self._variance = np.maximum(self._variance - update**2, 0)

    def _covariance_with(self, pick: int) -> Array:
        """Return the covariance of one candidate's reading with each of the others', before any is run."""
        posterior, variances = self._posterior, self._surface.variances
        picked = self._landscape.features(self._candidates[[pick]])
        [prior] = self._surface.kernel.covariance(picked, posterior.at)
        latent = prior - posterior.explained @ posterior.explained[pick]
        covariance: Array = latent * self._slopes * self._slopes[pick] + variances.block
        if self._plots is not None:
            covariance += variances.plot * (self._plots == self._plots[pick])
        return covariance
