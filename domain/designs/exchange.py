"""D- and I-optimal designs, by coordinate exchange with annealing.

Several designs (chains) are improved side by side in the same arrays, which is what makes numpy fast here.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from labtrio.domain.designs.model import DesignModel, weighted
from labtrio.domain.designs.options import Options
from labtrio.domain.space import Space
from labtrio.schema.errors import LabtrioError
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term

MAX_RUNS, MAX_COEFFICIENTS = 2000, 500
MOVES_AT_ONCE, PLOT_MOVES_AT_ONCE = 32, 2
PLOT_SHARE = 0.4  # of plots that are offered a move in one sweep, since theirs cost more
RIDGE = 1e-5
HOT, COLD = 2.4, 0.25  # temperatures, in units of a typical move's effect on the score

Criterion = Literal["D", "I"]


def optimal_runs(
    space: Space,
    terms: Sequence[Term],
    runs: int,
    rng: np.random.Generator,
    existing: Array | None = None,
    blocks: Codes | None = None,
    plots: Codes | None = None,
    criterion: Criterion = "D",
) -> Array:
    """Points for `runs` new runs which, with the `existing` points, estimate `terms` best.

    `blocks` and `plots` label the existing rows and then the new ones. Hard-to-change factors are constant
    within each new plot. With too few runs the result is the best of a singular lot, so check its rank.
    """
    model = DesignModel(space, terms)
    done = np.empty((0, len(space.names))) if existing is None else existing
    if runs + len(done) > MAX_RUNS or model.size > MAX_COEFFICIENTS:
        raise LabtrioError(
            f"the optimal search takes up to {MAX_RUNS} runs and {MAX_COEFFICIENTS} coefficients, not "
            f"{runs + len(done)} and {model.size}; choose a simpler model, or replicate a smaller design"
        )
    hard = np.array([factor.hard_to_change and plots is not None for factor in space.factors.values()])
    options = Options(model, hard, criterion == "I", rng)
    chains, sweeps = _effort(runs, model.size)
    search = _Search(model, options, done, runs, blocks, plots, criterion, chains, rng)
    scale = model.size**0.5 / (runs + len(done)) ** 1.5
    for temperature in scale * np.geomspace(HOT, COLD, sweeps):
        if search.perfect():
            break
        search.sweep(temperature)
    search.return_to_best()
    for _ in range(min(sweeps, 12)):
        if search.perfect() or not search.sweep(0):
            break
    points: Array = options.points[search.best_picks[search.best_scores.round(8).argmax()]].sum(axis=1)
    return points


def _effort(runs: int, size: int) -> tuple[int, int]:
    """Chains and sweeps: few for a small design, which is easy, and few for a huge one, which is slow."""
    chains = int(np.clip(500 / size, 1, 16))
    affordable = 4e8 / (runs * (chains * (size**2 + runs * size / 8) + 8000))
    return chains, int(np.clip(min(3 * size, affordable), 4, 100))


class _Search:
    def __init__(
        self,
        model: DesignModel,
        options: Options,
        done: Array,
        runs: int,
        blocks: Codes | None,
        plots: Codes | None,
        criterion: Criterion,
        chains: int,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.options, self.rng, self.offset = model, options, rng, len(done)
        self.moments = model.moments if criterion == "I" else None
        self.weights = weighted(np.eye(len(done) + runs), blocks, plots)
        # A slight prior lets a singular start climb out.
        self.ridge = RIDGE * (model.moments if model.space.constraints else np.eye(model.size))
        plot = np.arange(runs) if plots is None else np.unique(plots[len(done) :], return_inverse=True)[1]
        self.hard_groups = [group for group, slices in enumerate(options.slices_of) if len(slices) > 1]
        self.nearest = {group: options.nearest(options.slices_of[group]) for group in self.hard_groups}
        self.plots = [np.flatnonzero(plot == each) for each in range(plot.max() + 1) if self.hard_groups]
        self.each = np.arange(chains)
        self.best_picks, self.best_scores = options.draw(chains, plot, rng), np.full(chains, -np.inf)
        self.x = np.empty((chains, len(done) + runs, model.size))
        self.x[:, : len(done)] = model.matrix(done)
        self.return_to_best()

    def return_to_best(self) -> None:
        self.picks = self.best_picks.copy()
        self.coded = self.options.rows(self.picks)
        self.x[:, self.offset :] = self.model.expand(self.coded)
        self._refresh()

    def perfect(self) -> bool:
        """Whether a chain is orthogonal with every number at an end of its range, which nothing beats."""
        ideal = self.x.shape[1] * np.eye(self.model.size)
        return self.offset == 0 and bool((np.abs(self.information - ideal).max(axis=(1, 2)) < 1e-3).any())

    def sweep(self, temperature: float) -> bool:
        """Offer every plot and run its moves. Returns whether any chain beat its own best."""
        before = self.best_scores.copy()
        for rows in self.plots:
            if not temperature or self.rng.random() < PLOT_SHARE:
                self._move_plot(rows, temperature)
        if self.plots:
            self._refresh()
        moves = self.options.moves
        for run in range(self.picks.shape[1] if len(moves) else 0):
            many = temperature and len(moves) > MOVES_AT_ONCE
            self._move_run(
                run, moves[self.rng.integers(len(moves), size=MOVES_AT_ONCE)] if many else moves, temperature
            )
        self._refresh()
        return bool((self.best_scores > before).any())

    def _refresh(self) -> None:
        """Invert afresh, since updates gather rounding error, and remember each chain's best design."""
        self.information = self.x.mT @ (self.weights @ self.x) + self.ridge
        self.inverse = np.linalg.inv(self.information)
        self.scores = self._score(self.information)
        better = self.scores > self.best_scores + 1e-8
        self.best_scores[better], self.best_picks[better] = self.scores[better], self.picks[better]

    def _score(self, information: Array) -> Array:
        """The log determinant, or the mean prediction variance on a like scale. More is better."""
        if self.moments is None:
            return np.asarray(np.linalg.slogdet(information)[1])
        variance = (np.linalg.inv(information) * self.moments).sum(axis=(-2, -1))
        return np.asarray(-self.model.size * np.log(np.maximum(variance, 1e-300)))

    def _choose(self, gains: Array, temperature: float) -> tuple[Codes, np.ndarray]:
        """Each chain's move, and whether it beats staying put. Heat lets a chain take small losses."""
        if temperature:
            noise = temperature * self.rng.gumbel(size=(len(gains), gains.shape[1] + 1))
            gains = gains + noise[:, 1:] - noise[:, :1]
        choice = gains.round(7).argmax(axis=1)
        return choice, gains[self.each, choice] > 1e-7

    def _move_run(self, run: int, moves: Codes, temperature: float) -> None:
        """Changing a row by d adds `d u' + u d' + w d d'` to the information: a rank-two update."""
        row, group, inverse = self.offset + run, moves[:, 0], self.inverse
        picks = self.options.shifted(self.picks[:, run, group], moves[:, 1])
        coded = np.where(self.options.owns[group], self.options.coded[picks], self.coded[:, run, None])
        d = self.model.expand(coded)
        d -= self.x[:, row, None]
        u = (self.weights[row] @ self.x)[:, :, None]
        ad, au = d @ inverse, inverse @ u
        dad, cross = np.einsum("cmp,cmp->cm", ad, d), 1 + (d @ au)[..., 0]
        slack = self.weights[row, row] - (u.mT @ au)[:, 0]
        ratio = np.maximum(cross**2 + dad * slack, 1e-9)  # of the determinants
        if self.moments is None:
            gains = np.log(ratio)
        else:
            bau = self.moments @ au
            dbd = np.einsum("cmp,cmp->cm", ad @ self.moments, ad)
            drop = (slack * dbd + 2 * cross * (ad @ bau)[..., 0] - dad * (au.mT @ bau)[:, 0]) / ratio
            left = 1 - drop / (inverse.reshape(len(d), -1) @ self.moments.ravel())[:, None]
            gains = np.where(
                (left > 0) & (ratio > 1e-9), -self.model.size * np.log(np.abs(left) + 1e-300), -99
            )
        choice, taken = self._choose(gains, temperature)
        if not taken.any():
            return
        chain, move = self.each[taken], choice[taken]
        self.picks[chain, run, group[move]] = picks[chain, move]
        self.coded[chain, run] = coded[chain, move]
        self.x[chain, row] += d[chain, move]
        pair = np.concatenate([ad[chain, move][:, :, None], au[chain]], axis=2)
        core = np.array([[slack[chain, 0], cross[chain, move]], [cross[chain, move], -dad[chain, move]]])
        inverse[chain] -= pair @ (core / ratio[chain, move]).transpose(2, 0, 1) @ pair.mT

    def _move_plot(self, runs: Codes, temperature: float) -> None:
        """Change a hard factor for a whole plot, and take each run to the nearest setting still allowed."""
        moves = [(group, nearest) for group in self.hard_groups for nearest in self.nearest[group]]
        if temperature:
            moves = [moves[at] for at in self.rng.permutation(len(moves))[:PLOT_MOVES_AT_ONCE]]
        picks = np.repeat(self.picks[:, None, runs], len(moves), axis=1)
        for at, (group, nearest) in enumerate(moves):
            picks[:, at, :, group] = nearest[picks[:, at, :, group]]
        rows, coded = self.offset + runs, self.options.rows(picks)
        d = self.model.expand(coded) - self.x[:, None, rows]
        half = d.mT @ ((self.weights[rows] @ self.x)[:, None] + self.weights[np.ix_(rows, rows)] @ d / 2)
        information = self.information[:, None] + half + half.mT
        scores = self._score(information)
        choice, taken = self._choose(scores - self.scores[:, None], temperature)
        chain, move = self.each[taken], choice[taken]
        self.picks[chain[:, None], runs] = picks[chain, move]
        self.coded[chain[:, None], runs] = coded[chain, move]
        self.x[chain[:, None], rows] += d[chain, move]
        self.information[chain], self.scores[chain] = information[chain, move], scores[chain, move]
