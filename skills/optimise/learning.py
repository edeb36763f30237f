"""Picks runs, one by one, to shrink the uncertainty of the gaps between the plausible optima.

That puts them on a peak's flanks too, where expected improvement would crowd them all on its top.
"""

import numpy as np

from labtrio.domain.planner.landscape import UNSURE, Landscape
from labtrio.domain.planner.surface import Surface, View, draws, linearised
from labtrio.domain.search import neighbours, ranked
from labtrio.skills.optimise.whole_plots import distinct_plots, hard_columns, onto_plots, plot_count
from labtrio.stats.matrix import Array

HOPE = 2.3  # SDs of benefit of the doubt, for a setting to count as a contender
# The share of the posterior's spread in the draws that find the plausible optima. A long shot in the last
# batch could not be followed up.
DARING, DARING_LAST = 0.95, 0.6


def informative(
    landscape: Landscape, best: Array, chosen: Array, size: int, last: bool, rng: np.random.Generator
) -> Array:
    """`chosen`, filled up to `size` runs."""
    space = landscape.space
    surfaces = {
        name: belief.surfaces[rng.choice(len(belief.surfaces), p=belief.shares)]
        for name, belief in landscape.beliefs.items()
        if name in landscape.objectives or landscape.responses[name].limited
    }
    optima, chances, stakes = _plausible_optima(
        landscape, surfaces, best, DARING_LAST if last else DARING, rng
    )
    count = max(400, 8 * size)
    sources = optima[rng.choice(len(optima), count, p=chances)]
    sources[: count // 4] = best
    candidates = np.vstack(
        [best, optima, neighbours(sources, rng.uniform(0.05, 0.4, (count, 1)), space, rng)]
    )

    def filled(candidates: Array, size: int) -> Array:
        risk = landscape.risk(landscape.features(candidates))
        usable = risk <= max(risk.min(), UNSURE)
        points = np.vstack([chosen, candidates[usable]])
        unsure = np.concatenate([np.zeros(len(chosen), dtype=bool), risk[usable] > risk.min()])
        learners = [_Learner(landscape, name, surfaces[name], optima, chances, points) for name in surfaces]
        picks: list[int] = []
        while len(picks) < size:
            gains = sum(stakes[each.name] * each.gains() for each in learners)
            # Only a few runs may probe an edge that they could fall off.
            if unsure[picks].sum() >= max(size // 4, 1):
                gains = np.where(unsure, -1.0, gains)
            picks.append(
                len(picks) if len(picks) < len(chosen) else int(np.asarray(gains, np.float32).argmax())
            )
            for each in learners:
                each.learn(picks[-1])
        return points[picks]

    if hard_columns(space):
        taken = len(distinct_plots(chosen, space)) if len(chosen) else 0
        leaders = distinct_plots(filled(candidates, size), space)[: max(plot_count(size), taken)]
        candidates = onto_plots(np.repeat(candidates, 2, axis=0), leaders, space, rng)
    return filled(candidates, size)


def _plausible_optima(
    landscape: Landscape, surfaces: dict[str, Surface], best: Array, daring: float, rng: np.random.Generator
) -> tuple[Array, Array, dict[str, float]]:
    """The winners of draws from the posterior, how often each wins, and how much each response decides it."""
    space = landscape.space
    far = space.sample(400, rng)
    near = neighbours(np.repeat(best[None], 400, axis=0), rng.uniform(0.03, 0.35, (400, 1)), space, rng)
    hopes = landscape.score(np.vstack([far, near]), hope=HOPE, margin=-1, risk=UNSURE)
    points = np.vstack([best, far[ranked(hopes[:400])[:50]], near[ranked(hopes[400:])[:110]]])
    at, sampled = landscape.features(points), {}
    for name, surface in surfaces.items():
        view = View(surface, at)
        latent = draws(view.latent, daring**2 * view.between(view), 256, rng)
        sampled[name] = landscape.beliefs[name].sign * surface.response(latent)
    worth = landscape.worth(sampled) - 1e3 * np.maximum(landscape.risk(at) - UNSURE, 0)[:, None]
    wins = np.bincount(worth.argmax(axis=0), minlength=len(points))
    kept = ranked(wins.astype(float))[: min(64, np.count_nonzero(wins))]
    stakes = {}
    for name in surfaces:  # a limit matters as far as the winners would change without it
        others = {key: value for key, value in sampled.items() if key != name}
        changed = (
            name in landscape.objectives
            or (landscape.worth(others).argmax(axis=0) != worth.argmax(axis=0)).mean()
        )
        stakes[name] = float(changed)
    return points[kept], wins[kept] / wins[kept].sum(), stakes


class _Learner:
    """Tracks what a reading at each candidate would still say about one response at the optima."""

    def __init__(
        self,
        landscape: Landscape,
        name: str,
        surface: Surface,
        optima: Array,
        chances: Array,
        candidates: Array,
    ) -> None:
        self.name, self._chances, self._surface = name, chances, surface
        self._view = View(surface, landscape.features(candidates))
        targets = View(surface, landscape.features(optima))
        self._landscape, self._candidates = landscape, candidates
        _, self._slope, missed = linearised(surface.bend, self._view.latent, self._view.spread)
        noise, self._block, drift = surface.variances[:3]
        self._noise = noise + drift / 24 + missed + 1e-6
        self._variance = self._slope**2 * self._view.spread + self._block
        self._told = targets.between(self._view) * self._slope
        self._doubts = targets.spread.copy()
        response = landscape.responses[name]
        # Only the gaps matter; for a limit or target, the level does too.
        if response.goal and not response.limited:
            self._told -= chances @ self._told
            shared = targets.between(targets) @ chances
            self._doubts += chances @ shared - 2 * shared
        self._total = max(float(chances @ np.sqrt(np.abs(self._doubts))), 1e-9)
        self._learnt = np.zeros((0, len(candidates)))

    def gains(self) -> Array:
        """The share of the doubt that each candidate would remove."""
        left = np.maximum(self._doubts[:, None] - self._told**2 / (self._variance + self._noise), 0)
        gains: Array = (
            self._chances @ (np.sqrt(np.maximum(self._doubts, 0))[:, None] - np.sqrt(left)) / self._total
        )
        return gains

    def learn(self, pick: int) -> None:
        view, sd = self._view, np.sqrt(self._variance[pick] + self._noise[pick])
        prior = self._surface.kernel.covariance(self._landscape.features(self._candidates[[pick]]), view.at)[
            0
        ]
        shared = (prior - view.explained @ view.explained[pick]) * self._slope * self._slope[
            pick
        ] + self._block
        shared = (shared - self._learnt[:, pick] @ self._learnt) / sd
        self._learnt = np.vstack([self._learnt, shared])
        self._doubts -= (self._told[:, pick] / sd) ** 2
        self._told -= np.outer(self._told[:, pick] / sd, shared)
        self._variance = np.maximum(self._variance - shared**2, 0)
