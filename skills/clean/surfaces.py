"""Runs that no surface through the other runs explains.

Planes, quadratics and smooth bumps compete by how well they predict, once the worst few runs are set aside.
The verdict comes from the last deletion that is clear, so that several outliers cannot mask one another, as
in Rosner's (1983) generalised ESD test.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from labtrio.skills.clean.deletion import MOST_DELETIONS, Deletions
from labtrio.skills.clean.scales import Scale, scales_for
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array

_ALPHA, _LEAST_SDS = 0.01, 5.0  # for the whole table by Bonferroni; real noise has longer tails than that
_FEWEST_RUNS, _FEWEST_DF = 6, 3
_CLEAR_OF_NEXT = 2  # a sharp peak also leaves large residuals, but they tail off, and mistakes stand apart
_BEYOND_DOUBT, _COMPANION = 1.3, 0.8  # times the critical value: to count unaided, and beside a clear one
_RANGES_IF_FEW_RUNS = 5.0  # while the factors' effects are unknown, only something huge is not their doing

# Prior SDs of the coefficients, in units of the noise.
_UNSHRUNK, _SLOPE_PRIOR, _BUMP_PRIOR = 1e3, 3, 10
_BUMP_WIDTHS = (0.15, 1.0)  # squared, for each coded column: a local bump, and one across the region
_MOST_CENTRES, _MOST_LEVELS, _MOST_PRODUCTS, _MOST_CELLS = 100, 100, 150, 2_000_000  # these bound the time

Outlying = list[tuple[int, float, float]]
"""Each outlying run, the value expected there, and how many SDs lie between."""


class _Surface(NamedTuple):
    features: Array
    df: int  # the runs to spare beyond its unshrunk columns
    smooth: bool = False


@dataclass(frozen=True)
class _Fit:
    surface: _Surface
    scale: Scale
    deletions: Deletions
    error: float  # of prediction, in the response's units


def shows_the_factors(runs: int, factors: int) -> bool:
    """Whether there are runs enough for a slope and a curve in each factor, and a few more."""
    return runs >= 2 * factors + 4


def far_from_surface(runs: Layout, y: Array, step: float) -> Outlying:
    most = min(max(3, runs.n // 5), (runs.n - 2) // 2, MOST_DELETIONS)  # a fifth may be wrong, and never half
    fits = sorted(_fits(runs, y, most), key=lambda fit: fit.error)
    if not fits:
        return []
    best, untransformed = fits[0], next(fit for fit in fits if fit.scale.power == 1)
    ranges = 1.0 if shows_the_factors(runs.n, len(runs.factors)) else _RANGES_IF_FEW_RUNS
    found = _outlying(best, y, step, most, ranges)
    if best is untransformed:
        return found
    # Logarithms make much of a poor run, or of a ratio between two tiny values, so it must be high as it is.
    found = [
        (run, expected, score)
        for run, expected, score in found
        if y[run] - expected > 3 * untransformed.error
    ]
    return found or _hidden_by_logs(best, _outlying(untransformed, y, step, most, 1.5 * ranges))


def _hidden_by_logs(logged: _Fit, huge: Outlying) -> Outlying:
    """Logarithms shrink a huge mistake. It counts if it dwarfs the rest and is still unusual in logs."""
    if not huge:
        return []
    _, scores = logged.deletions.against_rest([run for run, _, _ in huge], logged.surface.df)
    return [each for each, score in zip(huge, scores, strict=True) if score > 2.5]  # about 1 in 100


def _fits(runs: Layout, y: Array, most: int) -> Iterator[_Fit]:
    """Each surface on each scale, without its worst few runs."""
    if runs.n < _FEWEST_RUNS:
        return
    scales = [scale for scale in scales_for(y) if scale.power != 0.5]
    trimmed = min(most, max(3, runs.n // 12), 10)
    for surface in _surfaces(runs):
        is_flat = surface.df == runs.n - 1
        if surface.df - min(most, 3) < (_FEWEST_DF if is_flat else 2 * _FEWEST_DF):
            continue
        features = surface.features
        solved = features @ np.linalg.inv(features.T @ features + np.eye(features.shape[1]))
        for scale in scales:
            deletions = Deletions(features, solved, scale.to(y))
            deletions.delete_up_to(trimmed)
            error = deletions.leave_one_out_error() * scale.jacobian(y[deletions.remaining])
            penalty = 1 + 3 / (surface.df - len(deletions.steps))  # with few df, a good fit may be luck
            yield _Fit(surface, scale, deletions, error * penalty)


def _outlying(fit: _Fit, y: Array, step: float, most: int, ranges: float) -> Outlying:
    """Without a simple surface that fits, a run has to miss by `ranges` times the range of the rest."""
    deletions, df = fit.deletions, fit.surface.df
    z, least_sd = fit.scale.to(y), fit.scale.least_sd(y, step)
    is_simple = not fit.surface.smooth and ranges == 1
    deletions.delete_up_to(min(most, df - _FEWEST_DF))
    for count in range(len(deletions.steps), 0, -1):
        last, deleted = deletions.steps[count - 1], [each.run for each in deletions.steps[:count]]
        sd = max(np.sqrt(last.squares / (df - count)), least_sd[last.run], 1e-6 * np.ptp(z))
        critical = max(-float(stdtrit(df - count, _ALPHA / 2 / len(y))), _LEAST_SDS)
        if last.size < critical * sd or last.size < _CLEAR_OF_NEXT * last.next_size:
            continue
        is_huge = abs(last.gap) > ranges * np.ptp(np.delete(z, deleted))
        if is_huge or (is_simple and last.size > _BEYOND_DOUBT * critical * sd):
            # A sound run may have been dragged out early, so each is judged against the rest alone.
            gaps, scores = deletions.against_rest(deleted, df, sd)
            expected = map(fit.scale.back, (z[deleted] - gaps).tolist())
            judged = zip(deleted, expected, scores.tolist(), strict=True)
            return [(run, value, score) for run, value, score in judged if score > _COMPANION * critical]
    return []


def _surfaces(runs: Layout) -> Iterator[_Surface]:
    """A constant; then with the blocks, a plane, a quadratic, and smooth bumps."""
    ones = np.ones((runs.n, 1))
    blocks, settings = _coded(runs)
    yield _Surface(_UNSHRUNK * ones, runs.n - 1)
    if blocks.size:
        yield _unshrunk(ones, blocks)
    if not settings.size:
        return
    yield _unshrunk(ones, blocks, settings)
    first, second = np.triu_indices(settings.shape[1])
    if len(first) < min(runs.n, _MOST_CELLS / runs.n, _MOST_PRODUCTS):
        yield _unshrunk(ones, blocks, settings, settings[:, first] * settings[:, second])
    if runs.n * _MOST_CENTRES <= _MOST_CELLS:
        for bumps in _bumps(settings):
            features = [_UNSHRUNK * ones, _SLOPE_PRIOR * blocks, _SLOPE_PRIOR * settings, _BUMP_PRIOR * bumps]
            yield _Surface(np.hstack(features), runs.n - 2, smooth=True)


def _coded(runs: Layout) -> tuple[Array, Array]:
    """The columns of the blocks and covariates, and those of the factors."""
    blocks, settings = [np.zeros((runs.n, 0))], [np.zeros((runs.n, 0))]
    for name, column in runs.columns.items():
        if column.width > min(_MOST_LEVELS, _MOST_CELLS / runs.n):
            continue
        names_single_runs = column.categorical and len(column.levels) > runs.n / 2
        if name in runs.factors:
            settings.append(column.coded())
        elif name in (*runs.nuisance, runs.unit) and not names_single_runs:
            blocks.append(column.coded())
    return np.hstack(blocks), np.hstack(settings)


def _unshrunk(*columns: Array) -> _Surface:
    matrix = np.hstack(columns)
    rank = int(np.linalg.matrix_rank(matrix.T @ matrix, hermitian=True))
    return _Surface(_UNSHRUNK * matrix, len(matrix) - rank)


def _bumps(settings: Array) -> Iterator[Array]:
    """For each width, the Nyström features of a Gaussian kernel (Williams and Seeger 2001)."""
    n, columns = settings.shape
    centres = np.linspace(0, n - 1, min(n, _MOST_CENTRES)).round().astype(int)
    lengths = (settings**2).sum(axis=1)
    squared_distances = (lengths[:, None] + lengths[centres] - 2 * settings @ settings[centres].T).clip(min=0)
    for width in _BUMP_WIDTHS:
        kernel = np.exp(-squared_distances / (width * 2 * columns))
        root = np.linalg.cholesky(kernel[centres] + 1e-6 * np.eye(len(centres)))
        yield kernel @ np.linalg.inv(root).T
