"""What a design can and cannot tell, computed from its matrix and never taken from its name."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from labtrio.domain.designs.aberration import strength, word_lengths
from labtrio.domain.designs.model import MAX_COLUMNS, DesignModel, column_count, indicators, weighted
from labtrio.domain.space import Space
from labtrio.schema.base import Frozen
from labtrio.stats.gram import Gram
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term, model_terms, term_name


@dataclass(frozen=True)
class Runs:
    """Points, with labels for their blocks and whole plots and a mark on the centre points."""

    points: Array
    blocks: Codes
    plots: Codes | None
    centre: np.ndarray

    def take(self, rows: Codes) -> "Runs":
        plots = None if self.plots is None else self.plots[rows]
        return Runs(self.points[rows], self.blocks[rows], plots, self.centre[rows])

    def after(self, earlier: "Runs | None") -> "Runs":
        """The earlier runs and then these, in blocks and plots of their own."""
        if earlier is None:
            return self

        def joined(first: Codes, second: Codes) -> Codes:
            return np.concatenate([first, second + first.max() + 1])

        return Runs(
            np.vstack([earlier.points, self.points]),
            joined(earlier.blocks, self.blocks),
            None if self.plots is None or earlier.plots is None else joined(earlier.plots, self.plots),
            np.concatenate([earlier.centre, self.centre]),
        )


class Properties(Frozen):
    """Of the new runs together with any existing ones."""

    parameters: int = Field(description="The model's coefficients, with the intercept and without blocks.")
    rank: int = Field(description="How many of them can be estimated once blocks are fitted.")
    error_df: int
    inestimable: list[str] = Field(description="The model's terms that cannot be told from the others.")
    d_efficiency: float = Field(description="100 det(X'X)^(1/p) / n, coded -1 to +1, after blocks.")
    balanced: bool = Field(description="Each factor's levels come equally often, centre points aside.")
    strength: int = Field(description="Any this many factors show all their combinations equally often.")
    resolution: int | None = Field(description="Strength + 1 of an orthogonal fraction; else None.")
    word_lengths: list[float] = Field(description="A3 to A6 of an orthogonal fraction: less is better.")
    aliases: list[list[str]] = Field(description="Main effects, interactions and blocks that coincide.")


def estimability(model: DesignModel, runs: Runs) -> tuple[int, list[Term], float]:
    """The rank, the terms that are not estimable, and the D-efficiency."""
    matrix = model.matrix(runs.points)
    gram = Gram(matrix.T @ weighted(matrix, runs.blocks, None), (matrix**2).sum(axis=0) + 1e-6)
    if gram.rank < model.size:
        lost = [term for term, known in zip(model.owners, gram.identified, strict=True) if term and not known]
        return gram.rank, list(dict.fromkeys(lost)), 0.0
    return gram.rank, [], float(100 * np.exp(np.linalg.slogdet(gram.products)[1] / model.size) / len(matrix))


def properties(model: DesignModel, runs: Runs) -> Properties:
    rank, lost, efficiency = estimability(model, runs)
    outer = runs.points[~runs.centre].round(9)
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in outer.T])
    balanced = all(column.any() and np.ptp(np.bincount(column)) == 0 for column in codes.T)
    depth = strength(codes) if balanced else 0
    is_fraction = 2 <= depth < codes.shape[1]
    return Properties(
        parameters=model.size,
        rank=rank,
        error_df=len(runs.points) - rank - (len(np.unique(runs.blocks)) - 1),
        inestimable=[term_name(term) for term in lost],
        d_efficiency=round(efficiency, 6),
        balanced=balanced,
        strength=depth,
        resolution=depth + 1 if is_fraction else None,
        word_lengths=word_lengths(codes, 6)[2:] if is_fraction else [],
        aliases=aliases(model.space, runs),
    )


def aliases(space: Space, runs: Runs) -> list[list[str]]:
    """Chains of terms in which the first one's columns lie wholly within each other one's."""
    terms = model_terms(space.names, "interactions")
    if column_count(space, terms) > MAX_COLUMNS:
        terms = model_terms(space.names, "main")
    model = DesignModel(Space(space.factors), terms)
    matrix = model.matrix(runs.points)
    starts = [at for at, term in enumerate(model.owners) if at and term != model.owners[at - 1]]
    spans = dict(zip(map(term_name, terms), np.split(matrix, starts, axis=1)[1:], strict=True))
    spans["block"] = indicators(runs.blocks)
    bases = {name: basis for name, span in spans.items() if (basis := _orthonormal(span)).size}
    if not bases:
        return []
    names, widths = list(bases), np.array([basis.shape[1] for basis in bases.values()])
    stacked, firsts = np.hstack(list(bases.values())), np.cumsum(widths) - widths
    overlap = np.add.reduceat(np.add.reduceat((stacked.T @ stacked) ** 2, firsts), firsts, axis=1)
    within = overlap > widths[:, None] - 1e-6
    chains = {tuple(np.flatnonzero(row).tolist()) for row in within if row.sum() > 1}
    return [[names[at] for at in chain] for chain in sorted(chains)]


def _orthonormal(span: Array) -> Array:
    left, sizes, _ = np.linalg.svd(span - span.mean(axis=0), full_matrices=False)
    basis: Array = left[:, sizes > 1e-7]
    return basis
