"""How an effect in the response's units becomes a size in SDs, as the formula for power takes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import log, log1p, sqrt

import numpy as np
import pandas as pd

from labtrio.domain.study import Study, read_study
from labtrio.domain.study.expected import Expected
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import LARGEST
from labtrio.stats.anova import Fit
from labtrio.stats.families import FAMILIES, Family
from labtrio.stats.families.censored import Censored
from labtrio.stats.linear import Model
from labtrio.stats.mixed import Mixed, is_mixed
from labtrio.stats.simulation import Planned

_USUAL_UNIT_SD = 0.5  # in logs or log odds: a unit one SD up has 1.6 times the rate or the odds
_LARGEST_RATIO = 1e3  # of the SD between units to that within; beyond it, only the units matter


@dataclass(frozen=True)
class Scale:
    """`size` is the effect in SDs, `effect_of` leads back, and `unit_ratio` is the units' SD in the same SDs.

    Where power has to be simulated, `planned` draws the results, with the effect between these `ends`.
    """

    size: float | None
    effect_of: Callable[[float], float]
    unit_ratio: float
    sd: float | None
    unit_sd: float | None
    notes: list[str]
    planned: Planned | None = None
    ends: tuple[float, float] = (0.0, 0.0)


def read_scale(request: Expected, study: Study, model: Model) -> Scale:
    if request.is_measured and not request.is_censored:
        return _measured(request, study.table, model)
    return _by_likelihood(request, study, model)


def _measured(request: Expected, table: pd.DataFrame, model: Model) -> Scale:
    sd, unit_sd, notes = _noise(request, table)
    notes += [] if sd else ["No sd was given, so effects are in SDs."]
    if unit_sd is None and (model.between_terms or model.layout.groupings[model.has_units :]):
        unit_sd = sd
        names = " or ".join(":".join(group) for group in model.layout.groupings)
        notes.append(f"No unit_sd was given, so one {names} is taken to differ from the next by one sd.")
    scale, effect = sd or 1.0, request.effect
    ratio = min(1.0 if unit_sd is None else unit_sd / scale, _LARGEST_RATIO)
    if request.transform != "log":
        size = None if effect is None else min(abs(effect) / scale, LARGEST)
        return Scale(size, lambda size: size * scale, ratio, sd, unit_sd, notes)
    baseline, sign = _positive_baseline(request), -1 if (effect or 0) < 0 else 1
    size = None if effect is None else abs(log1p(effect / baseline)) / scale
    notes.append("The SDs are those of the natural logs, and the baseline is a geometric mean.")
    return Scale(
        size, lambda size: baseline * abs(np.expm1(min(sign * size * scale, 100))), ratio, sd, unit_sd, notes
    )


def _positive_baseline(request: Expected) -> float:
    baseline = request.baseline
    if not isinstance(baseline, float) or min(baseline, baseline + (request.effect or 0)) <= 0:
        raise LabtrioError("under a log, give a baseline that is above 0 with and without the effect")
    return baseline


def _noise(request: Expected, table: pd.DataFrame) -> tuple[float | None, float | None, list[str]]:
    """The SDs within and between units, as stated or from the pilot results, and a note on them."""
    if request.sd or not request.response:
        return request.sd, request.unit_sd, []
    study = read_study(table, request, request.response)
    assert study.results
    study.results.refuse_censored(table, "the others would understate the noise, so give sd")
    y, model = np.asarray(study.finished.y) / study.sizes, Model.named(study.finished, request.model)
    if request.transform == "log" and y.min() <= 0:
        raise LabtrioError(f"{request.response} = {y.min():g} has no log; give sd")
    y = np.log(y) if request.transform == "log" else y
    if not (variance := Fit(model, y).ms_within):
        raise LabtrioError(f"{request.response} leaves no scatter from which to estimate sd; give sd")
    unit_sd, weights = request.unit_sd, study.sizes / study.sizes.mean()
    if is_mixed(model) and model.df_between:
        mixed = Mixed(model, y, weights=weights)
        variance, *others = mixed.components.variances
        named = [each for each, source in zip(others, mixed.sources, strict=True) if source.role != "effect"]
        unit_sd = sqrt(np.mean(named)) if unit_sd is None else unit_sd
    elif np.ptp(weights):
        scale = np.sqrt(weights)
        variance = Fit(Model(model.layout, model.factor_terms, scale), scale * y).ms_within
    note = f"The noise is only an estimate, from {request.response} on {model.df_within} df."
    return sqrt(variance), unit_sd, [note]


def _by_likelihood(request: Expected, study: Study, model: Model) -> Scale:
    planned, (row_sd, unit_sd, notes) = _planned(request, study, model), _noise(request, study.table)
    link, at_level = planned.family.link(planned.shape), np.array(planned.level)
    baseline, slope = float(link.mean(at_level)), float(link.slope(at_level))
    is_assumed = is_mixed(model) and unit_sd is None
    if request.is_censored:
        unit_sd = request.sd if unit_sd is None else unit_sd
        slope = 1.0  # the SDs are on the scale of the fit already
    elif unit_sd is None:
        unit_sd = _USUAL_UNIT_SD * slope
    if is_assumed:
        notes.append(f"No unit_sd was given, so the SD between units is taken to be {unit_sd:.2g}.")
    if planned.family.scatter == "extra":
        beyond_chance = max((row_sd or 0.0) ** 2 / slope**2 - planned.sd(planned.level) ** 2, 0.0)
        planned = replace(planned, row_sd=sqrt(log1p(beyond_chance)))
        notes += [] if row_sd else ["No sd was given, so the results are taken to scatter by chance alone."]
    planned = replace(planned, unit_sd=(unit_sd or 0.0) / slope)

    ends = planned.linear(baseline), planned.linear(baseline + (request.effect or 0.0))
    sd, sign = planned.sd(sum(ends) / 2), -1 if ends[1] < ends[0] else 1
    return Scale(
        size=None if request.effect is None else abs(ends[1] - ends[0]) / sd,
        effect_of=lambda size: abs(planned.mean(ends[0] + sign * min(size * sd, 100 * sd)) - baseline),
        unit_ratio=min(planned.unit_sd / sd, _LARGEST_RATIO),
        sd=row_sd,
        unit_sd=unit_sd if is_mixed(model) else None,
        notes=notes,
        planned=planned,
        ends=ends,
    )


def _planned(request: Expected, study: Study, model: Model) -> Planned:
    sizes = study.cases.sizes[model.layout.rows]
    baseline = (
        _pilot_baseline(request, study.table)
        if request.baseline is None
        else np.atleast_1d(request.baseline).tolist()
    )
    if not request.is_censored:
        return Planned(model, *FAMILIES[str(request.stated_kind)].planned(baseline, sizes))
    level, (side, limit) = baseline[0], (1, request.above) if request.below is None else (-1, request.below)
    assert limit is not None and request.sd
    if logs := request.transform == "log":
        if limit <= 0:
            raise LabtrioError(f"a limit of {limit:g} has no log")
        level, limit = log(_positive_baseline(request)), log(limit)
    family: Family = Censored(np.full(len(sizes), limit), sizes, np.full(len(sizes), side), logs)
    return Planned(model, family, level, np.log([request.sd]))


def _pilot_baseline(request: Expected, table: pd.DataFrame) -> list[float]:
    if not request.response or request.is_censored:
        raise LabtrioError(
            "baseline is missing: give the mean that the effect is added to, or for grades the share of each"
        )
    study = read_study(table, request, request.response)
    y = np.asarray(study.finished.y)
    return FAMILIES[str(request.stated_kind)](y, study.sizes).baseline
