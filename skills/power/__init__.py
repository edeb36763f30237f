"""The chance that these runs detect an effect, for each term, and what would improve it."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from labtrio.domain.study import read_study
from labtrio.domain.study.blocks import without_row_labels
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import LARGEST
from labtrio.schema.roles import ModelName, StudyRoles
from labtrio.stats.anova import Fit
from labtrio.stats.column import row_name
from labtrio.stats.linear import Model
from labtrio.stats.power import Sensitivity, sensitivities
from labtrio.stats.terms import term_name

_CURVE_POINTS = 25


class Input(StudyRoles):
    table: Table = Field(description="The runs, planned or made.")
    effect: float | None = Field(
        None,
        ge=-LARGEST,
        le=LARGEST,
        description="The change in the mean between a factor's lowest and highest value.",
    )
    sd: float | None = Field(
        None, ge=1 / LARGEST, description="The noise within a unit, in the response's units."
    )
    unit_sd: float | None = Field(None, ge=0, description="The noise between units; by default equal to sd.")
    alpha: float = Field(0.05, ge=1e-12, lt=1, description="The false-positive rate of each two-sided test.")
    target: float = Field(0.8, gt=0, lt=1, description="The power that counts as enough.")
    model: ModelName = "main"
    response: str | None = Field(None, description="Pilot results, from which to estimate an sd not given.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.factors:
            raise ValueError("name at least one factor")
        if self.target <= self.alpha:
            raise ValueError(f"target = {self.target:g} should be above alpha = {self.alpha:g}")
        if self.unit_sd and not self.unit:
            raise ValueError("unit_sd needs a unit column, to say which rows share a unit")
        if self.sd is None and self.response is None and (self.effect is not None or self.unit_sd):
            raise ValueError("sd is missing: give it, or a response from which to estimate it")
        return self


class TermPower(Frozen):
    """A term that cannot be tested has no `power`, and the reason in `note`.

    `exaggeration` is how many times too large a significant estimate is, on average. `curve` is the power
    at each of the output's `effects`.
    """

    power: float | None
    df: int
    df_error: float
    noncentrality: float | None
    stratum: Literal["rows", "within units", "between units"]
    detectable_effect: float | None
    runs_needed: int | None
    exaggeration: float | None
    curve: list[float]
    note: str


class Output(Frozen):
    """Without an `sd`, effects are in SDs. `dropped` names the rows that lack a setting or miss a total."""

    terms: dict[str, TermPower]
    effect: float | None
    sd: float | None
    unit_sd: float | None
    alpha: float
    target: float
    model: ModelName
    runs: int
    effects: list[float]
    dropped: list[str]
    notes: list[str]


def run(request: Input) -> Output:
    study = read_study(request.table, request)
    layout = without_row_labels(study.planned)
    model = Model.named(layout, request.model)
    sd, unit_sd, notes = _noise(request)
    if unit_sd is None and model.between_terms:
        unit_sd = sd
        notes.append(
            f"No unit_sd was given, so one {layout.unit} is taken to differ from the next by one sd."
        )
    scale = sd or 1.0
    found = sensitivities(model, min(1.0 if unit_sd is None else unit_sd / scale, 1e3))
    size = None if request.effect is None else min(abs(request.effect) / scale, LARGEST)
    reach = max(
        [size or 0.0, *(each.detectable(request.alpha, request.target) or 0.0 for each in found.values())]
    )
    sizes = np.linspace(0, 1.5 * (reach or 1), _CURVE_POINTS).tolist()
    return Output(
        terms={
            term_name(term): _term_power(each, request, size, scale, sizes, model.has_units)
            for term, each in found.items()
        },
        effect=request.effect,
        sd=sd,
        unit_sd=unit_sd,
        alpha=request.alpha,
        target=request.target,
        model=request.model,
        runs=layout.n,
        effects=[each * scale for each in sizes],
        dropped=[row_name(request.table, row) for row in study.left_out],
        notes=[*notes, *study.assumptions],
    )


def _noise(request: Input) -> tuple[float | None, float | None, list[str]]:
    if request.sd or not request.response:
        return request.sd, request.unit_sd, [] if request.sd else ["No sd was given, so effects are in SDs."]
    study = read_study(request.table, request, request.response)
    assert study.results
    study.results.refuse_censored(request.table, "the others would understate the noise, so give sd")
    pilot = study.finished
    fit = Fit(Model.named(pilot, request.model), np.asarray(pilot.y))
    if not fit.ms_within:
        raise LabtrioError(f"{request.response} leaves no scatter from which to estimate sd; give sd")
    unit_sd = request.unit_sd
    if unit_sd is None and fit.model.has_units and fit.model.df_between:
        unit_sd = fit.unit_variance**0.5
    note = f"The noise is only an estimate, from {request.response} on {fit.model.df_within} df."
    return fit.ms_within**0.5, unit_sd, [note]


def _term_power(
    term: Sensitivity, request: Input, size: float | None, sd: float, sizes: list[float], has_units: bool
) -> TermPower:
    alpha, detectable = request.alpha, term.detectable(request.alpha, request.target)
    tested = size if term.testable else None
    return TermPower(
        power=None if tested is None else term.power(tested, alpha),
        df=term.df,
        df_error=term.df_error,
        noncentrality=None if tested is None else term.information * tested**2,
        stratum="between units" if term.between else "within units" if has_units else "rows",
        detectable_effect=detectable and detectable * sd,
        runs_needed=term.runs_needed(size, alpha, request.target) if size else None,
        exaggeration=term.exaggeration(size, alpha) if size else None,
        curve=[term.power(each, alpha) for each in sizes] if term.testable else [],
        note=term.problem,
    )
