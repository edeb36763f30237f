"""Split given runs into blocks, so that a shift between blocks costs the model as little as it can."""

from collections.abc import Iterator
from math import gcd

import numpy as np

from labtrio.domain.designs.model import MAX_COLUMNS, DesignModel, column_count, indicators
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import model_terms

SPARE_WEIGHT = 0.02  # of interactions and curvature outside the model, which are kept clear if that is free
ROWS_AT_ONCE = 128


def even_labels(count: int, groups: int) -> Codes:
    """`count` labels in rising order, with group sizes that differ by one at most."""
    return np.arange(count) * groups // count


def split(model: DesignModel, points: Array, count: int, rng: np.random.Generator, centres: int = 0) -> Codes:
    """A block for each point. The last `centres` points are dealt out evenly."""
    free = len(points) - centres
    if count == 1 or free < count:
        return even_labels(len(points), count)
    shares = np.bincount(np.arange(free, len(points)) % count, minlength=count)
    dealt = np.arange(count).repeat(shares)
    effects = _effects(model, points)
    starts = [np.concatenate([labels, dealt]) for labels in _starts(points[:free], count, rng)]
    scores = np.array([_score(effects, labels) for labels in starts]).round(8)
    best = starts[scores.argmax()]
    for _ in range(12 if free <= ROWS_AT_ONCE else 1):
        if _score(effects, best) > -1e-8:  # orthogonal
            break
        shuffled = np.concatenate([rng.permutation(best[:free]), dealt])
        climbed = [_climb(effects, labels, free, rng) for labels in (best, shuffled)]
        best = max(climbed, key=lambda labels: round(_score(effects, labels), 8))
    return best


def _effects(model: DesignModel, points: Array) -> Array:
    """Orthogonal columns for what blocks should not be tied to, each as long as it is important."""
    space = model.space
    matrix, degrees = model.matrix(points), np.array([len(term) for term in model.owners])
    # All but 1, so that if one of the model's terms has to go, it is the one of highest order.
    spans = [(matrix[:, degrees == d], 1 - min(10.0 ** (d - 8), 0.3)) for d in range(1, degrees.max() + 1)]
    wider = model_terms(space.names, "quadratic", np.array(space.names)[space.categorical].tolist())
    if column_count(space, wider) <= min(MAX_COLUMNS, 2_000_000 // len(points)):
        spans.append((DesignModel(space, wider).matrix(points), SPARE_WEIGHT))
    basis, columns = np.full((len(points), 1), len(points) ** -0.5), []
    for span, weight in spans:
        left, sizes, _ = np.linalg.svd(span - basis @ (basis.T @ span), full_matrices=False)
        basis = np.hstack([basis, left[:, sizes > 1e-7]])
        columns.append(left[:, sizes > 1e-7] * weight**0.5)
    return np.hstack(columns)


def _score(effects: Array, labels: Codes) -> float:
    """The log of the share of the model's determinant that survives these blocks."""
    member = indicators(labels)
    tied = effects.T @ (member / np.sqrt(member.sum(axis=0)))
    return float(np.linalg.slogdet(np.eye(tied.shape[1]) - tied.T @ tied)[1])


def _starts(points: Array, count: int, rng: np.random.Generator) -> Iterator[Codes]:
    """Textbook splits, which swaps alone rarely find: whole replicates, and sums of levels modulo a prime."""
    codes = np.column_stack([np.unique(column.round(9), return_inverse=True)[1] for column in points.T])
    _, kind, copies = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    copy = np.empty(len(points), dtype=np.intp)
    copy[np.argsort(kind, kind="stable")] = np.concatenate([np.arange(each) for each in copies])
    even = np.sort(np.arange(len(points)) % count)
    yield even[np.lexsort((rng.random(len(points)), copy)).argsort()]
    sets = gcd(count, *copies.tolist())
    primes, rest = [], count // sets
    for prime in (2, 3, 5, 7):
        while rest % prime == 0:
            primes.append(prime)
            rest //= prime
    for _ in range(min(300, 2_000_000 // (len(points) * count)) if primes and rest == 1 else 0):
        labels = copy % sets
        for prime in primes:
            labels = labels * prime + codes @ rng.integers(prime, size=codes.shape[1]) % prime
        if (np.sort(labels) == even).all():
            yield labels


def _climb(effects: Array, labels: Codes, free: int, rng: np.random.Generator) -> Codes:
    """Swap the best two runs until no swap helps. Each swap changes the determinant by a rank-two term."""
    labels = labels.copy()
    for _ in range(min(free, 400)):
        member = indicators(labels)
        rest = member - effects @ (effects.T @ member)
        inverse = np.linalg.inv(member.T @ rest)
        rows = np.arange(free) if free <= ROWS_AT_ONCE else rng.permutation(free)[:ROWS_AT_ONCE]
        z, u = member[rows], rest[rows]
        weight = _gaps(np.eye(len(rows)) - effects[rows] @ effects[rows].T)
        cross = 1 - _gaps(z @ inverse @ u.T)
        ratio = cross**2 + _gaps(z @ inverse @ z.T) * (weight - _gaps(u @ inverse @ u.T))
        best = ratio.astype(np.float32).argmax()
        if ratio.flat[best] <= 1 + 1e-6:
            break
        pair = rows[list(np.unravel_index(best, ratio.shape))]
        labels[pair] = labels[pair[::-1]]
    return labels


def _gaps(products: Array) -> Array:
    """`(a_i - a_j) . (b_i - b_j)` for every pair, from the products `a_i . b_j`."""
    own = products.diagonal()
    gaps: Array = own[:, None] + own - products - products.T
    return gaps
