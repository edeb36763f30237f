"""What the table's structure decides: the rows that are independent, and the model."""

from dataclasses import replace
from itertools import combinations
from math import prod

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import ModelName
from labtrio.skills.analyze.results import Evidence
from labtrio.stats.column import Column
from labtrio.stats.families import Family
from labtrio.stats.layout import Layout
from labtrio.stats.lenth import lenth_terms
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.terms import Term, model_terms

_FEWEST_DF = 3  # for error
_EVENTS_PER_COEFFICIENT = 5  # of the rarer outcome (Vittinghoff and McCulloch 2007)
_MOST_DESIGNED_LEVELS = 7  # settings with more values were not designed, and carry fewer terms
_ROWS_PER_COEFFICIENT = 4  # for such settings
_MOST_UNREPLICATED = 256  # runs
_MOST_COEFFICIENTS, _MOST_CELLS, _MOST_LIKELIHOOD_CELLS = 500, 10_000_000, 1_500_000  # for speed
_FEW_BLOCKS, _MANY_BLOCKS = 5, 100  # too few to estimate their variance, and too many to fit one by one


def groups(layout: Layout) -> Evidence:
    parts = []
    for name in layout.factors:
        column = layout.columns[name]
        least, most = column.counts.min(), column.counts.max()
        if column.categorical or len(column.levels) == 2:
            parts.append(
                f"{name}: {len(column.levels)} groups of {least}" + (f" to {most}" if most > least else "")
            )
        else:
            parts.append(f"{name}: a number with {len(column.levels)} values")
    return Evidence(check="groups", finding="; ".join(parts))


def small_blocks_as_units(layout: Layout, family: Family) -> Layout:
    """A likelihood with a coefficient for each pair or small block is biased, so such blocks become units."""
    blocks = [layout.columns[name] for name in layout.nuisance if name in layout.categorical]
    largest = max(blocks, key=lambda column: len(column.levels), default=None)
    if layout.groupings or not largest or len(largest.levels) <= _FEW_BLOCKS:
        return layout
    count = len(largest.levels)
    if count <= _MANY_BLOCKS and family.sizes.sum() >= family.fewest_in_block * count:
        return layout
    means = {}
    for name, (factor, level) in block_means(layout, largest.name).items():
        values = np.bincount(largest.codes, _averaged(layout.columns[factor], level)) / largest.counts
        means[name] = Column.of(name, values[largest.codes], False)
    if len(means) > count / 2:  # they would use up the blocks anyway
        return layout
    nuisance = (*(name for name in layout.nuisance if name != largest.name), *means)
    return replace(layout, unit=largest.name, nuisance=nuisance, columns=layout.columns | means)


def block_means(layout: Layout, block: str) -> dict[str, tuple[str, int | None]]:
    """By a name for it, each factor or level whose mean differs between the blocks.

    Adjusting for those means keeps the comparisons within blocks that are fitted as units (Mundlak 1978).
    A factor that never changes within a block has no such comparison, and is judged between them.
    """
    blocks, found = layout.columns[block], {}
    for column in (layout.columns[name] for name in layout.factors):
        if layout.constant_within(column.name, blocks.codes):
            continue
        for level in range(1, len(column.levels)) if column.categorical else [None]:
            values = _averaged(column, level)
            if np.ptp(np.bincount(blocks.codes, values) / blocks.counts) > 1e-9 * np.ptp(values):
                what = (
                    f"mean {column.name}"
                    if level is None
                    else f"share of {column.name} {column.label(level)}"
                )
                found[f"{what} in its {block}"] = (column.name, level)
    return found


def _averaged(column: Column, level: int | None) -> Array:
    return np.asarray(column.values if level is None else column.codes == level, dtype=float)


def nesting(layout: Layout) -> Evidence:
    """Which rows are compared with which."""
    parts = []
    for unit in layout.groupings:
        codes = layout.cells(unit)
        steady = [name for name in layout.factors if layout.constant_within(name, codes)]
        changing = [name for name in layout.factors if name not in steady]
        pairing = "paired" if np.bincount(codes).max() == 2 else "compared"
        clauses = [f"{codes.max() + 1} units ({':'.join(unit)})"]
        clauses += [f"{', '.join(changing)} {pairing} within each"] if changing else []
        clauses += [f"{', '.join(steady)} compared between them"] if steady else []
        parts.append(", ".join(clauses))
    if blocks := [name for name in layout.nuisance if name in layout.categorical]:
        parts.append(f"rows are compared within each {' and '.join(blocks)}")
    return Evidence(
        check="pairing and nesting", finding="; ".join(parts) or "every row is taken to be independent"
    )


def richest_model(layout: Layout, family: Family | None) -> tuple[ModelName, Model, Evidence]:
    """The fullest model that the runs can carry. It looks at the settings, never at an effect."""
    main, straight = Model.named(layout, "main"), _straight(layout)
    names = _richer_models(layout, straight)
    most = _most_coefficients(layout, family)
    for name in names:
        terms = model_terms(layout.factors, name, straight)
        if 1 + layout.width(terms) <= most and (model := _built(layout, terms)) and _carries(model, main):
            return _chosen(name, model, "the fullest that these runs can estimate with error to spare")
    if crossed := _crossed_pairs(layout):
        terms = [*model_terms(layout.factors, "main"), *crossed]
        if 1 + layout.width(terms) <= most and (model := _built(layout, terms)) and _carries(model, main):
            return _chosen("interactions", model, "of those factors whose combinations were all run")
    if not family and straight >= set(layout.factors) and (saturated := _saturated(layout)):
        return _chosen(*saturated, "the design is unreplicated, so its effects are judged by one another")
    return _chosen("main", main, "these runs cannot carry more" if names else "there is nothing to interact")


def _chosen(name: ModelName, model: Model, why: str) -> tuple[ModelName, Model, Evidence]:
    return name, model, Evidence(check="model", finding=f"{name}: {why}")


def _crossed_pairs(layout: Layout) -> list[Term]:
    """One empty cell is no reason to ignore how the other factors interact. Empty if no cell is."""
    pairs = list(combinations(layout.factors, 2))
    crossed: list[Term] = [pair for pair in pairs if not has_empty_cells(layout, pair)]
    return crossed if len(crossed) < len(pairs) else []


def has_empty_cells(layout: Layout, names: Term) -> bool:
    """Whether these are categories, of which some combination was never run."""
    combined = prod(len(layout.columns[name].levels) for name in names)
    return layout.categorical.issuperset(names) and layout.cells(names).max() + 1 < combined


def _straight(layout: Layout) -> set[str]:
    """The factors that can have no square."""
    two_level = {name for name in layout.factors if len(layout.columns[name].levels) < 3}
    return two_level | layout.categorical | layout.components


def _richer_models(layout: Layout, straight: set[str]) -> list[ModelName]:
    names: list[ModelName] = []
    if not straight >= set(layout.factors):
        names.append("quadratic")
    elif len(layout.factors) == 3:
        names.append("full")
    if len(layout.factors) > 1:
        names.append("interactions")
    return names


def _most_coefficients(layout: Layout, family: Family | None) -> float:
    limits = [_MOST_COEFFICIENTS, _MOST_CELLS / layout.n]
    if family:
        limits += [_MOST_LIKELIHOOD_CELLS / layout.n, family.cases / _EVENTS_PER_COEFFICIENT]
    amounts = set(layout.factors) - layout.categorical - layout.components
    if any(len(layout.columns[name].levels) > _MOST_DESIGNED_LEVELS for name in amounts):
        limits.append(layout.n / _ROWS_PER_COEFFICIENT)
    return min(limits)


def _saturated(layout: Layout) -> tuple[ModelName, Model] | None:
    """The model that uses up an unreplicated two-level design, if Lenth's method can judge it."""
    if layout.n > _MOST_UNREPLICATED or layout.mixtures:
        return None
    names: list[ModelName] = ["main", "interactions"]
    if 2 ** len(layout.factors) <= layout.n:
        names.append("full")
    mains = {(factor,) for factor in layout.factors}
    for name in names:
        model = _built(layout, model_terms(layout.factors, name))
        if model and not model.df_within and mains <= set(lenth_terms(model)):
            return name, model
    return None


def _built(layout: Layout, terms: list[Term]) -> Model | None:
    try:
        return Model(layout, terms)
    except LabtrioError:  # too large
        return None


def _carries(model: Model, main: Model) -> bool:
    """Whether every added coefficient can be estimated, and each stratum keeps some error."""
    if model.layout.mixtures:  # their columns are never of full rank, although each term can be estimated
        if model.shortfalls.keys() - main.shortfalls.keys():
            return False
    elif model.total.rank - main.total.rank < model.width - main.width:
        return False
    if model.absorbed and not model.has_units and model.df_between < main.df_between:
        return False
    spare_between = model.df_between >= min(_FEWEST_DF, main.df_between)
    return _df_within(model) >= _FEWEST_DF and spare_between


def _df_within(model: Model) -> int:
    """Where every term lies between the units, readings within them cannot make up for too few units."""
    only_between = model.has_units and set(model.terms) <= set(model.between_terms)
    return model.df_between if only_between else model.df_within
