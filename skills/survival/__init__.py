"""Time to an event, with censoring: Kaplan-Meier curves, the log-rank test and Cox regression."""

import math
import re
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from labtrio.domain.study.guessing import unnamed_unit
from labtrio.domain.study.results import read_results
from labtrio.formats.page import Picture
from labtrio.formats.table import Table, require_columns
from labtrio.schema.base import Frozen, Level, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import Roles
from labtrio.skills.survival import cox
from labtrio.skills.survival.curves import Curve, Test, Z, kaplan_meier, log_rank
from labtrio.stats.column import Column, row_name
from labtrio.stats.layout import Layout, lay_out
from labtrio.stats.matrix import Array, Mask
from labtrio.stats.summary import MAX_GROUPS

MAX_TERMS = 100
_HAPPENED = {"1", "true", "yes", "event", "dead", "died", "death", "failed", "relapse", "relapsed"}
_CENSORED = {"0", "false", "no", "censored", "alive"}


class Input(Typed):
    table: Table
    time: str = Field(description="The column of times to the event, or to the last sighting.")
    event: str = Field(description="The column that says whether the event happened.")
    event_value: Level | None = Field(None, description="Its value for an event, if not 1, true or yes.")
    group: str | None = Field(None, description="The column whose groups are compared.")
    baseline: Level | None = Field(None, description="The group that hazard ratios are against.")
    covariates: list[str] = Field([], description="Further columns for the Cox model.")
    categorical: list[str] = Field([], description="Number columns to read as categories.")
    plot: bool = Field(False, description="Draw the curves too.")


class HazardRatio(Frozen):
    """With its 95% Wald interval; for a number, per unit."""

    label: str
    value: float
    low: float
    high: float
    p: float


class Output(Frozen):
    """`tests` has those that could be done. A small p for `proportional_hazards` says that a ratio drifts."""

    curves: dict[str, Curve]
    tests: dict[Literal["log_rank", "likelihood_ratio", "proportional_hazards"], Test]
    hazard_ratios: list[HazardRatio] = []
    figures: list[Picture] = []
    dropped: list[str]
    notes: list[str] = []


def run(request: Input) -> Output:
    terms, table = [*([request.group] if request.group else []), *request.covariates], request.table
    require_columns(table, [request.time])
    remedy = f"write the time at which each was last seen, and mark it as censored in {request.event}"
    read_results(table, request.time).refuse_censored(table, remedy)
    declared = [*request.categorical, *terms[: bool(request.group)]]
    layout = lay_out(table, Roles(factors=[request.event, *terms], categorical=declared), request.time)
    _refuse_repeated_subjects(request, layout)
    time = layout.y
    if time is None or layout.outcome or table[request.time].dtype.kind == "M":
        raise LabtrioError(f"{request.time} should hold durations as numbers, not words or dates")
    if time.min() < 0:
        raise LabtrioError(
            f"{row_name(table, layout.rows[time.argmin()])}: {request.time} = {time.min():g} is negative"
        )
    event = _events(layout.columns[request.event], request.event_value)
    groups = layout.columns[request.group] if request.group else Column.of("", np.full(layout.n, "all"), True)
    if len(groups.levels) > MAX_GROUPS:
        raise LabtrioError(f"{request.group} has over {MAX_GROUPS} groups; give it among the covariates")
    members = {label: groups.codes == code for code, label in enumerate(groups.labels)}
    result = Output(
        curves={name: kaplan_meier(time[rows], event[rows]) for name, rows in members.items()},
        tests={"log_rank": test} if (test := log_rank(time, event, groups.codes)) else {},
        dropped=[f"{row_name(table, row)} has no {', '.join(gaps)}" for row, gaps in layout.dropped.items()],
    )
    if request.plot:
        from labtrio.skills.survival.picture import steps

        result = result.but(figures=[steps(result.curves, request.time)])
    if not event.any():
        return result.but(notes=["No event happened, so nothing can be compared."])
    return _with_cox(result, time, event, _terms(layout, terms, request))


def _refuse_repeated_subjects(request: Input, layout: Layout) -> None:
    """The bands, the log-rank test and the Cox model all count each row as a subject of its own."""
    treatments = replace(layout, factors=(request.group,) if request.group else ())
    if unit := unnamed_unit(request.table, treatments, request.time):
        raise LabtrioError(
            f"several rows share one {unit}, and survival takes one row for each subject; use analyze with "
            f"censored and unit = {unit!r}, or remove that column if each row is a different subject"
        )


def _events(column: Column, value: Level | None) -> Mask:
    labels = column.labels
    if value is None:
        seen = {label.lower() for label in labels}
        # In a column called "censored", 1 is as likely to mean no event as an event.
        reversible = re.search("cens", column.name, re.IGNORECASE) and "censored" not in seen
        if reversible or seen - _HAPPENED - _CENSORED or len(seen & _HAPPENED) > 1:
            raise LabtrioError(
                f"say which of {', '.join(labels[:6])} in {column.name} is an event (event_value)"
            )
        return np.array([label.lower() in _HAPPENED for label in labels])[column.codes]
    happened: Mask = column.codes == column.code_of(value)
    return happened


def _terms(layout: Layout, names: list[str], request: Input) -> dict[str, Array]:
    terms: dict[str, Array] = {}
    for column in (layout.columns[name] for name in names):
        if len(terms) + column.width > MAX_TERMS:
            raise LabtrioError(f"{column.name} takes the Cox model past its limit of {MAX_TERMS} terms")
        if not column.categorical:
            terms[f"{column.name}, per unit"] = column.values
            continue
        chosen = column.name == request.group and request.baseline is not None
        base = column.code_of(request.baseline) if chosen else 0
        for code, label in enumerate(column.labels):
            if code != base:
                terms[f"{column.name}: {label} vs {column.label(base)}"] = 1.0 * (column.codes == code)
    return terms


def _with_cox(result: Output, time: Array, event: Mask, terms: dict[str, Array]) -> Output:
    if not terms:
        return result
    try:
        fit = cox.fit(time, event, np.column_stack(list(terms.values())), list(terms))
    except cox.NoEstimate as error:
        return result.but(notes=[f"There is no Cox model: {error}."])
    ratios, notes = [], []
    for label, beta, spread in zip(terms, fit.coefficients, fit.errors, strict=True):
        if abs(beta) + Z * spread > 700:
            raise LabtrioError(f"the hazard ratio for {label} is too large to state; rescale that column")
        value, low, high = (math.exp(beta + side * Z * spread) for side in (0, -1, 1))
        p = math.erfc(abs(beta / spread) / math.sqrt(2))
        ratios.append(HazardRatio(label=label, value=value, low=low, high=high, p=p))
    if fit.proportional and fit.proportional.p < 0.05:
        notes.append(
            "The hazards do not look proportional, so each ratio is an average over time; read the curves."
        )
    if event.sum() < 10 * len(terms):
        notes.append(f"With {event.sum()} events, under ten for each term, the hazard ratios are rough.")
    tests = {"likelihood_ratio": fit.likelihood_ratio, "proportional_hazards": fit.proportional}
    done = {name: test for name, test in tests.items() if test}
    return result.but(hazard_ratios=ratios, tests={**result.tests, **done}, notes=notes)
