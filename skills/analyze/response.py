"""What kind of response this is, and on what scale its effects add up."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtr

from labtrio.domain.study import Study
from labtrio.domain.study.names import names_a_count, names_a_measurement
from labtrio.schema.errors import LabtrioError
from labtrio.schema.responses import Kind
from labtrio.skills.analyze.request import Input
from labtrio.skills.analyze.results import Evidence
from labtrio.stats.anova import Fit
from labtrio.stats.column import row_name
from labtrio.stats.families import FAMILIES, Family
from labtrio.stats.families.censored import Censored
from labtrio.stats.layout import Layout
from labtrio.stats.likelihood import maximise
from labtrio.stats.linear import Model
from labtrio.stats.magnitude import require_squarable
from labtrio.stats.matrix import Array

_FEWEST_DF = 3  # with fewer, the scatter says nothing of the kind or the scale
_NEAR_ZERO = 10  # whole numbers that reach down to this are counts, unless they are far too even
_LONGEST_SCALE = 10  # points of a rating
_CLEARLY_LIKELIER = 2.0  # in log likelihood: as much as a test of one parameter at 5% asks for
_WIDE_SPAN = 3.0  # of the largest result over the smallest; within less, logs hardly differ from the results


@dataclass(frozen=True)
class Response:
    """`values` are in the response's units, for each trial or unit of exposure. `y` is as fitted."""

    name: str
    kind: Kind
    values: Array
    family: Family | None
    evidence: list[Evidence]
    logs: bool = False

    @property
    def y(self) -> Array:
        return np.log(self.values) if self.logs else self.values


def read_kind(study: Study, request: Input) -> Response:
    """The response as it stands, with the family that its kind calls for."""
    layout, results = study.finished, study.results
    assert results and layout.y is not None
    y, sides = layout.y, study.sides
    require_squarable(results.name, y)
    kind, why = _kind(study, request)
    if kind != "measurement" or request.method in ("welch", "huber") or request.model == "dose-response":
        results.refuse_censored(
            study.table, "only a measurement can be censored, with method and model left open"
        )
    family: Family | None = Censored(y, study.sizes, sides) if sides.any() else None
    if kind in FAMILIES:
        family = FAMILIES[kind](y, study.sizes)
        _refuse_impossible(study, family, kind)
    values = y / study.sizes
    if not (np.ptp(values) or sides.any() or (request.asked == "classical" and not family)):
        raise LabtrioError(f"{results.name} is the same in every row, so there is nothing to analyse")
    if request.trials and request.method not in (None, "auto", "logistic"):
        kind, family = "measurement", None
    return Response(results.name, kind, values, family, [Evidence(check="response", finding=why)])


def _refuse_impossible(study: Study, family: Family, kind: Kind) -> None:
    assert study.results
    wrong = study.finished.rows[family.impossible()].tolist()
    wrong += np.flatnonzero((study.cases.sizes == 0) & (study.results.values > 0)).tolist()
    for row in wrong[:1]:
        size = study.cases.sizes[row]
        raise LabtrioError(
            f"{row_name(study.table, row)}: {study.results.name} = {study.results.values[row]:g}"
            f"{'' if size == 1 else f' out of {size:g}'} is impossible; kind {kind!r} needs {family.needs}"
        )


def _kind(study: Study, request: Input) -> tuple[Kind, str]:
    layout, results = study.finished, study.results
    assert results and layout.y is not None
    if results.grades:
        return "grade", f"grades, from lowest to highest: {', '.join(results.grades)}"
    if kind := request.stated_kind or request.kind_of_method:
        return kind, f"kind {kind!r}, as stated"
    y, low, high = layout.y, layout.y.min(), layout.y.max()
    if request.asked == "classical" or results.words:
        return "measurement", "taken as it stands"
    if ((y == low) | (y == high)).all() and (layout.outcome or (low, high) == (0, 1)):
        return "pass-fail", f"two outcomes: {layout.outcome or 1} in {int(y.sum())} of {len(y)} rows"
    if low < 0 or (y % 1).any() or names_a_measurement(results.name):
        return "measurement", "a measurement"
    if request.model == "dose-response" or request.random:
        return "measurement", "whole numbers, taken as measured"
    if _are_ratings(y) and not names_a_count(results.name):
        return (
            "measurement",
            f"ratings from 1 to {high:g}, taken as measured; kind 'grade' uses only their order",
        )
    return _counted_or_rounded(layout, y, names_a_count(results.name))


def _are_ratings(y: Array) -> bool:
    """Counts thin out towards their largest value, and a scale stops short at its top."""
    at_top = int((y == y.max()).sum())
    return bool(y.min() == 1 and y.max() <= _LONGEST_SCALE and at_top >= max(0.1 * len(y), 4))


def _counted_or_rounded(layout: Layout, y: Array, named_so: bool) -> tuple[Kind, str]:
    """Whole numbers are counts if they are named so, come near zero or scatter as counts do."""
    fit = Fit(Model.named(layout, "main"), y)
    df, dispersion = fit.model.df_within, fit.ms_within / (y.mean() or 1.0)
    if df < _FEWEST_DF:
        return "measurement", "whole numbers, too few to tell if they are counts"
    below = float(chdtr(df, df * dispersion))
    too_even = below < 0.01 and dispersion < 0.4
    # Far from zero, scatter like a count's could also be the misfit of straight lines or the units' own.
    lines = any(len(layout.columns[name].levels) > 2 for name in {*layout.factors} - layout.categorical)
    like_chance = not (fit.model.has_units or lines) and 0.05 < below < 0.999
    why = f"whole numbers from {y.min():g}, with a variance {dispersion:.3g} times their mean"
    if not too_even and (named_so or y.min() <= _NEAR_ZERO or like_chance):
        return "count", f"counts: {why}"
    return "measurement", f"a rounded measurement: {why}"


def with_scale(response: Response, model: Model, study: Study, request: Input) -> Response:
    """On logs if that was asked for, or if it is left open and the results clearly call for it."""
    values = response.values
    if request.transform == "log":
        for index in np.flatnonzero(values <= 0)[:1]:
            row = row_name(study.table, model.layout.rows[index])
            raise LabtrioError(
                f"{row}: {response.name} = {values[index]:g} has no log; "
                "write a result below the detection limit as in <0.5, or give kind 'count'"
            )
        return _on_logs(response)
    is_open = request.model == "auto" and request.asked in ("auto", "measured")
    needs_own_units = request.margin or request.random or model.layout.mixtures
    if (request.transform or ("auto" if is_open and not needs_own_units else "none")) == "none":
        return response
    if response.kind != "measurement" or not 0 < _WIDE_SPAN * values.min() < values.max():
        return response
    if model.df_within < _FEWEST_DF or not (gain := _gain_from_logs(response, model)):
        return response
    chosen = gain > _CLEARLY_LIKELIER
    finding = (
        "logs, on which the errors are clearly nearer to normal" if chosen else "logs would be no better"
    )
    response = replace(
        response, evidence=[*response.evidence, Evidence(check="scale", finding=finding, value=gain)]
    )
    return _on_logs(response) if chosen else response


def _on_logs(response: Response) -> Response:
    family = response.family
    if isinstance(family, Censored):
        family = replace(family, y=np.log(family.y), logs=True)
    return replace(response, logs=True, family=family)


def _gain_from_logs(response: Response, model: Model) -> float:
    """The log likelihood of the fit to the logs, less that of the fit to the results (Box and Cox 1964)."""
    values, logs = response.values, np.log(response.values)
    if isinstance(family := response.family, Censored):
        matrix = model.matrix()[:, model.total.kept]
        raw, logged = (maximise(replace(family, y=each), matrix).log_likelihood for each in (values, logs))
        return logged - float(logs[family.sides == 0].sum()) - raw
    # One wild reading is an outlier, and no reason to change the scale.
    fits = [Fit(model, each) for each in (values, logs)]
    free = 1 - model.leverages()
    wild = int(np.argmax(fits[0].residuals ** 2 / free.clip(min=1e-8)))
    raw_ss, log_ss = (fit.ss_within - fit.residuals[wild] ** 2 / max(free[wild], 1e-8) for fit in fits)
    if min(raw_ss / (fits[0].ss_within or 1.0), log_ss / (fits[1].ss_within or 1.0)) < 1e-12:
        return 0.0
    return float((model.df_within - 1) * (np.log(raw_ss / log_ss) / 2 - np.delete(logs, wild).mean()))
