"""What the table's structure decides: the kind of response, the rows that are independent, and the model."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import chdtr

from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import ModelName
from labtrio.skills.analyze.results import Evidence
from labtrio.skills.analyze.unreplicated import lenth_terms
from labtrio.stats.anova import Fit
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term, model_terms

Kind = Literal["measured", "logistic", "counts"]

_FEWEST_DF = 3
_EVENTS_PER_COEFFICIENT = 5  # of the rarer outcome (Vittinghoff and McCulloch 2007)
_MOST_DESIGNED_LEVELS = 7  # settings with more values were not designed, and carry fewer terms
_ROWS_PER_COEFFICIENT = 4  # for such settings
_MOST_UNREPLICATED = 256  # runs
_MOST_COEFFICIENTS, _MOST_CELLS, _MOST_GLM_CELLS = 500, 10_000_000, 1_500_000


def response_kind(layout: Layout, y: Array) -> tuple[Kind, Evidence]:
    """Whole numbers are counts if they come near zero or scatter as counts do; else they were rounded."""
    low, high = y.min(), y.max()
    if ((y == low) | (y == high)).all() and (layout.outcome or (low, high) == (0, 1)):
        finding = f"two outcomes: {layout.outcome or 1} in {int(y.sum())} of {len(y)} rows"
        return "logistic", Evidence(check="response", finding=finding, value=float(y.mean()))
    if low < 0 or (y % 1).any():
        return "measured", Evidence(check="response", finding="a measurement")
    fit = Fit(Model.named(layout, "main"), y)
    df, dispersion = fit.model.df_within, fit.ms_within / y.mean()
    if df < _FEWEST_DF:
        return "measured", Evidence(
            check="response", finding="whole numbers, too few to tell if they are counts"
        )
    below = float(chdtr(df, df * dispersion))
    too_even = below < 0.01 and dispersion < 0.4
    # Far from zero, scatter like a count's could also be the misfit of straight lines or the units' own.
    plain = not fit.model.has_units and all(
        len(layout.columns[n].levels) < 3 for n in {*layout.factors} - layout.categorical
    )
    counts = not too_even and (low <= 10 or (plain and 0.01 < below < 0.999))
    finding = f"{'counts' if counts else 'a rounded measurement'}: whole numbers from {low:g}, "
    finding += f"with a variance {dispersion:.3g} times their mean"
    return "counts" if counts else "measured", Evidence(check="response", finding=finding, value=dispersion)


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


def small_blocks_as_units(layout: Layout) -> Layout:
    """A GLM with a coefficient for each pair or small block is biased, so such blocks become units."""
    blocks = [layout.columns[name] for name in layout.nuisance if name in layout.categorical]
    largest = max(blocks, key=lambda column: len(column.levels), default=None)
    if layout.unit or not largest or len(largest.levels) <= min(max(layout.n / 10, 5), 100):
        return layout
    return replace(layout, unit=largest.name, nuisance=tuple(n for n in layout.nuisance if n != largest.name))


def subsamples(layout: Layout) -> tuple[Codes | None, Evidence]:
    """The groups of rows that merely read one unit again at the same settings, and how units are used."""
    if layout.unit is None or not 1 < len(layout.columns[layout.unit].levels) < layout.n:
        finding = "every row is taken to be independent"
        if blocks := [name for name in layout.nuisance if name in layout.categorical]:
            finding = f"rows are compared within each {' and '.join(blocks)}"
        return None, Evidence(check="pairing and nesting", finding=finding)
    unit = layout.columns[layout.unit]
    steady = layout.whole_unit_factors
    changing = [name for name in layout.factors if name not in steady]
    parts = [f"{len(unit.levels)} units ({unit.name})"]
    if changing:
        pairing = "paired" if unit.counts.max() == 2 else "compared"
        parts.append(f"{', '.join(changing)} {pairing} within each unit")
    if steady:
        parts.append(f"{', '.join(steady)} compared between units")
    cells = layout.cells(layout.columns)
    count = int(cells.max()) + 1
    average = count == len(unit.levels) or layout.n >= 1.5 * count
    if average:
        parts.append(f"{layout.n} rows are subsamples, averaged to {count}")
    return cells if average else None, Evidence(check="pairing and nesting", finding="; ".join(parts))


def means(values: Array, cells: Codes) -> Array:
    averaged: Array = np.bincount(cells, values) / np.bincount(cells)
    return averaged


def averaged(layout: Layout, y: Array, cells: Codes) -> Layout:
    return replace(layout.take(np.unique(cells, return_index=True)[1]), y=means(y, cells))


def richest_model(layout: Layout, kind: Kind, events: float) -> tuple[ModelName, Model, Evidence]:
    """The fullest model that the runs can carry. It looks at the settings, never at the results.

    `events` is the count of the rarer outcome of a pass/fail response.
    """
    main, straight = Model.named(layout, "main"), _straight(layout)
    names = _richer_models(layout, straight)
    most = _most_coefficients(layout, kind, events)
    for name in names:
        terms = model_terms(layout.factors, name, straight)
        if 1 + layout.width(terms) <= most and (model := _built(layout, terms)) and _carries(model, main):
            return _chosen(name, model, "the fullest that these runs can estimate with error to spare")
    if kind == "measured" and straight >= set(layout.factors) and (saturated := _saturated(layout)):
        return _chosen(*saturated, "the design is unreplicated, so its effects are judged by one another")
    return _chosen("main", main, "these runs cannot carry more" if names else "there is one factor")


def _chosen(name: ModelName, model: Model, why: str) -> tuple[ModelName, Model, Evidence]:
    return name, model, Evidence(check="model", finding=f"{name}: {why}")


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


def _most_coefficients(layout: Layout, kind: Kind, events: float) -> float:
    limits = [_MOST_COEFFICIENTS, (_MOST_CELLS if kind == "measured" else _MOST_GLM_CELLS) / layout.n]
    if kind == "logistic":
        limits.append(events / _EVENTS_PER_COEFFICIENT)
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
    return model.df_within >= _FEWEST_DF and spare_between
