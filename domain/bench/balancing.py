"""Deals samples to wells so that nothing about a sample goes with where it is.

The imbalance is the sum of squared covariances between the samples' traits and the wells' traits. That is a
quadratic assignment problem, which pairwise swaps from a random start solve well enough. The start keeps the
layout a random one among those that are balanced.
"""

from collections.abc import Sequence

import numpy as np

from labtrio.formats.wells import Well, patterns_of
from labtrio.stats.matrix import Array, Codes

# A rim effect and a steady gradient are the common faults of a plate, so they count for more than one line.
_COMMON_FAULT_WEIGHT = 4.0
_MOST_SWEEPS = 12  # the swaps die out in five or so
EFFORT = 480  # samples in all starts together; it is the small layouts that get stuck
_DIGITS = 9  # gains are rounded, so that every machine breaks a tie alike


def well_traits(wells: Sequence[Well], size: int) -> Array:
    """A row for each well: the edge, a slope each way, and each row and column of the plate."""
    rows, columns = np.array(wells).T
    smooth = np.column_stack(list(patterns_of(wells, size).values()))
    return np.hstack([_COMMON_FAULT_WEIGHT * standardised(smooth), group_traits(rows), group_traits(columns)])


def standardised(columns: Array) -> Array:
    """Each column centred, and of length 1 unless it is constant."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 1e-9, lengths, np.inf))


def group_traits(labels: Array | Sequence[str]) -> Array:
    """A centred column for each group, weighted so that small groups count as much as large ones."""
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray((np.eye(len(counts))[codes] - counts / len(codes)) / np.sqrt(counts))


def balanced(
    samples: Array,
    slots: Array,
    wanted: Codes,
    offered: Codes,
    rng: np.random.Generator,
    effort: int = EFFORT,
) -> Codes:
    """The slot of each sample. Both come as rows of traits, and an empty slot has a sample of zeros.

    A sample's number in `wanted` has to be its slot's in `offered`.
    """
    layouts = []
    for _ in range(max(effort // len(samples), 1)):
        start = np.empty_like(wanted)
        start[np.argsort(wanted, kind="stable")] = np.lexsort((rng.random(len(offered)), offered))
        layouts.append(_swapped(samples, slots, start, wanted))
    return min(layouts, key=lambda slot: round(float(((samples.T @ slots[slot]) ** 2).sum()), _DIGITS))


def _swapped(samples: Array, slots: Array, start: Codes, may_swap: Codes) -> Codes:
    slot, alike = start.copy(), samples @ samples.T
    held = slots[slot]
    near = held @ held.T
    pull = alike @ near  # of each sample's place in the objective, were it in each other sample's slot
    for _ in range(_MOST_SWEEPS):
        swapped = False
        for one in range(len(slot)):
            gain = _gains(one, alike, near, pull).round(_DIGITS)
            other = int(np.where(may_swap == may_swap[one], gain, 0).argmax())
            if may_swap[other] != may_swap[one] or gain[other] <= 0:
                continue
            pair, turned = [one, other], [other, one]
            pull += np.outer(alike[one] - alike[other], near[other] - near[one])
            slot[pair], pull[:, pair] = slot[turned], pull[:, turned]
            near[pair] = near[turned]
            near[:, pair] = near[:, turned]
            swapped = True
        if not swapped:
            break
    return slot


def _gains(one: int, alike: Array, near: Array, pull: Array) -> Array:
    """By how much the imbalance falls if this sample trades slots with each of the others."""
    unlike = alike[one, one] + alike.diagonal() - 2 * alike[one]
    apart = near[one, one] + near.diagonal() - 2 * near[one]
    first_order = pull[one] + pull[:, one] - pull[one, one] - pull.diagonal()
    return np.asarray(-2 * first_order - unlike * apart)
