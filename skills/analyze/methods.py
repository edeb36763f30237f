"""From the runs to a worked method, chosen or asked for."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import ModelName
from labtrio.skills.analyze import choice
from labtrio.skills.analyze.censored import censored
from labtrio.skills.analyze.diagnostics import measured
from labtrio.skills.analyze.glm import glm
from labtrio.skills.analyze.lines import Worked, classical
from labtrio.skills.analyze.repeated import in_strata
from labtrio.skills.analyze.results import Evidence
from labtrio.skills.analyze.robust import huber, huber_residuals, welch
from labtrio.skills.analyze.unreplicated import lenth
from labtrio.stats.anova import Fit
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes

Asked = Literal["auto", "classical", "measured", "welch", "huber", "logistic", "counts"]


@dataclass(frozen=True)
class Runs:
    """The finished runs. `y` is a share of `trials` where those are given. `sides` marks the censored."""

    layout: Layout
    y: Array
    trials: Array | None
    sides: Codes

    @property
    def events(self) -> float:
        """How often the rarer outcome of a pass/fail response was seen."""
        trials = np.ones(len(self.y)) if self.trials is None else self.trials
        return float(min(trials @ self.y, trials @ (1 - self.y)))

    def averaged(self, cells: Codes) -> "Runs":
        layout = choice.averaged(self.layout, self.y, cells)
        trials = None if self.trials is None else choice.means(self.trials, cells)
        return Runs(layout, choice.means(self.y, cells), trials, np.zeros(layout.n, dtype=np.intp))


def work(runs: Runs, name: ModelName | Literal["auto"], asked: Asked) -> tuple[ModelName, Worked]:
    """The model that was fitted, and each term's test and estimates."""
    if runs.sides.any():
        name, model, evidence = _model(runs.layout, name, "measured", 0)
        return name, replace(censored(model, runs.y, runs.sides), evidence=evidence)
    if asked == "classical" and name != "auto":
        table = classical(Fit(Model.named(runs.layout, name), runs.y))
        return name, lenth(in_strata(table, sphericity=False), give_p=False)

    kind, of_response = _kind(runs, asked)
    of_groups, events = choice.groups(runs.layout), runs.events
    if kind != "measured":
        runs = replace(runs, layout=choice.small_blocks_as_units(runs.layout))
    cells, of_nesting = choice.subsamples(runs.layout)
    if cells is not None:
        runs = runs.averaged(cells)
    name, model, of_model = _model(runs.layout, name, kind, events)
    fit = Fit(model, runs.y)
    worked = (
        _measured(fit, asked) if kind == "measured" else _counted(fit, kind, runs, cells is not None, asked)
    )
    return name, replace(worked, evidence=[of_response, of_groups, of_nesting, *of_model, *worked.evidence])


def _model(
    layout: Layout, name: ModelName | Literal["auto"], kind: choice.Kind, events: float
) -> tuple[ModelName, Model, list[Evidence]]:
    if name != "auto":
        return name, Model.named(layout, name), []
    name, model, why = choice.richest_model(layout, kind, events)
    return name, model, [why]


def _kind(runs: Runs, asked: Asked) -> tuple[choice.Kind, Evidence]:
    if runs.trials is not None and asked in ("auto", "logistic"):
        return "logistic", Evidence(check="response", finding="passes out of a number of trials")
    if asked == "auto":
        return choice.response_kind(runs.layout, runs.y)
    if asked == "logistic" and not np.isin(runs.y, (0, 1)).all():
        raise LabtrioError("method = 'logistic' needs a response of 0 and 1 or of two words, or else trials")
    if asked == "counts" and runs.y.min() < 0:
        raise LabtrioError(f"method = 'counts' needs a response of 0 or more, not {runs.y.min():g}")
    kind: choice.Kind = asked if asked == "logistic" or asked == "counts" else "measured"
    return kind, Evidence(check="response", finding=f"the method {asked!r} was asked for")


def _counted(
    fit: Fit, kind: Literal["logistic", "counts"], runs: Runs, averaged: bool, asked: Asked
) -> Worked:
    try:
        return glm(fit, kind, runs.trials, averaged)
    except LabtrioError as error:
        if asked != "auto":
            raise
        reason = str(error).partition(";")[0]
    worked = _measured(fit, asked)
    evidence = Evidence(check="GLM", finding=f"{reason}, so the response is treated as measured")
    return replace(worked, evidence=[evidence, *worked.evidence])


def _measured(fit: Fit, asked: Asked) -> Worked:
    if asked in ("auto", "measured"):
        return _chosen(fit)
    if asked in ("welch", "huber") and fit.model.between_terms:
        raise LabtrioError(f"method = {asked!r} cannot mix terms between and within units; use 'measured'")
    worked = classical(fit)
    if asked == "welch":
        worked = welch(worked, moderate=False)
    if asked == "huber":
        residuals, scale = huber_residuals(fit)
        worked = huber(fit, residuals, scale) if scale else worked
    return in_strata(worked, sphericity=False)


def _chosen(fit: Fit) -> Worked:
    unreplicated = lenth(classical(fit), give_p=True)
    if unreplicated.method == "lenth":
        evidence = Evidence(check="replication", finding="none, so there are no residuals to check")
        return replace(unreplicated, evidence=[evidence])
    return _with_sturdy_units(in_strata(measured(fit), sphericity=True), fit)


def _with_sturdy_units(worked: Worked, fit: Fit) -> Worked:
    """Terms between units get the usual checks on the units' means, where those are comparable."""
    if not (means := _unit_means(fit)):
        return worked
    outer, size = measured(means), float(fit.model.sizes[0])
    evidence = [each.but(check=f"{each.check}, between units") for each in outer.evidence]
    lines = dict(worked.lines)
    if outer.method != "classical":
        for term in outer.lines.keys() & lines.keys():
            tested = outer.lines[term].tested
            tested = replace(tested, between=True, ss=tested.ss * size, ms_error=tested.ms_error * size)
            note = f"by {outer.method.title()}'s method"
            lines[term] = replace(outer.lines[term], tested=tested, sd=lines[term].sd, note=note)
    return replace(worked, lines=lines, evidence=[*worked.evidence, *evidence])


def _unit_means(fit: Fit) -> Fit | None:
    """The fit of the terms between units to the units' means, if every unit meets each condition once."""
    model, layout = fit.model, fit.model.layout
    if not (model.between_terms and model.absorbed):
        return None
    units = model.absorbed.codes
    steady = {name for name in layout.columns if layout.constant_within(name, units)}
    conditions = layout.cells(name for name in layout.columns if name not in steady)
    meetings = len(np.unique(units * layout.n + conditions))
    terms = [term for term in model.factor_terms if set(term) <= steady]
    if not terms or not meetings == layout.n == len(model.sizes) * (conditions.max() + 1):
        return None
    means = replace(
        choice.averaged(layout, fit.y, units),
        factors=tuple(filter(steady.__contains__, layout.factors)),
        nuisance=tuple(filter(steady.__contains__, layout.nuisance)),
    )
    return Fit(Model(means, terms), choice.means(fit.y, units))
