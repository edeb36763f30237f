"""Treatments, numbered from 0, in rows and columns, in sequences or in small blocks."""

from itertools import count

import numpy as np

from labtrio.stats.matrix import Codes

_SEARCH_CELLS = 60_000_000  # swaps weighed in all, which takes about a second
_MOST_SWAPS = 3000
_TABU = 5  # swaps for which a treatment may not go back to a block that it left


def latin_square(treatments: int, rng: np.random.Generator) -> Codes:
    """The cyclic square with its rows, columns and labels shuffled, which is enough for a valid test."""
    rows, columns, labels = (rng.permutation(treatments) for _ in range(3))
    return np.asarray(labels[(rows[:, None] + columns) % treatments])


def williams_sequences(treatments: int) -> Codes:
    """One sequence in a row, such that each treatment follows each other equally often (Williams 1949)."""
    steps = np.arange(treatments)
    first = np.where(steps % 2, (steps + 1) // 2, -(steps // 2))
    square = (first + steps[:, None]) % treatments
    return np.vstack([square, square[:, ::-1]]) if treatments % 2 else square


def fewest_balanced_blocks(treatments: int, size: int) -> int:
    """The fewest blocks in which every pair of treatments could meet equally often."""
    pairs_in_block, pairs = size * (size - 1), treatments * (treatments - 1)
    return next(
        blocks
        for blocks in count(treatments)  # Fisher's inequality
        if blocks * size % treatments == 0 and blocks * pairs_in_block % pairs == 0
    )


def incomplete_blocks(treatments: int, size: int, blocks: int, rng: np.random.Generator) -> Codes:
    """One block in a row. A tabu search swaps treatments between blocks until pairs meet evenly."""
    plots, block = np.arange(blocks * size) % treatments, np.arange(blocks).repeat(size)
    best, least = plots.copy(), np.inf
    barred_until = np.zeros((treatments, blocks))
    for step in range(min(_MOST_SWAPS, _SEARCH_CELLS // len(plots) ** 2)):
        incidence = np.zeros((treatments, blocks))
        incidence[plots, block] = 1
        meetings = incidence @ incidence.T
        np.fill_diagonal(meetings, 0)
        if (unevenness := (meetings**2).sum()) < least:
            best, least = plots.copy(), unevenness
        if np.ptp(meetings[np.triu_indices(treatments, 1)]) <= 1:
            break
        # What the sum of squared meetings gains, over four, if two plots swap their treatments.
        company = (meetings @ incidence)[plots][:, block]
        moving = company - company.diagonal()[:, None]
        shared = (incidence.T @ incidence)[block][:, block]
        change = moving + moving.T - 2 * meetings[plots][:, plots] + 2 * (size - 1 - shared)
        closed = ((incidence > 0) | (barred_until > step))[plots][:, block]
        change = np.where(closed | closed.T, np.inf, change + rng.random(change.shape) / 2)
        if np.isfinite(change.min()):
            pair = np.array(np.unravel_index(change.argmin(), change.shape))
            barred_until[plots[pair], block[pair]] = step + _TABU
            plots[pair] = plots[pair[::-1]]
    return np.asarray(rng.permutation(treatments)[best].reshape(blocks, size))
