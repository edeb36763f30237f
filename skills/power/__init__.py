"""The chance that these runs detect an effect, for each term, and what would improve it."""

from dataclasses import replace
from typing import Literal

import numpy as np

from labtrio.domain.study import read_study
from labtrio.domain.study.blocks import without_row_labels
from labtrio.domain.study.scales import Scale, read_scale
from labtrio.domain.study.unasked import completed, likely_factors, questions
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.responses import Kind
from labtrio.schema.roles import ModelName
from labtrio.skills.power.request import Input
from labtrio.stats.column import row_name
from labtrio.stats.linear import Model
from labtrio.stats.power import Sensitivity, sensitivities
from labtrio.stats.terms import Term, term_name

__all__ = ["Input", "Output", "run"]

_CURVE_POINTS = 25
_MOST_SIMULATED_CELLS = 10_000  # rows times coefficients times terms; with more, the formula is near enough
_TELLING_POWERS = (0.1, 0.99)  # outside these, a simulated power says little about other effects and sizes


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
    kind: Kind = "measurement"
    runs: int
    effects: list[float]
    dropped: list[str]
    notes: list[str]


def run(request: Input) -> Output:
    filled = completed(request.table, request, list(filter(None, [request.response])))
    request = filled.roles
    if not request.factors:
        raise LabtrioError(
            f"name at least one factor{likely_factors(request.table, request, request.response)}"
        )
    study = read_study(request.table, request)
    if request.unit_sd and not study.planned.groupings:
        raise LabtrioError("unit_sd needs a unit column, to say which rows share a unit")
    layout = without_row_labels(study.planned)
    model = Model.named(layout, request.model)
    scale = read_scale(request, study, model)
    found = sensitivities(model, scale.unit_ratio)
    simulated, how = _simulated(request, scale, found)
    found |= {term: _matched(found[term], power, scale, request) for term, power in simulated.items()}
    detectable = (each.detectable(request.alpha, request.target) or 0.0 for each in found.values())
    sizes = np.linspace(0, 1.5 * (max([scale.size or 0.0, *detectable]) or 1), _CURVE_POINTS).tolist()
    terms = {term: _term_power(each, request, scale, sizes, model.has_units) for term, each in found.items()}
    terms |= {term: terms[term].but(power=power) for term, power in simulated.items()}
    return Output(
        terms={term_name(term): each for term, each in terms.items()},
        effect=request.effect,
        sd=scale.sd,
        unit_sd=scale.unit_sd,
        alpha=request.alpha,
        target=request.target,
        model=request.model,
        kind=request.stated_kind or "measurement",
        runs=layout.n,
        effects=[scale.effect_of(size) for size in sizes],
        dropped=[row_name(request.table, row) for row in study.left_out],
        notes=[*scale.notes, *how, *filled.notes, *study.assumptions, *questions(study, request, [])],
    )


def _simulated(
    request: Input, scale: Scale, found: dict[Term, Sensitivity]
) -> tuple[dict[Term, float], list[str]]:
    """The power of each term that has to be simulated, and a note on how it was found."""
    if not (planned := scale.planned):
        return {}, []
    if not scale.size or planned.model.layout.n * planned.model.width * len(found) > _MOST_SIMULATED_CELLS:
        return {}, ["The figures come from the normal approximation."]
    powers = {
        term: planned.power(
            term, each.pair, scale.ends, request.alpha, request.simulations, stream(request.seed, "power")
        )
        for term, each in found.items()
        if each.testable
    }
    error = 100 * (0.25 / request.simulations) ** 0.5
    return powers, [
        f"Power is the share of {request.simulations:,} simulated experiments, with a standard error of "
        f"up to {error:.1f} points. The other figures come from the normal approximation, matched to it."
    ]


def _matched(term: Sensitivity, power: float, scale: Scale, request: Input) -> Sensitivity:
    """With the information at which the formula gives the simulated power."""
    if not max(_TELLING_POWERS[0], request.alpha) < power < _TELLING_POWERS[1]:
        return term
    size = term.detectable(request.alpha, power)
    assert size and scale.size
    return replace(term, information=term.information * (size / scale.size) ** 2)


def _term_power(
    term: Sensitivity, request: Input, scale: Scale, sizes: list[float], has_units: bool
) -> TermPower:
    alpha, size, detectable = request.alpha, scale.size, term.detectable(request.alpha, request.target)
    tested = size if term.testable else None
    return TermPower(
        power=None if tested is None else term.power(tested, alpha),
        df=term.df,
        df_error=term.df_error,
        noncentrality=None if tested is None else term.information * tested**2,
        stratum="between units" if term.between else "within units" if has_units else "rows",
        detectable_effect=detectable and scale.effect_of(detectable),
        runs_needed=term.runs_needed(size, alpha, request.target) if size else None,
        exaggeration=term.exaggeration(size, alpha) if size else None,
        curve=[term.power(each, alpha) for each in sizes] if term.testable else [],
        note=term.problem,
    )
