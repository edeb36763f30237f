"""Tests of each factor against the nuisance columns, the other factors and the whole study's run order."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
from scipy.special import chdtrc

from labtrio.domain.critic.chance import normal_tail, permutation_tail
from labtrio.domain.critic.overlap import (
    NOTHING,
    Feature,
    Overlap,
    Part,
    group_means,
    indicators,
    of_cells,
    ranks,
    scores,
)
from labtrio.domain.critic.probes import Ledger, Pair, Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.words import listed
from labtrio.stats.column import Column
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.rounding import rough

_DENSE_CELLS = 3_000_000  # rows times levels; past this a category is tested through its groups' means
_MAX_PRODUCTS = 500  # columns
_SMALL_BLOCK = 12  # rows; in larger blocks, shuffling within them differs little from shuffling across


def one(part: Part) -> Feature:
    return ((part,),)


def coded_parts(column: Column, amount: bool) -> dict[Part, Array]:
    """The column under its name, and for an amount also as a line, a bend and waves."""
    name, levels = column.name, len(column.levels)
    parts: dict[Part, Array] = {name: indicators(column) if column.categorical else scores(column)}
    if amount and levels > 2:
        line = scores(column)
        square = line**2
        parts[name, "bend"] = square - line * (line.T @ square) / (line.T @ line)
        if column.categorical:
            parts[name, "line"] = line
        elif levels > 3:
            few = levels <= min(24, len(line) / 2)
            waves = np.pi * (ranks(column) + 1) / 2 * np.arange(3, 6)
            parts[name, "waves"] = indicators(column) if few else np.cos(waves)
    return parts


class TieTests:
    def __init__(self, study: ReviewedStudy, ledger: Ledger) -> None:
        self.study, self.ledger, layout = study, ledger, study.layout
        most = min(_DENSE_CELLS // layout.n, 300)
        self.factors = [name for name in layout.factors if layout.columns[name].width <= most]
        self.nuisance = [name for name in layout.nuisance if layout.columns[name].width <= min(most, 40)]
        if skipped := [name for name in layout.factors if name not in self.factors]:
            study.unchecked.append(f"Partial ties of {listed(skipped)}: there are too many levels.")
        self.parts: dict[Part, Array] = {}
        for name in (*self.factors, *self.nuisance):
            column = layout.columns[name]
            self.parts |= coded_parts(column, not column.categorical or name in study.numbered)
        if study.timing and not study.timing.restarts:
            self.parts |= coded_parts(study.timing.evenly, True)
            if 3 < len(study.timing.times.levels) <= min(most, layout.n / 2):  # dates, each with its own runs
                self.parts[study.timing.name, "waves"] = indicators(study.timing.times)
        for name, axes in study.plates.items():
            for axis, column in axes.items():
                self.parts[name, axis] = ranks(column)
                if axis in ("row", "column"):
                    self.parts[name, axis, "each"] = indicators(column)
        self.interactions = self._products(self.factors, "interactions")
        self.nuisance_products = self._products(self.nuisance, "products of nuisance columns")

    def _products(self, names: list[str], what: str) -> list[tuple[str, str]]:
        widths = {(a, b): self._width(a) * self._width(b) for a, b in combinations(names, 2)}
        small = [pair for pair, width in widths.items() if width <= min(40, self.study.layout.n / 3)]
        if sum(widths[pair] for pair in small) <= _MAX_PRODUCTS:
            return small
        self.study.unchecked.append(f"Partial ties to {what}: there are too many.")
        return []

    def _width(self, name: str) -> int:
        return int(self.parts[name].shape[1])

    def run(self) -> None:
        """Factors that were randomised in the same way are tested together."""
        study = self.study
        frames: dict[tuple[bool, str | None], list[str]] = defaultdict(list)
        for name in self.factors:
            frames[name not in study.whole_unit_factors, self._blocked_on(name)].append(name)
        done: list[str] = []
        for (_, block), names in sorted(
            frames.items(), key=lambda frame: (frame[0][0], frame[0][1] is not None)
        ):
            pairs = []
            for name in names:
                pairs += [*self._direct(name, done, block), *self._compound(name), *self._aliases(name, done)]
                done.append(name)
            if pairs:
                features = [feature for pair in pairs for feature in (pair.left, pair.right)]
                strata = study.layout.columns[block].codes if block else None
                overlap = Overlap(self.parts, features, study.cells(names[0]), strata)
                start = len(self.ledger.kept)
                self.ledger.test(overlap, pairs)
                self.ledger.kept[start:] = [_pruned(probe, overlap) for probe in self.ledger.kept[start:]]

    def _blocked_on(self, name: str) -> str | None:
        """The finest small blocks over which the factor is far better balanced than chance would leave it.

        It was then randomised within them. On the way, groups that have no columns of their own are tested.
        """
        study, layout = self.study, self.study.layout
        cells, best, basis = study.cells(name), None, None
        n = layout.n if cells is None else int(cells.max()) + 1
        groups = [each for each in (*layout.nuisance, layout.unit) if each in layout.categorical]
        for group in sorted(map(str, groups), key=lambda each: layout.columns[each].width):
            codes, dense = layout.columns[group].codes, group in self.parts
            codes = codes if cells is None else of_cells(codes, cells)
            width = int(codes.max())
            if not 0 < width < n - 1 or (dense and n > _SMALL_BLOCK * (width + 1)):
                continue
            basis = Overlap(self.parts, [one(name)], cells, None).basis(one(name)) if basis is None else basis
            between = _between(basis, codes)
            share, expected = float(np.trace(between)), basis.shape[1] * width / (n - 1)
            if round(share / expected, 6) < 0.3 and n <= _SMALL_BLOCK * (width + 1):
                best = group
            elif not dense and share > NOTHING:
                tail = float(normal_tail(np.array(share), np.array(basis.shape[1]), np.array(width), n - 1))
                strength, excess = float(np.linalg.norm(between, 2)) ** 0.5, max(share - expected, 0) ** 0.5
                numbers = rough(strength, 3), rough(excess, 3), rough(tail, 3)
                self.ledger.add(
                    Probe((name,), (group,), "unit" if group == layout.unit else "direct", *numbers)
                )
        return best

    def _direct(self, name: str, done: list[str], block: str | None) -> Iterator[Pair]:
        for other in [*self.nuisance, *self.factors]:
            if other != name:
                yield from self._with_column(name, other, other not in done)
        for other, axes in self.study.plates.items():
            for axis in axes:
                yield Pair("direct", one(name), one((other, axis)), (name,), (other,))
                if (other, axis, "each") in self.parts:
                    yield Pair("irregular", one(name), one((other, axis, "each")), (name,), (other,))
        timing = self.study.timing
        # Balance over the blocks of time leaves only the order within them, which has its own tests.
        if timing and not timing.restarts and (block,) != timing.block_names:
            yield from self._with_time(name, timing.name)

    def _with_column(self, name: str, other: str, untested: bool) -> Iterator[Pair]:
        subject, parts = (name,), self.parts
        if untested:
            yield Pair("direct", one(name), one(other), subject, (other,))
        if (other, "line") in parts:
            yield Pair("direct", one(name), one((other, "line")), subject, (other,))
        if (other, "bend") in parts:
            yield Pair("curved", one(name), one((other, "bend")), subject, (other,))
        # Among a few repeated settings, any amount is some irregular function of any other.
        if (other, "waves") in parts and not (other in self.factors and (name, "waves") in parts):
            yield Pair("irregular", one(name), one((other, "waves")), subject, (other,))
        if (name, "bend") in parts and other in self.nuisance:
            yield Pair("curved", one((name, "bend")), one(other), (name, name), (other,))

    def _with_time(self, name: str, time: str) -> Iterator[Pair]:
        yield Pair("trend", one(name), one(time), (name,), (time,))
        if (time, "bend") in self.parts:
            yield Pair("hump", one(name), one((time, "bend")), (name,), (time,))
        if (time, "waves") in self.parts:
            yield Pair("waves", one(name), one((time, "waves")), (name,), (time,))
        if (name, "bend") in self.parts:
            yield Pair("waves", one((name, "bend")), one(time), (name, name), (time,))

    def _compound(self, name: str) -> Iterator[Pair]:
        others = [each for each in self.factors if each != name]
        narrow = [each for each in (*self.nuisance, *others) if self._width(each) == 1]
        # A column of many levels dilutes a joint test, so those of one degree of freedom have their own.
        for names in dict.fromkeys(
            self._affordable(each)
            for each in (narrow, self.nuisance, others)
            if each is narrow or {*each} - {*narrow}
        ):
            if len(names) > 1:
                yield Pair("joint", one(name), tuple((each,) for each in names), (name,), names)
        for pair in self.nuisance_products:
            yield Pair("product", one(name), (pair,), (name,), pair)

    def _affordable(self, names: list[str]) -> tuple[str, ...]:
        """Without the widest columns, while they would use up more than half the rows."""
        while sum(map(self._width, names)) > self.study.layout.n / 2:
            widest = max(map(self._width, names))
            names = [name for name in names if self._width(name) < widest]
        return tuple(names)

    def _aliases(self, name: str, done: list[str]) -> Iterator[Pair]:
        """An interaction is tested with the last of its factors, whose rows are the finest."""
        for index, pair in enumerate(self.interactions):
            if name not in pair:
                yield Pair("alias", one(name), (pair,), (name,), pair)
            elif pair[0] in done or pair[1] in done:
                for other in self.nuisance:
                    yield Pair("alias", (pair,), one(other), pair, (other,))
                for second in self.interactions[:index]:
                    if second[0] not in pair and second[1] not in pair:
                        yield Pair("alias", (second,), (pair,), second, pair)


def _between(basis: Array, groups: Codes) -> Array:
    means = group_means(basis, groups)
    between: Array = (means.T * np.bincount(groups)) @ means
    return between


def _pruned(probe: Probe, overlap: Overlap) -> Probe:
    """A tie through several columns, without those that add nothing clear."""
    if probe.shape != "joint":
        return probe
    subject, names = one(probe.subject[0]), list(probe.partners)

    def fit(columns: list[str]) -> tuple[float, int]:
        correlations = overlap.correlations(subject, tuple((name,) for name in columns))
        return float((correlations**2).sum()), correlations.size

    width = max(overlap.weights(subject).shape[1], 1)
    while len(names) > 1:
        share, df = fit(names)
        noise = max(1 - share / width, NOTHING) / max(overlap.df - df / width, 1)
        fits = [fit([each for each in names if each != name]) for name in names]
        tails = [
            rough(chdtrc(df - less, max(share - left, 0) / noise)) if df > less else 1.0
            for left, less in fits
        ]
        if max(tails) < 0.025:
            break
        del names[int(np.argmax(tails))]
    kept, tail = tuple((name,) for name in names), probe.p
    if 1 < len(names) < len(probe.partners) and overlap.n < 2000:
        # A tie through a few of many columns is clearer among those few, even allowing for their choice.
        choices = 2 * comb(len(probe.partners), len(names))
        few = permutation_tail(fit(names)[0], overlap.basis(subject), overlap.basis(kept), overlap.strata)
        tail = min(tail, rough(choices * few, 3))
    return replace(probe, partners=tuple(names), strength=rough(overlap.strength(subject, kept), 3), p=tail)
