"""Units dealt to batches of given sizes so that the batches' means agree, which is called anticlustering.

From a random deal, exchanges lower the sum of squares between batches (Papenberg and Klau 2021). Each round
pairs the batches off, and weighs the exchanges within every pair at once by matrix products.
"""

import heapq
from collections.abc import Iterable

import numpy as np

from labtrio.stats.matrix import Array, Codes

_CANDIDATES = 48  # units of a batch that one round looks at; twice as many gain nothing measurable
_ROUNDS = 50  # between two looks at the progress
_MOST_LOOKS = 60
_LEAST_GAIN = 0.001  # of the sum of squares, for the search to go on
_WARM_ROUNDS = 200
_WARMTH = (0.3, 0.01)  # the uphill step allowed at first and at last, against a feature's mean square
_FRESH_STARTS_TIMES_UNITS, _MOST_STARTS = (
    300,
    6,
)  # few units have poor local optima, and are quick to try again
_SIZE_WEIGHTS = (0.3, 1.0, 3.0, 30.0)  # of one sample too many, against a unit's features
_MOST_REPACKINGS = 6
_MINOR_WEIGHTS = (0.2, 0.01)  # while warm, and at the end
_STEPS = 2.0**20  # features become whole numbers up to this, so that sums are exact on every processor


def deal(
    categories: Array,
    amounts: Array,
    minor: Array,
    counts: Codes,
    targets: Codes,
    rooms: Codes,
    rng: np.random.Generator,
) -> Codes:
    """The batch of each unit, from 0.

    The three matrices hold each unit's features, centred and summed over its `counts` samples. `minor` ones
    are balanced as far as the others allow. A batch gets its target of samples as nearly as the units allow,
    and no more than its room if a way is found.
    """
    main = np.hstack([categories, amounts])

    def attempt() -> tuple[tuple[bool, int, float], Codes]:
        search = _Search(counts, targets, rng)
        if counts.min() < counts.max():
            search.pack(main, rooms)
        search.settle(categories, sideways=True)  # alone, since amounts would block every sideways step
        warm, cold = (np.hstack([main, weight * minor]) for weight in _MINOR_WEIGHTS)
        search.anneal(warm)
        left = search.settle(cold)
        sizes = search.sizes()
        faults = bool((sizes > rooms).any()), int(((sizes - targets) ** 2).sum()), round(left, 12)
        return faults, search.batches()

    starts = int(np.clip(_FRESH_STARTS_TIMES_UNITS // len(counts), 1, _MOST_STARTS))
    return min((attempt() for _ in range(starts)), key=lambda each: each[0])[1]


def _first_deal(counts: Codes, targets: Codes, rng: np.random.Generator) -> Codes:
    """The largest units first, each to the batch with the most room, and otherwise at random."""
    order = np.lexsort((rng.random(len(counts)), -counts))
    rooms = [(-int(target), rng.random(), batch) for batch, target in enumerate(targets)]
    heapq.heapify(rooms)
    batches = np.empty(len(counts), dtype=np.intp)
    for unit, count in zip(order.tolist(), counts[order].tolist(), strict=True):
        room, tie, batch = rooms[0]
        heapq.heapreplace(rooms, (room + count, tie, batch))
        batches[unit] = batch
    return batches


class _Search:
    """`slots[batch]` lists its units. A last, empty unit pads the lists, and lets a unit move alone."""

    def __init__(self, counts: Codes, targets: Codes, rng: np.random.Generator) -> None:
        self.targets, self.rng, self.empty = targets, rng, len(counts)
        self.counts = np.append(counts, 0)
        batches = _first_deal(counts, targets, rng)
        lengths = np.bincount(batches, minlength=len(targets))
        width = lengths.max() + (2 if counts.min() < counts.max() else 0)
        self.slots = np.full((len(targets), width), self.empty)
        self.slots[np.arange(width) < lengths[:, None]] = np.argsort(batches, kind="stable")
        self.keeps_sizes = True

    def sizes(self) -> Codes:
        return np.asarray(self.counts[self.slots].sum(axis=1))

    def batches(self) -> Codes:
        batches = np.empty(self.empty + 1, dtype=np.intp)
        batches[self.slots] = np.arange(len(self.slots))[:, None]
        return batches[:-1]

    def pack(self, features: Array, rooms: Codes) -> None:
        """Exchange units of unlike sizes too, with a batch's size as a feature that counts ever more."""
        self.keeps_sizes = False
        counts = self.counts[:-1, None].astype(float)
        usual = np.sqrt((features**2).sum(axis=1).mean()) or 1.0
        for weight in _SIZE_WEIGHTS:
            self._load(np.hstack([weight * usual * counts, features]))
            self.sums[:, 0] -= (self.scale * weight * usual * self.targets).round()
            self._rounds(np.zeros(_ROUNDS))
        aims = self.targets.astype(float)
        for _ in range(_MOST_REPACKINGS):
            if (self.sizes() == self.targets).all():
                break
            self._load(counts)
            self.sums[:, 0] -= (self.scale * aims).round()
            self._rounds(np.linspace(self.scale**2, 0, _WARM_ROUNDS) / 4)
            if not (overfull := self.sizes() > rooms).any():
                break
            aims -= overfull  # so that what is too much goes to a batch with room to spare
        self.keeps_sizes = True

    def anneal(self, features: Array) -> None:
        if self._load(features):
            mean_square = (self.features**2).sum() / self.counts.sum() / features.shape[1]
            self._rounds(np.geomspace(*_WARMTH, _WARM_ROUNDS) * mean_square)

    def settle(self, features: Array, sideways: bool = False) -> float:
        """Downhill until little is gained. It returns the sum of squares that is left."""
        if not self._load(features):
            return 0.0
        left = self._between()
        for _ in range(_MOST_LOOKS):
            self._rounds(np.full(_ROUNDS, _STEPS**2 * 1e-4 if sideways else 0.0), double=not sideways)
            before, left = left, self._between()
            if left >= before * (1 - _LEAST_GAIN):
                break
        return left

    def _load(self, features: Array) -> bool:
        """Whether there is anything to balance."""
        largest = np.abs(features).max(initial=0.0)
        self.scale = _STEPS / (largest or 1.0)
        self.features = np.vstack([features * self.scale, np.zeros(features.shape[1])]).round()
        self.squares = (self.features**2).sum(axis=1)
        self.sums = np.array([self.features[units].sum(axis=0) for units in self.slots])
        self.divisors = np.maximum(self.sizes() if self.keeps_sizes else self.targets, 1)[:, None]
        return bool(largest)

    def _between(self) -> float:
        return float((self.sums**2 / self.divisors).sum() / self.scale**2)

    def _rounds(self, warmths: Iterable[float], double: bool = True) -> None:
        pairs, width = len(self.slots) // 2, self.slots.shape[1]
        seen = min(width, _CANDIDATES)
        for warmth in warmths:
            batches = self.rng.permutation(len(self.slots))[: 2 * pairs]
            lots = self.rng.random((2 * pairs, width)) + (self.slots[batches] == self.empty)
            places = lots.argsort(axis=1)[:, :seen]
            units = self.slots[batches[:, None], places]
            limits = warmth * self.rng.exponential(size=pairs)
            for pair, mine, theirs in self._exchanges(batches, units, limits, double):
                first, second = batches[pair], batches[pairs + pair]
                leaving, coming = units[pair, mine], units[pairs + pair, theirs]
                self.slots[first, places[pair, mine]] = coming
                self.slots[second, places[pairs + pair, theirs]] = leaving
                difference = self.features[coming] - self.features[leaving]
                self.sums[first] += difference
                self.sums[second] -= difference

    def _exchanges(
        self, batches: Codes, units: Codes, limits: Array, double: bool
    ) -> list[tuple[Codes, Codes, Codes]]:
        """For each pair of batches its best exchange or two, if the change is below its limit."""
        pairs = len(limits)
        first, second, mine, theirs = batches[:pairs], batches[pairs:], units[:pairs], units[pairs:]
        ours, others = self.features[mine], self.features[theirs]
        # Taking a difference d into the first batch changes the sum of squares as |d|² + 2 d·gap.
        n1, n2 = self.divisors[first], self.divisors[second]
        gap = ((n2 * self.sums[first] - n1 * self.sums[second]) / (n1 + n2)).round()[:, :, None]
        change = ours @ (-2 * others).transpose(0, 2, 1)
        change += self.squares[mine][:, :, None]
        change += self.squares[theirs][:, None, :]
        useless = change == 0
        if self.keeps_sizes:
            useless |= self.counts[mine][:, :, None] != self.counts[theirs][:, None, :]
        change += 2 * (others @ gap).transpose(0, 2, 1)
        change -= 2 * (ours @ gap)
        change[useless] = np.inf
        each = np.arange(pairs)
        partners = change.argmin(axis=2)
        gains = np.take_along_axis(change, partners[:, :, None], axis=2)[:, :, 0]
        one = two = gains.argmin(axis=1)
        best = gains[each, one]
        if double:
            one, two, best = _best_two(others[each[:, None], partners] - ours, gains, partners)
        made = each[best < limits]
        twice = made[one[made] != two[made]]
        return [(pair, unit[pair], partners[pair, unit[pair]]) for pair, unit in ((made, one), (twice, two))]


def _best_two(differences: Array, gains: Array, partners: Codes) -> tuple[Codes, Codes, Array]:
    """Two exchanges whose differences nearly cancel take a finer step than any one can."""
    both = differences @ (2 * differences).transpose(0, 2, 1)
    both += gains[:, :, None]
    both += gains[:, None, :]
    both[partners[:, :, None] == partners[:, None, :]] = np.inf
    alone = np.arange(gains.shape[1])
    both[:, alone, alone] = gains
    flat = both.reshape(len(both), -1)
    best = flat.argmin(axis=1)
    return best // len(alone), best % len(alone), flat[np.arange(len(flat)), best]
