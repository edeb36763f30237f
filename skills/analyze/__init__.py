"""Test each term and estimate its effect, by a method that suits the data."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from labtrio.formats.table import Table
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.roles import ModelName, Roles
from labtrio.skills.analyze import effects, wording
from labtrio.skills.analyze.choice import unnamed_unit
from labtrio.skills.analyze.lines import Worked
from labtrio.skills.analyze.methods import Asked, work
from labtrio.skills.analyze.results import Comparison, Dropped, TermResult
from labtrio.skills.analyze.results import Output as Output
from labtrio.skills.analyze.surface import lack_of_fit, stationary
from labtrio.stats.column import level_label, row_name
from labtrio.stats.layout import Layout, lay_out
from labtrio.stats.magnitude import require_squarable
from labtrio.stats.matrix import Array
from labtrio.stats.summary import MAX_GROUPS, has_groups, summarise, summarise_by
from labtrio.stats.terms import term_name

_UNLINK: dict[str, Any] = {"logistic": expit, "counts": lambda logs: np.exp(logs.clip(max=700))}


class Input(Roles):
    table: Table
    response: str = Field(description="The column of results.")
    model: ModelName | Literal["auto"] = Field(
        "auto", description="'auto' is the fullest that the runs carry."
    )
    method: Asked | None = Field(
        None, description="By default 'auto' for the model 'auto', else 'classical'."
    )
    trials: str | None = Field(None, description="The column of attempts, where the response counts passes.")
    covariates: list[str] = Field(
        [], description="Nuisance columns of whole numbers to fit as straight lines."
    )
    control: Level | None = Field(None, description="Compare each level with this one, not every pair.")
    adjust: Literal["holm", "fdr", "none"] | None = Field(
        None, description="How `p_adjusted` allows for many terms. By default 'holm', or 'none' if classical."
    )
    smallest_effect: float | None = Field(None, gt=0, description="Less than this is tiny; else 0.2 SD is.")


def run(request: Input) -> Output:
    layout, y, trials = prepared(request)
    asked = request.method or ("auto" if request.model == "auto" or request.trials else "classical")
    name, worked = work(layout, y, request.model, asked, trials)
    fit, linear = worked.fit, worked.method not in _UNLINK
    terms = _terms(
        worked, request.smallest_effect, request.adjust or ("none" if asked == "classical" else "holm")
    )
    misfit = lack_of_fit(fit) if worked.method in ("classical", "repeated") else None
    point, optimum = stationary(fit, _UNLINK.get(worked.method, np.asarray)) or (None, None)
    straight = [name for name in layout.nuisance if name not in {*layout.categorical, *request.covariates}]
    factors = [layout.columns[name] for name in layout.factors]
    notes = [*worked.notes, *wording.cautions(layout, worked.method, terms, misfit, straight)]
    if layout.unit != request.unit:
        notes.append(f"Rows with the same {layout.unit} are taken to be one subject.")
    return Output(
        response=request.response,
        answer=wording.answer(
            f"the share of {layout.outcome}" if layout.outcome else request.response, terms, optimum
        ),
        model=name,
        method=worked.method,
        terms=terms,
        not_estimable=[name for name, term in terms.items() if not term.estimable],
        comparisons=_comparisons(worked, request.control),
        evidence=worked.evidence,
        rows=len(request.table),
        n=layout.n,
        dropped=[
            Dropped(position=row, row=row_name(request.table, row), reason=f"no value for {', '.join(empty)}")
            for row, empty in layout.dropped.items()
        ],
        residual_sd=fit.ms_within**0.5 if linear and fit.model.df_within else None,
        unit_sd=fit.unit_variance**0.5 if linear and fit.model.has_units and fit.model.df_between else None,
        r_squared=1 - fit.ss_within / fit.ss_total if linear and fit.ss_total else None,
        lack_of_fit=misfit,
        stationary_point=point,
        optimum=optimum,
        summary=summarise(y),
        groups={column.name: summarise_by(y, column) for column in factors if has_groups(column)},
        notes=notes,
    )


def prepared(request: Input) -> tuple[Layout, Array, Array | None]:
    """The usable rows, their response, and the trials of which it is a share."""
    if not request.factors:
        raise LabtrioError("name at least one factor to analyse")
    extra = [request.trials] if request.trials else []
    nuisance = [*dict.fromkeys([*request.nuisance, *request.covariates]), *extra]
    layout = lay_out(
        request.table, request.but(nuisance=nuisance), request.response, [*request.covariates, *extra]
    )
    if request.model == "auto" and not (request.unit or request.method):
        unit = unnamed_unit(request.table, layout, [request.response])
        if unit:
            return prepared(request.but(unit=unit))
    y = layout.y
    assert y is not None
    require_squarable(request.response, y)
    if not request.trials:
        if not np.ptp(y) and (request.model == "auto" or request.method not in (None, "classical")):
            raise LabtrioError(f"{request.response} is the same in every row, so there is nothing to analyse")
        return layout, y, None

    columns = dict(layout.columns)
    if (attempts := columns.pop(request.trials)).categorical:
        raise LabtrioError(f"trials = {request.trials!r} should be a column of numbers")
    if len(wrong := np.flatnonzero((y < 0) | (y > attempts.values) | (attempts.values <= 0))):
        row = row_name(request.table, layout.rows[wrong[0]])
        passes = y[wrong[0]]
        trials = attempts.values[wrong[0]]
        raise LabtrioError(f"{row}: {passes:g} passes out of {trials:g} trials is impossible")
    shares = y / attempts.values
    return replace(layout, columns=columns, nuisance=layout.nuisance[:-1], y=shares), shares, attempts.values


def _terms(worked: Worked, smallest_effect: float | None, adjust: str) -> dict[str, TermResult]:
    """A unit is a term of its own only where no other term is judged against it."""
    model, terms = worked.fit.model, {}
    if model.absorbed and not model.between_terms and worked.method not in _UNLINK:
        terms[model.absorbed.name] = effects.absorbed_result(worked.fit, smallest_effect)
    for term in model.terms:
        terms[term_name(term)] = effects.term_result(model, term, worked.lines.get(term), smallest_effect)
    tested = {name: term.p for name, term in terms.items() if term.role == "factor" and term.p is not None}
    if tested and adjust != "none":
        for name, p in zip(tested, effects.adjusted_p(list(tested.values()), adjust), strict=True):
            terms[name] = terms[name].but(p_adjusted=p)
    return terms


def _comparisons(worked: Worked, control: Level | None) -> list[Comparison]:
    layout, found = worked.fit.model.layout, []
    columns = [layout.columns[name] for name in layout.factors if name in layout.categorical]
    labels = {column.name: column.labels for column in columns}
    wanted = None if control is None else level_label(control)
    if wanted is not None and not any(wanted in each for each in labels.values()):
        raise LabtrioError(
            "control: " + unknown("category", wanted, [n for each in labels.values() for n in each])
        )
    for column in columns:
        own = labels[column.name]
        reference = own.index(wanted) if wanted in own else None
        most = MAX_GROUPS if reference is None else 100
        if (column.name,) in worked.lines and (2 if reference is None else 1) < len(own) <= most:
            found += effects.comparisons(column, worked.lines[column.name,], reference)
    return found
