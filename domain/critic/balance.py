"""Balance tests: each factor against the nuisance columns, the other factors and the study's run order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb
from typing import cast

import numpy as np
from scipy.special import chdtrc

from labtrio.domain.critic.associations import MANY_ROWS, Association, Family, Pattern, Test
from labtrio.domain.critic.canonical import NEGLIGIBLE, Canonical, Feature, interaction, main_effects
from labtrio.domain.critic.coding import Part, coded_parts, group_means, indicators, per_unit, ranks
from labtrio.domain.critic.permutation import normal_tail, permutation_tail
from labtrio.domain.critic.prognosis import MOST_COEFFICIENTS, RESULT, add_score_tests, result_part
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.words import listed
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.rounding import rough

# These bound the time and memory. A grouping with more levels is tested through its groups' means.
MOST_CELLS = 3_000_000  # rows times levels
MOST_LEVELS, _MOST_FACTOR_LEVELS = 40, 300
_MOST_PRODUCT_COLUMNS = 500
_MOST_CROSSED = 20  # columns whose products are each tried in a model of the result

_SMALL_BLOCK = 12  # rows; in larger blocks, shuffling within them differs little from shuffling across
_BLOCKED = 0.3  # of the imbalance that chance would leave; under it, the balance was planned
_P_TO_STAY = 0.025  # in backward elimination; stricter than usual, as several columns get a try


class BalanceTests:
    def __init__(self, study: ReviewedStudy) -> None:
        self.study, layout = study, study.layout
        most = min(MOST_CELLS // layout.n, _MOST_FACTOR_LEVELS)
        self.factors = self._no_wider_than(most, layout.factors)
        self.nuisance = self._no_wider_than(min(most, MOST_LEVELS), layout.nuisance)
        if skipped := [name for name in layout.factors if name not in self.factors]:
            study.unchecked.append(f"Partial ties of {listed(skipped)}: there are too many levels.")
        self.parts = _column_parts(study, [*self.factors, *self.nuisance])
        self.parts |= _time_parts(study, most) | _plate_parts(study) | result_part(study)
        self.interactions = self._pairs(self.factors, "interactions")
        self.nuisance_pairs = self._pairs(self.nuisance, "products of nuisance columns")

    def _no_wider_than(self, most: int, names: Sequence[str]) -> list[str]:
        return [name for name in names if self.study.layout.columns[name].width <= most]

    def _width(self, name: str) -> int:
        return int(self.parts[name].shape[1])

    def _pairs(self, names: list[str], what: str) -> list[tuple[str, str]]:
        """The pairs whose product has few enough columns to test."""
        narrow = list(filter(self._is_narrow, combinations(names, 2)))
        if sum(self._width(a) * self._width(b) for a, b in narrow) <= _MOST_PRODUCT_COLUMNS:
            return narrow
        self.study.unchecked.append(f"Partial ties to {what}: there are too many.")
        return []

    def _is_narrow(self, pair: tuple[str, str]) -> bool:
        return self._width(pair[0]) * self._width(pair[1]) <= min(MOST_LEVELS, self.study.layout.n / 3)

    def add_to(self, family: Family) -> None:
        """Factors that were randomised alike are tested together: whole units first, and unblocked first."""
        alike: dict[tuple[bool, str | None], list[str]] = defaultdict(list)
        for name in self.factors:
            within_units = name not in self.study.whole_unit_factors
            alike[within_units, self._block_of(name, family)].append(name)
        done: list[str] = []
        for within_units, block in sorted(alike, key=lambda way: (way[0], way[1] is not None)):
            names, tests = alike[within_units, block], []
            for name in names:
                tests += [*self._singly(name, done, block), *self._jointly(name), *self._aliases(name, done)]
                done.append(name)
            if tests:
                self._test(tests, names, block, family)

    def _test(self, tests: list[Test], names: list[str], block: str | None, family: Family) -> None:
        units = self.study.assigned_units(names[0])
        strata = self.study.layout.columns[block].codes if block else None
        canonical = Canonical(self.parts, _features(tests), units, strata)
        start = len(family.candidates)
        family.test(canonical, tests)
        family.candidates[start:] = [_pruned(each, canonical) for each in family.candidates[start:]]
        if RESULT in self.parts and sum(map(self._width, self.factors + self.nuisance)) <= MOST_COEFFICIENTS:
            tests = [test for name in names for test in self._sources_of_bias(name, block)]
            features = [*_features(tests), main_effects(RESULT, *self.factors)]
            add_score_tests(Canonical(self.parts, features, units, strata), tests, self.factors, family)

    def _sources_of_bias(self, name: str, block: str | None) -> Iterator[Test]:
        """A test of the factor against everything whose effect could pass for its own."""
        for test in self._singly(name, [], block):
            if test.term == (name,):
                yield replace(test, right=test.right + self._simpler_shapes(test))
        if len(together := self._affordable(self.nuisance)) > 1:
            # Numbered blocks start as a line, and get an effect each only if the results ask for that.
            lines = [(each, "line") if (each, "line") in self.parts else each for each in together]
            yield Test("joint", main_effects(name), main_effects(*lines), (name,), together)
        if len(self.factors) + len(self.nuisance) > _MOST_CROSSED:
            return
        for pair in self.nuisance_pairs:
            yield Test("product", main_effects(name), interaction(pair), (name,), pair)
        with_nuisance = [(other, each) for other in self.factors for each in self.nuisance]
        for pair in [*self.interactions, *filter(self._is_narrow, with_nuisance)]:
            if name not in pair:
                yield Test("alias", main_effects(name), interaction(pair), (name,), pair)

    def _simpler_shapes(self, test: Test) -> Feature:
        """A fitted curve takes in its line, and fitted waves take in the curve."""
        [partner] = test.partners
        if (partner, "bend") not in self.parts or test.pattern in ("direct", "trend"):
            return ()
        is_curve = test.pattern in ("curved", "hump")
        return main_effects(partner) if is_curve else main_effects(partner, (partner, "bend"))

    def _block_of(self, name: str, family: Family) -> str | None:
        """The finest small blocks over which the factor is far better balanced than chance would leave it.

        It was then randomised within them. On the way, groupings that have no coded columns are tested.
        """
        units, factor = self.study.assigned_units(name), main_effects(name)
        groupings = list(self._groupings(units))
        if not groupings:
            return None
        basis, block = Canonical(self.parts, [factor], units).basis(factor), None
        for grouping, codes in groupings:
            n, df = len(codes), int(codes.max())
            means = group_means(basis, codes)
            between = (means.T * np.bincount(codes)) @ means
            trace, expected = float(np.trace(between)), basis.shape[1] * df / (n - 1)
            if round(trace / expected, 6) < _BLOCKED and _are_small(codes):
                block = grouping
            elif grouping not in self.parts and trace > NEGLIGIBLE:
                tail = float(normal_tail(np.array(trace), np.array(basis.shape[1]), np.array(df), n - 1))
                correlation, beyond = (
                    float(np.linalg.norm(between, 2)) ** 0.5,
                    max(trace - expected, 0) ** 0.5,
                )
                pattern: Pattern = "unit" if grouping == self.study.layout.unit else "direct"
                family.add(Association((name,), (grouping,), pattern, correlation, beyond, tail))
        return block

    def _groupings(self, units: Codes | None) -> Iterator[tuple[str, Codes]]:
        """Those with small groups or with no coded columns, from coarse to fine, with each unit's group."""
        layout = self.study.layout
        names = [str(each) for each in (*layout.nuisance, layout.unit) if each in layout.categorical]
        for name in sorted(names, key=lambda each: layout.columns[each].width):
            codes = layout.columns[name].codes
            codes = codes if units is None else per_unit(codes, units)
            if 0 < codes.max() < len(codes) - 1 and (name not in self.parts or _are_small(codes)):
                yield name, codes

    def _singly(self, name: str, done: list[str], block: str | None) -> Iterator[Test]:
        for other in [*self.nuisance, *self.factors]:
            if other != name:
                yield from self._against_column(name, other, other in done)
        for wells, axes in self.study.plates.items():
            for axis in axes:
                yield from self._of_parts(name, wells, direct=(wells, axis), irregular=(wells, axis, "each"))
        timing = self.study.timing
        # Balance over the blocks of time leaves only the order within them, which has its own tests.
        if timing and not timing.restarts and (block,) != timing.block_names:
            time = timing.name
            yield from self._of_parts(name, time, trend=time, hump=(time, "bend"), waves=(time, "waves"))
            yield from self._of_square(name, time, "waves")

    def _against_column(self, name: str, other: str, was_tested: bool) -> Iterator[Test]:
        if not was_tested:
            yield from self._of_parts(name, other, direct=other)
        yield from self._of_parts(name, other, direct=(other, "line"), curved=(other, "bend"))
        # Among a few repeated settings, any amount is some irregular function of any other.
        if not (other in self.factors and (name, "waves") in self.parts):
            yield from self._of_parts(name, other, irregular=(other, "waves"))
        if other in self.nuisance:
            yield from self._of_square(name, other, "curved")

    def _of_parts(self, name: str, other: str, **parts: Part) -> Iterator[Test]:
        """A test of the factor for each pattern, where the other column has the part that would show it."""
        for pattern, part in parts.items():
            if part in self.parts:
                yield Test(cast(Pattern, pattern), main_effects(name), main_effects(part), (name,), (other,))

    def _of_square(self, name: str, other: str, pattern: Pattern) -> Iterator[Test]:
        if (name, "bend") in self.parts:
            yield Test(pattern, main_effects((name, "bend")), main_effects(other), (name, name), (other,))

    def _jointly(self, name: str) -> Iterator[Test]:
        others = [each for each in self.factors if each != name]
        # A column of many levels dilutes a joint test, so those of one degree of freedom have their own.
        narrow = [each for each in (*self.nuisance, *others) if self._width(each) == 1]
        sets = [narrow, *(names for names in (self.nuisance, others) if set(names) - set(narrow))]
        for names in dict.fromkeys(map(self._affordable, sets)):
            if len(names) > 1:
                yield Test("joint", main_effects(name), main_effects(*names), (name,), names)
        for pair in self.nuisance_pairs:
            yield Test("product", main_effects(name), interaction(pair), (name,), pair)

    def _affordable(self, names: list[str]) -> tuple[str, ...]:
        """Without the widest columns, while they would use up more than half the rows."""
        while sum(map(self._width, names)) > self.study.layout.n / 2:
            widest = max(map(self._width, names))
            names = [name for name in names if self._width(name) < widest]
        return tuple(names)

    def _aliases(self, name: str, done: list[str]) -> Iterator[Test]:
        """An interaction is tested with the last of its factors, whose units are the finest."""
        for index, pair in enumerate(self.interactions):
            if name not in pair:
                yield Test("alias", main_effects(name), interaction(pair), (name,), pair)
            elif pair[0] in done or pair[1] in done:
                for other in self.nuisance:
                    yield Test("alias", interaction(pair), main_effects(other), pair, (other,))
                for second in self.interactions[:index]:
                    if second[0] not in pair and second[1] not in pair:
                        yield Test("alias", interaction(second), interaction(pair), second, pair)


def _features(tests: list[Test]) -> list[Feature]:
    return [feature for test in tests for feature in (test.left, test.right)]


def _are_small(groups: Codes) -> bool:
    return bool(len(groups) <= _SMALL_BLOCK * (groups.max() + 1))


def _column_parts(study: ReviewedStudy, names: list[str]) -> dict[Part, Array]:
    parts: dict[Part, Array] = {}
    for name in names:
        column = study.layout.columns[name]
        parts |= coded_parts(column, ordered=not column.categorical or name in study.numbered)
    return parts


def _time_parts(study: ReviewedStudy, most_levels: int) -> dict[Part, Array]:
    if not (timing := study.timing) or timing.restarts:
        return {}
    parts = coded_parts(timing.evenly, ordered=True)
    if 3 < len(timing.times.levels) <= min(most_levels, study.layout.n / 2):  # dates, each with its own runs
        parts[timing.name, "waves"] = indicators(timing.times)
    return parts


def _plate_parts(study: ReviewedStudy) -> dict[Part, Array]:
    parts: dict[Part, Array] = {}
    for name, axes in study.plates.items():
        for axis, column in axes.items():
            parts[name, axis] = ranks(column)
            if axis in ("row", "column"):
                parts[name, axis, "each"] = indicators(column)
    return parts


def _pruned(tie: Association, canonical: Canonical) -> Association:
    """A tie through several columns, without those that add nothing clear (backward elimination)."""
    if tie.pattern != "joint":
        return tie
    names = list(tie.partners)
    while len(names) > 1:
        tails = _p_to_remove(canonical, tie.factor, names)
        if max(tails) < _P_TO_STAY:
            break
        del names[int(np.argmax(tails))]
    factor, kept, p = main_effects(tie.factor), main_effects(*names), tie.p
    if 1 < len(names) < len(tie.partners) and canonical.n < MANY_ROWS:
        # A tie through a few of many columns is clearer among those few, even allowing for their choice.
        choices = 2 * comb(len(tie.partners), len(names))
        trace, _ = _trace_and_df(canonical, tie.factor, names)
        tail = permutation_tail(trace, canonical.basis(factor), canonical.basis(kept), canonical.strata)
        p = min(p, choices * tail)
    return replace(tie, partners=tuple(names), correlation=canonical.largest(factor, kept), p=p)


def _p_to_remove(canonical: Canonical, factor: str, names: list[str]) -> list[float]:
    """For each column, a chi-squared test of what it adds to the others."""
    width = max(canonical.weights(main_effects(factor)).shape[1], 1)
    trace, df = _trace_and_df(canonical, factor, names)
    noise = max(1 - trace / width, NEGLIGIBLE) / max(canonical.df - df / width, 1)
    tails = []
    for name in names:
        trace_left, df_left = _trace_and_df(canonical, factor, [each for each in names if each != name])
        gain = max(trace - trace_left, 0) / noise
        tails.append(rough(chdtrc(df - df_left, gain)) if df > df_left else 1.0)
    return tails


def _trace_and_df(canonical: Canonical, factor: str, names: list[str]) -> tuple[float, int]:
    correlations = canonical.correlations(main_effects(factor), main_effects(*names))
    return float((correlations**2).sum()), correlations.size
