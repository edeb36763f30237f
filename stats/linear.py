"""The linear model of a layout, before any response: each term's degrees of freedom and error stratum.

Terms are adjusted as in a type II table. A unit, or a block with many levels, is absorbed by taking out its
means, so it never becomes a column for each level. `within` has the cross-products after, `total` before.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import ModelName
from labtrio.schema.words import first_few
from labtrio.stats.column import Column, Rows
from labtrio.stats.gram import NOTHING, Adjusted, Gram
from labtrio.stats.layout import Layout
from labtrio.stats.matrix import Array, Mask, term_columns
from labtrio.stats.mixture import Mixture
from labtrio.stats.terms import Term, model_terms, term_name

MAX_COEFFICIENTS = 2000
MAX_CELLS = 400_000_000  # rows times coefficients
_CHUNK_CELLS = 2_000_000
_ABSORB_ABOVE = 30  # levels
_MOSTLY_BETWEEN = 0.05  # a term with less of its information within units belongs to the units


class Model:
    """The nuisance columns and `terms`. `scale` multiplies each row, for weighted least squares."""

    def __init__(self, layout: Layout, terms: Sequence[Term], scale: Array | None = None) -> None:
        self.layout, self.scale = layout, scale
        self.absorbed = _to_absorb(layout) if scale is None else None
        self.has_units = self.absorbed is not None and self.absorbed.name == layout.unit
        nuisance = [(name,) for name in layout.nuisance if layout.columns[name] is not self.absorbed]
        self.factor_terms = list(terms)
        self.terms: list[Term] = [*nuisance, *terms]
        self.spans: dict[Term, slice] = {}
        self.width = 1
        for term in self.terms:
            start, self.width = self.width, self.width + layout.width([term])
            self.spans[term] = slice(start, self.width)
        if self.width > MAX_COEFFICIENTS or self.width * layout.n > MAX_CELLS:
            widest = max(self.terms, key=lambda term: self.spans[term].stop - self.spans[term].start)
            raise LabtrioError(
                f"the model has {self.width:,} coefficients (most in {term_name(widest)!r}); the limit for "
                f"{layout.n:,} rows is {min(MAX_COEFFICIENTS, MAX_CELLS // layout.n):,}; choose a simpler "
                "model, or give a column of subjects as the unit"
            )
        self._adjusted: dict[tuple[Term, Gram], Adjusted] = {}
        self._cross_products()

    @classmethod
    def named(cls, layout: Layout, model: ModelName) -> Self:
        if model == "full" and 2 ** len(layout.factors) > MAX_COEFFICIENTS:
            raise LabtrioError(
                f"a full model of {len(layout.factors)} factors passes the limit of {MAX_COEFFICIENTS:,} "
                "coefficients; choose 'interactions'"
            )
        return cls(layout, model_terms(layout.factors, model, layout.categorical | layout.components))

    def matrix(self, rows: Rows = slice(None), at: Mapping[str, int | None] | None = None) -> Array:
        """The intercept, then each term's columns. `at` holds some columns at a level (None: the middle)."""
        names = dict.fromkeys(name for term in self.terms for name in term)
        coded = {name: self.layout.columns[name].coded(rows) for name in names}
        matrix = np.ones((len(self.layout.rows[rows]), self.width), order="F")
        for name, level in (at or {}).items():
            column = self.layout.columns[name]
            held = replace(column, codes=np.array([(level or 0) % len(column.levels)]))
            step = (0 if level is None else held.coded()) - coded[name]
            coded[name] += step
            for other, share in self._giving_way(name).items():
                coded[other] -= share * step
        for term, span in self.spans.items():
            matrix[:, span] = term_columns(term, coded)
        return matrix if self.scale is None or at else matrix * self.scale[rows, None]

    def reference_rows(self, at: Mapping[str, Array]) -> Array:
        """Rows at these coded settings, with other categories averaged and other numbers at their means."""
        count = len(next(iter(at.values()))) if at else 1
        coded = {}
        for name in {name for term in self.terms for name in term}:
            column = self.layout.columns[name]
            typical = 0.0 if column.categorical else column.coded().mean()
            coded[name] = at[name] if name in at else np.full((count, column.width), typical)
        return np.hstack([np.ones((count, 1)), *(term_columns(term, coded) for term in self.terms)])

    def within_groups(self, rows: Array) -> Array:
        """Rows as departures from the average absorbed group, which takes the place of the intercept."""
        return rows - rows[:, :1] * self.means.mean(axis=0) if self.absorbed else rows

    def row_weights(self, rows: Array) -> Array:
        """Each run's weight in the least-squares estimate of each `row @ coefficients`, one in a column."""
        weights = self.times(self.within.inverse @ self.within_groups(rows).T)
        if not self.absorbed:
            return weights
        in_intercept = 1 / (self.sizes * len(self.sizes))[self.absorbed.codes]
        return np.column_stack([self.centred(column) for column in weights.T]) + np.outer(
            in_intercept, rows[:, 0]
        )

    def _giving_way(self, name: str) -> dict[str, float]:
        """How far each other component of its mixture falls as this factor rises, in coded units."""
        mixture = self._mixture_of(name)
        return mixture.giving_way(name, self.layout.half_ranges) if mixture else {}

    def _mixture_of(self, name: str) -> Mixture | None:
        return next((each for each in self.layout.mixtures if name in each.weights), None)

    def _lone_components(self, term: Term) -> list[str]:
        """The components that the term holds without another of the same mixture."""
        held = ([name for name in term if name in each.weights] for each in self.layout.mixtures)
        return [names[0] for names in held if len(names) == 1]

    def recoding(self, term: Term) -> Array:
        """A matrix that recodes the model's columns, so that the term's own can change alone.

        Outside a mixture they can already. Within one, every other component becomes its departure from
        where it would be, had it only given way to this one.
        """
        recoding = np.eye(self.width)
        spans = {
            frozenset(other): span for other, span in self.spans.items() if len(set(other)) == len(other)
        }
        for name in self._lone_components(term):
            shares = self._giving_way(name)
            for names, span in spans.items():
                held = names & shares.keys()
                if len(held) == 1 and name not in names and (own := spans.get(names - held | {name})):
                    recoding[:, span] += shares[min(held)] * recoding[:, own]
        return recoding

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        """The matrix a stretch of rows at a time, so that a large one is never held whole."""
        if self.layout.n * self.width <= 5 * _CHUNK_CELLS:
            yield slice(None), self._whole
            return
        step = _CHUNK_CELLS // self.width
        for start in range(0, self.layout.n, step):
            yield slice(start, start + step), self.matrix(slice(start, start + step))

    @cached_property
    def _whole(self) -> Array:
        return self.matrix()

    def _cross_products(self) -> None:
        products = np.zeros((self.width, self.width))
        groups = len(self.absorbed.levels) if self.absorbed else 0
        sums = np.zeros((groups, self.width))
        for rows, matrix in self.chunks():
            products += matrix.T @ matrix
            if self.absorbed:
                codes = self.absorbed.codes[rows]
                sums += np.transpose([np.bincount(codes, column, groups) for column in matrix.T])
        self.sizes = self.absorbed.counts if self.absorbed else np.zeros(0, dtype=np.intp)
        self.means = sums / self.sizes[:, None]
        self.total = self.within = Gram(products, products.diagonal())
        if self.absorbed:
            inside = products - sums.T @ self.means
            varies = inside.diagonal() > NOTHING * products.diagonal()  # the rest is rounding
            self.within = Gram(inside * np.outer(varies, varies), products.diagonal())
        self.df_within = self.layout.n - groups - self.within.rank
        self.df_between = self.layout.n - self.total.rank - self.df_within

    def centred(self, values: Array) -> Array:
        """One value for each row, less the mean of its absorbed group."""
        if not self.absorbed:
            return values
        centred: Array = values - self.group_means(values)[self.absorbed.codes]
        return centred

    def group_means(self, values: Array) -> Array:
        return np.bincount(self.absorbed.codes, values) / self.sizes if self.absorbed else np.zeros(0)

    def times(self, coefficients: Array) -> Array:
        return np.concatenate([matrix @ coefficients for _, matrix in self.chunks()])

    def transposed_times(self, values: Array) -> Array:
        total: Array = np.sum([values[rows] @ matrix for rows, matrix in self.chunks()], axis=0)
        return total

    def leverages(self) -> Array:
        """How much each row pulls its own fitted value, from 0 to 1."""
        parts = []
        for rows, matrix in self.chunks():
            groups = self.absorbed.codes[rows] if self.absorbed else None
            inside = matrix if groups is None else matrix - self.means[groups]
            own = 0.0 if groups is None else 1 / self.sizes[groups]
            parts.append(np.einsum("ij,ij->i", inside @ self.within.inverse, inside) + own)
        return np.concatenate(parts).clip(0, 1)

    @cached_property
    def typical_size(self) -> float:
        """The rows in an absorbed group, as they count in its expected mean square after the terms."""
        sums = self.means * self.sizes[:, None]
        taken_by_terms = float(((sums @ self.total.inverse) * sums).sum())
        return (self.layout.n - taken_by_terms) / self.df_between

    def above(self, term: Term) -> Mask:
        """The columns of the term and of the interactions that hold it. A square holds nothing."""
        mask = np.zeros(self.width, dtype=bool)
        mask[self.spans[term]] = True
        names = frozenset(term)
        for other, span in self._interactions if len(names) == len(term) else ():
            if names < other or (self.layout.mixtures and self._holds_through_mixture(other, term)):
                mask[span] = True
        return mask

    def _holds_through_mixture(self, other: frozenset[str], term: Term) -> bool:
        """A component cannot change alone, so a product that holds one of its fellows holds it too."""
        lone = self._lone_components(term)
        moved = all(other & {name, *self._giving_way(name)} for name in lone)
        return len(other) > len(term) and moved and set(term) - set(lone) <= other

    @cached_property
    def _interactions(self) -> list[tuple[frozenset[str], slice]]:
        return [(frozenset(term), span) for term, span in self.spans.items() if len(set(term)) > 1]

    def adjusted(self, term: Term, gram: Gram | None = None) -> Adjusted:
        """What is left of the term once the others are fitted; by default, within the absorbed groups."""
        gram = gram or self.within
        if (term, gram) not in self._adjusted:
            adjust = self._adjust_component if self._lone_components(term) else self._adjust_factor
            self._adjusted[term, gram] = adjust(term, gram)
        return self._adjusted[term, gram]

    def _adjust_factor(self, term: Term, gram: Gram) -> Adjusted:
        return gram.adjusted(self.spans[term], self.above(term))

    def _adjust_component(self, term: Term, gram: Gram) -> Adjusted:
        recoding = self.recoding(term)
        sizes = gram.sizes @ recoding**2
        adjusted = self._adjust_factor(term, Gram(recoding.T @ gram.products @ recoding, sizes))
        return replace(adjusted, basis=recoding @ adjusted.basis)

    def overall(self, term: Term) -> Adjusted:
        """The term with all that the runs say of it. Comparisons between units count; between blocks, not."""
        return self.adjusted(term, self.total if self.has_units else self.within)

    @cached_property
    def shortfalls(self) -> dict[Term, str]:
        """The factors' terms of which some or all cannot be estimated, each with the reason."""
        identified = (self.total if self.has_units else self.within).identified
        found = {}
        for term in self.factor_terms:
            columns = identified[self.spans[term]]
            if not (len(columns) and columns.all()) and self.overall(term).df < max(len(columns), 1):
                found[term] = self.why_not(term, self.overall(term))
        return found

    @cached_property
    def between_terms(self) -> list[Term]:
        """The terms that the comparisons within units say next to nothing about."""
        if not self.has_units:
            return []
        pairs = {term: (self.adjusted(term), self.adjusted(term, self.total)) for term in self.terms}
        return [
            term
            for term, (inside, overall) in pairs.items()
            if inside.df < overall.df or (inside.root**2).sum() < _MOSTLY_BETWEEN * (overall.root**2).sum()
        ]

    def why_not(self, term: Term, adjusted: Adjusted) -> str:
        """Why some or all of a term cannot be estimated."""
        columns = [self.layout.columns[name] for name in term]
        if fixed := [column.name for column in columns if len(column.levels) < 2]:
            return f"{fixed[0]} never changes"
        if len(set(term)) < len(term) and len(columns[0].levels) < 3:
            return f"a curve needs three or more values of {term[0]}"
        leans_on = np.zeros(self.width, dtype=bool) if adjusted.leans_on is None else adjusted.leans_on
        partners = [term_name(other) for other, span in self.spans.items() if leans_on[span].any()]
        if self.width > self.layout.n and len(partners) > 3:
            return f"{self.layout.n} rows are too few for {self.width} coefficients"
        if len(term) > 1 and set(partners) <= set(term):
            return f"some combinations of {' and '.join(dict.fromkeys(term))} were never run"
        if self.absorbed and self.adjusted(term, self.total).df > adjusted.df:
            partners.append(self.absorbed.name)
        return f"it cannot be told apart from {first_few(partners, 4) or 'the overall mean'}"


def _to_absorb(layout: Layout) -> Column | None:
    if layout.unit and 1 < len(layout.columns[layout.unit].levels) < layout.n:
        return layout.columns[layout.unit]
    if layout.groupings:  # a mixed model needs every block as columns
        return None
    blocks = [layout.columns[name] for name in layout.nuisance if layout.columns[name].categorical]
    largest = max(blocks, key=lambda column: len(column.levels), default=None)
    return largest if largest and len(largest.levels) > _ABSORB_ABOVE else None
