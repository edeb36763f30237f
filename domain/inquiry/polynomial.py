"""The classical response surface, averaged over which of its further terms belong.

Every factor has a line and a parabola. Each interaction and each higher bend is in or out, and the subsets
are weighed by their evidence (Bayesian model averaging: Box and Meyer 1993, J. Quality Technology 25:94). The
coefficients have normal priors in units of the noise, so each subset's evidence is exact, and draws follow
Student's t.
"""

from collections.abc import Collection
from functools import cached_property
from itertools import combinations, product

import numpy as np
from scipy.special import expit, gammaln

from labtrio.domain.planner.data import Data
from labtrio.domain.planner.surface import inverse_cholesky
from labtrio.domain.space import Space
from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array

Term = tuple[int, ...]
"""Two factors' columns for their interaction, or one for its cubic and quartic bends."""

# Prior SDs of a coefficient on the coded scale. A main effect's is this many noise SDs, or else what the
# main effects show if that is larger; the others are shares of it.
LEAST_MAIN_SD = 3.0
LEVEL_SHARE, INTERACTION_SHARE, CUBIC_SHARE, QUARTIC_SHARE = 30.0, 0.4, 0.5, 1.0

# The variances expected of a block's offset, its drift, and a whole plot or recorded column, over the
# noise's.
BLOCK_RATIO, DRIFT_RATIO, OTHER_RATIO = 1.0, 0.5, 1.0
RATIO_STEPS = 5
LARGEST_RATIO = 1e6  # readings with no noise at all would else leave nothing to invert

# The chance of an interaction where neither, one or both of the factors has a main effect. They are near
# those in 113 published factorials (Li, Sudarsanam and Frey 2006, Complexity 11:32).
INTERACTION_CHANCES = (0.005, 0.045, 0.25)
BEND_CHANCES = (0.02, 0.15)  # that a factor bends more than a parabola does, without and with a main effect
MOST_TERMS_IN_DOUBT = 7  # every subset of these is weighed
MOST_COLUMNS, MOST_COLUMNS_A_TERM = 90, 12  # beyond these, a campaign has too few runs for such a model
LEAST_ERROR_DF = 2.0  # with fewer, Student's t has no variance to plan by
LEAST_WEIGHT = 1e-4  # of a subset that is kept
DRAWS = 1000  # enough to place the end of a 95% interval to a tenth of an SD


def has_room(space: Space) -> bool:
    return len(space.factor_of) + int((~space.categorical).sum()) <= MOST_COLUMNS


class Basis:
    """The model's columns at some points, each scaled by its prior SD."""

    def __init__(self, space: Space, points: Array, main_sd: float) -> None:
        self._space = space
        self._coded = space.coded(points)
        self._main_sd = main_sd

    def main(self) -> Array:
        numeric = self._coded[:, ~self._space.categorical[self._space.factor_of]]
        level = np.full((len(numeric), 1), LEVEL_SHARE)
        return np.asarray(self._main_sd * np.hstack([level, self._coded, numeric**2 - 1 / 3]))

    def of(self, term: Term) -> Array:
        first, *other = (self._coded[:, self._space.factor_of == column] for column in term)
        if other:
            products = first[:, :, None] * other[0][:, None, :]
            return self._main_sd * INTERACTION_SHARE * products.reshape(len(first), -1)
        square = first**2
        cubic = first * (square - 3 / 5)
        quartic = square * (square - 6 / 7) + 3 / 35
        return self._main_sd * np.hstack([CUBIC_SHARE * cubic, QUARTIC_SHARE * quartic])


def _prior_odds(space: Space, active: Array) -> dict[Term, float]:
    """The log odds that each further term belongs, given the chance that each factor has a main effect."""
    factors = len(space.names)
    widths = np.bincount(space.factor_of)
    chances: dict[Term, float] = {}
    for column in np.flatnonzero(~space.categorical).tolist():
        chances[column,] = float(np.interp(active[column], (0, 1), BEND_CHANCES))
    for first, second in combinations(range(factors), 2):
        if widths[first] * widths[second] <= MOST_COLUMNS_A_TERM:
            parents = np.convolve([1 - active[first], active[first]], [1 - active[second], active[second]])
            chances[first, second] = float(parents @ INTERACTION_CHANCES)
    return {term: float(np.log(chance / (1 - chance))) for term, chance in chances.items()}


def log_bayes_factor(precision: Array, readings: Array, columns: Array, df: float | None = None) -> float:
    """Weigh adding these columns, with standard normal coefficients, to a model whose scale is unknown.

    `df` is what the readings have left for judging that scale; by default, their number.
    """
    weighted = precision @ columns
    information = np.eye(columns.shape[1]) + columns.T @ weighted
    score = weighted.T @ readings
    explained = score @ np.linalg.solve(information, score) / (readings @ precision @ readings)
    occam = np.linalg.slogdet(information)[1]
    return float(-(occam + (df or len(readings)) * np.log(max(1 - float(explained), 1e-12))) / 2)


def with_columns(precision: Array, columns: Array) -> Array:
    """The readings' precision once the model has these columns too (Woodbury's identity)."""
    weighted = precision @ columns
    information = np.eye(columns.shape[1]) + columns.T @ weighted
    return np.asarray(precision - weighted @ np.linalg.solve(information, weighted.T))


def _variance_ratios(patterns: Array, expected: Array, readings: Array) -> Array:
    """Estimate the variance that goes with each pattern, over that of the noise, whose pattern is first.

    This is MacKay's (1992) fixed-point update, with one degree of freedom's worth of the `expected` ratios.
    """
    ratios = expected.copy()
    for _ in range(RATIO_STEPS):
        precision = np.linalg.inv(np.tensordot(ratios, patterns, 1))
        weights = precision @ readings
        noise = readings @ weights / len(readings)
        squares = ratios**2 * (patterns @ weights @ weights) / noise
        degrees_of_freedom = ratios * (patterns * precision).sum(axis=(1, 2))
        variances = (squares + expected) / (degrees_of_freedom + 1)
        ratios = np.minimum(variances / variances[0], LARGEST_RATIO)
    return ratios


class Polynomial:
    """The terms in `tested` are always in, so that a hypothesis about one is not decided by its prior.

    `extra` has further columns, with a row for each run that is used, whose evidence is wanted.
    """

    def __init__(self, data: Data, tested: Collection[Term] = (), extra: Array | None = None) -> None:
        self.data = data = data.take(np.flatnonzero(~data.ignored))
        self._centre = float(data.readings.mean())
        self.readings = data.readings - self._centre
        nuisance = np.array(data.nuisance())
        main = Basis(data.space, data.points, 1.0).main()
        expected = [1.0, BLOCK_RATIO, DRIFT_RATIO, *[OTHER_RATIO] * (len(nuisance) - 3), LEAST_MAIN_SD**2]
        of_extra = np.zeros((len(data), len(data))) if extra is None else extra @ extra.T
        patterns = np.concatenate([nuisance, [main @ main.T + of_extra]])
        *self.ratios, main_ratio = _variance_ratios(patterns, np.array(expected), self.readings)
        self.main_sd = max(LEAST_MAIN_SD, main_ratio**0.5)
        whiten = inverse_cholesky(np.tensordot(self.ratios, nuisance, 1) + self.main_sd**2 * of_extra)
        self._nuisance_precision = whiten.T @ whiten

        odds = _prior_odds(data.space, self._active(self.main_sd * main))
        self._tested = [term for term in odds if term in tested]
        odds = {term: each for term, each in odds.items() if term not in tested}
        self._optional = self._likeliest_terms(odds)
        self._weigh_subsets(np.array([odds[term] for term in self._optional]))
        none_belongs = -np.logaddexp(0, list(odds.values())).sum()
        half = len(data) / 2
        self.evidence += none_belongs + np.log(whiten.diagonal()).sum() + gammaln(half) - half * np.log(np.pi)

    def _active(self, main: Array) -> Array:
        """The chance that each factor has a main effect, from even odds."""
        space = self.data.space
        owners = np.concatenate([[-1], space.factor_of, np.flatnonzero(~space.categorical)])
        evidence = []
        for column in range(len(space.names)):
            without = with_columns(self._nuisance_precision, main[:, owners != column])
            evidence.append(log_bayes_factor(without, self.readings, main[:, owners == column]))
        return np.asarray(expit(evidence))

    def _parts(self, points: Array, optional: list[Term]) -> list[Array]:
        """The columns that are always in, and then each optional term's."""
        basis = Basis(self.data.space, points, self.main_sd)
        always = np.hstack([basis.main(), *map(basis.of, self._tested)])
        return [always, *map(basis.of, optional)]

    def columns(self, points: Array) -> Array:
        return np.hstack(self._parts(points, self._optional))

    def _likeliest_terms(self, odds: dict[Term, float]) -> list[Term]:
        """Select terms forwards while one is more likely in than out, and fill up with the runners-up."""
        always, *parts = self._parts(self.data.points, list(odds))
        left = dict(zip(odds, parts, strict=True))
        precision = with_columns(self._nuisance_precision, always)
        chosen: list[Term] = []
        while left and len(chosen) < MOST_TERMS_IN_DOUBT:
            scores = {
                term: odds[term] + log_bayes_factor(precision, self.readings, left[term]) for term in left
            }
            ranking = sorted(scores, key=lambda term: -round(scores[term], 6))
            if scores[ranking[0]] < 0:
                return (chosen + ranking)[:MOST_TERMS_IN_DOUBT]
            chosen.append(ranking[0])
            precision = with_columns(precision, left.pop(ranking[0]))
        return chosen

    def _weigh_subsets(self, odds: Array) -> None:
        parts = self._parts(self.data.points, self._optional)
        subsets = np.array([(1, *each) for each in product((0, 1), repeat=len(odds))])
        masks = subsets.repeat([part.shape[1] for part in parts], axis=1)
        columns = np.hstack(parts)
        weighted = self._nuisance_precision @ columns
        information = (columns.T @ weighted) * masks[:, :, None] * masks[:, None, :] + np.eye(masks.shape[1])
        scores = masks * (weighted.T @ self.readings)
        means = np.linalg.solve(information, scores[:, :, None])[:, :, 0]
        total = self.readings @ self._nuisance_precision @ self.readings
        residuals = np.maximum(total - (means * scores).sum(axis=1), 1e-12 * total)
        occam = np.linalg.slogdet(information)[1]
        evidence = subsets[:, 1:] @ odds - (occam + len(self.data) * np.log(residuals)) / 2
        self.evidence = float(np.logaddexp.reduce(evidence))
        weights = np.exp(evidence - self.evidence)
        kept = weights > LEAST_WEIGHT
        self._weights = weights[kept] / weights[kept].sum()
        self._masks, self._means = masks[kept], means[kept]
        self._roots = np.linalg.inv(np.linalg.cholesky(information[kept]))
        # The noise is judged by the residuals alone, as broad priors would make small effects speak for less
        # of it.
        fitted_df = masks.shape[1] - (self._roots**2).sum(axis=(1, 2))
        self._error_df = np.maximum(len(self.data) - fitted_df, LEAST_ERROR_DF)
        self._residuals = np.maximum(residuals[kept] - (self._means**2).sum(axis=1), 1e-12 * total)

    @property
    def noise_variance(self) -> float:
        return float(self._weights @ (self._residuals / self._error_df))

    @property
    def precision(self) -> Array:
        """Of the readings, in units of the noise, with each term's variance scaled by its chance."""
        columns = self.columns(self.data.points) * np.sqrt(self._weights @ self._masks)
        return with_columns(self._nuisance_precision, columns)

    @property
    def error_df(self) -> float:
        return float(self._weights @ self._error_df)

    @cached_property
    def _coefficients(self) -> Array:
        """Draws from the posterior, one a column."""
        rng = stream(len(self.data), "coefficients")
        roots = self._roots
        draws = []
        for subset, count in enumerate(rng.multinomial(DRAWS, self._weights)):
            noise_sd = np.sqrt(self._residuals[subset] / rng.chisquare(self._error_df[subset], (count, 1)))
            spread = rng.standard_normal((count, roots.shape[1])) @ roots[subset]
            draws.append((self._means[subset] + noise_sd * spread) * self._masks[subset])
        return np.asarray(rng.permutation(np.vstack(draws)).T)

    def draws(self, points: Array) -> Array:
        """`DRAWS` draws of the mean reading at each point, one a column."""
        return np.asarray(self._centre + self.columns(points) @ self._coefficients)

    @cached_property
    def _covariance_root(self) -> Array:
        values, vectors = np.linalg.eigh(np.cov(self._coefficients))
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))

    def loadings(self, points: Array) -> Array:
        """Rows whose products are the posterior covariances of the mean readings at these points."""
        return np.asarray(self.columns(points) @ self._covariance_root)
