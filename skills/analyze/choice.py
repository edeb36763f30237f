"""What the table's structure decides: the kind of response, the rows that are independent, and the model."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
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

_SUBJECT = re.compile(
    r"id|(subj|subject|patient|participant|person|volunteer|donor|animal|mouse|rat|pair|受试者)"
    r"[ _.-]?(id|no|number)?",
    re.IGNORECASE,
)
_FEWEST_DF = 3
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


def unnamed_unit(table: pd.DataFrame, layout: Layout, taken: Collection[str | None]) -> str | None:
    """A column with no role that is plainly of subjects. A wrong guess costs power but biases nothing."""
    cells = layout.cells(layout.factors)
    for name in table.columns:
        if name in taken or name in layout.columns or not _SUBJECT.fullmatch(name):
            continue
        codes, subjects = pd.factorize(table[name].iloc[layout.rows])
        if codes.min() >= 0 and 3 <= len(subjects) <= layout.n / 1.5:
            crossed = len(np.unique(codes * layout.n + cells)) >= 1.5 * len(subjects)
            if crossed or len(subjects) >= 2 * (cells.max() + 1):
                return name
    return None


def without_balance(layout: Layout) -> tuple[Layout, list[Evidence]]:
    """A mixture's parts cannot all change freely, so the last is left to make up the total."""
    numbers = [
        name for name in layout.factors if name not in layout.categorical and layout.columns[name].half_range
    ]
    if not 2 <= len(numbers) <= min(layout.n - 2, 100):
        return layout, []
    values = np.column_stack([layout.columns[name].values[:2000] for name in numbers])
    directions = np.linalg.eigh(np.cov(values.T))[1]
    parts = np.abs(directions[:, 0]) > 0.01
    totals = values[:, parts].sum(axis=1)
    is_mixture = values[:, parts].min() >= 0 and np.ptp(totals) <= 0.025 * totals.mean()
    if parts.sum() < 3 or not is_mixture or np.ptp(totals) > 0.05 * np.ptp(values[:, parts], axis=0).min():
        return layout, []
    *others, last = (name for name, is_part in zip(numbers, parts, strict=True) if is_part)
    finding = f"{', '.join(others)} and {last} add up to {totals.mean():.3g}, "
    finding += f"so each effect is at the expense of {last}"
    factors = tuple(name for name in layout.factors if name != last)
    return replace(layout, factors=factors), [Evidence(check="mixture", finding=finding)]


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
    steady = [name for name in layout.factors if layout.constant_within(name, unit.codes)]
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
    columns = [layout.columns[name] for name in layout.factors]
    flat = {column.name for column in columns if column.categorical or len(column.levels) < 3}
    names: list[ModelName] = ["quadratic"] if len(flat) < len(columns) else []
    if len(columns) == 3 and not names:
        names.append("full")
    if len(columns) > 1:
        names.append("interactions")
    designed = all(column.name in flat or len(column.levels) <= 7 for column in columns)
    most = min(_MOST_COEFFICIENTS, (_MOST_CELLS if kind == "measured" else _MOST_GLM_CELLS) / layout.n)
    most = min(most, events / 5 if kind == "logistic" else most, most if designed else layout.n / 4)
    main = Model.named(layout, "main")

    def chosen(name: ModelName, model: Model, why: str) -> tuple[ModelName, Model, Evidence]:
        return name, model, Evidence(check="model", finding=f"{name}: {why}")

    for name in names:
        terms = model_terms(layout.factors, name, flat)
        if 1 + layout.width(terms) <= most and (model := _built(layout, terms)) and _carries(model, main):
            return chosen(name, model, "the fullest that these runs can estimate with error to spare")
    if kind == "measured" and len(flat) == len(columns) and layout.n <= 256:
        for name in ("main", "interactions", "full"):
            if name == "full" and 2 ** len(columns) > layout.n:
                break
            model = _built(layout, model_terms(layout.factors, name))
            if (
                model
                and not model.df_within
                and {(factor,) for factor in layout.factors} <= set(lenth_terms(model))
            ):
                return chosen(
                    name, model, "the design is unreplicated, so its effects are judged by one another"
                )
    return chosen("main", main, "these runs cannot carry more" if names else "there is one factor")


def _built(layout: Layout, terms: list[Term]) -> Model | None:
    try:
        return Model(layout, terms)
    except LabtrioError:  # too large
        return None


def _carries(model: Model, main: Model) -> bool:
    """Whether every added coefficient can be estimated, and each stratum keeps some error."""
    if model.total.rank - main.total.rank < model.width - main.width:
        return False
    if model.absorbed and not model.has_units and model.df_between < main.df_between:
        return False
    spare_between = model.df_between >= min(_FEWEST_DF, main.df_between)
    return model.df_within >= _FEWEST_DF and spare_between
